//! Writes a recording.

use std::io;
use std::path::Path;

use crate::trace::{Overload, Sink, Spool};

use crate::graph::NodeId;
use crate::kinds::Mark;
use crate::record::to_postcard;
use crate::runtime::plan::Plan;
use crate::runtime::protocol::{AdviceQueues, Batch, Entry, InputQueues};
use crate::store::{ChunkWriter, FeedRecord, LogEntry, RECORDING, RecordingHeader, Snapshot, StepRecord};

/// The writing end of a recording. It loses nothing.
pub(crate) struct Recording(Spool<LogEntry>);

impl Recording {
    pub fn start(path: &Path, plan: &Plan, start: &Snapshot, simulated: bool) -> io::Result<Self> {
        let header = RecordingHeader {
            config: toml::to_string(&plan.config).map_err(io::Error::other)?,
            input: (&plan.input).into(),
            has_learners: plan.learners.is_some(),
            remark: plan.files.remark.clone(),
            start: start.to_bytes().map_err(io::Error::other)?.into(),
        };
        let file = ChunkWriter::create(path, &RECORDING, &header)?;
        Spool::start(file, if simulated { Overload::Block } else { Overload::Grow }).map(Self)
    }

    pub fn feed(&self, batch: &Batch) {
        if let Some(feedback) = batch.feed.as_ref().and_then(|feed| feed.feedback.as_ref()) {
            let (incident, verdict) = (feedback.incident, feedback.verdict.clone());
            self.0.push([LogEntry::Feedback { row: batch.first, incident, verdict }].into_iter(), 0);
        }
        let Some(feed) = batch.feed.as_ref().filter(|_| batch.len > 0) else { return };
        let frames = feed.frames.slice(feed.offset..feed.offset + batch.len);
        let bytes = frames.values.len() * if frames.holds_bytes() { size_of::<u8>() } else { size_of::<f64>() };
        let fed = FeedRecord {
            first: batch.first,
            mode: batch.mode.into(),
            frames: frames.into(),
            stale: feed.stale.clone(),
        };
        self.0.push([LogEntry::Feed(Box::new(fed))].into_iter(), bytes + size_of::<FeedRecord>());
    }

    /// Takes all of a task's `entries`.
    pub fn append(&self, entries: &mut Vec<LogEntry>) {
        let size = |entry: &LogEntry| if let LogEntry::Results(record) = entry { record.contents.len() } else { 0 };
        let bytes = entries.iter().map(size).sum();
        self.0.push(entries.drain(..), bytes);
    }

    pub async fn room(&self) {
        self.0.room().await;
    }

    /// Blocks until all is written. The recording of a run that was not `whole` stays incomplete.
    pub fn finish(&self, whole: bool) -> io::Result<()> {
        self.0.finish(whole)
    }
}

impl Sink<LogEntry> for ChunkWriter {
    fn write(&mut self, entries: &[LogEntry], _lost: u64) -> io::Result<()> {
        entries.iter().try_for_each(|entry| self.push(entry))?;
        self.flush()
    }

    fn end(&mut self) -> io::Result<()> {
        ChunkWriter::end(self)
    }
}

/// What the task at `address` uses for the frame that is `ahead` of its next.
pub(crate) fn step_entry(
    plan: &Plan,
    address: NodeId,
    inputs: &InputQueues,
    ahead: usize,
    advice: Option<&AdviceQueues>,
) -> LogEntry {
    let input = |(port, from)| inputs.entry(port, ahead).map(|entry| fingerprint(plan, from, entry));
    LogEntry::Step(StepRecord {
        task: address as u32,
        frame: inputs.frame() + ahead as u64,
        inputs: plan.below(address).enumerate().map(input).collect(),
        advice: advice.into_iter().flat_map(AdviceQueues::upcoming).map(|advice| Some(advice?.1)).collect(),
    })
}

/// A node that crashes may compute a frame twice, and this tells which of the two its parent got. It is only a hint, so a
/// release that computes something else can still replay the run.
pub(crate) fn fingerprint(plan: &Plan, from: NodeId, (batch, index): Entry<'_>) -> u32 {
    if from >= plan.collector() {
        return 0;
    }
    let (output, Mark { state, observed, complete, .. }) = (&batch.output, batch.output.marks[index]);
    let message = output.message(index, plan.graph.message_len(from)).unwrap_or_default();
    crc32fast::hash(&to_postcard(&(
        message,
        state,
        observed,
        complete,
        output.summaries[index],
        output.findings(index..index + 1),
    )))
}
