//! From the end of a simulation to its report.

use std::collections::BTreeSet;

use super::figures::*;
use crate::runtime::Nanos;
use crate::sim::engine::{Disruption, FinalState, HostState, World, route};
use crate::sim::scenario::{Rate, Scenario};

pub(crate) fn measure(scenario: &Scenario, ending: FinalState) -> Run {
    let FinalState { world, results, measured, delivered, finished } = ending;
    let World { plan, counters, .. } = &world;
    let latencies: Vec<Nanos> = delivered.iter().zip(&measured).map(|(end, start)| end - start).collect();
    let duration = delivered.last().copied().unwrap_or(0);
    // Work and traffic can go on after the last result, above all in a run that is stuck.
    let span = world.now.max(1) as f64;
    let per_second = |count: usize, nanos: Nanos| (nanos > 0).then(|| count as f64 * 1e9 / nanos as f64);
    let paced = scenario.spec.rate != Some(Rate::Max);
    let mut report = Report {
        seed: scenario.seed(),
        schedule: plan.config.schedule,
        lag: plan.lag,
        nodes: plan.collector(),
        frames: results.len(),
        incomplete: results.iter().filter(|result| !result.complete).count(),
        unanswered: results.iter().filter(|result| !result.complete && result.score.is_nan()).count(),
        duration_ns: duration,
        latency_ns: Percentiles::of(latencies.clone()),
        input_rate: measured.last().filter(|_| paced).and_then(|&last| per_second(measured.len() - 1, last)),
        throughput: per_second(results.len(), duration),
        messages: counters.messages,
        missed_deadlines: counters.missed,
        late_frames: counters.late,
        shed_frames: counters.shed,
        restarts: counters.restarts,
        advice_age: (counters.advised > 0).then(|| AdviceAge {
            mean: counters.advice_age as f64 / counters.advised as f64,
            max: counters.oldest_advice,
        }),
        bottleneck: None,
        behind: (paced && finished && !plan.is_free() && grows(&measured, &latencies))
            .then_some(Behind { smallest_lag: None }),
        stalled: (!finished).then(|| stall(&world)),
        quality: None,
        hosts: hosts(&world, span),
        links: (0..world.cluster.links.len()).map(|link| traffic(&world, link, span)).collect(),
    };
    report.bottleneck = bottleneck(&world, &report);
    Run { results, latencies_ns: latencies, report }
}

/// Whether the least latency of the last quarter exceeds that of the second by more than a frame and half a percent of the
/// time between. The least is what jitter and passing faults leave alone.
fn grows(measured: &[Nanos], latencies: &[Nanos]) -> bool {
    let quarter = latencies.len() / 4;
    let least = |first: usize| latencies[first..][..quarter].iter().min();
    let Some((early, late)) = least(quarter).zip(least(3 * quarter)) else { return false };
    let between = measured[3 * quarter] - measured[quarter];
    late.saturating_sub(*early) > between / (2 * quarter as u64).min(200)
}

fn hosts(world: &World, span: f64) -> Vec<HostReport> {
    let World { cluster, plan, .. } = world;
    let report = |(host, name): (&HostState, &String)| HostReport {
        name: name.clone(),
        nodes: 0,
        updates: 0,
        utilisation: (host.busy as f64 / host.cores as f64 / span).min(1.0),
    };
    let mut hosts: Vec<HostReport> = cluster.hosts.iter().zip(cluster.placement.hosts()).map(report).collect();
    for node in 0..plan.collector() {
        let host = &mut hosts[cluster.host(plan, node)];
        (host.nodes, host.updates) = (host.nodes + 1, host.updates + world.updates(node));
    }
    hosts
}

fn traffic(World { cluster, .. }: &World, link: usize, span: f64) -> LinkReport {
    let ((from, to), traffic) = (cluster.ends[link], cluster.links[link].traffic());
    let mean = |total: u128, count: u64| total.checked_div(count.into()).unwrap_or(0) as u64;
    let names = cluster.placement.hosts();
    LinkReport {
        from: names[from].clone(),
        to: names[to].clone(),
        messages: traffic.messages,
        bytes: traffic.bytes,
        lost: traffic.lost,
        load: traffic.demand as f64 / span,
        mean_queue_ns: mean(traffic.queued, traffic.messages),
        max_queue_ns: traffic.longest_queue,
        mean_flight_ns: mean(traffic.flight, traffic.messages - traffic.lost),
    }
}

fn bottleneck(World { cluster, plan, .. }: &World, report: &Report) -> Option<Bottleneck> {
    let flight = |link: usize| report.links[link].mean_flight_ns as f64;
    let computing = report.hosts.iter().enumerate().map(|(host, used)| (used.utilisation, Limit::Compute, host));
    let sending = report.links.iter().enumerate().map(|(link, used)| (used.load, Limit::Bandwidth, link));
    let lags_per_nano = report.throughput.filter(|_| !plan.is_free()).unwrap_or(0.0) / 1e9 / plan.lag as f64;
    let edges = (0..plan.collector()).flat_map(|node| plan.graph.parents(node).iter().map(move |up| (node, up.node)));
    let waiting = edges.filter_map(|(child, parent)| {
        let (up, down) = (route(&cluster.routes[child], parent)?, route(&cluster.routes[parent], child)?);
        Some(((flight(up) + flight(down)) * lags_per_nano, Limit::RoundTrip, up))
    });
    let loads = computing.chain(sending).chain(waiting).filter(|&(load, ..)| load > 0.0);
    let (load, limit, index) = loads.reduce(|most, other| if other.0 > most.0 { other } else { most })?;
    let name = if limit == Limit::Compute { report.hosts[index].name.clone() } else { cluster.link_name(index) };
    Some(Bottleneck { name, limit, load })
}

fn stall(World { cluster, plan, counters, now, .. }: &World) -> Stall {
    let (at_ns, place, cause, mut waiting) = match counters.first_disruption {
        Some((at, Disruption::Lost { link, from, to, frame })) => {
            let cause = format!("lost frame {frame} from {} to {}", plan.name(from), plan.name(to));
            (at, cluster.link_name(link), cause, BTreeSet::from([to]))
        }
        Some((at, Disruption::Crashed { host })) => {
            let dead = (0..plan.collector()).filter(|&node| cluster.host(plan, node) == host);
            let above = dead.flat_map(|node| plan.above(node)).map(|edge| edge.node);
            let alive = above.filter(|&node| node == plan.collector() || cluster.host(plan, node) != host);
            (at, cluster.placement.hosts()[host].clone(), "crashed".into(), alive.collect())
        }
        None => (*now, "the clock".into(), "ran past its limit of 584 years".into(), BTreeSet::new()),
    };
    // Parents have higher ids than their children, so one pass upwards finds all that depend on those.
    for node in 0..plan.collector() {
        if waiting.contains(&node) {
            waiting.extend(plan.above(node).map(|edge| edge.node));
        }
    }
    Stall { at_ns, place, cause, waiting: waiting.into_iter().map(|node| plan.name(node).into()).collect() }
}
