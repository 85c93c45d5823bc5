//! Renewing a lease in the background, and knowing when its work must stop.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use jiff::Timestamp;

use super::Claim;
use crate::error::At;
use crate::util::Period;
use crate::{Error, ErrorKind, Result};

/// A claim that is renewed on a thread of its own, because a renewal can hang for longer than the lease lasts.
///
/// ```
/// # use std::time::Duration;
/// # let folder = tempfile::tempdir()?;
/// # let project = drift_witness::Project::init(folder.path())?;
/// let terms = drift_witness::claim::Terms::new("indexer").lease(Duration::from_secs(60));
/// let mut heartbeat = project.claims().take("index", &terms)?.keep_alive()?;
/// for _step in 0..3 {
///     if heartbeat.time_left().is_zero() {
///         break;
///     }
///     // … work …
/// }
/// heartbeat.stop()?.release()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
#[must_use = "dropping a heartbeat releases its claim"]
pub struct Heartbeat {
    /// Dropped to end the thread. A message has it leave the lease to run out.
    abandon: Sender<()>,
    renewals: Receiver<Result<Option<Timestamp>>>,
    thread: JoinHandle<Option<Claim>>,
    ttl: Option<Duration>,
    expires: Option<Timestamp>,
    failure: Option<Error>,
    has_run_out: bool,
}

impl Claim {
    /// Renews a lease four times in each `ttl`. A process claim needs no renewal, and is only held.
    pub fn keep_alive(mut self) -> Result<Heartbeat> {
        let ((abandon, orders), (report, renewals)) = (mpsc::channel(), mpsc::channel());
        let (ttl, expires) = (self.ttl(), self.expires());
        let beat = move || loop {
            match orders.recv_timeout(ttl.map_or(Duration::MAX, |ttl| ttl / 4)) {
                Err(RecvTimeoutError::Timeout) => {
                    drop(report.send(self.renew(None).map(|()| self.expires())))
                }
                Err(RecvTimeoutError::Disconnected) => return Some(self),
                Ok(()) => {
                    self.detach();
                    return None;
                }
            }
        };
        let thread = thread::Builder::new().spawn(beat).at("the heartbeat")?;
        Ok(Heartbeat { abandon, renewals, thread, ttl, expires, failure: None, has_run_out: false })
    }
}

impl Heartbeat {
    /// How much longer the work may go on, as far as is known. At zero it must stop, for good.
    ///
    /// The last tenth of the lease is kept back, for the stop to take effect.
    pub fn time_left(&mut self) -> Duration {
        let Some(ttl) = self.ttl else { return Duration::MAX };
        for renewal in self.renewals.try_iter().take_while(|_| !self.has_run_out) {
            match renewal {
                Ok(later) => (self.expires, self.failure) = (later, None),
                // A server that is briefly away is no loss while the lease has time left.
                Err(error) => {
                    self.expires.take_if(|_| error.kind() == ErrorKind::Refused);
                    self.failure = Some(error);
                }
            }
        }
        let left =
            self.expires.map_or(Duration::ZERO, |end| Period::between(Timestamp::now(), end).0);
        let left = left.saturating_sub(ttl / 10);
        if left.is_zero() {
            // The next holder must hear of the half-done work, so the lease is not released.
            self.has_run_out = true;
            let _ = self.abandon.send(());
        }
        left
    }

    /// Stops renewing, and gives the claim back. If the time left had reached zero, the error says why.
    pub fn stop(self) -> Result<Claim> {
        let Heartbeat { abandon, thread, failure, has_run_out, .. } = self;
        drop(abandon);
        let join = || thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        let late = || Error::new(ErrorKind::Unknown, "no renewal was answered in time");
        (!has_run_out).then(join).flatten().ok_or_else(|| failure.unwrap_or_else(late))
    }
}
