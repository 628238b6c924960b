//! `pooled`: how often each child was in each state since the stream last changed. Its states are regimes.

use super::api::{Child, Frame, Inputs, Kind, Layout, Scoring};
use super::parts::Pool;
use crate::model::Settings;
use crate::numeric::{Cpu, out_of_line};

pub(super) struct Pooled {
    pool: Pool,
    /// Whether the pool has ever settled. Until then the node has learned nothing, and has no belief worth sending.
    begun: bool,
}

impl Kind for Pooled {
    const NAME: &str = "pooled";
    type Saved = (Pool, bool);

    fn layout(inputs: &Inputs<'_>) -> Result<Layout, &'static str> {
        match inputs.parent_message_len()? {
            0 => Err("needs a child that can be pooled"),
            // As a feature it would add nothing to what it pools, and the classifier would overfit to its states.
            len => Ok(Layout { scoring: Scoring::None, pooled_feature: 0.0, ..Layout::new(len) }),
        }
    }

    /// A new state starts when one child has changed nearly all of its states.
    fn settings(inputs: &Inputs<'_>) -> Settings {
        let children = inputs.children.len();
        let distance = 2.0 * children as f32 / (children + 1) as f32;
        let resolution = (distance / inputs.message_len() as f32).sqrt();
        Settings { resolution, novelty: 1.0, split: false, memory: 500.0, ..Settings::default() }
    }

    fn reads(child: &Child) -> bool {
        child.poolable
    }

    fn new(inputs: &Inputs<'_>, _: &Settings) -> Self {
        Self { pool: Pool::new(inputs.children.iter().map(|child| child.message)), begun: false }
    }

    #[inline(always)]
    fn observe(&mut self, cpu: impl Cpu, frame: &Frame<'_>, observation: &mut [f32]) -> Option<f32> {
        for (entries, message) in frame.messages() {
            if let Some(belief) = message {
                self.pool.add(entries, belief);
            }
        }
        if !(self.pool.tick(cpu) && (self.begun || self.pool.is_settled())) {
            return None;
        }
        self.begun = true;
        out_of_line!(cpu, self.pool.read(observation));
        Some(self.pool.is_settled().into())
    }

    fn reset(&mut self) {
        self.pool.reset();
    }

    fn save(&self) -> (Pool, bool) {
        (self.pool.clone(), self.begun)
    }

    fn load(&mut self, (pool, begun): (Pool, bool)) -> bool {
        let fits = pool.fits(&self.pool);
        *self = Self { pool, begun };
        fits
    }
}
