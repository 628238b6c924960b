//! `clock`: how far each of a group of channels is from what is usual at this time of day or week, and whether rows are late.
//!
//! The local time picks the Gaussian by which a reading is judged. Without times the node is never due.

mod profile;

use fearless_simd::{f32x16, prelude::*};
use serde::{Deserialize, Serialize};

use super::api::{Aspect, Conditions, Evidence, Finding, Frame, Inputs, Kind, Layout, Persistence, Report};
use super::parts::{Samples, Signals};
use super::scoring::{Calibration, contribution};
use super::tuning::TUNING;
use crate::model::{Predictor, Settings};
use crate::numeric::{Cpu, LANES, Lanes, clamp, flush, keep, or_zero};
use crate::stream::Time;
use profile::Profile;

/// The seconds of a slot and of the whole period, for the day and for the week.
const PERIODS: [(u32, u32); 2] = [(300, 86_400), (1800, 604_800)];

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Clock {
    blocks: Vec<Block>,
    /// The time of the last row, and the calibration of the steps between rows.
    last: Option<Time>,
    steps: Calibration,
}

#[derive(Clone, Serialize, Deserialize)]
struct Block {
    signals: Signals,
    profiles: [Profile; 2],
    /// The mean error of the day's profile, of the week's, and of the plain mean, and how many slots they rest on.
    errors: [Lanes; 3],
    compared: Lanes,
    /// The recent mean distance from the better profile, in its standard deviations.
    departure: Lanes,
    calibration: Calibration,
    /// The present frame's gaps from that profile, and their z-scores.
    #[serde(skip)]
    row: [Lanes; 2],
}

impl Kind for Clock {
    const NAME: &str = "clock";
    type Saved = Self;

    fn layout(inputs: &Inputs<'_>) -> Result<Layout, &'static str> {
        inputs.leaf_channels().map(|_| Layout { reads_time: true, ..Layout::with_own_states() })
    }

    fn settings(_: &Inputs<'_>) -> Settings {
        Settings { states: 1, transitions: Predictor::None, ..Settings::default() }
    }

    fn new(inputs: &Inputs<'_>, _: &Settings) -> Self {
        let block = |channels| Block {
            signals: Signals::new(channels),
            profiles: PERIODS.map(|(width, period)| Profile::new(width, period, channels)),
            errors: Default::default(),
            compared: Lanes::default(),
            departure: Lanes::default(),
            calibration: Calibration::new(channels, false),
            row: Default::default(),
        };
        Self {
            blocks: Signals::blocks(inputs.channels).map(block).collect(),
            last: None,
            steps: Calibration::new(1, false),
        }
    }

    #[inline(always)]
    fn observe(&mut self, cpu: impl Cpu, frame: &Frame<'_>, log_likelihoods: &mut [f32]) -> Option<f32> {
        let (seconds, mut squares) = (frame.local_seconds()?, 0.0);
        for (block, values) in self.blocks.iter_mut().zip(frame.values().chunks(LANES)) {
            let samples = block.signals.read(cpu, values, frame.conditions);
            let z = or_zero(block.compare(&samples, seconds, frame.conditions));
            squares += (z * z).reduce_sum();
        }
        log_likelihoods.fill(-0.5 * squares);
        Some(1.0)
    }

    #[inline(always)]
    fn report(&mut self, cpu: impl Cpu, Evidence { conditions, .. }: &Evidence<'_>, report: &mut Report<'_>) -> bool {
        let Some(time) = conditions.time else { return true };
        for (index, Block { signals, calibration, row: [gap, z], .. }) in self.blocks.iter_mut().enumerate() {
            let judged = calibration.threshold.judge(z.get(cpu), 1.0, conditions);
            let weighted = judged.excess * (TUNING.weight / TUNING.emphasis);
            report.add_block(index, contribution(weighted), judged.ratio, |lane| {
                let expected = signals.expected(lane, gap.0[lane]);
                Finding { aspect: Aspect::TimeOfDay, persistence: Persistence::Lasting, expected, unfamiliar: false }
            });
        }
        if let Some(last) = self.last.replace(time).filter(|&last| last < time) {
            let (milliseconds, Calibration { baseline, threshold }) =
                (time.0.abs_diff(last.0) as f32 * 1e-6, &mut self.steps);
            // With the usual step as the least spread, the z-score of a regular stream counts the rows that are missing.
            let z = baseline.update_ungated(f32x16::splat(cpu, milliseconds), baseline.mean.get(cpu), 1.0, conditions);
            let judged = threshold.judge(z, 1.0, conditions);
            let added = contribution(judged.excess * (TUNING.weight / TUNING.emphasis))[0];
            let finding =
                Finding { aspect: Aspect::Gap, persistence: Persistence::Brief, expected: f64::NAN, unfamiliar: false };
            report.add(None, added, judged.ratio[0], || finding);
        }
        true
    }

    /// The time of the last row is kept, since a long gap is what causes a reset.
    fn reset(&mut self) {
        for block in &mut self.blocks {
            block.signals.reset();
            block.departure = Lanes::default();
        }
    }

    fn accept(&mut self) {
        for block in &mut self.blocks {
            block.signals.scale.accept();
            block.calibration.baseline.accept();
        }
    }

    fn save(&self) -> Self {
        self.clone()
    }

    fn load(&mut self, saved: Self) -> bool {
        let fresh = std::mem::replace(self, saved);
        let fits = |(fresh, loaded): (&Block, &Block)| {
            fresh.signals.len() == loaded.signals.len()
                && fresh.calibration.same_shape(&loaded.calibration)
                && fresh.profiles.iter().zip(&loaded.profiles).all(|(fresh, loaded)| fresh.same_shape(loaded))
        };
        fresh.steps.same_shape(&self.steps)
            && fresh.blocks.len() == self.blocks.len()
            && fresh.blocks.iter().zip(&self.blocks).all(fits)
    }
}

impl Block {
    /// The z-score of each channel's departure from its profile. It shrinks to 0 where the time explains nothing.
    #[inline(always)]
    fn compare<S: Simd>(&mut self, samples: &Samples<S>, seconds: i64, conditions: &Conditions<'_>) -> f32x16<S> {
        let (simd, [day, week]) = (samples.level.simd, &mut self.profiles);
        let is_new_slot = day.seek(simd, seconds);
        week.seek(simd, seconds);
        let (fine, coarse) = (samples.spread * (0.5 * TUNING.resolution), samples.quantum * TUNING.quantum);
        let floor = fine * fine + coarse * coarse + 1e-12;
        let usual = (day.mean().get(simd) - samples.mean).abs();
        let (day, week) = (
            day.compare(samples.level, floor, conditions.learning),
            week.compare(samples.level, floor, conditions.learning),
        );
        let has_week = !week.gap.is_nan();
        if is_new_slot && conditions.learning {
            let gaps = [day.gap, has_week.select(week.gap, day.gap), samples.level - samples.mean];
            self.learn_errors(gaps, usual + samples.spread * (TUNING.clip + 1.0));
        }

        let [by_day, by_week, plain] = [self.errors[0].get(simd), self.errors[1].get(simd), self.errors[2].get(simd)];
        let is_weekly = has_week & by_week.simd_lt(by_day);
        let (gap, z) = (is_weekly.select(week.gap, day.gap), is_weekly.select(week.z, day.z));
        let explained = (plain - is_weekly.select(by_week, by_day)) / (plain + 1e-12);
        let (missing, departure) = (z.is_nan(), self.departure.get(simd));
        let departure = flush(departure + keep(!missing, clamp(or_zero(z), 1e4) - departure) * (1.0 / TUNING.fast));
        self.departure.set(departure);
        let floor = f32x16::splat(simd, TUNING.departure);
        let z = self.calibration.baseline.update(missing.select(z, departure.abs()), floor, conditions);
        let z = z * (explained * 2.0).min(1.0).max(0.0);
        self.row[0].set(gap);
        self.row[1].set(z);
        z
    }

    /// Learns how well each profile predicts, from one row of a slot. An error counts up to `limit`.
    #[inline(always)]
    fn learn_errors<S: Simd>(&mut self, gaps: [f32x16<S>; 3], limit: f32x16<S>) {
        let (simd, known) = (limit.simd, !gaps[0].is_nan());
        let compared = self.compared.get(simd);
        self.compared.set(known.select((compared + 1.0).min(0.5 * TUNING.memory), compared));
        let rate = f32x16::splat(simd, 2.0) / (compared + 2.0);
        for (error, gap) in self.errors.iter_mut().zip(gaps) {
            error.set(flush(error.get(simd) + keep(known, (or_zero(gap).abs().min(limit) - error.get(simd)) * rate)));
        }
    }
}
