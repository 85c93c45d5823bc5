//! Writers that take no lock and check nothing.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::plain::write_synced;
use crate::support::Result;

/// The rival's last version, which must survive.
pub const CONTENT: &[u8] = b"the rival's version\n";

#[derive(Clone, Copy)]
pub enum Rival {
    InPlace,
    HoldsOpen,
    RenamesOver,
    RenamesTwice,
}

impl Rival {
    pub const ALL: [(Rival, &str); 4] = [
        (Rival::InPlace, "Rival writes in place"),
        (Rival::HoldsOpen, "Rival holds the file open, writes up to 200 µs later"),
        (Rival::RenamesOver, "Rival renames over"),
        (Rival::RenamesTwice, "Rival renames over twice, up to 50 µs apart"),
    ];

    /// Does the slow part now, and returns the part that is to be aimed.
    pub fn ready(self, target: &Path, rng: &mut Rng) -> Result<impl FnOnce() -> Result + Send> {
        let (draft, last) = (target.with_extension("draft"), target.with_extension("last"));
        if matches!(self, Rival::RenamesOver | Rival::RenamesTwice) {
            write_synced(&last, CONTENT)?;
        }
        if matches!(self, Rival::RenamesTwice) {
            write_synced(&draft, b"the rival's draft\n")?;
        }
        let share = rng.f64();
        let pause =
            move |most| spin_until(Instant::now() + Duration::from_micros(most).mul_f64(share));
        Ok(move || {
            match self {
                Rival::InPlace => fs::write(target, CONTENT)?,
                Rival::HoldsOpen => {
                    let mut file = File::options().write(true).open(target)?;
                    pause(200);
                    file.write_all(CONTENT)?;
                }
                Rival::RenamesOver => fs::rename(last, target)?,
                Rival::RenamesTwice => {
                    fs::rename(draft, target)?;
                    pause(50);
                    fs::rename(last, target)?;
                }
            }
            Ok(())
        })
    }
}

/// A sleep would overshoot by more than the window is wide.
pub fn spin_until(moment: Instant) {
    while Instant::now() < moment {
        std::hint::spin_loop();
    }
}
