use std::path::PathBuf;

use super::cell::number::NumberError;
use super::cell::text::decode;

/// Why an input could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file does not exist or may not be read.
    #[error("cannot open {}: {source}", path.display())]
    Open {
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        source: std::io::Error,
    },
    /// One line is wrong or ambiguous. Every row before it has been handed on.
    #[error("line {line}: {problem}")]
    Line {
        /// The line's number, from 1.
        line: u64,
        /// The cause and, where there is one, the fix.
        problem: String,
    },
    /// The input as a whole is unusable, or does not fit the options.
    #[error("{0}")]
    Input(String),
    /// A broker could not be reached, or refused. The input itself may be fine.
    #[error("{0}")]
    Broker(String),
}

impl Error {
    pub(crate) fn unreadable(cause: impl std::fmt::Display) -> Self {
        Self::Input(format!("the input cannot be read: {cause}"))
    }

    pub(crate) fn at(line: u64, problem: impl ToString) -> Self {
        Self::Line { line, problem: problem.to_string() }
    }
}

/// The user's text as it goes into a message: in quotes, short, and with no control characters.
pub(crate) fn quoted(text: impl AsRef<[u8]>) -> String {
    let text = decode(text.as_ref());
    match text.char_indices().nth(48) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

pub(crate) const TOTALS: &str = "a row of totals is not a reading; remove it";

/// `place` says which cell it is.
pub(crate) fn unreadable_value(line: u64, place: &str, why: NumberError) -> Error {
    let fix = match why {
        NumberError::Text => "; correct it, count it as missing with --missing, or leave the channel out with --ignore",
        NumberError::OtherUnit => "; correct it, or leave the channel out with --ignore",
        NumberError::Ambiguous | NumberError::OtherMark => "",
    };
    Error::at(line, format!("{place} {why}{fix}"))
}

pub(crate) fn came_too_late(channel: &str) -> String {
    format!("channel {} came too late to be included; list them all with --channels", quoted(channel))
}

pub(crate) fn too_many_channels() -> Error {
    Error::Input(format!("more channels than the limit of {}", super::MAX_COLUMNS))
}
