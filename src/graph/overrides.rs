//! Changes to a node's settings, by key.

use serde::{Deserialize, Serialize};

use crate::model::Settings;

/// The value of one key of [`Settings`]. Numbers, booleans and text convert into it.
#[derive(Clone, Debug)]
pub struct SettingValue(toml::Value);

macro_rules! convert {
    ($($from:ty => $through:ty),*) => {$(
        impl From<$from> for SettingValue {
            fn from(value: $from) -> Self {
                Self(<$through>::from(value).into())
            }
        }
    )*};
}

convert!(bool => bool, u16 => i64, i32 => i64, u32 => i64, i64 => i64, f32 => f64, f64 => f64, &str => String, String => String);

/// Some keys of [`Settings`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Overrides(toml::Table);

impl Overrides {
    pub fn all(settings: &Settings) -> Self {
        // Only a count beyond the range of TOML fails, and the node's validation refuses far smaller ones.
        let limit = |count: usize| count.min(i32::MAX as usize);
        let settings = Settings { states: limit(settings.states), contexts: settings.contexts.map(limit), ..*settings };
        Self(toml::Table::try_from(settings).expect("settings are a table of numbers, booleans and text"))
    }

    pub fn set(&mut self, key: &str, value: SettingValue) {
        self.0.insert(key.into(), value.0);
    }

    /// `settings` with these keys replaced.
    pub fn apply(&self, settings: &Settings) -> Result<Settings, String> {
        let Self(mut table) = Self::all(settings);
        table.extend(self.0.clone());
        table.try_into().map_err(|error: toml::de::Error| error.to_string().trim().replace('\n', " "))
    }
}
