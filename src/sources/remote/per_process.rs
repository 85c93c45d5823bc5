//! Connections and threads, which a child after `fork` must not share with its parent.

use std::sync::{Arc, Mutex, PoisonError};
use std::{mem, process};

use crate::Result;

/// A value that is made on first use, and again in each child.
pub(crate) struct PerProcess<T>(Mutex<Option<Owned<T>>>);

struct Owned<T> {
    process: u32,
    value: Arc<T>,
}

impl<T> PerProcess<T> {
    pub fn new() -> PerProcess<T> {
        PerProcess(Mutex::new(None))
    }

    /// `make` runs under the lock, so it must be quick: a fork would copy the lock held.
    pub fn get(&self, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let process = process::id();
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match &*slot {
            Some(owned) if owned.process == process => Ok(owned.value.clone()),
            _ => Ok(slot.insert(Owned { process, value: Arc::new(make()?) }).value.clone()),
        }
    }
}

impl<T> Drop for Owned<T> {
    /// Dropping the parent's would end its connections, or wait for threads that are not here.
    fn drop(&mut self) {
        if self.process != process::id() {
            mem::forget(self.value.clone());
        }
    }
}
