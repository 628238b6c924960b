use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::columns::ColumnSubset;
use super::layout::{DENSE, EdgeLayout, Head, REPEATED, SPARSE, Tag, index_size, unpack_flags};
use crate::error::{Error, Result};
use crate::graph::NodeId;
use crate::kinds::{Finding, Mark, NodeOutput, RawFinding, Summary};
use crate::model::State;
use crate::runtime::plan::Plan;
use crate::runtime::protocol::{AdviceBatch, Batch, Feed, Message, Saved};
use crate::stream::{Frames, LocalTime, Values};

/// Rows and epochs stay below this, so that no task's arithmetic on them overflows.
const MAX_COUNT: u64 = 1 << 62;

/// Bytes that are no message of this network.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Malformed;

/// A decoded message.
#[derive(Debug)]
pub(crate) enum Received {
    /// For port 0 of every leaf on this host.
    Feed(Arc<Batch>),
    To(NodeId, Message),
}

/// Takes one message from the front of `bytes`. Every index and length in it is checked against the plan.
pub(crate) fn decode(plan: &Plan, cut: &ColumnSubset, bytes: &mut &[u8]) -> Result<Received, Malformed> {
    let mut reader = Reader(bytes);
    let received = reader.message(plan, cut).ok_or(Malformed)?;
    *bytes = reader.0;
    Ok(received)
}

impl Head {
    /// A batch without its contents.
    fn batch(&self, longest: usize) -> Option<Batch> {
        let (&Self { first, len, opened, stamps, .. }, mode) = (self, self.mode.unwrap_or_default());
        (first < MAX_COUNT && mode.epoch < MAX_COUNT && len <= longest).then_some(())?;
        let spread = |[start, end]: [i128; 2]| {
            let steps = (len as i128 - 1).max(1);
            (0..len as i128).map(move |step| opened.wrapping_add_signed((start + (end - start) * step / steps) as i64))
        };
        let stamps = stamps.into_iter().flat_map(|ends| spread(ends.map(i128::from))).collect();
        Some(Batch { first, len, mode, opened, stamps, ..Batch::default() })
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn message(&mut self, plan: &Plan, cut: &ColumnSubset) -> Option<Received> {
        let fit = |node: NodeId, states: &[State]| {
            plan.graph.nodes().get(node).is_some_and(|spec| states.iter().all(|&s| usize::from(s) < spec.model.states))
        };
        let failed = |row, error| Received::To(plan.collector(), Message::Failed(Box::new((row, error))));
        Some(match self.value()? {
            Tag::Floats(head) => {
                let values = Values::Floats(self.numbers(head.len.checked_mul(cut.width)?, f64::from_le_bytes)?);
                self.feed(plan, cut, &head, values)?
            }
            Tag::Bytes(head) => {
                let values = Values::Bytes(self.bytes(head.len.checked_mul(cut.width)?)?.to_vec());
                self.feed(plan, cut, &head, values)?
            }
            Tag::Up { to, port, head } => {
                let layout = EdgeLayout::of(plan, to, port)?;
                let mut batch = head.batch(layout.longest)?;
                self.output(&layout, &mut batch)?;
                Received::To(to, Message::Up(port, Arc::new(batch)))
            }
            Tag::Down { to, port } => {
                let parent = (to < plan.collector()).then(|| plan.graph.parents(to).get(port as usize))??;
                let advice =
                    self.value::<AdviceBatch>().filter(|a| a.first < MAX_COUNT && fit(parent.node, &a.states))?;
                Received::To(to, Message::Down(port, Arc::new(advice)))
            }
            Tag::Saved => {
                let saved = self.value::<Saved>().filter(|saved| fit(saved.node, &saved.part.history))?;
                Received::To(plan.collector(), Message::Saved(Box::new(saved)))
            }
            Tag::Panicked { node, row, message } => failed(row, Error::Panicked { node, row, message }),
            Tag::Lost { from, to, row } => failed(0, Error::Lost { from, to, row }),
            Tag::Stopped => failed(0, Error::Stopped),
        })
    }

    fn feed(&mut self, plan: &Plan, cut: &ColumnSubset, head: &Head, values: Values) -> Option<Received> {
        let batch = head.batch(plan.capacity())?;
        let times = self.times(if cut.timed { batch.len } else { 0 })?;
        let frames = Frames::of(cut.width, values).times(times.iter().map(|local| local.map(|local| local.time)));
        let frames = frames.offsets(times.iter().map(|local| local.map_or(0, |local| local.offset)));
        let feed =
            Feed { frames: Arc::new(frames), offset: 0, stale: None, saved: None, lost: Vec::new(), feedback: None };
        Some(Received::Feed(Arc::new(Batch { feed: Some(feed), ..batch })))
    }

    fn times(&mut self, count: usize) -> Option<Vec<Option<LocalTime>>> {
        (0..count).map(|_| self.value()).collect()
    }

    fn output(&mut self, layout: &EdgeLayout, batch: &mut Batch) -> Option<()> {
        let &EdgeLayout { states, width, is_belief, timed, observed, carried, .. } = layout;
        let Batch { len, output: NodeOutput { marks, messages, times, summaries, findings, detail }, .. } = batch;
        *times = self.times(if timed { *len } else { 0 })?;
        while marks.len() < *len {
            let (bits, count) = self.run(*len - marks.len()).filter(|(bits, _)| bits >> 2 < states)?;
            let mark = Mark { state: (bits >> 2) as State, observed: bits & 2 != 0, complete: bits & 1 != 0, start: 0 };
            marks.resize(marks.len() + count, mark);
        }
        for mark in marks {
            let start = messages.len();
            mark.start = start as u32;
            if !(observed && mark.observed) {
                continue;
            }
            match self.value()? {
                REPEATED => messages.extend_from_within(start.checked_sub(width)?..),
                DENSE => messages.extend(self.chunks(width)?.map(f32::from_le_bytes)),
                code => {
                    messages.resize(start + width, 0.0);
                    for _ in SPARSE..code {
                        let index = self
                            .bytes(index_size(width))?
                            .iter()
                            .rfold(0, |index, &byte| index << 8 | usize::from(byte));
                        *messages[start..].get_mut(index)? = self.value()?;
                    }
                }
            }
        }
        // With room for rounding. Anything else would spoil what the parent has learned.
        (!is_belief || messages.iter().fold(true, |valid, mass| valid & (0.0..1.01).contains(mass))).then_some(())?;
        if let Some(widths) = carried {
            detail.beliefs = self.numbers(*len * widths.beliefs, f32::from_le_bytes)?;
            detail.surprises = self.numbers(*len * widths.surprises, f32::from_le_bytes)?;
            detail.forecasts = self.numbers(*len * widths.forecasts, f64::from_le_bytes)?;
            while summaries.len() < *len {
                let (flags, count) = self.run(*len - summaries.len())?;
                let summary = self.summary(flags, findings, summaries.len() as u32)?;
                summaries.resize(summaries.len() + count, summary);
            }
        }
        Some(())
    }

    /// Some bits, and the number of frames for which they hold.
    fn run(&mut self, most: usize) -> Option<(usize, usize)> {
        let bits: usize = self.value()?;
        let count = if bits & 1 == 1 { self.value()? } else { 1 };
        (1..=most).contains(&count).then_some((bits >> 1, count))
    }

    fn summary(&mut self, flags: usize, findings: &mut Vec<RawFinding>, frame: u32) -> Option<Summary> {
        let (count, [has_surprise, has_score, has_patch]) = unpack_flags(flags);
        let (surprise, score) = (self.value_if(has_surprise)?, self.value_if(has_score)?);
        let worst_patch = self.value_if(has_patch)?;
        for _ in 0..count {
            findings.push(self.finding(frame, score)?);
        }
        Some(Summary { surprise, score, worst_patch })
    }

    fn finding(&mut self, frame: u32, score: f32) -> Option<RawFinding> {
        let (flags, node, channel, ratio, aspect, persistence) = self.value()?;
        let (_, [is_part, expects, unfamiliar]) = unpack_flags(flags);
        let contribution = if is_part { self.value()? } else { score };
        let expected = if expects { self.value()? } else { f64::NAN };
        let finding = Finding { aspect, persistence, expected, unfamiliar };
        Some(RawFinding { frame, node, channel, contribution, ratio, finding })
    }

    fn value_if<T: DeserializeOwned + Default>(&mut self, present: bool) -> Option<T> {
        if present { self.value() } else { Some(T::default()) }
    }

    fn value<T: DeserializeOwned>(&mut self) -> Option<T> {
        let (value, rest) = postcard::take_from_bytes(self.0).ok()?;
        self.0 = rest;
        Some(value)
    }

    fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    fn chunks<const N: usize>(&mut self, count: usize) -> Option<impl Iterator<Item = [u8; N]> + use<'a, N>> {
        Some(self.bytes(count.checked_mul(N)?)?.as_chunks().0.iter().copied())
    }

    fn numbers<T, const N: usize>(&mut self, count: usize, from_bytes: impl Fn([u8; N]) -> T) -> Option<Vec<T>> {
        Some(self.chunks(count)?.map(from_bytes).collect())
    }
}
