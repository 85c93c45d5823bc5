//! Which repository is meant, found without running git.

use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{Path, PathBuf};

use crate::{Error, ErrorKind, Result, Subject};

/// One repository, for the length of one read, check or write.
pub(super) struct Repository {
    pub top: PathBuf,
}

/// The top folder of the repository that `folder` is in, with symlinks resolved.
///
/// Git passes over a repository that is damaged, and answers from the one around it. This does not.
pub(crate) fn repository_of(folder: &Path) -> Option<PathBuf> {
    let folder = folder.canonicalize().ok()?;
    folder.ancestors().find(|folder| is_top(folder)).map(Path::to_owned)
}

/// The repository that answers for a subject which names none.
pub(super) fn around(folder: &Path) -> Result<PathBuf> {
    repository_of(folder).ok_or_else(|| {
        Error::new(
            ErrorKind::Source,
            format_args!("{} is not a git repository, nor is it in one", folder.display()),
        )
    })
}

/// The repository that `subject` names, which no other stands in for.
pub(super) fn at(folder: &Path, subject: &Subject) -> Result<PathBuf> {
    let cause = match folder.canonicalize() {
        Ok(top) if is_top(&top) => return Ok(top),
        Ok(_) => String::new(),
        Err(cause) => format!(": {cause}"),
    };
    Err(Error::invalid(format_args!(
        "{subject} does not name a ref, since {} is not the top folder of a git repository{cause}",
        folder.display()
    )))
}

fn is_top(folder: &Path) -> bool {
    match folder.join(".git").symlink_metadata() {
        Err(cause) if matches!(cause.kind(), NotFound | NotADirectory) => is_bare(folder),
        // What cannot be looked at may be there.
        _ => true,
    }
}

/// A bare repository that has lost one of its parts is still one.
fn is_bare(folder: &Path) -> bool {
    if folder.ends_with(".git") {
        return false;
    }
    let has_file = |name| folder.join(name).is_file();
    let has_folder = |name| folder.join(name).is_dir();
    let parts = [has_file("HEAD"), has_file("config"), has_folder("objects"), has_folder("refs")];
    // A linked worktree's own folder inside `.git` has only a pointer to the rest.
    parts.iter().filter(|has| **has).count() >= 3 || parts[0] && has_file("commondir")
}
