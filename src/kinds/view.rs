//! The kinds that a graph can name.

use std::any::TypeId;
use std::fmt;
use std::str::FromStr;
use std::sync::{PoisonError, RwLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::api::{Child, Inputs, Kind, Layout};
use super::beliefs::Beliefs;
use super::character::Character;
use super::clock::Clock;
use super::engine::AnyKind;
use super::level::Level;
use super::modes::Modes;
use super::motion::Motion;
use super::pixels::{Contrast, Pixels};
use super::pooled::Pooled;
use super::raw::Raw;
use super::regimes::Regimes;
use super::relations::Relations;
use super::residuals::Residuals;
use super::shape::Shape;
use crate::model::Settings;

/// The kinds from outside the crate. It only grows, and no node reads it while it runs.
static REGISTERED: RwLock<Vec<View>> = RwLock::new(Vec::new());

/// Names a [`Kind`] of node. It parses from the kind's name, as `view` in a configuration does.
#[derive(Clone, Copy)]
pub struct View(pub(crate) &'static KindTable);

/// The functions of a [`Kind`] that take no node.
pub(crate) struct KindTable {
    name: &'static str,
    type_id: fn() -> TypeId,
    pub layout: fn(&Inputs<'_>) -> Result<Layout, &'static str>,
    pub settings: fn(&Inputs<'_>) -> Settings,
    pub reads: fn(&Child) -> bool,
    pub create: fn(&Inputs<'_>, &Settings) -> Box<dyn AnyKind>,
}

macro_rules! built_in {
    ($($(#[$doc:meta])* $view:ident = $kind:ty,)*) => {
        impl View {
            $($(#[$doc])* pub const $view: Self = Self({ static TABLE: KindTable = KindTable::of::<$kind>(); &TABLE });)*
            const BUILT_IN: &[Self] = &[$(Self::$view),*];
        }
    };
}

built_in! {
    /// The shape of one channel's last sixteen samples or, in a parent, of sixteen pairs of its child's.
    SHAPE = Shape,
    /// What is left of each of several channels, given its own past and the others.
    RESIDUALS = Residuals,
    /// The operating mode of several channels.
    MODES = Modes,
    /// How far each of several channels is from what is usual at this time of day or week.
    CLOCK = Clock,
    /// The regime of several channels: how they behave, under a number that it keeps.
    REGIMES = Regimes,
    /// Each channel's value, centred and scaled by its own history.
    RAW = Raw,
    /// One channel's value and trend, as shares of its range. Such a leaf finds what is new.
    LEVEL = Level<true>,
    /// The same for forecasts alone, with no part in the score.
    FORECAST = Level<false>,
    /// How far each of several channels is from what the others imply, and how rough. Such a leaf finds what is abnormal.
    RELATIONS = Relations,
    /// One channel's smoothed level, and how much it moves and jitters.
    CHARACTER = Character,
    /// For the classifier: one channel's smoothed level, or which of two runs ahead.
    MOTION = Motion,
    /// Brightness, in bytes.
    PIXELS = Pixels,
    /// The pattern in a patch of bytes, whatever its brightness and contrast.
    CONTRAST = Contrast,
    /// The children's beliefs side by side.
    BELIEFS = Beliefs,
    /// How often each child was in each state since the stream last changed.
    POOLED = Pooled,
}

impl KindTable {
    const fn of<K: Kind>() -> Self {
        Self {
            name: K::NAME,
            type_id: TypeId::of::<K>,
            layout: K::layout,
            settings: K::settings,
            reads: K::reads,
            create: |inputs, settings| Box::new(K::new(inputs, settings)),
        }
    }
}

impl View {
    /// Makes a kind known to this process, so that configurations, checkpoints, recordings and workers can name it. Calling
    /// it again for the same kind returns the same view.
    ///
    /// # Panics
    /// If another kind has the same name.
    pub fn register<K: Kind>() -> Self {
        let mut registered = REGISTERED.write().unwrap_or_else(PoisonError::into_inner);
        if let Some(&known) = Self::BUILT_IN.iter().chain(&*registered).find(|view| view.name() == K::NAME) {
            assert!((known.0.type_id)() == TypeId::of::<K>(), "two kinds of node are named {:?}", K::NAME);
            return known;
        }
        let view = Self(&const { KindTable::of::<K>() });
        registered.push(view);
        view
    }

    /// The [name](Kind::NAME) of the kind.
    pub fn name(self) -> &'static str {
        self.0.name
    }
}

impl FromStr for View {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let registered = REGISTERED.read().unwrap_or_else(PoisonError::into_inner);
        let known = || Self::BUILT_IN.iter().chain(&*registered).copied();
        known().find(|view| view.name() == name).ok_or_else(|| {
            format!("unknown view {name:?}, expected one of {}", known().map(Self::name).collect::<Vec<_>>().join(", "))
        })
    }
}

impl PartialEq for View {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for View {}

impl fmt::Debug for View {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl Serialize for View {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for View {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
