//! What the files really hold.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{RwLock, RwLockReadGuard};

use crate::support::Sandbox;

pub const FILES: [&str; 6] = ["0.txt", "1.txt", "2.txt", "3.txt", "4.txt", "5.txt"];

/// Agents' writes race each other freely. They pause only while a verdict is set against the true bytes.
pub struct Truth {
    root: PathBuf,
    still: RwLock<()>,
}

impl Truth {
    pub fn new(sandbox: &Sandbox) -> Truth {
        Truth { root: sandbox.root.clone(), still: RwLock::new(()) }
    }

    /// Each file is picked a fifth as often as the last, so that some grow old enough to be trusted.
    pub fn pick(&self, random: &mut fastrand::Rng) -> &'static str {
        FILES[(1..FILES.len()).take_while(|_| random.u8(..5) == 0).count()]
    }

    pub fn racing(&self) -> RwLockReadGuard<'_, ()> {
        self.still.read().unwrap()
    }

    /// An outsider that saved over an agent's write would lose it by its own fault.
    pub fn change_alone(&self, file: &str, change: impl FnOnce(&Path)) {
        let _alone = self.still.write().unwrap();
        change(&self.root.join(file));
    }

    /// Runs `look` while nothing changes, and gives it the true bytes of any file.
    pub fn frozen<T>(&self, look: impl FnOnce(&dyn Fn(&str) -> String) -> T) -> T {
        let _alone = self.still.write().unwrap();
        look(&|file| fs::read_to_string(self.root.join(file)).unwrap())
    }
}
