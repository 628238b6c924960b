//! From the end of a simulation to its report.

use std::collections::BTreeSet;

use super::figures::*;
use crate::runtime::Nanos;
use crate::scenario::{Rate, Scenario};
use crate::sim::engine::{Disruption, FinalState, HostState, Owner, World, route};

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
        truth: None,
        hosts: hosts(&world, span),
        links: (0..world.cluster.links.len()).map(|link| traffic(&world, link, span)).collect(),
    };
    report.bottleneck = bottleneck(scenario, &world, &report, span);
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
        power_w: None,
        battery_days: None,
    };
    let mut hosts: Vec<HostReport> = cluster.hosts.iter().zip(cluster.placement.hosts()).map(report).collect();
    for node in 0..plan.collector() {
        let host = &mut hosts[cluster.host(node)];
        (host.nodes, host.updates) = (host.nodes + 1, host.updates + world.updates(node));
    }
    let mut bytes = vec![(0, 0); hosts.len()];
    for (link, &(from, to)) in cluster.links.iter().zip(&cluster.ends) {
        let traffic = link.traffic();
        bytes[from].0 += traffic.sent_bytes;
        bytes[to].1 += traffic.received_bytes;
    }
    for ((host, state), (sent, received)) in hosts.iter_mut().zip(&cluster.hosts).zip(bytes) {
        let Some(energy) = state.energy else { continue };
        let joules =
            sent as f64 * energy.send.0 + received as f64 * energy.receive.0 + host.updates as f64 * energy.update.0;
        let watts = joules * 1e9 / span + energy.idle.0;
        host.power_w = Some(watts);
        host.battery_days = energy.battery.filter(|_| watts > 0.0).map(|battery| battery.0 / watts / 86_400.0);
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
        declared: cluster.declared[link],
        messages: traffic.messages,
        bytes: traffic.bytes,
        lost: traffic.lost,
        retries: traffic.retries,
        load: cluster.links[link].media().map(|medium| cluster.media[medium].demand).max().unwrap_or(0) as f64 / span,
        mean_queue_ns: mean(traffic.queued, traffic.messages),
        max_queue_ns: traffic.longest_queue,
        mean_flight_ns: mean(traffic.flight, traffic.messages - traffic.lost),
    }
}

fn bottleneck(
    scenario: &Scenario,
    World { cluster, plan, .. }: &World,
    report: &Report,
    span: f64,
) -> Option<Bottleneck> {
    let mut most: Option<Bottleneck> = None;
    let mut consider = |load: f64, limit, name: &dyn Fn() -> String| {
        if load > most.as_ref().map_or(0.0, |most| most.load) {
            most = Some(Bottleneck { name: name(), limit, load });
        }
    };
    report.hosts.iter().for_each(|host| consider(host.utilisation, Limit::Compute, &|| host.name.clone()));
    for medium in &cluster.media {
        let load = medium.demand as f64 / span;
        match medium.owner {
            Owner::Link(link) => consider(load, Limit::Bandwidth, &|| cluster.link_name(link)),
            Owner::Channel { entry } => {
                consider(load, Limit::Bandwidth, &|| scenario.spec.links[entry].between.join(" <-> "))
            }
            Owner::DutyCycle { host, .. } => consider(load, Limit::DutyCycle, &|| report.hosts[host].name.clone()),
        }
    }
    let lags_per_nano = report.throughput.filter(|_| !plan.is_free()).unwrap_or(0.0) / 1e9 / plan.lag as f64;
    let flight = |from: usize, to| {
        let path = route(&cluster.routes[from], to);
        let hops = path.iter().flat_map(|path| cluster.hops(path));
        hops.map(|&link| report.links[link as usize].mean_flight_ns as f64).sum::<f64>()
    };
    for child in 0..plan.collector() {
        for parent in plan.graph.parents(child).iter().map(|edge| edge.node) {
            let name = || cluster.pair_name((cluster.host(child), cluster.host(parent)));
            consider((flight(child, parent) + flight(parent, child)) * lags_per_nano, Limit::RoundTrip, &name);
        }
    }
    most
}

fn stall(World { cluster, plan, counters, now, .. }: &World) -> Stall {
    let (at_ns, place, cause, mut waiting) = match counters.first_disruption {
        Some((at, Disruption::Lost { link, from, to, frame })) => {
            let cause = format!("lost frame {frame} from {} to {}", plan.name(from), plan.name(to));
            (at, cluster.link_name(link), cause, BTreeSet::from([to]))
        }
        Some((at, disruption @ (Disruption::Crashed { host } | Disruption::Silent { host }))) => {
            let dead = (0..plan.collector()).filter(|&node| cluster.host(node) == host);
            let above = dead.flat_map(|node| plan.above(node)).map(|edge| edge.node);
            let alive = above.filter(|&node| node == plan.collector() || cluster.host(node) != host);
            let cause = if matches!(disruption, Disruption::Crashed { .. }) { "crashed" } else { "fell silent" };
            (at, cluster.placement.hosts()[host].clone(), cause.into(), alive.collect())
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
