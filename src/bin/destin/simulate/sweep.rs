//! Several runs side by side.

use std::str::FromStr;

use destin::sim::{Report, Scenario};
use serde_json::{Map, Value, json};

use super::text;
use crate::console::{duration, table};
use crate::failure::{Failure, Result};

const MAX_CASES: usize = 10_000;

/// One `--set`.
#[derive(Clone)]
pub struct Setting {
    key: String,
    values: Vec<String>,
}

impl FromStr for Setting {
    type Err = &'static str;

    /// A comma inside brackets belongs to its value.
    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let (key, values) = text.split_once('=').ok_or("expected KEY=VALUE or KEY=VALUE,VALUE")?;
        let mut depth = 0;
        let values = values.split(|symbol| {
            depth += i32::from(matches!(symbol, '[' | '{')) - i32::from(matches!(symbol, ']' | '}'));
            symbol == ',' && depth == 0
        });
        Ok(Self { key: key.trim().into(), values: values.map(|value| value.trim().into()).collect() })
    }
}

/// One combination of settings, and its report for each seed.
pub struct Case {
    pub set: Vec<(String, String)>,
    pub scenario: Scenario,
    pub reports: Vec<Report>,
}

impl Case {
    /// The settings and seed of one of its runs.
    pub fn label(&self, seed: u64) -> Vec<String> {
        let set = self.set.iter().map(|(key, value)| format!("{key}={value}"));
        set.chain([format!("seed {seed}")]).collect()
    }
}

/// Every combination, with the last setting changing fastest.
pub fn cases(scenario: Scenario, settings: &[Setting]) -> Result<Vec<Case>> {
    let mut sets: Vec<Vec<(String, String)>> = vec![Vec::new()];
    for Setting { key, values } in settings {
        if sets.len() * values.len() > MAX_CASES {
            return Err(Failure::Usage(format!("a sweep has at most {MAX_CASES} combinations")));
        }
        let longer = |set: &[_], value: &String| [set, &[(key.clone(), value.clone())]].concat();
        sets = sets.iter().flat_map(|set| values.iter().map(|value| longer(set, value))).collect();
    }
    let case = |set: Vec<(String, String)>| {
        let scenario = scenario.with_all(set.iter().map(|(key, value)| (key.as_str(), value.as_str())));
        Ok(Case { scenario: scenario.map_err(Failure::usage)?, set, reports: Vec::new() })
    };
    sets.into_iter().map(case).collect()
}

/// A figure by which runs are compared.
struct Figure {
    head: &'static str,
    key: &'static str,
    of: fn(&Report) -> Option<f64>,
    show: fn(f64) -> String,
}

static FIGURES: [Figure; 9] = [
    Figure { head: "p50", key: "latency_p50_ns", of: |run| Some(run.latency_ns.p50 as f64), show: nanos },
    Figure { head: "p99", key: "latency_p99_ns", of: |run| Some(run.latency_ns.p99 as f64), show: nanos },
    Figure { head: "traffic", key: "bits_per_second", of: traffic, show: text::bit_rate },
    Figure { head: "incomplete", key: "incomplete_share", of: incomplete, show: text::percent },
    Figure { head: "alarms", key: "alarms", of: |run| Some(run.quality?.alarms as f64), show: plain },
    Figure { head: "missed", key: "alarms_missed", of: |run| Some(run.quality?.alarms_missed as f64), show: plain },
    Figure { head: "extra", key: "alarms_extra", of: |run| Some(run.quality?.alarms_extra as f64), show: plain },
    Figure { head: "delayed", key: "alarms_delayed", of: |run| Some(run.quality?.alarms_delayed as f64), show: plain },
    Figure {
        head: "states",
        key: "state_agreement",
        of: |run| Some(run.quality?.state_agreement),
        show: text::percent,
    },
];

static TRUTH_FIGURES: [Figure; 4] = [
    Figure { head: "PR-AUC", key: "pr_auc", of: |run| run.truth?.pr_auc, show: |area| format!("{area:.3}") },
    Figure { head: "found", key: "incidents_found", of: |run| Some(run.truth?.incidents_found as f64), show: plain },
    Figure { head: "delay", key: "mean_delay", of: |run| run.truth?.mean_delay, show: plain },
    Figure { head: "false", key: "false_alarms", of: |run| Some(run.truth?.false_alarms as f64), show: plain },
];

fn figures(cases: &[Case]) -> impl Iterator<Item = &'static Figure> {
    FIGURES.iter().chain(if cases[0].reports[0].truth.is_some() { &TRUTH_FIGURES[..] } else { &[] })
}

fn traffic(report: &Report) -> Option<f64> {
    text::bits_per_second(report.links.iter().map(|link| link.bytes).sum(), report)
}

fn incomplete(report: &Report) -> Option<f64> {
    (report.frames > 0).then(|| report.incomplete as f64 / report.frames as f64)
}

fn nanos(value: f64) -> String {
    duration(value.round() as u64)
}

fn plain(value: f64) -> String {
    ((value * 10.0).round() / 10.0).to_string()
}

/// A figure over the seeds of one case.
#[derive(serde::Serialize)]
struct OverSeeds {
    mean: f64,
    deviation: f64,
    min: f64,
    max: f64,
}

impl OverSeeds {
    fn of(figure: &Figure, reports: &[Report]) -> Option<Self> {
        let values = || reports.iter().filter_map(figure.of);
        let (count, min, max) = (values().count() as f64, values().reduce(f64::min)?, values().reduce(f64::max)?);
        let mean = min + values().map(|value| value - min).sum::<f64>() / count;
        let squares: f64 = values().map(|value| (value - mean) * (value - mean)).sum();
        Some(Self { mean, deviation: (squares / (count - 1.0).max(1.0)).sqrt(), min, max })
    }
}

pub fn json(cases: &[Case]) -> Value {
    let case = |Case { set, reports, .. }: &Case| {
        let set: Map<_, _> = set.iter().map(|(key, value)| (key.clone(), json!(value))).collect();
        let spread = figures(cases).map(|figure| (figure.key.into(), json!(OverSeeds::of(figure, reports))));
        json!({ "set": set, "spread": spread.collect::<Map<_, _>>(), "runs": reports })
    };
    cases.iter().map(case).collect()
}

/// A line for each case and, with several seeds, the standard deviations on a line below it.
pub fn text(cases: &[Case]) -> String {
    let keys = cases[0].set.iter().map(|(key, _)| key.as_str());
    let heads: Vec<&str> = keys.chain(figures(cases).map(|figure| figure.head)).chain([""]).collect();
    let mut rows = Vec::new();
    for Case { set, reports, .. } in cases {
        let cells = |pick: fn(&Figure, OverSeeds) -> String| {
            figures(cases).map(move |figure| OverSeeds::of(figure, reports).map_or("-".into(), |all| pick(figure, all)))
        };
        let values = set.iter().map(|(_, value)| value.clone());
        rows.push(values.chain(cells(|figure, all| (figure.show)(all.mean))).chain([trouble(reports)]).collect());
        if reports.len() > 1 {
            let deviations = cells(|figure, all| format!("±{}", (figure.show)(all.deviation)));
            rows.push(set.iter().map(|_| String::new()).chain(deviations).chain([String::new()]).collect());
        }
    }
    let free = cases.iter().flat_map(|case| &case.reports).find_map(text::free_links);
    table(&heads, cases[0].set.len(), rows.into_iter()) + &free.map(|line| format!("\n\n{line}")).unwrap_or_default()
}

fn trouble(reports: &[Report]) -> String {
    let stuck = reports.iter().filter(|report| report.stalled.is_some()).count();
    let needed = reports.iter().filter_map(|report| report.behind).map(|behind| behind.smallest_lag.ok_or(())).max();
    match needed {
        _ if stuck > 0 => format!("{stuck} of {} stuck", reports.len()),
        Some(Ok(lag)) => format!("needs lag {lag}"),
        Some(Err(())) => "cannot keep up".into(),
        None => String::new(),
    }
}
