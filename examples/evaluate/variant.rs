//! The networks that the ablation compares.

use destin::Network;

/// Each has a part more than the one before, up to the default, and then parts that the default does without.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Variant {
    OneGaussian,
    Leaves,
    Towers,
    Modes,
    Default,
    Transitions,
    Advice,
}

impl Variant {
    pub const ALL: [(Self, &str); 7] = [
        (Self::OneGaussian, "one Gaussian"),
        (Self::Leaves, "+ leaves"),
        (Self::Towers, "+ towers"),
        (Self::Modes, "+ modes"),
        (Self::Default, "+ clock: the default"),
        (Self::Transitions, "+ transitions"),
        (Self::Advice, "+ advice"),
    ];

    /// This variant of the default `network`.
    pub fn of(self, network: Network) -> Network {
        network.configure(|config| {
            config.tower = (self < Self::Towers).then_some((self == Self::Leaves).into());
            (config.modes, config.clock) = (Some(self >= Self::Modes), Some(self >= Self::Default));
            config.advice = Some(self != Self::Transitions);
            for view in ["shape", "modes"].into_iter().filter(|_| self > Self::Default) {
                config.layers.set(view, "transitions", "table");
            }
        })
    }
}
