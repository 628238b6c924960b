//! Lets the view of one channel run ahead of its node.
//!
//! A frame is one long chain of dependent steps, so the processor mostly waits. In a short loop of its own, the view
//! works on several frames at once. The results are the same either way.

use smallvec::SmallVec;

use super::Viewer;

/// The most frames that a view runs ahead.
const FRAMES: usize = 32;

/// Frames that a viewer has seen and learned, and its node has not.
#[derive(Default)]
pub(crate) struct Preview {
    glimpses: SmallVec<[Glimpse; FRAMES]>,
    taken: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Glimpse {
    pub value: f64,
    /// As much of it counts as the view has dimensions.
    pub observation: [f32; 4],
    /// Whether the observation is new.
    pub is_due: bool,
}

impl Preview {
    #[inline(always)]
    pub fn is_spent(&self) -> bool {
        self.taken == self.glimpses.len()
    }

    #[inline(always)]
    pub fn take(&mut self) -> Option<Glimpse> {
        self.glimpses.get(self.taken).copied().inspect(|_| self.taken += 1)
    }

    /// Has `viewer` see and learn as many of `values` as it can without its node: none, for most views. Once the node
    /// has caught up, a learning viewer must [`settle`](Viewer::settle).
    #[inline(always)]
    pub fn fill(&mut self, viewer: &mut Viewer, values: impl Iterator<Item = f64>, dimensions: usize, learning: bool) {
        self.glimpses.clear();
        self.taken = 0;
        let glimpses = values.take(FRAMES).map(|value| Glimpse { value, observation: [0.0; 4], is_due: true });
        match viewer {
            Viewer::Level(level) if level.has_varied() => {
                for mut glimpse in glimpses {
                    level.see(glimpse.value, &mut glimpse.observation[..2]);
                    self.glimpses.push(glimpse);
                    if learning && level.learn(glimpse.value) {
                        break;
                    }
                }
            }
            Viewer::Character(character) => {
                for glimpse in glimpses {
                    character.see(glimpse.value);
                    self.glimpses.push(glimpse);
                    if let Some(Glimpse { observation, is_due, .. }) = self.glimpses.last_mut() {
                        *is_due = character.look(&mut observation[..dimensions]);
                    }
                    if learning {
                        character.learn(glimpse.value);
                    }
                }
            }
            _ => {}
        }
    }
}
