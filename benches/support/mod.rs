//! What the benchmarks share.

#![allow(dead_code, reason = "each benchmark uses a part")]

pub mod command;
pub mod index;
pub mod scorecard;
pub mod table;
pub mod text;
pub mod timing;
pub mod tree;

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, thread};

use tempfile::TempDir;

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// `cargo test --all-targets` runs benchmarks too, unoptimised and without this flag.
pub fn is_benchmarking() -> bool {
    env::args().any(|argument| argument == "--bench")
}

/// Whether the command line has no filter, or one that is part of `name`.
pub fn is_picked(name: &str) -> bool {
    let mut filters = env::args().skip(1).filter(|argument| !argument.starts_with('-')).peekable();
    filters.peek().is_none()
        || filters.any(|filter| name.to_lowercase().contains(&filter.to_lowercase()))
}

/// A folder under `target`. The system's is often a tmpfs, where stamps earn no trust and syncs are free.
pub fn scratch() -> Result<TempDir> {
    let parent = env!("CARGO_TARGET_TMPDIR");
    fs::create_dir_all(parent)?;
    Ok(tempfile::tempdir_in(parent)?)
}

/// Folders for rows that create many files, none of which is deleted until this is dropped.
///
/// For a minute after a delete, ext4 without a journal steps over that inode at every create.
#[derive(Default)]
pub struct Scratch(OnceCell<TempDir>);

impl Scratch {
    /// The first call waits out earlier deletes.
    pub fn folder(&self) -> Result<PathBuf> {
        let fresh = scratch()?;
        if self.0.get().is_none() {
            flush(fresh.path())?;
            thread::sleep(Duration::from_secs(62));
        }
        Ok(tempfile::tempdir_in(self.0.get_or_init(|| fresh))?.keep())
    }
}

/// Makes `root` a project, and returns its config. Its state stays out of the checkout's `.git`.
pub fn configure(root: &Path) -> Result<PathBuf> {
    let state = if root.join(".git").exists() { "" } else { "state = '.drift-witness'" };
    let config = root.join("drift-witness.toml");
    Ok(fs::write(&config, state).map(|()| config)?)
}

/// Waits until everything written so far is old enough for its stamp to earn trust.
pub fn settle() {
    thread::sleep(Duration::from_millis(3200));
}

/// Writes back what the setup left dirty, so that no measurement waits for it.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub fn flush(folder: &Path) -> Result {
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(fs::File::open(folder)?)?;
    Ok(())
}
