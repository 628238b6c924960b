//! Each regime's part in the rows that the page shows.

use destin::Regime;
use destin::readout::Regimes;
use serde::Serialize;

/// The commonest regimes are described, on the first of the channels.
const REGIMES: usize = 24;
const CHANNELS: usize = 40;

/// A [`Regime`] as the page reads it.
#[derive(Serialize)]
pub struct Described {
    state: u16,
    share: f64,
    visits: u64,
    rows: f64,
    seconds: Option<f64>,
    /// By column.
    typical: Vec<(usize, f64)>,
}

pub fn describe(regimes: &Regimes, columns: &[usize]) -> Vec<Described> {
    let described = |Regime { state, share, visits, rows, duration, typical, .. }: Regime| {
        let typical = columns.iter().take(CHANNELS).filter_map(|&column| Some((column, *typical.get(column)?)));
        let seconds = duration.map(|duration| duration.as_secs_f64());
        Described { state, share, visits, rows, seconds, typical: typical.collect() }
    };
    regimes.describe().into_iter().take(REGIMES).map(described).collect()
}
