use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use serde::Serialize;

use super::histogram::{Histogram, HistogramSummary};
use super::matching::{Matcher, MessageStatus, TracedMessage};
use crate::error::FileError;
use crate::trace::event::{Event, Kind, Payload, TaskId, advice_ages};
use crate::trace::header::Header;
use crate::trace::reader::{Integrity, Trace};

/// How many alarms and slow frames are listed.
const LISTED: usize = 10;

/// The figures of a whole trace. It displays as `destin trace` prints it, and serialises as with `--json`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Statistics {
    /// How complete the trace is.
    pub integrity: Integrity,
    /// From the first event to the last.
    pub(crate) duration_ns: u64,
    /// The results in the trace.
    pub frames: u64,
    /// Those that some part of the network missed.
    pub(crate) incomplete: u64,
    /// Those with an alarm.
    pub(crate) alarms: u64,
    /// The first ten frames with an alarm.
    pub(crate) first_alarms: Vec<u64>,
    /// From input to result.
    pub(crate) latency_ns: HistogramSummary,
    /// The ten frames that took longest, slowest first.
    pub slowest_frames: Vec<u64>,
    /// How many frames old the advice was that nodes used.
    pub(crate) advice_age: HistogramSummary,
    /// Receives whose send is not in the trace. A whole trace has none.
    pub(crate) unmatched_receives: u64,
    /// Each direction of each link that was used, by sender and receiver.
    pub(crate) edges: Vec<EdgeStatistics>,
    /// Every node and the output, busiest first.
    pub(crate) nodes: Vec<NodeStatistics>,
    #[serde(skip)]
    pub(crate) header: Header,
}

/// The traffic from one task to another.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct EdgeStatistics {
    /// The sender.
    pub from: String,
    /// The receiver.
    pub to: String,
    /// `frames`, `beliefs`, `advice` or `snapshot`. Commands count with the frames or beliefs that they travel among.
    pub cargo: &'static str,
    /// Messages sent.
    pub messages: u64,
    /// The frames in them.
    pub frames: u64,
    /// Messages that never arrived.
    pub lost: u64,
    /// Frames that the receiver went on without.
    pub missed: u64,
    /// Frames that the receiver dropped because it had gone on.
    pub late: u64,
    /// From sending until the receiver took the message.
    pub latency_ns: HistogramSummary,
    /// The part of that on the link. The rest was spent in the receiver's inbox.
    pub link_ns: HistogramSummary,
    /// On an edge of advice, how many frames old it was when used.
    pub advice_age: HistogramSummary,
}

/// The work of one task.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct NodeStatistics {
    /// Its name.
    pub node: String,
    /// Frames computed.
    pub frames: u64,
    /// The time spent computing them.
    pub busy_ns: u64,
    /// Frames skipped to catch up.
    pub shed: u64,
    /// Crashes and panics.
    pub failures: u64,
}

impl Trace {
    /// Sums up the trace.
    pub fn statistics(self) -> Result<Statistics, FileError> {
        let (mut sums, mut matcher) = (Accumulator::new(&self.header), Matcher::new(&self.header));
        let integrity = self.events.read(|event| {
            matcher.add(event, &mut |message| sums.message(message));
            sums.event(event);
        })?;
        let unmatched_receives = matcher.finish(&integrity, &mut |message| sums.message(message));
        Ok(Statistics { integrity, unmatched_receives, ..sums.finish() })
    }
}

struct Accumulator<'a> {
    header: &'a Header,
    totals: Statistics,
    edges: BTreeMap<(TaskId, TaskId, bool), Edge>,
    /// The input's updates whose results are still to come.
    taken: VecDeque<Event>,
    latency: Histogram,
    advice_age: Histogram,
    slowest: Vec<(Reverse<u64>, u64)>,
    span: Option<(u64, u64)>,
}

#[derive(Default)]
struct Edge {
    counts: EdgeStatistics,
    latency: Histogram,
    link: Histogram,
    advice_age: Histogram,
}

impl<'a> Accumulator<'a> {
    fn new(header: &'a Header) -> Self {
        let node = |task| NodeStatistics { node: header.name(task).into(), ..NodeStatistics::default() };
        Self {
            header,
            totals: Statistics {
                integrity: Integrity::default(),
                duration_ns: 0,
                frames: 0,
                incomplete: 0,
                alarms: 0,
                first_alarms: Vec::new(),
                latency_ns: HistogramSummary::default(),
                slowest_frames: Vec::new(),
                advice_age: HistogramSummary::default(),
                unmatched_receives: 0,
                edges: Vec::new(),
                nodes: (0..=header.input()).map(node).collect(),
                header: header.clone(),
            },
            edges: BTreeMap::new(),
            taken: VecDeque::new(),
            latency: Histogram::default(),
            advice_age: Histogram::default(),
            slowest: Vec::new(),
            span: None,
        }
    }

    fn edge(&mut self, from: TaskId, to: TaskId) -> &mut Edge {
        self.edges.entry((from, to, false)).or_default()
    }

    fn message(&mut self, TracedMessage { from, to, payload, count, sent, status, .. }: TracedMessage) {
        let edge = self.edges.entry((from, to, matches!(payload, Payload::Snapshot(_)))).or_default();
        edge.counts.messages += 1;
        edge.counts.frames += u64::from(count);
        edge.counts.lost += u64::from(status == MessageStatus::Lost);
        if let MessageStatus::Received { arrived, taken } = status {
            edge.latency.add(taken - sent, 1);
            edge.link.add(arrived - sent, 1);
        }
    }

    fn event(&mut self, event: &Event) {
        let (count, node) = (u64::from(event.count), &mut self.totals.nodes[event.task as usize]);
        match event.kind {
            Kind::Gap { .. } | Kind::Clock { .. } => return,
            Kind::Update { .. } if event.task == self.header.input() => self.taken.push_back(*event),
            Kind::Update { took, .. } => {
                (node.frames, node.busy_ns) = (node.frames + count, node.busy_ns.saturating_add(took))
            }
            Kind::Shed => node.shed += count,
            Kind::Restart | Kind::Crash => node.failures += 1,
            Kind::Missed { child, .. } => self.edge(child, event.task).counts.missed += count,
            Kind::Late { from } => self.edge(from, event.task).counts.late += count,
            Kind::Advised { parent, age } => {
                let (ages, times) = advice_ages(age, count, self.header.lag.is_none());
                for age in ages {
                    self.edge(parent, event.task).advice_age.add(age, times);
                    self.advice_age.add(age, times);
                }
            }
            Kind::Result { alarm, complete, .. } => self.result(event, alarm, complete),
            _ => {}
        }
        let (first, last) = self.span.unwrap_or((event.time, event.time));
        self.span = Some((first.min(event.time), last.max(event.time)));
    }

    fn result(&mut self, event: &Event, alarm: bool, complete: bool) {
        self.totals.frames += 1;
        self.totals.incomplete += u64::from(!complete);
        self.totals.alarms += u64::from(alarm);
        if alarm && self.totals.first_alarms.len() < LISTED {
            self.totals.first_alarms.push(event.frame);
        }
        while self.taken.front().is_some_and(|taken| taken.frame + u64::from(taken.count) <= event.frame) {
            self.taken.pop_front();
        }
        let Some(taken) = self.taken.front().filter(|taken| taken.covers(event.frame)) else { return };
        let latency = event.time.saturating_sub(taken.time);
        self.latency.add(latency, 1);
        let rank = self.slowest.partition_point(|slower| slower.0 <= Reverse(latency));
        if rank < LISTED {
            self.slowest.insert(rank, (Reverse(latency), event.frame));
            self.slowest.truncate(LISTED);
        }
    }

    fn finish(mut self) -> Statistics {
        let header = self.header;
        let edges = self.edges.into_iter().map(|((from, to, snapshots), edge)| EdgeStatistics {
            from: header.name(from).into(),
            to: header.name(to).into(),

            cargo: match () {
                () if snapshots => Payload::Snapshot(0),
                () if from == header.input() => Payload::Frames,
                () if from > to => Payload::Advice,
                () => Payload::Beliefs,
            }
            .name(),
            latency_ns: edge.latency.summary(),
            link_ns: edge.link.summary(),
            advice_age: edge.advice_age.summary(),
            ..edge.counts
        });
        self.totals.nodes.pop();
        self.totals.nodes.sort_by_key(|node| Reverse((node.busy_ns, node.frames)));
        Statistics {
            duration_ns: self.span.map_or(0, |(first, last)| last - first),
            latency_ns: self.latency.summary(),
            slowest_frames: self.slowest.iter().map(|&(_, frame)| frame).collect(),
            advice_age: self.advice_age.summary(),
            edges: edges.collect(),

            ..self.totals
        }
    }
}
