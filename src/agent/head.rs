//! The branch and commit that an agent is working on.

use super::Agent;
use crate::reading::Reading;
use crate::record::Record;
use crate::source::Keep;
use crate::subject::GIT;
use crate::{Reason, Result, Subject, Verdict};

pub(super) fn subject() -> Subject {
    Subject::named("git:HEAD")
}

impl Agent {
    /// Witnesses git's HEAD, unless the scope has already. Every other call starts with this.
    pub fn begin(&self) -> Result<()> {
        self.witness_head().map(drop)
    }

    /// A git that fails, or a full disk, is a finding for an irreversible step, and no reason to stop guarding files.
    pub(super) fn witness_head(&self) -> Result<Option<Verdict>> {
        if self.reads.ledger.get(&subject())?.is_some() || !self.is_in_git() {
            return Ok(None);
        }
        match self.head().and_then(|head| self.reads.put(head, |first, head| first.unwrap_or(head)))
        {
            Ok(()) => Ok(None),
            Err(error) => Ok(Some(Verdict::Unknown(Reason::failed(Some(&subject()), &error)))),
        }
    }

    /// Whether HEAD is where the agent believes it to be, or has been told that it is.
    pub(super) fn knows_head(&self) -> Result<bool> {
        let Some(record) = self.reads.ledger.get(&subject())? else { return Ok(false) };
        if self.is_plainly_head(&record) {
            return Ok(true);
        }
        let Ok(now) = self.reads.look(&subject(), Keep::Nothing) else { return Ok(false) };
        let memory = self.memory()?;
        Ok(record.drift(&now).is_none_or(|change| memory.was_told(&Verdict::Drifted(change))))
    }

    /// Takes HEAD as it now is for the agent's own doing.
    pub(super) fn accept_head(&self) -> Result<()> {
        self.head().map_or(Ok(()), |head| self.reads.put(head, |_, head| head))
    }

    /// Whether `record` is of HEAD and git's loose files show it unmoved, which saves a process.
    pub(super) fn is_plainly_head(&self, record: &Record) -> bool {
        record.subject.strip_prefix(GIT) == Some("HEAD")
            && self.loose_head().is_some_and(|now| now.digest() == record.seen.digest())
    }

    fn head(&self) -> Result<Record> {
        let now =
            self.loose_head().map_or_else(|| self.reads.look(&subject(), Keep::Nothing), Ok)?;
        Record::of(&subject(), &now)
    }

    fn loose_head(&self) -> Option<Reading> {
        let value = self.project.git()?.loose_head()?;
        Some(Reading::of(value.line().into_bytes(), value.token()))
    }

    fn is_in_git(&self) -> bool {
        self.project.root().ancestors().any(|folder| folder.join(".git").exists())
    }
}
