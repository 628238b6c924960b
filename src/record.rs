//! Versioned records: the unit in which every part of a network is saved.
//!
//! Contents are in postcard, which does not name fields. So any change to a saved type is a new version of its record,
//! and the part that owns the record must still read the earlier ones.

use std::borrow::Cow;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The saved state of one part.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    pub kind: Cow<'static, str>,
    pub version: u32,
    #[serde(with = "serde_bytes")]
    pub contents: Vec<u8>,
}

/// Why a record cannot be loaded.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum RecordError {
    #[error("its {kind} record has version {found}, and this release reads up to {latest}: upgrade destin")]
    Newer { kind: &'static str, found: u32, latest: u32 },
    #[error("its {0} record is damaged, or does not fit the graph")]
    Damaged(&'static str),
}

/// A kind of record, and the version that this release writes.
#[derive(Clone, Copy)]
pub(crate) struct Schema {
    pub kind: &'static str,
    pub version: u32,
}

impl Schema {
    pub fn write(self, value: &impl Serialize) -> Record {
        self.wrap(to_postcard(value))
    }

    pub fn wrap(self, contents: Vec<u8>) -> Record {
        Record { kind: self.kind.into(), version: self.version, contents }
    }

    /// Reads a record of the present version.
    pub fn read<T: DeserializeOwned>(self, record: &Record) -> Result<T, RecordError> {
        self.read_any(record, |_, _| None)
    }

    /// Reads a record of the present version, or has `upgrade` read one of an earlier version.
    pub fn read_any<T: DeserializeOwned>(
        self,
        record: &Record,
        upgrade: impl FnOnce(u32, &[u8]) -> Option<T>,
    ) -> Result<T, RecordError> {
        let contents = self.contents(record)?;
        let value =
            if record.version == self.version { from_postcard(contents) } else { upgrade(record.version, contents) };
        value.ok_or(RecordError::Damaged(self.kind))
    }

    /// The contents of a record that has this kind and is not from a later release.
    pub fn contents(self, record: &Record) -> Result<&[u8], RecordError> {
        if record.kind != self.kind {
            Err(RecordError::Damaged(self.kind))
        } else if record.version > self.version {
            Err(RecordError::Newer { kind: self.kind, found: record.version, latest: self.version })
        } else {
            Ok(&record.contents)
        }
    }

    /// Reads the record of this kind among `records`. A part that has none starts afresh.
    pub fn find<T: DeserializeOwned>(self, records: &[Record]) -> Result<Option<T>, RecordError> {
        records.iter().find(|record| record.kind == self.kind).map(|record| self.read(record)).transpose()
    }
}

pub(crate) fn to_postcard(value: &impl Serialize) -> Vec<u8> {
    postcard::to_vec(value).expect("numbers, text and sequences of known length always encode")
}

/// Reads all of `bytes` as one value.
pub(crate) fn from_postcard<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    postcard::from_bytes_exact(bytes).ok()
}
