//! Opens recordings of any released format.

use std::io;
use std::path::Path;

use super::chunks::ChunkReader;
use super::format1::{migrate_config, migrate_entry};
use super::framing::Format;
use super::recording::{LogEntry, RecordingHeader};
use crate::error::{Problem, Result};
use crate::graph::Graph;

pub(crate) const RECORDING: Format = Format { name: "recording", magic: b"DESTINRC", version: 2 };

/// The entries of a recording, as the present format has them.
pub(crate) struct RecordingReader(ChunkReader);

impl RecordingReader {
    /// Reads the file through once, so that no result comes from a recording that will turn out to be of no use.
    pub fn open(path: &Path) -> Result<(Self, RecordingHeader), Problem> {
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("not a regular file, which a replay needs in order to read it twice").into());
        }
        let (mut file, _) = ChunkReader::open::<RecordingHeader>(path, &RECORDING)?;
        while file.chunk()? {}
        let (file, mut header) = ChunkReader::open::<RecordingHeader>(path, &RECORDING)?;
        if file.version == 1 {
            header.config = migrate_config(&header.config)?;
        }
        Ok((Self(file), header))
    }

    /// Whether the recording holds the results themselves, and not only digests of them.
    pub fn holds_results(&self) -> bool {
        self.0.version > 1
    }

    /// The next entry of a run of `graph`, or `None` at the end.
    pub fn entry(&mut self, graph: &Graph) -> Result<Option<LogEntry>, Problem> {
        match self.0.version {
            1 => Ok(self.0.item()?.map(|entry| migrate_entry(entry, graph))),
            _ => self.0.item(),
        }
    }
}
