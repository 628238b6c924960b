//! Sensor data as people have it, turned into blocks of rows.
//!
//! [`Reader::open`] takes a file, standard input or an MQTT address. It works out the format and the meaning of each
//! column from the start of the input, and then hands on rows as soon as they exist.
//!
//! ```
//! use destin::io::{Options, Reader};
//!
//! let text = "Pump 3\n\ntime;flow\n31.01.2024 08:00;1,5\n31.01.2024 08:01;n/a\n";
//! let mut reader = Reader::new(text.as_bytes(), &Options::default())?;
//! assert_eq!(reader.columns().channels, ["flow"]);
//! let block = reader.read()?.unwrap();
//! assert!(block.values[0] == 1.5 && block.values[1].is_nan());
//! # Ok::<(), destin::io::Error>(())
//! ```

mod array;
mod block;
mod bytes;
mod columns;
mod decimals;
mod delimited;
mod error;
mod export;
mod header;
mod image;
mod json;
mod lines;
mod long;
#[cfg(feature = "mqtt")]
pub mod mqtt;
mod names;
mod number;
mod options;
mod reader;
mod readings;
mod record;
mod roster;
mod stamps;
mod table;
mod time;
mod video;

pub use block::{Block, Texts};
pub use columns::Columns;
pub use error::{Error, Result};
pub use export::ArrayWriter;
pub use image::Image;
pub use number::Decimal;
pub use options::Options;
pub use reader::Reader;

/// The longest line, or MQTT message, in bytes.
pub const MAX_LINE: usize = 4 << 20;
/// The most columns in a table, or channels in a stream of readings.
pub const MAX_COLUMNS: usize = 100_000;
/// The most lines of titles and comments above the first row.
pub const MAX_PREAMBLE: usize = 1_000;
