//! `destin trace --events`, `--follow`, `--otlp`, the size of `--perfetto`, and `RUST_LOG`.

use std::collections::HashMap;
use std::fs;
use std::process::Command;

use destin::trace::Kind;
use serde_json::Value;

use crate::command::{destin, folder, succeed};
use crate::process::{self, Running};
use crate::support::{Scratch, input, live, simulate, spread_out, tree};

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn events_are_all_written_and_can_be_filtered() {
    let file = Scratch::new();
    simulate(tree().lag(1).trace(file.path()), &spread_out(""), input(3, 30));
    let (all, (events, _)) = (lines(&succeed(&file, "trace file --events")), file.events());
    assert!(all.iter().map(|line| line["time_ns"].as_u64().unwrap()).eq(events.iter().map(|event| event.time)));
    let is_wanted = |line: &&Value| {
        ["a", "ab"].contains(&line["node"].as_str().unwrap()) && (10..=12).contains(&line["row"].as_u64().unwrap())
    };
    let some = lines(&succeed(&file, "trace file --events --rows 10-12 --nodes a*"));
    assert!(some.iter().eq(all.iter().filter(is_wanted)));
    let update = some.iter().find(|line| line["kind"] == "update").unwrap();
    assert_eq!((&update["host"], &update["took_ns"]), (&"a".into(), &100_000.into()));
    for (words, message) in
        [("--events --nodes z", "no node z"), ("--events --rows 9-3", "100-200"), ("--nodes a", "--events")]
    {
        let (status, _, messages) = destin(&file, &format!("trace file {words}"));
        assert!(status == 2 && messages.contains(message), "{words}: {messages}");
    }
}

#[test]
fn follow_keeps_up_with_a_run_and_ends_with_it() {
    let file = Scratch::new();
    let mut follower = Running::start(&mut process::destin(&file.beside("."), "trace file --follow --nodes output"));
    follower.hear("waiting");
    let (feed, output, _control) = tree().trace(file.path()).spawn_blocking().unwrap();
    for row in 0..3 {
        feed.send([0.0, 1.0, f64::from(row)]).unwrap();
        let result = std::iter::repeat_with(|| lines(&follower.line()).remove(0)).find(|line| line["kind"] == "result");
        assert_eq!(result.unwrap()["row"], row);
    }
    drop((feed, output));
    assert_eq!((follower.status(), follower.said.contains("warning")), (Some(0), false));
}

#[test]
fn one_row_of_a_wide_network_is_small_and_a_long_trace_is_limited() {
    let file = Scratch::new();
    let names = (0..38).map(|channel| format!("sensor {channel}"));
    live(destin::Network::sensors(names).lag(1).trace(file.path()), 1, input(38, 800));
    let (_, _, one) = destin(&file, "trace file --frame 300 --perfetto one");
    let (_, _, long) = destin(&file, "trace file --perfetto long");
    let size = |name| fs::metadata(file.beside(name)).unwrap().len();
    assert!((10_000..1_000_000).contains(&size("one")) && !one.contains("--rows"), "{one}");
    assert!((10_000_000..25_000_000).contains(&size("long")) && long.contains("holds rows 0-"), "{long}");
}

#[test]
fn rust_log_chooses_what_is_logged() {
    let folder = folder();
    let logged = |filter: &str| {
        let output = process::destin(&folder.beside("."), "run in.csv").env("RUST_LOG", filter).output().unwrap();
        assert!(output.status.success() && output.stdout.starts_with(b"row,"));
        let text = String::from_utf8(output.stderr).unwrap();
        ["destin::network: started", "destin::node: start", "is ignored"].map(|words| text.contains(words))
    };
    assert_eq!(logged(""), [false, false, false]);
    assert_eq!(logged("info"), [true, false, false]);
    assert_eq!(logged("destin::node=debug"), [false, true, false]);
    assert_eq!(logged("destin=loud"), [false, false, true]);
}

/// The spans of an export, as the protocol's own definitions read them. A field that they do not know fails the test.
fn spans(file: &Scratch, options: &str) -> Vec<Value> {
    const SCRIPT: &str = "
import json, sys
from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
request = ExportTraceServiceRequest.FromString(open(sys.argv[1], 'rb').read())
size = request.ByteSize()
request.DiscardUnknownFields()
assert request.ByteSize() == size
for group in request.resource_spans:
    for span in group.scope_spans[0].spans:
        assert (len(span.trace_id), len(span.span_id)) == (16, 8)
        pairs = {pair.key: getattr(pair.value, pair.value.WhichOneof('value')) for pair in [*group.resource.attributes, *span.attributes]}
        print(json.dumps(MessageToDict(span) | pairs | {'start': span.start_time_unix_nano, 'end': span.end_time_unix_nano}))";
    succeed(file, &format!("trace file --otlp spans{options}"));
    let output = Command::new("python3").args(["-c", SCRIPT]).arg(file.beside("spans")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    lines(str::from_utf8(&output.stdout).unwrap())
}

#[test]
#[ignore = "needs Python's opentelemetry-proto"]
fn otlp_has_a_trace_for_each_row_and_a_span_for_each_update_and_message() {
    let file = Scratch::new();
    simulate(tree().lag(1).trace(file.path()), &spread_out(""), input(3, 30));
    let found = spans(&file, " --rows 10-12");
    let is_span = |kind| matches!(kind, Kind::Update { .. } | Kind::Send { .. });
    // The input's update stands for the row's own span.
    assert_eq!(found.len(), 3 * file.events().0.iter().filter(|event| event.covers(11) && is_span(event.kind)).count());
    let by_id: HashMap<_, _> = found.iter().map(|span| ((&span["traceId"], &span["spanId"]), span)).collect();
    assert_eq!(by_id.len(), found.len());

    let length = |span: &Value| span["end"].as_u64().unwrap() - span["start"].as_u64().unwrap();
    let root = found.iter().find(|span| span["destin.row"] == 11).unwrap();
    assert_eq!(Some(length(root)), file.trace().frame(11).unwrap().latency_ns);
    let last = found.iter().find(|span| span["traceId"] == root["traceId"] && span["name"] == "update output");
    let path: Vec<_> =
        std::iter::successors(last, |span| by_id.get(&(&span["traceId"], &span["parentSpanId"])).copied()).collect();
    let names: Vec<_> = path.iter().map(|span| span["name"].as_str().unwrap()).collect();
    assert_eq!(
        names[1..6],
        ["beliefs top to output", "update top", "beliefs ab to top", "update ab", "beliefs b to ab"]
    );
    assert_eq!((names.last(), length(path[3]), length(path[4])), (Some(&"row"), 1_000_000, 100_000));
    assert_eq!((&path[4]["host.name"], &path[4]["service.name"]), (&"ab".into(), &"destin".into()));

    let now = || std::time::UNIX_EPOCH.elapsed().unwrap().as_nanos() as u64;
    let (before, _, after) = (now(), live(tree().trace(file.path()), 1, input(3, 150)), now() + 1_000_000_000);
    let found = spans(&file, "");
    assert_eq!(found.iter().filter(|span| span["name"] == "row").count(), 100);
    assert!(found.iter().all(|span| (before..after).contains(&span["start"].as_u64().unwrap())));
}
