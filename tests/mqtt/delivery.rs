//! No message is lost without a word.

use super::broker::{Broker, Cable};
use super::process::{Running, destin};
use super::{result, run, subscribed};

/// Ends the run, and returns how many more results it wrote.
fn finish(running: &mut Running) -> usize {
    running.signal("TERM");
    let rows = std::iter::from_fn(|| running.out.recv_timeout(super::process::PATIENCE).ok()).count();
    assert_eq!(running.status(), Some(0), "{}", running.said);
    rows
}

#[test]
fn a_cut_neither_loses_nor_repeats_a_message() {
    let broker = Broker::start();
    let (cable, peer, listener) = (Cable::to(&broker), broker.join("echo"), broker.join("out"));
    peer.retain("plant/flow", 0);
    peer.flush();
    let words = format!("run mqtt://127.0.0.1:{}/plant/# --channels flow --format jsonl --publish out", cable.port);
    let mut running = subscribed(&mut destin(broker.folder.path(), &words));
    for value in 1..300 {
        match value {
            100 => cable.pull(),
            200 => {
                peer.flush();
                running.hear("reconnecting");
                cable.plug_in();
            }
            _ => {}
        }
        peer.publish("plant/flow", value);
    }
    (0..300).for_each(|row| assert_eq!(result(&mut running)["row"], row));
    assert_eq!(finish(&mut running), 0);
    assert!(running.said.contains("1 broken connection") && !running.said.contains("lost"), "{}", running.said);
    let mut rows = std::collections::BTreeSet::new();
    while rows.len() < 300 {
        rows.insert(listener.receive()["row"].as_u64());
    }
}

#[test]
fn a_stalled_reader_loses_nothing_though_the_broker_keeps_little() {
    let broker = Broker::with("", "max_queued_messages 1000");
    let mut running = subscribed(&mut run(&broker, "mqtt", "plant/# --channels flow"));
    let (peer, listener) = (broker.join("echo"), broker.join("plant/#"));
    for _ in 0..80 {
        (0..250).for_each(|value| peer.publish("plant/flow", value));
        (0..250).for_each(|_| drop(listener.receive()));
    }
    (0..20_000).for_each(|row| assert_eq!(result(&mut running)["row"], row));
    assert!(finish(&mut running) == 0 && !running.said.contains("lost"), "{}", running.said);
}

#[test]
fn a_service_that_restarts_gets_what_came_meanwhile() {
    let broker = Broker::start();
    let start = || subscribed(&mut run(&broker, "mqtt", "plant/# --channels flow --load model --save model"));
    let (mut running, peer) = (start(), broker.join("echo"));
    (0..500).for_each(|value| peer.publish("plant/flow", value));
    result(&mut running);
    let first = 1 + finish(&mut running);
    (500..600).for_each(|value| peer.publish("plant/flow", value));
    peer.flush();
    let mut running = start();
    (first..600).for_each(|row| assert_eq!(result(&mut running)["row"], row));
    assert_eq!(finish(&mut running), 0);
}

#[test]
fn two_copies_of_one_command_do_not_cut_each_other_off() {
    let broker = Broker::start();
    let mut both = [(); 2].map(|()| subscribed(&mut run(&broker, "mqtt", "plant/# --channels flow")));
    broker.join("echo").publish("plant/flow", 1);
    for running in &mut both {
        assert_eq!(result(running)["row"], 0);
        assert!(finish(running) == 0 && !running.said.contains("reconnect"), "{}", running.said);
    }
}

#[test]
fn retained_messages_neither_delay_the_start_nor_count_twice_and_a_huge_one_is_skipped() {
    let mut broker = Broker::start();
    let retain = |broker: &Broker| {
        let peer = broker.join("echo");
        peer.retain("plant/flow", 5);
        peer.retain("plant/photo", "7".repeat(5 << 20));
        peer.flush();
        peer
    };
    retain(&broker);
    let began = std::time::Instant::now();
    let mut running = subscribed(&mut run(&broker, "mqtt", "plant/#"));
    assert!(result(&mut running)["row"] == 0 && began.elapsed().as_secs() < 30);
    running.signal("STOP");
    broker.stop();
    broker.start_again();
    let peer = retain(&broker);
    running.signal("CONT");
    running.hear("subscribed");
    peer.publish("plant/flow", 6);
    assert_eq!((&result(&mut running)["row"], finish(&mut running)), (&1.into(), 0));
    assert!(
        running.said.contains("\"plant/photo\" that is over the limit") && running.said.contains("1 lost message"),
        "{}",
        running.said
    );
}

#[test]
fn results_are_published_to_a_broker_whose_highest_qos_is_0() {
    let broker = Broker::with("", "max_qos 0");
    let mut running = subscribed(&mut run(&broker, "mqtt", "plant/# --channels flow --publish out"));
    let peer = broker.join("out");
    for row in 0..100 {
        peer.publish("plant/flow", row);
        assert_eq!(peer.receive(), result(&mut running));
    }
    assert!(finish(&mut running) == 0 && !running.said.contains("unpublished"), "{}", running.said);
}
