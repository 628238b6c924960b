//! Other traffic on the server, and names that mean something to NATS.

use std::future::poll_fn;
use std::pin::Pin;

use async_nats::{Message, Subscriber};
use destin::{Error, Network};
use futures_core::Stream;

use crate::rig::{Rig, TWO_HOSTS, alone};
use crate::support::{assert_same, frames, names, run, waves};

/// The run's id, the sender's and a host's number.
type Envelope = ([u8; 8], [u8; 8], u8);

fn packet(release: &str, envelope: Envelope, rest: &[u8]) -> Vec<u8> {
    let body = [&postcard::to_vec(&(release, envelope)).unwrap(), rest].concat();
    [&crc32fast::hash(&body).to_le_bytes(), &body[..]].concat()
}

fn open(message: &Message) -> (&str, Envelope) {
    postcard::from_bytes(&message.payload[4..]).unwrap()
}

fn subject(id: [u8; 8]) -> String {
    format!("destin.link.{:016x}", u64::from_be_bytes(id))
}

async fn next(subscriber: &mut Subscriber) -> Message {
    poll_fn(|context| Pin::new(&mut *subscriber).poll_next(context)).await.unwrap()
}

#[test]
fn bad_packets_are_counted_and_change_nothing() {
    let rig = Rig::new("");
    let [board, _cloud] = rig.workers(["board", "cloud"]);
    let (rows, network) = (waves(1, 2, 200), Network::sensors(names(2)));
    run(2, async {
        let client = async_nats::connect(rig.url()).await.unwrap();
        let (input, mut output, control) = rig.deployment(TWO_HOSTS).await.spawn(network.clone()).await.unwrap();
        let mut found = output.process(&input, frames(&rows[..100])).await.unwrap();

        let mut traffic = client.subscribe("destin.link.*").await.unwrap();
        let mut real = next(&mut traffic).await;
        while open(&real).1.2 == 0 {
            real = next(&mut traffic).await;
        }
        let (release, from) = open(&real);
        let bad = [
            Vec::new(),
            real.payload[..real.payload.len() - 1].to_vec(),
            packet(release, from, &[0x7f]),
            packet(release, from, &vec![1; 500_000]),
            packet("99.0.0", from, &[1]),
            packet(release, ([7; 8], from.1, from.2), &[0x7f]),
        ];
        for target in [subject(from.0), subject(from.1), "destin.host.board".into()] {
            for bytes in &bad {
                client.publish(target.clone(), bytes.clone().into()).await.unwrap();
            }
        }
        board.says("4 so far");
        while control.counters().rejected_packets < 12 {
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
        found.extend(output.process(&input, frames(&rows[100..])).await.unwrap());
        control.shutdown().await.unwrap();
        assert_eq!(control.counters().rejected_packets, 12);
        assert_same(&found, &alone(&network, frames(&rows)), "among strangers");
    });
}

#[test]
fn releases_that_differ_say_so() {
    let rig = Rig::new("");
    let _workers = rig.workers(["board"]);
    run(1, async {
        let client = async_nats::connect(rig.url()).await.unwrap();
        let mut answers = client.subscribe(subject([9; 8])).await.unwrap();
        let mut invitations = client.subscribe("destin.host.local").await.unwrap();
        let old_run = async {
            loop {
                client.publish("destin.host.board", packet("0.0.1", ([9; 8], [9; 8], 1), &[1]).into()).await.unwrap();
                tokio::time::sleep(std::time::Duration::from_millis(100)).await;
            }
        };
        tokio::select! {
            answer = next(&mut answers) => assert_eq!(open(&answer).0, env!("CARGO_PKG_VERSION")),
            () = old_run => {}
        }

        let old_worker = async {
            let from = open(&next(&mut invitations).await).1;
            client.publish(subject(from.0), packet("0.0.1", from, &[]).into()).await.unwrap();
        };
        let (spawned, ()) = tokio::join!(rig.deployment("").await.spawn(Network::sensors(["x"])), old_worker);
        let error = spawned.err().unwrap();
        assert!(
            matches!(&error, Error::Host { host, problem } if host == "local" && problem.contains("0.0.1")),
            "{error}"
        );
    });
}

#[test]
fn a_name_is_never_a_wildcard() {
    let rig = Rig::new("");
    let [all, any, _named] = rig.workers([">", "*", "pump.* >\r\n%2A é"]);
    let (network, input) = (Network::sensors(["a.b", "*"]), frames(&waves(1, 2, 50)));
    let found = run(1, rig.process(r#"hosts."pump.* >\r\n%2A é".nodes = ['all']"#, &network, input.clone()));
    assert_same(&found, &alone(&network, input), "odd names");
    let error = run(1, async {
        let deployment = rig.deployment("hosts.board.nodes = ['all']").await.wait(std::time::Duration::from_secs(1));
        deployment.spawn(network).await.err().unwrap()
    });
    assert!(matches!(&error, Error::NoWorker { hosts } if hosts == &["board"]), "{error}");
    assert!(!all.log().contains(" run ") && !any.log().contains(" run "));
}
