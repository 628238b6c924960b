use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::message::Feed;
use super::plan::Learners;
use super::recording::{Decision, FORMAT, Fed, Opening, digest};
use super::reenact::Reenactment;
use super::{Batch, CheckpointError, Config, Error, Outcome, Plan, Result, Sequential, Snapshot};
use crate::model::{Node, Shape};
use crate::topology::{Channels, Graph, NodeSpec};
use crate::trace::Problem;
use crate::trace::file::ChunkReader;

/// The results of a [recorded](crate::Network::record) run, computed anew and with the same bits.
///
/// Each is checked against a digest of the original before it is given out.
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
    file: Option<ChunkReader>,
    engine: Engine,
    results: VecDeque<Outcome>,
    /// So many of the first results have passed their check.
    checked: usize,
    remark: String,
    /// Those of the frames whose results are still to be given out, and that of the last one that was.
    stamps: VecDeque<Option<Arc<str>>>,
    stamp: Option<Arc<str>>,
}

enum Engine {
    Exact(Box<Sequential>),
    Free(Box<Reenactment>),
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
        let (file, opening) = open_whole(path).map_err(|problem| problem.at(path))?;
        if opening.has_learners && learners.is_none() {
            return Err(Problem::Learners.at(path).into());
        }
        let in_checkpoint = |cause: CheckpointError| Error::Checkpoint { path: path.into(), cause };
        let start = Snapshot::read(&opening.start[..]).map_err(in_checkpoint)?;
        let plan = Arc::new(Plan::resume(opening.config, opening.input, &start, learners)?);
        let engine = match plan.is_free() {
            true => Engine::Free(Box::new(Reenactment::new(&plan, &start)?)),
            false => Engine::Exact(Box::new(Sequential::new(Arc::clone(&plan), &start)?)),
        };
        Ok(Self {
            path: path.into(),
            plan,
            file: Some(file),
            engine,
            results: VecDeque::new(),
            checked: 0,
            remark: opening.remark,
            stamps: VecDeque::new(),
            stamp: None,
        })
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
    pub fn remark(&self) -> &str {
        &self.remark
    }

    /// The [stamp](crate::Frames::stamps) of the frame whose result came last.
    pub fn stamp(&self) -> Option<&str> {
        self.stamp.as_deref()
    }

    /// Carries out decisions until some results have passed their check, or none is left.
    fn advance(&mut self, file: &mut ChunkReader) -> Result<()> {
        let refuse = |problem: Problem| Error::from(problem.at(&self.path));
        while self.checked == 0 {
            let decision = file.item().map_err(refuse)?;
            if let Some(Decision::Feed(fed)) = &decision {
                self.stamps.extend((0..fed.frames.len()).map(|row| fed.frames.stamps.get(row).cloned()));
            }
            match (decision, &mut self.engine) {
                (None, _) if self.results.is_empty() => break,
                (Some(Decision::Check { count, digest: original }), _) if count as usize <= self.results.len() => {
                    if digest(self.results.range(..count as usize)) != original {
                        let row = self.results.front().map_or(0, |result| result.row);
                        return Err(refuse(Problem::Diverged { node: "the output".into(), row }));
                    }
                    self.checked = count as usize;
                }
                (Some(Decision::Feed(fed)), Engine::Exact(plain)) => plain.compute(&batch(*fed), &mut self.results)?,
                (Some(Decision::Feed(fed)), Engine::Free(free)) => free.feed(batch(*fed)),
                (Some(decision), Engine::Free(free)) => self.results.extend(free.follow(decision).map_err(refuse)?),
                _ => return Err(refuse(Problem::Damaged)),
            }
        }
        Ok(())
    }
}

impl Iterator for Replay {
    type Item = Result<Outcome>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.checked == 0 {
            let mut file = self.file.take()?;
            if let Err(error) = self.advance(&mut file) {
                return Some(Err(error));
            }
            self.file = (self.checked > 0).then_some(file);
        }
        self.checked = self.checked.checked_sub(1)?;
        self.stamp = self.stamps.pop_front().flatten();
        self.results.pop_front().map(Ok)
    }
}

/// Reads the file through once, so that no result comes from a recording that will turn out to be of no use.
fn open_whole(path: &Path) -> Result<(ChunkReader, Opening), Problem> {
    if !path.metadata()?.is_file() {
        return Err(std::io::Error::other("not a regular file, which a replay needs in order to read it twice").into());
    }
    let (mut file, _) = ChunkReader::open::<Opening>(path, &FORMAT)?;
    while file.chunk()? {}
    ChunkReader::open(path, &FORMAT)
}

fn batch(Fed { first, mode, frames, stale }: Fed) -> Batch {
    let (len, feed) = (frames.len(), Feed { frames: Arc::new(frames), offset: 0, stale, saved: None });
    Batch { first, len, mode, feed: Some(feed), ..Batch::default() }
}
