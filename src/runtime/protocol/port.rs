use super::advice::AdviceQueues;
use super::inputs::InputQueues;
use super::message::{Message, Mode};
use super::unit::Unit;
use crate::graph::NodeId;
use crate::kinds::Inspection;
use crate::model::Insight;
use crate::runtime::outcome::Outcome;
use crate::runtime::plan::Nanos;

/// A task's links and clock, which are its only access to its environment.
///
/// Each link delivers in order. Sending never waits, because the protocol bounds what a link can hold: the input admits
/// only `capacity` frames at a time, and a node that takes advice runs at most `lag` frames ahead of its parents.
pub(crate) trait Port {
    /// The next message, or `None` once the clock reaches `until` without one.
    fn receive(&mut self, until: Option<Nanos>) -> impl Future<Output = Option<Message>>;

    /// A message that is already here.
    fn try_receive(&mut self) -> Option<Message>;

    fn send(&mut self, to: NodeId, message: Message);

    fn now(&self) -> Nanos;

    /// In a simulation, waits for as long as this many updates take.
    fn work(&mut self, _updates: usize) -> impl Future<Output = ()> {
        std::future::ready(())
    }

    /// Whether advice may be held back until half of `lag` has gathered. That spares each child a wake-up per frame, and
    /// costs throughput where links are slow.
    fn holds_advice(&self) -> bool {
        false
    }

    /// The frames at which someone wants to look into the node.
    fn inspection(&self) -> Inspection {
        Inspection::default()
    }

    fn note(&mut self, note: Note<'_>);
}

/// What a task did, for counters and traces.
#[derive(Clone, Copy)]
pub(crate) enum Note<'a> {
    /// It is about to compute `count` frames from `inputs.frame()` on. All have the same inputs present.
    Computing { count: usize, inputs: &'a InputQueues, advice_queues: Option<&'a AdviceQueues> },
    /// It has computed them, and this is what [`Port::inspection`] found, by row.
    Inspected { insights: &'a [(u64, Insight)] },
    /// It discarded frames that came after it had moved past them.
    Late { port: u32, first: u64, count: usize },
    /// It skipped a frame that was already too old to be of use above, in favour of newer ones.
    Shed { frame: u64 },
    /// It panicked at a frame, and went back to its last snapshot.
    Restarted { frame: u64, message: &'a str },
    /// It carries on from this state, after a panic or a crash.
    Restored { unit: &'a Unit, mode: Mode },
    /// It carried out the commands between two modes.
    Applied { from: Mode, to: Mode },
    /// The collector has made results of the frames that it was computing.
    Concluded { results: &'a [Outcome] },
}
