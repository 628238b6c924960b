//! From what the roots report to answers: score, alarm, cause and label.

mod answers;
mod causes;
mod classifier;
mod episodes;
mod faults;
mod incidents;
mod joint;
mod labeller;

pub use classifier::{Classifier, MAX_CLASSES};
pub use incidents::{Deviation, Incident, IncidentKind, IncidentStatus, Moment, Verdict};

pub(crate) use answers::Readout;
pub(crate) use causes::{RawCause, TopCauses};
pub(crate) use faults::{FaultDetector, Faults, Findings};
pub(crate) use incidents::Row;
