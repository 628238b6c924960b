//! The tasks of a network and the messages between them.

mod advice;
mod collector;
mod inputs;
mod message;
mod node;
mod port;
mod results;
mod snapshots;
mod source;
mod unit;

pub(crate) use advice::AdviceQueues;
pub(crate) use collector::{Collector, Delivery, run_collector};
pub(crate) use inputs::InputQueues;
pub(crate) use message::{AdviceBatch, Batch, Entries, Entry, Feed, Feedback, Message, Mode, Saved};
pub(crate) use node::{Actor, run_node};
pub(crate) use port::{Note, Port};
pub(crate) use results::ResultBuilder;
pub(crate) use source::{COMMANDS_IN_FLIGHT, Command, Source};
pub(crate) use unit::Unit;
