//! Reading a store that a stopped process keeps locked, so that checks and refusals go on.
//!
//! The file and its journal are copied. To SQLite the copy is a store whose writer has
//! crashed, and it rolls that back to the last commit.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::FILE_NAME;
use crate::error::is_absence;
use crate::sys::{self, Handle};

/// What changes with every transaction: the store's header, which counts commits, and its journal.
#[derive(PartialEq)]
pub(super) struct Progress {
    header: Vec<u8>,
    journal: Vec<u8>,
}

impl Progress {
    pub fn of(store: &Path) -> io::Result<Progress> {
        const HEADER_LEN: usize = 100;
        let journal = match fs::read(journal_of(store)) {
            Err(error) if is_absence(&error) => Vec::new(),
            journal => journal?,
        };
        let mut header = Vec::with_capacity(HEADER_LEN);
        let file = Handle::open(store, false)?;
        sys::read_at(&file, &mut header, 0)?;
        Ok(Progress { header, journal })
    }
}

/// A private copy of the store, which is deleted when this is dropped.
pub(super) struct Copy {
    pub path: PathBuf,
    pub progress: Progress,
}

impl Copy {
    /// `None` unless the store stays at `progress` throughout.
    pub fn take(store: &Path, progress: Progress) -> io::Result<Option<Copy>> {
        if Progress::of(store)? != progress {
            return Ok(None);
        }
        let folder = std::env::temp_dir().join(format!("drift-witness-{}", sys::nonce()));
        sys::create_private_folder(&folder)?;
        let copy = Copy { path: folder.join(FILE_NAME), progress };
        let file = Handle::open(store, false)?;
        let mut from = &*file;
        io::Seek::rewind(&mut from)?;
        io::copy(&mut from, &mut sys::create_new(&copy.path, 0o600)?)?;
        fs::write(journal_of(&copy.path), &copy.progress.journal)?;
        Ok((Progress::of(store)? == copy.progress).then_some(copy))
    }
}

impl Drop for Copy {
    fn drop(&mut self) {
        let _ = self.path.parent().map(fs::remove_dir_all);
    }
}

fn journal_of(store: &Path) -> PathBuf {
    store.with_extension("sqlite-journal")
}
