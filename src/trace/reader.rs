use std::path::{Path, PathBuf};

use serde::Serialize;

use super::encoding::{DeltaCoder, FORMAT};
use super::event::{Event, Kind};
use super::header::Header;
use super::tail::Tail;
use crate::error::{FileError, Problem};
use crate::store::ChunkReader;
use crate::text::{count, duration};

/// A trace file, open for one pass. Memory does not grow with its length.
pub struct Trace {
    pub(super) path: PathBuf,
    pub(super) header: Header,
    pub(super) events: Events,
}

/// How complete a trace is. It serialises as `integrity` in `destin trace --json`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Integrity {
    /// The events read.
    pub events: u64,
    /// The events that the recorder lost because the disk could not keep up.
    pub(crate) lost_events: u64,
    /// The events that a ring discarded because no alarm was near.
    pub(crate) skipped_events: u64,
    /// Why reading stopped.
    pub(crate) ending: Ending,
    /// How far the times of any host may be off from those of the input, either way.
    pub clock_uncertainty_ns: u64,
}

/// How a trace file ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Ending {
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

    /// A line of text for each reason why a trace with this `header` may mislead.
    #[doc(hidden)]
    pub fn warnings(&self, header: &Header) -> impl Iterator<Item = String> + use<> {
        let Self { events, lost_events, skipped_events, ending, clock_uncertainty_ns } = *self;
        let (read, lost, skipped) =
            (count(events, "event"), count(lost_events, "event"), count(skipped_events, "event"));
        let clock = duration(clock_uncertainty_ns);
        let caveats = [
            (
                ending == Ending::Truncated,
                format!("warning: the trace is truncated, and was read up to the cut: {read}"),
            ),
            (
                ending == Ending::Damaged,
                format!("warning: the trace is damaged, and was read up to the damage: {read}"),
            ),
            (lost_events > 0, format!("warning: the recorder lost {lost}, because the disk could not keep up")),
            (skipped_events > 0, format!("note: the trace holds only what is around alarms, and leaves out {skipped}")),
            (header.sample > 1, format!("note: the trace holds only one row in {}, and the alarms", header.sample)),
            (clock_uncertainty_ns > 0, format!("note: times on different hosts may be off by up to {clock}")),
        ];
        caveats.into_iter().filter_map(|(applies, caveat)| applies.then_some(caveat))
    }
}

impl Trace {
    /// Opens a file and reads its header.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, FileError> {
        Self::new(path.as_ref(), ChunkReader::open(path.as_ref(), &FORMAT))
    }

    /// Opens a file that is still being written. Reading it waits for more, until its run has ended.
    pub fn follow(path: impl AsRef<Path>) -> Result<Self, FileError> {
        let tail = Tail::open(path.as_ref()).map_err(Problem::from);
        Self::new(path.as_ref(), tail.and_then(|tail| ChunkReader::new(Box::new(tail), &FORMAT)))
    }

    fn new(path: &Path, opened: Result<(ChunkReader, Header), Problem>) -> Result<Self, FileError> {
        let (mut chunks, mut header) = opened.map_err(|problem| problem.at(path))?;
        if chunks.version > 1 {
            header.started = chunks.item().map_err(|problem| problem.at(path))?.flatten();
        }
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

    /// [`events`](Self::events) in the blocks in which they were written, until `visit` fails.
    #[doc(hidden)]
    pub fn blocks<E: From<FileError>>(self, mut visit: impl FnMut(&[Event]) -> Result<(), E>) -> Result<Integrity, E> {
        let mut block = Vec::new();
        let integrity = self.events.try_read(|event, is_last| {
            block.push(*event);
            if is_last { visit(&std::mem::take(&mut block)) } else { Ok(()) }
        })?;
        visit(&block).map(|()| integrity)
    }
}

pub(super) struct Events {
    chunks: ChunkReader,
    path: PathBuf,
    tasks: usize,
}

impl Events {
    pub fn read(self, mut visit: impl FnMut(&Event)) -> Result<Integrity, FileError> {
        self.try_read(|event, _| {
            visit(event);
            Ok(())
        })
    }

    /// `visit` is also told whether the event is the last of its chunk.
    fn try_read<E: From<FileError>>(
        mut self,
        mut visit: impl FnMut(&Event, bool) -> Result<(), E>,
    ) -> Result<Integrity, E> {
        let (mut integrity, mut coder) = (Integrity::default(), DeltaCoder::default());
        integrity.ending = loop {
            let event = match self.chunks.item() {
                Ok(Some(stored)) => coder.load(stored),
                Ok(None) => break Ending::Whole,
                Err(Problem::Incomplete) => break Ending::Truncated,
                Err(Problem::Damaged) => break Ending::Damaged,
                Err(problem) => return Err(problem.at(&self.path).into()),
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
            visit(&event, self.chunks.is_drained())?;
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
