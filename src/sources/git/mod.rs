//! Git refs, through the `git` command, which knows worktrees and every ref storage.

mod command;
#[cfg(feature = "store")]
pub(crate) mod layout;
mod lookup;
mod name;
mod repository;
mod swap;
pub(crate) mod value;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use name::Name;
use repository::Repository;
pub(crate) use repository::repository_of;
use value::Value;

use crate::error::At;
use crate::subject::GIT;
use crate::{Expected, Observation, Result, Sink, Source, Subject, Swap, Token};

/// The refs of one repository: `git:HEAD`, `git:main`, `git:refs/tags/v1`.
///
/// `git:FOLDER:REF` is a ref of the repository whose top folder is `FOLDER`, which is absolute
/// or relative to this source's folder.
///
/// The content is one line: the object id, then the ref that the name leads to, if
/// that is another. So a switch to a branch at the same commit is drift. To move a
/// ref, write a full object id.
///
/// A [`ReadSet`](crate::ReadSet) has one for its root already.
///
/// ```no_run
/// # use drift_witness::sources::Git;
/// let git = std::sync::Arc::new(Git::new("/srv/app"));
/// let (head, witness) = drift_witness::fetch(&git, "git:HEAD")?;
/// witness.verify().require_fresh()?;
/// # Ok::<(), drift_witness::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Git {
    folder: PathBuf,
}

impl Git {
    /// The repository that `folder` is in, whatever `GIT_DIR` says. Nothing is run yet.
    pub fn new(folder: impl AsRef<Path>) -> Git {
        let folder = folder.as_ref();
        Git { folder: std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned()) }
    }

    /// The top folder of the repository that `subject` is of, or where that was looked for.
    pub(crate) fn repository(&self, subject: &Subject) -> PathBuf {
        match subject.git_parts().and_then(|(folder, _)| folder) {
            Some(folder) => {
                let top = self.folder.join(folder);
                top.canonicalize().unwrap_or(top)
            }
            None => repository_of(&self.folder).unwrap_or_else(|| self.folder.clone()),
        }
    }

    fn open<'a>(&self, subject: &'a Subject) -> Result<(Repository, Name<'a>)> {
        let name = Name::of(subject)?;
        let top = match name::split(subject).0 {
            Some(folder) => repository::at(&self.folder.join(folder), subject)?,
            None => repository::around(&self.folder)?,
        };
        Ok((Repository { top }, name))
    }

    fn survey_one_repository(&self, subjects: &[&Subject]) -> Option<Vec<Result<Observation>>> {
        // Keeps a command line within what every platform allows.
        const NAMES_A_CALL: usize = if cfg!(windows) { 32 } else { 1024 };
        let (repository, _) = self.open(subjects.first()?).ok()?;
        let names: Vec<_> =
            subjects.iter().map(|subject| Name::of(subject).ok()).collect::<Option<_>>()?;
        let observed = |value: Option<Value>| {
            Ok(value.map_or(Observation::Absent, |value| Observation::Token(value.token())))
        };
        let mut found = Vec::with_capacity(names.len());
        for names in names.chunks(NAMES_A_CALL) {
            found.extend(repository.look_up(names).ok()?.into_iter().map(observed));
        }
        Some(found)
    }
}

impl Source for Git {
    fn serves(&self, subject: &Subject) -> bool {
        subject.strip_prefix(GIT).is_some()
    }

    fn origin(&self, subject: &Subject) -> Option<String> {
        Some(self.repository(subject).display().to_string())
    }

    /// The content costs no more than the token, so it is always given.
    fn observe(
        &self,
        subject: &Subject,
        _: Option<&Token>,
        content: &mut Sink<'_>,
    ) -> Result<Observation> {
        let (repository, name) = self.open(subject)?;
        let Some(value) = repository.look_up_one(name)? else {
            return Ok(Observation::Absent);
        };
        content.write_all(value.line().as_bytes()).at(subject.as_str())?;
        Ok(Observation::Content(value.token()))
    }

    fn swap(
        &self,
        subject: &Subject,
        expected: Option<Expected<'_>>,
        new: Option<&[u8]>,
    ) -> Result<Swap> {
        let old = Value::expected(expected);
        let new = new.map(|new| Value::written(subject, old.as_ref(), new)).transpose()?;
        let (repository, name) = self.open(subject)?;
        repository.update(name, old.as_ref(), new.as_ref())
    }

    fn normalise<'a>(
        &self,
        subject: &Subject,
        expected: Option<Expected<'_>>,
        new: &'a [u8],
    ) -> Result<Cow<'a, [u8]>> {
        let value = Value::written(subject, Value::expected(expected).as_ref(), new)?;
        let (repository, _) = self.open(subject)?;
        value.id.iter().try_for_each(|id| repository.require_object(id))?;
        Ok(value.line().into_bytes().into())
    }

    fn survey(&self, subjects: &[&Subject]) -> Option<Vec<Result<Observation>>> {
        let mut by_folder: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (index, subject) in subjects.iter().enumerate() {
            by_folder.entry(name::split(subject).0).or_default().push((index, *subject));
        }
        let mut found = Vec::with_capacity(subjects.len());
        for group in by_folder.into_values() {
            let (indices, subjects): (Vec<_>, Vec<_>) = group.into_iter().unzip();
            found.extend(indices.into_iter().zip(self.survey_one_repository(&subjects)?));
        }
        found.sort_by_key(|(index, _)| *index);
        Some(found.into_iter().map(|(_, observation)| observation).collect())
    }
}
