//! The simulator against answers that are known without it.

mod command;
mod exact;
mod free;
mod holding;
mod links;
mod quality;
mod radio;
mod routing;
mod scenarios;
mod support;
mod timing;
mod workers;
