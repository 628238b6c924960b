//! A table with a column for each channel. It also checks that the guesses made on the first row go on holding.

use std::collections::HashMap;
use std::sync::Arc;

use super::decimals;
use super::layout::{Layout, Role};
use super::order::Direction;
use super::ramps::LateRamps;
use super::record::{Record, Records};
use super::text_columns::TextColumns;
use super::times::TimeReader;
use crate::io::cell::number::NumberParser;
use crate::io::cell::value::{Contents, ValueParser};
use crate::io::error::{TOTALS, came_too_late, quoted, unreadable_value};
use crate::io::source::Source;
use crate::io::{Asset, Block, Error, Options, Result};

pub(crate) struct Table {
    records: Records,
    record: Record,
    /// Whether `record` waits to start the next block.
    carried: bool,
    layout: Layout,
    parser: ValueParser,
    times: TimeReader,
    /// For a pipe.
    direction: Option<Direction>,
    label: Option<usize>,
    /// The column of assets, the first of them, and those so far.
    by: Option<(usize, Vec<u8>)>,
    assets: HashMap<Arc<str>, Arc<Asset>>,
    /// Each channel's column, and what it has held.
    columns: Vec<usize>,
    contents: Vec<Contents>,
    /// Whether every channel has had a number.
    all_proven: bool,
    texts: TextColumns,
    /// Columns left out as row counters, each with its last value.
    counters: Vec<(usize, f64)>,
    ramps: LateRamps,
    /// Whether a key that comes late is passed over, and if not, whether it may join.
    is_closed: bool,
    is_growing: bool,
}

impl Table {
    /// `is_sorted` says whether the rows are known to be in the order of time.
    pub fn new(mut records: Records, layout: Layout, options: &Options, is_sorted: bool) -> Result<Self> {
        let times = TimeReader::new(&layout, &mut records, options)?;
        let first = records.first();
        let columns: Vec<_> = layout.positions(Role::Channel).collect();
        if columns.is_empty() {
            let text = layout
                .positions(Role::Text)
                .last()
                .map(|at| format!("; {} in column {} is text", quoted(first.get(at)), quoted(&layout.names[at])));
            return Err(Error::at(
                first.line,
                format!("no column of numbers is left to use as a channel{}", text.unwrap_or_default()),
            ));
        }
        let samples = columns.iter().map(|&column| first.get(column));
        let numbers = NumberParser::new(options.decimal, records.prefers_decimal_comma, samples);
        // Rows that were turned round count down, and each asset has its own count.
        let may_fall = records.is_refilled || options.by.is_some();
        let label = layout.positions(Role::Label).next();
        let by = layout.positions(Role::Asset).next().map(|column| (column, first.get(column).to_vec()));
        Ok(Self {
            contents: vec![Contents::Nothing; columns.len()],
            parser: ValueParser::new(numbers, &options.missing),
            direction: (!is_sorted).then(Direction::default),
            label,
            by,
            assets: HashMap::new(),
            all_proven: false,
            texts: TextColumns::new(&layout, first),
            counters: layout.positions(Role::Counter).filter(|_| !may_fall).map(|column| (column, f64::MIN)).collect(),
            ramps: LateRamps::default(),
            is_closed: !options.channels.is_empty(),
            is_growing: options.growing,
            record: Record::default(),
            carried: false,
            times,
            layout,
            columns,
            records,
        })
    }

    fn read_values(&mut self, block: &mut Block) -> Result<()> {
        let start = block.values.len();
        block.values.resize(start + self.columns.len(), f64::NAN);
        let values = &mut block.values[start..];
        if !self.parser.plain_mark().is_some_and(|mark| decimals::read(&self.record, &self.columns, mark, values)) {
            for (channel, value) in values.iter_mut().enumerate().filter(|(_, value)| value.is_nan()) {
                let (column, contents) = (self.columns[channel], &mut self.contents[channel]);
                let (cell, was_empty) = (self.record.get(column), *contents == Contents::Nothing);
                let place = || format!("{} in column {}", quoted(cell), quoted(&self.layout.names[column]));
                *value = self
                    .parser
                    .parse(cell, contents)
                    .map_err(|why| unreadable_value(self.record.line, &place(), why))?;
                if was_empty && *contents == Contents::Remarks {
                    let (line, place) = (self.record.line, place());
                    block
                        .notes
                        .push(format!("line {line}: {place} is text, which counts as missing until a number comes"));
                }
            }
        }
        if !self.all_proven {
            let is_open = |contents: &Contents| matches!(contents, Contents::Nothing | Contents::Remarks);
            let filled =
                self.contents.iter_mut().zip(values).filter(|(contents, value)| is_open(contents) && !value.is_nan());
            filled.for_each(|(contents, _)| *contents = Contents::Numbers);
            self.all_proven = !self.contents.iter().any(is_open);
        }
        Ok(())
    }

    /// Stops the run rather than leave out a column that turns out to be a sensor.
    fn check_left_out(&mut self) -> Result<()> {
        let (record, names) = (&self.record, &self.layout.names);
        if !matches!(self.layout.roles[0], Role::Channel | Role::Label | Role::Asset)
            && record.get(0).eq_ignore_ascii_case(b"total")
        {
            return Err(Error::at(record.line, TOTALS));
        }
        self.texts.check(record, names)?;
        for (column, last) in &mut self.counters {
            let value = self.parser.numbers.parse(record.get(*column)).unwrap_or(f64::NAN);
            if value < *last && value > 1.0 {
                let problem = format!("column {} was taken for a row counter but goes down", quoted(&names[*column]));
                return Err(Error::at(record.line, problem + "; say which it is with --ignore or --channels"));
            }
            *last = value;
        }
        Ok(())
    }

    fn asset(&mut self, column: usize) -> Result<Arc<Asset>> {
        let name = self.record.asset(column)?;
        let is_current = |asset: &&Arc<Asset>| asset.channels.len() == self.columns.len();
        if let Some(asset) = self.assets.get(&*name).filter(is_current) {
            return Ok(Arc::clone(asset));
        }
        let channels = self.columns.iter().map(|&column| self.layout.names[column].clone()).collect();
        let asset = Arc::new(Asset { name: name.into(), channels });
        self.assets.insert(Arc::clone(&asset.name), Arc::clone(&asset));
        Ok(asset)
    }

    /// Makes channels of the keys that this record is the first to have.
    #[cold]
    fn add_columns(&mut self, block: &mut Block) -> Result<()> {
        for (column, name) in std::mem::take(&mut self.record.new_columns) {
            self.layout.names.resize(column + 1, String::new());
            self.layout.is_chosen.resize(column + 1, true);
            if self.is_closed || self.layout.ignore.matches(&name) {
                continue;
            } else if !self.is_growing {
                return Err(Error::at(self.record.line, came_too_late(&name)));
            }
            self.columns.push(column);
            self.contents.push(Contents::Nothing);
            self.all_proven = false;
            self.layout.names[column].clone_from(&name);
            block.joined.push((name, f64::NAN));
        }
        Ok(())
    }
}

impl Source for Table {
    fn next(&mut self, block: &mut Block, wait: bool) -> Result<bool> {
        if !std::mem::take(&mut self.carried) && !self.records.next(&mut self.record, wait)? {
            return Ok(false);
        } else if !self.record.new_columns.is_empty() {
            // All rows of a block have the same width.
            if !wait {
                self.carried = true;
                return Ok(false);
            }
            self.add_columns(block)?;
        }
        let time = self.times.read(&self.record)?;
        let nanos = time.map_or(0, |time| time.nanos);
        let is_first_asset = self.by.as_ref().is_none_or(|(column, first)| self.record.get(*column) == first);
        if let Some(direction) = self.direction.as_mut().filter(|_| is_first_asset) {
            direction.check(nanos, self.record.line)?;
        }
        self.read_values(block)?;
        self.check_left_out()?;
        let values = block.values.rchunks_mut(self.columns.len()).next().unwrap_or_default();
        for channel in self.ramps.hold(values, nanos, |channel| !self.layout.is_chosen[self.columns[channel]]) {
            let name = quoted(&self.layout.names[self.columns[channel]]);
            block
                .notes
                .push(format!("column {name} seems to count the rows or the time, and is held still while it does"));
        }
        if let Some(&(column, _)) = self.by.as_ref() {
            block.assets.push(self.asset(column)?);
        }
        block.push_time(time);
        if self.times.has_column() {
            block.stamps.push(&self.times.text);
        }
        if let Some(column) = self.label {
            block.labels.push(&self.record.label(column));
        }
        Ok(true)
    }
}
