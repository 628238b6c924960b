use std::collections::VecDeque;
use std::sync::Arc;

use crate::error::{Problem, Result};
use crate::graph::{Edge, NodeId};
use crate::model::State;
use crate::readout::Verdict;
use crate::runtime::observe::fingerprint;
use crate::runtime::outcome::Outcome;
use crate::runtime::plan::Plan;
use crate::runtime::protocol::{Batch, Mode, ResultBuilder, Unit};
use crate::store::{LogEntry, Snapshot, StepRecord};

/// The units of a free run in a plain loop, in which a recording says which task goes next and with which inputs.
pub(super) struct FreeReplay {
    plan: Arc<Plan>,
    units: Vec<Unit>,
    builder: ResultBuilder,
    /// The verdicts that wait for the output to reach their rows.
    verdicts: VecDeque<(u64, u64, Verdict)>,
    /// For each port of each task, what was sent to it from the batch last used on.
    links: Vec<Vec<VecDeque<Arc<Batch>>>>,
}

impl FreeReplay {
    pub fn new(plan: &Arc<Plan>, start: &Snapshot) -> Result<Self> {
        let ports = |address| plan.below(address).map(|_| VecDeque::new()).collect();
        Ok(Self {
            units: (0..plan.collector()).map(|id| Unit::new(plan, id, start.node(id))).collect::<Result<_, _>>()?,
            builder: ResultBuilder::new(plan, start),
            verdicts: VecDeque::new(),
            links: (0..=plan.collector()).map(ports).collect(),
            plan: Arc::clone(plan),
        })
    }

    pub fn feed(&mut self, batch: Batch) {
        send(&mut self.links, self.plan.fed(), batch);
    }

    /// Carries out one entry of a task. A step of the output gives a result.
    pub fn follow(&mut self, entry: LogEntry) -> Result<Option<Outcome>, Problem> {
        let (plan, output) = (&self.plan, self.units.len());
        match entry {
            LogEntry::Step(StepRecord { task, frame, inputs, advice })
                if self.fits(task as usize, inputs.len(), &advice) =>
            {
                return self.step(task as usize, frame, &inputs, &advice);
            }
            LogEntry::Feedback { row, incident, verdict } => self.verdicts.push_back((row, incident, verdict)),
            LogEntry::Apply { task, from, to } if task as usize == output => self.builder.apply(from.into(), to.into()),
            LogEntry::Apply { task, from, to } if (task as usize) < output => {
                self.units[task as usize].apply(plan, from.into(), to.into())
            }
            LogEntry::Restore { task, mode, saved } if (task as usize) < output => {
                let mut unit = Unit::new(plan, task as usize, Some(&saved)).map_err(|_| Problem::Damaged)?;
                unit.apply(plan, mode.into(), mode.into());
                self.units[task as usize] = unit;
            }
            LogEntry::Lacking { task, frame, columns } if (task as usize) < output => {
                let holds = |batch: &&mut Arc<Batch>| (batch.first..batch.end()).contains(&frame);
                let batch = self.links[task as usize][0].iter_mut().find(holds).ok_or(Problem::Damaged)?;
                *batch = Arc::new(batch.without(columns));
            }
            _ => return Err(Problem::Damaged),
        }
        Ok(None)
    }

    fn fits(&self, address: NodeId, inputs: usize, advice: &[Option<State>]) -> bool {
        let graph = &self.plan.graph;
        let parents = if address < self.units.len() { graph.parents(address) } else { &[] };
        let exists = |(state, parent): (&Option<State>, &Edge)| {
            state.is_none_or(|state| usize::from(state) < graph.nodes()[parent.node].model.states)
        };
        self.links.get(address).is_some_and(|ports| ports.len() == inputs)
            && advice.len() == parents.len()
            && advice.iter().zip(parents).all(exists)
    }

    fn step(
        &mut self,
        address: NodeId,
        frame: u64,
        inputs: &[Option<u32>],
        advice: &[Option<State>],
    ) -> Result<Option<Outcome>, Problem> {
        let (plan, ports) = (&self.plan, &mut self.links[address]);
        let index = |batch: &Batch| frame.checked_sub(batch.first).filter(|&index| index < batch.len as u64);
        for ((link, from), used) in ports.iter_mut().zip(plan.below(address)).zip(inputs) {
            let Some(used) = *used else { continue };
            // Links keep their order, so whatever was sent earlier will never be used.
            let holding =
                || link.iter().enumerate().filter_map(|(at, batch)| Some((at, (&**batch, index(batch)? as usize))));
            let matching = holding().find(|&(_, entry)| fingerprint(plan, from, entry) == used);
            // Format 1 also had the belief of an unobserved frame in its fingerprint.
            let unobserved = || {
                holding().find(|(_, (batch, index))| batch.output.marks.get(*index).is_some_and(|mark| !mark.observed))
            };
            let position = matching.or_else(unobserved).or_else(|| holding().next()).map_or(0, |(at, _)| at);
            link.drain(..position);
        }
        let input = |port: usize| {
            let batch = inputs[port].and(ports[port].front())?;
            Some((&**batch, index(batch)? as usize))
        };
        let Some(unit) = self.units.get_mut(address) else {
            let due = self.verdicts.partition_point(|&(row, ..)| row <= frame);
            for (_, incident, verdict) in self.verdicts.drain(..due) {
                self.builder.readout.incidents.judge(incident, &verdict);
            }
            return self.builder.step(frame, input).map(Some).map_err(|_| Problem::Damaged);
        };
        let mut out = Batch::default();
        out.reopen(frame, Mode::default(), 0);
        unit.step(plan, 1, &(0..inputs.len()).map(input).collect::<Vec<_>>(), advice, &mut out);
        send(&mut self.links, plan.above(address), out);
        Ok(None)
    }
}

fn send(links: &mut [Vec<VecDeque<Arc<Batch>>>], edges: impl Iterator<Item = Edge>, batch: Batch) {
    let batch = Arc::new(batch);
    edges.for_each(|edge| links[edge.node][edge.port as usize].push_back(Arc::clone(&batch)));
}
