//! The lock that writers who use this library share. The kernel frees it when its holder dies.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

use crate::sys;

pub(super) struct Lock(File);

impl Lock {
    /// `None` if someone else holds it.
    pub fn try_take(file: &File, path: &Path) -> io::Result<Option<Lock>> {
        let handle = sys::lock_handle(file, path)?;
        match handle.try_lock() {
            Ok(()) => Ok(Some(Lock(handle))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

/// Closing is not enough: a child forked meanwhile would keep it held.
impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}
