use std::io;

use super::capture::Capture;
use super::sinks::{Ring, TraceFile};
use super::spool::{Overload, Sink, Spool};
use crate::trace::event::{Event, Kind, Payload};
use crate::trace::header::Header;

/// Takes events from any task, without waiting for the disk unless time is virtual.
pub(crate) struct Recorder {
    spool: Spool<Event>,
    sample: u64,
    lag: u64,
}

impl Recorder {
    pub fn to_file(capture: &Capture, header: &Header) -> io::Result<Self> {
        let file = TraceFile::create(capture, header)?;
        match capture.ring {
            Some(size) => Self::new(Ring::new(file, size.get()), header),
            None => Self::new(file, header),
        }
    }

    /// Hands blocks of events to `forward`, for a recorder elsewhere.
    #[cfg(feature = "nats")]
    pub fn to_function(forward: impl FnMut(Vec<Event>) + Send + 'static, header: &Header) -> io::Result<Self> {
        Self::new(super::sinks::Forwarder(forward), header)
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
                Kind::Result { alarm: true, .. } | Kind::Opened { .. } | Kind::Closed { .. } => true,
                _ => self.is_sampled(event),
            };
            kept
        });
        self.spool.push(sampled, 0);
    }

    /// Advice is kept for the frame that waits for it.
    fn is_sampled(&self, event: &Event) -> bool {
        let first = event.frame + if event.kind.payload() == Some(Payload::Advice) { self.lag } else { 0 };
        event.count == 0 || (self.sample - first % self.sample) % self.sample < event.count.into()
    }

    /// Blocks until all is written.
    pub fn finish(&self) -> io::Result<()> {
        self.spool.finish(true)
    }
}
