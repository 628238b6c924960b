//! The rest of a pipe, which stops with a message where it shows what its start did not and a file would have.

use super::series::{Candidates, Hint, numbered_series};
use super::survey::Survey;
use crate::io::cell::names::numbered;
use crate::io::error::quoted;
use crate::io::table::order::{Direction, SAVE_TO_A_FILE};
use crate::io::table::record::{Format, Record, Records};
use crate::io::table::times::TimeReader;
use crate::io::{Error, Result};

/// Columns that are unlikely to tell series apart are watched for this many rows.
const ROWS_FOR_UNLIKELY: usize = 1024;

pub(crate) struct Watched {
    rest: Records,
    times: TimeReader,
    candidates: Candidates,
    /// The columns that tell series apart, as the first rows decided.
    series: Vec<usize>,
    first_rows: usize,
    /// That of the first series.
    direction: Direction,
    /// `None` once it has seen enough.
    survey: Option<Survey>,
    numbers: Vec<Survey>,
}

impl Watched {
    pub fn new(
        rest: Records,
        times: TimeReader,
        candidates: Candidates,
        series: Vec<usize>,
        first_rows: usize,
    ) -> Self {
        let survey = Some(candidates.survey(Hint::State));
        let numbers = if series.is_empty() { candidates.number_surveys() } else { Vec::new() };
        Self { rest, times, candidates, series, first_rows, direction: Direction::default(), survey, numbers }
    }
}

impl Format for Watched {
    fn next(&mut self, record: &mut Record, wait: bool) -> Result<bool> {
        if !self.rest.next(record, wait)? {
            return Ok(false);
        }
        let Some(survey) = &mut self.survey else { return Ok(true) };
        let (runs, time) = (survey.runs(), self.times.nanos(record)?);
        let has_seen_enough =
            survey.rows == ROWS_FOR_UNLIKELY && self.candidates.columns.iter().all(|&(hint, _)| hint > Hint::Unknown);
        self.numbers.retain_mut(|numbers| numbers.add(record, time).is_some() && numbers.rows <= ROWS_FOR_UNLIKELY);
        let Some(group) = survey.add(record, time).filter(|_| !has_seen_enough && !survey.is_full()) else {
            self.survey = None;
            return Ok(true);
        };
        if group == 0 && !self.series.is_empty() {
            self.direction.check(time, record.line)?;
        }
        // At powers of two, judging costs no more than reading.
        let is_due = survey.runs() > runs && runs.is_power_of_two() || survey.rows.is_power_of_two();
        if is_due
            && survey.rows > self.first_rows
            && let Some(column) = self
                .candidates
                .choose(survey)
                .into_iter()
                .chain(numbered_series(&self.numbers))
                .find(|column| !self.series.contains(column))
        {
            let name = quoted(
                Some(self.rest.names[column].clone())
                    .filter(|name| !name.is_empty())
                    .unwrap_or_else(|| numbered(column + 1)),
            );
            let fix = "name it with --series, leave it out with --ignore, or save the input to a file first";
            return Err(Error::at(record.line, format!("column {name} turns out to tell series apart; {fix}")));
        }
        if survey.groups[group].starts_over && survey.groups[group].rows == 1 {
            let (ids, _) = survey.project(&self.series);
            let (assets, _) = survey.project(self.candidates.by.as_slice());
            if !ids[..group].contains(&ids[group]) && assets[..group].contains(&assets[group]) {
                return Err(Error::at(record.line, format!("one series is listed after another; {SAVE_TO_A_FILE}")));
            }
        }
        Ok(true)
    }
}
