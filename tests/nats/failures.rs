//! What goes wrong under the exact schedule ends the run, with a message that names it.

use std::time::Duration;

use destin::model::{Advice, ModelError, Node, State, Transitions};
use destin::remote::Worker;
use destin::topology::{CustomNode, NodeSpec};
use destin::{Error, Frames, Network};

use crate::rig::{PATIENCE, Rig, TWO_HOSTS, alone};
use crate::support::{assert_same, frames, names, read_all, run, waves};

const SILENCE: Duration = Duration::from_secs(3);

#[test]
fn a_killed_worker_is_named_and_the_other_is_let_go() {
    let rig = Rig::new("");
    let [board, cloud] = rig.workers(["board", "cloud"]);
    let error = run(1, async {
        let deployment = rig.deployment(TWO_HOSTS).await.silence(SILENCE);
        let (input, mut output, _control) = deployment.spawn(Network::sensors(names(2))).await.unwrap();
        assert_eq!(output.process(&input, frames(&waves(1, 2, 50))).await.unwrap().len(), 50);
        drop(cloud);
        read_all(output).await.unwrap_err()
    });
    assert!(matches!(&error, Error::Silent { host } if host == "cloud"), "{error}");
    board.says("it has ended");
}

#[test]
fn a_server_that_stays_away_is_named() {
    let mut rig = Rig::new("");
    let error = run(1, async {
        // In this process, so that it cannot be held up unless the run is too.
        tokio::spawn(Worker::new(rig.connect().await, "local").serve());
        let deployment = rig.deployment("").await.silence(Duration::from_secs(1));
        let (_input, output, _control) = deployment.spawn(Network::sensors(names(2))).await.unwrap();
        rig.kill_server();
        read_all(output).await.unwrap_err()
    });
    assert!(matches!(&error, Error::Server { address, .. } if *address == rig.url()), "{error}");
}

#[test]
fn learners_must_be_given_to_workers_too() {
    let rig = Rig::new("");
    let _workers = rig.workers(["plain"]);
    let network = Network::sensors(names(2));
    let narrow = |spec: &NodeSpec, shape: &_, _| {
        let mut settings = spec.model.clone();
        settings.memory = 3.0;
        Node::new(&settings, shape)
    };
    let (custom, input) = (network.clone().learners(narrow), frames(&waves(1, 2, 200)));
    run(1, async {
        let refused = rig.deployment("hosts.plain.nodes = ['all']").await.spawn(custom.clone()).await.err().unwrap();
        assert!(matches!(&refused, Error::Host { host, problem } if host == "plain" && problem.contains("learners")));

        tokio::spawn(Worker::new(rig.connect().await, "local").learners(narrow).serve());
        for network in [&custom, &network] {
            assert_same(&rig.process("", network, input.clone()).await, &alone(network, input.clone()), "learners");
        }
    });
    assert_ne!(alone(&custom, input.clone()), alone(&network, input));
}

/// Does something at its hundredth frame.
struct Fuse(u32, fn());

impl Transitions for Fuse {
    fn prior(&mut self, belief: &[f32], _: Option<Advice>, prior: &mut [f32]) {
        prior.fill(1.0 / belief.len() as f32);
    }

    fn remember(&mut self, _: &[f32]) {
        self.0 += 1;
        if self.0 == 100 {
            self.1();
        }
    }

    fn learn(&mut self, _: &[f32], _: &[Option<State>], _: &[f32], _: f32) {}

    fn save(&self) -> Vec<u8> {
        Vec::new()
    }

    fn load(&mut self, _: &[u8]) -> Result<(), ModelError> {
        Ok(())
    }
}

/// Runs one node with a fuse on a worker that has a thread to itself.
fn with_fuse(blow: fn(), silence: Duration) -> destin::Result<usize> {
    let rig = Rig::new("");
    let fused = move |_: &_, _: &_, node: Node| node.with_transitions(Box::new(Fuse(0, blow)));
    let network = Network::sensors(["x"]).custom([CustomNode::leaf("only", ["x"])]).learners(fused);
    let elsewhere = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_time().build().unwrap();
    run(1, async {
        elsewhere.spawn(Worker::new(rig.connect().await, "local").learners(fused).serve());
        let (input, mut output, _control) = rig.deployment("").await.silence(silence).spawn(network).await?;
        Ok(output.process(&input, Frames::new(1, vec![1.0; 200])).await?.len())
    })
}

#[test]
fn a_node_that_panics_on_a_worker_is_named() {
    let error = with_fuse(|| panic!("blown"), PATIENCE).unwrap_err();
    assert_eq!(error.to_string(), "node only panicked at row 99: blown");
}

#[test]
fn a_worker_that_is_only_busy_is_not_given_up() {
    assert_eq!(with_fuse(|| std::thread::sleep(SILENCE * 3 / 2), SILENCE).unwrap(), 200);
}
