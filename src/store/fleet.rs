//! The checkpoint of a fleet: an opening, a body that lists the assets, and then the checkpoint of each.
//!
//! They are written and read one at a time, so a fleet is never in memory twice.

use std::fs::File;
use std::io::{BufReader, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::atomic::SaveLock;
use super::framing::{BodyHeader, Format, at};
use super::snapshot::Snapshot;
use crate::error::{Problem, Result};
use crate::record::{from_postcard, to_postcard};

const FORMAT: Format = Format { name: "checkpoint", magic: b"DESTINFL", version: 1 };

#[derive(Serialize, Deserialize)]
pub(crate) struct AssetRecord {
    pub name: String,
    /// The channels of its frames, in their order, unless those are the fleet's.
    pub channels: Option<Vec<String>>,
}

pub(crate) fn holds_fleet(path: &Path) -> bool {
    File::open(path).is_ok_and(|mut file| matches!(FORMAT.open(&mut file), Ok(_) | Err(Problem::Newer { .. })))
}

pub(crate) fn save_fleet(
    path: &Path,
    assets: &[AssetRecord],
    mut snapshots: impl Iterator<Item = Snapshot>,
) -> Result<()> {
    let (lock, list) = (SaveLock::acquire(path)?, to_postcard(&assets));
    let write = |file: &mut File| {
        file.write_all(&[FORMAT.opening(), BodyHeader::of(&list).to_bytes(), list].concat())?;
        snapshots.try_for_each(|snapshot| Ok(file.write_all(&snapshot.to_bytes()?)?))
    };
    at(path, |_| lock.replace(write))
}

pub(crate) fn load_fleet(path: &Path, mut take: impl FnMut(AssetRecord, Snapshot) -> Result<()>) -> Result<()> {
    let (mut file, assets): (_, Vec<AssetRecord>) = at(path, |path| {
        let (mut file, mut list) = (BufReader::new(File::open(path)?), Vec::new());
        FORMAT.open(&mut file)?;
        BodyHeader::read(&mut file)?.open(&mut file, &mut list)?;
        Ok((file, from_postcard(&list).ok_or(Problem::Damaged)?))
    })?;
    assets.into_iter().try_for_each(|asset| take(asset, at(path, |_| Snapshot::read(&mut file))?))
}
