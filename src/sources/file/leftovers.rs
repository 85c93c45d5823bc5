//! The files that a write keeps beside its target, and what a killed writer leaves of them.
//!
//! Their names follow from the target's, so the next writer finds them without listing the folder.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::lock::Lock;
use super::read;
use crate::error::At;
use crate::links::real_entry;
use crate::root::OWN_NAME;
use crate::{Change, ChangeKind, Digest, Error, ErrorKind, Result, Subject, sys};

pub(super) struct Beside<'a> {
    pub target: &'a Path,
    /// Holds the new content before an exchange, and what was displaced after it.
    pub spare: PathBuf,
    /// Says which digests the spare may have and still be deleted.
    plan: PathBuf,
}

fn sibling(target: &Path, role: &str) -> PathBuf {
    let name = Digest::of(target.file_name().unwrap_or_default().as_encoded_bytes()).short();
    target.with_file_name(format!("{OWN_NAME}-{name}.{role}.tmp"))
}

impl Beside<'_> {
    pub fn new(target: &Path) -> Beside<'_> {
        Beside { target, spare: sibling(target, "spare"), plan: sibling(target, "plan") }
    }

    pub fn folder(&self) -> &Path {
        self.target.parent().unwrap_or(self.target)
    }

    /// Runs `step` with a note on disk of what it has verified.
    pub fn planning<T>(&self, verified: [Digest; 2], step: impl FnOnce() -> T) -> T {
        // Without the note, a leftover is kept instead of deleted.
        let _ = sys::leave_note(&self.plan, &verified.map(|digest| digest.short()).join(" "));
        let result = step();
        let _ = fs::remove_file(&self.plan);
        result
    }

    /// The digest of the spare, if it is a regular file that can be read.
    pub fn spare_digest(&self) -> Option<Digest> {
        // Not by `statx`, which some sandboxes deny: a failure here puts the write in doubt.
        if self.spare.read_link().is_ok() {
            return None;
        }
        read::digest(&sys::open(&self.spare, false).ok()?).ok()?
    }

    /// A name in plain sight, for bytes that nobody verified.
    pub fn kept_name(&self) -> PathBuf {
        let name: String = self
            .target
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .chars()
            .take(50)
            .collect();
        self.target.with_file_name(format!("{name}.displaced-{:.8}", sys::nonce()))
    }

    pub fn keep_spare(&self) -> PathBuf {
        let kept = self.kept_name();
        if fs::rename(&self.spare, &kept).is_ok() { kept } else { self.spare.clone() }
    }

    /// `None` if its writer holds it, or has only just finished with it.
    fn lock_spare(&self) -> io::Result<Option<Lock>> {
        let spare = sys::open(&self.spare, false)?;
        let lock = Lock::try_take(&spare, &self.spare)?;
        let is_still_there = sys::stat(&self.spare)?.stamp == sys::fstat(&spare)?.stamp;
        Ok(lock.filter(|_| is_still_there))
    }

    /// Clears what a killed writer left. Returns false if its writer is alive.
    pub fn recover(&self) -> Result<bool> {
        let plan = self.plan.read_link().ok();
        if self.spare.symlink_metadata().is_ok() {
            let lock = self.lock_spare();
            match lock {
                Ok(None) => return Ok(false),
                Err(error)
                    if error.kind() == io::ErrorKind::NotFound && !self.spare.is_symlink() =>
                {
                    return Ok(false);
                }
                _ => {}
            }
            let planned = |digest: Digest| {
                plan.as_ref().is_some_and(|plan| plan.to_string_lossy().contains(&digest.short()))
            };
            if !self.spare_digest().is_some_and(planned) {
                let kept = self.keep_spare();
                let message = format_args!(
                    "{} was not written: an earlier write was cut short and had displaced another version, now in {}. \
                     Look at it, then write again",
                    self.target.display(),
                    kept.display()
                );
                return Err(
                    Error::new(ErrorKind::Io(io::ErrorKind::Interrupted), message).about(&kept)
                );
            }
            fs::remove_file(&self.spare).at(&self.spare)?;
        }
        if plan.is_some() {
            let _ = fs::remove_file(&self.plan);
        }
        Ok(true)
    }
}

/// Where a write in place keeps its copy: beside the target or, if that folder
/// cannot be written, in the temporary folder.
pub(super) fn copy_places(target: &Path) -> impl Iterator<Item = PathBuf> {
    let elsewhere = || {
        let name = Digest::of(real_entry(target).ok()?.as_os_str().as_encoded_bytes()).short();
        Some(std::env::temp_dir().join(format!("{OWN_NAME}-{name}.copy.tmp")))
    };
    std::iter::once(sibling(target, "copy")).chain(std::iter::once_with(elsewhere).flatten())
}

pub(super) fn unfinished_copy(target: &Path) -> Option<PathBuf> {
    let is_unfinished = |(place, copy): &(usize, PathBuf)| {
        // Anyone can put a file in the temporary folder.
        let is_ours = sys::stat(copy).is_ok_and(|status| *place == 0 || sys::is_mine(&status));
        let is_in_use = || {
            sys::open(copy, false)
                .and_then(|file| Lock::try_take(&file, copy))
                .is_ok_and(|lock| lock.is_none())
        };
        is_ours && !is_in_use() && copy.exists()
    };
    copy_places(target).enumerate().find(is_unfinished).map(|(_, copy)| copy)
}

/// Refuses to build on a target that a killed writer may have left half written.
pub(super) fn require_finished(target: &Path, current: Digest) -> Result<()> {
    let Some(copy) = unfinished_copy(target) else { return Ok(()) };
    if sys::open(&copy, false).and_then(|file| read::digest(&file)).at(&copy)? == Some(current) {
        return fs::remove_file(&copy).at(&copy);
    }
    let change = Change::new(
        &Subject::file(&target.to_string_lossy()),
        ChangeKind::Torn { copy: copy.clone() },
    );
    Err(Error::new(ErrorKind::Io(io::ErrorKind::Interrupted), change).about(copy))
}
