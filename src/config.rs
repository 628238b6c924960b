//! The settings of a network.

use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::error::{Error, Result};
use crate::graph::{Blueprint, CustomNode, FaultParts, Grid, Layers};
use crate::kinds::AlarmSettings;
use crate::model::MAX_STATES;
use crate::readout::Horizon;
use crate::stream::{Channels, Readings};

const DEFAULT_LAG: usize = 32;
const MAX_CAPACITY: usize = 1 << 20;

/// A named set of defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Preset {
    /// DeSTIN as published: raw input, plain beliefs, advice from the frame before and no gate on learning.
    Classic,
}

/// When a node acts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Schedule {
    /// Once it has every input of a frame. Results do not depend on timing.
    #[default]
    Exact,
    /// By a deadline, on what has arrived, with the newest advice.
    Free,
}

/// What happens to a frame that finds the network at its capacity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Overflow {
    /// Its sender waits.
    #[default]
    Wait,
    /// It is discarded and counted, so a sender never waits.
    DropNewest,
    /// The oldest unread results are discarded and counted, so the network sees every frame however slow its reader is.
    DropOldest,
}

/// Every setting of a network. It parses from TOML, where an unknown key is an error.
///
/// The keys from `preset` to `nodes` shape the model. A checkpoint keeps them, and refuses other values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    /// A named set of defaults.
    pub preset: Option<Preset>,
    /// Seeds every node.
    pub seed: Option<u64>,
    /// How many frames old a node's advice is, and so how far it can run ahead of its parents.
    pub lag: Option<usize>,
    /// Whether nodes use their parents' advice. They do by default.
    pub advice: Option<bool>,
    /// Parents see only this many of a child's most probable states, which makes messages smaller.
    pub top: Option<usize>,
    /// Channels, such as a set point, that tell what is normal for the others and are never blamed.
    pub context: Vec<String>,
    /// The layers of the tower over each channel, from 0 to 8. By default 5, or 3 in a network of over 12 channels.
    pub tower: Option<usize>,
    /// Whether the default network follows operating modes. It does by default.
    pub modes: Option<bool>,
    /// Whether it follows the time of day and week. It does by default.
    pub clock: Option<bool>,
    /// The most channels that it relates to one another, from 1 to 48. They are grouped in the order of their names.
    pub group: Option<usize>,
    /// Changes to the nodes' settings, by layer.
    pub layers: Layers,
    /// The shape of a network over images.
    pub grid: Option<Grid>,
    /// A graph written out in full, in place of the default one.
    pub nodes: Vec<CustomNode>,

    /// When a score becomes an alarm. A checkpoint's settings hold unless these are given.
    pub alarm: Option<AlarmSettings>,
    /// Learn classes from labelled frames. A model that has seen labels keeps predicting them.
    pub classify: bool,
    /// Give each result the expected next value of every channel.
    pub forecast: bool,
    /// Forecast this far ahead instead, with bands.
    pub horizon: Option<Horizon>,
    /// Give each result the wear of every channel.
    pub wear: bool,
    /// Give each result the belief and surprise of every node.
    pub beliefs: bool,
    /// Give each result the values of its frame and the surprise of every node.
    pub details: bool,
    /// Learn only from the rows before this one. Rows count on after a checkpoint.
    pub freeze_after: Option<u64>,
    /// Learn only for this long from the first time that the model has seen.
    #[serde(with = "humantime_serde")]
    pub freeze_time: Option<Duration>,
    /// The layers that do not learn, from 0 for the leaves.
    pub freeze_layers: Vec<usize>,
    /// Beliefs are reset before every row whose number is a multiple of this.
    pub episode: Option<usize>,
    /// A channel is stale after this many frames without a value. By default, each channel's own rhythm decides.
    pub stale_after: Option<u32>,
    /// `stale_after` as a time, which takes its place.
    #[serde(with = "humantime_serde")]
    pub stale_time: Option<Duration>,
    /// How readings become frames.
    pub readings: Readings,

    /// When a node acts.
    pub schedule: Schedule,
    /// Under [`Schedule::Free`], the time that each layer has to deliver a frame.
    #[serde(with = "humantime_serde")]
    pub deadline: Option<Duration>,
    /// The most frames between input and reader. By default 1,024, or fewer where frames are large.
    pub capacity: Option<usize>,
    /// What happens at that capacity.
    pub overflow: Overflow,
    /// The most frames in a message between nodes. The default is `lag`.
    pub batch: Option<usize>,
    /// A root reports nothing about a frame to whose score it adds no more than this. Results then have no `surprise`.
    pub deadband: Option<f32>,
}

impl FromStr for Config {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let failed = |mut error: toml::de::Error| {
            error.set_input(Some(text));
            Error::Config(error.to_string().trim_end().into())
        };
        let mut table = DeTable::parse(text).map_err(failed)?;
        move_durations(table.get_mut());
        if let Some(DeValue::Table(alarm)) = table.get_mut().get_mut("alarm").map(Spanned::get_mut) {
            move_durations(alarm);
        }
        Self::deserialize(toml::Deserializer::from(table)).map_err(failed)
    }
}

/// Gives a duration that stands under a key for rows to the key for a time.
fn move_durations(table: &mut DeTable<'_>) {
    let keys = [
        ("freeze_after", "freeze_time"),
        ("stale_after", "stale_time"),
        ("min_duration", "min_time"),
        ("normal_after", "normal_time"),
    ];
    for (rows, time) in keys {
        if table.get(rows).is_some_and(|value| value.get_ref().is_str())
            && let Some(duration) = table.remove(rows)
        {
            table.insert(Spanned::new(duration.span(), time.into()), duration);
        }
    }
}

impl Config {
    pub(crate) const MAX_LAG: usize = 1024;

    /// Parses and validates the settings in a file or a message.
    pub(crate) fn from_stored(text: &str) -> Result<Self> {
        let config: Self = text.parse()?;
        config.validate().map(|()| config)
    }

    pub(crate) fn blueprint(&self) -> Blueprint<'_> {
        let forecast = self.forecasts();
        let Self { classify, ref context, ref layers, ref grid, ref nodes, .. } = *self;
        let (tower, modes, clock) = (self.tower, self.modes != Some(false), self.clock != Some(false));
        let parts = FaultParts { tower, modes, clock, group: self.group.unwrap_or(FaultParts::MAX_GROUP) };
        Blueprint { classic: self.is_classic(), classify, forecast, context, parts, layers, grid: grid.as_ref(), nodes }
    }

    /// Settles the grid, if the input is an image or is to be read as one, and returns the input as the network takes it.
    pub(crate) fn fit_grid(&mut self, saved: Option<&Self>, input: &Channels) -> Result<Channels> {
        let chosen = self.grid.take().or_else(|| saved?.grid.clone());
        let is_new_image = saved.is_none() && input.names().is_empty();
        let Some(grid) = chosen.or_else(|| is_new_image.then(Grid::default)) else { return Ok(input.clone()) };
        let (grid, image) = grid.fit(input)?;
        self.grid = Some(grid);
        Ok(image)
    }

    pub(crate) fn forecasts(&self) -> bool {
        self.forecast || self.horizon.is_some()
    }

    pub(crate) fn is_classic(&self) -> bool {
        self.preset == Some(Preset::Classic)
    }

    pub(crate) fn lag(&self) -> usize {
        self.lag.unwrap_or(if self.is_classic() { 1 } else { DEFAULT_LAG })
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let ranges = [
            ("lag", self.lag, Self::MAX_LAG),
            ("batch", self.batch, Self::MAX_LAG),
            ("top", self.top, MAX_STATES),
            ("group", self.group, FaultParts::MAX_GROUP),
            ("episode", self.episode, u32::MAX as usize),
            ("capacity", self.capacity, MAX_CAPACITY),
        ];
        for (key, value, most) in ranges {
            if let Some(value) = value.filter(|value| !(1..=most).contains(value)) {
                return Err(Error::Config(format!("{key} is {value}, but must be from 1 to {most}")));
            }
        }
        let problem = if self.schedule == Schedule::Free && self.deadline.is_none_or(|deadline| deadline.is_zero()) {
            Some("the free schedule needs a deadline above zero")
        } else if self.deadband.is_some_and(|deadband| !(0.0..f32::MAX).contains(&deadband)) {
            Some("deadband must be a number from 0 up")
        } else if self.grid.is_some() && (self.horizon.is_some() || self.wear) {
            Some("horizon and wear are for sensors, not for images")
        } else if self.tower > Some(8) {
            Some("tower must be from 0 to 8")
        } else if self.grid.is_some() && !self.nodes.is_empty() {
            Some("give either grid or nodes, not both")
        } else {
            self.readings.problem().or_else(|| self.alarm?.problem()).or_else(|| self.horizon?.problem())
        };
        problem.map_or(Ok(()), |problem| Err(Error::Config(problem.into())))
    }

    /// The part that a checkpoint keeps, with the defaults that a later release might change written out.
    pub(crate) fn of_model(&self) -> Self {
        let mut model = Self::default();
        let _ = model.inherit(self);
        Self {
            seed: Some(self.seed.unwrap_or(0)),
            lag: Some(self.lag()),
            advice: Some(self.advice.unwrap_or(true)),
            alarm: Some(self.alarm.unwrap_or_default()),
            ..model
        }
    }

    /// Takes on the model of a checkpoint.
    pub(crate) fn inherit(&mut self, saved: &Self) -> Result<()> {
        fn keep<T: Clone + Default + PartialEq>(key: &str, given: &mut T, saved: &T) -> Result<()> {
            if *given != T::default() && given != saved {
                return Err(Error::Mismatch(format!("it was learned with another `{key}`")));
            }
            given.clone_from(saved);
            Ok(())
        }
        self.alarm = self.alarm.or(saved.alarm);
        keep("preset", &mut self.preset, &saved.preset)?;
        keep("seed", &mut self.seed, &saved.seed)?;
        keep("lag", &mut self.lag, &saved.lag)?;
        keep("advice", &mut self.advice, &saved.advice)?;
        keep("top", &mut self.top, &saved.top)?;
        keep("context", &mut self.context, &saved.context)?;
        keep("tower", &mut self.tower, &saved.tower)?;
        keep("modes", &mut self.modes, &saved.modes)?;
        keep("clock", &mut self.clock, &saved.clock)?;
        keep("group", &mut self.group, &saved.group)?;
        keep("layers", &mut self.layers, &saved.layers)?;
        keep("grid", &mut self.grid, &saved.grid)?;
        keep("nodes", &mut self.nodes, &saved.nodes)
    }
}

/// Sends a configuration as TOML text, since its tables of changes need a format that describes itself.
#[cfg(feature = "nats")]
pub(crate) mod as_text {
    use serde::{Deserialize, Deserializer, Serializer, de, ser};

    use super::Config;

    pub fn serialize<S: Serializer>(config: &Config, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&toml::to_string(config).map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Config, D::Error> {
        Config::from_stored(&String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
