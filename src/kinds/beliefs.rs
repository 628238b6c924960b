//! `beliefs`: the children's messages side by side, as in DeSTIN as published.

use super::api::{Frame, Inputs, Kind, Layout, Scoring};
use crate::model::Settings;
use crate::numeric::{Cpu, combine};

pub(super) struct Beliefs;

impl Kind for Beliefs {
    const NAME: &str = "beliefs";
    type Saved = ();

    fn layout(inputs: &Inputs<'_>) -> Result<Layout, &'static str> {
        // Its report is empty: it adds to the network's surprise, and not to the score.
        Ok(Layout { scoring: Scoring::Custom, ..Layout::new(inputs.parent_message_len()?) })
    }

    fn new(_: &Inputs<'_>, _: &Settings) -> Self {
        Self
    }

    #[inline(always)]
    fn observe(&mut self, _: impl Cpu, frame: &Frame<'_>, observation: &mut [f32]) -> Option<f32> {
        for (entries, message) in frame.messages() {
            match message {
                Some(message) => combine(&mut observation[entries], message, |_, mass| mass),
                None => observation[entries].fill(f32::NAN),
            }
        }
        Some(1.0)
    }

    fn save(&self) {}

    fn load(&mut self, (): ()) -> bool {
        true
    }
}
