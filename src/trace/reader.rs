use std::path::{Path, PathBuf};

use serde::Serialize;

use super::sinks::FORMAT;
use super::stored::Base;
use super::{Event, Header, Kind};
use crate::error::{FileError, Problem};
use crate::store::ChunkReader;

/// A trace file, open for one pass. Memory does not grow with its length.
pub struct Trace {
    pub(super) path: PathBuf,
    pub(super) header: Header,
    pub(super) events: Events,
}

/// How far a trace can be trusted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Integrity {
    /// The events read.
    pub events: u64,
    /// The events that the recorder lost because the disk could not keep up.
    pub lost_events: u64,
    /// The events that a ring let go because no alarm was near.
    pub skipped_events: u64,
    /// Why reading stopped.
    pub ending: Ending,
    /// How far the times of any host may be off from those of the input, either way.
    pub clock_uncertainty_ns: u64,
}

/// How a trace file ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    /// With the end of its run.
    #[default]
    Whole,
    /// Early. Every event before the cut was read.
    Truncated,
    /// At a part that has been altered, from which on nothing was read.
    Damaged,
}

impl Integrity {
    /// Whether no event is missing, other than by sampling.
    pub fn is_whole(&self) -> bool {
        self.ending == Ending::Whole && self.lost_events == 0 && self.skipped_events == 0
    }
}

impl Trace {
    /// Opens a file and reads its header.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let path = path.as_ref();
        let (chunks, header) = ChunkReader::open::<Header>(path, &FORMAT).map_err(|problem| problem.at(path))?;
        if header.tasks.len() < 2 {
            return Err(Problem::Damaged.at(path));
        }
        let events = Events { chunks, path: path.into(), tasks: header.tasks.len() };
        Ok(Self { path: path.into(), header, events })
    }

    /// The run's tasks and settings.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Visits every event. Those of one task come in its own order, and those of different tasks only roughly by time.
    pub fn events(self, visit: impl FnMut(&Event)) -> Result<Integrity, FileError> {
        self.events.read(visit)
    }
}

pub(super) struct Events {
    chunks: ChunkReader,
    path: PathBuf,
    tasks: usize,
}

impl Events {
    pub fn read(mut self, mut visit: impl FnMut(&Event)) -> Result<Integrity, FileError> {
        let (mut integrity, mut base) = (Integrity::default(), Base::default());
        integrity.ending = loop {
            let event = match self.chunks.item() {
                Ok(Some(stored)) => base.load(stored),
                Ok(None) => break Ending::Whole,
                Err(Problem::Incomplete) => break Ending::Truncated,
                Err(Problem::Damaged) => break Ending::Damaged,
                Err(problem) => return Err(problem.at(&self.path)),
            };
            if !event.is_plausible(self.tasks) {
                break Ending::Damaged;
            }
            match event.kind {
                Kind::Gap { lost, skipped } => {
                    integrity.lost_events = integrity.lost_events.saturating_add(lost);
                    integrity.skipped_events = integrity.skipped_events.saturating_add(skipped);
                }
                Kind::Clock { uncertainty } => {
                    integrity.clock_uncertainty_ns = integrity.clock_uncertainty_ns.max(uncertainty);
                }
                _ => integrity.events += 1,
            }
            visit(&event);
        };
        Ok(integrity)
    }
}

impl Event {
    /// Whether it names only tasks that exist, and its numbers can be added without overflow.
    pub(crate) fn is_plausible(&self, tasks: usize) -> bool {
        let lengths = if let Kind::Update { waited, took } = self.kind { waited | took } else { 0 };
        (self.task.max(self.kind.peer().unwrap_or(0)) as usize) < tasks && (self.time | self.frame | lengths) >> 62 == 0
    }
}
