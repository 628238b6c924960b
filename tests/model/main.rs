//! The node against independent answers.

mod advice;
mod allocation;
mod clusters;
mod equations;
mod hidden_markov;
mod recurrent;
mod robustness;
mod saving;
mod support;
