//! The peer: the usual atomic and durable write.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use crate::support::Result;

/// Write, fsync, rename, fsync. `check` comes as late as it can, and false refuses the write.
pub fn replace(
    target: &Path,
    content: &[u8],
    check: impl FnOnce() -> Result<bool>,
) -> Result<bool> {
    let staged = target.with_extension("staged");
    write_synced(&staged, content)?;
    if !check()? {
        fs::remove_file(staged)?;
        return Ok(false);
    }
    fs::rename(staged, target)?;
    // Windows cannot sync a folder.
    if let Some(folder) = target.parent().filter(|_| cfg!(unix)) {
        File::open(folder)?.sync_all()?;
    }
    Ok(true)
}

pub fn write_synced(path: &Path, content: &[u8]) -> Result {
    let mut file = File::create(path)?;
    file.write_all(content)?;
    Ok(file.sync_all()?)
}
