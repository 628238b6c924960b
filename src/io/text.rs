//! Decides how a table is read: with a column for each channel, or with its series named in its rows; as it comes, or sorted.

use std::collections::HashSet;
use std::io::Read;
use std::time::{Duration, SystemTime};

use super::cell::patterns::{Patterns, matches_nothing};
use super::error::too_many_channels;
use super::readings::assets::AssetRows;
use super::readings::census::Census;
use super::readings::channels::{ChannelTable, SpellingRule};
use super::readings::keyed::{KeyedTable, ValueColumns};
use super::readings::rows::RowBuilder;
use super::readings::series::{Candidates, Hint};
use super::readings::watched::Watched;
use super::source::Opened;
use super::table::layout::{AS_ASKED, Layout, Role};
use super::table::open::{FALSE_START_ROWS, Reopen, records};
use super::table::order::{Direction, Order, StoredRows};
use super::table::ramps;
use super::table::record::{Record, Records};
use super::table::times::TimeReader;
use super::table::wide::Table;
use super::{Columns, Error, Options, Result};
use crate::stream::{Time, name_key};

/// A file's direction shows within this many rows, or it is taken as it comes.
const DIRECTION_ROWS: usize = 1000;
/// A pipe whose first time is this near to the clock is no export.
const PRESENT: Duration = Duration::from_secs(60);

pub(super) fn open(input: impl Read + Send + 'static, reopen: Reopen, options: &Options) -> Result<Opened> {
    let mut table = records(input, reopen, options)?;
    let mut notes = std::mem::take(&mut table.notes);
    let (mut search, census) = loop {
        let mut search = Search::new(table, options)?;
        let census = search.census(reopen)?;
        // The rows that were looked at may have had more keys than the first.
        if !search.table.adopt_new_columns() {
            break (search, census);
        }
        table = search.table;
    };
    let lines_in_doubt = search.lines_in_doubt()?;
    let series = census.as_ref().map(|census| search.candidates.choose(&census.survey)).unwrap_or_default();
    let mut opened = match census {
        Some(census) if series.iter().any(|&column| Some(column) != search.candidates.by) => {
            search.open_keyed(census, series, reopen.is_some())?
        }
        Some(census) if reopen.is_none() => open_wide(search.watched(&census, series)?, false, options)?,
        _ => open_wide(search.table, reopen.is_some(), options)?,
    };
    if opened.columns.channels.iter().any(|name| name.contains(char::REPLACEMENT_CHARACTER)) {
        notes.push("some names are not UTF-8; --encoding says what they are, such as windows-1252".into());
    }
    opened.notes.splice(..0, notes);
    Ok(Opened { lines_in_doubt, ..opened })
}

fn open_wide(mut table: Records, is_file: bool, options: &Options) -> Result<Opened> {
    let mut layout = Layout::new(&table, options, true)?;
    layout.check_names(table.has_keys)?;
    ramps::leave_out(&mut layout, &mut table, options)?;
    if is_file && is_newest_first(&layout, &mut table, options)? {
        StoredRows::read(&mut table, |_| Ok((0, 0)))?.reverse(&mut table);
    }
    let (columns, notes) = (layout.columns(), layout.ignore.warnings().collect());
    Ok(Opened { notes, ..Opened::new(columns, Table::new(table, layout, options, is_file)?) })
}

fn is_newest_first(layout: &Layout, table: &mut Records, options: &Options) -> Result<bool> {
    let (mut times, mut direction) = (TimeReader::new(layout, table, options)?, Direction::default());
    // Each asset has its own clock, so only the first one's counts.
    let by = layout.positions(Role::Asset).next().map(|column| (column, table.first().get(column).to_vec()));
    let is_other = |record: &Record| by.as_ref().is_some_and(|(column, first)| record.get(*column) != first);
    for row in 0..DIRECTION_ROWS * if by.is_some() { 16 } else { 1 } {
        match table.peek(row).map(|record| if is_other(record) { None } else { Some(times.read(record)) }) {
            Some(None) if !direction.is_known() => {}
            Some(Some(Ok(Some(time)))) if !direction.is_known() => direction.add(time.nanos),
            _ => break,
        }
    }
    Ok(direction.is_backward())
}

/// A table whose series are being looked for.
struct Search<'a> {
    table: Records,
    layout: Layout,
    candidates: Candidates,
    values: ValueColumns,
    options: &'a Options,
}

impl<'a> Search<'a> {
    fn new(mut table: Records, options: &'a Options) -> Result<Self> {
        let mut layout = Layout::new(&table, options, false)?;
        // Each series may start its own count of time.
        layout.time.must_rise = false;
        let has_times = TimeReader::new(&layout, &mut table, options)?.has_times();
        let candidates = Candidates::new(&layout, &table, options, has_times);
        Ok(Self { values: ValueColumns::new(&layout, candidates.value), table, layout, candidates, options })
    }

    fn times(&mut self) -> Result<TimeReader> {
        TimeReader::new(&self.layout, &mut self.table, self.options)
    }

    /// See [`Opened::lines_in_doubt`].
    fn lines_in_doubt(&mut self) -> Result<usize> {
        let mut times = self.times()?;
        let Self { table, candidates, options, .. } = self;
        let (time, line) = (times.nanos(table.first()).unwrap_or(0), table.first().line);
        let is_live = time.abs_diff(Time::from(SystemTime::now()).0) < PRESENT.as_nanos() as u64;
        let may_have_series = candidates.columns.iter().any(|&(hint, _)| hint <= Hint::Unknown);
        let may_gain_channels = may_have_series || table.has_keys && !options.growing;
        let may_be_title = matches!(&table.names[..], [name] if name.contains(' '));
        let is_plainly_table = line == 1 || table.has_header && (line == 2 && !may_be_title || times.has_times());
        Ok(match () {
            () if is_live => 0,
            () if may_gain_channels && options.channels.is_empty() => usize::MAX,
            () if !is_plainly_table => 2 * FALSE_START_ROWS,
            () if time != 0 => Direction::ENOUGH.into(),
            () => 0,
        })
    }

    /// `None` if no column could tell series apart.
    fn census(&mut self, reopen: Reopen) -> Result<Option<Census>> {
        let has_numbers = !self.candidates.numbers.is_empty();
        if reopen.is_some() && (has_numbers || !self.candidates.columns.is_empty()) {
            let times = self.times()?;
            Census::narrow(&mut self.candidates, &mut self.table, times);
        }
        let is_settled = self.candidates.columns.iter().all(|&(_, column)| Some(column) == self.candidates.by);
        if is_settled && (reopen.is_some() || !has_numbers) {
            return Ok(None);
        }
        let Some(again) = reopen else {
            // Listed channels need no finding, if nothing else is in doubt.
            let is_in_doubt =
                self.candidates.columns.iter().any(|(hint, _)| matches!(hint, Hint::Named | Hint::Unknown));
            let waits = is_in_doubt || self.options.channels.is_empty() || !self.values.is_long;
            let times = self.times()?;
            return Ok(Some(Census::of_pipe(&self.candidates, &self.values, &mut self.table, times, waits)));
        };
        let open = || {
            let mut table = records(again()?, reopen, self.options)?;
            TimeReader::new(&self.layout, &mut table, self.options).map(|times| (table, times))
        };
        // A column such as `site` is often the same in every row, which is far quicker to check than to survey.
        let mut start = self.candidates.survey(Hint::State);
        start.add(self.table.first(), 0);
        if self.candidates.choose(&start).is_empty() && open()?.0.are_constant(&start.columns) {
            return Ok(None);
        }
        Census::of_file(&mut self.candidates, &self.values, open).map(Some)
    }

    fn watched(&mut self, census: &Census, series: Vec<usize>) -> Result<Records> {
        let (times, candidates) = (self.times()?, self.candidates.clone());
        Ok(self.table.wrapped(|rest| Watched::new(rest, times, candidates, series, census.survey.rows)))
    }

    /// Reads all rows and puts them in the order of time. What a pipe held may only be known after that.
    fn sort(&mut self) -> Result<(Census, Vec<usize>)> {
        let times = self.times()?;
        Census::narrow(&mut self.candidates, &mut self.table, times);
        let (mut times, mut census) = (self.times()?, Census::new(&self.candidates, &self.values));
        let rows = StoredRows::read(&mut self.table, |record| {
            let time = times.nanos(record)?;
            Ok((time, census.add(record, time).ok_or_else(too_many_channels)?))
        })?;
        let series = self.candidates.choose(&census.survey);
        rows.sort(&census.series_ids(&series), census.order(&series).unwrap_or(Order::Forward), &mut self.table);
        Ok((census, series))
    }

    fn open_keyed(mut self, mut census: Census, mut series: Vec<usize>, is_file: bool) -> Result<Opened> {
        if self.candidates.value.is_none() {
            ramps::leave_out(&mut self.layout, &mut self.table, self.options)?;
        }
        if census.order(&series).is_some() && (is_file || census.is_history) {
            (census, series) = self.sort()?;
        } else if !is_file {
            self.table = self.watched(&census, series.clone())?;
        }
        let Self { table, mut layout, mut values, options, candidates: Candidates { by, .. } } = self;
        series.retain(|&column| Some(column) != by);
        let mut options = options.clone();
        // `--channels` lists channels, or else columns, to be used for every series.
        let listed: HashSet<_> = options.channels.iter().map(|name| name_key(name)).collect();
        let columns: HashSet<_> = values.columns.iter().map(|(_, name)| name_key(name)).collect();
        if !listed.is_empty() && listed.is_subset(&columns) {
            values
                .columns
                .iter()
                .filter(|(_, name)| !listed.contains(&name_key(name)))
                .for_each(|&(at, _)| layout.roles[at] = AS_ASKED);
            options.channels.clear();
        }
        if values.is_long {
            layout
                .roles
                .iter_mut()
                .filter(|role| **role == Role::Channel)
                .for_each(|role| *role = Role::Ignored("not the value"));
            layout.roles[values.columns[0].0] = Role::Channel;
        }
        series.iter().for_each(|&at| layout.roles[at] = Role::Series);
        values.columns.retain(|&(at, _)| layout.roles[at] == Role::Channel);

        let by_asset = census.channels(&series, by, |at| layout.roles[at] == Role::Channel);
        let mut seen = HashSet::new();
        let found: Vec<_> = by_asset.iter().map(|(_, name)| name).filter(|name| seen.insert(*name)).cloned().collect();
        let ignore = Patterns::new(&options.ignore, &found);
        let channels = ChannelTable::new(&options, &found, ignore, SpellingRule::IfSimultaneous)?;
        let is_unused = |pattern: &&String| layout.ignore.unmatched().any(|other| other == *pattern);
        let notes = channels.ignore.unmatched().filter(is_unused).map(|pattern| matches_nothing(pattern)).collect();
        let columns = Columns { channels: channels.names.clone(), ..layout.columns() };
        if columns.channels.is_empty() || values.columns.is_empty() {
            return Err(Error::Input("no channel is left to use".into()));
        }
        let readings = KeyedTable::new(table, layout, series, values, &options)?;
        let opened = match by {
            Some(_) => {
                let known = if is_file { by_asset } else { Vec::new() };
                Opened::new(columns, AssetRows::<_, false>::new(readings, known, &options))
            }
            None => Opened::new(columns, RowBuilder::new(readings, channels, &options)),
        };
        Ok(Opened { notes, ..opened })
    }
}
