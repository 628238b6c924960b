use std::collections::VecDeque;
use std::ops::Range;

use super::message::{Detail, Entry, Mark, Widths};
use super::snapshot::SavedNode;
use super::{Batch, Error, Mode, Plan, Result, sharing};
use crate::model::{Node, State, Step};
use crate::readout::{Evidence, Monitor, Summary};
use crate::topology::{NodeId, Viewer};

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
    columns: Box<[u32]>,
    children: Box<[Child]>,
    detail: Widths,
    no_advice: Box<[Option<State>]>,
    values: Box<[f64]>,
    observation: Box<[f32]>,
}

struct Child {
    /// Where its states lie among those of all observed children. Empty if it is only advised.
    entries: Range<usize>,
    /// The detail of its subtree, if its summary rides on this link.
    carried: Option<Widths>,
    /// Whether its summary can hold anything.
    judges: bool,
}

impl Unit {
    pub fn new(plan: &Plan, id: NodeId, saved: Option<&SavedNode>) -> Result<Self> {
        let (graph, spec) = (&plan.graph, &plan.graph.nodes()[id]);
        let shape = graph.shape(id, plan.config.seed.unwrap_or(0));
        let mut node = sharing::fresh(spec, &shape, plan.shared.get(graph.layer(id)));
        if let Some(learners) = &plan.learners {
            node = learners(spec, &shape, node);
        }
        let mut entries = 0;
        let children = spec.children.iter().map(|&child| {
            let observed = spec.observes(&graph.nodes()[child]);
            entries += observed;
            let carried = graph.carries(id, child).then(|| plan.widths(graph.subtree(child)));
            Child {
                entries: entries - observed..entries,
                carried,
                judges: graph.layer(child) > 0 || graph.nodes()[child].view.is_scored(),
            }
        });
        let mut unit = Self {
            id,
            node,
            children: children.collect(),
            viewer: Viewer::new(spec, graph.nodes()),
            monitor: Monitor::new(spec, plan.config.grid.is_some()),
            history: SavedNode::history(saved, if spec.children.is_empty() { 0 } else { plan.lag }),
            unadvised: plan.lag,
            learning: true,
            scored: spec.view.is_scored(),
            columns: spec.channels.iter().map(|&channel| plan.columns[channel]).collect(),
            detail: plan.widths(id..id + 1),
            no_advice: vec![None; shape.advice.len()].into(),
            values: vec![f64::NAN; spec.channels.len()].into(),
            observation: vec![f32::NAN; shape.dimensions].into(),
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

    /// Computes one frame from what each port holds for it, appends it to `out`, and then learns it.
    #[inline]
    pub fn step<'a>(
        &mut self,
        plan: &Plan,
        input: impl Fn(usize) -> Option<Entry<'a>>,
        advice: &[Option<State>],
        out: &mut Batch,
    ) {
        // Filled in place, since copying what was just written field by field stalls the processor.
        out.summaries.push(bytemuck::Zeroable::zeroed());
        let summary = &mut out.summaries[out.len];
        let complete =
            if self.children.is_empty() { self.sense(input(0)) } else { self.listen(input, summary, &mut out.detail) };
        let advice = if self.unadvised > 0 || plan.config.advice == Some(false) { &self.no_advice } else { advice };
        self.unadvised = self.unadvised.saturating_sub(1);

        let worth = self.viewer.look(&mut self.observation);
        let step = match worth {
            Some(_) => self.node.observe(&self.observation, advice),
            None => Step { state: self.node.state(), ..Step::default() },
        };
        let (id, node, viewer, values) = (self.id, &self.node, &self.viewer, &mut *self.values);
        let (channels, observation, learning) = (&plan.graph.nodes()[id].channels, &self.observation, self.learning);
        let mut evidence = Evidence { id, channels, values, observation, viewer, node, step: &step, learning };
        let gate = if self.scored { self.monitor.assess(&mut evidence, &plan.alarm, summary) } else { 1.0 };

        if self.detail != Widths::default() {
            out.detail.beliefs.extend_from_slice(&self.node.belief()[..self.detail.beliefs]);
            let forecast = |channel| {
                let predicted = self.viewer.value(channel, |dimension| self.node.predict(advice, dimension));
                self.monitor.forecast(channel, self.viewer.tame(self.values[channel]), predicted, learning)
            };
            out.detail.surprises.extend_from_slice(&[step.surprise][..self.detail.surprises]);
            out.detail.forecasts.extend((0..self.detail.forecasts).map(forecast));
        }
        let start = out.beliefs.len();
        out.beliefs.extend_from_slice(self.node.belief());
        if let Some(top) = plan.config.top {
            keep_top(&mut out.beliefs[start..], top);
        }
        out.marks.push(Mark { state: step.state, observed: step.observed, complete });
        if self.history.pop_front().is_some() {
            self.history.push_back(step.state);
        }

        if self.learning {
            let weight = if plan.config.is_classic() { 1.0 } else { gate };
            if let Some(worth) = worth {
                self.node.learn(&self.observation, weight * worth);
            }
            self.viewer.learn(&self.values, &mut self.node);
        }
        // Last, so that a frame on which a learner panics is not sent.
        out.len += 1;
    }

    /// Observes a leaf's channels. Returns whether the frame was there.
    #[inline]
    fn sense(&mut self, entry: Option<Entry<'_>>) -> bool {
        let fed = entry.and_then(|(batch, index)| Some((batch.feed.as_ref()?, index)));
        match fed {
            // Most of a video's nodes come this way, which spares their bytes two conversions.
            Some((feed, index))
                if matches!(self.viewer, Viewer::Pixels)
                    && feed.frames.gather_brightness(feed.offset + index, &self.columns, &mut self.observation) =>
            {
                return true;
            }
            Some((feed, index)) => feed.frames.gather(feed.offset + index, &self.columns, &mut self.values),
            None => self.values.fill(f64::NAN),
        }
        self.viewer.see(&self.values, &mut self.observation);
        fed.is_some()
    }

    /// Observes a parent's children, and takes on what rides with their beliefs. Returns whether all of it was there.
    #[inline]
    fn listen<'a>(
        &mut self,
        input: impl Fn(usize) -> Option<Entry<'a>>,
        summary: &mut Summary,
        detail: &mut Detail,
    ) -> bool {
        let mut complete = true;
        for (port, Child { entries, carried, judges }) in self.children.iter().enumerate() {
            let (entry, states) = (input(port), entries.len());
            let observed = entry.filter(|&(batch, index)| batch.marks[index].observed);
            let belief = observed.map(|(batch, index)| &batch.beliefs[index * states..][..states]);
            self.viewer.see_child(entries.clone(), belief, &mut self.observation);
            complete &= entry.is_some_and(|(batch, index)| batch.marks[index].complete);
            if let Some(widths) = *carried {
                if let Some((batch, index)) = entry.filter(|_| *judges) {
                    summary.merge(&batch.summaries[index]);
                }
                detail.carry(entry, widths);
            }
        }
        complete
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
