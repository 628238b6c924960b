use serde::{Deserialize, Serialize};

/// After how many frames a lasting change counts as normal, unless that is set.
const PATIENCE: f32 = 1500.0;

/// When to raise an alarm: the `[alarm]` table of the configuration.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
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

    /// For how many frames a change stays abnormal, after `experience` frames were learned.
    pub(crate) fn patience(&self, experience: f32) -> u32 {
        self.normal_after.unwrap_or(experience.min(PATIENCE) as u32)
    }
}
