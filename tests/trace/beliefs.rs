//! What an explanation says that each node believed and was advised.

use destin::trace::{Capture, Kind};
use serde_json::{Value, json};

use crate::support::{Scratch, input, live, simulate, spread_out, tree};

fn node(file: &Scratch, frame: u64, name: &str) -> Value {
    let explanation = json!(file.trace().frame(frame).unwrap());
    explanation["nodes"].as_array().unwrap().iter().find(|node| node["node"] == name).unwrap().clone()
}

#[test]
fn beliefs_and_advice_are_those_of_the_results() {
    let (file, network) = (Scratch::new(), tree().lag(3).beliefs());
    let results = live(network.clone().trace(file.path()), 2, input(3, 400));
    assert!(results == live(network, 1, input(3, 400)));
    let id = |name: &str| results[0].graph().nodes().iter().position(|node| node.name == name).unwrap();
    let top = |row: usize, name| {
        let belief = results[row].belief(id(name)).unwrap().to_vec();
        let state = (0..belief.len()).fold(0, |best, state| if belief[state] > belief[best] { state } else { best });
        (state, (100.0 * belief[state]).round() as u8)
    };
    for (row, (name, parent)) in [100, 251, 399].into_iter().zip([("a", "ab"), ("ab", "top"), ("c", "top")]) {
        let found = node(&file, row as u64, name);
        assert_eq!(json!([found["believed"], found["believed_percent"]]), json!(top(row, name)));
        assert_eq!(found["advice"], json!([{ "from": parent, "state": top(row - 3, parent).0, "age": 3 }]));
        let surprise = f64::from(results[row].surprises()[id(name)]);
        assert!((found["surprise"].as_f64().unwrap() - surprise).abs() < 1e-3 && found["advice_effect"] != 0.0);
    }
    assert_eq!(node(&file, 100, "top")["advice"], json!([]));
}

#[test]
fn advice_is_as_old_as_its_link_is_slow_and_the_path_names_hosts() {
    let file = Scratch::new();
    let scenario = spread_out("schedule = 'free'\ndeadline = '100ms'").with("links.2.latency", "22ms").unwrap();
    simulate(tree().trace(file.path()), &scenario, input(3, 50));
    // There and back takes 44 ms, and rows come every 10.
    assert_eq!(node(&file, 40, "c")["advice"][0]["age"], 5);
    let text = file.trace().frame(40).unwrap().to_string();
    assert!(text.contains("the link from c on c to top on top") && text.contains("from top, 5 rows old"), "{text}");
}

#[test]
fn a_capture_holds_beliefs_only_at_the_rows_that_it_asks_for() {
    let file = Scratch::new();
    let rows = |capture: Capture| {
        live(tree().monitor().trace(capture), 1, input(3, 100));
        let beliefs = file.events().0.into_iter().filter(|event| matches!(event.kind, Kind::Belief { .. }));
        beliefs.filter(|event| event.task == 0).map(|event| event.frame).collect::<Vec<_>>()
    };
    assert_eq!(rows(Capture::new(file.path()).sample(40.try_into().unwrap())), [0, 40, 80]);
    assert!(rows(Capture::new(file.path()).timing_only()).is_empty());
}
