//! What runs on every frame: scoring all states, and moving one.

use std::f32::consts::FRAC_1_PI;

use fearless_simd::{f32x16, mask32x16, prelude::*};

use super::{Centroids, IMPOSSIBLE, LIMIT, Nearest, VarianceUpdate, gap};
use crate::model::settings::State;
use crate::numeric::{LANES, Lanes, flush, keep, lanes, largest, ln_in_range, out_of_line, position, sum_runs};

/// Runs a kernel with the width as a constant, so that its loops unroll.
macro_rules! with_width {
    ($self:ident.$kernel:ident($($argument:expr),*)) => {
        match $self.dimensions {
            ..=1 => $self.$kernel::<_, 1>($($argument),*),
            2 => $self.$kernel::<_, 2>($($argument),*),
            3..=4 => $self.$kernel::<_, 4>($($argument),*),
            5..=8 => $self.$kernel::<_, 8>($($argument),*),
            _ => $self.$kernel::<_, 16>($($argument),*),
        }
    };
}

impl Centroids {
    /// Writes each state's log-density at the part of `observation` that is present, if any is.
    #[inline(always)]
    pub fn score<S: Simd>(&self, simd: S, observation: &[f32], scores: &mut [Lanes]) -> Option<Nearest> {
        with_width!(self.score_at(simd, observation, scores))
    }

    #[inline(always)]
    fn score_at<S: Simd, const WIDTH: usize>(
        &self,
        simd: S,
        observation: &[f32],
        scores: &mut [Lanes],
    ) -> Option<Nearest> {
        let (chunks, last) = split::<S, WIDTH>(simd, observation);
        let mut ordinary = last.abs().simd_le(LIMIT);
        for values in chunks {
            ordinary &= f32x16::load_array_ref(simd, values).abs().simd_le(LIMIT);
        }
        Some(match (self.states * WIDTH).div_ceil(LANES) {
            _ if !ordinary.all_true() => return self.score_any::<S, WIDTH>(simd, observation, scores),
            cells if cells == WIDTH => self.score_blocks::<S, WIDTH, WIDTH>(chunks, last, &mut scores[..1]),
            cells if cells % WIDTH == 0 => self.score_blocks::<S, WIDTH, WIDTH>(chunks, last, scores),
            2 if WIDTH > 2 => self.score_blocks::<S, WIDTH, 2>(chunks, last, &mut scores[..1]),
            8 if WIDTH > 8 => self.score_blocks::<S, WIDTH, 8>(chunks, last, &mut scores[..1]),
            _ => return self.score_any::<S, WIDTH>(simd, observation, scores),
        })
    }

    /// Scores in registers, when every block of states has `CELLS` vectors a chunk and every value is within the limit.
    #[inline(always)]
    fn score_blocks<S: Simd, const WIDTH: usize, const CELLS: usize>(
        &self,
        chunks: &[[f32; LANES]],
        last: f32x16<S>,
        scores: &mut [Lanes],
    ) -> Nearest {
        let (simd, blocks) = (last.simd, scores.len());
        let (means, last_means) = self.means.as_chunks::<CELLS>().0.split_at(chunks.len() * blocks);
        let last_means = &last_means[..blocks];
        let mut best = f32x16::splat(simd, IMPOSSIBLE);
        for block in 0..blocks {
            let mut sums = [f32x16::splat(simd, -0.0); WIDTH];
            add_squares(&mut sums, &last_means[block], last);
            for (chunk, values) in chunks.iter().enumerate() {
                add_squares(&mut sums, &means[chunk * blocks + block], f32x16::load_array_ref(simd, values));
            }
            scores[block].set(self.log_densities::<S, WIDTH, CELLS>(block, sums));
            best = best.max(scores[block].get(simd));
        }
        self.nearest(simd, scores, best.reduce_max(), 1.0)
    }

    #[inline(always)]
    fn nearest<S: Simd>(&self, simd: S, scores: &[Lanes], fit: f32, present: f32) -> Nearest {
        Nearest { state: position(simd, scores, fit).min(self.states - 1) as State, fit, present }
    }

    /// The scores of one block of states, from the squared gaps in each of its vectors.
    #[inline(always)]
    fn log_densities<S: Simd, const WIDTH: usize, const CELLS: usize>(
        &self,
        block: usize,
        mut squares: [f32x16<S>; WIDTH],
    ) -> f32x16<S> {
        let (simd, peaks) = (squares[0].simd, self.peaks[block].get(squares[0].simd));
        if WIDTH == LANES {
            return peaks - self.sharpness[block].get(simd) * sum_runs(squares);
        }
        let sharpness = &self.sharpness.as_chunks::<CELLS>().0[block];
        for index in 0..CELLS {
            squares[index] *= sharpness[index].get(simd);
        }
        peaks - sum_runs(squares)
    }

    /// Scores any number of states on any values.
    #[inline(always)]
    fn score_any<S: Simd, const WIDTH: usize>(
        &self,
        simd: S,
        observation: &[f32],
        scores: &mut [Lanes],
    ) -> Option<Nearest> {
        out_of_line!(simd, {
            let count = observation.iter().filter(|value| value.is_finite()).count();
            let present = (count > 0).then_some(count as f32 / observation.len() as f32)?;
            let (chunks, last) = split::<S, WIDTH>(simd, observation);
            let per_chunk = (self.states * WIDTH).div_ceil(LANES);
            for (block, score) in scores.iter_mut().enumerate() {
                let (mut sums, cells) =
                    ([f32x16::splat(simd, 0.0); WIDTH], block * WIDTH..per_chunk.min((block + 1) * WIDTH));
                for (chunk, means) in self.means.chunks(per_chunk).enumerate() {
                    let values = if chunk < chunks.len() { f32x16::load_array(simd, chunks[chunk]) } else { last };
                    for (sum, means) in sums.iter_mut().zip(&means[cells.clone()]) {
                        let gap = gap(values, means.get(simd));
                        *sum += gap * gap;
                    }
                }
                // A missing value costs its share of the peak.
                let peaks = self.peaks[block].get(simd);
                score.set(if WIDTH == LANES {
                    peaks * present - self.sharpness[block].get(simd) * sum_runs(sums)
                } else {
                    for (sum, sharpness) in sums.iter_mut().zip(&self.sharpness[cells]) {
                        *sum = last.is_finite().select(*sum * sharpness.get(simd), log_peak(sharpness.get(simd)));
                    }
                    peaks - sum_runs(sums)
                });
            }
            Some(self.nearest(simd, scores, largest(simd, scores), present))
        })
    }

    /// Moves the mean of `state` a share of the way to the part of `observation` that is present. Without a `spread`
    /// its variance stays.
    #[inline(always)]
    pub fn pull<S: Simd>(
        &mut self,
        simd: S,
        state: usize,
        observation: &[f32],
        share: f32,
        spread: Option<VarianceUpdate>,
    ) {
        with_width!(self.pull_at(simd, state, observation, share, spread));
    }

    #[inline(always)]
    fn pull_at<S: Simd, const WIDTH: usize>(
        &mut self,
        simd: S,
        state: usize,
        observation: &[f32],
        share: f32,
        spread: Option<VarianceUpdate>,
    ) {
        let (per_chunk, cell) = ((self.states * WIDTH).div_ceil(LANES), state * WIDTH / LANES);
        let (chunks, last) = split::<S, WIDTH>(simd, observation);
        let own = lanes(simd, state * WIDTH % LANES, observation.len() - chunks.len() * LANES);
        let mut squares = approach(&mut self.means[chunks.len() * per_chunk + cell], own, last, share);
        for (chunk, values) in chunks.iter().enumerate() {
            let (means, values) = (&mut self.means[chunk * per_chunk + cell], f32x16::load_array_ref(simd, values));
            squares += approach(means, lanes(simd, 0, LANES), values, share);
        }

        let Some(spread) = spread else { return };
        let (block, lane, dimensions) = (state / LANES, lanes(simd, state % LANES, 1), self.dimensions as f32);
        let peaks = if WIDTH == LANES {
            let square = f32x16::splat(simd, squares.reduce_sum() * (1.0 / (dimensions * spread.present)));
            log_peak(spread.apply(&mut self.sharpness[block], lane, square)) * dimensions
        } else {
            let mut peaks =
                keep(own, log_peak(spread.apply(&mut self.sharpness[cell], own & last.is_finite(), squares)));
            // This brings the state's sum to the lane that it has among the peaks.
            for _ in 0..WIDTH.ilog2() {
                peaks = sum_runs([peaks, peaks]);
            }
            peaks
        };
        // A masked store would stall the next load.
        let peaks = keep(lane, peaks) + keep(!lane, self.peaks[block].get(simd));
        self.peaks[block].set(peaks);
    }
}

impl VarianceUpdate {
    /// Changes the lanes in `own` for these squared distances, and returns the new sharpness.
    #[inline(always)]
    fn apply<S: Simd>(self, sharpness: &mut Lanes, own: mask32x16<S>, squares: f32x16<S>) -> f32x16<S> {
        let (simd, old) = (squares.simd, sharpness.get(squares.simd));
        let widening = squares * ((old + old) * self.gain) + self.retain;
        sharpness.set((old / own.select(widening, f32x16::splat(simd, 1.0))).min(0.5 / self.floor));
        sharpness.get(simd)
    }
}

/// Moves the lanes in `own` a share of the way to `values`, and returns the squares of their old distances.
#[inline(always)]
fn approach<S: Simd>(means: &mut Lanes, own: mask32x16<S>, values: f32x16<S>, share: f32) -> f32x16<S> {
    let gap = keep(own, gap(values, means.get(values.simd)));
    means.set(flush(means.get(values.simd) + gap * share));
    gap * gap
}

/// Each lane's log-density at its mean.
#[inline(always)]
fn log_peak<S: Simd>(sharpness: f32x16<S>) -> f32x16<S> {
    ln_in_range(sharpness * FRAC_1_PI) * 0.5
}

/// An observation's chunks but the last, and the last one padded with zeros to the width and repeated.
#[inline(always)]
fn split<S: Simd, const WIDTH: usize>(simd: S, observation: &[f32]) -> (&[[f32; LANES]], f32x16<S>) {
    let whole = if WIDTH < LANES { 0 } else { (observation.len() - 1) / LANES };
    let (chunks, last) = observation.split_at(whole * LANES);
    let mut values = f32x16::splat(simd, 0.0);
    if let Ok(last) = <&[f32; WIDTH]>::try_from(last) {
        values = f32x16::load_array(simd, std::array::from_fn(|lane| last[lane % WIDTH]));
    } else {
        let starts = 0xffff / ((1 << WIDTH) - 1);
        for (index, &value) in last.iter().take(WIDTH - 1).enumerate() {
            values = mask32x16::from_bitmask(simd, starts << index).select(f32x16::splat(simd, value), values);
        }
    }
    (chunks.as_chunks().0, values)
}

#[inline(always)]
fn add_squares<S: Simd, const CELLS: usize>(sums: &mut [f32x16<S>], means: &[Lanes; CELLS], values: f32x16<S>) {
    for index in 0..CELLS {
        let gap = values - means[index].get(values.simd);
        sums[index] += gap * gap;
    }
}
