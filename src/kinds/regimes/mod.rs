//! `regimes`: the ways in which a group of channels behaves, each under a number that it keeps.
//!
//! A *stay* is the time since the stream last changed. It belongs to the regime that is nearest to its mean, and starts a new
//! one if none is near. A plain step to the levels of a known regime is followed at once.

mod features;
mod known;
mod shapes;
mod stay;

use serde::{Deserialize, Serialize};

use super::api::{Frame, Inputs, Kind, Layout, Scoring};
use crate::model::{Predictor, Settings};
use crate::numeric::{Cpu, out_of_line};
use features::Features;
use known::Known;
use stay::Stay;

/// For how many rows in a row the levels must point to another regime.
const CONFIRMED: u8 = 3;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Regimes {
    features: Features,
    stay: Stay,
    known: Known,
    /// Another regime that the levels point to, and for how many rows they have.
    candidate: Option<(usize, u8)>,
    /// The regime that the node's belief holds.
    told: Option<usize>,
}

impl Kind for Regimes {
    const NAME: &str = "regimes";
    type Saved = Self;

    fn layout(inputs: &Inputs<'_>) -> Result<Layout, &'static str> {
        inputs.leaf_channels().map(|_| Layout { scoring: Scoring::None, poolable: true, ..Layout::with_own_states() })
    }

    fn settings(_: &Inputs<'_>) -> Settings {
        Settings { transitions: Predictor::None, ..Settings::default() }
    }

    fn new(inputs: &Inputs<'_>, settings: &Settings) -> Self {
        let features = Features::new(inputs.channels);
        Self { stay: Stay::new(&features), known: Known::new(settings.states), features, candidate: None, told: None }
    }

    #[inline(always)]
    fn observe(&mut self, cpu: impl Cpu, frame: &Frame<'_>, log_likelihoods: &mut [f32]) -> Option<f32> {
        let is_full = self.features.read(cpu, frame.values(), frame.conditions)?;
        let stepped_to = self.known.stepped_to(cpu, &self.features);
        let rows =
            |regime| self.candidate.filter(|&(same, _)| same == regime).map_or(1, |(_, rows)| rows.saturating_add(1));
        self.candidate = stepped_to.map(|regime| (regime, rows(regime)));
        if let Some((regime, _)) = self.candidate.take_if(|(_, rows)| *rows >= CONFIRMED) {
            self.known.present = regime;
            self.stay.restart();
            self.features.recentre();
        }
        if is_full {
            out_of_line!(cpu, self.end_block(cpu, frame.conditions.learning));
        }
        if self.told.replace(self.known.present) == Some(self.known.present) && !is_full {
            return None;
        }
        log_likelihoods.fill(f32::MIN);
        log_likelihoods[self.known.present] = 0.0;
        Some(1.0)
    }

    fn reset(&mut self) {
        self.features.reset();
        self.stay.restart();
        (self.candidate, self.told) = (None, None);
    }

    fn save(&self) -> Self {
        self.clone()
    }

    fn load(&mut self, saved: Self) -> bool {
        let fresh = std::mem::replace(self, saved);
        fresh.features.same_shape(&self.features)
            && fresh.stay.same_shape(&self.stay)
            && self.known.fits(&fresh.known, &fresh.features)
    }
}

impl Regimes {
    #[inline(always)]
    fn end_block<S: Cpu>(&mut self, cpu: S, learning: bool) {
        if self.stay.add(cpu, &mut self.features, learning) {
            self.known.place(cpu, &self.stay, learning);
        }
    }
}
