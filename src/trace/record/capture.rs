use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

/// Where a trace goes and how much of the run it holds. A path converts into a capture of everything.
#[derive(Clone, Debug)]
#[must_use]
pub struct Capture {
    pub(crate) path: PathBuf,
    pub(crate) sample: NonZeroU64,
    pub(crate) beliefs: bool,
    pub(super) ring: Option<NonZeroUsize>,
    pub(super) limit: usize,
}

impl Capture {
    /// Every event, into the file at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), sample: NonZeroU64::MIN, beliefs: true, ring: None, limit: usize::MAX }
    }

    /// Keeps only the frames whose number is a multiple of `every`, each with all of its path. Alarms and their causes
    /// are always kept.
    pub fn sample(self, every: NonZeroU64) -> Self {
        Self { sample: every, ..self }
    }

    /// Leaves out what each node believed and expected, which takes time to work out and most of the file.
    #[doc(hidden)]
    pub fn timing_only(self) -> Self {
        Self { beliefs: false, ..self }
    }

    /// Keeps the latest `events` in memory, and writes only these and as many more whenever an alarm is raised.
    pub fn ring(self, events: NonZeroUsize) -> Self {
        Self { ring: Some(events), ..self }
    }

    /// Stops writing after this many `events`. The file then reads as one that was cut short.
    pub fn limit(self, events: usize) -> Self {
        Self { limit: events, ..self }
    }
}

impl<P: Into<PathBuf>> From<P> for Capture {
    fn from(path: P) -> Self {
        Self::new(path)
    }
}
