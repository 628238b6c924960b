use std::fmt::Display;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::Error;

const MAX_HOST_NAME: usize = 512;

/// Where the workers of that name are invited.
pub fn host_subject(name: &str) -> Result<String, Error> {
    Ok(format!("destin.host.{}", token(name)?))
}

/// Where they are asked for their input. The members of a group, such as `board/flow`, are asked together.
#[cfg(feature = "io")]
pub fn sensors_subject(name: &str) -> Result<String, Error> {
    Ok(format!("destin.sensors.{}", token(name.split_once('/').map_or(name, |(group, _)| group))?))
}

/// A dot, a wildcard or a space in the name is spelled out.
fn token(name: &str) -> Result<impl Display, Error> {
    if !(1..=MAX_HOST_NAME).contains(&name.len()) {
        return Err(Error::Config(format!("a host's name must have from 1 to {MAX_HOST_NAME} bytes")));
    }
    Ok(utf8_percent_encode(name, NON_ALPHANUMERIC))
}
