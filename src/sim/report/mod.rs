//! The figures of a finished run.

mod detection;
mod figures;
mod measure;
mod quality;

pub use detection::{Detection, pr_auc};
pub use figures::{AdviceAge, Behind, Bottleneck, HostReport, Limit, LinkReport, Percentiles, Report, Run, Stall};
pub use quality::Quality;

pub(super) use measure::measure;
pub(super) use quality::Answer;
