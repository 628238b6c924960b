use std::sync::Arc;

use serde::de::DeserializeOwned;

use super::{Cut, DENSE, Head, Kind, Layout, REPEATED, SPARSE, index_size};
use crate::model::State;
use crate::readout::{Docket, Summary};
use crate::runtime::message::{Advice, Feed, Mark, Saved};
use crate::runtime::{Batch, Error, Message, Plan};
use crate::topology::{Frames, NodeId, Values};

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
pub(crate) fn decode(plan: &Plan, cut: &Cut, bytes: &mut &[u8]) -> Result<Received, Malformed> {
    let mut reader = Reader(bytes);
    let received = reader.message(plan, cut).ok_or(Malformed)?;
    *bytes = reader.0;
    Ok(received)
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn message(&mut self, plan: &Plan, cut: &Cut) -> Option<Received> {
        let fit = |node: NodeId, states: &[State]| {
            plan.graph.nodes().get(node).is_some_and(|spec| states.iter().all(|&s| usize::from(s) < spec.model.states))
        };
        let failed = |row, error| Received::To(plan.collector(), Message::Failed(Box::new((row, error))));
        Some(match self.value()? {
            Kind::Floats(head) => {
                let values = Values::Floats(self.numbers(head.len.checked_mul(cut.width)?, f64::from_le_bytes)?);
                self.feed(plan, &head, Frames::of(cut.width, values))?
            }
            Kind::Bytes(head) => {
                let values = Values::Bytes(self.bytes(head.len.checked_mul(cut.width)?)?.to_vec());
                self.feed(plan, &head, Frames::of(cut.width, values))?
            }
            Kind::Up { to, port, head } => {
                let mut batch = self.batch(&head, plan.batch)?;
                self.beliefs(&Layout::of(plan, to, port)?, &mut batch)?;
                Received::To(to, Message::Up(port, Arc::new(batch)))
            }
            Kind::Down { to, port } => {
                let parent = (to < plan.collector()).then(|| plan.graph.parents(to).get(port as usize))??;
                let advice = self.value::<Advice>().filter(|a| a.first < MAX_COUNT && fit(parent.node, &a.states))?;
                Received::To(to, Message::Down(port, Arc::new(advice)))
            }
            Kind::Saved => {
                let saved = self.value::<Saved>().filter(|saved| fit(saved.node, &saved.part.history))?;
                Received::To(plan.collector(), Message::Saved(Box::new(saved)))
            }
            Kind::Panicked { node, row, message } => failed(row, Error::Panicked { node, row, message }),
            Kind::Lost { from, to, row } => failed(0, Error::Lost { from, to, row }),
            Kind::Stopped => failed(0, Error::Stopped),
        })
    }

    fn batch(&mut self, &Head { first, len, mode, opened, stamped }: &Head, longest: usize) -> Option<Batch> {
        (first < MAX_COUNT && mode.epoch < MAX_COUNT && len <= longest).then_some(())?;
        let mut stamp = opened;
        let stamps = (0..if stamped { len } else { 0 }).map(|_| {
            stamp = stamp.wrapping_add_signed(self.value()?);
            Some(stamp)
        });
        Some(Batch { first, len, mode, opened, stamps: stamps.collect::<Option<_>>()?, ..Batch::default() })
    }

    fn feed(&mut self, plan: &Plan, head: &Head, frames: Frames) -> Option<Received> {
        let feed = Feed { frames: Arc::new(frames), offset: 0, stale: None, saved: None };
        Some(Received::Feed(Arc::new(Batch { feed: Some(feed), ..self.batch(head, plan.capacity())? })))
    }

    fn beliefs(&mut self, &Layout { states, observed, carried }: &Layout, batch: &mut Batch) -> Option<()> {
        let Batch { len, marks, beliefs, summaries, docket, detail, .. } = batch;
        marks.reserve(*len);
        beliefs.reserve(if observed { *len * states } else { 0 });
        for start in (0..*len).map(|frame| frame * states) {
            let mark = self.value::<usize>().filter(|mark| mark >> 2 < states)?;
            marks.push(Mark { state: (mark >> 2) as State, observed: mark & 2 != 0, complete: mark & 1 != 0 });
            if !observed {
                continue;
            }
            match self.value()? {
                REPEATED => beliefs.extend_from_within(start.checked_sub(states)?..),
                DENSE => beliefs.extend(self.chunks(states)?.map(f32::from_le_bytes)),
                code => {
                    beliefs.resize(start + states, 0.0);
                    for _ in SPARSE..code {
                        let state = self
                            .bytes(index_size(states))?
                            .iter()
                            .rfold(0, |state, &byte| state << 8 | usize::from(byte));
                        *beliefs[start..].get_mut(state)? = self.value()?;
                    }
                }
            }
        }
        // With room for rounding. Anything else would spoil what the parent has learned.
        beliefs.iter().fold(true, |valid, probability| valid & (0.0..1.01).contains(probability)).then_some(())?;
        if let Some(widths) = carried {
            detail.beliefs = self.numbers(*len * widths.beliefs, f32::from_le_bytes)?;
            detail.surprises = self.numbers(*len * widths.surprises, f32::from_le_bytes)?;
            detail.forecasts = self.numbers(*len * widths.forecasts, f64::from_le_bytes)?;
            *summaries = (0..*len).map(|frame| self.summary(docket, frame)).collect::<Option<_>>()?;
        }
        Some(())
    }

    fn summary(&mut self, docket: &mut Docket, frame: usize) -> Option<Summary> {
        let flags: u8 = self.value()?;
        let [abnormal, onset, faulty, has_surprise, has_strain, has_novelty, has_spot, has_suspects] =
            std::array::from_fn(|bit| flags >> bit & 1 == 1);
        let (surprise, (strain, judged)) = (self.value_if(has_surprise)?, self.value_if(has_strain)?);
        let (novelty, spot) = (self.value_if(has_novelty)?, self.value_if(has_spot)?);
        for rank in 0..self.value_if::<usize>(has_suspects)? {
            *docket.at(frame).0.get_mut(rank)? = self.value()?;
        }
        Some(Summary { surprise, strain, judged, novelty, abnormal, onset, faulty, spot })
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
