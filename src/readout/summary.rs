use serde::{Deserialize, Serialize};

/// A channel that may be behind a score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Suspect {
    /// Above zero for a real entry.
    pub contribution: f32,
    pub node: u32,
    pub channel: u32,
    pub observed: f64,
    pub expected: f64,
}

/// What a subtree has to say about one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub surprise: f32,
    /// Strongest first.
    pub suspects: [Suspect; 3],
}

impl Summary {
    pub fn merge(&mut self, other: &Self) {
        self.surprise += other.surprise;
        other.suspects.iter().for_each(|suspect| self.accuse(*suspect));
    }

    pub fn accuse(&mut self, mut suspect: Suspect) {
        for held in &mut self.suspects {
            if suspect.contribution > held.contribution {
                std::mem::swap(held, &mut suspect);
            }
        }
    }
}
