//! Sensor data as people have it, turned into blocks of rows.
//!
//! [`Reader::open`] takes a file or standard input. It works out the format and the meaning of each
//! column from the start of the input, and then hands on rows as soon as they exist.
//!
//! ```
//! use destin::io::{Options, Reader};
//!
//! let text = "Pump 3\n\ntime;flow\n31.01.2024 08:00;1,5\n31.01.2024 08:01;n/a\n";
//! let reader = Reader::new(text.as_bytes(), &Options::default())?;
//! assert_eq!(reader.columns().channels, ["flow"]);
//! let mut network = destin::Network::new(reader.channels()).sequential()?;
//! for frames in reader {
//!     assert_eq!(network.process(frames?)?.len(), 2);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod block;
mod bytes;
mod cell;
mod columns;
mod error;
mod foreign;
mod media;
#[cfg(feature = "mqtt")]
pub mod mqtt;
mod options;
mod pipe;
mod reader;
mod readings;
mod source;
mod table;
mod text;

pub use block::{Asset, Block, Texts};
pub use cell::number::Decimal;
pub use columns::Columns;
pub use error::Error;
pub use options::Options;
pub use reader::Reader;
#[cfg(feature = "nats")]
pub(crate) use {cell::time::Moment, source::Opened, source::Source};

type Result<T> = std::result::Result<T, Error>;

/// The longest line, or MQTT message, in bytes.
const MAX_LINE: usize = 4 << 20;
/// The most columns in a table, or channels in a stream of readings.
const MAX_COLUMNS: usize = 100_000;
/// The most lines of titles and comments above the first row.
const MAX_PREAMBLE: usize = 1_000;
