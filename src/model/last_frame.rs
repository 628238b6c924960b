//! What a node keeps of its latest frame, from observing it until learning it.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::clustering::{IMPOSSIBLE, Nearest};
use super::settings::State;
use crate::numeric::{Lanes, Size, filled};

/// In place of the state of a frame that was not observed.
pub(super) const UNSEEN: u32 = u32::MAX;

#[derive(Serialize, Deserialize)]
pub(super) struct LastFrame {
    /// The vectors of [`Vectors`], end to end.
    pub blocks: Box<[Lanes]>,
    pub advice: SmallVec<Option<State>, 4>,
    pub nearest: Nearest,
    pub top: State,
    /// `top` if the frame was observed, or else [`UNSEEN`]. Copying an `Option` just written would stall.
    pub state: u32,
    /// The same for the frame before. A transition is learned only between two observed frames.
    pub before: u32,
}

pub(super) struct Vectors<'a> {
    pub belief: &'a mut [Lanes],
    pub prior: &'a mut [Lanes],
    pub scores: &'a mut [Lanes],
    pub previous: &'a mut [Lanes],
}

impl LastFrame {
    pub fn new(states: usize, parents: usize) -> Self {
        let uniform = filled(states, 1.0 / states as f32, 0.0);
        let blocks = [&*uniform, &uniform, &filled(states, 0.0, IMPOSSIBLE), &uniform].concat().into();
        Self {
            blocks,
            advice: smallvec::from_elem(None, parents),
            nearest: Nearest::default(),
            top: 0,
            state: UNSEEN,
            before: UNSEEN,
        }
    }

    #[inline(always)]
    pub fn vectors(blocks: &mut [Lanes], Size { blocks: len, .. }: Size) -> Vectors<'_> {
        let (belief, rest) = blocks[..4 * len].split_at_mut(len);
        let (prior, rest) = rest.split_at_mut(len);
        let (scores, rest) = rest.split_at_mut(len);
        Vectors { belief, prior, scores, previous: &mut rest[..len] }
    }
}
