//! Writes Perfetto's own format: protobuf packets of track descriptors and track events.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::RangeBounds;
use std::path::Path;

use serde::Serialize;

use super::protobuf::Writer;
use crate::error::{FileError, Problem};
use crate::trace::analyse::{Matcher, MessageStatus, TracedMessage};
use crate::trace::event::{Event, Kind, Payload, TaskId};
use crate::trace::header::Header;
use crate::trace::reader::Trace;

/// Field numbers and enumerations, from `perfetto_trace.proto`.
mod proto {
    pub const PACKET: u64 = 1;
    pub mod packet {
        pub const TIMESTAMP: u64 = 8;
        pub const SEQUENCE: u64 = 10;
        pub const EVENT: u64 = 11;
        pub const TRACK: u64 = 60;
    }
    pub mod track {
        pub const UUID: u64 = 1;
        pub const NAME: u64 = 2;
        pub const PARENT: u64 = 5;
        pub const COUNTER: u64 = 8;
        pub const CHILD_ORDERING: u64 = 11;
        pub const RANK: u64 = 12;
        pub const BY_RANK: u64 = 3;
    }
    pub mod event {
        pub const ANNOTATION: u64 = 4;
        pub const TYPE: u64 = 9;
        pub const TRACK: u64 = 11;
        pub const CATEGORY: u64 = 22;
        pub const NAME: u64 = 23;
        pub const VALUE: u64 = 44;
        pub const FLOW: u64 = 47;
        pub const FLOW_END: u64 = 48;
        pub const BEGIN: u64 = 1;
        pub const END: u64 = 2;
        pub const INSTANT: u64 = 3;
        pub const COUNTER: u64 = 4;
    }
    pub mod annotation {
        pub const NUMBER: u64 = 3;
        pub const TEXT: u64 = 6;
        pub const NAME: u64 = 10;
    }
}

const NETWORK_TRACK: u64 = 1;
const SCORE_TRACK: u64 = 2;

fn track_of(task: TaskId) -> u64 {
    u64::from(task) + 3
}

/// What an export holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Exported {
    /// Updates, sends, receives, alarms and faults.
    pub slices: u64,
    /// Arrows from a send to its receive.
    pub flows: u64,
}

impl Trace {
    /// Writes a file for <https://ui.perfetto.dev> with a track per task and an arrow per message, of all that concerns
    /// `frames`.
    pub fn perfetto(self, path: impl AsRef<Path>, frames: impl RangeBounds<u64>) -> Result<Exported, FileError> {
        let failed = |error: io::Error| Problem::from(error).at(path.as_ref());
        let file = BufWriter::with_capacity(1 << 16, File::create(&path).map_err(failed)?);
        let mut export = Export { header: &self.header, file, out: Writer::default(), counts: Exported::default() };
        let (mut matcher, mut written) = (Matcher::new(&self.header), Ok(()));
        export.tracks();
        let integrity = self.events.read(|event| {
            // Under the exact schedule, a frame waits for the advice of an earlier one.
            let lag = self.header.lag.filter(|_| event.kind.payload() == Some(Payload::Advice));
            let mut concerned = event.frame..event.frame + u64::from(event.count.max(1));
            let is_wanted =
                |frame: u64| frames.contains(&frame) || frames.contains(&frame.saturating_add(lag.unwrap_or(0)));
            if matches!(event.kind, Kind::Gap { .. }) || concerned.any(is_wanted) {
                matcher.add(event, &mut |message| export.message(message));
                export.event(event);
                written = std::mem::replace(&mut written, Ok(())).and(export.flush());
            }
        })?;
        matcher.finish(&integrity, &mut |message| export.message(message));
        written.and(export.flush()).and(export.file.flush()).map_err(failed)?;
        Ok(export.counts)
    }
}

struct Export<'a> {
    header: &'a Header,
    file: BufWriter<File>,
    out: Writer,
    counts: Exported,
}

impl Export<'_> {
    /// The score on top, and then the tasks from the output down to the input, so that arrows of beliefs point up.
    fn tracks(&mut self) {
        use proto::track::*;
        let mut track = |uuid, name: &str, more: &dyn Fn(&mut Writer) -> &mut Writer| {
            self.out.packet(proto::packet::TRACK, None, |track| more(track.number(UUID, uuid).text(NAME, name)));
        };
        let title = if self.header.simulated { "destin (virtual time)" } else { "destin" };
        track(NETWORK_TRACK, title, &|track| track.number(CHILD_ORDERING, BY_RANK));
        track(SCORE_TRACK, "score", &|track| track.number(PARENT, NETWORK_TRACK).text(COUNTER, ""));
        for (id, task) in (0..).zip(&self.header.tasks) {
            let name = task.host.as_ref().map_or(task.name.clone(), |host| format!("{} on {host}", task.name));
            let rank = task.layer.map_or(if id == self.header.output() { 1 } else { 101 }, |layer| 100 - layer.min(98));
            track(track_of(id), &name, &|track| track.number(PARENT, NETWORK_TRACK).number(RANK, rank.into()));
        }
    }

    fn event(&mut self, event: &Event) {
        use proto::event::*;
        let Event { time, task, frame, count, kind } = *event;
        let slice = Slice { name: kind.name(), category: "incident", task, frame, count, peer: kind.peer() };
        match kind {
            Kind::Update { waited, took } if task != self.header.input() => {
                self.slice(time + waited, BEGIN, Slice { category: "update", ..slice }, None);
                self.out.event(time + waited + took, END, track_of(task), |end| end);
            }
            Kind::Result { score, alarm, .. } => {
                if score.is_finite() {
                    self.out.event(time, COUNTER, SCORE_TRACK, |point| point.fixed(VALUE, f64::from(score).to_bits()));
                }
                if alarm {
                    self.slice(time, INSTANT, Slice { name: "alarm", category: "alarm", ..slice }, None);
                }
            }
            Kind::Missed { .. } | Kind::Late { .. } | Kind::Shed | Kind::Restart | Kind::Crash => {
                self.slice(time, INSTANT, slice, None)
            }
            _ => {}
        }
    }

    /// Both ends are written together, since an arrow is drawn only if its start comes first among equal times.
    fn message(&mut self, TracedMessage { from, to, payload, frame, count, sent, status }: TracedMessage) {
        use proto::event::*;
        let send = Slice { name: payload.name(), category: "send", task: from, frame, count, peer: Some(to) };
        match status {
            MessageStatus::Received { taken, .. } => {
                self.counts.flows += 1;
                self.slice(sent, INSTANT, send, Some(FLOW));
                let receive = Slice { category: "receive", task: to, peer: Some(from), ..send };
                self.slice(taken, INSTANT, receive, Some(FLOW_END));
            }
            MessageStatus::Lost => self.slice(sent, INSTANT, Slice { name: "lost", ..send }, None),
            MessageStatus::Unknown => self.slice(sent, INSTANT, send, None),
        }
    }

    /// `flow` is the field that ties the slice to the latest arrow.
    fn slice(&mut self, time: u64, kind: u64, slice: Slice, flow: Option<u64>) {
        use proto::annotation::{NAME, NUMBER, TEXT};
        use proto::event::{self, ANNOTATION, CATEGORY};
        self.counts.slices += 1;
        self.out.event(time, kind, track_of(slice.task), |event| {
            event.text(event::NAME, slice.name).text(CATEGORY, slice.category);
            event.nested(ANNOTATION, |note| note.text(NAME, "frame").number(NUMBER, slice.frame));
            event.nested(ANNOTATION, |note| note.text(NAME, "count").number(NUMBER, slice.count.into()));
            if let Some(peer) = slice.peer {
                event.nested(ANNOTATION, |note| note.text(NAME, "peer").text(TEXT, self.header.name(peer)));
            }
            flow.into_iter().fold(event, |event, field| event.fixed(field, self.counts.flows))
        });
    }

    fn flush(&mut self) -> io::Result<()> {
        let written = self.file.write_all(&self.out.0);
        self.out.0.clear();
        written
    }
}

#[derive(Clone, Copy)]
struct Slice {
    name: &'static str,
    category: &'static str,
    task: TaskId,
    frame: u64,
    count: u32,
    peer: Option<TaskId>,
}

/// The two envelopes of Perfetto's format.
impl Writer {
    fn packet(&mut self, field: u64, time: Option<u64>, body: impl FnOnce(&mut Self) -> &mut Self) {
        self.nested(proto::PACKET, |packet| {
            let packet = time.into_iter().fold(packet, |packet, time| packet.number(proto::packet::TIMESTAMP, time));
            packet.number(proto::packet::SEQUENCE, 1).nested(field, body)
        });
    }

    fn event(&mut self, time: u64, kind: u64, track: u64, more: impl FnOnce(&mut Self) -> &mut Self) {
        self.packet(proto::packet::EVENT, Some(time), |event| {
            more(event.number(proto::event::TYPE, kind).number(proto::event::TRACK, track))
        });
    }
}
