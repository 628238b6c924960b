//! Where the results go, and in which format.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use crate::cells::Format;
use crate::drafts::Drafts;
use crate::failure::{Failure, Result};
use crate::results::{Extras, Table};

/// File name endings that other programs take for a binary, packed or marked-up format.
const OTHER_FORMATS: &str = "parquet pq arrow feather orc avro npy npz pkl pickle h5 hdf5 nc mat xls xlsx ods db sqlite \
                             sqlite3 duckdb gz zip zst bz2 xz xml html pdf png";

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
        self.format.unwrap_or(Format::of(self.path()))
    }

    pub fn check(&self) -> Result<()> {
        if self.format.is_none() { check_ending(self.path()) } else { Ok(()) }
    }

    pub fn is_terminal(&self) -> bool {
        self.path() == Path::new("-") && io::stdout().is_terminal()
    }

    pub fn table(&self, extras: Extras) -> Table {
        Table::new(self.format(), extras).for_terminal(self.is_terminal())
    }

    /// Unbuffered, since results are formatted into a buffer.
    pub fn create(&self, drafts: &Drafts) -> Result<Box<dyn Write + Send>> {
        Ok(if self.path() == Path::new("-") { Box::new(io::stdout()) } else { Box::new(drafts.create(self.path())?) })
    }
}

/// Refuses a file name that promises a format other than text.
pub fn check_ending(path: &Path) -> Result<()> {
    match path.extension().map(|ending| ending.to_string_lossy().to_lowercase()) {
        Some(ending) if OTHER_FORMATS.split(' ').any(|other| other == ending) => {
            Err(Failure::Usage(format!("results are CSV or JSON Lines, not .{ending}; end the name in .csv or .jsonl")))
        }
        _ => Ok(()),
    }
}
