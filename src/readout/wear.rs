//! How far each channel has moved, within its regime, from how it was when first learned.

use serde::{Deserialize, Serialize};

use crate::model::State;
use crate::numeric::{LARGEST, median};
use crate::record::Schema;

/// One row in this many is read. The number is prime, so as to meet every phase of a rhythm.
const STRIDE: u8 = 13;
/// The readings that tell whether a channel is a meter. Regimes are not yet known during them.
const OPENING: u8 = 32;
/// The readings in a regime that make its reference, and those that the figure averages over.
const REFERENCE: usize = 128;
const SPAN: f64 = 48.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Wear {
    channels: Vec<Channel>,
    rows: u8,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Channel {
    last: Option<f64>,
    /// The readings of the opening, and those of them that rose.
    opened: u8,
    rises: u8,
    /// By state.
    references: Vec<Reference>,
    figure: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Reference {
    Learning(Vec<f64>),
    Learned { centre: f64, spread: f64 },
}

impl Wear {
    pub const RECORD: Schema = Schema { kind: "wear", version: 1 };

    /// Takes a row in the regime `state`, and returns whether that has changed the figures.
    pub fn update(&mut self, state: State, readings: impl ExactSizeIterator<Item = f64>, learning: bool) -> bool {
        self.rows = self.rows.wrapping_add(1) % STRIDE;
        if self.rows == 0 {
            self.channels.resize_with(readings.len(), Channel::default);
            self.channels.iter_mut().zip(readings).for_each(|(channel, value)| channel.update(state, value, learning));
        }
        self.rows == 0
    }

    /// In standard deviations of the reference.
    pub fn of(&self, channel: usize) -> f32 {
        self.channels.get(channel).map_or(0.0, |channel| channel.figure as f32)
    }

    /// Learns every reference anew.
    pub fn accept(&mut self) {
        self.channels.iter_mut().for_each(|channel| (channel.references, channel.figure) = (Vec::new(), 0.0));
    }
}

impl Channel {
    fn update(&mut self, state: State, value: f64, learning: bool) {
        let value = value.is_finite().then(|| value.clamp(-LARGEST, LARGEST));
        let Some((last, value)) = std::mem::replace(&mut self.last, value).zip(value) else { return };
        if self.opened < OPENING {
            (self.opened, self.rises) = (self.opened + 1, self.rises.saturating_add((value > last).into()));
            return;
        }
        let value = if self.rises >= OPENING - 1 { value - last } else { value };
        if usize::from(state) >= self.references.len() {
            self.references.resize(usize::from(state) + 1, Reference::Learning(Vec::new()));
        }
        match &mut self.references[usize::from(state)] {
            Reference::Learning(values) if learning => {
                values.push(value);
                if values.len() >= REFERENCE {
                    self.references[usize::from(state)] = Reference::of(values, self.figure);
                }
            }
            &mut Reference::Learned { centre, spread } if spread > 0.0 => {
                // A spike or a short fault moves it little.
                let limit = 2.0 + 0.25 * self.figure.abs();
                self.figure += ((value - centre) / spread - self.figure).min(limit).max(-limit) / SPAN;
            }
            _ => {}
        }
    }
}

impl Reference {
    /// A regime that is first seen on a worn machine, or that the wear itself has started, carries the `figure` on.
    fn of(values: &[f64], figure: f64) -> Self {
        let centre = median(values.iter().copied());
        // Taken between readings some way apart, the spread leaves out a drift that goes on meanwhile.
        let distances = values.iter().zip(&values[REFERENCE / 8..]).map(|(earlier, later)| (later - earlier).abs());
        let spread = 1.05 * median(distances.clone());
        // Most readings of a coarse sensor are the same.
        let spread = if spread > 0.0 { spread } else { distances.fold(0.0, f64::max) / 2.0 };
        Self::Learned { centre: centre - figure * spread, spread }
    }
}
