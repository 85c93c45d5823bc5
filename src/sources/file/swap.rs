//! Compare-and-swap on a file.
//!
//! Writers that use this library take turns through a lock on the target. Other
//! writers take no lock, so the new file is exchanged with the target, and what
//! was displaced is hashed before it is deleted.

use std::fs::{self, File};
use std::io::{self, ErrorKind as Io, Seek};
use std::path::Path;
use std::time::Duration;

use super::in_place::{self, is_closed_folder};
use super::leftovers::{self, Beside};
use super::lock::Lock;
use super::read;
use super::stage::{OWNER_ONLY, Staged, rename_exclusive, require_free_descriptor};
use crate::backoff::Backoff;
use crate::error::{At, is_absence};
use crate::links::follow_links;
use crate::sys::{self, Status};
use crate::token::Grade;
use crate::{Digest, Error, ErrorKind, Result, Swap, Token};

const LOCK_PATIENCE: Duration = Duration::from_secs(10);

pub(super) fn swap(path: &Path, expected: Option<Digest>, new: Option<&[u8]>) -> Result<Swap> {
    // As `remove_file` does, a removal takes a symlink away and leaves its target.
    let target = if new.is_some() { follow_links(path).at(path)? } else { path.to_owned() };
    let beside = Beside::new(&target);
    let mut backoff = Backoff::new(LOCK_PATIENCE, Duration::from_millis(4));
    loop {
        let outcome = match (expected, new) {
            (Some(expected), new) => attempt(path, &beside, expected, new)?,
            (None, Some(new)) => create(&beside, new)?,
            (None, None) => Some(Swap::Refused),
        };
        match outcome {
            Some(outcome) => return Ok(outcome),
            None if backoff.wait() => {}
            None => {
                let message = format!(
                    "not written: another writer has kept it locked or busy for {LOCK_PATIENCE:?}"
                );
                return Err(Error::io(path, io::Error::new(Io::TimedOut, message)));
            }
        }
    }
}

fn create(beside: &Beside<'_>, new: &[u8]) -> Result<Option<Swap>> {
    // A create holds no lock, so it must not tidy up beside a file that others may be writing.
    if beside.target.symlink_metadata().is_ok() {
        return Ok(Some(Swap::Refused));
    }
    if !beside.recover()? {
        return Ok(None);
    }
    let mut staged = Staged::new(beside.folder(), 0o666, new).at(beside.target)?;
    match staged.publish(beside.target) {
        Err(error) if error.kind() == Io::AlreadyExists => Ok(Some(Swap::Refused)),
        published => {
            published.at(beside.target)?;
            make_durable(beside, done(&staged.file)).map(Some)
        }
    }
}

/// The target, locked and found to be as expected.
struct Verified<'a> {
    /// As the caller spelled it.
    path: &'a Path,
    beside: &'a Beside<'a>,
    file: File,
    status: Status,
    digest: Digest,
}

/// `None` asks for another attempt.
fn attempt(
    path: &Path,
    beside: &Beside<'_>,
    expected: Digest,
    new: Option<&[u8]>,
) -> Result<Option<Swap>> {
    let file = match sys::open(beside.target, new.is_some()) {
        Err(error) if is_absence(&error) || error.kind() == Io::IsADirectory => {
            return Ok(Some(Swap::Refused));
        }
        opened => opened.at(path)?,
    };
    let Some(_lock) = Lock::try_take(&file, beside.target).at(path)? else { return Ok(None) };
    let status = sys::fstat(&file).at(path)?;
    let target = Verified { path, beside, file, status, digest: expected };
    // The last holder may have put another file at the path, with a lock of its own.
    if !target.is_undisturbed() || read::digest(&target.file).at(path)? != Some(expected) {
        return Ok(Some(Swap::Refused));
    }
    // The kernel would let root through.
    if status.mode & 0o222 == 0 {
        return Err(Error::io(path, io::Error::new(Io::PermissionDenied, "the file is read-only")));
    }
    leftovers::require_finished(beside.target, expected)?;
    if !beside.recover()? {
        return Ok(None);
    }
    match new {
        Some(new) => target.replace(new),
        None => beside.planning([expected; 2], || target.remove()),
    }
}

impl Verified<'_> {
    fn is_undisturbed(&self) -> bool {
        sys::stat(self.path).is_ok_and(|now| now.stamp == self.status.stamp)
    }

    fn replace(&self, new: &[u8]) -> Result<Option<Swap>> {
        let in_place =
            || in_place::write(&self.file, self.beside.target, self.digest, new).map(Some);
        // Other links must get the new bytes, and without inodes a lock cannot be tied to a path.
        if self.status.links > 1 || self.status.stamp.inode == 0 {
            return in_place();
        }
        let mut staged = match Staged::new(self.beside.folder(), OWNER_ONLY, new) {
            Err(error) if is_closed_folder(&error) => return in_place(),
            staged => staged.at(self.path)?,
        };
        if sys::copy_attributes(&self.file, &self.status, &staged.file).is_err() {
            drop(staged);
            return in_place();
        }
        let digest = Digest::of(new);
        let outcome = self.beside.planning([self.digest, digest], || {
            match staged.publish(&self.beside.spare) {
                Err(error) if error.kind() == Io::AlreadyExists => Ok(Exchange::Disturbed),
                published => published.at(self.path).and_then(|()| self.exchange(digest)),
            }
        })?;
        match outcome {
            Exchange::Landed => {
                let durable = make_durable(self.beside, done(&staged.file));
                // Looking last gives a writer that holds the old file open the longest time to show.
                self.inspect_replaced().and(durable).map(Some)
            }
            Exchange::Refused => Ok(Some(Swap::Refused)),
            Exchange::Disturbed => Ok(None),
            Exchange::Pinned => {
                drop(staged);
                in_place()
            }
        }
    }

    /// The spare holds the new content, whose digest is `new`.
    fn exchange(&self, new: Digest) -> Result<Exchange> {
        let Beside { target, spare, .. } = self.beside;
        let discard_spare = |outcome| {
            // If this fails, the next write clears it.
            let _ = fs::remove_file(spare);
            outcome
        };
        if !self.is_undisturbed() {
            return discard_spare(Ok(Exchange::Disturbed));
        }
        let moved = match sys::exchange(spare, target) {
            Err(error) if error.kind() == Io::Unsupported => {
                fs::rename(spare, target).map(|()| false)
            }
            exchanged => exchanged.map(|()| true),
        };
        match moved {
            Ok(true) => {}
            Ok(false) => return Ok(Exchange::Landed),
            Err(error) if is_absence(&error) => return discard_spare(Ok(Exchange::Refused)),
            Err(error)
                if matches!(
                    error.kind(),
                    Io::ResourceBusy | Io::CrossesDevices | Io::PermissionDenied
                ) =>
            {
                return discard_spare(Ok(Exchange::Pinned));
            }
            Err(error) => return discard_spare(Err(error).at(self.path)),
        }
        if self.beside.spare_digest() == Some(self.digest) {
            return discard_spare(Ok(Exchange::Landed));
        }
        // Someone wrote after the check. Their version goes back; but yet another
        // may have come meanwhile, so what that displaces is looked at too.
        if sys::exchange(spare, target).is_ok() && self.beside.spare_digest() == Some(new) {
            return discard_spare(Ok(Exchange::Refused));
        }
        Err(self.crossed(&self.beside.keep_spare()))
    }

    /// The open descriptor is all that is left of the old file.
    fn inspect_replaced(&self) -> Result<()> {
        if !read::digest(&self.file).is_ok_and(|digest| digest != Some(self.digest)) {
            return Ok(());
        }
        let (kept, mut old) = (self.beside.kept_name(), &self.file);
        let saved = old
            .rewind()
            .and_then(|()| io::copy(&mut old, &mut sys::create_new(&kept, OWNER_ONLY)?));
        saved.map_err(|error| {
            indeterminate(
                self.path,
                format_args!("it replaced another write, which could not be kept: {error}"),
            )
        })?;
        Err(self.crossed(&kept))
    }

    fn remove(&self) -> Result<Option<Swap>> {
        let Beside { target, spare, .. } = self.beside;
        let link = target.read_link().ok();
        // Where locks go by name, the target's does not follow it to the spare's.
        let Some(_lock) = Lock::try_take(&self.file, spare).at(self.path)? else { return Ok(None) };
        require_free_descriptor(&self.file).at(self.path)?;
        // A spare that has come meanwhile may hold the only copy of someone's write.
        let moved = match sys::rename_exclusive(target, spare) {
            Err(error) if error.kind() == Io::Unsupported => fs::rename(target, spare),
            moved => moved,
        };
        match moved {
            Err(error) if error.kind() == Io::AlreadyExists => return Ok(None),
            Err(error) if is_absence(&error) => return Ok(Some(Swap::Refused)),
            renamed => renamed.at(self.path)?,
        }
        let is_as_verified = match link {
            Some(link) => spare.read_link().is_ok_and(|moved| moved == link),
            None => self.beside.spare_digest() == Some(self.digest),
        };
        if is_as_verified {
            let _ = sys::unlink(spare);
            make_durable(self.beside, Swap::Done(Token::NONE)).map(Some)
        } else if rename_exclusive(spare, target).is_ok() {
            Ok(Some(Swap::Refused))
        } else {
            Err(self.crossed(&self.beside.keep_spare()))
        }
    }

    fn crossed(&self, kept: &Path) -> Error {
        let message = format_args!(
            "another writer may have changed it during the swap, and one version is kept in {}. Compare the two",
            kept.display()
        );
        indeterminate(self.path, message).about(kept)
    }
}

enum Exchange {
    Landed,
    Refused,
    /// The target was touched while the new content was staged.
    Disturbed,
    /// The target cannot be renamed, as when it is bind-mounted.
    Pinned,
}

fn make_durable(beside: &Beside<'_>, outcome: Swap) -> Result<Swap> {
    match sys::sync_folder(beside.folder()) {
        Ok(()) => Ok(outcome),
        Err(error) => Err(indeterminate(
            beside.target,
            format_args!("it was written, but may not survive a crash: {error}"),
        )),
    }
}

fn indeterminate(path: &Path, why: std::fmt::Arguments<'_>) -> Error {
    Error::new(ErrorKind::Indeterminate, format_args!("{}: {why}", path.display()))
}

/// A file that was just written is too young to trust; its stamp only says which file it is.
pub(super) fn done(file: &File) -> Swap {
    Swap::Done(
        sys::fstat(file)
            .map_or(Token::NONE, |status| Token::stamped(status.stamp, Grade::Young, sys::boot())),
    )
}
