//! New content, whole and synced before it has a name that matters.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::lock::Lock;
use crate::subject::OWN_NAME;
use crate::sys::{self, Handle, fs};

pub(super) const OWNER_ONLY: u32 = 0o600;

pub(super) struct Staged {
    pub file: Handle,
    /// Its name for now, on a filesystem that has no unnamed files.
    temporary: Option<PathBuf>,
    lock: Option<Lock>,
}

impl Staged {
    pub fn new(folder: &Path, mode: u32, content: &[u8]) -> io::Result<Staged> {
        let (file, temporary) = match sys::create_unnamed(folder, mode) {
            Ok(file) => (file, None),
            Err(_) => {
                let path = folder.join(format!("{OWN_NAME}-{}.new.tmp", sys::nonce()));
                (sys::create_new(&path, mode)?, Some(path))
            }
        };
        let staged = Staged { file: Handle::writable(file), temporary, lock: None };
        (&*staged.file).write_all(content)?;
        Ok(staged)
    }

    /// Opens it again for reading. Unlike its own descriptor, that does not count as a writer.
    pub fn reopen(&self) -> io::Result<File> {
        let by_name = |path: &PathBuf| sys::open(path, false);
        self.temporary.as_ref().map_or_else(|| sys::reopen_unnamed(&self.file), by_name)
    }

    /// Names the file, which the caller has synced. Fails with `AlreadyExists` if the name is taken.
    ///
    /// It stays locked until dropped, so that no other writer builds on it
    /// while it may still be taken back.
    pub fn publish(&mut self, path: &Path) -> io::Result<()> {
        self.lock = Lock::try_take(&self.file, path)?;
        sys::require_free_descriptor()?;
        match &self.temporary {
            None => sys::give_name(&self.file, path)?,
            Some(temporary) => rename_exclusive(temporary, path)?,
        }
        self.temporary = None;
        Ok(())
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        if let Some(temporary) = &self.temporary {
            let _ = fs::remove_file(temporary);
        }
    }
}

/// A rename that never replaces anything.
pub(super) fn rename_exclusive(from: &Path, to: &Path) -> io::Result<()> {
    match sys::rename_exclusive(from, to) {
        Err(error) if error.kind() == io::ErrorKind::Unsupported => {}
        renamed => return renamed,
    }
    match fs::hard_link(from, to) {
        Ok(()) => {
            // The rename has happened; a name left behind does not undo it.
            let _ = fs::remove_file(from);
            Ok(())
        }
        // With no links either, as on FAT, an empty file holds the name first.
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
            sys::create_new(to, OWNER_ONLY)?;
            fs::rename(from, to)
        }
        taken => taken,
    }
}
