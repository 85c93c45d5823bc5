//! Waiting for whoever has the target open for writing. What they wrote after a swap would be lost.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::sys::{self, Handle, Lease, NoLease, Stamp};
use crate::util::Backoff;

/// How long a writer may keep the file open before the write fails.
const TIMEOUT: Duration = Duration::from_secs(2);
/// Most writers, and children between `fork` and `exec`, are gone by then. Only then is /proc searched.
const BRIEF: Duration = Duration::from_millis(50);

/// Files that the caller was found to keep open, so that only the first write waits to find out.
static KEPT_OPEN: [AtomicU64; 64] = [const { AtomicU64::new(0) }; 64];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Holder {
    /// The kernel says that there is none, and a lease can keep it so.
    Nobody,
    /// None was found, but there is no lease to be had.
    NoneKnown,
    /// Only the calling program, as with a temporary file. A write in place keeps its descriptors good.
    Caller,
}

/// One write's wait.
#[derive(Default)]
pub(super) struct Wait {
    since: Option<Instant>,
}

impl Wait {
    /// `None` asks for another look. It fails once the file has been held for too long.
    pub fn look(&mut self, file: &Handle, stamp: &Stamp) -> io::Result<Option<Holder>> {
        let key = stamp.inode ^ stamp.device.rotate_left(32);
        let kept_open = &KEPT_OPEN[key as usize % KEPT_OPEN.len()];
        let Err(no_lease) = Lease::against_writers(file).map(drop) else {
            let _ = kept_open.compare_exchange(key, 0, Relaxed, Relaxed);
            self.since = None;
            return Ok(Some(Holder::Nobody));
        };
        let waited = self.since.get_or_insert_with(Instant::now).elapsed();
        let is_lasting = waited >= BRIEF || kept_open.load(Relaxed) == key;
        if no_lease == NoLease::InUse && !is_lasting {
            return Ok(None);
        }
        let found = sys::holders(stamp);
        if found.other.is_none() {
            if found.caller && is_lasting {
                kept_open.store(key, Relaxed);
                return Ok(Some(Holder::Caller));
            }
            if !found.caller && (found.library || no_lease == NoLease::Unavailable) {
                self.since = None;
                return Ok(Some(Holder::NoneKnown));
            }
        }
        if waited < TIMEOUT {
            std::thread::sleep(waited.min(BRIEF) / 4);
            return Ok(None);
        }
        let who =
            found.other.as_deref().unwrap_or("a process that maps it or is hidden from this one");
        let message = format!(
            "not written: it is held open for writing by {who}, whose writes would be lost. \
             Try again once that has closed it"
        );
        Err(io::Error::new(io::ErrorKind::ResourceBusy, message))
    }
}

/// Waits for a file's writers to close it. Returns false if one is known to remain.
pub(super) fn until_closed(file: &Handle) -> bool {
    let mut backoff = Backoff::new(TIMEOUT, Duration::from_millis(4));
    while matches!(Lease::against_writers(file), Err(NoLease::InUse)) {
        if !backoff.wait() {
            return false;
        }
    }
    true
}
