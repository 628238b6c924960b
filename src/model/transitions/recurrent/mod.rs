//! `Pr(s' | s, c)` from a small recurrent network, trained online.
//!
//! ```text
//! gate   = sigmoid(G b)                   memory += gate * (tanh(W b) - memory)
//! hidden = tanh(H [b, memory, advice])    prior   = softmax(O [b, hidden])
//! ```
//!
//! A memory cell feeds back only into itself. Its derivatives by `G` and `W` can therefore be carried forward frame
//! by frame (real-time recurrent learning), which gives the gradient over the whole past without storing any of it.

#[cfg(test)]
mod tests;

use fearless_simd::{Level, f32x16, prelude::*};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;
use serde::{Deserialize, Serialize};

use super::custom::{Advice, Transitions};
use crate::model::clustering::IMPOSSIBLE;
use crate::model::error::{ModelError, load_part};
use crate::model::settings::{Shape, State};
use crate::numeric::{
    LANES, Lanes, exp_in_range, exp_of_depth, filled, flat, flat_mut, flush, largest, sum_runs, with_simd, within,
};
use crate::record::to_postcard;

/// The size of a step, relative to the root of a weight's recent squared slopes.
const RATE: f32 = 0.15;
/// How much of those squares is kept at each step.
const RETAIN: f32 = 0.998;
/// Added to them, so that a faint slope makes a small step.
const DAMPING: f32 = 0.01;
/// The weights move once in this many frames, since a step costs as much as all the rest.
const PERIOD: u8 = 4;
/// An input below this is skipped.
const FAINT: f32 = 1e-4;

/// Where each matrix starts among the weights. It has a row per input: one block, or one belief long in `output`.
#[derive(Clone, Copy)]
struct Layout {
    states: usize,
    blocks: usize,
    write: usize,
    hidden: usize,
    output: usize,
    advice: usize,
}

#[derive(Clone, Serialize, Deserialize)]
struct Learned {
    weights: Box<[Lanes]>,
    squares: Box<[Lanes]>,
    /// The gradient since the last step, and its number of frames.
    slopes: Box<[Lanes]>,
    frames: u8,
    /// The latest belief, which the memory takes in when the next one arrives.
    latest: Box<[f32]>,
    memory: Lanes,
    /// The derivative of the memory by each row of `G` and `W`.
    traces: Box<[Lanes]>,
}

#[derive(Clone)]
pub(crate) struct Recurrent {
    level: Level,
    layout: Layout,
    /// The first advice row of each parent, and the end of the last.
    parents: Box<[usize]>,
    learned: Learned,
    output: Box<[Lanes]>,
}

impl Recurrent {
    pub fn new(shape: &Shape, level: Level) -> Self {
        let (states, blocks) = (shape.states, shape.states.div_ceil(LANES));
        let (hidden, output) = (2 * states, 3 * states + LANES);
        let layout =
            Layout { states, blocks, write: states, hidden, output, advice: output + (states + LANES) * blocks };
        let mut parents = vec![layout.advice];
        for (parent, states) in shape.advice.iter().enumerate() {
            parents.push(parents[parent] + states);
        }
        let zeros = |rows| filled(rows * LANES, 0.0, 0.0);
        let mut weights = zeros(parents[shape.advice.len()]);
        // The cells start with spans from one frame to about a hundred, and each listens to some states far more than
        // to others. Without that, a brief cue leaves too faint a trace to learn from.
        weights[..states].fill(Lanes(std::array::from_fn(|cell| 1.0 - 0.375 * cell as f32)));
        let (mut random, recall) = (Pcg32::seed_from_u64(shape.seed), hidden + states);
        for (rows, spread) in [(0..states, 8.0), (states..hidden, 4.0), (hidden..recall, 1.0), (recall..output, 2.0)] {
            for weight in flat_mut(&mut weights[rows]) {
                *weight += spread * (random.random::<f32>() - 0.5);
            }
        }
        let (squares, slopes) = (zeros(weights.len()), zeros(weights.len()));
        let latest = vec![0.0; states].into();
        let learned =
            Learned { weights, squares, slopes, frames: 0, latest, memory: Lanes([0.0; LANES]), traces: zeros(hidden) };
        Self { level, layout, parents: parents.into(), learned, output: zeros(blocks) }
    }

    fn advice_row(&self, advice: Option<Advice>) -> Option<usize> {
        let Advice { parent, state } = advice?;
        Some(self.parents[parent] + usize::from(state)).filter(|&row| row < self.parents[parent + 1])
    }

    /// How much of the memory `belief` overwrites, and with what.
    #[inline(always)]
    fn gate_and_value<S: Simd>(&self, simd: S, belief: &[f32]) -> (f32x16<S>, f32x16<S>) {
        let weights = &self.learned.weights;
        (sigmoid(product(simd, weights, 1, belief)), tanh(product(simd, &weights[self.layout.write..], 1, belief)))
    }

    /// Leaves the prior in `output`, and returns the hidden layer.
    #[inline(always)]
    fn forward<S: Simd>(&mut self, simd: S, belief: &[f32], memory: f32x16<S>, advice: Option<usize>) -> f32x16<S> {
        let (Layout { states, blocks, hidden, output, .. }, weights) = (self.layout, &self.learned.weights);
        let mut sum =
            product(simd, &weights[hidden..], 1, belief) + product(simd, &weights[hidden + states..], 1, &*memory);
        if let Some(row) = advice {
            sum += weights[row].get(simd);
        }
        let hidden = tanh(sum);
        for (block, logits) in self.output.iter_mut().enumerate() {
            let rows = &weights[output + block..];
            let sum = product(simd, rows, blocks, belief) + product(simd, &rows[states * blocks..], blocks, &*hidden);
            logits.set(within(simd, block, states).select(sum, f32x16::splat(simd, IMPOSSIBLE)));
        }
        let (top, mut total) = (largest(simd, &self.output), f32x16::splat(simd, 0.0));
        for block in &mut self.output {
            block.set(exp_of_depth(block.get(simd) - top));
            total += block.get(simd);
        }
        let total = total.reduce_sum();
        for block in &mut self.output {
            block.set(block.get(simd) / total);
        }
        hidden
    }

    /// Adds to `slopes` the gradient of `weight` times the cross-entropy of the prior against `after`.
    #[inline(always)]
    fn backward<S: Simd>(&mut self, simd: S, before: &[f32], advice: Option<usize>, after: &[f32], weight: f32) {
        let Layout { states, blocks, hidden: hidden_rows, output, .. } = self.layout;
        let memory = self.learned.memory.get(simd);
        let hidden = self.forward(simd, before, memory, advice);
        let Learned { weights, traces, slopes, .. } = &mut self.learned;

        let mut at_hidden = f32x16::splat(simd, 0.0);
        for (block, (prior, after)) in self.output.iter().zip(after.chunks(LANES)).enumerate() {
            let mut target = Lanes([0.0; LANES]);
            target.0[..after.len()].copy_from_slice(after);
            let error = flush((prior.get(simd) - target.get(simd)) * weight);
            let (from_belief, from_hidden) = (output + block, output + block + states * blocks);
            add_outer(&mut slopes[from_belief..], blocks, before, error);
            add_outer(&mut slopes[from_hidden..], blocks, &*hidden, error);
            at_hidden += transposed_product(&weights[from_hidden..], blocks, error);
        }

        let error = flush(at_hidden * (-(hidden * hidden) + 1.0));
        add_outer(&mut slopes[hidden_rows..], 1, before, error);
        add_outer(&mut slopes[hidden_rows + states..], 1, &*memory, error);
        if let Some(row) = advice {
            add_outer(&mut slopes[row..], 1, &[1.0], error);
        }
        let at_memory = transposed_product(&weights[hidden_rows + states..], 1, error);
        for (slope, trace) in slopes.iter_mut().zip(traces) {
            slope.set(slope.get(simd) + trace.get(simd) * at_memory);
        }
    }

    /// Steps down `slopes`, and clears them.
    #[inline(always)]
    fn descend<S: Simd>(&mut self, simd: S) {
        let Learned { weights, squares, slopes, .. } = &mut self.learned;
        for ((weight, square), slopes) in weights.iter_mut().zip(squares).zip(slopes) {
            let slope = flush(slopes.get(simd));
            *slopes = Lanes([0.0; LANES]);
            if slope.simd_ne(0.0).any_true() {
                square.set(flush(square.get(simd) * RETAIN + slope * slope));
                weight.set(weight.get(simd) - slope * RATE / (square.get(simd) + DAMPING).sqrt());
            }
        }
    }

    /// Takes the latest belief into the memory and its derivatives.
    #[inline(always)]
    fn advance<S: Simd>(&mut self, simd: S) {
        let (gate, value) = self.gate_and_value(simd, &self.learned.latest);
        let Learned { latest, memory, traces, .. } = &mut self.learned;
        let (kept, change) = (-gate + 1.0, gate * (value - memory.get(simd)));
        memory.set(flush(memory.get(simd) + change));
        for trace in traces.iter_mut() {
            trace.set(flush(trace.get(simd) * kept));
        }
        add_outer(traces, 1, latest, change * kept);
        add_outer(&mut traces[self.layout.write..], 1, latest, gate * (-(value * value) + 1.0));
    }
}

impl Transitions for Recurrent {
    fn prior(&mut self, belief: &[f32], advice: Option<Advice>, prior: &mut [f32]) {
        with_simd!(self.level, simd => {
            let (gate, value) = self.gate_and_value(simd, &self.learned.latest);
            let memory = self.learned.memory.get(simd);
            self.forward(simd, belief, flush(memory + gate * (value - memory)), self.advice_row(advice));
        });
        prior.copy_from_slice(&flat(&self.output)[..self.layout.states]);
    }

    fn remember(&mut self, belief: &[f32]) {
        with_simd!(self.level, simd => self.advance(simd));
        self.learned.latest.copy_from_slice(belief);
    }

    fn reset(&mut self) {
        self.learned.latest.fill(0.0);
        self.learned.memory = Lanes([0.0; LANES]);
        self.learned.traces.fill(Lanes([0.0; LANES]));
    }

    fn learn(&mut self, before: &[f32], advice: &[Option<State>], after: &[f32], weight: f32) {
        let parents = Advice::each(advice);
        let weight = weight / parents.len() as f32;
        with_simd!(self.level, simd => {
            for advice in parents {
                self.backward(simd, before, self.advice_row(advice), after, weight);
            }
            self.learned.frames = self.learned.frames.wrapping_add(1) % PERIOD;
            if self.learned.frames == 0 {
                self.descend(simd);
            }
        });
    }

    fn save(&self) -> Vec<u8> {
        to_postcard(&self.learned)
    }

    fn load(&mut self, bytes: &[u8]) -> Result<(), ModelError> {
        let shape =
            |it: &Learned| (it.weights.len(), it.squares.len(), it.slopes.len(), it.latest.len(), it.traces.len());
        self.learned = load_part("recurrent network", bytes, |saved| shape(saved) == shape(&self.learned))?;
        Ok(())
    }
}

/// The sum of every `stride`th row, each times its input.
#[inline(always)]
fn product<S: Simd>(simd: S, rows: &[Lanes], stride: usize, inputs: &[f32]) -> f32x16<S> {
    // Four sums, so that no addition waits for the last.
    let (mut sums, (fours, rest)) = ([f32x16::splat(simd, 0.0); 4], inputs.as_chunks::<4>());
    for (four, inputs) in fours.iter().enumerate() {
        let rows = &rows[4 * four * stride..][..3 * stride + 1];
        for index in 0..4 {
            sums[index] += rows[index * stride].get(simd) * inputs[index];
        }
    }
    for (index, &input) in (4 * fours.len()..).zip(rest) {
        sums[0] += rows[index * stride].get(simd) * input;
    }
    (sums[0] + sums[1]) + (sums[2] + sums[3])
}

/// The dot product of `error` with each of sixteen rows.
#[inline(always)]
fn transposed_product<S: Simd>(rows: &[Lanes], stride: usize, error: f32x16<S>) -> f32x16<S> {
    let mut products = [error; LANES];
    for (index, product) in products.iter_mut().enumerate() {
        *product *= rows[index * stride].get(error.simd);
    }
    sum_runs(products)
}

/// Adds to every `stride`th row `error` times its input.
#[inline(always)]
fn add_outer<S: Simd>(rows: &mut [Lanes], stride: usize, inputs: &[f32], error: f32x16<S>) {
    for (index, &input) in inputs.iter().enumerate().filter(|(_, input)| input.abs() > FAINT) {
        let row = &mut rows[index * stride];
        row.set(row.get(error.simd) + error * input);
    }
}

#[inline(always)]
fn sigmoid<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    f32x16::splat(x.simd, 1.0) / (exp_in_range((-x).max(-20.0).min(20.0)) + 1.0)
}

#[inline(always)]
fn tanh<S: Simd>(x: f32x16<S>) -> f32x16<S> {
    sigmoid(x + x) * 2.0 - 1.0
}
