//! Replaces a checkpoint so that a crash leaves the old one or the new one, and so that only one process does.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::error::{Problem, Result};

const MAX_LINKS: usize = 40;

/// The lock files that this process holds, by their checkpoint. Writers take turns at the inner mutex.
static HELD: Mutex<BTreeMap<PathBuf, Arc<Mutex<File>>>> = Mutex::new(BTreeMap::new());

/// This process's sole right to save to a path, for as long as it exists or the process does.
///
/// A network that saves holds one while it runs. Take one earlier to be refused before any other work is done.
#[derive(Debug)]
pub struct SaveLock {
    /// With symbolic links followed, also those that lead to no file yet.
    target: PathBuf,
    file: Option<Arc<Mutex<File>>>,
}

impl SaveLock {
    /// Fails if another process holds the lock, or if a checkpoint could not be written there.
    pub fn acquire(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::lock(path.as_ref()).map_err(|error| Problem::from(error).at(path.as_ref()))?)
    }

    fn lock(path: &Path) -> io::Result<Self> {
        let (target, mut held) = (resolve(path)?, locked(&HELD));
        let file = match held.get(&target) {
            Some(file) => Arc::clone(file),
            None => Arc::new(Mutex::new(lock_file(&beside(&target, "lock"))?)),
        };
        held.insert(target.clone(), Arc::clone(&file));
        Ok(Self { target, file: Some(file) })
    }

    /// The draft's name is fixed, so that crashes leave at most one behind.
    pub(super) fn replace(&self, contents: impl FnOnce(&mut File) -> Result<(), Problem>) -> Result<(), Problem> {
        let (_turn, draft) = (self.file.as_deref().map(locked), beside(&self.target, "unfinished"));
        let write = || -> Result<(), Problem> {
            fs::remove_file(&draft).ok();
            let mut file = File::create_new(&draft)?;
            if let Ok(existing) = fs::metadata(&self.target) {
                file.set_permissions(existing.permissions())?;
            }
            contents(&mut file)?;
            Ok(file.sync_all().and_then(|()| fs::rename(&draft, &self.target))?)
        };
        write().inspect_err(|_| drop(fs::remove_file(&draft)))?;
        match self.target.parent() {
            Some(folder) if cfg!(unix) => Ok(File::open(folder)?.sync_all()?),
            _ => Ok(()),
        }
    }
}

impl Drop for SaveLock {
    fn drop(&mut self) {
        let mut held = locked(&HELD);
        self.file = None;
        if held.get(&self.target).is_some_and(|file| Arc::strong_count(file) == 1) {
            fs::remove_file(beside(&self.target, "lock")).ok();
            held.remove(&self.target);
        }
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn resolve(path: &Path) -> io::Result<PathBuf> {
    let next = |path: &PathBuf| Some(path.parent()?.join(path.read_link().ok()?));
    let end = std::iter::successors(Some(std::path::absolute(path)?), next).take(MAX_LINKS).last().unwrap_or_default();
    match end.parent().zip(end.file_name()) {
        Some((folder, name)) if end.symlink_metadata().map_or(true, |existing| existing.is_file()) => {
            Ok(folder.canonicalize()?.join(name))
        }
        _ => Err(io::Error::other("not a regular file")),
    }
}

fn beside(target: &Path, suffix: &str) -> PathBuf {
    target.with_file_name(format!(".{}.{suffix}", target.file_name().unwrap_or_default().display()))
}

fn lock_file(path: &Path) -> io::Result<File> {
    loop {
        let file = File::options().append(true).create(true).open(path)?;
        // A file system without locks is no reason not to save.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(io::Error::other("another process is saving to it"));
        }
        // The last holder may have removed the file between the two calls.
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::nlink(&file.metadata()?) == 0 {
            continue;
        }
        return Ok(file);
    }
}
