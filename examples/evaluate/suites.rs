//! Each data set's protocol. The network always starts from nothing and learns throughout.

use std::collections::BTreeMap;
use std::path::Path;

use destin::Outcome;
use ndarray::{Array1, Axis, s};

use crate::baselines::{autoregression, mahalanobis, z_scores};
use crate::measures::{self, mean, nmi, peak, pr_auc};
use crate::table::{Table, entries, json};
use crate::{Result, Variant};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Suite {
    Nab,
    Skab,
    Smd,
    Asd,
    Forecast,
    Activity,
}

pub struct Figure {
    pub name: String,
    pub value: f64,
    /// NaN where none is computed.
    pub baseline: f64,
    pub decimals: usize,
}

/// What is known about one run of a machine.
#[derive(serde::Deserialize)]
struct Run {
    train_rows: usize,
    /// The first and last row of each, and the channels to blame.
    incidents: Vec<(usize, usize, Vec<String>)>,
}

impl Suite {
    pub fn measure(self, folder: &Path, variant: Variant) -> Result<Vec<Figure>> {
        match self {
            Self::Nab => nab(&folder.join("nab"), variant),
            Self::Skab => faults("SKAB", pumps(&folder.join("skab"))?, variant),
            Self::Smd => faults("SMD", servers(&folder.join("smd"))?, variant),
            Self::Asd => faults("ASD", servers(&folder.join("asd"))?, variant),
            Self::Forecast => forecast(folder, variant),
            Self::Activity => activity(&folder.join("activity"), variant),
        }
    }
}

fn figure(name: impl Into<String>, value: f64, baseline: f64) -> Figure {
    Figure { name: name.into(), value, baseline, decimals: 3 }
}

fn nab(folder: &Path, variant: Variant) -> Result<Vec<Figure>> {
    let (mut points, mut anomalies) = (0.0, 0.0);
    for (file, windows) in json::<BTreeMap<String, Vec<[String; 2]>>>(&folder.join("windows.json"))? {
        let table = Table::read(&folder.join(&file))?;
        let row = |time: &String| {
            table.stamps.iter().position(|stamp| time.starts_with(stamp)).ok_or(format!("{file} has no row at {time}"))
        };
        let windows = windows.iter().map(|[start, end]| Ok(row(start)?..=row(end)?)).collect::<Result<Vec<_>>>()?;
        let results = table.run(&mut variant.of(table.network()).sequential()?)?;
        points += measures::nab((0..results.len()).filter(|&row| results[row].alarm), &windows, results.len());
        anomalies += windows.len() as f64;
    }
    // No alarm at all scores 0, and one at the start of every window 100.
    Ok(vec![Figure { decimals: 1, ..figure("NAB, standard profile", 50.0 + 50.0 * points / anomalies, f64::NAN) }])
}

fn pumps(folder: &Path) -> Result<Vec<(Table, Run)>> {
    let mut runs = Vec::new();
    for group in entries(folder)?.iter().filter(|path| path.is_dir()) {
        for file in entries(group)? {
            let mut table = Table::read(&file)?;
            table.take("changepoint")?;
            runs.push((table, Run { train_rows: 400, incidents: Vec::new() }));
        }
    }
    Ok(runs)
}

fn servers(folder: &Path) -> Result<Vec<(Table, Run)>> {
    let index: BTreeMap<String, Run> = json(&folder.join("index.json"))?;
    index.into_iter().map(|(name, run)| Ok((Table::read(&folder.join(name + ".csv.gz"))?, run))).collect()
}

fn faults(name: &str, runs: Vec<(Table, Run)>, variant: Variant) -> Result<Vec<Figure>> {
    let (mut areas, mut blames) = (Vec::new(), Vec::new());
    for (mut table, Run { train_rows, incidents }) in runs {
        let faulty: Vec<bool> = table.take("anomaly")?.iter().map(|&flag| flag == 1.0).collect();
        let results = table.run(&mut variant.of(table.network()).sequential()?)?;
        let scores: Vec<f64> = results.iter().map(|result| result.score.into()).collect();
        let [smoothed, distances] = mahalanobis(&table.values, train_rows);
        areas.push([&scores, &smoothed, &distances].map(|scores| pr_auc(&scores[train_rows..], &faulty[train_rows..])));

        let deviations = z_scores(&table.values);
        for (first, last, guilty) in incidents {
            let cause = results[first + peak(scores[first..=last].iter().copied())].cause();
            let furthest = peak(deviations.slice(s![first..=last, ..]).fold_axis(Axis(0), 0.0, |a, b| b.max(*a)));
            let blamed = [cause.map_or("", |cause| cause.channel), &table.names[furthest]];
            blames.push(blamed.map(|channel| f64::from(guilty.iter().any(|name| name == channel))));
        }
    }
    let [ours, smoothed, plain] = means(&areas);
    let mut figures = vec![figure(format!("{name}, PR-AUC"), ours, smoothed.max(plain))];
    if !blames.is_empty() {
        let [ours, theirs] = means(&blames);
        figures.push(figure(format!("{name}, right cause"), ours, theirs));
    }
    Ok(figures)
}

/// Skill compares the absolute error over the second half of a file with that of repeating the last value.
fn forecast(folder: &Path, variant: Variant) -> Result<Vec<Figure>> {
    let mut tables: Vec<Table> = servers(&folder.join("asd"))?.into_iter().take(2).map(|run| run.0).collect();
    tables.iter_mut().try_for_each(|table| table.take("anomaly").map(drop))?;
    tables.push(Exercises::read(&folder.join("activity/test.csv.gz"))?.table);
    let mut logarithms = Vec::new();
    for mut table in tables {
        table.truncate(30_000);
        let results = table.run(&mut variant.of(table.network().forecast()).sequential()?)?;
        let (half, end) = (results.len() / 2, results.len() - 1);
        for (channel, series) in table.values.columns().into_iter().enumerate() {
            let error = |guesses: Array1<f64>| (guesses - series.slice(s![half..])).abs().sum();
            let repeating = error(series.slice(s![half - 1..end]).to_owned());
            let ours = results[half - 1..end].iter().map(|result| result.forecast()[channel]).collect();
            if repeating > 0.0 {
                logarithms.push(
                    [ours, autoregression(series, half)].map(|guesses| (error(guesses) / repeating).max(1e-3).ln()),
                );
            }
        }
    }
    let [ours, theirs] = means(&logarithms).map(|logarithm| 1.0 - logarithm.exp());
    Ok(vec![figure("forecast skill", ours, theirs)])
}

/// Recordings of people, with each row's exercise and whether it counts.
struct Exercises {
    table: Table,
    classes: Array1<u16>,
    scored: Array1<f64>,
}

impl Exercises {
    fn read(path: &Path) -> Result<Self> {
        let mut table = Table::read(path)?;
        Ok(Self { classes: table.take("activity")?.mapv(|class| class as u16), scored: table.take("scored")?, table })
    }
}

/// One pass gives every figure, since labels change nothing but the predicted class.
fn activity(folder: &Path, variant: Variant) -> Result<Vec<Figure>> {
    let (known, new) = (Exercises::read(&folder.join("train.csv.gz"))?, Exercises::read(&folder.join("test.csv.gz"))?);
    let mut network = variant.of(known.table.network().classify()).sequential()?;
    network.process(known.table.frames().labels(known.classes.iter().map(|class| Some(class.to_string()))))?;
    let results = new.table.run(&mut network)?;
    let scored: Vec<(&Outcome, u16)> =
        (0..results.len()).filter(|&row| new.scored[row] == 1.0).map(|row| (&results[row], new.classes[row])).collect();
    let accuracy = mean(scored.iter().map(|(result, class)| f64::from(result.label == Some(class.to_string().into()))));
    let regimes: Vec<(u16, u16)> = scored.iter().map(|(result, class)| (result.state, *class)).collect();
    let surprise = mean(results.iter().map(|result| result.surprise.into()));
    let figures = [("accuracy", accuracy), ("regime NMI", nmi(&regimes)), ("surprise, nats a row", surprise)];
    Ok(figures.map(|(name, value)| figure(format!("activity, {name}"), value, f64::NAN)).into())
}

fn means<const N: usize>(rows: &[[f64; N]]) -> [f64; N] {
    std::array::from_fn(|column| mean(rows.iter().map(|row| row[column])))
}
