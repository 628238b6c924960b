//! What an application's own `tracing` subscriber sees. The names here are those of the manual.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::{Arc, Mutex};

use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Dispatch, Event, Level, Metadata, Subscriber};

use crate::json::Json;
use crate::support::{Scratch, input, live, simulate, spread_out, tree};

type Fields = BTreeMap<&'static str, String>;

/// Keeps the fields of each event, with its `target` and the name of the `span` that it is in.
struct Listener {
    level: Level,
    events: Arc<Mutex<Vec<Fields>>>,
    spans: Mutex<Vec<String>>,
    entered: Mutex<Vec<Id>>,
}

impl Subscriber for Listener {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        *metadata.level() <= self.level
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        let (mut spans, mut text) = (self.spans.lock().unwrap(), span.metadata().name().to_owned());
        span.record(&mut |field: &Field, value: &dyn Debug| text += &format!(" {field}={value:?}").replace('"', ""));
        spans.push(text);
        Id::from_u64(spans.len() as u64)
    }

    fn event(&self, event: &Event<'_>) {
        let mut fields = Fields::from([("target", event.metadata().target().into())]);
        event.record(&mut |field: &Field, value: &dyn Debug| {
            fields.insert(field.name(), format!("{value:?}").replace('"', ""));
        });
        let span = event.parent().cloned().or(self.entered.lock().unwrap().last().cloned());
        fields.extend(span.map(|span| ("span", self.spans.lock().unwrap()[span.into_u64() as usize - 1].clone())));
        self.events.lock().unwrap().push(fields);
    }

    fn enter(&self, span: &Id) {
        self.entered.lock().unwrap().push(span.clone());
    }

    fn exit(&self, _: &Id) {
        self.entered.lock().unwrap().pop();
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}
}

fn listen<T>(level: Level, action: impl FnOnce() -> T) -> Vec<Fields> {
    // While there is only one subscriber, `tracing` lets any thread's choice stand for all, even that of one without it.
    let _second = Dispatch::new(tracing::subscriber::NoSubscriber::new());
    let events = Arc::default();
    let listener = Listener { level, events: Arc::clone(&events), spans: Mutex::default(), entered: Mutex::default() };
    tracing::subscriber::with_default(listener, action);
    std::mem::take(&mut events.lock().unwrap())
}

fn count(events: &[Fields], wanted: &[(&str, &str)]) -> usize {
    let has = |event: &Fields, name, value: &str| event.get(name).is_some_and(|found| found == value);
    events.iter().filter(|event| wanted.iter().all(|&(name, value)| has(event, name, value))).count()
}

#[test]
fn at_info_level_only_the_start_and_the_end() {
    let events = listen(Level::INFO, || live(tree(), 1, input(3, 100)));
    let seen: Vec<_> = events.iter().map(|event| [&event["target"], &event["message"], &event["span"]]).collect();
    let network = |message| ["destin::network", message, "network nodes=5 schedule=exact"];
    assert_eq!(seen, [network("started"), network("ended")]);
}

#[test]
fn at_debug_level_nodes_and_faults() {
    let faults = "schedule = 'free'\ndeadline = '5ms'\nfaults = [{ at = '55ms', for = '20ms', crash = 'b' }]";
    let events = listen(Level::DEBUG, || simulate(tree(), &spread_out(faults), input(3, 12)));
    assert_eq!(count(&events, &[("target", "destin::node"), ("kind", "start"), ("node", "b"), ("layer", "0")]), 2);
    assert_eq!(count(&events, &[("target", "destin::node"), ("kind", "stop")]), 6);
    assert_eq!(count(&events, &[("target", "destin::fault"), ("kind", "crash"), ("node", "b")]), 1);
    for frame in ["6", "7"] {
        let missed = [("kind", "missed"), ("node", "ab"), ("peer", "b"), ("frame", frame)];
        assert_eq!(count(&events, &[&missed[..], &[("span", "node node=ab layer=1")]].concat()), 1);
    }
    assert_eq!((count(&events, &[("kind", "missed")]), count(&events, &[("target", "destin::message")])), (2, 0));
}

#[test]
fn at_trace_level_every_message() {
    let file = Scratch::new();
    let events = listen(Level::TRACE, || live(tree().lag(1).trace(file.path()), 1, input(3, 20)));
    for edge in file.trace().statistics().unwrap().json().edges {
        let sends = [("target", "destin::message"), ("message", "send"), ("node", &edge.from), ("peer", &edge.to)];
        assert_eq!(count(&events, &sends) as u64, edge.messages, "{edge:?}");
    }
    let receive = [("message", "receive"), ("node", "top"), ("layer", "2"), ("peer", "c"), ("kind", "beliefs")];
    assert_eq!(count(&events, &[&receive[..], &[("frame", "7"), ("count", "1")]].concat()), 1);
    assert_eq!(count(&events, &[("kind", "update"), ("node", "a")]), 20);
}
