//! Decides which columns tell series apart, as `device` does in `time,device,temp`.

use super::survey::{Changes, Survey};
use crate::io::Options;
use crate::io::cell::names::{self, Meaning};
use crate::io::cell::number::is_number;
use crate::io::cell::text::decode;
use crate::io::table::layout::{AS_ASKED, Layout, ROW_ID, Role};
use crate::io::table::record::Records;
use crate::stream::name_key;

/// What a column's name and first cell suggest, from the surest to the least likely.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Hint {
    /// The user has said so, or it names the channel in a table with one reading to a row.
    Certain,
    /// `device`, `host`: any second value is a second series.
    Named,
    Unknown,
    /// Probably the row's own id.
    RowId,
    /// `status`, `activity`: probably what one series goes through.
    State,
    /// A channel of whole numbers.
    Number,
}

/// Only this many channels of whole numbers, from the left, are looked at.
const MAX_NUMBERS: usize = 4;

#[derive(Clone)]
pub(crate) struct Candidates {
    /// In the order of their hints.
    pub columns: Vec<(Hint, usize)>,
    /// The columns with [`Hint::Number`]. Each is surveyed alone, since together they would make a group of every row.
    pub numbers: Vec<usize>,
    value_columns: Vec<usize>,
    /// The column of values, in a table with one reading to a row.
    pub value: Option<usize>,
    /// The columns that say what is measured.
    quantities: Vec<usize>,
    known: Vec<String>,
    /// The column of assets. Beside any other candidate it is one too, so that those are judged within each asset.
    pub by: Option<usize>,
}

impl Candidates {
    pub fn new(layout: &Layout, records: &Records, options: &Options, has_times: bool) -> Self {
        let (first, names, roles) = (records.first(), &records.names, &layout.roles);
        let free = || (0..names.len()).filter(|&at| !matches!(roles[at], Role::Time | Role::Label | Role::Asset));
        let is_unnamed_long = !records.has_header && roles[..] == [Role::Time, Role::Text, Role::Channel];
        let channel = free().find(|&at| roles[at] != AS_ASKED && names::is_channel_column(&names[at]));
        // Home automation calls the value `state`, which beside other numbers is a status.
        let is_only_number =
            |at: usize| layout.positions(Role::Channel).all(|other| other == at || !is_number(first.get(other)));
        let value = free().find(|&at| names::is_value_column(&names[at]));
        let value = value.or_else(|| free().find(|&at| name_key(&names[at]) == "state" && is_only_number(at)));
        let (channel, value) = if is_unnamed_long { Some((1, 2)) } else { channel.zip(value) }.unzip();

        let has_values = |at: usize| value.is_some() || layout.positions(Role::Channel).any(|other| other != at);
        let hint = |at: usize| {
            let (name, cell) = (&names[at], first.get(at));
            let is_whole = cell.iter().all(u8::is_ascii_digit);
            let is_named = names::is_series_column(name);
            Some(match roles[at] {
                Role::Series => Hint::Certain,
                _ if Some(at) == channel && has_times => Hint::Certain,
                _ if Some(at) == value || layout.is_chosen[at] || !options.series.is_empty() || !has_values(at) => {
                    None?
                }
                // A whole number under `sensor` may be a reading, but not one under `sensor_id`.
                Role::Channel if is_named && is_whole && !cell.is_empty() && Some(at) != channel => Hint::Unknown,
                Role::Channel if name_key(name) == "unit" && is_whole && !cell.is_empty() => Hint::Unknown,
                _ if is_named && (is_whole || !is_number(cell)) => Hint::Named,
                ROW_ID if at == 0 && names::words(name).len() < 2 => Hint::RowId,
                ROW_ID if names::words(name).last().is_some_and(|word| word == "id") => Hint::Unknown,
                ROW_ID | Role::Counter => Hint::RowId,
                Role::Channel
                    if value.is_none()
                        && !cell.is_empty()
                        && cell.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'-')) =>
                {
                    Hint::Number
                }
                Role::Text if names::is_state_column(name) || cell.is_empty() => Hint::State,
                Role::Text if names::meaning(name) == Meaning::Other || !records.has_header => Hint::Unknown,
                _ => None?,
            })
        };
        // Without times, only a name can tell.
        let hints = free().filter_map(|at| Some((hint(at).filter(|&hint| has_times || hint <= Hint::Named)?, at)));
        let mut columns: Vec<_> = hints.collect();
        columns.sort_unstable();
        let numbers = columns.extract_if(.., |(hint, _)| *hint == Hint::Number).map(|(_, at)| at).collect::<Vec<_>>();
        let by = layout.positions(Role::Asset).next();
        let numbers = numbers.into_iter().take(if by.is_some() { 0 } else { MAX_NUMBERS }).collect();
        columns.splice(..0, by.filter(|_| !columns.is_empty()).map(|by| (Hint::Certain, by)));
        let value_columns = value.map_or_else(|| layout.positions(Role::Channel).collect(), |at| vec![at]);
        let quantities =
            columns.iter().map(|&(_, at)| at).filter(|&at| names::is_quantity_column(&names[at])).collect();
        Self {
            columns,
            numbers,
            value_columns,
            value,
            quantities,
            by,
            known: options.known.iter().map(|name| format!("/{}", name_key(name))).collect(),
        }
    }

    /// A survey of the columns whose hint is `least` or surer.
    pub fn survey(&self, least: Hint) -> Survey {
        Survey::new(
            self.columns.iter().filter(|&&(hint, _)| hint <= least).map(|&(_, column)| column).collect(),
            &self.value_columns,
        )
    }

    pub fn number_surveys(&self) -> Vec<Survey> {
        self.numbers.iter().map(|&column| Survey::new(vec![column], &[])).collect()
    }

    /// The columns that tell series apart, in the order that they have in a channel's name.
    pub fn choose(&self, survey: &Survey) -> Vec<usize> {
        let mut chosen = Vec::new();
        for &(hint, column) in &self.columns {
            let varies = || self.by.is_none_or(|by| survey.changes(column, &[by]).all > 0);
            if hint == Hint::Certain
                || tells_apart(hint, survey, column, &chosen) && varies()
                || self.is_known(survey, column)
            {
                chosen.push(column);
            }
        }
        chosen.sort_unstable_by_key(|column| (self.quantities.contains(column), *column));
        chosen
    }

    /// Whether a saved model has the column's first value in its names, from a run in which there were others.
    fn is_known(&self, survey: &Survey, column: usize) -> bool {
        let part = format!("/{}/", name_key(&decode(survey.cell(0, column))));
        let ends =
            |name: &String| self.value.is_some() && name.len() >= part.len() && name.ends_with(&part[..part.len() - 1]);
        self.known.iter().any(|name| name.contains(&part) || ends(name))
    }
}

/// Whether `column` tells apart series that the `others` do not.
fn tells_apart(hint: Hint, survey: &Survey, column: usize, others: &[usize]) -> bool {
    let Changes { values, rows, pairs, steps, repeats, all, at_same_time, going_back, quick, out_of_turn } =
        survey.changes(column, others);
    // The same time comes again and again, and it is this column that differs.
    let in_every_time = 4 * at_same_time.min(all - at_same_time) >= 3 * steps;
    let shares_times = at_same_time > 0 && (in_every_time || at_same_time > repeats && 20 * at_same_time >= pairs);
    let starts_over = going_back > 0 && 2 * going_back >= all;
    // Sensors on their own clocks take turns, or else come at random and have their own levels. Weekdays and shifts take
    // turns too, but slowly.
    let in_turn = 10 * out_of_turn <= all && 10 * all >= 9 * pairs;
    let is_interleaved = || 4 * quick > pairs && (in_turn && rows >= 16 || survey.parts_levels(column, others));
    let recurs = values > 1 && 2 * values <= rows;
    match hint {
        Hint::Certain => true,
        Hint::Named => recurs || steps > 0 && shares_times,
        Hint::Unknown | Hint::RowId => recurs && (shares_times || starts_over || is_interleaved()),
        Hint::State => recurs && rows >= 8 && repeats == 0 && shares_times,
        Hint::Number => {
            let is_stacked = going_back == all && survey.groups.iter().any(|group| group.starts_over);
            recurs && rows >= 8 && repeats == 0 && (shares_times && in_turn || is_stacked)
        }
    }
}

/// The first of some [`number_surveys`](Candidates::number_surveys) whose column tells series apart.
pub(crate) fn numbered_series(surveys: &[Survey]) -> Option<usize> {
    let column =
        |survey: &Survey| Some(survey.columns[0]).filter(|&column| tells_apart(Hint::Number, survey, column, &[]));
    surveys.iter().find_map(column)
}
