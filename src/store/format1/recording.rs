use std::sync::Arc;

use serde::Deserialize;

use super::checkpoint::migrate_node;
use super::schema::OldNode;
use crate::graph::Graph;
use crate::kinds::View;
use crate::record::to_postcard;
use crate::store::recording::{
    CauseRecord, FeedRecord, FramesRecord, LogEntry, ModeRecord, ResultRecord, StepRecord, ValuesRecord,
};

#[derive(Deserialize)]
pub(crate) enum OldEntry {
    Feed(Box<OldFeed>),
    Step(StepRecord),
    Apply { task: u32, from: OldMode, to: OldMode },
    Restore { task: u32, mode: OldMode, saved: Box<OldNode> },
    Check { count: u32, digest: u32 },
}

#[derive(Deserialize)]
pub(crate) struct OldFeed {
    first: u64,
    mode: OldMode,
    width: usize,
    values: ValuesRecord,
    times: Vec<Option<i64>>,
    labels: Vec<Option<Arc<str>>>,
    stamps: Vec<Arc<str>>,
    episode: usize,
    stale: Option<Arc<[usize]>>,
}

#[derive(Deserialize)]
pub(crate) struct OldMode {
    epoch: u64,
    resets: u32,
    accepts: u32,
    snapshots: u32,
    frozen: u32,
    ended: bool,
}

impl From<OldMode> for ModeRecord {
    fn from(OldMode { epoch, resets, accepts, snapshots, frozen, ended }: OldMode) -> Self {
        Self { epoch, resets, accepts, snapshots, frozen, ended, alarm: None }
    }
}

/// The entry of format 2 for one from a run of `graph`.
pub(crate) fn migrate_entry(entry: OldEntry, graph: &Graph) -> LogEntry {
    match entry {
        OldEntry::Feed(feed) => {
            let OldFeed { first, mode, width, values, times, labels, stamps, episode, stale } = *feed;
            let frames = FramesRecord { width, values, times, offsets: Vec::new(), labels, stamps, episode };
            LogEntry::Feed(Box::new(FeedRecord { first, mode: mode.into(), frames, stale }))
        }
        OldEntry::Step(step) => LogEntry::Step(step),
        OldEntry::Apply { task, from, to } => LogEntry::Apply { task, from: from.into(), to: to.into() },
        OldEntry::Restore { task, mode, saved } => {
            let is_motion = graph.nodes().get(task as usize).is_some_and(|node| node.view == View::MOTION);
            LogEntry::Restore { task, mode: mode.into(), saved: Box::new(migrate_node(*saved, is_motion)) }
        }
        OldEntry::Check { count, digest } => LogEntry::Digest { count, digest },
    }
}

/// The checksum that format 1 kept in place of some results.
pub(crate) fn digest_of(results: &[ResultRecord]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    for result in results {
        let ResultRecord { row, surprise, score, alarm, complete, state, confidence, .. } = *result;
        let causes: [CauseRecord; 3] = std::array::from_fn(|rank| result.causes.get(rank).copied().unwrap_or_default());
        let detail = (&result.beliefs, &result.surprises, &result.forecasts);
        hasher.update(&to_postcard(&(row, surprise, score, alarm, complete, state, confidence, causes, detail)));
    }
    hasher.finalize()
}
