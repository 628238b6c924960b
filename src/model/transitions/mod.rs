//! `Pr(s' | s, c)`: which state follows which.

mod advice;
mod custom;
mod dynamics;
mod recurrent;
mod table;

pub use custom::{Advice, Transitions};

pub(crate) use advice::Transition;
pub(crate) use dynamics::Dynamics;
