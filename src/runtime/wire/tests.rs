use std::sync::Arc;

use rand::{RngExt, SeedableRng};

use super::columns::ColumnSubset;
use super::read::{Malformed, Received, decode};
use super::write::{encode, encode_feed, feed_size, size};
use crate::error::Result;
use crate::graph::{CustomNode, NodeId};
use crate::kinds::{Frame, Inputs, Kind, Layout, View};
use crate::model::{Node, Settings};
use crate::numeric::Cpu;
use crate::runtime::network::Network;
use crate::runtime::plan::Plan;
use crate::runtime::protocol::{AdviceBatch, Batch, Message, ResultBuilder, Source, Unit};
use crate::store::Snapshot;
use crate::stream::{Frames, Time};

/// `a` has two parents, and only its link to `left` carries its summary.
fn network(states: u16) -> Network {
    Network::sensors(["z", "x", "y"]).forecast().beliefs().free(std::time::Duration::from_secs(1)).custom([
        CustomNode::leaf("a", ["x"]).states(states),
        CustomNode::leaf("b", ["z", "y"]),
        CustomNode::parent("left", ["a", "b"]),
        CustomNode::parent("right", ["a"]),
    ])
}

fn fed(plan: &Arc<Plan>, start: &Snapshot, frames: Frames) -> Batch {
    let (mut batches, rows) = (Vec::new(), 1..frames.len());
    Source::new(plan, start).feed(&Arc::new(frames), rows, 7, |batch| batches.push(batch));
    batches.remove(0)
}

/// One message on every edge between tasks, from a real run.
fn traffic(network: &Network) -> (Arc<Plan>, Arc<Snapshot>, Vec<(NodeId, Message)>) {
    let (plan, start) = network.prepare().unwrap();
    let feed = fed(&plan, &start, Frames::new(3, (0..63).map(|cell| f64::from(cell * cell % 11)).collect()));
    let (mut batches, mut messages) = (Vec::<Arc<Batch>>::new(), Vec::new());
    for (id, spec) in plan.graph.nodes().iter().enumerate() {
        let mut unit = Unit::new(&plan, id, None).unwrap();
        let mut out = Batch { stamps: (0..20).map(|frame| 1000 * frame + 7).collect(), ..Batch::default() };
        let below =
            spec.children.iter().map(|&child| &*batches[child]).chain(spec.children.is_empty().then_some(&feed));
        let inputs: Vec<_> = below.map(|batch| Some((batch, 0))).collect();
        unit.step(&plan, feed.len, &inputs, &vec![None; feed.len * plan.graph.parents(id).len()], &mut out);
        let advice =
            Arc::new(AdviceBatch { first: 3, states: out.output.marks.iter().map(|mark| mark.state).collect() });
        batches.push(Arc::new(out));
        messages.extend(plan.above(id).map(|to| (to.node, Message::Up(to.port, Arc::clone(&batches[id])))));
        messages.extend(plan.graph.children(id).map(|to| (to.node, Message::Down(to.port, Arc::clone(&advice)))));
    }
    (plan, start, messages)
}

fn encoded(plan: &Plan, to: NodeId, message: &Message) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode(plan, to, message, &mut bytes);
    bytes
}

#[test]
fn a_message_comes_back_with_all_that_its_edge_carries() {
    for (states, pair, top) in [(16, 5, None), (16, 5, Some(2)), (300, 6, None), (300, 6, Some(2))] {
        let (plan, _, messages) = traffic(&network(states).configure(|config| config.top = top));
        for (to, message) in messages {
            let bytes = encoded(&plan, to, &message);
            assert_eq!(size(&plan, to, &message), bytes.len());
            let mut rest = &bytes[..];
            let Ok(Received::To(address, back)) = decode(&plan, &ColumnSubset::default(), &mut rest) else { panic!() };
            assert_eq!((address, rest.len()), (to, 0));
            match (&message, &back) {
                (Message::Up(_, sent), Message::Up(_, back)) if plan.name(to) == "right" => {
                    assert_eq!((&back.output.messages, back.output.summaries.len()), (&sent.output.messages, 0));
                    // Mark and code take 4 bytes a frame, and each of the top states one `pair`.
                    assert!(top.is_none() || bytes.len() < 20 + 20 * (4 + 2 * pair));
                }
                (&Message::Up(port, ref sent), Message::Up(_, back)) if to == plan.collector() => {
                    let told = |batch: &Batch| {
                        format!(
                            "{:?}",
                            (
                                batch
                                    .output
                                    .marks
                                    .iter()
                                    .map(|mark| ((port == 1).then_some(mark.state), mark.complete))
                                    .collect::<Vec<_>>(),
                                &batch.output.summaries,
                                &batch.output.findings,
                                &batch.output.detail
                            )
                        )
                    };
                    assert_eq!((told(back), back.output.messages.len()), (told(sent), 0));
                }
                _ => assert_eq!(format!("{back:?}"), format!("{message:?}")),
            }
        }
    }
}

#[test]
fn a_host_gets_only_the_columns_that_its_leaves_read() {
    let (plan, start) = network(300).prepare().unwrap();
    let leaf = plan.graph.nodes().iter().position(|node| node.name == "b").unwrap();
    let (cut, mut narrow) = (ColumnSubset::new(&plan, [leaf]), network(300).prepare().unwrap().0);
    cut.narrow(Arc::get_mut(&mut narrow).unwrap());
    let cells = 0..9;
    for (frames, value) in
        [(Frames::new(3, cells.clone().map(f64::from).collect()), 8), (Frames::bytes(3, cells.collect()), 1)]
    {
        let (batch, mut bytes) = (fed(&plan, &start, frames), Vec::new());
        encode_feed(&cut, &batch, &mut bytes);
        assert_eq!((feed_size(&cut, &batch), bytes.len()), (6 + 4 * value, 6 + 4 * value));
        let Ok(Received::Feed(back)) = decode(&narrow, &cut, &mut &bytes[..]) else { panic!() };
        let columns: Vec<u32> = plan.graph.nodes()[leaf].channels.iter().map(|&c| narrow.columns[c]).collect();
        let mut values = [0.0; 2];
        back.feed.as_ref().unwrap().frames.gather(1, &columns, &mut values);
        assert_eq!((back.len, values), (2, [6.0, 8.0]));
    }
}

#[test]
fn damaged_bytes_are_rejected_or_harmless() {
    let (plan, start, messages) = traffic(&network(300));
    let (mut random, mut rejected, mut used) = (rand_pcg::Pcg32::seed_from_u64(1), 0, 0);
    for (to, message) in messages.iter().cycle().take(4000) {
        let mut bytes = encoded(&plan, *to, message);
        let cut_short = random.random_range(0..bytes.len());
        assert!(decode(&plan, &ColumnSubset::default(), &mut &bytes[..cut_short]).is_err());
        for reach in [16, bytes.len()] {
            bytes[random.random_range(0..reach)] ^= random.random::<u8>() >> random.random_range(0..8);
        }
        match decode(&plan, &ColumnSubset::default(), &mut &bytes[..]) {
            Ok(Received::To(to, Message::Up(port, batch))) => {
                let input = |index| move |at: usize| (at == port as usize).then_some(index);
                let entries = (0..batch.len).map(|index| input((&*batch, index)));
                if to == plan.collector() {
                    let mut builder = ResultBuilder::new(&plan, &start);
                    entries.for_each(|input| drop(builder.step(0, input).unwrap().causes()));
                } else {
                    let mut unit = Unit::new(&plan, to, None).unwrap();
                    for input in entries {
                        let inputs: Vec<_> = (0..plan.below(to).count()).map(input).collect();
                        unit.step(&plan, 1, &inputs, &[], &mut Batch::default());
                    }
                }
                used += 1;
            }
            Ok(_) => {}
            Err(Malformed) => rejected += 1,
        }
    }
    assert!(rejected > 500 && used > 500, "{rejected} rejected, {used} used");
}

/// Sends its row in place of a belief, on even rows only.
struct Counter(f32);

impl Kind for Counter {
    const NAME: &str = "counter";
    type Saved = ();

    fn layout(_: &Inputs<'_>) -> Result<Layout, &'static str> {
        Ok(Layout { message: Some(2), reads_time: true, ..Layout::new(1) })
    }

    fn new(_: &Inputs<'_>, _: &Settings) -> Self {
        Self(0.0)
    }

    fn observe(&mut self, _: impl Cpu, frame: &Frame<'_>, observation: &mut [f32]) -> Option<f32> {
        (self.0, observation[0]) = (frame.row() as f32, 0.0);
        frame.row().is_multiple_of(2).then_some(1.0)
    }

    fn message(&mut self, _: &Node, message: &mut [f32]) {
        message[1] = -self.0;
    }

    fn save(&self) {}

    fn load(&mut self, (): ()) -> bool {
        true
    }
}

#[test]
fn times_and_the_messages_of_a_kind_come_back() {
    let view = View::register::<Counter>();
    let nodes = [CustomNode::leaf("a", ["x"]).view(view), CustomNode::parent("top", ["a"]).view(view)];
    let (plan, start) = Network::sensors(["x"]).custom(nodes).prepare().unwrap();
    let (cut, mut bytes) = (ColumnSubset::new(&plan, [0]), Vec::new());
    encode_feed(&cut, &fed(&plan, &start, Frames::new(1, vec![0.0; 5]).times((0..5).map(Time))), &mut bytes);
    let Ok(Received::Feed(feed)) = decode(&plan, &cut, &mut &bytes[..]) else { panic!() };

    let mut out = Batch::default();
    Unit::new(&plan, 0, None).unwrap().step(&plan, 4, &[Some((&feed, 0))], &[None; 4], &mut out);
    let bytes = encoded(&plan, 1, &Message::Up(0, Arc::new(out)));
    let Ok(Received::To(1, Message::Up(0, back))) = decode(&plan, &cut, &mut &bytes[..]) else { panic!() };
    assert_eq!(
        back.output.times,
        [1, 2, 3, 4].map(|time| Some(crate::stream::LocalTime { time: Time(time), offset: 0 }))
    );
    let messages = [0, 1, 2, 3].map(|frame| back.output.message(frame, 2).map(<[f32]>::to_vec));
    assert_eq!(messages, [Some(vec![0.0, 0.0]), None, Some(vec![0.0, -2.0]), None]);
}
