//! The protocols for `score`, `alarm` and `cause`. The network starts from nothing and learns throughout.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;

use destin::sim::pr_auc;
use destin::{AlarmSettings, Outcome};
use ndarray::{Axis, s};

use crate::baselines::{autoregression, mahalanobis, smoothed, z_scores};
use crate::figure::{Figure, each_once};
use crate::measures::{self, peak, spans, vus_pr};
use crate::table::{Table, entries, indexed, json};
use crate::{Result, Variant};

/// For how many rows before and after an incident an alarm belongs to it.
const SLACK: (usize, usize) = (5, 100);

/// What is known about one file.
#[derive(Default, serde::Deserialize)]
#[serde(default)]
pub struct Facts {
    train_rows: usize,
    /// The widest tolerance of VUS-PR.
    window: usize,
    /// The first and last row of each, and the channels to blame.
    incidents: Vec<(usize, usize, Vec<String>)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    VusPr,
    Accuracy,
    PrAuc,
}

/// A file, its labels and what the network made of it.
struct Run {
    table: Table,
    facts: Facts,
    faulty: Vec<bool>,
    scores: Vec<f64>,
    alarms: Vec<usize>,
    /// The cause at the highest score of each incident.
    causes: Vec<String>,
}

pub fn nab(folder: &Path, variant: Variant) -> Result<Vec<Figure>> {
    const SENSITIVITIES: [f32; 3] = [1.0, 2.0, 3.0];
    let mut figures = SENSITIVITIES.map(|sensitivity| Figure {
        // No alarm at all scores 0, and one at the start of every window 100.
        finish: |points| 50.0 + 50.0 * points,
        ..Figure::ratio(format!("NAB at sensitivity {sensitivity}"), [])
    });
    for (file, windows) in json::<BTreeMap<String, Vec<[String; 2]>>>(&folder.join("windows.json"))? {
        let table = Table::read(&folder.join(&file))?;
        let row = |time: &String| {
            table.stamps.iter().position(|stamp| time.starts_with(stamp)).ok_or(format!("{file} has no row at {time}"))
        };
        let windows = windows.iter().map(|[start, end]| Ok(row(start)?..=row(end)?)).collect::<Result<Vec<_>>>()?;
        for (figure, sensitivity) in figures.iter_mut().zip(SENSITIVITIES) {
            let mut settings = AlarmSettings::default();
            settings.sensitivity = sensitivity;
            let results = table.run(variant.of(table.network().alarm(settings)))?;
            figure
                .terms
                .push([measures::nab(alarms(&results).into_iter(), &windows, results.len()), windows.len() as f64]);
        }
    }
    Ok(figures.into())
}

pub fn skab(folder: &Path, variant: Variant) -> Result<Vec<Figure>> {
    let mut files = Vec::new();
    for group in entries(folder)?.iter().filter(|path| path.is_dir()) {
        for file in entries(group)? {
            let mut table = Table::read(&file)?;
            table.take("changepoint")?;
            files.push((table, Facts { train_rows: 400, ..Facts::default() }));
        }
    }
    measure("SKAB", Protocol::PrAuc, files, variant)
}

pub fn set(name: &str, protocol: Protocol, folder: &Path, variant: Variant) -> Result<Vec<Figure>> {
    measure(name, protocol, indexed(folder)?, variant)
}

fn measure(name: &str, protocol: Protocol, files: Vec<(Table, Facts)>, variant: Variant) -> Result<Vec<Figure>> {
    let runs = files.into_iter().map(|(table, facts)| Run::new(table, facts, variant)).collect::<Result<Vec<_>>>()?;
    let mut figures = vec![match protocol {
        Protocol::VusPr => Figure::mean(
            format!("{name}, VUS-PR"),
            runs.iter().map(|run| vus_pr(&run.scores, &run.faulty, run.facts.window)),
        ),
        Protocol::Accuracy => {
            Figure::mean(format!("{name}, accuracy"), runs.iter().map(|run| run.peaks_at_fault().into()))
        }
        Protocol::PrAuc => {
            let distances: Vec<_> = runs.iter().map(Run::frozen_distances).collect();
            let baseline =
                |rate| each_once(runs.iter().zip(&distances).map(|(run, it)| run.pr_auc(&smoothed(it, rate))));
            let ours = Figure::mean(format!("{name}, PR-AUC"), runs.iter().map(|run| run.pr_auc(&run.scores)));
            Figure { baselines: [1.0, 0.3, 0.05].map(baseline).into(), ..ours }
        }
    }];
    if runs.iter().any(|run| !run.causes.is_empty()) {
        let baselines = vec![runs.iter().map(|run| run.blames(&run.furthest_channels())).collect()];
        let ours = Figure::ratio(format!("{name}, right cause"), runs.iter().map(|run| run.blames(&run.causes)));
        figures.push(Figure { baselines, ..ours });
    }
    let counts: Vec<_> = runs.iter().map(Run::count_alarms).collect();
    let f1 = |[found, incidents, wrong, _]: [f64; 4]| {
        let judged = found + incidents + wrong;
        if judged > 0.0 { [2.0 * found / judged, 1.0] } else { [0.0; 2] }
    };
    figures.extend([
        Figure::ratio(format!("{name}, incidents found"), counts.iter().map(|count| [count[0], count[1]])),
        Figure::ratio(format!("{name}, {FALSE_ALARMS}"), counts.iter().map(|count| [count[2], count[3] / 1e4])),
        Figure::ratio(format!("{name}, {F1}"), counts.into_iter().map(f1)),
    ]);
    Ok(figures)
}

pub const F1: &str = "alarm F1";
pub const FALSE_ALARMS: &str = "false alarms in 10,000 rows";

fn alarms(results: &[Outcome]) -> Vec<usize> {
    (0..results.len()).filter(|&row| results[row].alarm).collect()
}

impl Run {
    fn new(mut table: Table, facts: Facts, variant: Variant) -> Result<Self> {
        let faulty = table.take("anomaly")?.iter().map(|&flag| flag == 1.0).collect();
        let results = table.run(variant.of(table.network()))?;
        let scores: Vec<f64> = results.iter().map(|result| result.score.max(0.0).into()).collect();
        let cause = |&(first, last, _): &(usize, usize, _)| {
            results[first + peak(scores[first..=last].iter().copied())].cause().map_or("", |cause| cause.channel).into()
        };
        let causes = facts.incidents.iter().map(cause).collect();
        Ok(Self { table, facts, faulty, scores, alarms: alarms(&results), causes })
    }

    fn pr_auc(&self, scores: &[f64]) -> f64 {
        let train = self.facts.train_rows;
        pr_auc(&scores[train..], &self.faulty[train..]).unwrap_or(f64::NAN)
    }

    fn peaks_at_fault(&self) -> bool {
        let guess = self.facts.train_rows + peak(self.scores[self.facts.train_rows..].iter().copied());
        spans(&self.faulty).iter().any(|span| {
            let slack = span.clone().count().max(100);
            (span.start().saturating_sub(slack)..=span.end() + slack).contains(&guess)
        })
    }

    fn frozen_distances(&self) -> Vec<f64> {
        let (values, train) = (&self.table.filled(), self.facts.train_rows);
        if values.ncols() > 1 {
            return mahalanobis(values, train);
        }
        (autoregression(values.column(0), train) - values.column(0)).abs().to_vec()
    }

    /// The channel with the largest running z-score in each incident.
    fn furthest_channels(&self) -> Vec<String> {
        let z = z_scores(&self.table.filled());
        let furthest = |&(first, last, _): &(usize, usize, _)| {
            self.table.names[peak(z.slice(s![first..=last, ..]).fold_axis(Axis(0), 0.0, |a, b| b.max(*a)))].clone()
        };
        self.facts.incidents.iter().map(furthest).collect()
    }

    fn blames(&self, causes: &[String]) -> [f64; 2] {
        let right = self.facts.incidents.iter().zip(causes).filter(|((.., guilty), cause)| guilty.contains(cause));
        [right.count() as f64, causes.len() as f64]
    }

    /// After training: the incidents with an alarm, all incidents, the false alarms and the healthy rows.
    fn count_alarms(&self) -> [f64; 4] {
        let train = self.facts.train_rows;
        let widened = |span: RangeInclusive<usize>| span.start().saturating_sub(SLACK.0)..=span.end() + SLACK.1;
        let incidents: Vec<_> =
            spans(&self.faulty).into_iter().filter(|span| *span.end() >= train).map(widened).collect();
        let alarms = self.alarms.iter().filter(|&&row| row >= train);
        let found = incidents.iter().filter(|span| alarms.clone().any(|row| span.contains(row))).count();
        let wrong = alarms.filter(|row| !incidents.iter().any(|span| span.contains(row))).count();
        [found, incidents.len(), wrong, self.faulty[train..].iter().filter(|&&is| !is).count()]
            .map(|count| count as f64)
    }
}
