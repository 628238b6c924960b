//! The TOML files that the user names: a configuration or a scenario.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::str::FromStr;

use encoding_rs_io::DecodeReaderBytes;

use crate::failure::{Failure, Result};

const MAX_BYTES: u64 = 16 << 20;

pub fn read<T: FromStr<Err: Display>>(path: &Path) -> Result<T> {
    let (name, mut text) = (path.display(), String::new());
    match File::open(path).and_then(|file| DecodeReaderBytes::new(file).take(MAX_BYTES + 1).read_to_string(&mut text)) {
        Ok(length) if length as u64 <= MAX_BYTES => text.parse().map_err(|error| format!("{name}: {error}")),
        Ok(_) => Err(format!("{name} is over the limit of {} MiB", MAX_BYTES >> 20)),
        Err(error) => Err(format!("cannot read {name}: {error}")),
    }
    .map_err(Failure::Usage)
}
