//! Replaces a file so that a crash leaves the old one or the new one.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

/// A file that replaces `target` once it is whole. Its name is fixed, so that crashes leave at most one behind.
pub(super) struct Draft {
    pub file: File,
    path: PathBuf,
    target: PathBuf,
}

impl Draft {
    pub fn beside(target: &Path, suffix: &str) -> io::Result<Self> {
        let target = fs::canonicalize(target).or_else(|_| std::path::absolute(target))?;
        let existing = fs::metadata(&target).ok();
        let name = target.file_name().filter(|_| existing.as_ref().is_none_or(fs::Metadata::is_file));
        let name = name.ok_or_else(|| io::Error::other("not a regular file"))?;
        let path = target.with_file_name(format!(".{}.{suffix}", name.display()));
        let _ = fs::remove_file(&path);
        let draft = Self { file: File::create_new(&path)?, path, target };
        if let Some(existing) = existing {
            draft.file.set_permissions(existing.permissions())?;
        }
        Ok(draft)
    }

    pub fn commit(self) -> io::Result<()> {
        self.file.sync_all()?;
        fs::rename(&self.path, &self.target)?;
        match self.target.parent() {
            Some(folder) if cfg!(unix) => File::open(folder)?.sync_all(),
            _ => Ok(()),
        }
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
