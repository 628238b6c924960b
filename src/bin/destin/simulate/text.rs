//! One run in words and tables.

use destin::Schedule;
use destin::sim::{Bottleneck, Detection, HostReport, LinkReport, Quality, Report, Stall};

use crate::console::{count, duration, list, table};

/// Of more hosts or links than this, the busiest are shown.
const MOST_ROWS: usize = 20;

pub fn report(report: &Report) -> String {
    let schedule =
        if report.schedule == Schedule::Free { "free".into() } else { format!("exact at lag {}", report.lag) };
    let [p50, p90, p99, max] =
        [report.latency_ns.p50, report.latency_ns.p90, report.latency_ns.p99, report.latency_ns.max].map(duration);
    let mut lines = vec![
        (
            "network",
            format!(
                "{} on {}, {schedule}",
                count(report.nodes as u64, "node"),
                count(report.hosts.len() as u64, "host")
            ),
        ),
        ("frames", frames(report)),
        ("latency", format!("p50 {p50}, p90 {p90}, p99 {p99}, max {max}")),
    ];
    if report.schedule == Schedule::Free {
        let Report { incomplete, unanswered, missed_deadlines, late_frames, shed_frames, restarts, .. } = report;
        lines.push(("results", format!("{incomplete} incomplete, {unanswered} of them without a score")));
        let lost = format!("{late_frames} frames came late, {shed_frames} were shed");
        lines.push(("deadlines", format!("{missed_deadlines} missed; {lost}; {}", count(*restarts, "restart"))));
    }
    lines.extend(report.advice_age.map(|age| ("advice", format!("{:.1} frames old, at most {}", age.mean, age.max))));
    lines.extend(report.quality.iter().flat_map(quality));
    lines.extend(report.truth.iter().flat_map(truth));
    lines.extend(report.bottleneck.as_ref().map(|found| ("bottleneck", bottleneck(found))));
    lines.extend(report.behind.map(|behind| {
        let remedy =
            behind.smallest_lag.map_or("no lag would".into(), |lag| format!("lag {lag} is the smallest that would"));
        ("too slow", format!("lag {} cannot keep up with the input; {remedy}", report.lag))
    }));
    lines.extend(free_links(report).map(|line| ("no path", line)));
    let batteries = report.hosts.iter().filter_map(|host| Some((host.battery_days?, &host.name)));
    let shortest = batteries.min_by(|one, other| one.0.total_cmp(&other.0));
    lines.extend(shortest.map(|(days, host)| ("battery", format!("{host} runs out first, after {days:.1} days"))));
    lines.extend(report.stalled.as_ref().map(|found| ("stuck", stall(found))));
    let summary = lines.iter().map(|(head, line)| format!("{head:<12}{line}")).collect::<Vec<_>>().join("\n");
    let links = (!report.links.is_empty()).then(|| links(report));
    [summary, hosts(&report.hosts)].into_iter().chain(links).collect::<Vec<_>>().join("\n\n")
}

/// Names the hosts that exchange messages although the scenario does not join them.
pub fn free_links(report: &Report) -> Option<String> {
    let mut free = report.links.iter().filter(|link| !link.declared);
    let LinkReport { from, to, .. } = free.next()?;
    let others =
        Some(free.count() as u64).filter(|&more| more > 0).map(|more| format!(" and {}", count(more, "more pair")));
    Some(format!("no declared links join {from} to {to}{}, so those messages cost nothing", others.unwrap_or_default()))
}

fn frames(report: &Report) -> String {
    let rates = [(report.input_rate, "in"), (report.throughput, "out")];
    let rates = rates.into_iter().filter_map(|(rate, way)| Some(format!(", {:.1}/s {way}", rate?)));
    format!("{} in {}{}", report.frames, duration(report.duration_ns), rates.collect::<String>())
}

fn quality(quality: &Quality) -> [(&'static str, String); 2] {
    let Quality { alarms, alarms_missed, alarms_extra, alarms_delayed, longest_alarm_delay, .. } = *quality;
    let delay =
        if alarms_delayed > 0 { format!(" by up to {}", count(longest_alarm_delay, "frame")) } else { String::new() };
    let (agreement, error) = (percent(quality.state_agreement), quality.score_error);
    [
        (
            "alarms",
            format!(
                "of {alarms} undisturbed: {alarms_missed} missed, {alarms_extra} extra, {alarms_delayed} delayed{delay}"
            ),
        ),
        ("agreement", format!("{agreement} of states; scores differ by {error:.3} on average")),
    ]
}

fn truth(truth: &Detection) -> [(&'static str, String); 2] {
    let areas = truth.pr_auc.zip(truth.undisturbed_pr_auc);
    let areas = areas.map_or("none, since no row is faulty".into(), |(area, undisturbed)| {
        format!("{area:.3}, and {undisturbed:.3} undisturbed")
    });
    let delay = truth.mean_delay.map(|delay| format!(", after {delay:.1} frames on average")).unwrap_or_default();
    let false_alarms = count(truth.false_alarms as u64, "false alarm");
    [
        ("PR-AUC", areas),
        ("incidents", format!("{} of {} found{delay}; {false_alarms}", truth.incidents_found, truth.incidents)),
    ]
}

fn bottleneck(Bottleneck { name, limit, load, .. }: &Bottleneck) -> String {
    format!("{name}, at {} of {limit}", percent(*load))
}

pub fn stall(Stall { at_ns, place, cause, waiting, .. }: &Stall) -> String {
    format!("at {}, {place} {cause}, and the exact schedule cannot go on; waiting: {}", duration(*at_ns), list(waiting))
}

fn hosts(hosts: &[HostReport]) -> String {
    let heads = ["host", "nodes", "updates", "busy", "power", "battery"];
    let columns = if hosts.iter().any(|host| host.power_w.is_some()) { 6 } else { 4 };
    let cells = |host: &HostReport| {
        let power = host.power_w.map_or("-".into(), |watts| format!("{:.3} mW", watts * 1e3));
        let battery = host.battery_days.map_or("-".into(), |days| format!("{days:.1} days"));
        let mut cells = vec![
            host.name.clone(),
            host.nodes.to_string(),
            host.updates.to_string(),
            percent(host.utilisation),
            power,
            battery,
        ];
        cells.truncate(columns);
        cells
    };
    busiest(&heads[..columns], hosts, |host| host.utilisation, cells)
}

fn links(report: &Report) -> String {
    let heads = ["link", "messages", "bytes", "rate", "load", "mean queue", "max queue", "lost"];
    let cells = |link: &LinkReport| {
        vec![
            format!("{} -> {}", link.from, link.to),
            link.messages.to_string(),
            link.bytes.to_string(),
            bits_per_second(link.bytes, report).map_or("-".into(), bit_rate),
            percent(link.load),
            duration(link.mean_queue_ns),
            duration(link.max_queue_ns),
            link.lost.to_string(),
        ]
    };
    busiest(&heads, &report.links, |link| link.load, cells)
}

/// A table of the items with the highest load, in the order of their names.
fn busiest<T>(heads: &[&str], items: &[T], load: fn(&T) -> f64, cells: impl Fn(&T) -> Vec<String>) -> String {
    let mut ranked: Vec<&T> = items.iter().collect();
    ranked.sort_by(|one, other| load(other).total_cmp(&load(one)));
    let mut rows: Vec<_> = ranked.into_iter().take(MOST_ROWS).map(cells).collect();
    rows.sort();
    let rest =
        items.len().checked_sub(MOST_ROWS + 1).map(|more| format!("\nand {} more, which --json lists", more + 1));
    table(heads, 1, rows.into_iter()) + &rest.unwrap_or_default()
}

pub fn bits_per_second(bytes: u64, report: &Report) -> Option<f64> {
    (report.duration_ns > 0).then(|| bytes as f64 * 8e9 / report.duration_ns as f64)
}

pub fn bit_rate(rate: f64) -> String {
    let unit = [(1e9, "G"), (1e6, "M"), (1e3, "k")].into_iter().find(|&(size, _)| rate >= size);
    unit.map_or(format!("{rate:.0} bit/s"), |(size, prefix)| format!("{:.1} {prefix}bit/s", rate / size))
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}
