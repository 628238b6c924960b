//! For a simulation: latencies, the sweep, and the messages around the slowest frame.

use std::collections::BTreeMap;

use destin::sim::{Report, Run};
use destin::trace::{MessageStatus, Payload, Trace};
use serde_json::{Value, json};

use super::embed::clip;
use crate::failure::Result;

const CURVE_POINTS: usize = 200;
const LATENCY_BUCKETS: usize = 2000;
const MOST_RUNS: usize = 200;
const LONGEST_SETTING: usize = 1000;
const MOST_LINKS: usize = 50;
const MOST_LANES: usize = 28;
const MOST_MESSAGES: usize = 1500;

/// The figures of one run of a sweep. Its `label` lists each setting and then the seed.
pub fn summary(label: Vec<String>, run: &Run) -> Value {
    let mut sorted = run.latencies_ns.clone();
    sorted.sort_unstable();
    let curve =
        (0..=CURVE_POINTS).filter_map(|point| sorted.get(sorted.len().saturating_sub(1) * point / CURVE_POINTS));
    let Report { latency_ns, throughput, incomplete, frames, quality, truth, stalled, .. } = &run.report;
    let bytes: u64 = run.report.links.iter().map(|link| link.bytes).sum();
    json!({
        "label": label.iter().map(|setting| setting.chars().take(LONGEST_SETTING).collect::<String>()).collect::<Vec<_>>(),
    "stuck": stalled.is_some(),
        "curve": curve.collect::<Vec<_>>(),
        "latency_ns": latency_ns,
        "throughput": throughput,
        "frames": frames,
        "incomplete": incomplete,
        "bytes": bytes,
        "quality": quality,
    "truth": truth,
    })
}

/// `run` is the last one, whose trace is left, and `sweep` holds the [`summary`] of every run, with
/// the `seeds` of a case side by side.
pub fn to_json(run: &Run, sweep: &[Value], seeds: usize, open: impl Fn() -> Result<Trace>) -> Result<Value> {
    let mut report = run.report.clone();
    let free = report.links.iter().filter(|link| !link.declared).count();
    report.links.sort_by_key(|link| std::cmp::Reverse(link.bytes));
    report.links.truncate(MOST_LINKS);
    report.hosts.sort_by(|one, other| other.utilisation.total_cmp(&one.utilisation));
    report.hosts.truncate(MOST_LINKS);
    report.stalled.iter_mut().for_each(|stall| stall.waiting.truncate(MOST_LINKS));
    let runs = sweep.len();
    // Every case keeps its first seed before any keeps its second.
    let mut order: Vec<usize> = (0..runs).collect();
    order.sort_by_key(|&run| run % seeds);
    order.truncate(MOST_RUNS);
    order.sort_unstable();
    let (last, kept): (_, Vec<_>) =
        (sweep.last().map(|run| &run["label"]), order.iter().map(|&run| &sweep[run]).collect());
    let span = run.latencies_ns.len().div_ceil(LATENCY_BUCKETS).max(1);
    let worst: Vec<_> = run.latencies_ns.chunks(span).map(|bucket| bucket.iter().max()).collect();
    Ok(
        json!({ "report": report, "sweep": kept, "runs": runs, "last": last, "free": free, "span": span, "worst": worst, "messages": slowest_frame(&open)? }),
    )
}

fn slowest_frame(open: &impl Fn() -> Result<Trace>) -> Result<Value> {
    let Some(&frame) = open()?.statistics().map_err(destin::Error::from)?.slowest_frames.first() else {
        return Ok(Value::Null);
    };
    let trace = open()?;
    let (header, mut messages) = (trace.header().clone(), Vec::new());
    let near = frame.saturating_sub(2)..frame + 3;
    trace
        .messages(|message| {
            let is_near = message.frame < near.end && message.frame + u64::from(message.count) > near.start;
            let is_bookkeeping = (message.from, message.to) == (header.input(), header.output());
            if is_near
                && !is_bookkeeping
                && matches!(message.payload, Payload::Frames | Payload::Beliefs | Payload::Advice)
            {
                messages.push(message);
            }
        })
        .map_err(destin::Error::from)?;

    // A lane for each task, or for each layer if there are too many.
    let level = |task: u32| match header.tasks[task as usize].layer {
        Some(layer) => layer + 1,
        None if task == header.input() => 0,
        None => u32::MAX,
    };
    let lane = |task: u32| (level(task), if header.tasks.len() <= MOST_LANES { task } else { 0 });
    let mut names = BTreeMap::new();
    for (id, task) in (0..).zip(&header.tasks) {
        let name = match (task.layer, &task.host) {
            (Some(layer), _) if header.tasks.len() > MOST_LANES => format!("layer {layer}"),
            (Some(_), Some(host)) => format!("{} on {host}", task.name),
            _ => task.name.clone(),
        };
        names.insert(lane(id), clip(&name));
    }
    let index = |task: u32| names.range(..lane(task)).count();
    let arrows = messages.iter().step_by(messages.len().div_ceil(MOST_MESSAGES).max(1)).map(|message| {
        let arrived = if let MessageStatus::Received { arrived, .. } = message.status { Some(arrived) } else { None };
        json!({
            "from": index(message.from),
            "to": index(message.to),
            "cargo": message.payload.name(),
            "frame": message.frame,
            "count": message.count,
            "sent": message.sent,
            "arrived": arrived,
        })
    });
    Ok(json!({ "frame": frame, "arrows": arrows.collect::<Value>(), "lanes": names.values().collect::<Vec<_>>() }))
}
