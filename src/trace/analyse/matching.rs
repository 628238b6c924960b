//! Pairs each receive with its send.

use std::collections::{BTreeMap, VecDeque};

use crate::error::FileError;
use crate::trace::event::{Event, Kind, Payload, TaskId};
use crate::trace::header::Header;
use crate::trace::reader::{Ending, Integrity, Trace};

/// The most sends or receives of one link that may wait for their other half.
const MAX_PENDING: usize = 1 << 17;

/// One message from end to end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TracedMessage {
    /// The sender.
    pub from: TaskId,
    /// The receiver.
    pub to: TaskId,
    /// What it held.
    pub payload: Payload,
    /// Its first frame.
    pub frame: u64,
    /// Its number of frames.
    pub count: u32,
    /// When it was sent.
    pub sent: u64,
    /// What became of it.
    pub status: MessageStatus,
}

/// What became of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MessageStatus {
    /// It got through. Neither time lies before the one that causes it, even where clocks disagree.
    Received {
        /// When it reached the inbox.
        arrived: u64,
        /// When the receiver took it from there.
        taken: u64,
    },
    /// The link or a crashed receiver dropped it, or the run ended before it came.
    Lost,
    /// It was advice for a child that had finished, or the trace lacks the part that would show it.
    Unknown,
}

impl Trace {
    /// Visits every message once its status is known. Those of one link come in order.
    pub fn messages(self, mut visit: impl FnMut(TracedMessage)) -> Result<Integrity, FileError> {
        let mut matcher = Matcher::new(&self.header);
        let integrity = self.events.read(|event| matcher.add(event, &mut visit))?;
        matcher.finish(&integrity, &mut visit);
        Ok(integrity)
    }
}

/// Links deliver in order, so a send that is overtaken by a later one was lost. Either half may come first in a file.
pub(crate) struct Matcher<'a> {
    header: &'a Header,
    /// By sender, receiver and whether it carries snapshots, which need not keep their order with beliefs.
    links: BTreeMap<(TaskId, TaskId, bool), PendingHalves>,
    /// Receives whose send is not in the trace.
    unmatched: u64,
}

#[derive(Default)]
struct PendingHalves {
    sends: VecDeque<Event>,
    receives: VecDeque<Event>,
    /// The number of sends, from the oldest, that precede a gap, in which they may have been received.
    before_gap: usize,
}

impl<'a> Matcher<'a> {
    pub fn new(header: &'a Header) -> Self {
        Self { header, links: BTreeMap::new(), unmatched: 0 }
    }

    pub fn add(&mut self, event: &Event, visit: &mut impl FnMut(TracedMessage)) {
        let (from, to, payload) = match event.kind {
            Kind::Send { to, payload } => (event.task, to, payload),
            Kind::Receive { from, payload, .. } => (from, event.task, payload),
            Kind::Gap { .. } => return self.links.values_mut().for_each(|link| link.before_gap = link.sends.len()),
            _ => return,
        };
        let link = self.links.entry((from, to, matches!(payload, Payload::Snapshot(_)))).or_default();
        let is_send = matches!(event.kind, Kind::Send { .. });
        let (own, other) = if is_send { (&mut link.sends, &link.receives) } else { (&mut link.receives, &link.sends) };
        let same =
            |half: &Event| (half.frame, half.count, half.kind.payload()) == (event.frame, event.count, Some(payload));
        let found = other.iter().position(same);
        own.push_back(*event);
        let Some(found) = found else {
            if link.sends.len() > MAX_PENDING {
                link.drop_oldest(1, |_| MessageStatus::Unknown, visit);
            } else if link.receives.len() > MAX_PENDING {
                self.unmatched += u64::from(link.receives.pop_front().is_some());
            }
            return;
        };
        let (sends, receives) = if is_send { (own.len() - 1, found) } else { (found, own.len() - 1) };
        link.drop_oldest(sends, |_| MessageStatus::Lost, visit);
        self.unmatched += link.receives.drain(..receives).len() as u64;
        link.before_gap = link.before_gap.saturating_sub(1);
        if let (Some(send), Some(Event { time, kind: Kind::Receive { queued, .. }, .. })) =
            (link.sends.pop_front(), link.receives.pop_front())
        {
            let arrived = self.header.arrival(from, to, send.time, time, queued);
            traced_message(&send, MessageStatus::Received { arrived, taken: time.max(arrived) }).map(visit);
        }
    }

    /// Reports the messages that were never received, and returns the number of receives without a send.
    pub fn finish(self, integrity: &Integrity, visit: &mut impl FnMut(TracedMessage)) -> u64 {
        let certain = integrity.ending == Ending::Whole;
        let status = |send: &Event| match send.kind.payload() {
            Some(payload) if certain && payload != Payload::Advice => MessageStatus::Lost,
            _ => MessageStatus::Unknown,
        };
        let settle = |mut link: PendingHalves| {
            link.drop_oldest(link.sends.len(), status, visit);
            link.receives.len() as u64
        };
        self.unmatched + self.links.into_values().map(settle).sum::<u64>()
    }
}

impl PendingHalves {
    /// Reports the oldest `count` sends as never received.
    fn drop_oldest(
        &mut self,
        count: usize,
        status: impl Fn(&Event) -> MessageStatus,
        visit: &mut impl FnMut(TracedMessage),
    ) {
        for (index, send) in self.sends.drain(..count).enumerate() {
            traced_message(&send, if index < self.before_gap { MessageStatus::Unknown } else { status(&send) })
                .map(&mut *visit);
        }
        self.before_gap = self.before_gap.saturating_sub(count);
    }
}

fn traced_message(send: &Event, status: MessageStatus) -> Option<TracedMessage> {
    let Event { time: sent, task: from, frame, count, kind: Kind::Send { to, payload } } = *send else { return None };
    Some(TracedMessage { from, to, payload, frame, count, sent, status })
}
