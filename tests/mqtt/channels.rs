//! Topics as channels.

use destin::io::mqtt::{Session, Subscription};
use destin::io::{Options, Reader};

use super::broker::{Broker, Peer};
use super::{result, run, subscribed};

/// Subscribes to `filter`, has `publish` send the first messages, and returns the reader with what the user was told.
fn open(
    broker: &Broker,
    filter: &str,
    options: Options,
    publish: impl FnOnce(&Peer),
) -> (Reader, Session, Vec<String>) {
    let (sender, news) = std::sync::mpsc::channel();
    let subscription: Subscription = format!("mqtt://127.0.0.1:{}/{filter}", broker.port).parse().unwrap();
    let opening =
        std::thread::spawn(move || subscription.open(&options, move |line| drop(sender.send(line.to_owned()))));
    assert!(news.recv_timeout(super::process::PATIENCE).unwrap().contains("subscribed"));
    let peer = broker.join("echo");
    publish(&peer);
    peer.flush();
    let (reader, session) = opening.join().unwrap().unwrap();
    (reader, session, news.try_iter().collect())
}

#[test]
fn topics_that_differ_are_different_channels_also_in_a_shared_subscription() {
    let (broker, mut options) = (Broker::start(), Options::default());
    options.growing = true;
    options.ignore = vec!["*/linkquality".into(), "*/rssi".into()];
    let (mut reader, _session, news) = open(&broker, "$share/g/plant/#", options, |peer| {
        peer.publish("plant/pump1/temperature", 1);
        peer.publish("plant/pump2/temperature", "2 °C");
        peer.publish("plant/fan", r#"{"P": 3, "p": 4, "linkquality": 80}"#);
        peer.publish("plant/fan/p", 5);
        peer.publish("plant/Fan/p", 6);
    });
    assert_eq!(
        reader.columns().channels,
        ["pump1/temperature", "pump2/temperature", "fan/P", "fan/p", "plant/fan/p#", "Fan/p"]
    );
    assert_eq!(reader.read().unwrap().unwrap().values, [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    assert_eq!(news, ["warning: --ignore \"*/rssi\" matches nothing so far"]);
}

#[test]
fn a_sensor_that_reports_on_change_keeps_its_value_and_one_with_a_rhythm_does_not() {
    let broker = Broker::start();
    let (reader, session, _) = open(&broker, "plant/#", Options::default(), |peer| {
        for row in 0..400 {
            peer.publish("plant/flow", row % 17);
            [peer].iter().filter(|_| row % 20 == 0).for_each(|peer| peer.publish("plant/valve", row / 20 % 2));
            [peer].iter().filter(|_| row % 5 == 0 && row < 100).for_each(|peer| peer.publish("plant/heat", row));
        }
    });
    session.stop_reading();
    let frames: Vec<_> = reader.map(Result::unwrap).collect();
    let rows: Vec<_> =
        frames.iter().flat_map(|frames| (0..frames.len()).map(|row| [1, 2].map(|at| frames.value(row, at)))).collect();
    assert!(rows.iter().map(|[valve, _]| *valve).eq((0..400).map(|row| f64::from(row / 20 % 2))));
    assert!(rows[96..].iter().all(|[_, heat]| heat.is_nan()));
}

#[test]
fn a_sensor_that_is_first_heard_late_joins_and_with_a_period_a_switch_keeps_its_value() {
    let broker = Broker::start();
    let mut running = subscribed(&mut run(&broker, "mqtt", "plant/# --period 20ms --forecast --save model"));
    let peer = broker.join("echo");
    peer.publish("plant/valve", "ON");
    assert!(result(&mut running).get("next_flow").is_none());
    (0..10).for_each(|value| peer.publish("plant/flow", value));
    let mut rows = 1..;
    let last = std::iter::repeat_with(|| result(&mut running)).find(|result| {
        assert_eq!(result["row"], rows.next().unwrap());
        result["stale"] != serde_json::json!([])
    });
    assert!(
        last.as_ref()
            .is_some_and(|last| last.get("next_flow").is_some() && last["stale"] == serde_json::json!(["flow"])),
        "{last:?}"
    );
}
