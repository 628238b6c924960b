//! Pairs each receive with its send.

use std::collections::{BTreeMap, VecDeque};

use super::{Cargo, Event, Header, Integrity, Kind, TaskId, Trace};
use crate::error::FileError;

/// The most sends or receives of one link that may wait for their other half.
const MAX_PENDING: usize = 1 << 17;

/// One message from end to end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Passage {
    /// The sender.
    pub from: TaskId,
    /// The receiver.
    pub to: TaskId,
    /// What it held.
    pub cargo: Cargo,
    /// Its first frame.
    pub frame: u64,
    /// Its number of frames.
    pub count: u32,
    /// When it was sent.
    pub sent: u64,
    /// What became of it.
    pub fate: Fate,
}

/// What became of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It got through. Neither time lies before the one that causes it, even where clocks disagree.
    Received {
        /// When it reached the inbox.
        arrived: u64,
        /// When the receiver took it from there.
        taken: u64,
    },
    /// The link or a crashed receiver dropped it, or the run ended before it came.
    Lost,
    /// It was advice for a child that had finished, or the trace lacks the part that would tell.
    Unknown,
}

impl Trace {
    /// Visits every message once its fate is known. Those of one link come in order.
    pub fn messages(self, mut visit: impl FnMut(Passage)) -> Result<Integrity, FileError> {
        let mut matcher = Matcher::new(&self.header);
        let integrity = self.events.read(|event| matcher.see(event, &mut visit))?;
        matcher.finish(&integrity, &mut visit);
        Ok(integrity)
    }
}

/// Links deliver in order, so a send that is overtaken by a later one was lost. Either half may come first in a file.
pub(super) struct Matcher<'a> {
    header: &'a Header,
    /// By sender, receiver and whether it carries snapshots, which need not keep their order with beliefs.
    links: BTreeMap<(TaskId, TaskId, bool), Link>,
    /// Receives whose send is not in the trace.
    orphans: u64,
}

#[derive(Default)]
struct Link {
    sends: VecDeque<Event>,
    receives: VecDeque<Event>,
    /// So many of the oldest sends were made before a gap, in which they may have been received.
    doubtful: usize,
}

impl<'a> Matcher<'a> {
    pub fn new(header: &'a Header) -> Self {
        Self { header, links: BTreeMap::new(), orphans: 0 }
    }

    pub fn see(&mut self, event: &Event, visit: &mut impl FnMut(Passage)) {
        let (from, to, cargo) = match event.kind {
            Kind::Send { to, cargo } => (event.task, to, cargo),
            Kind::Receive { from, cargo, .. } => (from, event.task, cargo),
            Kind::Gap { .. } => return self.links.values_mut().for_each(|link| link.doubtful = link.sends.len()),
            _ => return,
        };
        let link = self.links.entry((from, to, matches!(cargo, Cargo::Snapshot(_)))).or_default();
        let is_send = matches!(event.kind, Kind::Send { .. });
        let (own, other) = if is_send { (&mut link.sends, &link.receives) } else { (&mut link.receives, &link.sends) };
        let same =
            |half: &Event| (half.frame, half.count, half.kind.cargo()) == (event.frame, event.count, Some(cargo));
        let found = other.iter().position(same);
        own.push_back(*event);
        let Some(found) = found else {
            if link.sends.len() > MAX_PENDING {
                link.give_up(1, |_| Fate::Unknown, visit);
            } else if link.receives.len() > MAX_PENDING {
                self.orphans += u64::from(link.receives.pop_front().is_some());
            }
            return;
        };
        let (sends, receives) = if is_send { (own.len() - 1, found) } else { (found, own.len() - 1) };
        link.give_up(sends, |_| Fate::Lost, visit);
        self.orphans += link.receives.drain(..receives).len() as u64;
        link.doubtful = link.doubtful.saturating_sub(1);
        if let (Some(send), Some(Event { time, kind: Kind::Receive { queued, .. }, .. })) =
            (link.sends.pop_front(), link.receives.pop_front())
        {
            let arrived = self.header.arrival(from, to, send.time, time, queued);
            passage(&send, Fate::Received { arrived, taken: time.max(arrived) }).map(visit);
        }
    }

    /// Settles the messages that were never received, and returns the number of receives without a send.
    pub fn finish(self, integrity: &Integrity, visit: &mut impl FnMut(Passage)) -> u64 {
        let certain = integrity.ending == super::Ending::Whole;
        let fate = |send: &Event| match send.kind.cargo() {
            Some(cargo) if certain && cargo != Cargo::Advice => Fate::Lost,
            _ => Fate::Unknown,
        };
        let settle = |mut link: Link| {
            link.give_up(link.sends.len(), fate, visit);
            link.receives.len() as u64
        };
        self.orphans + self.links.into_values().map(settle).sum::<u64>()
    }
}

impl Link {
    /// Reports the oldest `count` sends as never received.
    fn give_up(&mut self, count: usize, fate: impl Fn(&Event) -> Fate, visit: &mut impl FnMut(Passage)) {
        for (index, send) in self.sends.drain(..count).enumerate() {
            passage(&send, if index < self.doubtful { Fate::Unknown } else { fate(&send) }).map(&mut *visit);
        }
        self.doubtful = self.doubtful.saturating_sub(count);
    }
}

fn passage(send: &Event, fate: Fate) -> Option<Passage> {
    let Event { time: sent, task: from, frame, count, kind: Kind::Send { to, cargo } } = *send else { return None };
    Some(Passage { from, to, cargo, frame, count, sent, fate })
}
