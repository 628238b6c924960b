//! Where the results go, and in which format.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::failure::{Failure, Result};
use crate::results::Format;

/// Where the results go.
#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputArgs {
    /// Write the results to this file, not to standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The results' format [default: jsonl if the file's name ends so, else csv]
    #[arg(long)]
    format: Option<Format>,
}

impl OutputArgs {
    /// `-` is standard output.
    pub fn path(&self) -> &Path {
        self.output.as_deref().unwrap_or(Path::new("-"))
    }

    pub fn format(&self) -> Format {
        let ends_in = |ending| self.path().extension().is_some_and(|found| found.eq_ignore_ascii_case(ending));
        self.format.unwrap_or(if ["jsonl", "ndjson", "json"].into_iter().any(ends_in) {
            Format::Jsonl
        } else {
            Format::Csv
        })
    }

    /// Unbuffered, since results are spelled into a buffer.
    pub fn create(&self) -> Result<Box<dyn Write + Send>> {
        Ok(if self.path() == Path::new("-") { Box::new(io::stdout()) } else { Box::new(create(self.path())?) })
    }
}

/// Creates a file that the user names.
pub fn create(path: &Path) -> Result<File> {
    File::create(path).map_err(|error| Failure::Other(format!("cannot write {}: {error}", path.display())))
}
