//! When news becomes an alarm.

use serde::{Deserialize, Serialize};

use super::Summary;
use crate::model::ln;

/// How many observed frames warm-up lasts.
const WARM_UP: u32 = 150;
/// After how many frames a lasting change counts as normal, unless that is set.
const PATIENCE: f32 = 1500.0;
/// News within so many frames of other news belongs to the same incident. So does a fault's onset within twice as many.
const QUIET: u32 = 64;
/// To be told apart from an incident, or from a fault that goes on, news must be this many times as strong.
const ESCALATION: f32 = 3.0;
/// The bar rises by this share each time the number of channels grows by a factor of e, since each is a chance to err.
const CROWD: f32 = 0.3;

/// When to raise an alarm: the `[alarm]` table of the configuration.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AlarmSettings {
    /// Above 1 for more alarms, below 1 for fewer. At 2, half the surprise is enough.
    pub sensitivity: f32,
    /// For how many frames the stream must stay abnormal before the alarm is raised. The default is 1: at once.
    pub min_duration: u32,
    /// After how many frames a lasting change counts as normal. By default 1,500, or fewer while the network has learned
    /// from fewer than that.
    pub normal_after: Option<u32>,
}

impl Default for AlarmSettings {
    fn default() -> Self {
        Self { sensitivity: 1.0, min_duration: 1, normal_after: None }
    }
}

impl AlarmSettings {
    pub(crate) fn problem(&self) -> Option<&'static str> {
        if !(self.sensitivity > 0.0 && self.sensitivity.is_finite()) {
            Some("sensitivity must be above zero")
        } else {
            (self.min_duration == 0).then_some("min_duration must be at least 1")
        }
    }

    /// For how many frames a change stays abnormal, after so many frames of `experience`.
    pub(super) fn patience(&self, experience: f32) -> u32 {
        self.normal_after.unwrap_or(experience.min(PATIENCE) as u32)
    }
}

/// Raises one alarm for each incident.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Alarm {
    observed: u32,
    /// The strongest news of the latest incident.
    strongest: f32,
    /// Counts down from twice [`QUIET`] after the incident's last news.
    echo: u32,
    /// How many abnormal frames have followed news that is not yet announced.
    pending: u32,
}

impl Alarm {
    pub fn is_warm(&self) -> bool {
        self.observed >= WARM_UP
    }

    pub fn rings(&mut self, summary: &Summary, settings: &AlarmSettings) -> bool {
        if !self.is_warm() {
            self.observed += u32::from(summary.judged > 0);
            return false;
        }
        let bar = (1.0 + CROWD * ln(summary.judged.max(1) as f32)) * if summary.faulty { ESCALATION } else { 1.0 };
        let news = summary.novelty * settings.sensitivity / bar;
        self.echo = self.echo.saturating_sub(1);
        if self.echo > QUIET && news <= ESCALATION * self.strongest {
            if news > 1.0 {
                (self.strongest, self.echo) = (self.strongest.max(news), 2 * QUIET);
            }
            return false;
        }
        let goes_on =
            news > 1.0 || summary.onset && !summary.faulty && self.echo == 0 || self.pending > 0 && summary.abnormal;
        self.pending = if goes_on { self.pending.saturating_add(1) } else { self.pending.saturating_sub(2) };
        let rings = self.pending >= settings.min_duration;
        if rings {
            (self.strongest, self.echo, self.pending) = (news.max(1.0), 2 * QUIET, 0);
        }
        rings
    }

    /// Ends the present incident.
    pub fn clear(&mut self) {
        (self.echo, self.pending) = (0, 0);
    }
}
