//! Checks the paths of a command before it reads or writes anything.

use std::path::{Path, PathBuf};

use same_file::Handle;

use crate::drafts::{Drafts, follow, is_checkpoint};
use crate::failure::{Failure, Result};

/// A file that a command uses, under the name that the user knows it by. `-` is standard input or output.
pub type Named<'a> = (&'a str, Option<&'a Path>);

#[derive(PartialEq)]
enum Identity {
    Existing(Handle),
    Future(PathBuf),
}

/// `None` for what can be shared, such as a terminal or `/dev/null`.
fn identify(path: &Path, standard: fn() -> std::io::Result<Handle>) -> Option<Identity> {
    if path == Path::new("-") {
        let is_file = |handle: &Handle| handle.as_file().metadata().is_ok_and(|metadata| metadata.is_file());
        standard().ok().filter(is_file).map(Identity::Existing)
    } else if path.exists() {
        path.is_file().then(|| Handle::from_path(path).ok().map(Identity::Existing))?
    } else {
        let path = follow(path).ok()?;
        Some(Identity::Future(path.parent()?.canonicalize().ok()?.join(path.file_name()?)))
    }
}

/// Whether two paths lead to one file, which need not exist yet.
pub fn is_same(one: &Path, other: &Path) -> bool {
    identify(one, Handle::stdin).is_some_and(|one| Some(one) == identify(other, Handle::stdin))
}

/// Refuses what would harm a file or cannot be written, and returns where to write.
pub fn check(read: &[Named], written: &[Named]) -> Result<Drafts> {
    check_distinct(read, written)?;
    let drafts = Drafts::default();
    for &(name, path) in written {
        let Some(path) = path.filter(|&path| path != Path::new("-")) else { continue };
        if name != "--save" && is_checkpoint(path) {
            return Err(Failure::Usage(format!("{name} would overwrite the saved model {}", path.display())));
        }
        drafts.add(path)?;
    }
    Ok(drafts)
}

/// Refuses a file to be written that is also read, or written twice, under whatever name or link. Only the results can
/// go to standard output.
fn check_distinct(read: &[Named], written: &[Named]) -> Result<()> {
    let wants_a_file = |&&(name, path): &&Named| name.starts_with("--") && path == Some(Path::new("-"));
    if let Some((option, _)) = written.iter().find(wants_a_file) {
        return Err(Failure::Usage(format!("{option} writes to a file, not to standard output")));
    }
    let mut taken: Vec<_> =
        read.iter().filter_map(|&(name, path)| Some((name, identify(path?, Handle::stdin)?))).collect();
    for (name, identity) in written.iter().filter_map(|&(name, path)| Some((name, identify(path?, Handle::stdout)?))) {
        if let Some((other, _)) = taken.iter().find(|(_, other)| *other == identity) {
            return Err(Failure::Usage(format!("{name} and {other} are the same file, which would be overwritten")));
        }
        taken.push((name, identity));
    }
    Ok(())
}
