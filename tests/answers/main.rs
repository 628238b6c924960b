//! What `score`, `alarm`, `cause` and the forecast say about streams whose truth is known.

mod causes;
mod faults;
mod forecasts;
mod robustness;
mod settings;
mod support;
