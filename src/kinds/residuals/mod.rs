//! `residuals`: what is left of each channel of a group, given its own past and the other channels.
//!
//! The node has one state, a Gaussian over four features of each channel.

mod autoregression;
mod block;

use serde::{Deserialize, Serialize};

use super::api::{Evidence, Frame, Inputs, Kind, Layout, Report};
use super::parts::{Regression, Signals};
use super::tuning::TUNING;
use crate::model::{Predictor, Settings};
use crate::numeric::{Cpu, LANES, Lanes, flat, flat_mut, out_of_line};
use block::Block;

pub(super) struct Residuals {
    learned: Learned,
    /// The weight of a spike in the score.
    spike_weight: f32,
    /// Scratch space: what the regression reads, what it leaves, and what it learns.
    predictors: Box<[Lanes]>,
    residuals: Box<[Lanes]>,
    lessons: Box<[Lanes]>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Learned {
    blocks: Vec<Block>,
    regression: Regression,
    /// The rows since the regression was solved.
    rows: u32,
}

impl Kind for Residuals {
    const NAME: &str = "residuals";
    type Saved = Learned;

    fn layout(inputs: &Inputs<'_>) -> Result<Layout, &'static str> {
        Regression::check(inputs.leaf_channels()?)?;
        Ok(Layout::with_own_states())
    }

    fn settings(_: &Inputs<'_>) -> Settings {
        Settings { states: 1, transitions: Predictor::None, ..Settings::default() }
    }

    fn new(inputs: &Inputs<'_>, _: &Settings) -> Self {
        let blocks: Vec<Block> = Signals::blocks(inputs.channels).map(Block::new).collect();
        let scratch = || vec![Lanes::default(); blocks.len()].into();
        Self {
            // The more channels there are, the more often one of them spikes.
            spike_weight: 1.0 / (inputs.network_channels as f32).sqrt(),
            predictors: scratch(),
            residuals: scratch(),
            lessons: scratch(),
            learned: Learned { regression: Regression::new(inputs.channels, TUNING.ridge), blocks, rows: 0 },
        }
    }

    #[inline(always)]
    fn observe(&mut self, cpu: impl Cpu, frame: &Frame<'_>, log_likelihoods: &mut [f32]) -> Option<f32> {
        let (Learned { blocks, regression, rows }, conditions) = (&mut self.learned, frame.conditions);
        for ((block, values), predictors) in
            blocks.iter_mut().zip(frame.values().chunks(LANES)).zip(&mut self.predictors)
        {
            predictors.set(block.read(cpu, values, conditions));
        }
        regression.residuals(cpu, flat(&self.predictors), flat_mut(&mut self.residuals));
        let mut squares = 0.0;
        for ((block, residuals), lessons) in blocks.iter_mut().zip(&self.residuals).zip(&mut self.lessons) {
            lessons.set(block.compare(residuals.get(cpu), conditions));
            squares += block.squares(cpu);
        }
        if frame.values().iter().all(|value| value.is_nan()) {
            return None;
        }
        if conditions.learning && frame.values().len() > 1 {
            regression.learn(cpu, flat(&self.lessons));
            *rows += 1;
            if *rows as f32 >= TUNING.quiet.max(regression.count() / TUNING.quiet) {
                out_of_line!(cpu, regression.solve(cpu, TUNING.ridge));
                *rows = 0;
            }
        }
        log_likelihoods.fill(-0.5 * squares);
        Some(1.0)
    }

    #[inline(always)]
    fn report(&mut self, cpu: impl Cpu, evidence: &Evidence<'_>, report: &mut Report<'_>) -> bool {
        for (index, block) in self.learned.blocks.iter_mut().enumerate() {
            block.report(cpu, index, self.spike_weight, evidence.conditions, report);
        }
        true
    }

    fn reset(&mut self) {
        self.learned.blocks.iter_mut().for_each(Block::reset);
    }

    fn accept(&mut self) {
        self.learned.blocks.iter_mut().for_each(Block::accept);
    }

    fn save(&self) -> Learned {
        self.learned.clone()
    }

    fn load(&mut self, saved: Learned) -> bool {
        let (fresh, loaded) = (std::mem::replace(&mut self.learned, saved), &self.learned);
        fresh.regression.same_shape(&loaded.regression)
            && fresh.blocks.len() == loaded.blocks.len()
            && fresh.blocks.iter().zip(&loaded.blocks).all(|(fresh, loaded)| fresh.same_shape(loaded))
    }
}
