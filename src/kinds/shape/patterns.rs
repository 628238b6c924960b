//! The states of a shape node: windows of samples that the channel has shown.

use std::collections::VecDeque;

use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};

use crate::kinds::tuning::{SAMPLE, TUNING};
use crate::numeric::{LANES, Lanes, exp, filled, flat, flat_mut, flush, largest, position, sum_runs};

/// Added to the squared distance of a state that cannot match.
const BARRED: f32 = 1e30;
/// The clock is turned back by half of this before an `f32` would stop counting.
const LAST_TICK: f32 = 4_194_304.0;

/// The state that is nearest to a window.
#[derive(Clone, Copy, Default)]
pub(super) struct Match {
    pub state: usize,
    pub distance: f32,
    /// How far from that state its windows usually lie.
    pub spread: f32,
}

/// A fixed share of windows start a state, in place of one that is little used. So the states cover whatever recurs, at the
/// finest grain that their number allows, and need no unit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Patterns {
    means: Box<[Lanes]>,
    /// [`BARRED`] for a state that is unused, or so young that a window would match its own beginning.
    barred: Box<[Lanes]>,
    young: VecDeque<(u16, f32)>,
    /// How many windows each state has had, and the tick of the last.
    counts: Box<[Lanes]>,
    used: Box<[Lanes]>,
    /// For each state, the distance at which it started, and the mean distance of its windows since.
    spreads: Box<[[f32; 2]]>,
    /// The mean distance of all windows.
    pub usual: f32,
    /// The distance from which a window starts a state.
    novel: f32,
    pub count: f32,
    tick: f32,
}

impl Patterns {
    pub fn new(states: usize) -> Self {
        Self {
            means: vec![Lanes::default(); states.next_multiple_of(LANES)].into(),
            barred: filled(states, BARRED, BARRED),
            young: VecDeque::with_capacity(LANES + 1),
            counts: filled(states, 1.0, BARRED),
            used: filled(states, -LAST_TICK, 0.0),
            spreads: vec![[0.0; 2]; states].into(),
            usual: 0.0,
            novel: 0.0,
            count: 0.0,
            tick: 0.0,
        }
    }

    pub fn same_shape(&self, other: &Self) -> bool {
        let shape = |it: &Self| [it.means.len(), it.barred.len(), it.counts.len(), it.used.len(), it.spreads.len()];
        shape(self) == shape(other) && other.young.iter().all(|&(state, _)| usize::from(state) < self.spreads.len())
    }

    pub fn mean(&self, state: usize) -> &Lanes {
        &self.means[state]
    }

    /// Writes each state's squared distance from `window`. There is no match until some state is old enough.
    #[inline(always)]
    pub fn search<S: Simd>(&self, window: f32x16<S>, squares: &mut [Lanes], memory: f32) -> Option<Match> {
        let simd = window.simd;
        let mut least = f32x16::splat(simd, BARRED);
        for ((means, barred), square) in self.means.as_chunks::<LANES>().0.iter().zip(&self.barred).zip(&mut *squares) {
            let mut gaps = [window; LANES];
            for (gap, mean) in gaps.iter_mut().zip(means) {
                let difference = mean.get(simd) - window;
                *gap = difference * difference;
            }
            let sums = sum_runs(gaps) + barred.get(simd);
            square.set(sums);
            least = least.min(sums);
        }
        let least = least.reduce_min();
        if least >= BARRED {
            return None;
        }
        let state = position(simd, squares, least).min(self.spreads.len() - 1);
        // A state that started far from all others lies where windows are sparse, and starts out as tolerant as that.
        let ([first, since], seen) = (self.spreads[state], (flat(&self.counts)[state] - 1.0).min(memory));
        let (prior, weight) = ((TUNING.tolerance * first).max(self.usual), TUNING.prior);
        Some(Match { state, distance: least.sqrt(), spread: (since * seen + prior * weight) / (seen + weight) })
    }

    /// Learns the window just searched for. A state averages over `memory` windows.
    #[inline(always)]
    pub fn learn<S: Simd>(&mut self, window: f32x16<S>, nearest: Option<Match>, memory: f32) {
        self.advance();
        let state = match nearest {
            Some(Match { state, distance, .. }) if !self.is_novel(distance) => {
                let count = &mut flat_mut(&mut self.counts)[state];
                let since = &mut self.spreads[state][1];
                *since += (distance - *since) / count.min(memory);
                *count += 1.0;
                let mean = self.means[state].get(window.simd);
                self.means[state].set(flush(mean + (window - mean) * (1.0 / count.min(memory))));
                state
            }
            _ => self.start(window, nearest.map_or(0.0, |nearest| nearest.distance)),
        };
        flat_mut(&mut self.used)[state] = self.tick;
    }

    /// Counts a window, and lets the states that are a whole window old match.
    #[inline(always)]
    fn advance(&mut self) {
        (self.count, self.tick) = ((self.count + 1.0).min(LAST_TICK), self.tick + 1.0);
        if self.tick >= LAST_TICK {
            let ticks = flat_mut(&mut self.used).iter_mut().chain(self.young.iter_mut().map(|(_, born)| born));
            ticks.chain([&mut self.tick]).for_each(|tick| *tick = (*tick - 0.5 * LAST_TICK).max(-LAST_TICK));
        }
        if let Some(&(state, _)) = self.young.front().filter(|&&(_, born)| self.tick - born >= (LANES - 1) as f32) {
            flat_mut(&mut self.barred)[usize::from(state)] = 0.0;
            self.young.pop_front();
        }
    }

    /// Whether a window at this distance starts a state. The limit moves so that the intended share do, which is more while
    /// the node is young.
    #[inline(always)]
    fn is_novel(&mut self, distance: f32) -> bool {
        // Windows of a constant signal are no experience.
        if distance == 0.0 && self.usual < 1e-6 * self.novel.max(1.0) {
            self.count = self.count.min(SAMPLE);
        }
        let clipped = if self.usual > 1e-9 { distance.min((TUNING.clip + 1.0) * self.usual) } else { distance };
        self.usual += (clipped - self.usual) / (0.5 * self.count + 1.0).min(0.1 * TUNING.memory);
        self.usual = if self.usual > 1e-12 { self.usual } else { 0.0 };
        let (is_novel, room) = (distance > self.novel, 0.5 * self.spreads.len() as f32);
        let share = (room / (self.count + 2.0 * room)).max(TUNING.turnover);
        let rate = (2.0 / (self.count + TUNING.brief)).max(TUNING.turnover);
        let limit = if self.novel > 1e-9 { self.novel } else { distance };
        self.novel = limit * exp(rate * (f32::from(is_novel) - share) / share.sqrt());
        is_novel
    }

    /// Puts the state that is least used, by recency and count, on `window`.
    #[inline(always)]
    fn start<S: Simd>(&mut self, window: f32x16<S>, distance: f32) -> usize {
        let (simd, mut idleness) = (window.simd, [Lanes::default(); crate::model::MAX_STATES / LANES]);
        let idleness = &mut idleness[..self.used.len()];
        for ((idleness, used), counts) in idleness.iter_mut().zip(&self.used).zip(&self.counts) {
            let idle = -used.get(simd) + self.tick;
            idleness.set(idle * idle / (counts.get(simd) * counts.get(simd).min(TUNING.brief)));
        }
        let state = position(simd, idleness, largest(simd, idleness)).min(self.spreads.len() - 1);
        // A node with fewer states than a window has samples must not replace each before it can match.
        if flat(&self.counts)[state] > 1.0 || self.tick - flat(&self.used)[state] > SAMPLE {
            self.means[state].set(window);
            self.spreads[state] = [distance, 0.0];
            (flat_mut(&mut self.counts)[state], flat_mut(&mut self.barred)[state]) = (1.0, BARRED);
            self.young.push_back((state as u16, self.tick));
        }
        state
    }
}
