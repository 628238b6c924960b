//! The latest rows, in full.

use destin::{Moment, Outcome, Time};

use crate::results::spell;

/// What the page draws of one result.
#[derive(Default)]
pub struct Row {
    pub number: u64,
    pub time: Option<Time>,
    /// Its time as the input wrote it, or nothing.
    pub stamp: String,
    pub state: u16,
    pub is_doubtful: bool,
    pub score: f64,
    pub values: Vec<f64>,
    /// The forecast of each channel between the ends of its band, if there are forecasts.
    pub forecasts: Vec<f64>,
    /// During an incident, what was expected of the columns behind the score.
    pub expected: Vec<(usize, f64)>,
}

/// A time as the results have it.
pub fn written(stamp: &str, time: Option<Time>) -> Option<String> {
    if stamp.is_empty() { time.map(spell) } else { Some(super::embed::clip(stamp)) }
}

/// A ring in which a row is written over the oldest, in place.
pub struct Rows {
    rows: Vec<Row>,
    newest: usize,
    limit: usize,
    /// For each channel, the row at which it last went missing and its stamp. Its silence is an incident only much later.
    missing: Vec<(u64, String)>,
}

impl Rows {
    pub fn new(limit: usize) -> Self {
        Self { rows: Vec::new(), newest: 0, limit: limit.max(2), missing: Vec::new() }
    }

    pub fn push(&mut self, result: &Outcome, stamp: Option<&str>, names: &[String]) {
        let before = self.newest;
        if self.rows.len() < self.limit {
            self.rows.push(Row::default());
        }
        self.newest = if before + 1 < self.rows.len() { before + 1 } else { 0 };
        let row = &mut self.rows[self.newest];
        (row.number, row.time, row.state) = (result.row, result.time, result.state);
        row.stamp.clear();
        row.stamp.push_str(stamp.unwrap_or_default());
        row.is_doubtful = !result.is_trustworthy();
        // A network that knows nothing yet is surprised by everything, which would dwarf the real peaks.
        row.score = if result.warm { result.score.into() } else { f64::NAN };
        row.values.clear();
        // An image's pixels are no named channels.
        if !names.is_empty() {
            row.values.extend_from_slice(&result.values());
        }
        row.forecasts.clear();
        for (column, &forecast) in result.forecast().iter().enumerate().take(names.len()) {
            let [low, high] = result.band().map(|ends| ends.get(column).copied().unwrap_or(f64::NAN));
            row.forecasts.extend([low, forecast, high]);
        }
        row.expected.clear();
        if !result.incidents().is_empty() {
            let causes = result.causes().into_iter().filter(|cause| cause.expected.is_finite());
            let column = |channel| names.iter().position(|name| name == channel);
            row.expected.extend(causes.filter_map(|cause| Some((column(cause.channel)?, cause.expected))));
        }
        if !row.values.iter().fold(true, |all, value| all & value.is_finite()) {
            row.values.iter_mut().filter(|value| value.is_infinite()).for_each(|value| *value = f64::NAN);
            self.note_missing(before);
        }
    }

    fn note_missing(&mut self, before: usize) {
        let (row, before) = (&self.rows[self.newest], &self.rows[before].values);
        self.missing.resize(row.values.len(), (u64::MAX, String::new()));
        for ((missing, value), before) in self.missing.iter_mut().zip(&row.values).zip(before) {
            if value.is_nan() && !before.is_nan() {
                missing.0 = row.number;
                missing.1.clone_from(&row.stamp);
            }
        }
    }

    pub fn last(&self) -> Option<&Row> {
        self.rows.get(self.newest)
    }

    /// Those that are held, from row `first` on.
    pub fn since(&self, first: u64) -> impl Iterator<Item = &Row> {
        let (later, earlier) = self.rows.split_at(self.rows.len().min(self.newest + 1));
        [earlier, later].into_iter().flat_map(move |rows| &rows[rows.partition_point(|row| row.number < first)..])
    }

    /// The time of a moment of an incident, as the input wrote it.
    pub fn written(&self, moment: &Moment) -> Option<String> {
        let held = self.since(moment.row).next().map(|row| (row.number, &row.stamp));
        let mut known = held.into_iter().chain(self.missing.iter().map(|(row, stamp)| (*row, stamp)));
        let stamp = known.find(|&(row, _)| row == moment.row).map(|(_, stamp)| stamp.as_str());
        written(stamp.or(moment.stamp.as_deref()).unwrap_or_default(), moment.time)
    }
}
