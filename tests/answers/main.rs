//! What `score`, `alarm`, `cause` and the forecast say about streams whose truth is known.

mod budget;
mod cases;
mod causes;
mod clock;
mod faults;
mod forecasts;
mod horizon;
mod modes;
mod robustness;
mod settings;
mod shapes;
mod signals;
mod support;
mod wear;
