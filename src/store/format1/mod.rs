//! The one decoder of format 1, which release 0.1.0 wrote. It turns checkpoints and recordings into those of format 2,
//! with every record at version 1. It never changes: later versions are for the owner of each record to read.

mod checkpoint;
mod recording;
mod schema;

pub(crate) use checkpoint::{migrate_body, migrate_config};
pub(crate) use recording::{digest_of, migrate_entry};
