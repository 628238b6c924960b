//! How a command fails, and the exit status of each way.

use std::io;
use std::process::ExitCode;

use destin::Error;

use crate::console::say;

pub type Result<T> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    /// Bad usage or input: status 2.
    Usage(String),
    /// Anything else: status 1.
    Other(String),
    /// Whoever read the output has seen enough, which is no failure to them.
    ClosedPipe,
}

impl Failure {
    pub fn report(self) -> ExitCode {
        let (status, message) = match self {
            Self::Usage(message) => (2, message),
            Self::Other(message) => (1, message),
            Self::ClosedPipe => return ExitCode::SUCCESS,
        };
        say(format_args!("error: {message}"));
        ExitCode::from(status)
    }

    /// For an error of any kind that the user's input is to blame for.
    pub fn usage(error: impl ToString) -> Self {
        Self::Usage(error.to_string())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Config(_)
            | Error::Topology(_)
            | Error::Frame(_)
            | Error::Mismatch(_)
            | Error::UnknownAsset(_)
            | Error::UnknownIncident(_)
            | Error::TooManyClasses { .. } => Self::usage(error),
            _ => Self::Other(error.to_string()),
        }
    }
}

/// A file that the user gave to be read.
impl From<destin::FileError> for Failure {
    fn from(error: destin::FileError) -> Self {
        Self::usage(error)
    }
}

impl From<destin::io::Error> for Failure {
    fn from(error: destin::io::Error) -> Self {
        match error {
            destin::io::Error::Broker(message) => Self::Other(message),
            _ => Self::usage(error),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::BrokenPipe { Self::ClosedPipe } else { Self::Other(error.to_string()) }
    }
}
