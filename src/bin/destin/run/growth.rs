//! Channels that join a running stream.
//!
//! While the stream is young, a new network learns it again from the start, so that they are in it as if they had been
//! known all along. Later, they get nodes of their own beside the others.

use std::sync::Arc;
use std::time::Duration;

use destin::io::Block;
use destin::topology::Channels;
use destin::{Config, Network, Snapshot, Time};

use crate::input::Chunk;

/// A live network fills a silence with rows by its clock. Readings alone do so only across a gap of up to 100 periods.
const MAX_GAP_PERIODS: u32 = 50;

pub struct Growth {
    pub channels: Channels,
    config: Config,
    /// Every block so far, each with its width. `None` once the stream is no longer young.
    history: Option<Vec<(usize, Block)>>,
}

/// How a network with more channels takes over.
pub struct Successor {
    pub network: Network,
    /// What it has to learn first. The results of that have been written already.
    pub history: Vec<Block>,
}

impl Growth {
    pub fn new(channels: Channels, config: Config) -> Self {
        Self { channels, config, history: Some(Vec::new()) }
    }

    /// Ends the time in which the stream is young.
    pub fn forget(&mut self) {
        self.history = None;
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
    pub fn successor(&mut self, chunk: &mut Chunk, state: Arc<Snapshot>) -> Successor {
        self.check_history(chunk);
        let (names, values): (Vec<_>, Vec<_>) = std::mem::take(&mut chunk.joined).into_iter().unzip();
        self.channels = Channels::Named([self.channels.names(), &names].concat());
        let network = Network::new(self.channels.clone()).config(self.config.clone());
        let Some(history) = &mut self.history else {
            return Successor { network: network.restore(state), history: Vec::new() };
        };
        let new_width = self.channels.count();
        // Single readings name their channels, and need no room for the new ones.
        for (width, block) in history.iter_mut().filter(|(_, block)| block.channels.is_empty()) {
            let missing = || std::iter::repeat_n(f64::NAN, values.len());
            block.values = block.values.chunks(*width).flat_map(|row| row.iter().copied().chain(missing())).collect();
            *width = new_width;
        }
        if let Some((_, last)) = history.last_mut().filter(|(_, block)| block.channels.is_empty()) {
            let start = last.values.len() - values.len();
            last.values[start..].copy_from_slice(&values);
        }
        Successor { network, history: history.iter().map(|(_, block)| block.clone()).collect() }
    }
}
