//! The answers away from Linux, where no stamp earns trust and every match is hashed.

use std::fs::File;
use std::io;
use std::path::Path;

#[cfg(unix)]
pub(super) const SEARCH_ONLY: rustix::fs::OFlags = rustix::fs::OFlags::RDONLY;

pub(crate) fn write_barrier(_: &File) -> bool {
    false
}

pub(crate) fn boot() -> u64 {
    0
}

pub(crate) fn times_slept() -> u64 {
    0
}

pub(crate) fn is_known_free_of_links(_: &Path) -> bool {
    false
}

pub(crate) fn create_unnamed(_folder: &Path, _mode: u32) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) fn give_name(_: &File, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub(crate) fn reserve(_: &File, _len: u64) -> io::Result<()> {
    Ok(())
}
