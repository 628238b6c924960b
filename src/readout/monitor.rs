//! What one node makes of its own surprise.

use fearless_simd::Simd;
use serde::{Deserialize, Serialize};

use super::forecast::Forecaster;
use super::group::Group;
use super::novelty::Novelty;
use super::patch::Patch;
use super::plain::Plain;
use super::strain::Strain;
use super::{AlarmSettings, Docket, Summary, Suspect};
use crate::model::{Node, Step};
use crate::numeric::dispatch::out_of_line;
use crate::topology::{NodeId, NodeSpec, View, Viewer, greater};

/// News above this share of an alarm adds to the score...
const NOTABLE: f32 = 0.5;
/// ...with this weight.
const NEWS_WEIGHT: f32 = 13.0;

/// All that a node knows about a frame that it has observed and not yet learned.
pub(crate) struct Evidence<'a> {
    pub id: NodeId,
    /// A leaf's channels and their values. The monitor blanks those that the view must not learn.
    pub channels: &'a [usize],
    pub values: &'a mut [f64],
    pub observation: &'a [f32],
    pub viewer: &'a Viewer,
    pub node: &'a Node,
    pub step: Step,
    pub learning: bool,
    /// Where suspects go, and this frame's place there.
    pub docket: (&'a mut Docket, usize),
}

impl Evidence<'_> {
    /// Makes the case against the leaf's `index`th channel.
    pub(super) fn accuse(&mut self, index: usize, contribution: f32, unfamiliar: bool) {
        self.docket.0.at(self.docket.1).accuse(Suspect {
            contribution,
            node: self.id as u32,
            channel: self.channels[index] as u32,
            unfamiliar,
            observed: self.values[index],
            expected: self.viewer.value(index, |dimension| self.node.expected(dimension)),
        });
    }
}

/// Turns one node's surprise into its part of the summary, and decides what the node learns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Monitor {
    role: Role,
    /// One for each channel, once forecasts have been asked for.
    forecasters: Vec<Forecaster>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Role {
    /// A parent, which only adds its surprise.
    Parent,
    /// A [`View::Level`] leaf, which finds what is new.
    Level(Novelty),
    /// A [`View::Relations`] leaf, which finds what is abnormal on each channel.
    Relations(Group),
    /// A leaf of an image.
    Patch(Patch),
    /// Any other leaf, which has to do both.
    Plain(Plain),
}

impl Monitor {
    pub fn new(spec: &NodeSpec, in_image: bool) -> Self {
        let role = match spec.view {
            _ if spec.channels.is_empty() => Role::Parent,
            _ if in_image => Role::Patch(Patch::default()),
            View::Level => Role::Level(Novelty::new(spec.view.dimensions(1), &spec.model)),
            View::Relations => Role::Relations(Group::new(spec.channels.len())),
            _ => Role::Plain(Plain::default()),
        };
        Self { role, forecasters: Vec::new() }
    }

    /// Whether a monitor that was loaded can stand in for `fresh`.
    pub fn fits(&self, fresh: &Self) -> bool {
        match (&self.role, &fresh.role) {
            (Role::Relations(loaded), Role::Relations(fresh)) => loaded.same_shape(fresh),
            (loaded, fresh) => std::mem::discriminant(loaded) == std::mem::discriminant(fresh),
        }
    }

    /// Adds this node to the `summary` of its children, and returns the weight with which to learn the frame.
    #[inline(always)]
    pub fn assess<S: Simd>(
        &mut self,
        simd: S,
        evidence: Evidence<'_>,
        settings: &AlarmSettings,
        summary: &mut Summary,
    ) -> f32 {
        summary.surprise += evidence.step.surprise;
        let admitted = match &mut self.role {
            _ if !evidence.step.observed => true,
            Role::Parent => true,
            Role::Level(novelty) => {
                assess_level(novelty, evidence, summary);
                true
            }
            Role::Relations(group) => out_of_line!(simd, group.assess(evidence, settings, summary)),
            Role::Patch(patch) => patch.assess(&evidence, settings, summary),
            Role::Plain(plain) => plain.assess(evidence, settings, summary),
        };
        admitted.into()
    }

    /// The next value of the leaf's `index`th channel, which is now at `value`, and for which the node `predicted` one.
    pub fn forecast(&mut self, index: usize, value: f64, predicted: f64, learning: bool) -> f64 {
        if self.forecasters.len() <= index {
            self.forecasters.resize_with(index + 1, Forecaster::default);
        }
        self.forecasters[index].next(value, predicted, learning)
    }

    /// Forgets the recent past, at a break in the stream.
    pub fn reset(&mut self) {
        self.forecasters.iter_mut().for_each(Forecaster::reset);
        self.strains().iter_mut().for_each(Strain::reset);
    }

    /// Takes the present as normal.
    pub fn accept(&mut self) {
        self.strains().iter_mut().for_each(Strain::accept);
    }

    fn strains(&mut self) -> &mut [Strain] {
        match &mut self.role {
            Role::Parent | Role::Level(_) => &mut [],
            Role::Relations(group) => &mut group.strains,
            Role::Patch(patch) => std::slice::from_mut(&mut patch.strain),
            Role::Plain(plain) => std::slice::from_mut(&mut plain.strain),
        }
    }
}

#[inline(always)]
fn assess_level(novelty: &mut Novelty, mut evidence: Evidence<'_>, summary: &mut Summary) {
    let news = novelty.judge(evidence.step, evidence.learning);
    let total = news.value + news.timing;
    summary.novelty = greater(total, summary.novelty);
    if total > NOTABLE {
        let contribution = NEWS_WEIGHT * crate::model::ln(total / NOTABLE);
        summary.strain += contribution;
        evidence.accuse(0, contribution, news.value >= news.timing);
    }
}
