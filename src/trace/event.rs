//! The order of variants and fields here is the file format. New variants go last, in a new version.

use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};

use crate::model::State;
use crate::readout::IncidentKind;

/// A position in [`Header::tasks`](super::Header::tasks). For a node, it is the node's id.
pub type TaskId = u32;

/// One thing that one task did.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// Nanoseconds since the run began, which are virtual in a simulation.
    pub time: u64,
    /// Who did it.
    pub task: TaskId,
    /// The first frame concerned.
    pub frame: u64,
    /// How many consecutive frames are concerned. It may be none.
    pub count: u32,
    /// What it did.
    pub kind: Kind,
}

/// What a message holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Payload {
    /// Frames from the input.
    Frames,
    /// A child's beliefs.
    Beliefs,
    /// A parent's most probable states.
    Advice,
    /// The nth change of mode, such as a freeze or the end of the stream, travelling without frames.
    Command(u32),
    /// A node's part of the nth snapshot.
    Snapshot(u32),
}

/// What happened in an [`Event`].
///
/// Frame numbers link cause to effect. A receive repeats the tasks, frames and payload of its send; an update uses what its
/// task received for the same frames, and causes the sends of those frames.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant documents its fields")]
pub enum Kind {
    /// It sent a message.
    Send { to: TaskId, payload: Payload },
    /// It took a message that had lain in its inbox for `queued` nanoseconds, if the link measures that.
    Receive { from: TaskId, payload: Payload, queued: Option<u64> },
    /// From the event's time on, it `waited` for a core, and then `took` that many nanoseconds to compute the frames.
    Update { waited: u64, took: u64 },
    /// For the first of the frames, it used the advice of a `parent` from `age` frames before.
    Advised { parent: TaskId, age: u64 },
    /// It computed without a `child`, `overdue` nanoseconds after the deadline.
    Missed { child: TaskId, overdue: u64 },
    /// It dropped frames that came after it had moved past them.
    Late { from: TaskId },
    /// It dropped a frame that was already too old to be of use above.
    Shed,
    /// The output has the frame's result.
    Result { surprise: f32, score: f32, alarm: bool, complete: bool },
    /// One of the reasons for the result before it, strongest first. Where `timing` is set, the value was familiar but
    /// came at an unexpected moment.
    Cause { node: TaskId, channel: u32, contribution: f32, observed: f64, expected: f64, timing: bool },
    /// It began to run, for the first time or after a crash.
    Start,
    /// It reached the end of the stream.
    Stop,
    /// It panicked and went back to its last snapshot.
    Restart,
    /// It failed, or its simulated host crashed.
    Crash,
    /// Events are missing here: `lost` because the writer fell behind, or `skipped` because no alarm was near.
    Gap { lost: u64, skipped: u64 },
    /// The times of this task's host may be off by `uncertainty` nanoseconds either way.
    Clock { uncertainty: u64 },
    /// It observed the frame. It `believed` in a state, with a probability in percent, and had `expected` one if it learns
    /// transitions. Its `surprise` would have been `advice_effect` nats lower without advice.
    Belief { believed: (State, u8), expected: Option<(State, u8)>, surprise: f32, advice_effect: f32 },
    /// The belief before it was formed under the advice of a `parent` in this `state`.
    Advice { parent: TaskId, state: State },
    /// An incident opens that began at the frame `start`, and that a `node` noticed first unless a sensor is silent.
    Opened { id: u64, kind: IncidentKind, start: u64, node: Option<TaskId> },
    /// An incident closes.
    Closed { id: u64 },
}

impl Event {
    /// Whether any of `frames` is among the frames concerned. An event without frames lies before its `frame`.
    #[doc(hidden)]
    pub fn touches(&self, frames: &RangeInclusive<u64>) -> bool {
        self.frame <= *frames.end() && self.frame.saturating_add(u64::from(self.count.max(1)) - 1) >= *frames.start()
    }

    /// Whether `frame` is among the frames concerned.
    #[doc(hidden)]
    pub fn covers(&self, frame: u64) -> bool {
        frame.checked_sub(self.frame).is_some_and(|index| index < self.count.into())
    }
}

/// The ages that advice has over `count` frames, given its `age` at the first, and how many frames have each.
///
/// Under the exact schedule each frame has advice of its own. Under the free one, a single piece serves all and grows old.
#[inline]
pub(crate) fn advice_ages(age: u64, count: u64, is_free: bool) -> (Range<u64>, u64) {
    let (ages, frames) = if is_free { (count, 1) } else { (1, count) };
    (age..age.saturating_add(ages), frames)
}

impl Payload {
    /// `frames`, `beliefs`, `advice`, `command` or `snapshot`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Frames => "frames",
            Self::Beliefs => "beliefs",
            Self::Advice => "advice",
            Self::Command(_) => "command",
            Self::Snapshot(_) => "snapshot",
        }
    }
}

impl Kind {
    /// The variant's name in lower case.
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Send { .. } => "send",
            Self::Receive { .. } => "receive",
            Self::Update { .. } => "update",
            Self::Advised { .. } => "advised",
            Self::Missed { .. } => "missed",
            Self::Late { .. } => "late",
            Self::Shed => "shed",
            Self::Result { .. } => "result",
            Self::Cause { .. } => "cause",
            Self::Start => "start",
            Self::Stop => "stop",
            Self::Restart => "restart",
            Self::Crash => "crash",
            Self::Gap { .. } => "gap",
            Self::Clock { .. } => "clock",
            Self::Belief { .. } => "belief",
            Self::Advice { .. } => "advice",
            Self::Opened { .. } => "opened",
            Self::Closed { .. } => "closed",
        }
    }

    /// The other task concerned.
    pub(crate) fn peer(&self) -> Option<TaskId> {
        match *self {
            Self::Send { to: peer, .. }
            | Self::Receive { from: peer, .. }
            | Self::Advised { parent: peer, .. }
            | Self::Advice { parent: peer, .. }
            | Self::Missed { child: peer, .. }
            | Self::Late { from: peer }
            | Self::Cause { node: peer, .. } => Some(peer),
            Self::Opened { node, .. } => node,
            _ => None,
        }
    }

    /// What was sent or received.
    pub(crate) fn payload(&self) -> Option<Payload> {
        match *self {
            Self::Send { payload, .. } | Self::Receive { payload, .. } => Some(payload),
            _ => None,
        }
    }
}
