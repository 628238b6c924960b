//! What rides up the tree with the beliefs.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// A channel that may be behind a score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Suspect {
    /// Above zero for a real entry.
    pub contribution: f32,
    pub node: u32,
    pub channel: u32,
    pub unfamiliar: bool,
    pub observed: f64,
    pub expected: f64,
}

/// A leaf and its strain in one number, so that the strongest is found without a branch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Spot(u64);

impl Spot {
    /// The bits of positive floats are in the order of their values.
    #[inline]
    pub fn new(strain: f32, node: u32) -> Self {
        Self(u64::from(strain.max(f32::MIN_POSITIVE).to_bits()) << 32 | u64::from(node))
    }

    /// A region has no one channel or value.
    pub fn suspect(self) -> Option<Suspect> {
        let (contribution, node) = (f32::from_bits((self.0 >> 32) as u32), self.0 as u32);
        let (observed, expected) = (f64::NAN, f64::NAN);
        (contribution > 0.0).then(|| Suspect { contribution, node, observed, expected, ..Suspect::default() })
    }
}

/// What a subtree has to say about one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub surprise: f32,
    /// The sum of what each channel contributes to the score.
    pub strain: f32,
    /// How many channels, or regions of an image, were judged.
    pub judged: u32,
    /// The strongest sign that something new begins, where 1 is enough for an alarm on one channel.
    pub novelty: f32,
    /// Whether any channel is abnormal in this very frame.
    pub abnormal: bool,
    /// Whether some channel has just now been abnormal for long enough to call it a fault.
    pub onset: bool,
    /// Whether such a fault goes on.
    pub faulty: bool,
    /// In an image, the leaf under most strain. It stands in for suspects, which cost too much to rank among thousands.
    pub spot: Spot,
}

impl Summary {
    #[inline(always)]
    pub fn merge(&mut self, other: &Self) {
        self.surprise += other.surprise;
        self.strain += other.strain;
        self.judged = self.judged.saturating_add(other.judged);
        self.novelty = self.novelty.max(other.novelty);
        self.abnormal |= other.abnormal;
        self.spot = self.spot.max(other.spot);
        self.onset |= other.onset;
        self.faulty |= other.faulty;
    }
}

/// The channels most likely to be behind a score, strongest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Suspects(pub [Suspect; 3]);

impl Suspects {
    /// Those that are real.
    #[inline]
    pub fn named(&self) -> &[Suspect] {
        &self.0[..self.0.iter().take_while(|suspect| suspect.contribution > 0.0).count()]
    }

    #[inline]
    pub fn merge(&mut self, others: &[Suspect]) {
        if self.named().is_empty() {
            self.0.iter_mut().zip(others).for_each(|(held, other)| *held = *other);
        } else {
            others.iter().for_each(|&suspect| self.accuse(suspect));
        }
    }

    /// Ranks a suspect. What two nodes hold against one channel adds up.
    pub fn accuse(&mut self, mut suspect: Suspect) {
        if let Some(rank) = self.named().iter().position(|held| held.channel == suspect.channel) {
            let held = std::mem::take(&mut self.0[rank]);
            self.0[rank..].rotate_left(1);
            suspect = Suspect {
                contribution: held.contribution + suspect.contribution,
                ..if held.contribution > suspect.contribution { held } else { suspect }
            };
        }
        for held in &mut self.0 {
            if suspect.contribution > held.contribution {
                std::mem::swap(held, &mut suspect);
            }
        }
    }
}

/// The suspects of consecutive frames. Most nodes seldom have any, so the list ends with the last frame that does.
#[derive(Clone, Debug, Default)]
pub(crate) struct Docket(Vec<Suspects>);

impl Docket {
    #[inline]
    pub fn get(&self, frame: usize) -> &[Suspect] {
        self.0.get(frame).map_or(&[], Suspects::named)
    }

    #[inline]
    pub fn at(&mut self, frame: usize) -> &mut Suspects {
        self.0.resize(self.0.len().max(frame + 1), Suspects::default());
        &mut self.0[frame]
    }

    /// Merges the suspects of some `frames` of `other` into those from frame `first` on.
    #[inline]
    pub fn merge(&mut self, first: usize, other: &Self, frames: Range<usize>) {
        for (frame, suspects) in (first..).zip(other.0.iter().take(frames.end).skip(frames.start)) {
            if !suspects.named().is_empty() {
                self.at(frame).merge(suspects.named());
            }
        }
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
