//! Real workers, each a process of its own, around a real `nats-server` on loopback. `NATS_SERVER` may name another
//! build of the server than the one on the path.
#![cfg(all(feature = "nats", feature = "cli"))]

mod access;
mod command;
mod exact;
mod failures;
mod free;
mod line;
mod records;
mod rig;
mod sensors;
mod slow;
mod strangers;
#[allow(dead_code)]
#[path = "../runtime/support.rs"]
mod support;
