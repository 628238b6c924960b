//! Decides what each column is, from its name and its first cell, so that a live sensor never waits for a second row.
//! Only a row counter that has no telling name takes more, which a file's preview gives.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::record::{Record, Records};
use crate::io::cell::names::{self, Meaning, key};
use crate::io::cell::number::{is_decorated, is_missing, is_number};
use crate::io::cell::time::{self, Shape};
use crate::io::error::quoted;
use crate::io::{Columns, Error, Options, Result};

/// This many rows show a row counter.
pub(crate) const COUNTED_ROWS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    Channel,
    Time,
    Label,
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
    /// Whether the time column is only a guess, which holds as long as its values rise.
    pub time_must_rise: bool,
    /// Channels of which too few rows were seen to tell whether they are row counters.
    pub may_count: Vec<usize>,
}

impl Layout {
    pub fn new(records: &Records, options: &Options) -> Result<Self> {
        let first = &records.ahead[0];
        let names = unique_names(&records.names);
        let positions: BTreeMap<String, usize> = names.iter().map(|name| key(name)).zip(0..).collect();
        let find = |option: &str, name: &String| {
            positions.get(&key(name)).copied().ok_or_else(|| {
                let known: Vec<_> = names.iter().take(12).map(quoted).collect();
                let more = if names.len() > known.len() { ", ..." } else { "" };
                Error::Input(format!("{option}: no column {}; there are {}{more}", quoted(name), known.join(", ")))
            })
        };
        let mut chosen = vec![None; names.len()];
        for name in &options.known {
            positions.get(&key(name)).into_iter().for_each(|&at| chosen[at] = Some(Role::Channel));
        }
        for (option, names, role) in [
            ("--channels", &options.channels[..], Role::Channel),
            ("--ignore", &options.ignore[..], Role::Ignored("as asked")),
            ("--time", options.time.as_slice(), Role::Time),
            ("--label", options.label.as_slice(), Role::Label),
        ] {
            for name in names {
                chosen[find(option, name)?] = Some(role);
            }
        }

        let meanings: Vec<_> = records.names.iter().map(|name| names::meaning(name)).collect();
        let evidence = Evidence {
            records,
            options,
            has_other_numbers: first.iter().filter(|cell| is_number(cell) || is_missing(cell)).count() > 1,
            spells_out_dates: meanings.iter().filter(|&&meaning| meaning == Meaning::PartOfDate).count() > 1,
        };
        let roles = (0..names.len()).map(|at| chosen[at].unwrap_or_else(|| evidence.guess(at, meanings[at]))).collect();
        let mut layout = Self { names, roles, time_must_rise: false, may_count: Vec::new() };
        let asked = chosen.iter().position(|&role| role == Some(Role::Time));
        if let Some(at) = layout.keep_one_time(first, asked, &meanings) {
            layout.time_must_rise =
                asked.is_none() && meanings[at] == Meaning::TimeIfRising && is_number(first.get(at));
        }
        let guessed = layout.positions(Role::Channel).filter(|&at| chosen[at].is_none()).collect();
        layout.drop_counters(guessed, records, options);
        Ok(layout)
    }

    /// Leaves out those of the `guessed` channels that count the rows, unless no other channel would be left.
    fn drop_counters(&mut self, guessed: Vec<usize>, records: &Records, options: &Options) {
        // A saved model that lacks the column has probably left it out before, and a later part of a file may be short.
        if records.ahead.len() < if options.known.is_empty() { COUNTED_ROWS } else { 2 } {
            self.may_count = guessed;
            return;
        }
        let counters: Vec<_> = guessed.into_iter().filter(|&at| counts_rows(&records.ahead, at)).collect();
        if counters.len() < self.positions(Role::Channel).count() {
            counters.into_iter().for_each(|at| self.roles[at] = Role::Counter);
        }
    }

    /// Keeps the best of the time columns, and with a date also the time of day that completes it.
    fn keep_one_time(&mut self, first: &Record, asked: Option<usize>, meanings: &[Meaning]) -> Option<usize> {
        let candidates: Vec<usize> = self.positions(Role::Time).collect();
        let with = |shape| candidates.iter().copied().find(|&at| time::shape(first.get(at)) == Some(shape));
        let best = candidates.iter().copied().min_by_key(|&at| {
            let shape = time::shape(first.get(at));
            (Some(at) != asked, meanings[at] != Meaning::Time, shape != Some(Shape::DateAndTime), shape.is_some(), at)
        })?;
        let pair = with(Shape::Date).zip(with(Shape::TimeOfDay)).map(<[usize; 2]>::from);
        let kept = pair.filter(|pair| pair.contains(&best)).unwrap_or([best; 2]);
        for at in candidates.into_iter().filter(|at| !kept.contains(at)) {
            self.roles[at] = Role::Ignored("another date or time");
        }
        Some(best)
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
            Role::Channel | Role::Time | Role::Label => None,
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

/// Whether a column of whole numbers goes up by one in each of the first rows, and never stops rising in the others.
pub(crate) fn counts_rows(rows: &VecDeque<Record>, column: usize) -> bool {
    let values = rows.iter().map(|row| time::number(row.get(column)).filter(|value| value.fract() == 0.0));
    let mut steps = values.clone().zip(values.skip(1)).map(|(before, after)| Some(after? - before?));
    steps.by_ref().take(COUNTED_ROWS - 1).all(|step| step == Some(1.0)) && steps.all(|step| step >= Some(1.0))
}

/// What there is to go on, for a column that no option names.
struct Evidence<'a> {
    records: &'a Records,
    options: &'a Options,
    has_other_numbers: bool,
    spells_out_dates: bool,
}

impl Evidence<'_> {
    fn guess(&self, at: usize, meaning: Meaning) -> Role {
        let Records { names, has_header, ahead, .. } = self.records;
        let (name, cell, is_alone) = (&names[at], ahead[0].get(at), names.len() == 1);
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
            _ if !self.options.channels.is_empty() => Role::Ignored("as asked"),
            _ if name.is_empty() && cell.is_empty() && (*has_header || at + 1 == names.len()) => Role::Text,
            Meaning::Id if is_alone || !has_header || (name.is_empty() && at > 0) => Self::by_cell(cell),
            Meaning::Id if is_whole || value.is_none() => Role::Ignored("row id"),
            Meaning::Id if name.is_empty() => Role::Counter,
            Meaning::Counter if is_whole && self.has_other_numbers => Role::Counter,
            Meaning::CounterIfRising if is_whole && may_count => Role::Counter,
            Meaning::PartOfDate if self.spells_out_dates => Role::Ignored("part of a date"),
            _ => Self::by_cell(cell),
        }
    }

    fn by_cell(cell: &[u8]) -> Role {
        if is_number(cell) || is_missing(cell) || is_decorated(cell) { Role::Channel } else { Role::Text }
    }
}

/// A column with no name is called after its position, and the second `flow` is `flow.2`.
fn unique_names(header: &[String]) -> Vec<String> {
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
    header.iter().enumerate().map(name).collect()
}
