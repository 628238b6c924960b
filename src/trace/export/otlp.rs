//! Writes rows as OpenTelemetry traces, in the protobuf of an `ExportTraceServiceRequest`.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::RangeInclusive;
use std::path::Path;
use std::time::SystemTime;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::protobuf::Writer;
use crate::error::{FileError, Problem};
use crate::stream::Time;
use crate::trace::analyse::{Matcher, MessageStatus, TracedMessage};
use crate::trace::event::{Event, Kind, Payload, TaskId};
use crate::trace::header::Header;
use crate::trace::reader::Trace;

/// Field numbers and enumerations, from `trace.proto` and `common.proto`.
mod proto {
    pub const RESOURCE_SPANS: u64 = 1;
    pub const RESOURCE: u64 = 1;
    pub const RESOURCE_ATTRIBUTE: u64 = 1;
    pub const SCOPE_SPANS: u64 = 2;
    pub const SCOPE: u64 = 1;
    pub const SCOPE_NAME: u64 = 1;
    pub const SPAN: u64 = 2;
    pub mod span {
        pub const TRACE_ID: u64 = 1;
        pub const ID: u64 = 2;
        pub const PARENT: u64 = 4;
        pub const NAME: u64 = 5;
        pub const KIND: u64 = 6;
        pub const START: u64 = 7;
        pub const END: u64 = 8;
        pub const ATTRIBUTE: u64 = 9;
        pub const LINK: u64 = 13;
        pub const STATUS: u64 = 15;
        pub const STATUS_MESSAGE: u64 = 2;
        pub const STATUS_CODE: u64 = 3;
        pub const ERROR: u64 = 2;
        pub const INTERNAL: u64 = 1;
        pub const PRODUCER: u64 = 4;
    }
    pub mod attribute {
        pub const KEY: u64 = 1;
        pub const VALUE: u64 = 2;
        pub const TEXT: u64 = 1;
        pub const FLAG: u64 = 2;
        pub const INTEGER: u64 = 3;
        pub const REAL: u64 = 4;
    }
}

impl Trace {
    /// Writes a trace for each of `frames`, with a span for each update and message, and returns the number of spans. The
    /// file is the body of an OTLP request. What concerns those frames is held in memory.
    pub fn otlp(self, path: impl AsRef<Path>, frames: RangeInclusive<u64>) -> Result<u64, FileError> {
        let header = &self.header;
        let (mut matcher, mut messages, mut events) = (Matcher::new(header), Vec::new(), Vec::new());
        // A row's trace holds the advice that the row waits for.
        let lag = |payload| header.lag.filter(|_| payload == Some(Payload::Advice)).unwrap_or(0);
        let integrity = self.events.read(|event| {
            let waiting = Event { frame: event.frame.saturating_add(lag(event.kind.payload())), ..*event };
            if matches!(event.kind, Kind::Gap { .. }) || event.count > 0 && waiting.touches(&frames) {
                matcher.add(event, &mut |message| messages.push(message));
                events.extend(event.kind.payload().is_none().then_some(*event));
            }
        })?;
        matcher.finish(&integrity, &mut |message| messages.push(message));

        let results = events.iter().filter(|event| matches!(event.kind, Kind::Result { .. }));
        let mut rows: BTreeMap<u64, Row> = results.map(|result| (result.frame, Row::default())).collect();
        let covered = |first: u64, count: u32| first..first.saturating_add(count.into());
        for event in &events {
            rows.range_mut(covered(event.frame, event.count)).for_each(|(_, row)| row.events.push(event));
        }
        for message in &messages {
            let first = message.frame.saturating_add(lag(Some(message.payload)));
            rows.range_mut(covered(first, message.count)).for_each(|(_, row)| row.messages.push(message));
        }

        // Virtual time, and that of a file that does not say when its run began, counts from now.
        let origin = header.started.unwrap_or_else(|| Time::from(SystemTime::now())).0.max(0) as u64;
        let write = || -> io::Result<u64> {
            let (mut file, mut count) = (BufWriter::new(File::create(&path)?), 0);
            for (&frame, row) in &rows {
                let spans = row.spans(header, frame);
                file.write_all(&encode(header, origin, frame, &spans))?;
                count += spans.len() as u64;
            }
            file.flush().map(|()| count)
        };
        write().map_err(|error| Problem::from(error).at(path.as_ref()))
    }
}

#[derive(Default)]
struct Row<'a> {
    events: Vec<&'a Event>,
    messages: Vec<&'a TracedMessage>,
}

#[derive(Default)]
struct Span<'a> {
    name: String,
    task: TaskId,
    is_message: bool,
    is_lost: bool,
    start: u64,
    end: u64,
    /// Positions in the row's spans. That of the row itself is 0.
    parent: usize,
    links: Vec<usize>,
    attributes: Vec<(&'static str, Value<'a>)>,
}

#[derive(Clone, Copy)]
enum Value<'a> {
    Text(&'a str),
    Flag(bool),
    Integer(u64),
    Real(f32),
}

impl Row<'_> {
    /// A message is the child of its sender's update. An update is the child of the input that came last, and links to the
    /// others.
    fn spans<'a>(&self, header: &'a Header, frame: u64) -> Vec<Span<'a>> {
        use Value::{Flag, Integer, Real, Text};
        let mut spans = vec![Span { name: "row".into(), task: header.input(), start: u64::MAX, ..Span::default() }];
        let mut updates = HashMap::new();
        for &&Event { time, task, count, kind, .. } in &self.events {
            let (node, root) = (header.name(task), &mut spans[0]);
            root.start = root.start.min(time);
            match kind {
                Kind::Result { score, alarm, complete, .. } => {
                    root.end = time;
                    root.attributes.extend([("destin.row", Integer(frame)), ("destin.score", Real(score))]);
                    root.attributes.extend([("destin.alarm", Flag(alarm)), ("destin.complete", Flag(complete))]);
                }
                Kind::Update { waited, took } if task != header.input() => {
                    let (name, start) = (format!("update {node}"), time + waited);
                    let attributes = vec![("destin.node", Text(node)), ("destin.batch", Integer(count.into()))];
                    updates.insert(task, spans.len());
                    spans.push(Span { name, task, start, end: start + took, attributes, ..Span::default() });
                }
                _ => {}
            }
        }
        for event in &self.events {
            if let (Kind::Belief { believed, surprise, advice_effect, .. }, Some(&at)) =
                (event.kind, updates.get(&event.task))
            {
                let figures = [("destin.surprise", Real(surprise)), ("destin.advice_effect", Real(advice_effect))];
                spans[at].attributes.extend([("destin.state", Integer(believed.0.into()))].into_iter().chain(figures));
            }
        }
        for &&TracedMessage { from, to, payload, sent, status, .. } in &self.messages {
            let end = if let MessageStatus::Received { taken, .. } = status { Some(taken) } else { None };
            let (sender, receiver, is_advice) = (header.name(from), header.name(to), payload == Payload::Advice);
            // The advice that a row waits for comes from the update of an earlier row.
            let update = updates.get(&from).filter(|_| !(is_advice && header.lag.is_some()));
            let at = spans.len();
            spans.push(Span {
                name: format!("{} {sender} to {receiver}", payload.name()),
                task: from,
                is_message: true,
                is_lost: status == MessageStatus::Lost,
                start: sent,
                end: end.unwrap_or(sent),
                parent: update.copied().unwrap_or(0),
                links: Vec::new(),
                attributes: vec![("destin.node", Text(sender)), ("destin.peer", Text(receiver))],
            });
            let Some((&update, end)) = updates.get(&to).zip(end).filter(|&(&it, end)| end <= spans[it].end) else {
                continue;
            };
            let before = spans[update].parent;
            // Only inputs from below can be parents, so the spans form a tree.
            let is_input = from < to || from == header.input();
            let is_last =
                is_input && (before == 0 || from < to && (end >= spans[before].end || spans[before].task > to));
            let other = if is_last { std::mem::replace(&mut spans[update].parent, at) } else { at };
            spans[update].links.extend((other > 0).then_some(other));
        }
        spans
    }
}

/// One request for each host. Requests that are joined end to end are one request.
fn encode(header: &Header, origin: u64, frame: u64, spans: &[Span<'_>]) -> Vec<u8> {
    use proto::span::*;
    // The same row of the same run has the same ids in every export.
    let mut ids = Pcg64::seed_from_u64(origin ^ frame.rotate_left(32));
    let trace: [u8; 16] = ids.random();
    let ids: Vec<[u8; 8]> = spans.iter().map(|_| (ids.random::<u64>() | 1).to_le_bytes()).collect();
    let mut hosts = BTreeMap::<_, Vec<_>>::new();
    spans.iter().enumerate().for_each(|(at, span)| hosts.entry(header.host(span.task)).or_default().push(at));

    let span = |out: &mut Writer, at: usize| {
        let span = &spans[at];
        out.bytes(TRACE_ID, &trace).bytes(ID, &ids[at]).text(NAME, &span.name);
        out.number(KIND, if span.is_message { PRODUCER } else { INTERNAL });
        out.fixed(START, origin.saturating_add(span.start)).fixed(END, origin.saturating_add(span.end.max(span.start)));
        if at > 0 {
            out.bytes(PARENT, &ids[span.parent]);
        }
        span.attributes.iter().for_each(|&(key, value)| out.attribute(ATTRIBUTE, key, value));
        for &link in &span.links {
            out.nested(LINK, |out| out.bytes(TRACE_ID, &trace).bytes(ID, &ids[link]));
        }
        if span.is_lost {
            out.nested(STATUS, |status| status.text(STATUS_MESSAGE, "lost").number(STATUS_CODE, ERROR));
        }
    };
    let mut out = Writer::default();
    for (host, members) in hosts {
        out.nested(proto::RESOURCE_SPANS, |out| {
            out.nested(proto::RESOURCE, |resource| {
                let attributes = [("service.name", "destin")].into_iter().chain(host.map(|host| ("host.name", host)));
                attributes
                    .for_each(|(key, value)| resource.attribute(proto::RESOURCE_ATTRIBUTE, key, Value::Text(value)));
                resource
            });
            out.nested(proto::SCOPE_SPANS, |out| {
                let out = out.nested(proto::SCOPE, |scope| scope.text(proto::SCOPE_NAME, "destin"));
                members.into_iter().fold(out, |out, at| {
                    out.nested(proto::SPAN, |out| {
                        span(out, at);
                        out
                    })
                })
            })
        });
    }
    out.0
}

impl Writer {
    fn attribute(&mut self, field: u64, key: &str, value: Value<'_>) {
        use proto::attribute::*;
        self.nested(field, |pair| {
            pair.text(KEY, key).nested(VALUE, |any| match value {
                Value::Text(text) => any.text(TEXT, text),
                Value::Flag(flag) => any.number(FLAG, flag.into()),
                Value::Integer(integer) => any.number(INTEGER, integer),
                Value::Real(real) => any.fixed(REAL, f64::from(real).to_bits()),
            })
        });
    }
}
