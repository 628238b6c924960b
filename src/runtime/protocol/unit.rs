//! All that one node task computes with. It has no clock and no links.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::message::{Batch, Entry, Mode};
use crate::error::{Error, Result};
use crate::graph::NodeId;
use crate::kinds::{
    AlarmSettings, AnyKind, Child, Inputs, Inspection, Job, MODEL_RECORD, Mark, NodeOutput, NodeState, OutputAt,
    RawFinding, Scoring, Summary, TUNING, Widths, Wiring, load_model,
};
use crate::model::{Insight, State};
use crate::numeric::{filled, flat_mut};
use crate::runtime::plan::Plan;
use crate::store::{NodeRecord, new_node};

pub(crate) struct Unit {
    id: NodeId,
    kind: Box<dyn AnyKind>,
    state: NodeState,
    /// The port of each child whose summary travels on its link and can hold anything.
    reporting: Box<[usize]>,
    /// A parent's states at its last `lag` frames: the advice that its children have yet to use.
    history: VecDeque<State>,
    /// The frames still to go without advice, after a start or reset.
    unadvised: usize,
    is_advised: bool,
    learning: bool,
    /// In place of the plan's.
    alarm: Option<Box<AlarmSettings>>,
    needs_time: bool,
    /// Only a root has one.
    deadband: Option<f32>,
}

impl Unit {
    pub fn new(plan: &Plan, id: NodeId, saved: Option<&NodeRecord>) -> Result<Self> {
        let (graph, spec) = (&plan.graph, &plan.graph.nodes()[id]);
        let shape = graph.shape(id, plan.config.seed.unwrap_or(0));
        let mut node = new_node(graph, id, &shape, plan.shared.get(graph.layer(id)));
        if let Some(learners) = &plan.learners {
            node = learners(spec, &shape, node);
        }
        let (ports, children): (Vec<usize>, Vec<Child>) = graph.read_children(spec).unzip();
        let carried = spec.children.iter().copied().enumerate().filter(|&(_, child)| graph.carries(id, child));
        let detailed = carried.clone().map(|(port, child)| (port, plan.widths(graph.subtree(child))));
        let reporting =
            carried.filter(|&(_, child)| graph.layer(child) > 0 || graph.layout(child).scoring != Scoring::None);
        let context: Vec<bool> =
            graph.subjects(id).iter().map(|&channel| plan.context.get(channel) == Some(&true)).collect();
        // The leaves of an image are never about a channel.
        let mut scored = filled(if plan.config.grid.is_some() { 0 } else { context.len() }, 0.0, 0.0);
        flat_mut(&mut scored)
            .iter_mut()
            .zip(&context)
            .for_each(|(scored, &is_context)| *scored = f32::from(!is_context));
        let wiring = Wiring {
            scored,
            columns: spec.channels.iter().map(|&channel| plan.columns[channel]).collect(),
            children: ports.into_iter().zip(children.iter().map(|child| child.message)).collect(),
            detailed: detailed.filter(|&(_, widths)| widths != Widths::default()).collect(),
            detail: plan.widths(id..id + 1),
        };
        let inputs =
            Inputs { columns: &wiring.columns, context: &context, ..graph.inputs(spec, graph.layer(id), &children) };
        let is_leaf = spec.children.is_empty();
        let mut unit = Self {
            id,
            kind: (spec.view.0.create)(&inputs, &spec.model),
            state: NodeState::new(
                node,
                shape.advice.len(),
                graph.layout(id),
                wiring,
                is_leaf && plan.config.grid.is_some(),
            ),
            reporting: reporting.map(|(port, _)| port).collect(),
            history: NodeRecord::history(saved, if is_leaf { 0 } else { plan.lag }),
            unadvised: plan.lag,
            is_advised: plan.is_advised(id),
            learning: true,
            alarm: None,
            needs_time: plan.needs_time(id),
            deadband: plan.config.deadband.filter(|_| graph.parents(id).is_empty()),
        };
        if let Some(saved) = saved {
            unit.load(saved).map_err(|problem| Error::Mismatch(format!("node {}: {problem}", spec.name)))?;
        }
        Ok(unit)
    }

    fn load(&mut self, saved: &NodeRecord) -> Result<(), String> {
        self.unadvised = saved.unadvised;
        let restored = self.kind.restore(&saved.kind).and_then(|()| self.state.load_parts(&saved.parts));
        restored.map_err(|error| error.to_string())?;
        load_model(&mut self.state.node, &saved.model)
    }

    pub fn save(&self) -> NodeRecord {
        NodeRecord {
            model: MODEL_RECORD.wrap(self.state.node.save()),
            kind: self.kind.record(),
            parts: self.state.save_parts(),
            history: self.history.iter().copied().collect(),
            unadvised: self.unadvised,
        }
    }

    /// The advice for the frame that is `ahead` of the children's next, if this unit has not computed these frames yet.
    pub fn advice(&self, ahead: usize) -> Option<State> {
        self.history.get(ahead).copied()
    }

    /// Looks into these of the next frames, and forgets what was found before.
    pub fn inspect(&mut self, frames: Inspection) {
        self.state.inspection = frames;
        self.state.insights.clear();
    }

    /// What was found since, by row.
    pub fn insights(&self) -> &[(u64, Insight)] {
        &self.state.insights
    }

    /// Carries out the commands that lie between two modes, but for a snapshot.
    pub fn apply(&mut self, plan: &Plan, from: Mode, to: Mode) {
        self.learning = to.frozen >> plan.graph.layer(self.id) & 1 == 0;
        self.alarm = to.alarm.map(|alarm| Box::new(alarm.into()));
        if to.resets != from.resets {
            self.reset(plan);
        }
        if to.accepts != from.accepts {
            self.state.accept();
            self.kind.accept_present();
        }
    }

    pub fn reset(&mut self, plan: &Plan) {
        self.state.reset();
        self.kind.reset_kind();
        self.unadvised = plan.lag;
    }

    /// Computes and learns `count` frames, and appends them to `out`. `inputs` is what each port holds for the first, and
    /// `advice` goes by frame and then by parent.
    pub fn step(
        &mut self,
        plan: &Plan,
        count: usize,
        inputs: &[Option<Entry<'_>>],
        advice: &[Option<State>],
        out: &mut Batch,
    ) {
        let (first, found) = (out.len, out.output.findings.len());
        self.inherit(inputs, count, plan.is_free(), out);
        let mut ports = SmallVec::<Option<OutputAt<'_>>, 64>::new();
        ports.extend(inputs.iter().map(|input| input.map(|(batch, index)| (&batch.output, index))));
        let alarm = self.alarm.as_deref().unwrap_or(&plan.alarm);
        let job = Job {
            node: self.id as u32,
            channels: plan.graph.subjects(self.id),
            row: out.end(),
            count,
            frames: inputs[0]
                .and_then(|(batch, index)| batch.feed.as_ref().map(|feed| (&*feed.frames, feed.offset + index))),
            ports: &ports,
            advice,
            unadvised: if self.is_advised { self.unadvised } else { count },
            learning: self.learning,
            gated: !plan.config.is_classic(),
            top: plan.config.top,
            alarm,
            gain: alarm.sensitivity.sqrt(),
            scored: plan.scored,
        };
        self.kind.run(&mut self.state, &job, &mut out.output, &mut out.len);
        // The sort is stable, so the order within a frame does not depend on the batches.
        out.output.findings[found..].sort_by_key(|found| found.frame);
        if let Some(deadband) = self.deadband {
            drop_ordinary(&mut out.output, first, deadband);
        }
        self.unadvised = self.unadvised.saturating_sub(count);
        if !self.history.is_empty() {
            self.history.extend(out.output.marks[first..].iter().map(|mark| mark.state));
            self.history.drain(..count);
        }
    }

    /// Gives `out` the marks, times and summaries of its next `count` frames, as far as the `inputs` decide them. Unless
    /// they `may_lack` anything, they are taken to be complete.
    fn inherit(&self, inputs: &[Option<Entry<'_>>], count: usize, may_lack: bool, out: &mut Batch) {
        let is_whole =
            |input: &Option<Entry<'_>>| input.is_some_and(|(batch, _)| !(may_lack && batch.lacks_readings()));
        let (first, out, complete) = (out.len, &mut out.output, inputs.iter().all(is_whole));
        out.marks.resize(first + count, Mark { complete, ..Mark::default() });
        out.summaries.resize(first + count, Summary::default());
        if self.needs_time {
            let input = inputs.iter().flatten().next();
            out.times.extend((0..count).map(|ahead| input.and_then(|&(batch, index)| batch.time(index + ahead))));
        }
        for &(batch, index) in inputs.iter().flatten().filter(|(batch, _)| may_lack && batch.feed.is_none()) {
            let marks = out.marks[first..].iter_mut().zip(&batch.output.marks[index..]);
            marks.for_each(|(mark, below)| mark.complete &= below.complete);
        }
        for (batch, index) in self.reporting.iter().filter_map(|&port| inputs[port]) {
            for (summary, below) in out.summaries[first..].iter_mut().zip(&batch.output.summaries[index..]) {
                summary.merge(below);
            }
            let moved = |&found: &RawFinding| RawFinding { frame: found.frame - index as u32 + first as u32, ..found };
            out.findings.extend(batch.output.findings(index..index + count).iter().map(moved));
        }
    }
}

/// From frame `first` on, leaves out the surprise, and all else of a frame that has no score beyond the `deadband` and no
/// finding that bears on an alarm. Such frames are then all the same, and take no room in a message.
fn drop_ordinary(output: &mut NodeOutput, first: usize, deadband: f32) {
    for frame in first..output.summaries.len() {
        let is_ordinary = output.summaries[frame].score <= deadband
            && output.findings(frame..frame + 1).iter().all(|found| found.ratio <= TUNING.release);
        output.summaries[frame].surprise = 0.0;
        if is_ordinary {
            output.summaries[frame].score = 0.0;
            output.findings.retain(|found| found.frame as usize != frame);
        }
    }
}
