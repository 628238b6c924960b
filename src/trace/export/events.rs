//! An event as a flat record with names.

use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::trace::event::{Event, Kind};
use crate::trace::header::Header;

impl Header {
    /// One of this trace's events, which serialises as a line of `destin trace --events`.
    #[doc(hidden)]
    pub fn named<'a>(&'a self, event: &'a Event) -> impl Serialize + 'a {
        Named(self, event)
    }
}

struct Named<'a>(&'a Header, &'a Event);

impl Serialize for Named<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(header, &Event { time, task, frame, count, kind }) = *self;
        let mut map = serializer.serialize_map(None)?;
        macro_rules! put {
            ($($name:ident: $value:expr),*) => {{ $(map.serialize_entry(stringify!($name), &$value)?;)* }};
        }
        put!(time_ns: time, kind: kind.name(), node: header.name(task), row: frame, count: count);
        if let Some(host) = header.host(task) {
            put!(host: host);
        }
        if let Some(peer) = kind.peer() {
            put!(peer: header.name(peer));
        }
        match kind {
            Kind::Send { payload, .. } => put!(cargo: payload.name()),
            Kind::Receive { payload, queued, .. } => put!(cargo: payload.name(), queued_ns: queued),
            Kind::Update { waited, took } => put!(waited_ns: waited, took_ns: took),
            Kind::Advised { age, .. } => put!(age: age),
            Kind::Missed { overdue, .. } => put!(overdue_ns: overdue),
            Kind::Result { surprise, score, alarm, complete } => {
                put!(surprise: surprise, score: score, alarm: alarm, complete: complete)
            }
            Kind::Cause { node, channel, contribution, observed, expected, timing } => {
                put!(channel: header.channel(channel, node), contribution: contribution);
                put!(observed: observed, expected: expected, unfamiliar: if timing { "timing" } else { "value" })
            }
            Kind::Gap { lost, skipped } => put!(lost: lost, skipped: skipped),
            Kind::Clock { uncertainty } => put!(uncertainty_ns: uncertainty),
            Kind::Belief { believed, expected, surprise, advice_effect } => {
                put!(believed: believed.0, believed_percent: believed.1);
                put!(expected: expected.unzip().0, expected_percent: expected.unzip().1);
                put!(surprise: surprise, advice_effect: advice_effect)
            }
            Kind::Advice { state, .. } => put!(state: state),
            Kind::Opened { id, kind, start, .. } => put!(incident: id, what: kind, start_row: start),
            Kind::Closed { id } => put!(incident: id),
            Kind::Late { .. } | Kind::Shed | Kind::Start | Kind::Stop | Kind::Restart | Kind::Crash => {}
        }
        map.end()
    }
}
