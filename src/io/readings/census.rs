//! Finds the series of a table and their channels: in the whole of a file, or at the start of a pipe.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, SystemTime};

use super::keyed::{ValueColumns, extend_name};
use super::series::{Candidates, Hint, numbered_series};
use super::survey::Survey;
use crate::Time;
use crate::io::cell::text::{decode, spelling_key};
use crate::io::error::too_many_channels;
use crate::io::table::order::Order;
use crate::io::table::record::{Record, Records};
use crate::io::table::times::TimeReader;
use crate::io::{MAX_COLUMNS, Result};

/// The most rows of a pipe that are held back while its series are being found.
const MAX_HELD: usize = 4 * MAX_COLUMNS;
/// A pipe waits no longer for a slow series than it takes the fastest to report this often.
const MAX_REPEATS: usize = 100;
/// It waits for at most this many different times: for a column that is named like a series, and for any other.
const MAX_STEPS: (usize, usize) = (1000, 16);
/// The start of a file shows which columns are worth following through the whole of it.
const SAMPLE_ROWS: usize = 1000;

pub(crate) struct Census {
    pub survey: Survey,
    /// Whether a pipe starts with a date that is long past, and so is an export with an end.
    pub is_history: bool,
    values: ValueColumns,
    /// For each group of the survey, whether each value column has had a reading.
    has_readings: Vec<Vec<bool>>,
}

impl Census {
    pub fn new(candidates: &Candidates, values: &ValueColumns) -> Self {
        Self {
            survey: candidates.survey(Hint::State),
            is_history: false,
            values: values.clone(),
            has_readings: Vec::new(),
        }
    }

    /// Returns the row's group, unless there are too many.
    pub fn add(&mut self, record: &Record, time: i64) -> Option<usize> {
        let group = self.survey.add(record, time)?;
        if group == self.has_readings.len() {
            self.has_readings.push(vec![false; self.values.columns.len()]);
        }
        for (index, has) in self.has_readings[group].iter_mut().enumerate().filter(|(_, has)| !**has) {
            *has = self.values.has_reading(record, index);
        }
        Some(group)
    }

    /// Drops the candidates that the start of a file rules out, which spares most files a second reading, and adds a column
    /// of numbers that it shows to tell series apart.
    pub fn narrow(candidates: &mut Candidates, records: &mut Records, mut times: TimeReader) {
        let (mut survey, mut numbers) = (candidates.survey(Hint::State), candidates.number_surveys());
        while survey.rows < SAMPLE_ROWS
            && let Some(row) = records.peek(survey.rows)
            && let Ok(time) = times.nanos(row)
        {
            numbers.iter_mut().chain([&mut survey]).for_each(|survey| _ = survey.add(row, time));
        }
        let chosen = candidates.choose(&survey);
        // Thousands of series would also have a new value in each row, but at few times.
        let is_unique = |column| 2 * survey.project(&[column]).1 > survey.rows && 2 * survey.steps > survey.rows;
        candidates.columns.retain(|&(hint, column)| match hint {
            Hint::Certain | Hint::Named => true,
            Hint::Unknown | Hint::RowId => !is_unique(column),
            Hint::State | Hint::Number => chosen.contains(&column),
        });
        if let Some(column) = numbered_series(&numbers).filter(|_| chosen.is_empty()) {
            candidates.columns.insert(0, (Hint::Certain, column));
        }
    }

    /// Reads the whole of a file. A bad line ends that, and is left for the second reading to report.
    pub fn of_file(
        candidates: &mut Candidates,
        values: &ValueColumns,
        open: impl Fn() -> Result<(Records, TimeReader)>,
    ) -> Result<Self> {
        'again: loop {
            let ((mut records, mut times), mut record) = (open()?, Record::default());
            let mut census = Self::new(candidates, values);
            while let Ok(true) = records.next(&mut record, true)
                && let Ok(time) = times.nanos(&record)
            {
                if census.add(&record, time).is_none() {
                    // A column of serial numbers or remarks has made a group of each row.
                    let variety = |&(_, column): &(Hint, usize)| census.survey.project(&[column]).1;
                    let worst = candidates
                        .columns
                        .iter()
                        .copied()
                        .max_by_key(variety)
                        .filter(|&(hint, _)| hint > Hint::Certain);
                    let worst = worst.ok_or_else(too_many_channels)?;
                    candidates.columns.retain(|&other| other != worst);
                    continue 'again;
                }
            }
            return Ok(census);
        }
    }

    /// Looks ahead in a pipe until each series has reported twice: any other as fast as the slowest has been heard by then.
    pub fn of_pipe(
        candidates: &Candidates,
        values: &ValueColumns,
        records: &mut Records,
        mut times: TimeReader,
        waits: bool,
    ) -> Self {
        let mut census = Self::new(candidates, values);
        let mut parts = [Hint::Named, Hint::Unknown].map(|least| (candidates.survey(least), 0));
        while census.survey.rows < MAX_HELD
            && let Some(row) = records.peek(census.survey.rows)
            && let Ok(time) = times.nanos(row)
        {
            let mut waiting = false;
            for ((survey, heard_once), max_steps) in parts.iter_mut().zip([MAX_STEPS.0, MAX_STEPS.1]) {
                let rows = survey.add(row, time).map_or(0, |group| survey.groups[group].rows);
                *heard_once = *heard_once + usize::from(rows == 1) - usize::from(rows == 2);
                let steps = if times.has_times() { survey.steps } else { survey.rows * MAX_STEPS.1 };
                waiting |= !survey.columns.is_empty()
                    && (*heard_once > 0 || steps == 0)
                    && steps < max_steps
                    && rows < MAX_REPEATS;
            }
            // Columns that change between rows of different times take longer to judge.
            let (named, all) = (&parts[0].0, &parts[1].0);
            waiting |= all.groups.len() > named.groups.len() && all.steps + 1 == all.rows && all.steps < MAX_STEPS.1;
            // An export that starts with one series alone may have others behind it.
            census.is_history = is_history(time);
            let is_export = candidates.value.is_some() && parts[0].0.groups.len() == 1 && census.is_history;
            if census.add(row, time).is_none() || census.starts_over() || !waits || !(waiting || is_export) {
                break;
            }
        }
        census
    }

    fn starts_over(&self) -> bool {
        self.survey.groups.last().is_some_and(|group| group.starts_over)
    }

    /// How the rows lie, unless they are in the order of time already.
    pub fn order(&self, series: &[usize]) -> Option<Order> {
        let Survey { groups, rows, steps_back, steps_forward, .. } = &self.survey;
        let series_of = self.series_ids(series);
        let count = series_of.iter().collect::<HashSet<_>>().len();
        let mut seen = HashSet::new();
        let starts_over = groups.iter().zip(&series_of).any(|(group, id)| seen.insert(id) && group.starts_over);
        let one_after_another = count > 1 && self.survey.runs() == count && *rows >= 2 * count;
        if *steps_back > 8 * steps_forward {
            Some(Order::Backward)
        } else if 8 * steps_back > *rows {
            Some(Order::Shuffled)
        } else {
            (starts_over || one_after_another).then_some(Order::Forward)
        }
    }

    /// For each group its name, and the group that stands for its series. Names that differ only in their spelling are one
    /// series, unless they report at the same time.
    fn series(&self, series: &[usize]) -> (Vec<String>, Vec<usize>) {
        let name = |group: usize| {
            let mut name = String::new();
            series.iter().for_each(|&column| extend_name(&mut name, self.survey.cell(group, column)));
            name
        };
        let names: Vec<_> = (0..self.survey.groups.len()).map(name).collect();
        let (mut families, mut members) = (HashMap::new(), HashMap::new());
        let ids = |(group, name): (usize, &String)| {
            (*families.entry(spelling_key(name)).or_insert(group), *members.entry(name.clone()).or_insert(group))
        };
        let ids: Vec<_> = names.iter().enumerate().map(ids).collect();
        let distinct = if families.len() < members.len() { self.survey.simultaneous(&ids) } else { HashSet::new() };
        (names, ids.iter().map(|&(family, member)| if distinct.contains(&family) { member } else { family }).collect())
    }

    /// For each group, a number below that of the groups, which it shares with the others of its series.
    pub fn series_ids(&self, series: &[usize]) -> Vec<usize> {
        self.series(series).1
    }

    /// A channel for each series and each column in use that has had a reading of it, with its asset under a column `by`.
    pub fn channels(
        &self,
        series: &[usize],
        by: Option<usize>,
        is_used: impl Fn(usize) -> bool,
    ) -> Vec<(String, String)> {
        let ((names, ids), mut seen, mut channels) = (self.series(series), HashSet::new(), Vec::new());
        for (group, (&id, has_readings)) in ids.iter().zip(&self.has_readings).enumerate() {
            let asset = by.map_or(&[][..], |by| self.survey.cell(group, by));
            for ((at, column), _) in self.values.columns.iter().zip(has_readings).filter(|(_, has)| **has) {
                let mut name = names[id].clone();
                extend_name(&mut name, column.as_bytes());
                if is_used(*at) && !name.is_empty() && seen.insert((asset, id, at)) {
                    channels.push((decode(asset).into_owned(), name));
                }
            }
        }
        channels
    }
}

/// Whether a time is a date, and more than a day ago.
fn is_history(time: i64) -> bool {
    const YEAR_2000: i64 = 946_684_800_000_000_000;
    (YEAR_2000..Time::from(SystemTime::now() - Duration::from_secs(86_400)).0).contains(&time)
}
