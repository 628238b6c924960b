//! When novelty becomes an alarm.

use serde::{Deserialize, Serialize};

use crate::kinds::{AlarmSettings, Summary};
use crate::numeric::ln;
use crate::record::Schema;

/// How many observed frames warm-up lasts.
const WARM_UP: u32 = 150;
/// Novelty within this many frames of other novelty belongs to the same incident. So does a fault's onset within twice as many.
const QUIET: u32 = 64;
/// To be told apart from an incident, or from a fault that goes on, novelty must be this many times as strong.
const ESCALATION: f32 = 3.0;
/// The bar rises by this share each time the number of channels grows by a factor of e, since each is a chance to err.
const PER_CHANNEL: f32 = 0.3;

/// Raises one alarm for each incident.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Alarm {
    observed: u32,
    /// The strongest novelty of the latest incident.
    strongest: f32,
    /// Counts down from twice [`QUIET`] after the incident's last novelty.
    cooldown: u32,
    /// How many abnormal frames have followed novelty that is not yet announced.
    pending: u32,
}

impl Alarm {
    pub const RECORD: Schema = Schema { kind: "alarm", version: 1 };

    pub fn is_warm(&self) -> bool {
        self.observed >= WARM_UP
    }

    pub fn should_alarm(&mut self, summary: &Summary, settings: &AlarmSettings) -> bool {
        if !self.is_warm() {
            self.observed += u32::from(summary.scored > 0);
            return false;
        }
        let bar =
            (1.0 + PER_CHANNEL * ln(summary.scored.max(1) as f32)) * if summary.faulty { ESCALATION } else { 1.0 };
        let novelty = summary.novelty * settings.sensitivity / bar;
        self.cooldown = self.cooldown.saturating_sub(1);
        if self.cooldown > QUIET && novelty <= ESCALATION * self.strongest {
            if novelty > 1.0 {
                (self.strongest, self.cooldown) = (self.strongest.max(novelty), 2 * QUIET);
            }
            return false;
        }
        let goes_on = novelty > 1.0
            || summary.onset && !summary.faulty && self.cooldown == 0
            || self.pending > 0 && summary.abnormal;
        self.pending = if goes_on { self.pending.saturating_add(1) } else { self.pending.saturating_sub(2) };
        let should_alarm = self.pending >= settings.min_duration;
        if should_alarm {
            (self.strongest, self.cooldown, self.pending) = (novelty.max(1.0), 2 * QUIET, 0);
        }
        should_alarm
    }

    /// Ends the present incident.
    pub fn clear(&mut self) {
        (self.cooldown, self.pending) = (0, 0);
    }
}
