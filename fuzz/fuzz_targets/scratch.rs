//! A folder for one fuzzing process.

// Each target uses its own part of this.
#![allow(dead_code)]

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// Set `TMPDIR` to a tmpfs, or syncs take most of the time.
pub fn folder() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder =
            std::env::temp_dir().join(format!("drift-witness-fuzz-{}", std::process::id()));
        std::fs::create_dir_all(&folder).unwrap();
        folder.canonicalize().unwrap()
    });
    &FOLDER
}

/// Nothing that is shown to a person may steer a terminal.
pub fn assert_printable(message: impl std::fmt::Display) {
    let message = message.to_string();
    assert!(!message.chars().any(|c| c.is_control() && c != '\n'), "{message:?}");
}

/// Whether looking at the subject stays inside the root.
pub fn stays_inside(subject: &drift_witness::Subject) -> bool {
    let local = subject.strip_prefix("glob:").or(subject.strip_prefix("list:"));
    let path = local.or(subject.as_path().map(|_| subject.as_str()));
    path.is_some_and(|path| !path.starts_with('/') && !path.contains(".."))
}
