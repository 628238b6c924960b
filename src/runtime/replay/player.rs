use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::free::FreeReplay;
use crate::config::Config;
use crate::error::{Error, Problem, Result};
use crate::graph::{Graph, NodeSpec};
use crate::model::{Node, Shape};
use crate::record::Record;
use crate::runtime::outcome::Outcome;
use crate::runtime::plan::{Learners, Plan};
use crate::runtime::protocol::{Batch, Feed};
use crate::runtime::sequential::Sequential;
use crate::store::{FeedRecord, LogEntry, RecordingReader, ResultRecord, Snapshot, digest_of};
use crate::stream::{Channels, Frames};

/// The results of a [recorded](crate::Network::record) run.
///
/// Each is also computed anew, and [`difference`](Self::difference) says where this release computes another.
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("pump.recording");
/// let network = destin::Network::sensors(["flow", "pressure"]).free(std::time::Duration::from_millis(5));
/// let (input, mut output, _control) = network.record(&path).spawn_blocking()?;
/// let original = output.process(&input, [3.2, 101.3])?;
/// drop((input, output));
///
/// let again: destin::Result<Vec<_>> = destin::Replay::open(&path)?.collect();
/// assert_eq!(again?, original);
/// # destin::Result::Ok(())
/// ```
pub struct Replay {
    path: PathBuf,
    plan: Arc<Plan>,
    /// `None` after the end or a failure.
    file: Option<RecordingReader>,
    engine: Engine,
    /// Computed, and not yet compared with the recording.
    results: VecDeque<Outcome>,
    /// Compared, and not yet given out.
    checked: VecDeque<Outcome>,
    gives_recorded: bool,
    difference: Option<Difference>,
    remark: String,
    /// Those of the frames whose results are still to be given out, and that of the last one that was.
    stamps: VecDeque<Option<Arc<str>>>,
    stamp: Option<Arc<str>>,
}

/// The results that a [`Replay`] computes differently from the recorded run.
///
/// A recording of release 0.1.0 has one checksum for a batch of results, so all of a batch count if any differs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// The row of the first.
    pub first_row: u64,
    /// Their number.
    pub rows: u64,
}

enum Engine {
    Exact(Box<Sequential>),
    Free(Box<FreeReplay>),
}

impl Replay {
    /// Opens a recording. One that is incomplete or damaged anywhere is refused here.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::new(path.as_ref(), None)
    }

    /// Opens the recording of a run that had [`Network::learners`](crate::Network::learners), given the same again.
    pub fn with_learners(
        path: impl AsRef<Path>,
        replace: impl Fn(&NodeSpec, &Shape, Node) -> Node + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::new(path.as_ref(), Some(Arc::new(replace)))
    }

    fn new(path: &Path, learners: Option<Learners>) -> Result<Self> {
        let refuse = |problem: Problem| problem.at(path);
        let (file, header) = RecordingReader::open(path).map_err(refuse)?;
        if header.has_learners && learners.is_none() {
            return Err(refuse(Problem::Learners).into());
        }
        let start = Snapshot::read(&header.start[..]).map_err(refuse)?;
        let config = Config::from_stored(&header.config).map_err(|error| refuse(Problem::contents(error)))?;
        let plan = Arc::new(Plan::resume(config, header.input.into(), &start, learners)?);
        let engine = match plan.is_free() {
            true => Engine::Free(Box::new(FreeReplay::new(&plan, &start)?)),
            false => Engine::Exact(Box::new(Sequential::new(Arc::clone(&plan), &start)?)),
        };
        Ok(Self {
            path: path.into(),
            plan,
            gives_recorded: file.holds_results(),
            file: Some(file),
            engine,
            results: VecDeque::new(),
            checked: VecDeque::new(),
            difference: None,
            remark: header.remark,
            stamps: VecDeque::new(),
            stamp: None,
        })
    }

    /// Gives the results that this release computes, in place of the recorded ones.
    #[must_use]
    pub fn recomputed(self) -> Self {
        Self { gives_recorded: false, ..self }
    }

    /// Whether the results are the recorded ones. They are recomputed on request, and for a recording of release 0.1.0,
    /// which holds only their checksums.
    #[doc(hidden)]
    pub fn gives_recorded(&self) -> bool {
        self.gives_recorded
    }

    /// Where this release has computed other results than the recorded ones. It is final once the last result is read.
    pub fn difference(&self) -> Option<Difference> {
        self.difference
    }

    /// The settings of the recorded run.
    pub fn config(&self) -> &Config {
        &self.plan.config
    }

    /// The channels of its input.
    pub fn channels(&self) -> &Channels {
        &self.plan.input
    }

    /// Its channels and nodes.
    pub fn graph(&self) -> &Graph {
        &self.plan.graph
    }

    /// The text given to [`Network::remark`](crate::Network::remark).
    #[doc(hidden)]
    pub fn remark(&self) -> &str {
        &self.remark
    }

    /// The [stamp](crate::Frames::stamps) of the frame whose result came last.
    pub fn stamp(&self) -> Option<&str> {
        self.stamp.as_deref()
    }

    /// Follows the recording until some results have been compared with it, or it ends.
    fn advance(&mut self, file: &mut RecordingReader) -> Result<()> {
        let path = self.path.clone();
        let refuse = |problem: Problem| Error::from(problem.at(&path));
        while self.checked.is_empty() {
            match (file.entry(&self.plan.graph).map_err(refuse)?, &mut self.engine) {
                (None, _) if self.results.is_empty() => break,
                (Some(LogEntry::Feed(feed)), engine) => {
                    let FeedRecord { first, mode, frames, stale } = *feed;
                    let frames = Arc::new(Frames::from(frames));
                    self.stamps.extend((0..frames.len()).map(|row| frames.stamps.get(row).cloned()));
                    let (len, feed) = (
                        frames.len(),
                        Some(Feed { frames, offset: 0, stale, saved: None, lost: Vec::new(), feedback: None }),
                    );
                    let batch = Batch { first, len, mode: mode.into(), feed, ..Batch::default() };
                    match engine {
                        Engine::Exact(exact) => exact.compute(&batch, &mut self.results)?,
                        Engine::Free(free) => free.feed(batch),
                    }
                }
                // A verdict that was refused then is refused again.
                (Some(LogEntry::Feedback { incident, verdict, .. }), Engine::Exact(exact)) => {
                    exact.feedback(incident, verdict).ok();
                }
                (Some(LogEntry::Results(record)), _) => self.compare(&record).map_err(refuse)?,
                (Some(LogEntry::Digest { count, digest }), _) if count as usize <= self.results.len() => {
                    self.checked.extend(self.results.drain(..count as usize));
                    let records: Vec<_> = self.checked.iter().map(Outcome::to_record).collect();
                    if digest_of(&records) != digest {
                        records.iter().for_each(|record| self.differs(record.row));
                    }
                }
                (Some(entry), Engine::Free(free)) => self.results.extend(free.follow(entry).map_err(refuse)?),
                _ => return Err(refuse(Problem::Damaged)),
            }
        }
        Ok(())
    }

    fn compare(&mut self, record: &Record) -> Result<(), Problem> {
        for recorded in ResultRecord::BATCH.read::<Vec<ResultRecord>>(record).map_err(Problem::contents)? {
            let computed = self.results.pop_front().ok_or(Problem::Damaged)?;
            let recorded = computed.clone().with_record(recorded);
            if recorded != computed {
                self.differs(recorded.row);
            }
            self.checked.push_back(if self.gives_recorded { recorded } else { computed });
        }
        Ok(())
    }

    fn differs(&mut self, row: u64) {
        self.difference.get_or_insert(Difference { first_row: row, rows: 0 }).rows += 1;
    }
}

impl Iterator for Replay {
    type Item = Result<Outcome>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.checked.is_empty() {
            let mut file = self.file.take()?;
            if let Err(error) = self.advance(&mut file) {
                self.checked.clear();
                return Some(Err(error));
            }
            self.file = (!self.checked.is_empty()).then_some(file);
        }
        let result = self.checked.pop_front()?;
        self.stamp = self.stamps.pop_front().flatten();
        Some(Ok(result))
    }
}
