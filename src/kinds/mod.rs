//! Kinds of node: what a node observes, its default settings, what it reports and what it saves.
//!
//! Every node runs the same update rule. Its [`Kind`] supplies the rest, and a [`View`] names that kind in a graph. To add
//! one, implement the trait and call [`View::register`]; `examples/own_kind.rs` is a whole program.

mod api;
mod beliefs;
mod character;
mod clock;
mod engine;
mod level;
mod modes;
mod motion;
mod parts;
mod pixels;
mod pooled;
mod raw;
mod regimes;
mod relations;
mod residuals;
mod scoring;
mod shape;
mod tuning;
mod view;

pub use crate::numeric::Cpu;
pub use api::{
    AlarmSettings, Aspect, Child, Conditions, Evidence, FalseAlarms, Finding, Frame, Inputs, Kind, Layout, Persistence,
    Report, Scoring,
};
pub use view::View;

pub(crate) use api::{AlarmRows, Detail, Mark, NodeOutput, OutputAt, RawFinding, Summary, Widths, WorstPatch};
pub(crate) use engine::{AnyKind, Inspection, Job, MODEL_RECORD, NodeState, Wiring, load_model};
pub(crate) use parts::{Blend, Bounds, Lesson, Pool, dot};
pub(crate) use pixels::WHITE;
pub(crate) use scoring::{BLOCK, Budget, HISTORY, SurpriseScorer};
pub(crate) use shape::Pace;
pub(crate) use tuning::{SAMPLE, TUNING};
