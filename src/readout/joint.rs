//! The threshold for the sum of all nodes' evidence, which finds a fault that many nodes see and none is sure of.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::kinds::{AlarmSettings, BLOCK, Budget, HISTORY, RawFinding, SAMPLE, TUNING};
use crate::numeric::ln;
use crate::stream::Time;

/// The share of blocks whose peak is ordinary.
const ORDINARY: f32 = 0.9;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct JointThreshold {
    /// The highest sum in each recent block, and in the present one.
    peaks: VecDeque<f32>,
    peak: f32,
    blocks: u32,
    /// The rows left in the present block.
    left: f32,
    budget: Budget,
    /// One over the threshold.
    inverse: f32,
    /// The ratios of the two largest recent spikes, and the rows since the larger.
    spikes: [f32; 2],
    age: f32,
}

impl JointThreshold {
    /// Learns the `sum` of a row's contributions over so many `channels`, and returns its share of the threshold.
    pub fn judge(
        &mut self,
        sum: f32,
        channels: f32,
        findings: &[RawFinding],
        time: Option<Time>,
        learning: bool,
        settings: &AlarmSettings,
    ) -> f32 {
        if self.left <= 0.0 {
            self.next_block(channels, time, settings);
        }
        if learning {
            (self.left, self.peak) = (self.left - 1.0, self.peak.max(sum));
        }
        if self.follows_lone_spike(findings) { 0.0 } else { sum * self.inverse }
    }

    /// Every node sees a spike, so their sum says no more about it than its own threshold does.
    fn follows_lone_spike(&mut self, findings: &[RawFinding]) -> bool {
        self.age += 1.0;
        if self.age > SAMPLE {
            self.spikes = [0.0; 2];
        }
        for found in findings.iter().filter(|found| found.is_spike()) {
            let [first, second] = self.spikes;
            if found.ratio > first && found.contribution > TUNING.release {
                (self.spikes, self.age) = ([found.ratio, first.max(second)], 0.0);
            } else if first > 0.0 {
                self.spikes[1] = second.max(found.ratio);
            }
        }
        self.spikes[0] > TUNING.escalation * self.spikes[1]
    }

    fn next_block(&mut self, channels: f32, time: Option<Time>, settings: &AlarmSettings) {
        self.peaks.push_back(std::mem::take(&mut self.peak));
        (self.blocks, self.left) = (self.blocks.saturating_add(1), BLOCK);
        let kept = ((self.blocks - self.blocks / 7) as usize).min(HISTORY as usize);
        self.peaks.drain(..self.peaks.len().saturating_sub(kept));
        let mut peaks = Vec::from(self.peaks.clone());
        let rank = (ORDINARY * (peaks.len() - 1) as f32).round() as usize;
        let ordinary = *peaks.select_nth_unstable_by(rank, f32::total_cmp).1;
        // A sum of logarithms has an exponential tail, so the threshold grows with the logarithm of the budget.
        let nats = ln((self.budget.blocks(settings, time) * (1.0 - ORDINARY)).max(2.0)) / settings.sensitivity;
        let threshold = ordinary + nats * (TUNING.joint_tail * ordinary + TUNING.joint_floor * channels.sqrt());
        self.inverse = 1.0 / (threshold * (1.0 + 0.5 * TUNING.prior / self.blocks as f32));
    }
}
