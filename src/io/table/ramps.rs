//! Columns that only count rows or time, although their names do not say so.

use super::layout::{Layout, Role};
use super::record::Records;
use super::times::TimeReader;
use crate::io::cell::{names, time};
use crate::io::{Options, Result};

/// This many rows show a ramp.
const ROWS: usize = 16;
/// Nanoseconds in the units that clocks count.
const CLOCK_UNITS: [f64; 7] = [1.0, 1e3, 1e6, 1e9, 6e10, 3.6e12, 8.64e13];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Counter,
    Clock,
}

/// A column that has been a ramp in every row so far.
struct Ramp {
    column: usize,
    kind: Kind,
    /// The value and the time in the first row, and in the last.
    first: (f64, i64),
    last: (f64, i64),
}

impl Ramp {
    /// Whether the column is still a ramp with this row.
    fn follows(&mut self, value: f64, time: i64) -> bool {
        let (step, elapsed) = (value - self.last.0, time.saturating_sub(self.last.1));
        self.last = (value, time);
        match self.kind {
            Kind::Counter => step == 1.0,
            // The time column may be the coarser of the two.
            Kind::Clock => step * elapsed as f64 > 0.0 || elapsed == 0 && step >= 0.0,
        }
    }

    /// For a clock: whether it has kept the pace of the time, in some unit.
    fn is_proven(&self, tolerance: f64) -> bool {
        let unit = self.last.1.saturating_sub(self.first.1) as f64 / (self.last.0 - self.first.0);
        self.kind == Kind::Counter || CLOCK_UNITS.iter().any(|known| (unit / known - 1.0).abs() < tolerance)
    }
}

/// Leaves out counters and second clocks. It looks ahead only while a column that the first row makes suspect is a ramp,
/// and does the same for a file and a pipe.
pub(crate) fn leave_out(layout: &mut Layout, records: &mut Records, options: &Options) -> Result<()> {
    let mut times = TimeReader::new(layout, records, options)?;
    let (first, is_resumed) = (records.first(), !options.known.is_empty());
    let start = times.nanos(first)?;
    let is_whole = |at: usize| first.get(at).iter().all(u8::is_ascii_digit);
    let has_fractions = layout.positions(Role::Channel).any(|at| !is_whole(at));
    let suspect = |column: usize| {
        let value = time::number(first.get(column))?;
        let stands_out = has_fractions && (column == 0 || value <= 1.0 || records.names[column].is_empty());
        let kind =
            if times.has_times() && (names::may_be_clock(&layout.names[column]) || time::is_epoch(first.get(column))) {
                Kind::Clock
            } else {
                // A saved model that lacks the column has probably left it out before.
                (is_whole(column) && (stands_out || is_resumed)).then_some(Kind::Counter)?
            };
        Some(Ramp { column, kind, first: (value, start), last: (value, start) })
    };
    let mut ramps: Vec<_> =
        layout.positions(Role::Channel).filter(|&at| !layout.is_chosen[at]).filter_map(suspect).collect();
    let mut rows = 1;
    while rows < ROWS
        && !ramps.is_empty()
        && let Some(row) = records.peek(rows)
        && let Ok(time) = times.nanos(row)
    {
        ramps.retain_mut(|ramp| time::number(row.get(ramp.column)).is_some_and(|value| ramp.follows(value, time)));
        rows += 1;
    }
    // Three rows that keep time show a clock, and the last part of a resumed file may be as short.
    let needed = |ramp: &Ramp| {
        if is_resumed {
            2
        } else if ramp.kind == Kind::Clock {
            3
        } else {
            ROWS
        }
    };
    ramps.retain(|ramp| rows >= needed(ramp) && ramp.is_proven(0.5));
    if ramps.len() < layout.positions(Role::Channel).count() {
        for Ramp { column, kind, .. } in ramps {
            layout.roles[column] = if kind == Kind::Clock { Role::Ignored("another clock") } else { Role::Counter };
        }
    }
    Ok(())
}

/// Ramps that the first row gave no reason to suspect are channels by the time they show themselves. They then stay at one
/// value, which affects no result, for as long as they keep rising.
#[derive(Default)]
pub(super) struct LateRamps {
    rows: usize,
    /// Here `column` is the channel's position.
    suspects: Vec<Ramp>,
    /// Each with the value that it is held at.
    held: Vec<(Ramp, f64)>,
}

impl LateRamps {
    /// Holds the ramps in a row of `values`, and returns the channels that it begins to hold.
    #[inline]
    pub fn hold(&mut self, values: &mut [f64], time: i64, is_guess: impl Fn(usize) -> bool) -> Vec<usize> {
        self.held.retain_mut(|(ramp, held)| {
            let value = values[ramp.column];
            let goes_on = value > ramp.last.0 && {
                ramp.last = (value, time);
                ramp.is_proven(0.01)
            };
            if goes_on {
                values[ramp.column] = *held;
            }
            goes_on || value.is_nan()
        });
        if self.rows == ROWS || values.len() < 2 {
            return Vec::new();
        } else if self.rows == 0 {
            let ramps = |column: usize| {
                let first = (values[column], time);
                [Kind::Counter, Kind::Clock].map(|kind| Ramp { column, kind, first, last: first })
            };
            let can_be = |ramp: &Ramp| ramp.kind == Kind::Clock || ramp.first.0.fract() == 0.0;
            self.suspects = (0..values.len()).filter(|&at| is_guess(at)).flat_map(ramps).filter(can_be).collect();
        } else {
            self.suspects.retain_mut(|ramp| ramp.follows(values[ramp.column], time));
        }
        self.rows += 1;
        if self.rows < ROWS {
            return Vec::new();
        }
        self.suspects.retain(|ramp| ramp.is_proven(0.01));
        self.suspects.dedup_by_key(|ramp| ramp.column);
        self.held = self
            .suspects
            .drain(..)
            .map(|ramp| {
                let held = ramp.last.0;
                (ramp, held)
            })
            .collect();
        self.held.iter().map(|(ramp, _)| ramp.column).collect()
    }
}
