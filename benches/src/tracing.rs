//! What it costs to watch a run, and to read a long trace.

use std::hint::black_box;
use std::path::Path;

use destin::trace::Trace;
use destin::{Frames, Network};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::layer::SubscriberExt;

use crate::measure::{actors, header, round, rows, runtime, seconds, side_by_side, stream};
use crate::{Result, data, memory};

/// How `memory::child` is told to analyse a trace.
pub const ANALYSIS: &str = "trace:";
const CHANNELS: usize = 8;

pub fn all() -> Result {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("trace");
    costs(&path)?;
    println!("\nA `tracing` span that nobody writes down takes {} ns.\n", round(span()?));
    long_trace(&path)
}

/// Lag 1 makes a message of every frame, and so the most events.
fn costs(path: &Path) -> Result {
    let columns = ["network", "frames/s", "subscriber at info", "traced", "events a frame", "ns an event"];
    header(&[&columns[..], &["CPU ns an event, with the writer's"]].concat());
    let sensors = || data::sensor_blocks(CHANNELS, 30_000, 256).collect();
    let cases: [(&str, Network, Vec<Frames>); 3] = [
        ("8 channels", data::network(CHANNELS), sensors()),
        ("8 channels, lag 1", data::network(CHANNELS).lag(1), sensors()),
        ("1,365 nodes, lag 1", Network::grid(128, 128, 1).lag(1), data::image_blocks(128, 300, 32).collect()),
    ];
    for (name, network, blocks) in cases {
        let traced = network.clone().trace(path);
        let frames = rows(&blocks);
        let cpu = |network| -> Result<f64> {
            let start = cpu_time::ProcessTime::now();
            actors(network, &blocks, 1)?;
            Ok(start.elapsed().as_secs_f64())
        };
        let listener = || tracing_subscriber::registry().with(LevelFilter::INFO);
        let [off, listened, on, cpu_off, cpu_on] = side_by_side([
            &mut || actors(&network, &blocks, 1),
            &mut || tracing::subscriber::with_default(listener(), || actors(&network, &blocks, 1)),
            &mut || fresh(path).and_then(|()| actors(&traced, &blocks, 1)),
            &mut || cpu(&network),
            &mut || fresh(path).and_then(|()| cpu(&traced)),
        ])?;
        let events = whole(path)? / frames;
        let slower = |rate: f64| format!("{:+.1}%", (off / rate - 1.0) * 100.0);
        let (each, cpu_each) = ((1.0 / on - 1.0 / off) / events, (cpu_on - cpu_off) / frames / events);
        let cells = [round(off), slower(listened), slower(on), round(events), round(each * 1e9), round(cpu_each * 1e9)];
        println!("| {name} | {} |", cells.join(" | "));
    }
    Ok(())
}

/// Freeing the last round's file is no part of writing the next.
fn fresh(path: &Path) -> Result {
    Ok(std::fs::write(path, [])?)
}

/// The number of events in a trace, which must have lost none.
fn whole(path: &Path) -> Result<f64> {
    let integrity = Trace::open(path)?.events(|_| {})?;
    if integrity.is_whole() { Ok(integrity.events as f64) } else { Err(format!("{integrity:?}").into()) }
}

fn span() -> Result<f64> {
    const SPANS: u64 = 1_000_000;
    let spans = || {
        (0..SPANS).for_each(|frame| drop(black_box(tracing::info_span!("update", frame).entered())));
        Ok(())
    };
    let elapsed = tracing::subscriber::with_default(tracing_subscriber::registry(), || seconds(spans))?;
    Ok(elapsed * 1e9 / SPANS as f64)
}

fn long_trace(path: &Path) -> Result {
    header(&["events", "bytes an event", "events/s analysed", "peak MiB of statistics, one frame and export"]);
    let mut events_a_frame = 1000.0;
    for wanted in [1e5, 1e6, 1e7] {
        let frames = (wanted * 1.01 / events_a_frame) as usize;
        let network = data::network(CHANNELS).lag(1).trace(path);
        runtime(1)?.block_on(stream(network, data::sensor_blocks(CHANNELS, frames, 256)))?;
        let events = whole(path)?;
        events_a_frame = events / frames as f64;
        let elapsed = seconds(|| Ok(Trace::open(path)?.statistics()?))?;
        let peak = memory::peak_of(&format!("{ANALYSIS}{}", path.display()))?;
        let bytes = path.metadata()?.len() as f64 / events;
        println!("| {} | {} | {} | {peak:.1} |", round(events), round(bytes), round(events / elapsed));
    }
    Ok(())
}

/// Runs each analysis once.
pub fn analyse(path: &str) -> Result {
    let statistics = Trace::open(path)?.statistics()?;
    Trace::open(path)?.frame(statistics.frames - 1)?;
    Trace::open(path)?.perfetto("/dev/null", ..)?;
    Ok(())
}
