//! Forecasts many rows ahead, with bands.

mod channel;
mod forecast;
mod lead;
mod seasons;
mod setting;

use serde::{Deserialize, Serialize};

use crate::record::Schema;
use crate::stream::{LocalTime, RowRate};
use channel::ChannelForecaster;
pub use forecast::Forecast;
use seasons::Clock;
pub use setting::Horizon;

/// The forecasters of all channels of a graph.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Forecasts {
    channels: Vec<ChannelForecaster>,
    rate: RowRate,
    clock: Clock,
    /// The horizon in rows, or 0 while a duration's is unknown.
    rows: u32,
}

impl Forecasts {
    pub const RECORD: Schema = Schema { kind: "forecasts", version: 1 };

    /// Begins a row. Fails with the rows in the horizon if they are too many.
    pub fn begin(&mut self, horizon: Horizon, row: u64, time: Option<LocalTime>) -> Result<(), u32> {
        if row != self.clock.row.wrapping_add(1) {
            self.reset();
        }
        time.into_iter().for_each(|local| _ = self.rate.update(local.time));
        self.clock = Clock::new(row, time, self.rate.step());
        let rows = match horizon {
            Horizon::Rows(rows) => rows,
            Horizon::Time(span) => self.rate.rows(span).unwrap_or(0),
        };
        self.rows = rows.min(Horizon::MAX_ROWS);
        if rows == self.rows { Ok(()) } else { Err(rows) }
    }

    /// Takes a channel's `value` and the nodes' forecast of the `next`, and looks a whole horizon ahead.
    pub fn update(&mut self, channel: usize, value: f64, next: f64, learning: bool) -> Forecast {
        if channel >= self.channels.len() {
            self.channels.resize_with(channel + 1, ChannelForecaster::default);
        }
        self.channels[channel].update(&self.clock, self.rows, [value, next], learning)
    }

    /// The forecasts of a channel for each row up to the horizon.
    pub fn path(&self, channel: usize) -> Vec<Forecast> {
        let path = self.channels.get(channel).map(|channel| (1..=self.rows).map(|lead| channel.at(&self.clock, lead)));
        path.into_iter().flatten().collect()
    }

    /// The horizon in rows, or 0 until that is known.
    pub fn rows(&self) -> u32 {
        self.rows
    }

    /// Drops the forecasts that are not yet due, at a break in the stream.
    pub fn reset(&mut self) {
        self.channels.iter_mut().for_each(ChannelForecaster::reset);
    }

    pub fn is_consistent(&self) -> bool {
        self.rows <= Horizon::MAX_ROWS && self.channels.iter().all(ChannelForecaster::is_consistent)
    }
}
