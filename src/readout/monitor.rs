//! What one node makes of its own surprise.

use serde::{Deserialize, Serialize};

use super::forecast::Forecaster;
use super::novelty::Novelty;
use super::patch::Patch;
use super::strain::{Strain, misfit};
use super::{AlarmSettings, Summary, Suspect};
use crate::model::{Node, Step};
use crate::topology::{NodeId, NodeSpec, Relations, View, Viewer, follow};

/// News above this share of an alarm adds to the score...
const NOTABLE: f32 = 0.5;
/// ...with this weight.
const NEWS_WEIGHT: f32 = 13.0;
/// How many frames a plain leaf's usual surprise averages over.
const MEMORY: f32 = 4000.0;
/// A plain leaf's surprise is news at so many times its usual spread.
const PLAIN_BAR: f32 = 8.0;

/// All that a node knows about a frame that it has observed and not yet learned.
pub(crate) struct Evidence<'a> {
    pub id: NodeId,
    /// A leaf's channels and their values. The monitor blanks those that the view must not learn.
    pub channels: &'a [usize],
    pub values: &'a mut [f64],
    pub observation: &'a [f32],
    pub viewer: &'a Viewer,
    pub node: &'a Node,
    pub step: &'a Step,
    pub learning: bool,
}

impl Evidence<'_> {
    /// The case against the leaf's `index`th channel.
    fn suspect(&self, index: usize, contribution: f32, unfamiliar: bool) -> Suspect {
        Suspect {
            contribution,
            node: self.id as u32,
            channel: self.channels[index] as u32,
            unfamiliar,
            observed: self.values[index],
            expected: self.viewer.value(index, |dimension| self.node.expected(dimension)),
        }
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
    Relations {
        strains: Vec<Strain>,
        /// Room for each feature's squared deviation.
        squares: Vec<[f32; Relations::FEATURES]>,
    },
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
            View::Relations => Role::Relations {
                strains: vec![Strain::default(); spec.channels.len()],
                squares: vec![<_>::default(); spec.channels.len()],
            },
            _ => Role::Plain(Plain::default()),
        };
        Self { role, forecasters: Vec::new() }
    }

    /// Whether a monitor that was loaded can stand in for `fresh`.
    pub fn fits(&self, fresh: &Self) -> bool {
        let shape = |monitor: &Self| match &monitor.role {
            Role::Relations { strains, squares } => (strains.len(), squares.len()),
            _ => (0, 0),
        };
        std::mem::discriminant(&self.role) == std::mem::discriminant(&fresh.role) && shape(self) == shape(fresh)
    }

    /// Adds this node to the `summary` of its children, and returns the weight with which to learn the frame.
    #[inline]
    pub fn assess(&mut self, evidence: &mut Evidence<'_>, settings: &AlarmSettings, summary: &mut Summary) -> f32 {
        summary.surprise += evidence.step.surprise;
        let admitted = match &mut self.role {
            _ if !evidence.step.observed => true,
            Role::Parent => true,
            Role::Level(novelty) => {
                assess_level(novelty, evidence, summary);
                true
            }
            Role::Relations { strains, squares } => assess_relations(strains, squares, evidence, settings, summary),
            Role::Patch(patch) => patch.assess(evidence, settings, summary),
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
            Role::Relations { strains, .. } => strains,
            Role::Patch(patch) => std::slice::from_mut(&mut patch.strain),
            Role::Plain(plain) => std::slice::from_mut(&mut plain.strain),
        }
    }
}

#[inline]
fn assess_level(novelty: &mut Novelty, evidence: &Evidence<'_>, summary: &mut Summary) {
    let news = novelty.judge(*evidence.step, evidence.learning);
    let total = news.value + news.timing;
    summary.novelty = summary.novelty.max(total);
    if total > NOTABLE {
        let contribution = NEWS_WEIGHT * crate::model::ln(total / NOTABLE);
        summary.strain += contribution;
        summary.accuse(evidence.suspect(0, contribution, news.value >= news.timing));
    }
}

/// Splits the misfit of the node's most probable state among the channels. The view goes on learning those that are normal,
/// and the node only while all are.
fn assess_relations(
    strains: &mut [Strain],
    squares: &mut [[f32; Relations::FEATURES]],
    evidence: &mut Evidence<'_>,
    settings: &AlarmSettings,
    summary: &mut Summary,
) -> bool {
    let Viewer::Relations(relations) = evidence.viewer else { return true };
    evidence.node.deviations(evidence.step.state, evidence.observation, squares.as_flattened_mut());
    let (mut strongest, mut admitted) = ([0_u64; 3], true);
    for (index, (strain, &squares)) in strains.iter_mut().zip(&*squares).enumerate() {
        if !squares[0].is_nan() {
            strain.feel(misfit(squares), settings, summary);
            admitted &= !strain.objects();
            // Positive floats order like their bits, so this ranks without a branch to mispredict.
            let mut entry = u64::from(strain.level.max(0.0).to_bits()) << 32 | index as u64;
            for held in &mut strongest {
                (*held, entry) = (entry.max(*held), entry.min(*held));
            }
        }
    }
    let strongest = strongest.map(|entry| (f32::from_bits((entry >> 32) as u32), entry as u32 as usize));
    for (level, index) in strongest.into_iter().filter(|&(level, _)| level > 0.0) {
        summary.accuse(evidence.suspect(index, level, relations.is_unfamiliar(index)));
    }
    if evidence.learning {
        for (index, (strain, value)) in strains.iter_mut().zip(&mut *evidence.values).enumerate() {
            if value.is_finite() && !strain.admits(relations.experience(index), settings) {
                *value = f64::NAN;
            }
        }
    }
    admitted
}

/// Judges a leaf's whole surprise by the mean and spread of its past.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Plain {
    count: f32,
    mean: f32,
    variance: f32,
    strain: Strain,
}

impl Plain {
    fn assess(&mut self, evidence: &Evidence<'_>, settings: &AlarmSettings, summary: &mut Summary) -> bool {
        let Step { surprise, fit, .. } = *evidence.step;
        // A nat is the least spread, since a smaller change of surprise means nothing.
        let spread = (self.variance + 1.0).sqrt();
        let excess = (surprise - self.mean) / spread;
        self.strain.feel(misfit([excess.max(0.0) * excess; 3]), settings, summary);
        summary.novelty = summary.novelty.max(excess / PLAIN_BAR);
        if self.strain.level > 0.0 {
            let unfamiliar = surprise + fit < 0.5 * (surprise - self.mean);
            summary.accuse(evidence.suspect(0, self.strain.level, unfamiliar));
        }
        let admitted = !evidence.learning || self.strain.admits(self.count, settings);
        if evidence.learning && admitted {
            self.count = (self.count + 1.0).min(MEMORY);
            let gap = spread * excess.clamp(-PLAIN_BAR, PLAIN_BAR);
            self.mean += gap / self.count;
            follow(&mut self.variance, gap * gap, 1.0 / self.count);
        }
        admitted
    }
}
