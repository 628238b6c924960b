use std::collections::VecDeque;

use fearless_simd::{Level, Simd};

use super::inlet::Inlet;
use super::message::{Entry, Widths};
use super::snapshot::SavedNode;
use super::{Batch, Error, Mode, Plan, Result, sharing};
use crate::model::dispatch::{out_of_line, with_simd};
use crate::model::lanes::{Block, LANES, filled, flat, flat_mut};
use crate::model::{Node, State, Step};
use crate::readout::{Evidence, Monitor};
use crate::topology::{Glimpse, NodeId, Preview, Viewer};

/// All that one task computes with: a node, the view that feeds it and the monitor that judges it. No clock, no links.
pub(crate) struct Unit {
    id: NodeId,
    node: Node,
    viewer: Viewer,
    monitor: Monitor,
    /// A parent's states at its last `lag` frames: the advice that its children have yet to use.
    history: VecDeque<State>,
    /// The frames still to go without advice, after a start or reset.
    unadvised: usize,
    learning: bool,
    scored: bool,
    inlet: Inlet,
    detail: Widths,
    no_advice: Box<[Option<State>]>,
    values: Box<[f64]>,
    observation: Box<[Block]>,
    dimensions: usize,
}

impl Unit {
    pub fn new(plan: &Plan, id: NodeId, saved: Option<&SavedNode>) -> Result<Self> {
        let (graph, spec) = (&plan.graph, &plan.graph.nodes()[id]);
        let shape = graph.shape(id, plan.config.seed.unwrap_or(0));
        let mut node = sharing::fresh(spec, &shape, plan.shared.get(graph.layer(id)));
        if let Some(learners) = &plan.learners {
            node = learners(spec, &shape, node);
        }
        let mut unit = Self {
            id,
            node,
            inlet: Inlet::new(plan, id),
            viewer: Viewer::new(spec, graph.nodes()),
            monitor: Monitor::new(spec, plan.config.grid.is_some()),
            history: SavedNode::history(saved, if spec.children.is_empty() { 0 } else { plan.lag }),
            unadvised: plan.lag,
            learning: true,
            scored: spec.view.is_scored(),
            detail: plan.widths(id..id + 1),
            no_advice: vec![None; shape.advice.len()].into(),
            values: vec![f64::NAN; spec.channels.len()].into(),
            observation: filled(shape.dimensions, f32::NAN, 0.0),
            dimensions: shape.dimensions,
        };
        if let Some(saved) = saved {
            unit.load(saved).map_err(|problem| Error::Mismatch(format!("node {}: {problem}", spec.name)))?;
        }
        Ok(unit)
    }

    fn load(&mut self, saved: &SavedNode) -> Result<(), String> {
        if !(saved.viewer.fits(&self.viewer) && saved.monitor.fits(&self.monitor)) {
            return Err("its view differs".into());
        }
        (self.viewer, self.monitor, self.unadvised) = (saved.viewer.clone(), saved.monitor.clone(), saved.unadvised);
        self.node.load(&saved.node).map_err(|error| error.to_string())
    }

    pub fn save(&self) -> SavedNode {
        SavedNode {
            node: self.node.save(),
            viewer: self.viewer.clone(),
            monitor: self.monitor.clone(),
            history: self.history.iter().copied().collect(),
            unadvised: self.unadvised,
        }
    }

    /// The advice for the children's next frame, if this unit has not computed that frame yet.
    pub fn advice(&self) -> Option<State> {
        self.history.front().copied()
    }

    /// Carries out the commands that lie between two modes, but for a snapshot.
    pub fn apply(&mut self, plan: &Plan, from: Mode, to: Mode) {
        self.learning = to.frozen >> plan.graph.layer(self.id) & 1 == 0;
        if to.resets != from.resets {
            self.reset(plan);
        }
        if to.accepts != from.accepts {
            self.monitor.accept();
        }
    }

    pub fn reset(&mut self, plan: &Plan) {
        self.node.reset();
        self.viewer.reset();
        self.monitor.reset();
        self.unadvised = plan.lag;
    }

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
        let (parents, mut preview) = (self.no_advice.len(), Preview::new());
        with_simd!(Level::new(), simd => {
            self.inlet.inherit(inputs, count, plan.is_free(), out);
            let mut previewed = 0;
            for ahead in 0..count {
                // A forecast asks the viewer about each frame as it passes.
                if previewed == preview.len() && count - ahead > 1 && self.detail.forecasts == 0 {
                    previewed = 0;
                    preview.clear();
                    if let Some(values) = self.inlet.column(inputs, ahead..count) {
                        out_of_line!(simd, self.viewer.run_ahead(values, self.dimensions, self.learning, &mut preview));
                    }
                }
                let glimpse = preview.get(previewed);
                let worth = if let Some(&Glimpse { value, observation, is_due }) = glimpse {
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
                previewed += usize::from(glimpse.is_some());
                match glimpse {
                    None if self.learning => self.viewer.learn(simd, &self.values, &mut self.node),
                    Some(_) if self.learning && previewed == preview.len() => self.viewer.settle(&mut self.node),
                    _ => {}
                }
                // Last, so that a frame on which a learner panics is not sent.
                out.len += 1;
            }
        });
    }

    /// Computes the next frame of `out`, and has the node learn it. `worth` is what [`Viewer::look`] said of it.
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
