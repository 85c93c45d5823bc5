//! Writing into the file itself, where a rename would not leave the same file.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use super::leftovers::copy_places;
use super::read;
use super::stage::{OWNER_ONLY, Staged};
use super::swap::done;
use crate::error::At;
use crate::{Digest, Error, ErrorKind, Result, Swap, sys};

/// The caller holds the lock on `file`.
pub(super) fn write(mut file: &File, target: &Path, expected: Digest, new: &[u8]) -> Result<Swap> {
    let (_staged, copy) = keep_copy(target, new).at(target)?;
    let ready = sys::reserve(file, new.len() as u64)
        .and_then(|()| file.rewind())
        .and_then(|()| read::digest(file));
    if !matches!(ready, Ok(Some(digest)) if digest == expected) {
        let _ = fs::remove_file(&copy);
        return ready.map(|_| Swap::Refused).at(target);
    }
    // On Windows the hash has moved the offset.
    let written = file.rewind().and_then(|()| file.write_all(new));
    if let Err(error) =
        written.and_then(|()| file.set_len(new.len() as u64)).and_then(|()| file.sync_all())
    {
        let message = format_args!(
            "{} may be half written: {error}. The whole new content is in {}",
            target.display(),
            copy.display()
        );
        return Err(Error::new(ErrorKind::Indeterminate, message).about(&copy));
    }
    // A copy that stays matches the target, and the next write clears it.
    let _ = sys::unlink(&copy);
    Ok(done(file))
}

fn keep_copy(target: &Path, new: &[u8]) -> io::Result<(Staged, PathBuf)> {
    let mut failure = io::Error::from(io::ErrorKind::PermissionDenied);
    for copy in copy_places(target) {
        let folder = copy.parent().unwrap_or(&copy);
        let kept = Staged::new(folder, OWNER_ONLY, new).and_then(|mut staged| {
            staged.publish(&copy)?;
            sys::sync_folder(folder).inspect_err(|_| drop(fs::remove_file(&copy)))?;
            Ok(staged)
        });
        match kept {
            Ok(staged) => return Ok((staged, copy)),
            Err(error) if is_closed_folder(&error) => failure = error,
            Err(error) => return Err(error),
        }
    }
    Err(failure)
}

pub(super) fn is_closed_folder(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem)
}
