//! Where claims are written down: the local store, or any source that can swap.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::entry::{ClaimState, ClaimStatus, Entry, Grant, Proof};
use super::local::Local;
use super::lock::LockFiles;
use crate::error::At;
use crate::evidence::{Observation, Reading, Token};
use crate::sources::{Keep, Sink, Swap};
use crate::subject::CLAIM;
use crate::util::{Backoff, Period};
use crate::{Digest, Error, ErrorKind, Result, Source, Subject, sys};

#[derive(Clone)]
pub(super) struct Registry {
    pub source: Arc<dyn Source>,
    pub backend: Backend,
    /// How long after a lease's end another process still treats it as held.
    pub skew: Duration,
}

#[derive(Clone)]
pub(super) enum Backend {
    /// The folder of the lock files.
    Local(PathBuf),
    /// What comes before a claim's name in its subject.
    Remote(String),
}

impl Registry {
    pub fn local(local: Local) -> Registry {
        let backend = Backend::Local(local.locks.clone().into());
        Registry { source: Arc::new(local), backend, skew: Duration::ZERO }
    }

    fn key(&self, name: &str) -> Result<Subject> {
        const MAX_NAME_LEN: usize = 200;
        if name.is_empty() || name.len() > MAX_NAME_LEN {
            return Err(Error::invalid(format_args!(
                "a claim's name must be 1 to {MAX_NAME_LEN} bytes long"
            )));
        }
        // Every server has its own ideas of slashes, dots and percent signs.
        let escape = |byte: u8| {
            if byte.is_ascii_alphanumeric() || byte == b'-' {
                char::from(byte).to_string()
            } else {
                format!("_{byte:02x}")
            }
        };
        Ok(Subject::named(match &self.backend {
            Backend::Local(_) => name.to_owned(),
            Backend::Remote(prefix) => {
                format!("{prefix}{}.json", name.bytes().map(escape).collect::<String>())
            }
        }))
    }

    fn load(&self, key: &Subject) -> Result<(Entry, Reading)> {
        let reading = Reading::take(&*self.source, key, Keep::Everything)?;
        reading.seen(key)?;
        Ok((Entry::decode(key.as_str(), reading.content.as_deref())?, reading))
    }

    pub fn entry(&self, name: &str) -> Result<Entry> {
        Ok(self.load(&self.key(name)?)?.0)
    }

    /// Changes the record by compare-and-swap. `amend` may meet its own change, if a reply was lost.
    pub fn amend<T>(
        &self,
        name: &str,
        mut amend: impl FnMut(&mut Entry) -> Result<T>,
    ) -> Result<T> {
        let key = self.key(name)?;
        let mut backoff = Backoff::new(Duration::from_secs(30), Duration::from_millis(50));
        loop {
            let (before, reading) = self.load(&key)?;
            let mut entry = before.clone();
            let result = amend(&mut entry)?;
            if entry == before {
                return Ok(result);
            }
            let body = entry.encode()?;
            let failure = match self.source.swap(&key, reading.expected(), Some(&body)) {
                Ok(Swap::Done(_)) => return Ok(result),
                Ok(Swap::Refused) => Error::new(
                    ErrorKind::TimedOut,
                    format_args!("the claim record {key} kept changing"),
                ),
                Err(error) if error.kind() == ErrorKind::Indeterminate => error,
                Err(error) => return Err(error),
            };
            if !backoff.wait() {
                return Err(failure);
            }
        }
    }

    /// The variable that tells a command under which grant of this claim it was started.
    pub fn grant_variable(&self, name: &str) -> String {
        let backend = match &self.backend {
            Backend::Local(folder) => folder.to_string_lossy(),
            Backend::Remote(prefix) => prefix.into(),
        };
        let claim = Digest::of(format!("{backend}\0{name}")).short();
        format!("DRIFT_WITNESS_GRANT_{}", claim.to_uppercase())
    }

    pub fn lock_files(&self, grant: &Grant) -> Option<LockFiles> {
        match (&self.backend, &grant.proof) {
            (Backend::Local(folder), Proof::Lock { .. }) => {
                Some(LockFiles::new(folder, &grant.nonce))
            }
            _ => None,
        }
    }

    /// What another process makes of a record.
    pub fn assess(&self, name: &str, entry: &Entry) -> ClaimStatus {
        let checked = Timestamp::now();
        let (state, evidence) =
            match entry.grant.as_ref().map(|grant| (&grant.proof, self.lock_files(grant))) {
                None if entry.fence == 0 => (ClaimState::Free, "it has never been taken".into()),
                None => (ClaimState::Free, "its last holder no longer has it".into()),
                Some((Proof::Lease { expires, .. }, _))
                    if Period::between(*expires, checked).0 > self.skew =>
                {
                    (ClaimState::Abandoned, format!("its lease ran out at {expires:.3}"))
                }
                Some((Proof::Lease { expires, .. }, _)) => {
                    (ClaimState::Held, format!("its lease runs until {expires:.3}"))
                }
                Some((Proof::Lock { inode, boot, machine }, Some(files))) => {
                    files.assess(*inode, *boot, machine)
                }
                Some((Proof::Lock { .. }, None)) => (
                    ClaimState::Unknown,
                    "it has no lease, and its holder's lock is out of reach".into(),
                ),
            };
        let (holder, expires) =
            entry.grant.as_ref().map(|grant| (grant.holder.clone(), grant.expires())).unzip();
        ClaimStatus {
            name: name.into(),
            state,
            fence: entry.fence,
            holder,
            expires: expires.flatten(),
            evidence,
            checked,
            facts: entry.facts.clone(),
        }
    }

    pub fn look(&self, name: &str) -> Result<(Entry, ClaimStatus)> {
        let mut entry = self.entry(name)?;
        loop {
            let status = self.assess(name, &entry);
            if matches!(status.state, ClaimState::Free | ClaimState::Held) {
                return Ok((entry, status));
            }
            // A holder that released between the two looks is neither dead nor missing.
            match self.entry(name)? {
                again if again == entry => return Ok((entry, status)),
                again => entry = again,
            }
        }
    }
}

/// A claim as a subject. Its content is who holds it and under which fence.
impl Source for Registry {
    fn serves(&self, subject: &Subject) -> bool {
        subject.is_claim()
    }

    fn observe(
        &self,
        subject: &Subject,
        known: Option<&Token>,
        content: &mut Sink<'_>,
    ) -> Result<Observation> {
        let name = subject.strip_prefix(CLAIM).unwrap_or_default();
        let (entry, status) = self.look(name)?;
        let holder = match (&entry.grant, status.state) {
            (None, _) => Err("free"),
            // The holder stops at the end of its lease. Only others allow for skew.
            _ if status.expires.is_some_and(|expires| expires <= status.checked) => Err("expired"),
            (Some(grant), ClaimState::Held) => Ok(grant),
            (_, ClaimState::Unknown) => {
                return Err(Error::new(ErrorKind::Unknown, status.evidence));
            }
            _ => Err("abandoned"),
        };
        // Only a holder's token is ever `known`, and it names its grant itself.
        let own = std::env::var(self.grant_variable(name)).ok().filter(|_| known.is_none());
        let is_lost = own.is_some_and(|own| !holder.is_ok_and(|grant| grant.nonce == own));
        let identity = match holder {
            Ok(grant) => grant.identity(),
            Err(state) if is_lost => state.into(),
            Err(state) => return Ok(Observation::Other(state)),
        };
        // A command that first looks after its loss must not take another's grant for
        // its own. No two such looks agree, so the witness is never fresh.
        let mark = if is_lost { format!(" (lost; look {})", sys::nonce()) } else { String::new() };
        writeln!(content, "{identity}{mark}").at(subject.as_str())?;
        Ok(Observation::Content(Token::untrusted(identity)))
    }
}
