//! The channels of a stream of readings, and the names that they go by.

use std::collections::{HashMap, HashSet};

use crate::io::cell::patterns::Patterns;
use crate::io::cell::text::spelling_key;
use crate::io::error::too_many_channels;
use crate::io::{MAX_COLUMNS, Options, Result};

/// The most names that are remembered, with those that are left out.
const MAX_NAMES: usize = 4 * MAX_COLUMNS;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Found {
    Channel(usize),
    LeftOut,
    New,
}

/// When two names that differ only in their spelling are two channels.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SpellingRule {
    /// Topics, which no person types row by row.
    Always,
    /// Cells of a table.
    IfSimultaneous,
}

pub(crate) struct ChannelTable {
    pub names: Vec<String>,
    /// Whether the user has listed the channels.
    pub is_closed: bool,
    pub ignore: Patterns,
    rule: SpellingRule,
    by_name: HashMap<String, Found>,
    by_key: HashMap<String, usize>,
    last: Vec<LastReading>,
    /// The position after the last one found.
    expected: usize,
}

#[derive(Clone, Default)]
struct LastReading {
    /// `None` until the channel reports.
    time: Option<i64>,
    /// The name that it came under, unless that was the channel's own.
    alias: Option<String>,
}

impl ChannelTable {
    /// `found` are the names at the start of the input, which are known to be different channels.
    pub fn new(options: &Options, found: &[String], mut ignore: Patterns, rule: SpellingRule) -> Result<Self> {
        let is_closed = !options.channels.is_empty();
        let listed = if is_closed { &options.channels } else { &options.known };
        let (by_name, by_key, names, last) = <_>::default();
        let found: Vec<_> = found.iter().filter(|name| !ignore.matches(name)).collect();
        let listed: Vec<_> = listed.iter().filter(|name| !ignore.matches(name)).collect();
        let mut table = Self { names, is_closed, ignore, rule, by_name, by_key, last, expected: 0 };
        listed.iter().try_for_each(|name| table.insert(name).map(drop))?;
        // A listed name goes to the input's name that is spelled the same, and otherwise to the first in another spelling.
        let exact: HashSet<_> = found.iter().collect();
        let mut spare: HashSet<_> =
            listed.iter().filter(|name| !exact.contains(name)).map(|name| spelling_key(name)).collect();
        for name in found {
            if table.by_name.contains_key(name) || spare.remove(&spelling_key(name)) {
                continue;
            } else if is_closed {
                table.leave_out(name);
            } else {
                table.insert(name)?;
            }
        }
        Ok(table)
    }

    pub fn insert(&mut self, name: &str) -> Result<usize> {
        if let Some(&Found::Channel(at)) = self.by_name.get(name).filter(|&&found| self.is_own(found, name)) {
            return Ok(at);
        } else if self.names.len() == MAX_COLUMNS {
            return Err(too_many_channels());
        }
        let at = self.names.len();
        self.by_name.insert(name.to_owned(), Found::Channel(at));
        self.by_key.entry(spelling_key(name)).or_insert(at);
        self.names.push(name.to_owned());
        self.last.push(LastReading::default());
        Ok(at)
    }

    fn is_own(&self, found: Found, name: &str) -> bool {
        matches!(found, Found::Channel(at) if self.names[at] == name)
    }

    /// The channel of a reading.
    #[inline]
    pub fn find(&mut self, name: &str, time: i64) -> Found {
        // Channels mostly report in turn, and a comparison costs less than a hash.
        let (at, is_own) = if self.names.get(self.expected).is_some_and(|expected| expected == name) {
            (self.expected, true)
        } else {
            match self.by_name.get(name).copied().unwrap_or_else(|| self.find_unknown(name)) {
                Found::Channel(at) => (at, self.names[at] == name),
                other => return other,
            }
        };
        if (!is_own || self.last[at].alias.is_some()) && !self.may_share(at, name, time) {
            return if self.is_closed { Found::LeftOut } else { Found::New };
        }
        self.last[at].time = Some(time);
        self.expected = if at + 1 == self.names.len() { 0 } else { at + 1 };
        Found::Channel(at)
    }

    #[cold]
    fn find_unknown(&mut self, name: &str) -> Found {
        let found = match self.by_key.get(&spelling_key(name)) {
            _ if self.ignore.matches(name) => Found::LeftOut,
            Some(&at) => Found::Channel(at),
            None if self.is_closed => Found::LeftOut,
            None => return Found::New,
        };
        self.remember(name, found);
        found
    }

    /// Whether a reading goes to a channel that has more than one spelling. Once two of them prove to be different
    /// sensors, the one that is not the channel's own loses it.
    #[cold]
    fn may_share(&mut self, at: usize, name: &str, time: i64) -> bool {
        let (last, alias) = (&mut self.last[at], (self.names[at] != name).then_some(name));
        let clashes = last.alias.as_deref() != alias
            && last.time.is_some_and(|last| self.rule == SpellingRule::Always || last == time);
        if clashes && let Some(loser) = alias.or(last.alias.as_deref()) {
            self.by_name.insert(loser.to_owned(), if self.is_closed { Found::LeftOut } else { Found::New });
            if alias.is_some() {
                return false;
            }
        }
        last.alias = alias.map(str::to_owned);
        true
    }

    /// Leaves a channel out from now on, and says whether that could be noted.
    pub fn leave_out(&mut self, name: &str) -> bool {
        self.remember(name, Found::LeftOut)
    }

    fn remember(&mut self, name: &str, found: Found) -> bool {
        let has_room = self.by_name.len() < MAX_NAMES;
        self.by_name.extend(has_room.then(|| (name.to_owned(), found)));
        has_room
    }
}
