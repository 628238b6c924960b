//! A filter for the first readings of a channel.

use serde::{Deserialize, Serialize};

use crate::numeric::LARGEST;

/// Keeps a glitch among a channel's first readings from setting its scale.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct StartupFilter {
    count: u8,
    before: [f64; 2],
}

impl StartupFilter {
    /// The number of readings before a channel has a scale by which to recognise a glitch.
    pub const LENGTH: u8 = 32;

    pub fn is_over(&self) -> bool {
        self.count >= Self::LENGTH
    }

    /// What to learn from a reading, if anything: at first the median of the last three, and later itself.
    #[inline(always)]
    pub fn admit(&mut self, value: f64) -> Option<f64> {
        let value = value.is_finite().then(|| value.clamp(-LARGEST, LARGEST))?;
        if self.is_over() {
            return Some(value);
        }
        let [first, second] = self.before;
        (self.before, self.count) = ([second, value], self.count + 1);
        (self.count > 2).then(|| value.max(first.min(second)).min(first.max(second)))
    }
}
