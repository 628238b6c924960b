//! Channels that join a running stream.
//!
//! While the stream is young, a new network learns it again from the start, so that they are in it as if they had been
//! known all along. Later, they get nodes of their own beside the others.

use std::sync::Arc;
use std::time::Duration;

use destin::io::Block;
use destin::topology::Channels;
use destin::{Config, Frames, Incident, IncidentStatus, Network, Snapshot, Time};

use crate::failure::Result;
use crate::input::{Chunk, readings};
use crate::memory;

/// A live network fills a silence with rows by its clock. Readings alone do so only across a gap of up to 100 periods.
const MAX_GAP_PERIODS: u32 = 50;

pub struct Growth {
    pub channels: Channels,
    config: Config,
    /// Every block so far, each with its width. `None` once the stream is no longer young.
    history: Option<Vec<(usize, Block)>>,
}

impl Growth {
    pub fn new(channels: Channels, config: Config) -> Self {
        Self { channels, config, history: Some(Vec::new()) }
    }

    /// Takes note of a chunk that is about to be fed.
    pub fn remember(&mut self, chunk: &mut Chunk) {
        self.check_history(chunk);
        if let Some((history, block)) = self.history.as_mut().zip(chunk.copy.take()) {
            history.push((self.channels.count(), block));
        }
    }

    fn check_history(&mut self, chunk: &Chunk) {
        let readings = &self.config.readings;
        let longest = readings
            .period
            .filter(|_| !readings.historic)
            .map_or(Duration::MAX, |period| period.saturating_mul(MAX_GAP_PERIODS));
        let last = self.history.iter().flatten().next_back().and_then(|(_, block)| block.times.last());
        let times = || last.into_iter().chain(chunk.copy.iter().flat_map(|block| &block.times));
        if chunk.copy.is_none()
            || times().zip(times().skip(1)).any(|(before, after)| after.saturating_sub(*before) > Time::from(longest).0)
        {
            self.history = None;
        }
    }

    /// The network for the channels that `chunk` brings, after one that ended in `state`.
    pub fn successor(&mut self, chunk: &mut Chunk, state: Arc<Snapshot>) -> Result<Network> {
        self.check_history(chunk);
        let (names, values): (Vec<_>, Vec<_>) = std::mem::take(&mut chunk.joined).into_iter().unzip();
        self.channels = Channels::Named([self.channels.names(), &names].concat());
        memory::check(self.channels.count())?;
        let network = Network::new(self.channels.clone()).config(self.config.clone());
        self.widen(&values);
        let relearned = self.history.as_ref().map(|history| self.relearn(network.clone(), history)).transpose()?;
        let Some(relearned) = relearned.filter(|relearned| agrees(relearned, &state)) else {
            self.history = None;
            return Ok(network.restore(state));
        };
        Ok(network.restore(relearned))
    }

    /// Gives the history the new channels, which have these `values` in its last row.
    fn widen(&mut self, values: &[f64]) {
        let (new_width, Some(history)) = (self.channels.count(), &mut self.history) else { return };
        // Single readings name their channels, and need no room for the new ones.
        for (width, block) in history.iter_mut().filter(|(_, block)| block.channels.is_empty()) {
            let missing = || std::iter::repeat_n(f64::NAN, values.len());
            block.values = block.values.chunks(*width).flat_map(|row| row.iter().copied().chain(missing())).collect();
            *width = new_width;
        }
        if let Some((_, last)) = history.last_mut().filter(|(_, block)| block.channels.is_empty()) {
            let start = last.values.len() - values.len();
            last.values[start..].copy_from_slice(values);
        }
    }

    fn relearn(&self, network: Network, history: &[(usize, Block)]) -> Result<Snapshot> {
        let mut network = network.sequential()?;
        for (_, block) in history {
            let frames = Frames::from(block.clone()).stamps(block.stamps.iter());
            if self.config.readings.period.is_none() {
                network.process(frames)?;
                continue;
            }
            for row in 0..frames.len() {
                for (name, time, value) in readings(self.channels.names(), &frames, &block.channels, row)? {
                    network.record_local(name, time, frames.offset(row), value)?;
                }
            }
        }
        Ok(network.snapshot())
    }
}

/// Whether a network that has learned the stream again can go on from what the `old` one has told. It must skip no row,
/// give no id to a second incident, leave none unclosed and lose no verdict.
fn agrees(new: &Snapshot, old: &Snapshot) -> bool {
    let is_closed = |incident: &Incident| incident.status == IncidentStatus::Closed;
    let is_same = |one: &Incident, other: &Incident| {
        (one.id, is_closed(one)) == (other.id, is_closed(other))
            && one.start.row.max(other.start.row) <= one.end.row.min(other.end.row)
    };
    new.rows() <= old.rows()
        && old.incidents().all(|(told, verdict)| verdict.is_none() && new.incidents().any(|(it, _)| is_same(it, told)))
}
