//! `destin run mqtt://...` against a real broker. These tests need `mosquitto` and `openssl`.
#![cfg(all(feature = "cli", feature = "mqtt", unix))]

mod broker;
mod channels;
mod delivery;
mod incidents;
#[path = "../cli/process.rs"]
mod process;

use std::process::Command;

use broker::{Broker, PASSWORD, certify, free_port};
use process::{Running, destin};
use serde_json::Value;

fn run(broker: &Broker, scheme: &str, words: &str) -> Command {
    let port = if scheme == "mqtts" { broker.secure_port } else { broker.port };
    let mut command = destin(broker.folder.path(), &format!("run {scheme}://127.0.0.1:{port}/{words} --format jsonl"));
    command.env_remove("DESTIN_MQTT_USERNAME").env_remove("SSL_CERT_DIR");
    command
}

fn subscribed(command: &mut Command) -> Running {
    let mut running = Running::start(command);
    running.hear("subscribed");
    running
}

fn result(running: &mut Running) -> Value {
    serde_json::from_str(&running.line()).unwrap()
}

#[test]
fn reading_and_publishing_go_on_after_a_restart_of_the_broker() {
    let mut broker = Broker::start();
    let values = |row: u32| [row * 7 % 11, row * 5 % 13];
    let mut running =
        subscribed(&mut run(&broker, "mqtt", "plant/# --channels flow,heat --publish plant/out --save model"));
    for half in [0..100, 100..200] {
        let peer = broker.join("plant/out");
        for row in half.clone() {
            peer.publish("plant/flow", values(row)[0]);
            peer.publish("plant/heat", values(row)[1]);
        }
        for row in half.clone() {
            let written = result(&mut running);
            // Results whose receipts went down with the broker are sent again.
            let published = std::iter::repeat_with(|| peer.receive())
                .find(|sent| sent["row"].as_u64() >= Some(half.start.into()))
                .unwrap();
            assert_eq!((&written["row"], &written), (&row.into(), &published));
        }
        if half.start == 0 {
            broker.stop();
            running.hear("reconnecting");
            broker.start_again();
            running.hear("subscribed");
        }
    }
    running.signal("TERM");
    assert_eq!(running.status(), Some(0), "{}", running.said);
    assert!(running.said.contains("200 rows") && running.said.contains(" 0 missing"), "{}", running.said);
    assert!(running.said.contains("from that time are lost") && running.said.contains("1 broken connection"));
    assert_eq!(destin::Snapshot::load(broker.folder.path().join("model")).unwrap().rows(), 200);
}

#[test]
fn messages_become_the_rows_that_a_table_would_have() {
    let broker = Broker::start();
    let (sender, news) = std::sync::mpsc::channel();
    let subscription: destin::io::mqtt::Subscription =
        format!("mqtt://127.0.0.1:{}/plant/#", broker.port).parse().unwrap();
    let opening =
        std::thread::spawn(|| subscription.open(&Default::default(), move |line| drop(sender.send(line.to_owned()))));
    assert!(news.recv().unwrap().contains("subscribed"));
    let peer = broker.join("nothing");
    for round in 1..=2 {
        peer.publish(
            "plant/pump",
            format!(r#"{{"ts": 1706688000, "id": 4, "flow": {round}.5, "motor": {{"rpm": null}}}}"#),
        );
        peer.publish("plant/status", "running fine");
        peer.publish("plant/tank/level", format!(r#"{{"value": {round}, "unit": "m"}}"#));
        peer.publish("plant/valve", ["ON", "0"][round - 1]);
    }
    let (mut reader, _session) = opening.join().unwrap().unwrap();
    assert_eq!(reader.columns().channels, ["pump/flow", "pump/motor.rpm", "tank/level", "valve"]);
    assert_eq!(format!("{:?}", reader.read().unwrap().unwrap().values), "[1.5, NaN, 1.0, 1.0, 2.5, NaN, 2.0, 0.0]");
    assert!(news.recv().unwrap().contains("plant/status"));

    peer.publish("plant/latecomer", 1);
    peer.publish("plant/valve", 1);
    peer.publish("plant/valve", 0);
    let block = reader.read().unwrap().unwrap();
    assert_eq!(format!("{:?}", block.values), "[2.5, NaN, 2.0, 1.0]");
    assert!(block.notes[0].contains("latecomer"));
}

#[test]
fn with_a_period_sensors_that_all_fall_silent_are_reported() {
    let broker = Broker::start();
    let mut running = subscribed(&mut run(&broker, "mqtt", "plant/+ --channels flow --period 20ms"));
    let peer = broker.join("nothing");
    (0..10).for_each(|value| peer.publish("plant/flow", value));
    while result(&mut running)["stale"] != serde_json::json!(["flow"]) {}
}

#[test]
fn tls_and_credentials() {
    let broker = Broker::start();
    certify(broker.folder.path(), "stranger");
    let secure = |certificate: &str, password: &str| {
        let mut command = run(&broker, "mqtts", "plant/+ --channels flow");
        command.envs([
            ("SSL_CERT_FILE", certificate),
            ("DESTIN_MQTT_USERNAME", "gate"),
            ("DESTIN_MQTT_PASSWORD", password),
        ]);
        command
    };
    let mut running = subscribed(&mut secure("broker.pem", PASSWORD));
    let peer = broker.join("nothing");
    peer.publish("plant/flow", 1);
    assert_eq!(result(&mut running)["row"], 0);
    running.signal("INT");
    assert!(running.status() == Some(0) && !running.said.contains(PASSWORD));

    for (certificate, password, cause) in
        [("stranger.pem", PASSWORD, "certificate"), ("broker.pem", "guess", "refused")]
    {
        let mut running = Running::start(&mut secure(certificate, password));
        assert!(running.status() == Some(1) && running.said.contains(cause), "{}", running.said);
        assert!(!running.said.contains(password));
    }
}

#[test]
fn a_bad_address_is_status_2_and_an_absent_broker_status_1() {
    let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
    let cases = [
        (format!("gate:{PASSWORD}@127.0.0.1:{port}/a"), 2, "DESTIN_MQTT_PASSWORD"),
        (format!("127.0.0.1:{port}"), 2, "topic filter"),
        (format!("127.0.0.1:{port}/a --publish b/#"), 2, "wildcard"),
        (format!("127.0.0.1:{port}/a"), 1, "refused"),
    ];
    for (words, status, cause) in cases {
        let mut running = Running::start(&mut destin(folder.path(), &format!("run mqtt://{words}")));
        assert!(running.status() == Some(status) && running.said.contains(cause), "{}", running.said);
        assert!(!running.said.contains(PASSWORD));
    }
}

#[test]
fn a_client_certificate() {
    let broker = Broker::with("cafile client.pem\nrequire_certificate true\nuse_identity_as_username true", "");
    let secure = |words: &str| {
        let mut command = run(&broker, "mqtts", &format!("plant/+ --channels flow {words}"));
        command.env("SSL_CERT_FILE", "broker.pem");
        Running::start(&mut command)
    };
    secure("--client-cert client.pem --client-key client.key").hear("subscribed");
    assert_eq!(secure("").status(), Some(1));
    assert_eq!(secure("--client-cert client.pem --client-key broker.key").status(), Some(2));
}

#[test]
fn a_login_that_is_refused_after_a_reconnect_and_a_silent_subscription_are_told() {
    let mut broker = Broker::start();
    let mut command = run(&broker, "mqtts", "plnat/+");
    command.envs([
        ("SSL_CERT_FILE", "broker.pem"),
        ("DESTIN_MQTT_USERNAME", "gate"),
        ("DESTIN_MQTT_PASSWORD", PASSWORD),
    ]);
    let mut running = subscribed(&mut command);
    running.hear("no new message on plnat/+");
    broker.stop();
    assert!(broker::tool(broker.folder.path(), "mosquitto_passwd -b users gate changed").status().unwrap().success());
    broker.start_again();
    running.hear("login was refused");
}
