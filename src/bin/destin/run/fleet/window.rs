//! Rows of many assets, gathered so that each network computes a run of them while it is in the cache.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use destin::io::{Asset, Block};
use destin::{Fleet, Frames, Outcome, Sequential, Time};

use crate::failure::Result;
use crate::input::readings;

/// It is full at so many rows, or values.
const ROWS: usize = 1 << 16;
const VALUES: usize = 1 << 21;

#[derive(Default)]
pub struct Window {
    parts: Vec<Part>,
    /// The latest part of each asset.
    latest: HashMap<Arc<str>, usize>,
    /// The part of each row.
    order: Vec<usize>,
    values: usize,
}

/// The rows of an asset with one set of channels.
struct Part {
    asset: Arc<Asset>,
    block: Block,
    rows: usize,
    /// Each with the row that brought it, and how many rows have been given out.
    results: VecDeque<(usize, Outcome)>,
    given: usize,
}

/// How rows enter a network.
#[derive(Clone, Copy)]
pub struct Entry {
    pub by_period: bool,
    pub is_stamped: bool,
}

impl Window {
    pub fn is_full(&self) -> bool {
        self.order.len() >= ROWS || self.values >= VALUES
    }

    pub fn holds(&self, asset: &str) -> bool {
        self.latest.contains_key(asset)
    }

    /// Takes a row of `block`, whose values start at `start`, and returns where they end.
    pub fn push(&mut self, block: &Block, row: usize, start: usize) -> usize {
        let asset = &block.assets[row];
        let known = self.latest.get(&asset.name).copied().filter(|&at| Arc::ptr_eq(&self.parts[at].asset, asset));
        let at = known.unwrap_or_else(|| {
            let (block, results) = <_>::default();
            self.parts.push(Part { asset: Arc::clone(asset), block, rows: 0, results, given: 0 });
            self.latest.insert(Arc::clone(&asset.name), self.parts.len() - 1);
            self.parts.len() - 1
        });
        let (part, width) = (&mut self.parts[at], if block.channels.is_empty() { asset.channels.len() } else { 1 });
        part.block.values.extend_from_slice(&block.values[start..start + width]);
        part.block.channels.extend(block.channels.get(row));
        part.block.times.extend(block.times.get(row));
        part.block.offsets.push(block.offsets.get(row).copied().unwrap_or(0));
        block.stamps.get(row).inspect(|stamp| part.block.stamps.push(stamp));
        block.labels.get(row).inspect(|label| part.block.labels.push(label));
        (part.rows, self.values) = (part.rows + 1, self.values + width);
        self.order.push(at);
        start + width
    }

    /// Has the fleet compute every row. It must have all their assets.
    pub fn compute(&mut self, fleet: &mut Fleet, entry: Entry, threads: usize) -> Result<()> {
        if threads == 1 || self.latest.len() < 2 {
            return self.parts.iter_mut().try_for_each(|part| {
                fleet.get(&part.asset.name).map_or(Ok(()), |network| part.compute(network, entry))
            });
        }
        let mut parts: HashMap<_, Vec<_>> = HashMap::new();
        self.parts.iter_mut().for_each(|part| parts.entry(Arc::clone(&part.asset.name)).or_default().push(part));
        let mut jobs: Vec<_> =
            fleet.assets().filter_map(|(name, network)| Some((network, parts.remove(name)?))).collect();
        let share = jobs.len().div_ceil(threads).max(1);
        let work = |jobs: &mut [(&mut Sequential, Vec<&mut Part>)]| {
            jobs.iter_mut()
                .try_for_each(|(network, parts)| parts.iter_mut().try_for_each(|part| part.compute(network, entry)))
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = jobs.chunks_mut(share).map(|jobs| scope.spawn(move || work(jobs))).collect();
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }

    /// Gives out the results in the order of the input, each with its asset and its time as the input wrote it.
    pub fn drain(
        mut self,
        entry: Entry,
        mut take: impl FnMut(&Outcome, &Asset, Option<&str>) -> Result<()>,
    ) -> Result<()> {
        for at in self.order {
            let Part { asset, block, results, given, .. } = &mut self.parts[at];
            while let Some((_, result)) = results.front().filter(|(row, _)| row == given) {
                take(result, asset, block.stamps.get(*given).filter(|_| !entry.by_period))?;
                results.pop_front();
            }
            *given += 1;
        }
        Ok(())
    }
}

impl Part {
    fn compute(&mut self, network: &mut Sequential, entry: Entry) -> Result<()> {
        let (block, names) = (&mut self.block, &self.asset.channels);
        network.set_channels(names)?;
        let frames = Frames::new(block.values.len() / self.rows, std::mem::take(&mut block.values))
            .times(block.times.iter().map(|&time| Time(time)))
            .offsets(std::mem::take(&mut block.offsets))
            .labels(block.labels.iter().map(|label| Some(label).filter(|label| !label.is_empty())))
            .stamps(block.stamps.iter().filter(|_| entry.is_stamped));
        if !entry.by_period {
            self.results = network.process(frames)?.into_iter().enumerate().collect();
            return Ok(());
        }
        for row in 0..self.rows {
            for (name, time, value) in readings(names, &frames, &block.channels, row)? {
                let closed = network.record_local(name, time, frames.offset(row), value)?;
                self.results.extend(closed.into_iter().map(|result| (row, result)));
            }
        }
        Ok(())
    }
}
