//! Where a recorder's events end up. All of this runs on the writer's thread.

use std::collections::VecDeque;
use std::io;

use super::capture::Capture;
use super::spool::Sink;
use crate::store::ChunkWriter;
use crate::trace::encoding::{DeltaCoder, FORMAT};
use crate::trace::event::{Event, Kind};
use crate::trace::header::Header;

/// The event that stands for missing ones, if there are any.
fn gap(lost: u64, skipped: u64, next: Option<&Event>) -> Option<Event> {
    let (time, frame) = next.map_or((0, 0), |next| (next.time, next.frame));
    (lost + skipped > 0).then_some(Event { time, task: 0, frame, count: 0, kind: Kind::Gap { lost, skipped } })
}

pub(super) struct TraceFile {
    writer: ChunkWriter,
    coder: DeltaCoder,
    /// How many more events the limit allows.
    room: usize,
}

impl TraceFile {
    pub fn create(capture: &Capture, header: &Header) -> io::Result<Self> {
        let writer = ChunkWriter::create(&capture.path, &FORMAT, &(header, header.started))?;
        Ok(Self { writer, coder: DeltaCoder::default(), room: capture.limit })
    }

    fn push<'a>(&mut self, events: impl IntoIterator<Item = &'a Event>) {
        let body = self.writer.body();
        for event in events.into_iter().take(self.room) {
            self.room -= 1;
            self.coder.store(event).write(body);
        }
    }
}

impl Sink<Event> for TraceFile {
    fn write(&mut self, events: &[Event], lost: u64) -> io::Result<()> {
        self.push(&gap(lost, 0, events.first()));
        self.push(events);
        self.writer.flush()
    }

    fn end(&mut self) -> io::Result<()> {
        if self.room == 0 { self.writer.flush() } else { self.writer.end() }
    }
}

/// Holds the latest events back until an alarm makes them worth writing.
pub(super) struct Ring {
    file: TraceFile,
    held: VecDeque<Event>,
    size: usize,
    /// How many more events the last alarm lets through.
    after: usize,
    /// The events lost and skipped before those held.
    gap: (u64, u64),
}

impl Ring {
    pub fn new(file: TraceFile, size: usize) -> Self {
        Self { file, held: VecDeque::new(), size, after: 0, gap: (0, 0) }
    }

    fn close_gap(&mut self) {
        let (lost, skipped) = std::mem::take(&mut self.gap);
        self.file.push(&gap(lost, skipped, self.held.front()));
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
                self.close_gap();
                self.file.push(&self.held);
                self.held.clear();
                self.after = self.size.saturating_add(1);
            }
            if self.after > 0 || matches!(event.kind, Kind::Clock { .. }) {
                self.after = self.after.saturating_sub(1);
                self.file.push([event]);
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
        self.close_gap();
        self.file.end()
    }
}

/// Hands blocks of events to a function.
#[cfg(feature = "nats")]
pub(super) struct Forwarder<F>(pub F);

#[cfg(feature = "nats")]
impl<F: FnMut(Vec<Event>) + Send + 'static> Sink<Event> for Forwarder<F> {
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
