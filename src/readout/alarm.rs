use serde::{Deserialize, Serialize};

/// When a score becomes an alarm: the `[alarm]` table of the configuration.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AlarmSettings {
    /// Above 1 for more alarms, below 1 for fewer.
    pub sensitivity: f32,
}

impl Default for AlarmSettings {
    fn default() -> Self {
        Self { sensitivity: 1.0 }
    }
}

impl AlarmSettings {
    pub(crate) fn problem(&self) -> Option<&'static str> {
        (!(self.sensitivity > 0.0 && self.sensitivity.is_finite())).then_some("sensitivity must be above zero")
    }
}
