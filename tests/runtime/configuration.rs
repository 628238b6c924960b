use destin::model::Predictor;
use destin::topology::{CustomNode, Graph, View};
use destin::{Config, Error, Frames, Network};

use crate::support::{frames, mutate, names, rng, waves};

const CUSTOM: &str = r#"
seed = 7
lag = 4
top = 3
forecast = true
overflow = "drop-oldest"

[readings]
period = "20ms"
combine = "mean"

[alarm]
sensitivity = 1.5

[layers.upper]
transitions = "recurrent"

[[nodes]]
name = "top"
children = ["left", "right", "a"]

[[nodes]]
name = "left"
children = ["a", "b"]
model = { states = 5 }

[[nodes]]
name = "right"
children = ["b"]

[[nodes]]
name = "a"
channels = ["S0"]

[[nodes]]
name = "b"
channels = ["s0", "s1"]
"#;

fn graph(network: Network) -> Graph {
    network.sequential().unwrap().graph().clone()
}

fn refusal(text: &str) -> String {
    let started = text.parse().and_then(|config| Network::sensors(names(2)).config(config).sequential());
    started.err().expect(text).to_string()
}

#[test]
fn toml_describes_a_graph_with_several_parents() {
    let graph = graph(Network::sensors(names(2)).config(CUSTOM.parse().unwrap()));
    let described = |id: usize| {
        let node = &graph.nodes()[id];
        (node.name.as_str(), graph.layer(id), graph.dimensions(id), node.model.transitions == Predictor::Recurrent)
    };
    let expected =
        [("a", 0, 1, false), ("b", 0, 2, false), ("left", 1, 32, true), ("right", 1, 16, true), ("top", 2, 37, true)];
    assert_eq!((0..5).map(described).collect::<Vec<_>>(), expected);
}

#[test]
fn the_default_grid_is_a_quad_tree() {
    let graph = graph(Network::grid(32, 32, 1));
    let in_layer = |layer| (0..graph.nodes().len()).filter(|&id| graph.layer(id) == layer).count();
    assert_eq!([0, 1, 2, 3].map(in_layer), [64, 16, 4, 1]);
    assert!(graph.nodes().iter().all(|node| node.model.states == 32));
    assert_eq!((graph.dimensions(0), graph.dimensions(84)), (16, 128));
}

#[test]
fn the_classic_preset_has_raw_input_and_lag_1() {
    let nodes = Network::sensors(names(3)).config("preset = 'classic'".parse().unwrap()).sequential().unwrap();
    assert_eq!(nodes.snapshot().config().lag, Some(1));
    assert!(nodes.graph().nodes().iter().all(|node| [View::RAW, View::BELIEFS].contains(&node.view)));
}

#[test]
fn a_mistake_is_named() {
    let node = |rest: &str| format!("[[nodes]]\nname = 'n'\n{rest}\n");
    for (text, named) in [
        ("lagg = 3".into(), "lagg"),
        ("[readings]\nperiode = '1s'".into(), "periode"),
        ("[readings]\nperiod = '1 fortnight'".into(), "fortnight"),
        ("[layers.all]\nstats = 3".into(), "stats"),
        ("[layers.9]\nstates = 3".into(), "layers.9"),
        ("[layers.leaves]\nstates = 0".into(), "states"),
        ("lag = 0".into(), "lag"),
        ("schedule = 'free'".into(), "deadline"),
        (node("channels = ['s7']"), "s7"),
        (node("children = ['ghost']"), "ghost"),
        (node("children = ['n']"), "cycle"),
        (node(""), "channels or children"),
        (node("channels = ['s0', 'S0']"), "twice"),
        (node("channels = ['s0']").repeat(2), "two nodes"),
    ] {
        assert!(refusal(&text).contains(named), "{text}: {}", refusal(&text));
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let chain = (1..40).map(|id| CustomNode::parent(format!("n{id}"), [format!("n{}", id - 1)]));
    for (network, named) in [
        (Network::sensors(names(0)), "at least one"),
        (Network::sensors(["flow", "flow"]), "two channels"),
        (Network::sensors(names(100_001)), "limit of 100000"),
        (Network::grid(usize::MAX, 2, 3), "limit"),
        (Network::sensors(["a"]).custom(chain.chain([CustomNode::leaf("n0", ["a"])])), "32 layers"),
    ] {
        let error = network.sequential().err().unwrap().to_string();
        assert!(error.contains(named), "{error}");
    }
}

#[test]
fn frames_of_the_wrong_shape_are_refused_and_harm_nothing() {
    let mut nodes = Network::sensors(names(2)).sequential().unwrap();
    let two = || Frames::new(2, vec![0.0; 4]);
    for bad in [[1.0].into(), Frames::new(2, vec![0.0; 3]), two().times([None]), two().labels([Some("a"), None])] {
        assert!(matches!(nodes.process(bad), Err(Error::Frame(_))));
    }
    let columns = ndarray::array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
    assert_eq!(Frames::from(columns.t()), Frames::new(2, vec![1.0, 4.0, 2.0, 5.0, 3.0, 6.0]));
    assert_eq!(nodes.process(columns.t()).unwrap()[2].row, 2);
}

#[test]
fn any_seed_can_be_saved() {
    let bytes = Network::sensors(["a"]).seed(u64::MAX).sequential().unwrap().snapshot().to_bytes().unwrap();
    assert_eq!(destin::Snapshot::read(&bytes[..]).unwrap().config().seed, Some(u64::MAX));
}

#[test]
fn mutated_configurations_never_panic() {
    let (mut rng, rows, mut started) = (rng(5), frames(&waves(5, 2, 20)), 0);
    for _ in 0..3000 {
        let text = String::from_utf8(mutate(&mut rng, CUSTOM.as_bytes(), b"0123456789-.e\"[]ab \n")).unwrap();
        let nodes = text.parse::<Config>().and_then(|config| Network::sensors(names(2)).config(config).sequential());
        if let Ok(mut nodes) = nodes {
            started += 1;
            assert_eq!(nodes.process(rows.clone()).unwrap().len(), 20, "{text}");
        }
    }
    assert!(started > 20, "only {started} mutants were valid");
}
