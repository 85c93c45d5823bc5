//! Where the files live, and so how fine their timestamps are.

use std::path::Path;
use std::time::UNIX_EPOCH;
use std::{env, fs};

use tempfile::TempDir;

use crate::support::{self, Result};

pub struct Clock {
    pub name: &'static str,
    pub about: &'static str,
    pub folder: TempDir,
    /// Whether the peers are shown whole seconds on a filesystem that keeps more.
    pub truncates: bool,
}

impl Clock {
    pub fn fine() -> Result<Clock> {
        // On a filesystem of its own, nobody else's sync cleans the pages that are meant to be dirty.
        let (folder, about) = match mounted("ext4")? {
            Some(folder) => (folder, "A new ext4."),
            None => (support::scratch()?, "The filesystem that holds the build folder."),
        };
        Ok(Clock { name: "Fine timestamps", about, folder, truncates: false })
    }

    pub fn coarse() -> Result<Clock> {
        let Some(folder) = mounted("ext4-1s")? else {
            let name = "Simulated 1 s timestamps";
            let about = "The peers see stamps cut to whole seconds. drift-witness sees the real ones, \
                so this says nothing new about it. For a real filesystem, run under `.ci/with-mounts`.";
            return Ok(Clock { name, about, truncates: true, ..Clock::fine()? });
        };
        if fs::metadata(&folder)?.modified()?.duration_since(UNIX_EPOCH)?.subsec_nanos() != 0 {
            return Err(format!("{} has fine timestamps", folder.path().display()).into());
        }
        let about = "A real ext4 with 128-byte inodes, which keeps whole seconds.";
        Ok(Clock { name: "1 s timestamps", about, folder, truncates: false })
    }
}

fn mounted(name: &str) -> Result<Option<TempDir>> {
    let Some(mounts) = env::var_os("DRIFT_WITNESS_MOUNTS") else { return Ok(None) };
    Ok(Some(tempfile::tempdir_in(Path::new(&mounts).join(name))?))
}
