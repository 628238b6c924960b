use serde::Serialize;
use serde::de::DeserializeOwned;

use super::frame::Frame;
use super::layout::{Child, Inputs, Layout};
use super::report::{Evidence, Report};
use crate::model::{Node, Settings};
use crate::numeric::Cpu;
use crate::stream::Frames;

/// One kind of node. A value of the type is the state that one node keeps beside its [`Node`].
///
/// For each frame the runtime calls [`observe`](Self::observe), updates the belief if an observation is due, calls
/// [`report`](Self::report) and [`message`](Self::message), lets the node learn, and calls [`learn`](Self::learn). That
/// loop is compiled for each kind, and is dispatched once a batch.
#[allow(unused_variables, reason = "the names document the parameters of provided methods")]
pub trait Kind: Send + Sized + 'static {
    /// The value of `view` in a configuration, and the kind of the node's record in a checkpoint.
    const NAME: &'static str;
    /// The version of [`Saved`](Self::Saved). Raise it when that type changes, and read the earlier ones in
    /// [`upgrade`](Self::upgrade).
    const VERSION: u32 = 1;
    /// Whether the loop gets a copy of the update rule of its own, in place of two calls a frame. That is a little faster,
    /// and takes much longer to compile.
    #[doc(hidden)]
    const INLINE_UPDATE: bool = false;

    /// What a checkpoint keeps of the node, beside its states and transitions. It is stored in postcard.
    type Saved: Serialize + DeserializeOwned;

    /// The size of the observation, and the node's part in the results. An error says why the inputs do not suit, as in
    /// `"takes one channel"`.
    fn layout(inputs: &Inputs<'_>) -> Result<Layout, &'static str>;

    /// The settings that hold unless the configuration gives others.
    fn settings(inputs: &Inputs<'_>) -> Settings {
        Settings::default()
    }

    /// Whether a parent reads the messages of `child`. Otherwise it only advises that child.
    fn reads(child: &Child) -> bool {
        true
    }

    /// A node that has seen nothing yet, for inputs that [`layout`](Self::layout) accepted.
    fn new(inputs: &Inputs<'_>, settings: &Settings) -> Self;

    /// Writes the observation, with NaN for missing values, and returns the weight, from 0 to 1, with which to learn it.
    ///
    /// `None` means that no observation is due: the node keeps its belief, and sends its parents no message.
    fn observe(&mut self, cpu: impl Cpu, frame: &Frame<'_>, observation: &mut [f32]) -> Option<f32>;

    /// A shortcut for a leaf that can write its whole observation straight from a row of bytes. Returns whether it did.
    #[doc(hidden)]
    #[inline(always)]
    fn observe_bytes(&mut self, cpu: impl Cpu, frames: &Frames, row: usize, observation: &mut [f32]) -> bool {
        false
    }

    /// Whether a parent would do nothing at a frame for which no child has a message: observe, report and learn nothing.
    /// Such frames are then skipped.
    #[inline(always)]
    #[doc(hidden)]
    fn is_idle(&self) -> bool {
        false
    }

    /// Under [`Scoring::Custom`](super::Scoring::Custom), adds the node's part of the score and its causes. It is called on every frame, due or
    /// not. Returns whether the node is to learn the frame.
    #[inline(always)]
    fn report(&mut self, cpu: impl Cpu, evidence: &Evidence<'_>, report: &mut Report<'_>) -> bool {
        true
    }

    /// If [`Layout::message`] is set, writes what the parents read in place of the belief. It is called on each frame that
    /// the node observed.
    #[inline(always)]
    fn message(&mut self, node: &Node, message: &mut [f32]) {}

    /// Learns from the frame just observed, unless the layer is frozen. `values` are those of a leaf's channels.
    #[inline(always)]
    fn learn(&mut self, cpu: impl Cpu, values: &[f64], node: &mut Node) {}

    /// The value of a leaf's `channel` that an observation stands for, given its value in each dimension. Forecasts and
    /// the expected value of a cause come from this.
    fn value(&self, channel: usize, observation: impl FnMut(usize) -> f32) -> f64 {
        f64::NAN
    }

    /// Forgets the recent past at a break in the stream, and keeps what was learned.
    fn reset(&mut self) {}

    /// Takes the present as normal.
    fn accept(&mut self) {}

    /// All that [`load`](Self::load) needs to carry on with the same results.
    fn save(&self) -> Self::Saved;

    /// Restores a new node. Returns `false` if `saved` is from a node of another shape.
    fn load(&mut self, saved: Self::Saved) -> bool;

    /// Reads the postcard of an earlier `version`.
    fn upgrade(version: u32, bytes: &[u8]) -> Option<Self::Saved> {
        None
    }
}
