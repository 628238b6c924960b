//! The loop that every frame of every node goes through.

use fearless_simd::{Level, Simd};

use super::Unit;
use crate::model::{State, Step};
use crate::numeric::dispatch::{out_of_line, with_simd};
use crate::numeric::lanes::{LANES, flat, flat_mut};
use crate::readout::Evidence;
use crate::runtime::message::{Entry, Widths};
use crate::runtime::{Batch, Plan};
use crate::topology::{Glimpse, Preview};

impl Unit {
    /// Computes `count` frames, appends each to `out`, and then learns it. `inputs` is what each port holds for the first,
    /// and `advice` goes by frame and then by parent.
    pub fn step(
        &mut self,
        plan: &Plan,
        count: usize,
        inputs: &[Option<Entry<'_>>],
        advice: &[Option<State>],
        out: &mut Batch,
    ) {
        out.beliefs.reserve(count * self.node.belief().len() + LANES);
        let parents = self.no_advice.len();
        with_simd!(Level::new(), simd => {
            let mut preview = Preview::default();
            self.inlet.inherit(inputs, count, plan.is_free(), out);
            for ahead in 0..count {
                // A forecast asks the viewer about each frame as it passes.
                if preview.is_spent() && count - ahead > 1 && self.detail.forecasts == 0
                    && let Some(values) = self.inlet.column(inputs, ahead..count)
                {
                    out_of_line!(simd, preview.fill(&mut self.viewer, values, self.dimensions, self.learning));
                }
                let glimpse = preview.take();
                let worth = if let Some(Glimpse { value, observation, is_due }) = glimpse {
                    self.values[0] = value;
                    self.observation[0].0[..observation.len()].copy_from_slice(&observation);
                    is_due.then_some(1.0)
                } else {
                    let observation = &mut flat_mut(&mut self.observation)[..self.dimensions];
                    self.inlet.show(simd, inputs, ahead, &mut self.viewer, &mut self.values, observation);
                    self.inlet.carry(inputs, ahead, &mut out.detail);
                    self.viewer.look(simd, observation)
                };
                self.compute(simd, plan, worth, &advice[ahead * parents..][..parents], out);
                match glimpse {
                    None if self.learning => self.viewer.learn(simd, &self.values, &mut self.node),
                    Some(_) if self.learning && preview.is_spent() => self.viewer.settle(&mut self.node),
                    _ => {}
                }
                // Last, so that a frame on which a learner panics is not sent.
                out.len += 1;
            }
        });
    }

    /// Computes the next frame of `out`, and has the node learn it. `worth` is what the viewer said of it.
    #[inline(always)]
    fn compute<S: Simd>(
        &mut self,
        simd: S,
        plan: &Plan,
        worth: Option<f32>,
        advice: &[Option<State>],
        out: &mut Batch,
    ) {
        let (frame, observation) = (out.len, &flat(&self.observation)[..self.dimensions]);
        let advice = if self.unadvised > 0 || plan.config.advice == Some(false) { &self.no_advice } else { advice };
        self.unadvised = self.unadvised.saturating_sub(1);

        let step = match worth {
            Some(_) => self.node.observe_with(simd, observation, advice),
            None => Step { state: self.node.state(), ..Step::default() },
        };
        let (id, learning, mut gate) = (self.id, self.learning, 1.0);
        if self.scored {
            let (node, viewer, values) = (&self.node, &self.viewer, &mut *self.values);
            let (channels, docket) = (&plan.graph.nodes()[id].channels, (&mut out.docket, frame));
            let evidence = Evidence { id, channels, values, observation, viewer, node, step, learning, docket };
            gate = self.monitor.assess(simd, evidence, &plan.alarm, &mut out.summaries[frame]);
        }

        if self.detail != Widths::default() {
            out_of_line!(simd, {
                out.detail.beliefs.extend_from_slice(&self.node.belief()[..self.detail.beliefs]);
                out.detail.surprises.extend_from_slice(&[step.surprise][..self.detail.surprises]);
                for channel in 0..self.detail.forecasts {
                    let predicted = self.viewer.value(channel, |dimension| self.node.predict(advice, dimension));
                    let value = self.viewer.tame(self.values[channel]);
                    out.detail.forecasts.push(self.monitor.forecast(channel, value, predicted, learning));
                }
            });
        }
        let start = out.beliefs.len();
        self.node.append_belief(&mut out.beliefs);
        if let Some(top) = plan.config.top {
            keep_top(&mut out.beliefs[start..], top);
        }
        (out.marks[frame].state, out.marks[frame].observed) = (step.state, step.observed);
        if self.history.pop_front().is_some() {
            self.history.push_back(step.state);
        }

        if let Some(worth) = worth.filter(|_| learning) {
            self.node.learn_with(simd, observation, if plan.config.is_classic() { worth } else { gate * worth });
        }
    }
}

/// Zeroes all but the `top` largest entries, of which the lowest index wins a tie.
fn keep_top(belief: &mut [f32], top: usize) {
    // A chosen entry is marked by its sign, which needs no buffer.
    for _ in 0..top.min(belief.len()) {
        let largest = (1..belief.len()).fold(0, |best, state| if belief[state] > belief[best] { state } else { best });
        belief[largest] = -belief[largest].abs();
    }
    for entry in belief {
        *entry = if *entry < 0.0 { -*entry } else { 0.0 };
    }
}
