//! All platform code, and all `unsafe`.

#[cfg(all(test, target_os = "linux"))]
pub(crate) mod clock;
#[cfg(target_os = "linux")]
mod linux;
mod memory;
#[cfg(not(target_os = "linux"))]
mod portable;
#[cfg(feature = "store")]
mod process;
mod terminate;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::time::{SystemTime, UNIX_EPOCH};

#[cfg(target_os = "linux")]
pub(crate) use linux::*;
pub(crate) use memory::large_vec;
#[cfg(not(target_os = "linux"))]
pub(crate) use portable::*;
#[cfg(feature = "store")]
pub(crate) use process::*;
pub(crate) use terminate::terminate;
#[cfg(unix)]
pub(crate) use unix::*;
#[cfg(windows)]
pub(crate) use windows::*;

use crate::token::Stamp;

/// What `stat` found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Status {
    pub stamp: Stamp,
    /// What it is, if it is not a regular file.
    pub other: Option<&'static str>,
    pub links: u64,
    pub mode: u32,
    pub owner: (u32, u32),
}

pub(crate) const FOLDER: &str = "a folder";

/// The wall clock, in the units of a stamp.
pub(crate) fn now() -> i64 {
    #[cfg(all(test, target_os = "linux"))]
    if let Some(now) = clock::now() {
        return now;
    }
    nanos(SystemTime::now())
}

fn nanos(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64)
}

/// Differs between processes, even between a parent and its forked child.
pub(crate) fn nonce() -> String {
    let seed =
        format!("{} {} {}", fastrand::u128(..), std::process::id(), nanos(SystemTime::now()));
    crate::Digest::of(seed).short()
}
