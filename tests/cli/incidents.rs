//! `--incidents`, the `incident` column and `destin feedback`.

use super::{Folder, column, readings};

/// Seconds from 06:00 in Tokyo, with spikes of flow at some rows and no heat in others.
pub fn plant(rows: std::ops::Range<usize>, spikes: &[usize], dead: std::ops::Range<usize>) -> String {
    let line = |(row, [flow, heat]): (usize, [f64; 2])| {
        let flow = if spikes.contains(&row) { flow + 90.0 } else { flow };
        let heat = if dead.contains(&row) { String::new() } else { heat.to_string() };
        format!("2024-03-01 {:02}:{:02}:{:02}+09:00,{flow},{heat}\n", 6 + row / 3600, row / 60 % 60, row % 60)
    };
    let lines = readings(rows.end).into_iter().enumerate().skip(rows.start).map(line);
    super::HEADER.to_owned() + &lines.collect::<String>()
}

#[test]
fn the_file_lists_a_spike_and_a_sensor_that_is_still_dead() {
    let folder = Folder::with(&plant(0..3800, &[3050], 3650..3800));
    let results = folder.out("run in.csv --incidents found.csv");
    let found = String::from_utf8(folder.read("found.csv")).unwrap();
    let last_two = |name| column(&found, name).split_last_chunk::<2>().unwrap().1.clone();
    assert_eq!(last_two("kind"), ["unusual value", "silent sensor"], "{found}");
    assert_eq!(last_two("start_row"), ["3050", "3650"]);
    assert_eq!(last_two("start"), ["2024-03-01 06:50:50+09:00", "2024-03-01 07:00:50+09:00"]);
    assert_eq!(last_two("channels"), ["flow", "heat"]);
    assert_eq!(last_two("status"), ["closed", "open"]);
    assert_eq!(last_two("end_row")[1], "3799");
    let [observed, expected] = ["observed", "expected"].map(|name| last_two(name)[0].parse::<f64>().unwrap());
    assert!((100.0..101.0).contains(&observed) && (8.0..13.0).contains(&expected), "{found}");

    let (ids, open) = (last_two("id"), column(&results, "incident"));
    assert_eq!([&open[3049], &open[3050], &open[3500], &open[3799]], ["", &ids[0], "", &ids[1]]);

    folder.out("run in.csv --incidents found.jsonl");
    let lines = String::from_utf8(folder.read("found.jsonl")).unwrap();
    let last: serde_json::Value = serde_json::from_str(lines.lines().last().unwrap()).unwrap();
    assert_eq!(last["channels"], serde_json::json!(["heat"]));
    folder.run("run in.csv --incidents in.csv").assert_fails(2, &["same file"]);
}

#[test]
fn feedback_on_a_saved_model_holds_in_the_next_run() {
    let folder = Folder::with(&plant(0..4000, &[3050], 0..0));
    folder.write("next.csv", plant(4000..6000, &[5050], 0..0));
    folder.out("run in.csv --save model");
    let id = column(&folder.out("feedback model"), "id").pop().unwrap();
    let next = || {
        let alarm = column(&folder.out("run next.csv --load model --incidents found.csv"), "alarm").swap_remove(1050);
        (alarm, column(&String::from_utf8(folder.read("found.csv")).unwrap(), "name"))
    };
    folder.out(&format!("feedback model {id} --normal"));
    assert_eq!(column(&folder.out("feedback model"), "verdict").pop().unwrap(), "normal");
    assert_eq!(next(), ("0".into(), vec![]));
    folder.out(&format!("feedback model {id} --fault surge"));
    assert_eq!(next(), ("1".into(), vec!["surge".into()]));

    let before = folder.read("model");
    folder.run(&format!("feedback model {id} 77 --withdraw")).assert_fails(2, &["no incident 77"]);
    folder.run(&format!("feedback model {id}")).assert_fails(2, &["--normal"]);
    assert!(folder.read("model") == before);
}
