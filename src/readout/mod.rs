//! From what the roots report to answers: score, alarm, cause, forecast, wear and label.

mod answers;
mod causes;
mod classifier;
mod episodes;
mod faults;
mod horizon;
mod incidents;
mod joint;
mod labeller;
mod regimes;
mod wear;

pub use classifier::{Classifier, MAX_CLASSES};
pub use horizon::{Forecast, Horizon};
pub use incidents::{Deviation, Incident, IncidentKind, IncidentStatus, Moment, Verdict};
pub use regimes::{Regime, Regimes};

pub(crate) use answers::Readout;
pub(crate) use causes::{RawCause, TopCauses};
pub(crate) use faults::{FaultDetector, Faults, Findings};
pub(crate) use incidents::Row;
