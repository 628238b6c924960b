//! Rows that are not in the order of time: the newest first, or one series after another.

use std::collections::VecDeque;

use serde_bytes::Bytes;

use super::record::{Format, Record, Records};
use crate::io::{Error, Result};

pub(crate) const SAVE_TO_A_FILE: &str =
    "a file is put in the order of time but a pipe cannot be, so save it to a file first";

/// Tells from its first steps in time whether a series has its newest row first.
#[derive(Clone, Copy, Default)]
pub(crate) struct Direction {
    last: Option<i64>,
    steps_back: u8,
    is_forward: bool,
}

impl Direction {
    pub const ENOUGH: u8 = 3;

    #[inline]
    pub fn add(&mut self, time: i64) {
        if !self.is_known()
            && let Some(last) = self.last.replace(time)
        {
            self.is_forward = time > last;
            self.steps_back += u8::from(time < last);
        }
    }

    pub fn is_known(self) -> bool {
        self.is_forward || self.steps_back == Self::ENOUGH
    }

    pub fn is_backward(self) -> bool {
        !self.is_forward && self.steps_back > 0
    }

    /// For a pipe, whose first rows have been handed on by the time this is known.
    #[inline]
    pub fn check(&mut self, time: i64, line: u64) -> Result<()> {
        self.add(time);
        match self.steps_back {
            Self::ENOUGH => Err(Error::at(line, format!("the newest row comes first; {SAVE_TO_A_FILE}"))),
            _ => Ok(()),
        }
    }
}

/// How the rows of each series lie in the input.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Order {
    Forward,
    Backward,
    Shuffled,
}

/// 16 bytes, which with the row's own keep a sorted file within three times its size.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    time: i64,
    /// From the top: the row's rank among those of its series at this time, and where it is stored.
    rank_and_start: u64,
}

const START_BITS: u32 = 40;

impl Entry {
    fn rank(self) -> u64 {
        self.rank_and_start >> START_BITS
    }

    fn start(self) -> u64 {
        self.rank_and_start & ((1 << START_BITS) - 1)
    }
}

/// All the rows of an input, in little more room than its text takes.
#[derive(Default)]
pub(crate) struct StoredRows {
    rows: Vec<u8>,
    entries: VecDeque<Entry>,
    new_columns: Vec<(usize, String)>,
}

impl StoredRows {
    /// Reads to the end of `records`. `place` gives each row's time and group.
    pub fn read(records: &mut Records, mut place: impl FnMut(&Record) -> Result<(i64, usize)>) -> Result<Self> {
        let (mut stored, mut record) = (Self::default(), Record::default());
        while records.next(&mut record, true)? {
            let (time, group) = place(&record)?;
            // The group stands in for the rank until the rows are sorted.
            stored
                .entries
                .push_back(Entry { time, rank_and_start: (group as u64) << START_BITS | stored.rows.len() as u64 });
            let cells: Vec<_> = record.iter().map(Bytes::new).collect();
            postcard::to_extend(&(record.line, cells), &mut stored.rows).map_err(Error::unreadable)?;
            stored.new_columns.append(&mut record.new_columns);
        }
        Ok(stored)
    }

    /// Refills `records` with the rows from the last to the first.
    pub fn reverse(mut self, records: &mut Records) {
        self.entries.make_contiguous().reverse();
        records.refill(self);
    }

    /// Refills `records` with the rows in the order of time. `series` has a number for each group.
    ///
    /// Unless shuffled, a series keeps its own order, also through the hour that repeats when clocks go back. Where
    /// several of its rows share a time, the first of every series come before the second of any.
    pub fn sort(mut self, series: &[usize], order: Order, records: &mut Records) {
        let entries = self.entries.make_contiguous();
        match order {
            Order::Forward => {}
            Order::Backward => entries.reverse(),
            Order::Shuffled => entries.sort_unstable(),
        }
        let mut latest = vec![(i64::MIN, 0); series.len()];
        for entry in entries.iter_mut() {
            let (time, rank) = &mut latest[series[entry.rank() as usize]];
            *rank = if entry.time > *time { 0 } else { (*rank + 1).min(u64::MAX >> START_BITS) };
            *time = entry.time.max(*time);
            *entry = Entry { time: *time, rank_and_start: *rank << START_BITS | entry.start() };
        }
        entries.sort_unstable();
        records.refill(self);
    }
}

impl Format for StoredRows {
    fn next(&mut self, record: &mut Record, _wait: bool) -> Result<bool> {
        let Some(entry) = self.entries.pop_front() else { return Ok(false) };
        let stored = postcard::from_bytes::<(u64, Vec<&[u8]>)>(&self.rows[entry.start() as usize..]);
        let (line, cells) = stored.map_err(Error::unreadable)?;
        record.clear(line);
        record.new_columns.append(&mut self.new_columns);
        for cell in cells {
            record.cells.push(record.text.len()..record.text.len() + cell.len());
            record.text.extend_from_slice(cell);
        }
        Ok(true)
    }
}
