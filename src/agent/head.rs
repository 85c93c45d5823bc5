//! The branch and commit that an agent is working on.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::Agent;
use crate::record::Record;
use crate::source::Keep;
use crate::{Digest, Reason, Result, Subject, Verdict, sys};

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
        if self.reads.ledger.get(&subject())?.is_some_and(|record| self.is_plainly_head(&record)) {
            return Ok(());
        }
        self.head().map_or(Ok(()), |head| self.reads.put(head, |_, head| head))
    }

    /// Whether `record` is of HEAD and git's loose files show it unmoved, which saves a process.
    /// They can only confirm: in every other case git is asked.
    pub(super) fn is_plainly_head(&self, record: &Record) -> bool {
        let now = || self.dot_git().and_then(|dot_git| loose_head(&dot_git)).map(Digest::of);
        record.subject.as_str() == "git:HEAD"
            && !record.subject.is_file()
            && now().is_some_and(|now| record.seen.digest() == Some(now))
    }

    fn head(&self) -> Result<Record> {
        Record::of(&subject(), &self.reads.look(&subject(), Keep::Nothing)?)
    }

    fn dot_git(&self) -> Option<PathBuf> {
        let places = self.project.root().ancestors().map(|folder| folder.join(".git"));
        places.into_iter().find(|place| place.exists())
    }
}

/// The content of `git:HEAD`, if it is detached or on a branch that has a file of its own.
fn loose_head(dot_git: &Path) -> Option<String> {
    let own = match line_of(dot_git) {
        Some(link) => dot_git.parent()?.join(link.strip_prefix("gitdir: ")?),
        None => dot_git.to_owned(),
    };
    let head = line_of(&own.join("HEAD"))?;
    let Some(branch) = head.strip_prefix("ref: ") else { return Some(head + "\n") };
    let shared = own.join(line_of(&own.join("commondir")).unwrap_or_default());
    Some(format!("{} {branch}\n", line_of(&shared.join(branch))?))
}

fn line_of(path: &Path) -> Option<String> {
    let mut text = String::new();
    sys::open(path, false).ok()?.take(4096).read_to_string(&mut text).ok()?;
    Some(text.trim_end().to_owned())
}
