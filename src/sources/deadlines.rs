//! One deadline for a call, and one for a whole check.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crate::util::Deadline;
use crate::{Error, ErrorKind, Subject};

#[derive(Debug)]
pub(crate) struct Deadlines {
    pub allowed: Duration,
    /// Subjects that a check has announced and not yet come to, once for each such check.
    queued: Mutex<HashMap<Subject, Vec<Deadline>>>,
}

impl Deadlines {
    pub const USUAL: Duration = Duration::from_secs(30);

    pub fn new(allowed: Duration) -> Deadlines {
        // Adding `Duration::MAX` to an instant panics.
        const A_YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);
        Deadlines { allowed: allowed.min(A_YEAR), queued: Mutex::default() }
    }

    pub fn start(&self) -> Deadline {
        Deadline::after(self.allowed)
    }

    /// A check surveys its subjects and then observes each. Their time runs from the
    /// survey, so that a queue of dead servers takes one deadline and not one each.
    pub fn queue(&self, subjects: &[&Subject], deadline: Deadline) {
        let mut queued = self.queued.lock().unwrap_or_else(PoisonError::into_inner);
        for subject in subjects {
            queued.entry(Subject::clone(subject)).or_default().push(deadline);
        }
    }

    pub fn of(&self, subject: &Subject) -> Deadline {
        let mut queued = self.queued.lock().unwrap_or_else(PoisonError::into_inner);
        let mut checks = queued.remove(subject).unwrap_or_default();
        let deadline = checks.pop();
        if !checks.is_empty() {
            queued.insert(subject.clone(), checks);
        }
        deadline.unwrap_or_else(|| self.start())
    }
}

/// Gives a source's failure its own kind if it came at the deadline.
pub(crate) fn timed_out_if_late(deadline: Deadline) -> impl Fn(Error) -> Error {
    move |error| match error.kind() {
        ErrorKind::Source if deadline.left().is_none() => error.with_kind(ErrorKind::TimedOut),
        _ => error,
    }
}
