//! The TOML files that the user names: a configuration or a scenario.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::str::FromStr;

use encoding_rs_io::DecodeReaderBytes;

use crate::failure::{Failure, Result};

const MAX_BYTES: u64 = 16 << 20;

pub fn read<T: FromStr<Err: Display>>(path: &Path) -> Result<T> {
    let text = text(path).map_err(|error| Failure::Usage(format!("cannot read {}: {error}", path.display())))?;
    text.parse().map_err(|error| Failure::Usage(format!("{}: {error}", path.display())))
}

pub fn text(path: &Path) -> io::Result<String> {
    let mut text = String::new();
    match DecodeReaderBytes::new(File::open(path)?).take(MAX_BYTES + 1).read_to_string(&mut text)? as u64 {
        ..=MAX_BYTES => Ok(text),
        _ => Err(io::Error::other(format!("it is over the limit of {} MiB", MAX_BYTES >> 20))),
    }
}
