//! Kinds of node: those from outside the crate, and the defaults of the built-in ones.

use destin::kinds::{Child, Cpu, Frame, Inputs, Kind, Layout, Scoring, View};
use destin::model::{Node, Settings};
use destin::topology::CustomNode;
use destin::{Config, Frames, Network, Outcome, Snapshot, Time};

use crate::support::{actors, assert_same, frames, names, plain, waves};

/// A leaf that is due on even rows, and sends its value and the value's negative.
struct Halved(f32);

impl Kind for Halved {
    const NAME: &str = "halved";
    type Saved = ();

    fn layout(_: &Inputs<'_>) -> Result<Layout, &'static str> {
        let mut layout = Layout::new(1);
        (layout.message, layout.scoring) = (Some(2), Scoring::None);
        Ok(layout)
    }

    fn new(_: &Inputs<'_>, _: &Settings) -> Self {
        Self(0.0)
    }

    fn observe(&mut self, _: impl Cpu, frame: &Frame<'_>, observation: &mut [f32]) -> Option<f32> {
        (self.0, observation[0]) = (frame.values()[0] as f32, frame.values()[0] as f32);
        frame.row().is_multiple_of(2).then_some(1.0)
    }

    fn message(&mut self, _: &Node, message: &mut [f32]) {
        message.copy_from_slice(&[self.0, -self.0]);
    }

    fn save(&self) {}

    fn load(&mut self, (): ()) -> bool {
        true
    }
}

/// A scored parent that observes its child's message, and checks it against the frame's time.
struct Checker {
    messages: u64,
}

impl Kind for Checker {
    const NAME: &str = "checker";
    type Saved = u64;

    fn layout(inputs: &Inputs<'_>) -> Result<Layout, &'static str> {
        let mut layout = Layout::new(inputs.message_len());
        layout.reads_time = true;
        Ok(layout)
    }

    fn reads(child: &Child) -> bool {
        child.kind == Halved::NAME
    }

    fn new(_: &Inputs<'_>, _: &Settings) -> Self {
        Self { messages: 0 }
    }

    fn observe(&mut self, _: impl Cpu, frame: &Frame<'_>, observation: &mut [f32]) -> Option<f32> {
        let (row, value) = (frame.row(), signal(frame.row()) as f32);
        assert_eq!((frame.time(), self.messages), (Some(Time(10 * row as i64)), row.div_ceil(2)));
        assert_eq!(frame.message(0), row.is_multiple_of(2).then_some(&[value, -value][..]));
        observation.copy_from_slice(frame.message(0)?);
        self.messages += 1;
        Some(1.0)
    }

    fn save(&self) -> u64 {
        self.messages
    }

    fn load(&mut self, messages: u64) -> bool {
        self.messages = messages;
        true
    }
}

fn signal(row: u64) -> f64 {
    if row == 900 { 9.0 } else { (row / 2 % 3) as f64 }
}

fn rows(rows: std::ops::Range<u64>) -> Frames {
    Frames::new(1, rows.clone().map(signal).collect()).times(rows.map(|row| Time(10 * row as i64)))
}

fn own_kinds() -> Network {
    Network::sensors(["x"]).custom([
        CustomNode::leaf("unread", ["x"]).view(View::CHARACTER),
        CustomNode::leaf("halved", ["x"]).view(View::register::<Halved>()),
        CustomNode::parent("checker", ["unread", "halved"]).view(View::register::<Checker>()),
    ])
}

#[test]
fn a_parent_of_ones_own_gets_messages_and_times_and_is_named_as_a_cause() {
    let results = own_kinds().sequential().unwrap().process(rows(0..1000)).unwrap();
    let alarms: Vec<&Outcome> = results.iter().filter(|result| result.alarm).collect();
    assert_eq!(
        alarms.iter().map(|alarm| (alarm.row, alarm.cause().unwrap().channel)).collect::<Vec<_>>(),
        [(900, "checker")]
    );
    assert_same(&actors(own_kinds(), rows(0..1000)).unwrap(), &results, "actors");
}

#[test]
fn a_kind_of_ones_own_resumes_from_a_checkpoint() {
    let mut first = own_kinds().sequential().unwrap();
    first.process(rows(0..301)).unwrap();
    let bytes = first.snapshot().to_bytes().unwrap();
    let mut second = Network::sensors(["x"]).restore(Snapshot::read(&bytes[..]).unwrap()).sequential().unwrap();
    assert_same(&second.process(rows(301..1000)).unwrap(), &first.process(rows(301..1000)).unwrap(), "resumed");
}

#[test]
fn a_checkpoint_says_which_kind_or_version_is_unknown() {
    let bytes = own_kinds().sequential().unwrap().snapshot().to_bytes().unwrap();
    let refusal = |from: &[u8], to: &[u8]| {
        let mut body = bytes[24..].to_vec();
        for at in (0..body.len() - from.len()).filter(|&at| bytes[24 + at..].starts_with(from)) {
            body[at..at + to.len()].copy_from_slice(to);
        }
        let file = [&bytes[..20], &crc32fast::hash(&body).to_le_bytes(), &body].concat();
        match Snapshot::read(&file[..]) {
            Ok(snapshot) => Network::sensors(["x"]).restore(snapshot).sequential().err().unwrap().to_string(),
            Err(problem) => problem.to_string(),
        }
    };
    assert!(refusal(b"halved", b"absent").contains("unknown view \"absent\""));
    assert!(refusal(b"\x05model\x01", b"\x05model\x02").contains("version 2, and this release reads up to 1"));
}

#[test]
fn a_graph_written_out_has_the_defaults_of_its_kinds() {
    let default = Network::sensors(names(3)).classify().sequential().unwrap();
    let (graph, nodes) = (default.graph(), default.graph().nodes());
    let written = nodes.iter().map(|node| {
        let mut custom =
            CustomNode::leaf(&node.name, node.channels.iter().map(|&channel| &graph.channels().names()[channel]));
        custom.children = node.children.iter().map(|&child| nodes[child].name.clone()).collect();
        custom.view(node.view)
    });
    assert_eq!(Network::sensors(names(3)).custom(written).sequential().unwrap().graph(), graph);
}

#[test]
fn a_relations_leaf_of_ones_own_scores_a_healthy_stream_low() {
    let config: Config =
        "nodes = [{ name = 'all', channels = ['s0', 's1', 's2'], view = 'relations' }]".parse().unwrap();
    let results = plain(&Network::sensors(names(3)).config(config), &waves(1, 3, 4000));
    let mean = results[2000..].iter().map(|result| result.score).sum::<f32>() / 2000.0;
    assert!(mean < 1.2, "{mean}");
}

#[test]
fn motion_takes_one_or_two_channels() {
    let network = |channels: &str| {
        let config = format!("nodes = [{{ name = 'm', channels = [{channels}], view = 'motion' }}]");
        Network::sensors(names(3)).config(config.parse().unwrap()).sequential()
    };
    // The second channel runs ahead of the first, and later behind it.
    let swing = |row: i32| {
        vec![(f64::from(row) / 10.0).sin(), (f64::from(row) / 10.0).cos() * f64::from(1 - row / 1000 * 2), 0.0]
    };
    let mut rows: Vec<_> = (0..2000).map(swing).collect();
    rows[1500..].iter_mut().for_each(|row| row[0] += 10.0);
    for channels in ["'s0'", "'s0', 's1'"] {
        let results = network(channels).unwrap().process(frames(&rows)).unwrap();
        assert!(results.iter().any(|result| result.state > 0), "{channels}");
    }
    assert!(network("'s0', 's1', 's2'").err().unwrap().to_string().contains("one or two channels"));
}
