use std::cmp::Reverse;
use std::fmt::{self, Display, Formatter};

use crate::text::{count, duration, list, table};
use crate::trace::analyse::{EdgeStatistics, HistogramSummary, NodeStatistics, Statistics};

const MOST_EDGES: usize = 20;
const MOST_NODES: usize = 10;

impl Display for Statistics {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}\n\n{}\n\n{}", overview(self), edges(&self.edges), nodes(&self.nodes, self.duration_ns))
    }
}

fn overview(statistics: &Statistics) -> String {
    let Statistics { frames, incomplete, alarms, latency_ns, advice_age, header, .. } = statistics;
    let run = format!(
        "{}, {} schedule, {}, {} in {}",
        if header.simulated { "simulated" } else { "live" },
        if header.lag.is_some() { "exact" } else { "free" },
        count(header.output().into(), "node"),
        count(statistics.integrity.events, "event"),
        duration(statistics.duration_ns),
    );
    let more =
        if *alarms > statistics.first_alarms.len() as u64 { format!(" ... ({alarms} in all)") } else { "".into() };
    let facts = [
        ("run:", run),
        ("rows:", format!("{frames}, of which {incomplete} incomplete")),
        ("alarms:", list(&statistics.first_alarms) + &more),
        ("latency:", percentiles(latency_ns, duration)),
        ("slowest rows:", list(&statistics.slowest_frames)),
        ("advice age:", percentiles(advice_age, |age| count(age, "frame"))),
    ];
    facts.map(|(name, fact)| format!("{name:<14}{fact}")).join("\n")
}

fn percentiles(summary: &HistogramSummary, show: impl Fn(u64) -> String) -> String {
    match summary.count {
        0 => "none".into(),
        _ => format!("median {}, p99 {}, max {}", show(summary.p50), show(summary.p99), show(summary.max)),
    }
}

/// Those with trouble come first, and then the slowest.
fn edges(edges: &[EdgeStatistics]) -> String {
    let mut worst: Vec<_> = edges.iter().collect();
    worst.sort_by_key(|edge| Reverse((edge.lost + edge.missed + edge.late, edge.latency_ns.p99)));
    let rows = worst.iter().take(MOST_EDGES).map(|edge| {
        let (latency, age) = (edge.latency_ns, edge.advice_age);
        let names = [&*edge.from, &edge.to, edge.cargo].map(String::from);
        let counts = [edge.messages, edge.frames, edge.lost, edge.missed, edge.late].map(|count| count.to_string());
        let times =
            [latency.p50, latency.p99, latency.max].map(|ns| if latency.count > 0 { duration(ns) } else { "".into() });
        let age = if age.count > 0 { format!("{}/{}", age.p50, age.max) } else { String::new() };
        [&names[..], &counts, &times, &[age]].concat()
    });
    let heads =
        ["from", "to", "cargo", "messages", "frames", "lost", "missed", "late", "p50", "p99", "max", "age p50/max"];
    table(&heads, 3, rows) + &rest(edges.len(), MOST_EDGES, "edge")
}

fn nodes(nodes: &[NodeStatistics], duration_ns: u64) -> String {
    let rows = nodes.iter().take(MOST_NODES).map(|node| {
        let share = format!("{:.1}%", 100.0 * node.busy_ns as f64 / duration_ns.max(1) as f64);
        let [frames, shed, failures] = [node.frames, node.shed, node.failures].map(|count| count.to_string());
        let each = duration(node.busy_ns / node.frames.max(1));
        vec![node.node.clone(), duration(node.busy_ns), share, frames, each, shed, failures]
    });
    let heads = ["busiest", "time", "share", "frames", "per frame", "shed", "failures"];
    table(&heads, 1, rows) + &rest(nodes.len(), MOST_NODES, "node")
}

pub(super) fn rest(all: usize, shown: usize, noun: &str) -> String {
    match all.saturating_sub(shown) {
        0 => String::new(),
        rest => format!("\nand {}, which --json lists", count(rest as u64, &format!("more {noun}"))),
    }
}
