//! Decides what each column is, from its name and its first cell, so that a live sensor never waits for a second row.

use std::collections::{BTreeMap, BTreeSet};

use super::date_parts::DateParts;
use super::record::Records;
use crate::io::cell::missing::is_missing;
use crate::io::cell::names::{self, Meaning};
use crate::io::cell::number::is_number;
use crate::io::cell::patterns::Patterns;
use crate::io::cell::time::{self, Shape};
use crate::io::cell::value::is_reading;
use crate::io::error::quoted;
use crate::io::{Columns, Error, Options, Result};
use crate::stream::name_key;

pub(crate) const AS_ASKED: Role = Role::Ignored("as asked");
pub(crate) const ROW_ID: Role = Role::Ignored("row id");

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    Channel,
    Time,
    Label,
    /// Names the asset that its row belongs to.
    Asset,
    /// Part of the name of each channel in its row.
    Series,
    /// Taken for text, or for nothing, on the strength of one cell.
    Text,
    /// Taken for a row counter on the strength of its name, or of its first rows.
    Counter,
    Ignored(&'static str),
}

/// A name and a role for each column.
pub(crate) struct Layout {
    pub names: Vec<String>,
    pub roles: Vec<Role>,
    pub time: TimeColumns,
    /// Whether an option or a saved model has settled each column's role.
    pub is_chosen: Vec<bool>,
    pub ignore: Patterns,
    /// The first name in `--channels` that is no column.
    unknown_channel: Option<String>,
}

/// Where a row's time is written. Parts stand in for a date or a time of day that has no column.
#[derive(Clone, Default)]
pub(crate) struct TimeColumns {
    /// The whole time, or its date.
    pub main: Option<usize>,
    pub time_of_day: Option<usize>,
    pub parts: DateParts,
    /// Whether the column is only a guess, which holds as long as its values rise.
    pub must_rise: bool,
}

impl Layout {
    /// With `only_listed`, the columns that `--channels` does not name are left out.
    pub fn new(records: &Records, options: &Options, only_listed: bool) -> Result<Self> {
        let (first, names) = (records.first(), unique_names(records));
        let folded: BTreeMap<String, usize> =
            names.iter().enumerate().rev().map(|(at, name)| (name_key(name), at)).collect();
        let exact: BTreeMap<&String, usize> = names.iter().zip(0..).collect();
        let find = |name: &String| exact.get(name).or_else(|| folded.get(&name_key(name))).copied();
        let mut chosen = vec![None; names.len()];
        options.known.iter().chain(&options.channels).filter_map(find).for_each(|at| chosen[at] = Some(Role::Channel));
        let listed: BTreeSet<_> = options.channels.iter().filter_map(find).collect();
        let only_listed = only_listed && !options.channels.is_empty();
        let mut ignore = Patterns::new(&options.ignore, &names);
        for (at, name) in names.iter().enumerate() {
            // A pattern is for channels. Leaving out a column of text could merge series.
            let is_named = || options.ignore.iter().any(|ignored| name_key(ignored) == name_key(name));
            if ignore.matches(name) && (is_reading(first.get(at)) && time::shape(first.get(at)).is_none() || is_named())
                || only_listed && chosen[at].is_some() && !listed.contains(&at)
            {
                chosen[at] = Some(AS_ASKED);
            }
        }
        for (option, asked, role) in [
            ("--series", &options.series[..], Role::Series),
            ("--time", options.time.as_slice(), Role::Time),
            ("--by", options.by.as_slice(), Role::Asset),
            ("--label", options.label.as_slice(), Role::Label),
        ] {
            for name in asked {
                chosen[find(name).ok_or_else(|| no_column(option, name, &names))?] = Some(role);
            }
        }
        let unknown_channel = options.channels.iter().find(|name| find(name).is_none()).cloned();

        let meanings: Vec<_> = records.names.iter().map(|name| names::meaning(name)).collect();
        let has_other_numbers = first.iter().filter(|cell| is_number(cell) || is_missing(cell)).count() > 1;
        let evidence = Evidence { records, options, has_other_numbers };
        let roles = (0..names.len()).map(|at| chosen[at].unwrap_or_else(|| evidence.guess(at, meanings[at]))).collect();
        let is_chosen = chosen.iter().map(Option::is_some).collect();
        let mut layout = Self { names, roles, time: TimeColumns::default(), is_chosen, ignore, unknown_channel };
        layout.choose_time(records, &meanings);
        // Each asset has its own count of time.
        layout.time.must_rise &= options.by.is_none();
        for (role, _) in
            layout.roles.iter_mut().zip(&layout.is_chosen).filter(|(_, is_chosen)| only_listed && !**is_chosen)
        {
            if *role != Role::Time {
                *role = AS_ASKED;
            }
        }
        Ok(layout)
    }

    /// For a table whose channels are its columns: refuses a name that is none of them. A pattern may match nothing.
    pub fn check_names(&self, has_keys: bool) -> Result<()> {
        let mistyped = self.ignore.unmatched().find(|name| !has_keys && !name.contains(['*', '?']));
        let wrong =
            self.unknown_channel.as_ref().map(|name| ("--channels", name)).or(mistyped.map(|name| ("--ignore", name)));
        wrong.map_or(Ok(()), |(option, name)| Err(no_column(option, name, &self.names)))
    }

    /// Keeps the best of the time columns, with whatever completes it to a date and a time of day.
    fn choose_time(&mut self, records: &Records, meanings: &[Meaning]) {
        let first = records.first();
        let candidates: Vec<usize> = self.positions(Role::Time).collect();
        let shape = |at: usize| time::shape(first.get(at));
        let best = candidates.iter().copied().min_by_key(|&at| {
            (
                !self.is_chosen[at],
                meanings[at] != Meaning::Time,
                shape(at) != Some(Shape::DateAndTime),
                shape(at).is_some(),
                at,
            )
        });
        // `08.10.15` is a date or a time of day, as its column is called.
        let dates = candidates.iter().copied().filter(|&at| time::is_date(first.get(at)));
        let date =
            dates.min_by_key(|&at| time::is_time_of_day(first.get(at)) && !name_key(&self.names[at]).contains("dat"));
        let time_of_day =
            candidates.iter().copied().find(|&at| Some(at) != date && time::is_time_of_day(first.get(at)));
        let parts = DateParts::find(&records.names, date, |at| !self.is_chosen[at] && self.roles[at] != Role::Time);

        let is_guess = best
            .is_some_and(|at| !self.is_chosen[at] && meanings[at] == Meaning::TimeIfRising && is_number(first.get(at)));
        self.time = if best.is_none() || best == date || best == time_of_day {
            let has_date = date.is_some() || parts.has_date();
            let parts = parts.used(date.is_none() && has_date, time_of_day.is_none() && has_date);
            TimeColumns { main: date, time_of_day, parts, must_rise: false }
        } else {
            let must_rise = is_guess && best.is_some_and(|at| !time::is_epoch(first.get(at)));
            TimeColumns { main: best, must_rise, ..TimeColumns::default() }
        };
        candidates.iter().for_each(|&at| self.roles[at] = Role::Ignored("another date or time"));
        if parts.columns().count() > 1 {
            parts.columns().for_each(|at| self.roles[at] = Role::Ignored("part of a date"));
        }
        let TimeColumns { main, time_of_day, parts, .. } = &self.time;
        parts.columns().chain(*main).chain(*time_of_day).for_each(|at| self.roles[at] = Role::Time);
    }

    pub fn positions(&self, role: Role) -> impl Iterator<Item = usize> {
        (0..self.roles.len()).filter(move |&at| self.roles[at] == role)
    }

    pub fn columns(&self) -> Columns {
        let named = |role| self.positions(role).map(|at| self.names[at].clone());
        let reason = |role: &Role| match *role {
            Role::Text => Some("no numbers"),
            Role::Counter => Some("row counter"),
            Role::Ignored(reason) => Some(reason),
            Role::Channel | Role::Time | Role::Label | Role::Asset | Role::Series => None,
        };
        Columns {
            time: named(Role::Time).reduce(|date, time| format!("{date} + {time}")),
            channels: named(Role::Channel).collect(),
            ignored: self
                .names
                .iter()
                .zip(&self.roles)
                .filter_map(|(name, role)| Some((name.clone(), reason(role)?)))
                .collect(),
            ..Columns::default()
        }
    }
}

fn no_column(option: &str, name: &str, names: &[String]) -> Error {
    let known: Vec<_> = names.iter().take(12).map(quoted).collect();
    let more = if names.len() > known.len() { ", ..." } else { "" };
    Error::Input(format!("{option}: no column {}; there are {}{more}", quoted(name), known.join(", ")))
}

/// What there is to go on, for a column that no option names.
struct Evidence<'a> {
    records: &'a Records,
    options: &'a Options,
    has_other_numbers: bool,
}

impl Evidence<'_> {
    fn guess(&self, at: usize, meaning: Meaning) -> Role {
        let Records { names, has_header, .. } = self.records;
        let (name, cell, is_alone) = (&names[at], self.records.first().get(at), names.len() == 1);
        let value = time::number(cell);
        let is_whole = value.is_some_and(|value| value.fract() == 0.0);
        let starts_a_count = at == 0 && value.is_some_and(|value| (0.0..=1.0).contains(&value));
        // Where a saved model has no such channel, the column counts on from the run before.
        let may_count = self.has_other_numbers && (starts_a_count || !self.options.known.is_empty());
        let is_epoch = time::is_epoch(cell) && !is_alone;
        match meaning {
            _ if time::shape(cell).is_some() => Role::Time,
            Meaning::Time if !is_alone => Role::Time,
            Meaning::TimeIfRising if may_count || is_epoch || (at == 0 && name.len() > 1 && !is_alone) => Role::Time,
            Meaning::TimeIfEpoch if is_epoch && self.has_other_numbers => Role::Time,
            _ if at == 0 && name.is_empty() && is_epoch => Role::Time,
            _ if cell.is_empty() && names::is_remark_column(name) => Role::Text,
            _ if name.is_empty() && cell.is_empty() && (*has_header || at + 1 == names.len()) => Role::Text,
            Meaning::Id if is_alone || !has_header || (name.is_empty() && at > 0) => Self::by_cell(cell),
            Meaning::Id if is_whole || value.is_none() => ROW_ID,
            Meaning::Id if name.is_empty() => Role::Counter,
            Meaning::Counter if is_whole && self.has_other_numbers => Role::Counter,
            Meaning::CounterIfRising if is_whole && may_count => Role::Counter,
            _ => Self::by_cell(cell),
        }
    }

    fn by_cell(cell: &[u8]) -> Role {
        if is_reading(cell) { Role::Channel } else { Role::Text }
    }
}

/// A column with no name is called after its position, and the second `flow` is `flow.2`.
fn unique_names(records: &Records) -> Vec<String> {
    let key = |name: &str| if records.has_keys { name.to_owned() } else { name_key(name) };
    let mut taken = BTreeSet::new();
    let mut repeats = BTreeMap::new();
    let name = |(at, name): (usize, &String)| {
        let base = if name.is_empty() { names::numbered(at + 1) } else { name.clone() };
        let mut name = base.clone();
        while !taken.insert(key(&name)) {
            let count = repeats.entry(key(&base)).and_modify(|count| *count += 1).or_insert(2);
            name = format!("{base}.{count}");
        }
        name
    };
    records.names.iter().enumerate().map(name).collect()
}
