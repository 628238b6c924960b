use std::collections::VecDeque;
use std::io;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::file::ChunkWriter;
use super::framing::Format;
use super::spool::{Overload, Sink, Spool};
use super::{Cargo, Event, Header, Kind, TaskId, Trace};

pub(super) const FORMAT: Format = Format { name: "trace", magic: b"DESTINTR", version: Trace::FORMAT };

/// Where a trace goes and how much of the run it holds. A path converts into a capture of everything.
#[derive(Clone, Debug)]
#[must_use]
pub struct Capture {
    pub(crate) path: PathBuf,
    pub(crate) sample: NonZeroU64,
    ring: Option<NonZeroUsize>,
    limit: usize,
}

impl Capture {
    /// Every event, into the file at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), sample: NonZeroU64::MIN, ring: None, limit: usize::MAX }
    }

    /// Keeps only the frames whose number is a multiple of `every`, each with all of its path. Alarms and their causes
    /// are always kept.
    pub fn sample(self, every: NonZeroU64) -> Self {
        Self { sample: every, ..self }
    }

    /// Keeps the latest `events` in memory, and writes only these and as many more whenever an alarm is raised.
    pub fn ring(self, events: NonZeroUsize) -> Self {
        Self { ring: Some(events), ..self }
    }

    /// Stops writing after so many `events`. The file then reads as one that was cut short.
    pub fn limit(self, events: usize) -> Self {
        Self { limit: events, ..self }
    }
}

impl<P: Into<PathBuf>> From<P> for Capture {
    fn from(path: P) -> Self {
        Self::new(path)
    }
}

/// An event in a file. Its time and frame count from those of the event before, which makes them short.
#[derive(Serialize, Deserialize)]
pub(super) struct Stored(i64, TaskId, i64, u32, Kind);

/// The time and frame of the last event stored.
#[derive(Default)]
pub(super) struct Base(u64, u64);

impl Base {
    #[inline]
    fn store(&mut self, event: &Event) -> Stored {
        let Self(time, frame) = std::mem::replace(self, Self(event.time, event.frame));
        let (time, frame) = (event.time.wrapping_sub(time) as i64, event.frame.wrapping_sub(frame) as i64);
        Stored(time, event.task, frame, event.count, event.kind)
    }

    #[inline]
    pub fn load(&mut self, Stored(time, task, frame, count, kind): Stored) -> Event {
        *self = Self(self.0.wrapping_add_signed(time), self.1.wrapping_add_signed(frame));
        Event { time: self.0, task, frame: self.1, count, kind }
    }
}

/// Takes events from any task, without waiting for the disk unless time is virtual.
pub(crate) struct Recorder {
    spool: Spool<Event>,
    sample: u64,
    lag: u64,
}

impl Recorder {
    pub fn to_file(capture: &Capture, header: &Header) -> io::Result<Self> {
        let writer = ChunkWriter::create(&capture.path, &FORMAT, header)?;
        let file = TraceFile { writer, base: Base::default(), room: capture.limit };
        match capture.ring {
            Some(size) => {
                Self::new(Ring { file, held: VecDeque::new(), size: size.get(), after: 0, gap: (0, 0) }, header)
            }
            None => Self::new(file, header),
        }
    }

    /// Hands blocks of events to `ship`, for a recorder elsewhere.
    #[cfg(feature = "nats")]
    pub fn to_function(ship: impl FnMut(Vec<Event>) + Send + 'static, header: &Header) -> io::Result<Self> {
        Self::new(Shipper(ship), header)
    }

    fn new(sink: impl Sink<Event>, header: &Header) -> io::Result<Self> {
        let spool = Spool::start(sink, if header.simulated { Overload::Block } else { Overload::Lose })?;
        Ok(Self { spool, sample: header.sample, lag: header.lag.unwrap_or(0) })
    }

    #[inline]
    pub fn record(&self, events: impl Iterator<Item = Event>) {
        if self.sample == 1 {
            return self.spool.push(events, 0);
        }
        let mut kept = true;
        let sampled = events.filter(|event| {
            kept = match event.kind {
                Kind::Cause { .. } => kept,
                Kind::Result { alarm: true, .. } => true,
                _ => self.is_sampled(event),
            };
            kept
        });
        self.spool.push(sampled, 0);
    }

    /// Advice is kept for the frame that waits for it.
    fn is_sampled(&self, event: &Event) -> bool {
        let first = event.frame + if event.kind.cargo() == Some(Cargo::Advice) { self.lag } else { 0 };
        event.count == 0 || (self.sample - first % self.sample) % self.sample < event.count.into()
    }

    /// Blocks until all is written.
    pub fn finish(&self) -> io::Result<()> {
        self.spool.finish(true)
    }
}

/// The event that stands for missing ones, if there are any.
fn gap(lost: u64, skipped: u64, next: Option<&Event>) -> Option<Event> {
    let (time, frame) = next.map_or((0, 0), |next| (next.time, next.frame));
    (lost + skipped > 0).then_some(Event { time, task: 0, frame, count: 0, kind: Kind::Gap { lost, skipped } })
}

struct TraceFile {
    writer: ChunkWriter,
    base: Base,
    room: usize,
}

impl TraceFile {
    fn push<'a>(&mut self, events: impl IntoIterator<Item = &'a Event>) -> io::Result<()> {
        events.into_iter().take(self.room).try_for_each(|event| {
            self.room -= 1;
            self.writer.push(&self.base.store(event))
        })
    }
}

impl Sink<Event> for TraceFile {
    fn write(&mut self, events: &[Event], lost: u64) -> io::Result<()> {
        self.push(&gap(lost, 0, events.first()))?;
        self.push(events)?;
        self.writer.flush()
    }

    fn end(&mut self) -> io::Result<()> {
        if self.room == 0 { self.writer.flush() } else { self.writer.end() }
    }
}

struct Ring {
    file: TraceFile,
    held: VecDeque<Event>,
    size: usize,
    /// How many more events the last alarm lets through.
    after: usize,
    /// The events lost and skipped before those held.
    gap: (u64, u64),
}

impl Ring {
    fn close_gap(&mut self) -> io::Result<()> {
        let (lost, skipped) = std::mem::take(&mut self.gap);
        self.file.push(&gap(lost, skipped, self.held.front()))
    }

    fn skip_oldest(&mut self) {
        match self.held.pop_front().map(|event| event.kind) {
            Some(Kind::Gap { lost, .. }) => self.gap.0 += lost,
            _ => self.gap.1 += 1,
        }
    }
}

impl Sink<Event> for Ring {
    fn write(&mut self, events: &[Event], lost: u64) -> io::Result<()> {
        for event in gap(lost, 0, events.first()).iter().chain(events) {
            if let Kind::Result { alarm: true, .. } = event.kind {
                self.close_gap()?;
                self.file.push(&self.held)?;
                self.held.clear();
                self.after = self.size.saturating_add(1);
            }
            if self.after > 0 || matches!(event.kind, Kind::Clock { .. }) {
                self.after = self.after.saturating_sub(1);
                self.file.push([event])?;
            } else {
                if self.held.len() == self.size {
                    self.skip_oldest();
                }
                self.held.push_back(*event);
            }
        }
        self.file.writer.flush()
    }

    fn end(&mut self) -> io::Result<()> {
        while !self.held.is_empty() {
            self.skip_oldest();
        }
        self.close_gap()?;
        self.file.end()
    }
}

#[cfg(feature = "nats")]
struct Shipper<F>(F);

#[cfg(feature = "nats")]
impl<F: FnMut(Vec<Event>) + Send + 'static> Sink<Event> for Shipper<F> {
    fn write(&mut self, events: &[Event], lost: u64) -> io::Result<()> {
        let block: Vec<Event> = gap(lost, 0, events.first()).iter().chain(events).copied().collect();
        if !block.is_empty() {
            self.0(block);
        }
        Ok(())
    }

    fn end(&mut self) -> io::Result<()> {
        Ok(())
    }
}
