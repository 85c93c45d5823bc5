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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_ends_when_dropped_though_its_file_is_still_open() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let (first, second) = (file.reopen().unwrap(), file.reopen().unwrap());
        let lock = Lock::try_take(&first, file.path()).unwrap();
        assert!(lock.is_some() && Lock::try_take(&second, file.path()).unwrap().is_none());
        drop(lock);
        assert!(Lock::try_take(&second, file.path()).unwrap().is_some());
    }
}
