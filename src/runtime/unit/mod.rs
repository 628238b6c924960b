mod inlet;
mod step;

use std::collections::VecDeque;

use super::message::Widths;
use super::snapshot::SavedNode;
use super::{Error, Mode, Plan, Result, sharing};
use crate::model::{Node, State};
use crate::numeric::lanes::{Block, filled};
use crate::readout::Monitor;
use crate::topology::{NodeId, Viewer};
use inlet::Inlet;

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
}
