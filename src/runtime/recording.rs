//! Writes down all that decides a run: its first state, its input and, under the free schedule, what each task went by.
//!
//! The order of variants and fields here is the file format.

use std::io;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::advice::Advisers;
use super::gather::Gather;
use super::message::Entry;
use super::snapshot::SavedNode;
use super::{Batch, Config, Mode, Outcome, Plan, Snapshot, config};
use crate::model::State;
use crate::topology::{Channels, Frames, NodeId};
use crate::trace::TaskId;
use crate::trace::file::ChunkWriter;
use crate::trace::framing::Format;
use crate::trace::spool::{Overload, Sink, Spool};

pub(super) const FORMAT: Format = Format { name: "recording", magic: b"DESTINRC", version: 1 };

#[derive(Serialize, Deserialize)]
pub(super) struct Opening {
    #[serde(with = "config::as_text")]
    pub config: Config,
    pub input: Channels,
    pub has_learners: bool,
    pub remark: String,
    /// The first state, as a checkpoint file with a version of its own.
    #[serde(with = "serde_bytes")]
    pub start: Vec<u8>,
}

/// A recording lists each decision before any that depends on it.
#[derive(Serialize, Deserialize)]
pub(super) enum Decision {
    /// The source sent a batch.
    Feed(Box<Fed>),
    /// A task computed a frame. Each of its `inputs` that was present has the [`fingerprint`] of what it held.
    Step { task: TaskId, frame: u64, inputs: SmallVec<[Option<u32>; 4]>, advice: SmallVec<[Option<State>; 2]> },
    /// A task carried out commands.
    Apply { task: TaskId, from: Mode, to: Mode },
    /// A node came back from a crash or a panic.
    Restore { task: TaskId, mode: Mode, saved: Box<SavedNode> },
    /// The next `count` results had this [`digest`].
    Check { count: u32, digest: u32 },
}

#[derive(Serialize, Deserialize)]
pub(super) struct Fed {
    pub first: u64,
    pub mode: Mode,
    pub frames: Frames,
    pub stale: Option<Arc<[usize]>>,
}

impl Decision {
    /// What the task at `address` goes by for the frame that is `ahead` of its next.
    pub fn step(plan: &Plan, address: NodeId, inputs: &Gather, ahead: usize, advisers: Option<&Advisers>) -> Self {
        let input = |(port, from)| inputs.entry(port, ahead).map(|entry| fingerprint(plan, from, entry));
        Self::Step {
            task: address as TaskId,
            frame: inputs.frame() + ahead as u64,
            inputs: plan.below(address).enumerate().map(input).collect(),
            advice: advisers.into_iter().flat_map(Advisers::upcoming).map(|advice| Some(advice?.1)).collect(),
        }
    }

    pub fn check(results: &[Outcome]) -> Self {
        Self::Check { count: results.len() as u32, digest: digest(results) }
    }

    /// Whether it is a step at `first` or later.
    pub fn computes_from(&self, first: u64) -> bool {
        matches!(self, Self::Step { frame, .. } if *frame >= first)
    }
}

/// A node that crashes may compute a frame twice, and this tells which of the two its parent got.
pub(super) fn fingerprint(plan: &Plan, from: NodeId, (batch, index): Entry<'_>) -> u32 {
    let Some(states) = plan.graph.nodes().get(from).map(|node| node.model.states) else { return 0 };
    checksum([(
        &batch.beliefs[index * states..][..states],
        batch.marks[index],
        batch.summaries[index],
        batch.docket.get(index),
    )])
}

pub(super) fn digest<'a>(results: impl IntoIterator<Item = &'a Outcome>) -> u32 {
    checksum(results.into_iter().map(|result| {
        let Outcome { row, surprise, score, alarm, complete, state, confidence, .. } = *result;
        (row, surprise, score, alarm, complete, state, confidence, &result.suspects, &result.detail)
    }))
}

fn checksum(items: impl IntoIterator<Item: Serialize>) -> u32 {
    let bytes = items.into_iter().try_fold(Vec::with_capacity(1024), |bytes, item| postcard::to_io(&item, bytes));
    crc32fast::hash(&bytes.unwrap_or_default())
}

/// The writing end of a recording. It loses nothing.
pub(super) struct Recording(Spool<Decision>);

impl Recording {
    pub fn start(path: &Path, plan: &Plan, start: &Snapshot, simulated: bool) -> io::Result<Self> {
        let opening = Opening {
            config: plan.config.clone(),
            input: plan.input.clone(),
            has_learners: plan.learners.is_some(),
            remark: plan.records.remark.clone(),
            start: start.to_bytes().map_err(io::Error::other)?,
        };
        let file = ChunkWriter::create(path, &FORMAT, &opening)?;
        Spool::start(file, if simulated { Overload::Block } else { Overload::Grow }).map(Self)
    }

    pub fn feed(&self, batch: &Batch) {
        let Some(feed) = batch.feed.as_ref().filter(|_| batch.len > 0) else { return };
        let frames = feed.frames.slice(feed.offset..feed.offset + batch.len);
        let bytes = frames.values.len() * if frames.holds_bytes() { size_of::<u8>() } else { size_of::<f64>() };
        let fed = Fed { first: batch.first, mode: batch.mode, frames, stale: feed.stale.clone() };
        self.0.push([Decision::Feed(Box::new(fed))].into_iter(), bytes + size_of::<Fed>());
    }

    pub fn decide(&self, decisions: impl Iterator<Item = Decision>) {
        self.0.push(decisions, 0);
    }

    pub async fn room(&self) {
        self.0.room().await;
    }

    /// Blocks until all is written. The recording of a run that was not `whole` stays incomplete.
    pub fn finish(&self, whole: bool) -> io::Result<()> {
        self.0.finish(whole)
    }
}

impl Sink<Decision> for ChunkWriter {
    fn write(&mut self, decisions: &[Decision], _lost: u64) -> io::Result<()> {
        decisions.iter().try_for_each(|decision| self.push(decision))?;
        self.flush()
    }

    fn end(&mut self) -> io::Result<()> {
        ChunkWriter::end(self)
    }
}
