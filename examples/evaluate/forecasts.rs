//! The protocols for forecasts, on the second half of each file.

use std::path::Path;

use ndarray::{ArrayView1, s};

use crate::baselines::autoregression;
use crate::faults::Facts;
use crate::figure::Figure;
use crate::regimes::Exercises;
use crate::table::{Table, indexed};
use crate::{Result, Variant};

#[derive(serde::Deserialize)]
struct Season {
    /// The rows of a day.
    day: usize,
}

/// One row ahead, beside repeating the last value.
pub fn next(folder: &Path, variant: Variant) -> Result<Vec<Figure>> {
    let mut tables: Vec<Table> =
        indexed::<Facts>(&folder.join("asd"))?.into_iter().take(2).map(|file| file.0).collect();
    tables.iter_mut().try_for_each(|table| table.take("anomaly").map(drop))?;
    tables.push(Exercises::read(&folder.join("activity/test.csv.gz"))?.table);
    let mut figure = Figure { baselines: vec![Vec::new()], ..skill("skill one row ahead") };
    for mut table in tables {
        table.truncate(30_000);
        let (results, mut ratios) = (table.run(variant.of(table.network().forecast()))?, [Vec::new(), Vec::new()]);
        for (channel, series) in table.values.columns().into_iter().enumerate() {
            let (repeating, linear) = (error(series, |row| series[row - 1]), autoregression(series, series.len() / 2));
            if repeating > 0.0 {
                ratios[0].push(error(series, |row| results[row - 1].forecast()[channel]) / repeating);
                ratios[1].push(error(series, |row| linear[row]) / repeating);
            }
        }
        figure.terms.push(logarithms(&ratios[0]));
        figure.baselines[0].push(logarithms(&ratios[1]));
    }
    Ok(vec![figure])
}

/// Six hours and a day ahead, beside the best of four naive forecasts.
pub fn horizon(folder: &Path, variant: Variant) -> Result<Vec<Figure>> {
    let (mut figure, mut bands) =
        (skill("skill six hours and a day ahead"), Figure::ratio("bands that hold 85 to 95%", []));
    for (table, Season { day }) in indexed(folder)? {
        let (mut ratios, mut sound) = (Vec::new(), 0);
        for lead in [day / 4, day] {
            let results = table.run(variant.of(table.network().horizon(lead as u32)))?;
            for (channel, series) in table.values.columns().into_iter().enumerate() {
                let weeks = error(series, |row| {
                    let mut past = [1, 2, 3, 4].map(|weeks| series[row - 7 * day * weeks]);
                    past.sort_by(f64::total_cmp);
                    past[1].midpoint(past[2])
                });
                let naive = [lead, day, 7 * day]
                    .map(|back| error(series, |row| series[row - back]))
                    .into_iter()
                    .fold(weeks, f64::min);
                ratios.push(error(series, |row| results[row - lead].forecast()[channel]) / naive);
                let rows = series.len() / 2..series.len();
                let held = rows.clone().filter(|&row| {
                    let [low, high] = results[row - lead].band().map(|end| end[channel]);
                    (low..=high).contains(&series[row])
                });
                sound += u32::from((0.85..=0.95).contains(&(held.count() as f64 / rows.len() as f64)));
            }
        }
        figure.terms.push(logarithms(&ratios));
        bands.terms.push([sound.into(), ratios.len() as f64]);
    }
    Ok(vec![figure, bands])
}

/// One less the geometric mean of relative errors.
fn skill(name: &str) -> Figure {
    Figure { finish: |logarithm| 1.0 - logarithm.exp(), ..Figure::ratio(name, []) }
}

fn logarithms(ratios: &[f64]) -> [f64; 2] {
    [ratios.iter().map(|ratio| ratio.max(1e-3).ln()).sum(), ratios.len() as f64]
}

fn error(series: ArrayView1<'_, f64>, guess: impl Fn(usize) -> f64) -> f64 {
    let half = series.len() / 2;
    (half..).zip(series.slice(s![half..])).map(|(row, value)| (guess(row) - value).abs()).sum()
}
