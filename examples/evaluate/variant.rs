//! The networks that the ablation compares.

use destin::Network;

/// The default network, and the same with one part left out or exchanged.
#[derive(Clone, Copy, PartialEq)]
pub enum Variant {
    Default,
    NoTowers,
    LeavesOnly,
    NoModes,
    NoAdvice,
    Recurrent,
}

impl Variant {
    pub const ALL: [Self; 6] =
        [Self::Default, Self::NoTowers, Self::LeavesOnly, Self::NoModes, Self::NoAdvice, Self::Recurrent];

    pub fn title(self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::NoTowers => "no towers",
            Self::LeavesOnly => "towers of one layer",
            Self::NoModes => "no modes",
            Self::NoAdvice => "no advice",
            Self::Recurrent => "recurrent",
        }
    }

    /// This variant of the default `network`.
    pub fn of(self, network: Network) -> Network {
        network.configure(|config| match self {
            Self::Default => {}
            Self::NoTowers => config.tower = Some(0),
            Self::LeavesOnly => config.tower = Some(1),
            Self::NoModes => config.modes = Some(false),
            Self::NoAdvice => config.advice = Some(false),
            Self::Recurrent => config.layers.set("all", "transitions", "recurrent"),
        })
    }
}
