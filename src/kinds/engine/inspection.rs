//! The frames at which a trace or a monitor looks into a node.

use std::num::NonZeroU64;

/// Which frames to look into. A frame that the node does not observe is passed over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Inspection {
    /// Those whose number is a multiple of this.
    pub every: Option<NonZeroU64>,
    /// The next one.
    pub next: bool,
}

impl Inspection {
    #[inline(always)]
    pub fn covers(self, row: u64) -> bool {
        self.next || self.every.is_some_and(|every| every.get() == 1 || row % every == 0)
    }
}
