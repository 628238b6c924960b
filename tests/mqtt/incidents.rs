//! Incidents out, feedback in, and fleets by topic.

use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use crate::broker::Broker;
use crate::{result, run, subscribed};

#[test]
fn incidents_are_published_and_feedback_is_taken() {
    for (by, verdict) in [("", json!({})), (" --by pump", json!({ "asset": "a" }))] {
        let broker = Broker::start();
        let words = format!(
            "plant/+/# --channels {} --publish-incidents plant/x/out --feedback plant/x/in{by}",
            if by.is_empty() { "a/flow" } else { "flow" }
        );
        let mut command = run(&broker, "mqtt", &words);
        let mut running = subscribed(command.env("TMPDIR", broker.folder.path()));
        let (peer, mut row) = (broker.join("plant/x/out"), 0_u32);
        // Whether a spike after some healthy rows raises an alarm.
        let mut spike = |running: &mut _, rows: u32| {
            for ahead in 1..=rows {
                peer.publish("plant/a/flow", if ahead == rows { 900 } else { (row + ahead) * 7 % 11 });
            }
            row += rows;
            (0..rows).map(|_| result(running)).last().unwrap()["alarm"] == true
        };
        // A first step of a second keeps any later pause of this test from counting as a gap.
        peer.publish("plant/a/flow", 0);
        sleep(Duration::from_secs(1));
        peer.publish("plant/a/flow", 0);
        assert_eq!([(); 2].map(|()| result(&mut running)["row"].clone()), [0, 1]);
        assert!(spike(&mut running, 398));
        let opened = peer.receive();
        assert_eq!(
            (&opened["status"], &opened["channels"][0], &opened["start_row"]),
            (&json!("open"), &json!(words.split(' ').nth(2)), &json!(399))
        );

        peer.publish("plant/x/in", "normal");
        running.hear("passing over feedback");
        let mut verdict = verdict;
        (verdict["incident"], verdict["verdict"]) = (opened["id"].clone(), "normal".into());
        peer.publish("plant/x/in", verdict);
        running.hear("feedback: taken");
        assert!(!spike(&mut running, 440));
        assert_eq!(peer.receive()["status"], "closed");
        running.signal("TERM");
        assert_eq!(running.status(), Some(0), "{}", running.said);
        let mut files = std::fs::read_dir(broker.folder.path()).unwrap();
        assert!(!files.any(|file| file.unwrap().file_name().to_string_lossy().ends_with(".lock")));
    }
}

#[test]
fn each_asset_has_its_own_channels_and_one_that_falls_silent_is_reported() {
    let broker = Broker::start();
    let mut running = subscribed(&mut run(&broker, "mqtt", "plant/# --by 3 --period 20ms"));
    let peer = broker.join("nothing");
    // A sensor that never repeats a value would be taken to report on change, and keep its value.
    for _ in 0..4 {
        peer.publish("plant/hall/a/flow", 3);
        peer.publish("plant/hall/b", json!({ "heat": 40 }));
        sleep(Duration::from_millis(200));
    }
    for (asset, channel) in [("a", "hall/flow"), ("b", "hall/heat")] {
        let is_reported = |result: serde_json::Value| result["asset"] == asset && result["stale"] == json!([channel]);
        assert!((0..2000).any(|_| is_reported(result(&mut running))));
    }
}
