//! The branch and commit that an agent is working on.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::Agent;
use crate::reading::Reading;
use crate::record::Record;
use crate::source::Keep;
use crate::sources::git::value::{Value, is_object_id};
use crate::subject::GIT;
use crate::{Reason, Result, Subject, Verdict, sys};

pub(super) fn subject() -> Subject {
    Subject::named("git:HEAD")
}

impl Agent {
    /// Witnesses git's HEAD, unless the scope has already. Every other call starts with this.
    pub fn begin(&self) -> Result<()> {
        self.witness_head().map(drop)
    }

    /// A git that fails is a finding for an irreversible step, and no reason to stop guarding files.
    pub(super) fn witness_head(&self) -> Result<Option<Verdict>> {
        if self.reads.ledger.get(&subject())?.is_some() || self.dot_git().is_none() {
            return Ok(None);
        }
        match self.head() {
            Ok(head) => self.reads.put(head, |first, head| first.unwrap_or(head)).map(|()| None),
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
        let value = loose_head(&self.dot_git()?)?;
        Some(Reading::of(value.line().into_bytes(), value.token()))
    }

    fn dot_git(&self) -> Option<PathBuf> {
        let places = self.project.root().ancestors().map(|folder| folder.join(".git"));
        places.into_iter().find(|place| place.exists())
    }
}

/// HEAD, if it is detached or on a branch that has a file of its own. Only git knows the other cases.
fn loose_head(dot_git: &Path) -> Option<Value> {
    let own = match line_of(dot_git) {
        Some(link) => dot_git.parent()?.join(link.strip_prefix("gitdir: ")?),
        None => dot_git.to_owned(),
    };
    let head = line_of(&own.join("HEAD"))?;
    let target = head.strip_prefix("ref: ").map(str::to_owned);
    let shared = own.join(line_of(&own.join("commondir")).unwrap_or_default());
    let id = target.as_ref().map_or(Some(head), |branch| line_of(&shared.join(branch)))?;
    is_object_id(&id).then_some(Value { id: Some(id), target })
}

fn line_of(path: &Path) -> Option<String> {
    let mut text = String::new();
    sys::open(path, false).ok()?.take(4096).read_to_string(&mut text).ok()?;
    Some(text.trim_end().to_owned())
}
