//! `residuals`: what is left of each channel of a group, given its own past and the other channels.
//!
//! The node has one state, a Gaussian over four features of each channel.

mod autoregression;
mod block;

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};

use super::api::{Evidence, Frame, Inputs, Kind, Layout, Report};
use super::parts::{Regression, Signals};
use super::tuning::{SAMPLE, TUNING};
use crate::model::{Predictor, Settings};
use crate::numeric::{Cpu, LANES, Lanes, clamp, flat, flat_mut, flush, keep, out_of_line};
use block::Block;

/// The channels of a group whose recent means fit beside them in one vector.
const HALF: usize = LANES / 2;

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
    /// In a group that leaves half a vector free, the recent mean of each channel. A temperature follows that of the load.
    past: Option<Lanes>,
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
        let past = (2..=HALF).contains(&inputs.channels).then(Lanes::default);
        let regression = Regression::new(inputs.channels + past.map_or(0, |_| HALF), TUNING.ridge);
        Self {
            // The more channels there are, the more often one of them spikes.
            spike_weight: 1.0 / (inputs.network_channels as f32).sqrt(),
            predictors: scratch(),
            residuals: scratch(),
            lessons: scratch(),
            learned: Learned { regression, blocks, rows: 0, past },
        }
    }

    #[inline(always)]
    fn observe(&mut self, cpu: impl Cpu, frame: &Frame<'_>, log_likelihoods: &mut [f32]) -> Option<f32> {
        let (Learned { blocks, regression, rows, past }, conditions) = (&mut self.learned, frame.conditions);
        for ((block, values), predictors) in
            blocks.iter_mut().zip(frame.values().chunks(LANES)).zip(&mut self.predictors)
        {
            predictors.set(block.read(cpu, values, conditions));
        }
        if let Some(past) = past {
            let (present, before) = (self.predictors[0].get(cpu), past.get(cpu));
            past.set(flush(before + (clamp(present, TUNING.clip) - before) * (1.0 / SAMPLE)));
            self.predictors[0].set(present + past.get(cpu).rotate_elements_right::<HALF>());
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
            if let Some(past) = past {
                let lesson = self.lessons[0].get(cpu);
                self.lessons[0].set(lesson + keep(!lesson.simd_eq(0.0), past.get(cpu)).rotate_elements_right::<HALF>());
            }
            regression.learn(cpu, flat(&self.lessons));
            *rows += 1;
            if *rows as f32 >= TUNING.quiet.max(regression.count() / TUNING.quiet) {
                let share = past.map_or(1.0, |_| frame.values().len() as f32 / (frame.values().len() + HALF) as f32);
                out_of_line!(cpu, regression.solve(cpu, TUNING.ridge * share));
                if past.is_some() {
                    regression.exclude_own_past(HALF);
                }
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
            && fresh.past.is_some() == loaded.past.is_some()
            && fresh.blocks.len() == loaded.blocks.len()
            && fresh.blocks.iter().zip(&loaded.blocks).all(|(fresh, loaded)| fresh.same_shape(loaded))
    }
}
