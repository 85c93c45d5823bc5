//! One deadline for a call, and one for a whole check.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::Subject;

#[derive(Debug)]
pub(crate) struct Deadlines {
    pub allowed: Duration,
    /// Subjects that a check has announced and not yet come to, once for each such check.
    queued: Mutex<HashMap<Subject, Vec<Due>>>,
}

/// When a call must be over.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Due {
    started: Instant,
    allowed: Duration,
}

impl Deadlines {
    pub const USUAL: Duration = Duration::from_secs(30);

    pub fn new(allowed: Duration) -> Deadlines {
        // Adding `Duration::MAX` to an instant panics.
        const A_YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);
        Deadlines { allowed: allowed.min(A_YEAR), queued: Mutex::default() }
    }

    pub fn start(&self) -> Due {
        Due { started: Instant::now(), allowed: self.allowed }
    }

    /// A check surveys its subjects and then observes each. Their time runs from the
    /// survey, so that a queue of dead servers takes one deadline and not one each.
    pub fn queue(&self, subjects: &[&Subject], due: Due) {
        let mut queued = self.queued.lock().unwrap_or_else(PoisonError::into_inner);
        for subject in subjects {
            queued.entry(Subject::clone(subject)).or_default().push(due);
        }
    }

    pub fn of(&self, subject: &Subject) -> Due {
        let mut queued = self.queued.lock().unwrap_or_else(PoisonError::into_inner);
        let mut checks = queued.remove(subject).unwrap_or_default();
        let due = checks.pop();
        if !checks.is_empty() {
            queued.insert(subject.clone(), checks);
        }
        due.unwrap_or_else(|| self.start())
    }
}

impl Due {
    /// `None` once the time is up.
    pub fn left(self) -> Option<Duration> {
        self.allowed.checked_sub(self.started.elapsed()).filter(|left| !left.is_zero())
    }

    /// As much time again, from now.
    pub fn renewed(self) -> Due {
        Due { started: Instant::now(), ..self }
    }

    pub fn missed(self) -> String {
        format!("timed out at the deadline of {:?}", self.allowed)
    }
}
