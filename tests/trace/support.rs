use std::path::PathBuf;

use destin::sim::{Run, Scenario, Simulation};
use destin::topology::CustomNode;
use destin::trace::{Event, Integrity, Trace};
use destin::{Frames, Network, Outcome};
use rand::RngExt;
use rand_pcg::Pcg64Mcg;

use crate::runtime::{frames, names, random_network, read_all, run, waves};

pub const MS: u64 = 1_000_000;

/// A file that is gone after the test.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self) -> PathBuf {
        self.beside("file")
    }

    pub fn beside(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// A named pipe, and the thread that will `open` it as soon as a writer has.
    #[cfg(unix)]
    pub fn pipe<T: Send + 'static>(&self, open: fn(PathBuf) -> T) -> (PathBuf, std::thread::JoinHandle<T>) {
        let path = self.beside("pipe");
        assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
        (path.clone(), std::thread::spawn(move || open(path)))
    }

    pub fn trace(&self) -> Trace {
        Trace::open(self.path()).unwrap()
    }

    pub fn events(&self) -> (Vec<Event>, Integrity) {
        let mut events = Vec::new();
        let integrity = self.trace().events(|event| events.push(*event)).unwrap();
        (events, integrity)
    }
}

/// A file of an earlier release.
pub fn fixture(name: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/trace/fixtures").join(name)
}

/// Leaves `a`, `b` and `c`; `ab` above the first two; `top` above `ab` and `c`.
pub fn tree() -> Network {
    let leaves = [("a", "s0"), ("b", "s1"), ("c", "s2")].map(|(name, channel)| CustomNode::leaf(name, [channel]));
    let parents = [CustomNode::parent("ab", ["a", "b"]), CustomNode::parent("top", ["ab", "c"])];
    Network::sensors(names(3)).custom(leaves.into_iter().chain(parents).map(|node| node.states(3)))
}

/// Each node of the tree on a host of its name, where an update takes 100 us, and 1 ms between any two that talk.
/// `links.0` is that of `a`, and then come those of `b`, `c` and `ab`.
pub fn spread_out(settings: &str) -> Scenario {
    let hosts =
        ["a", "b", "c", "ab", "top"].map(|name| format!("hosts.{name} = {{ nodes = ['{name}'], update = '100us' }}"));
    let pairs = [("a", "ab"), ("b", "ab"), ("c", "top"), ("ab", "top")];
    let links = pairs.map(|(one, other)| format!("{{ between = ['{one}', '{other}'], latency = '1ms' }}"));
    format!("rate = '100Hz'\n{settings}\n{}\nlinks = [{}]", hosts.join("\n"), links.join(", ")).parse().unwrap()
}

pub fn input(width: usize, rows: usize) -> Frames {
    frames(&waves(1, width, rows))
}

/// Two quiet channels, of which the second jumps at each of `rows`.
pub fn spiked(length: usize, rows: &[usize]) -> Frames {
    let spike = |row| rows.iter().position(|&spike| spike == row).map_or(0.0, |nth| 50.0 * 10_f64.powi(nth as i32));
    let frame = |row: usize| [(row as f64 / 5.0).sin(), (row as f64 / 7.0).cos() + spike(row)];
    Frames::new(2, (0..length).flat_map(frame).collect())
}

pub fn simulate(network: Network, scenario: &Scenario, input: Frames) -> Run {
    Simulation::new(network, [input]).run(scenario).unwrap()
}

pub fn live(network: Network, threads: usize, input: Frames) -> Vec<Outcome> {
    run(threads, async {
        let (feed, output, _control) = network.spawn().unwrap();
        let reader = tokio::spawn(read_all(output));
        feed.send(input).await.unwrap();
        drop(feed);
        reader.await.unwrap().unwrap()
    })
}

/// Any graph on three hosts with wrong clocks and uneven links. Under the free schedule, links lose, and hosts crash,
/// slow down and are cut off.
pub fn random_case(rng: &mut Pcg64Mcg, free: bool) -> (Network, Scenario, Frames) {
    let width = rng.random_range(1..4);
    let network = random_network(rng, width).lag([1, 2, 8][rng.random_range(0..3)]).beliefs().forecast();
    let (seed, deadline) = (rng.random::<u32>(), rng.random_range(1..30));
    let mut text = format!("seed = {seed}\nrate = '{}Hz'\n", [100, 500, 3000][rng.random_range(0..3)]);
    if free {
        text += &format!("schedule = 'free'\ndeadline = '{deadline}ms'\ncheckpoint = '40ms'\n");
    }
    let hosts = [("x", "n0"), ("y", "rest"), ("z", "")];
    for (host, nodes) in hosts {
        let nodes =
            if nodes.is_empty() { "sensors = ['all']\noutput = true".into() } else { format!("nodes = ['{nodes}']") };
        let (update, offset) = (rng.random_range(0..400), rng.random_range(-3..4));
        text += &format!("[hosts.{host}]\n{nodes}\nupdate = '{update}us'\noffset = '{offset}ms'\n");
    }
    for pair in ["'x', 'y'", "'x', 'z'", "'y', 'z'"] {
        let (latency, loss) = (rng.random_range(1..20), if free { rng.random_range(0.0..0.3) } else { 0.0 });
        text += &format!(
            "[[links]]\nbetween = [{pair}]\nlatency = '{latency}ms'\njitter = '{latency}ms'\nloss = {loss:?}\n"
        );
    }
    for _ in 0..if free { rng.random_range(0..8) } else { 0 } {
        let faults = ["crash = 'x'", "crash = 'y'", "partition = ['x', 'y']", "slow = 'y'\nfactor = 20.0"];
        let (at, lasting) = (rng.random_range(0..400), [1, 3, 50][rng.random_range(0..3)]);
        text += &format!("[[faults]]\nat = '{at}ms'\nfor = '{lasting}ms'\n{}\n", faults[rng.random_range(0..4)]);
    }
    (network, text.parse().unwrap(), frames(&waves(seed.into(), width, 120)).episodes(rng.random_range(0..200)))
}
