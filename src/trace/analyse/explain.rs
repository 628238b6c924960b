use serde::Serialize;

use super::beliefs::{BeliefBuilder, NodeBelief};
use super::incidents::{self, TracedIncident};
use super::matching::{Matcher, MessageStatus, TracedMessage};
use super::path::{PathBuilder, Step};
use crate::error::{FileError, Problem};
use crate::trace::event::{Event, Kind, Payload, TaskId};
use crate::trace::header::Header;
use crate::trace::reader::{Ending, Integrity, Trace};

/// Why one frame's result came when it did, and why it has its score.
///
/// It displays as `destin trace --frame` prints it, and serialises as with `--json`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The frame, which is the `row` of its result.
    pub(crate) frame: u64,
    /// From input to result. `None` if sampling or a gap has left out a part of the way.
    pub latency_ns: Option<u64>,
    /// The critical path from the input on. Its steps add up to the latency.
    pub path: Vec<Step>,
    /// The result.
    #[serde(flatten)]
    pub(crate) result: TracedResult,
    /// What is behind the score, strongest first.
    pub(crate) causes: Vec<TracedCause>,
    /// The incidents that the frame lies in.
    pub(crate) open: Vec<TracedIncident>,
    /// What each node believed and was advised, from the top layer down. Empty if the trace does not say.
    pub(crate) nodes: Vec<NodeBelief>,
    /// What went wrong with this frame, on the critical path or off it.
    pub(crate) incidents: Vec<FrameFault>,
    /// How complete the trace is.
    pub integrity: Integrity,
    #[serde(skip)]
    pub(crate) header: Header,
}

/// The figures of an [`Outcome`](crate::Outcome) that a trace keeps.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct TracedResult {
    /// The network's surprise, in nats.
    pub surprise: f32,
    /// How abnormal the stream was.
    pub score: f32,
    /// Whether something new began.
    pub alarm: bool,
    /// Whether all of the network saw the frame.
    pub complete: bool,
}

/// A [`Cause`](crate::Cause) as a trace keeps it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct TracedCause {
    /// The channel or, in an image, the leaf that covers the region.
    pub channel: String,
    /// The node that was surprised.
    pub node: String,
    /// How much it adds to the score.
    pub contribution: f32,
    /// The channel's value.
    pub observed: f64,
    /// The value that the node expected.
    pub expected: f64,
    /// `value` if the node knew nothing like it, and `timing` if it did but not after what came before or beside
    /// what the other channels did.
    pub unfamiliar: &'static str,
}

/// Something that went wrong with a frame.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct FrameFault {
    /// What it was.
    pub kind: FaultKind,
    /// The task that it happened to.
    pub node: String,
    /// The sender concerned.
    pub peer: Option<String>,
}

/// What can go wrong with a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum FaultKind {
    /// The node went on without the peer.
    Missed,
    /// The message from the peer never arrived.
    Lost,
    /// The peer's message came too late, and was dropped.
    Late,
    /// The node skipped the frame to catch up.
    Shed,
    /// The node panicked on the frame.
    Panic,
}

impl Trace {
    /// Explains one frame.
    pub fn frame(self, frame: u64) -> Result<Explanation, FileError> {
        let header = &self.header;
        let mut matcher = Matcher::new(header);
        let mut builder = ExplanationBuilder {
            header,
            path: PathBuilder::default(),
            result: None,
            causes: vec![],
            incidents: vec![],
        };
        let (awaited, mut results) = (header.lag.and_then(|lag| frame.checked_sub(lag)), None);
        let (mut beliefs, mut open) = (BeliefBuilder::new(header, frame), Vec::new());
        let integrity = self.events.read(|event| {
            beliefs.event(event);
            incidents::follow(&mut open, header, frame, event, builder.result.is_some());
            if let Kind::Result { .. } = event.kind {
                results = Some((results.map_or(event.frame, |(first, _)| first), event.frame));
            }
            let wanted = if event.kind.payload() == Some(Payload::Advice) { awaited } else { Some(frame) };
            if wanted.is_some_and(|frame| event.covers(frame)) || matches!(event.kind, Kind::Gap { .. }) {
                matcher.add(event, &mut |message| builder.message(message));
                builder.event(event);
            }
        })?;
        matcher.finish(&integrity, &mut |message| builder.message(message));
        let Some((time, result)) = builder.result else {
            return Err(
                Problem::NoFrame { frame, reason: missing_reason(frame, results, header, &integrity) }.at(&self.path)
            );
        };
        // A frame between two samples has only those of its messages that it shares with a sampled one.
        let path = builder.path.path(header, time).filter(|_| frame.is_multiple_of(header.sample));
        let latency_ns = path.as_ref().map(|path| path.iter().map(|step| step.ns).sum());
        let ExplanationBuilder { causes, mut incidents, .. } = builder;
        // The order of different tasks in a file is an accident.
        incidents.sort();
        Ok(Explanation {
            frame,
            latency_ns,
            path: path.unwrap_or_default(),
            result,
            causes,
            open,
            nodes: beliefs.finish(),
            incidents,
            integrity,
            header: self.header,
        })
    }
}

fn missing_reason(frame: u64, results: Option<(u64, u64)>, header: &Header, integrity: &Integrity) -> String {
    let held = results.map_or("it has no results".into(), |(first, last)| format!("it has frames {first} to {last}"));
    let gap = match () {
        () if !frame.is_multiple_of(header.sample) => format!(", sampled at multiples of {}", header.sample),
        () if integrity.skipped_events > 0 => ", only around alarms".into(),
        () if integrity.lost_events > 0 => format!(", and {} events were lost", integrity.lost_events),
        () if integrity.ending == Ending::Truncated => ", and is truncated".into(),
        () if integrity.ending == Ending::Damaged => ", and is damaged from there on".into(),
        () => String::new(),
    };
    held + &gap
}

struct ExplanationBuilder<'a> {
    header: &'a Header,
    path: PathBuilder,
    result: Option<(u64, TracedResult)>,
    causes: Vec<TracedCause>,
    incidents: Vec<FrameFault>,
}

impl ExplanationBuilder<'_> {
    fn event(&mut self, event: &Event) {
        let fault = match event.kind {
            Kind::Result { surprise, score, alarm, complete } => {
                return self.result = Some((event.time, TracedResult { surprise, score, alarm, complete }));
            }
            Kind::Cause { node, channel, contribution, observed, expected, timing } => {
                let (channel, node) = (self.header.channel(channel, node).into(), self.header.name(node).into());
                let unfamiliar = if timing { "timing" } else { "value" };
                return self.causes.push(TracedCause { channel, node, contribution, observed, expected, unfamiliar });
            }
            Kind::Missed { .. } => Some(FaultKind::Missed),
            Kind::Late { .. } => Some(FaultKind::Late),
            Kind::Shed => Some(FaultKind::Shed),
            Kind::Restart => Some(FaultKind::Panic),
            _ => None,
        };
        if let Some(fault) = fault {
            self.incident(fault, event.task, event.kind.peer());
        }
        self.path.event(event);
    }

    fn message(&mut self, message: TracedMessage) {
        if message.status == MessageStatus::Lost {
            self.incident(FaultKind::Lost, message.to, Some(message.from));
        }
        self.path.message(message);
    }

    fn incident(&mut self, kind: FaultKind, task: TaskId, peer: Option<TaskId>) {
        let name = |task| self.header.name(task).to_owned();
        self.incidents.push(FrameFault { kind, node: name(task), peer: peer.map(name) });
    }
}
