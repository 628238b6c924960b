//! Traces that are cut, damaged, foreign or old.

use std::fs;

use destin::Error;
use destin::Problem;
use destin::trace::Trace;

use crate::json::{Activity, Ending, Json};
use crate::support::{Scratch, fixture, input, simulate, spread_out, tree};

fn written(rows: usize) -> (Scratch, Vec<u8>) {
    let file = Scratch::new();
    simulate(tree().trace(file.path()), &spread_out(""), input(3, rows));
    let bytes = fs::read(file.path()).unwrap();
    (file, bytes)
}

#[test]
fn a_truncated_trace_is_read_up_to_the_cut_and_says_so() {
    let (file, bytes) = written(3);
    let (all, mut before) = (format!("{:?}", file.events().0), 0);
    let count = file.events().0.len();
    for length in 0..bytes.len() {
        fs::write(file.path(), &bytes[..length]).unwrap();
        if let Err(error) = Trace::open(file.path()) {
            assert!(before == 0 && matches!(error.problem, Problem::Incomplete), "{length}: {error}");
            continue;
        }
        let (events, integrity) = file.events();
        assert_eq!(integrity.json().ending, Ending::Truncated);
        assert!(all.starts_with(format!("{events:?}").trim_end_matches(']')));
        // No event is shorter than a byte, so none that is whole has been left unread.
        assert!(events.len() == before || events.len() == before + 1);
        before = events.len();
        assert!(file.trace().statistics().unwrap().json().edges.iter().all(|edge| edge.lost == 0));
    }
    assert_eq!(before, count);
}

#[test]
fn any_altered_byte_is_found_and_not_taken_for_a_cut() {
    let (file, bytes) = written(2);
    for at in 0..bytes.len() {
        let mut altered = bytes.clone();
        altered[at] ^= 0x10;
        fs::write(file.path(), altered).unwrap();
        match Trace::open(file.path()).and_then(Trace::statistics) {
            Ok(statistics) => assert_eq!(statistics.json().integrity.ending, Ending::Damaged, "byte {at}"),
            Err(error) => assert!(!matches!(error.problem, Problem::Incomplete), "byte {at}"),
        }
    }
}

#[test]
fn other_files_are_refused_by_name() {
    let (file, mut bytes) = written(1);
    bytes[8] = 3;
    for (contents, message) in [(&bytes[..], "has format 3"), (b"time,flow\n", "not a destin trace")] {
        fs::write(file.path(), contents).unwrap();
        let error = Trace::open(file.path()).err().unwrap().to_string();
        assert!(error.contains(message) && error.contains(file.path().to_str().unwrap()), "{error}");
    }
}

#[test]
fn a_file_that_cannot_be_made_stops_the_start() {
    let nowhere = Scratch::new().beside("no/such/folder");
    for network in [tree().trace(&nowhere), tree().record(&nowhere)] {
        assert!(matches!(network.spawn_blocking(), Err(Error::File(error)) if error.path == nowhere));
    }
}

#[test]
fn format_1_opens() {
    let path = fixture("format-1.trace");
    let statistics = Trace::open(&path).unwrap().statistics().unwrap();
    assert!(statistics.integrity.is_whole());
    let statistics = statistics.json();
    assert_eq!((statistics.frames, statistics.incomplete, statistics.latency_ns.max), (4, 4, 6_200_000));
    let explanation = Trace::open(&path).unwrap().frame(1).unwrap().json();
    let waited = explanation.path.iter().find(|step| step.kind == Activity::Child).unwrap();
    assert_eq!((waited.peer.as_deref(), waited.ns), (Some("b"), 3_900_000));
}
