//! Replaces a file only with a whole one: what would overwrite a file is written beside it until the command succeeds.

use std::cell::RefCell;
use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::console::{say, shown};
use crate::failure::{Failure, Result};

/// The files that a command writes. Dropping it removes the drafts that were not committed.
#[derive(Default)]
pub struct Drafts(RefCell<Vec<Draft>>);

struct Draft {
    /// As the user gave it.
    named: PathBuf,
    /// With symbolic links followed.
    target: PathBuf,
    /// The file is created only when it is asked for, so that a command that is killed while it waits leaves none.
    path: TempPath,
    permissions: Permissions,
}

impl Drafts {
    /// Checks that `path` can be written, and makes a draft if it holds anything.
    pub fn add(&self, path: &Path) -> Result<()> {
        self.0.borrow_mut().extend(Draft::new(path).map_err(|error| cannot_write(path, &error))?);
        Ok(())
    }

    /// Where to write what is meant for `path`.
    pub fn path(&self, path: &Path) -> PathBuf {
        let drafts = self.0.borrow();
        let Some(draft) = drafts.iter().find(|draft| draft.named == path) else { return path.to_owned() };
        // Whoever writes the file reports what is wrong with it.
        File::create_new(&draft.path).and_then(|file| file.set_permissions(draft.permissions.clone())).ok();
        draft.path.to_path_buf()
    }

    pub fn create(&self, path: &Path) -> Result<File> {
        File::create(self.path(path)).map_err(|error| cannot_write(path, &error))
    }

    /// Puts the draft for `path` in its place. Open files go on writing to it.
    pub fn commit(&self, path: &Path) -> Result<()> {
        let Some(Draft { target, path: draft, .. }) = self.take(path) else { return Ok(()) };
        let synced = File::options().append(true).open(&draft).and_then(|file| file.sync_all());
        synced.and_then(|()| Ok(draft.persist(target)?)).map_err(|error| cannot_write(path, &error))
    }

    /// Leaves `path` as it is, and its draft beside it. Returns the draft, unless nothing was written.
    pub fn keep_both(&self, path: &Path) -> Option<PathBuf> {
        self.take(path).filter(Draft::is_written)?.path.keep().ok()
    }

    /// Commits every draft that was written if the command has succeeded, and passes on how it ended.
    pub fn finish(self, ending: Result<()>) -> Result<()> {
        let written: Vec<_> = self.0.borrow().iter().filter(|d| d.is_written()).map(|d| d.named.clone()).collect();
        for path in written {
            match ending {
                Ok(()) | Err(Failure::ClosedPipe) => self.commit(&path)?,
                Err(_) => say(format_args!("{} is left as it was", shown(path.display()))),
            }
        }
        ending
    }

    fn take(&self, path: &Path) -> Option<Draft> {
        self.0.borrow_mut().extract_if(.., |draft| draft.named == path).next()
    }
}

impl Draft {
    /// `None` where there is nothing to lose: a new or empty file, a pipe or a device.
    fn new(named: &Path) -> io::Result<Option<Self>> {
        let beside = |target: &Path| {
            let prefix = format!("{}.", target.file_name().unwrap_or_default().display());
            let folder = target.parent().filter(|folder| folder.is_dir()).ok_or(io::ErrorKind::NotFound)?;
            tempfile::Builder::new().prefix(&prefix).suffix(".partial").tempfile_in(folder)
        };
        let existing = match fs::metadata(named) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return beside(&follow(named)?).map(|_| None),
            Ok(existing) if !existing.is_file() && !existing.is_dir() => return Ok(None),
            existing => existing?,
        };
        // A rename would replace a file that the user may not write.
        File::options().append(true).open(named)?;
        if existing.len() == 0 {
            return Ok(None);
        }
        let target = named.canonicalize()?;
        let path = beside(&target)?.into_temp_path();
        fs::remove_file(&path)?;
        Ok(Some(Self { named: named.to_owned(), target, path, permissions: existing.permissions() }))
    }

    fn is_written(&self) -> bool {
        self.path.metadata().is_ok_and(|file| file.len() > 0)
    }
}

/// Where a file that does not exist yet would be created, which may be at the end of symbolic links.
pub fn follow(path: &Path) -> io::Result<PathBuf> {
    const MAX_LINKS: usize = 40;
    let next = |path: &PathBuf| Some(path.parent()?.join(path.read_link().ok()?));
    Ok(std::iter::successors(Some(std::path::absolute(path)?), next).take(MAX_LINKS).last().unwrap_or_default())
}

/// Whether a file starts as a checkpoint does, sound or not.
pub fn is_checkpoint(path: &Path) -> bool {
    let mut start = [0; 8];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && [b"DESTINCP", b"DESTINFL"].contains(&&start)
}

pub fn cannot_write(path: &Path, error: &io::Error) -> Failure {
    Failure::Other(format!("cannot write {}: {error}", shown(path.display())))
}
