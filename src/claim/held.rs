//! A claim in its holder's hands.

use std::fmt;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::entry::{Entry, FactKind, Grant, Holder, Proof};
use super::lock::Lock;
use super::registry::Registry;
use crate::evidence::{Detail, Record, Seen, Token};
use crate::subject::CLAIM;
use crate::{Change, ChangeKind, Digest, Error, ReadSet, Result, Subject, Witness, sys};

/// A claim that was granted. Dropping it releases it.
///
/// [`Claim::guard`] ties it to a read set, so that a holder that has lost it is
/// drifted and its writes are refused, though the data never changed.
///
/// [`Claims`](super::Claims) has an example.
#[must_use = "dropping a claim releases it"]
pub struct Claim {
    pub(super) registry: Arc<Registry>,
    pub(super) name: String,
    pub(super) grant: Grant,
    pub(super) lock: Option<Lock>,
    pub(super) predecessor: Option<Holder>,
    pub(super) guarded: Vec<ReadSet>,
    /// The process that releases it on drop. A forked child must not.
    pub(super) owner: Option<u32>,
}

impl Claim {
    /// Higher than that of every earlier grant. Pass it to whatever can refuse a stale holder.
    pub fn fence(&self) -> u64 {
        self.grant.holder.fence
    }

    /// The dead holder that this grant took over from, whose work may need reconciling.
    pub fn predecessor(&self) -> Option<&Holder> {
        self.predecessor.as_ref()
    }

    /// How long each renewal lasts, if this is a lease.
    pub fn ttl(&self) -> Option<Duration> {
        match self.grant.proof {
            Proof::Lease { ttl_ms, .. } => Some(Duration::from_millis(ttl_ms)),
            Proof::Lock { .. } => None,
        }
    }

    /// When the lease runs out unless it is renewed, by this host's clock.
    pub fn expires(&self) -> Option<Timestamp> {
        self.grant.expires()
    }

    /// A witness that is fresh for as long as this grant holds.
    pub fn witness(&self) -> Witness {
        let identity = self.grant.identity();
        // Only the holder's token is trusted, which is how `resume` tells it from an onlooker's.
        let seen = Seen::Bytes {
            digest: Digest::of(format!("{identity}\n")),
            token: Token::trusted(identity),
        };
        Witness::new(Record::new(&self.subject(), seen, Detail::None), Some(self.registry.clone()))
    }

    /// Has `reads` require this claim, until it is released. It clears an earlier loss.
    pub fn guard(&mut self, reads: &ReadSet) -> Result<()> {
        reads.require(&self.witness())?;
        self.guarded.push(reads.clone());
        Ok(())
    }

    /// Keeps a process claim held while `command` runs, even if this process is killed.
    ///
    /// To the command and its children, `claim:NAME` then means this grant and no later one.
    pub fn extend_to(&self, command: &mut Command) -> Result<()> {
        command.env(self.registry.grant_variable(&self.name), &self.grant.nonce);
        self.lock.as_ref().map_or(Ok(()), |lock| lock.extend_to(command))
    }

    /// For a lease that this process renews: on Linux, the kernel kills `command`
    /// if the thread that starts it ends first, since nobody would renew any longer.
    pub fn tether(&self, command: &mut Command) {
        if self.ttl().is_some() {
            sys::end_with_parent(command);
        }
    }

    /// The heartbeat: a lease now runs for `ttl`, or for as long as last time.
    /// It is refused once the claim is lost, and running out is a loss.
    pub fn renew(&mut self, ttl: Option<Duration>) -> Result<()> {
        // Fixed once, so that a retry after a lost reply finds its work done.
        let renewed = self.ttl().map(|last| lease(ttl.unwrap_or(last))).transpose()?;
        self.grant = self.registry.amend(&self.name, |entry| {
            let mut grant = self.still_held(entry)?.clone();
            if let Some(renewed) = &renewed {
                grant.proof = renewed.clone();
            }
            Ok(entry.grant.insert(grant).clone())
        })?;
        Ok(())
    }

    /// Frees the claim, and has the sets that it guards forget it.
    /// If it was lost, this is refused and they stay drifted.
    pub fn release(mut self) -> Result<()> {
        self.end(None)
    }

    /// As [`Claim::release`], and writes down that the holder's work failed.
    pub fn fail(mut self, why: &str) -> Result<()> {
        self.end(Some(why))
    }

    /// Lets a lease run on after this process, for [`Claims::resume`](crate::claim::Claims::resume)
    /// to pick up. A process claim is left abandoned.
    pub fn detach(mut self) {
        self.owner = None;
    }

    fn subject(&self) -> Subject {
        Subject::named([CLAIM, &self.name].concat())
    }

    fn still_held<'a>(&self, entry: &'a Entry) -> Result<&'a Grant> {
        let loss = match &entry.grant {
            None => ChangeKind::Replaced { by: "free" },
            Some(grant) if grant.nonce != self.grant.nonce => {
                ChangeKind::Superseded { was: self.grant.identity(), now: grant.identity() }
            }
            Some(grant) if grant.expires().is_some_and(|expires| expires <= Timestamp::now()) => {
                ChangeKind::Replaced { by: "expired" }
            }
            Some(grant) => return Ok(grant),
        };
        Err(Error::refused(Change::new(&self.subject(), loss)))
    }

    fn end(&mut self, failure: Option<&str>) -> Result<()> {
        self.owner = None;
        let mut was_sent = false;
        let ended = self.registry.amend(&self.name, |entry| {
            match self.still_held(entry) {
                // The reply to the release was lost, and another may have taken the claim since.
                Err(_) if was_sent && entry.was_given_up(&self.grant) => {}
                held => {
                    held?;
                    entry.end(failure.map(|why| (FactKind::Failed, why)));
                }
            }
            was_sent = true;
            Ok(())
        });
        if let Some(lock) = self.lock.take() {
            lock.unlock();
            // While the record may still name the lock, it must be there to show the holder gone.
            if ended.as_ref().err().is_none_or(|error| error.kind() == crate::ErrorKind::Refused) {
                lock.remove();
            }
        }
        ended?;
        let own = self.witness().digest();
        // The set may have taken the claim again since.
        let mut forget =
            |_, record: Option<Record>| record.filter(|record| record.seen.digest() != own);
        self.guarded
            .iter()
            .try_for_each(|reads| reads.storage.amend(&[self.subject()], &mut forget))
    }
}

/// The time is taken before the record is sent, so a slow write shortens the lease.
pub(super) fn lease(ttl: Duration) -> Result<Proof> {
    let expires = Timestamp::now().checked_add(ttl).ok().filter(|_| ttl.as_millis() > 0);
    let expires =
        expires.ok_or_else(|| Error::invalid(format_args!("a lease cannot last {ttl:?}")))?;
    Ok(Proof::Lease { ttl_ms: ttl.as_millis() as u64, expires })
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.owner == Some(std::process::id()) {
            // If this fails, the lock or the lease still shows the holder gone.
            let _ = self.end(std::thread::panicking().then_some("its holder panicked"));
        }
    }
}

impl fmt::Debug for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Claim")
            .field("name", &self.name)
            .field("fence", &self.fence())
            .finish_non_exhaustive()
    }
}
