//! Running git on the one repository that was meant.

use std::fmt::Display;
use std::io;
use std::process::{Command, Stdio};

use super::repository::Repository;
use crate::{Error, ErrorKind, Result};

/// Git sets these for its hooks. Inherited, they would make one subject mean
/// another repository inside a hook than outside it.
const REDIRECTING: [&str; 12] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

pub(super) struct Answer {
    pub code: Option<i32>,
    pub output: String,
    pub complaint: String,
}

impl Repository {
    pub(super) fn command(&self) -> Command {
        let mut command = Command::new("git");
        // With the warning on, a name that is both a tag and a branch resolves to nothing.
        command.arg("-C").arg(&self.top).args(["-c", "core.warnAmbiguousRefs=false"]);
        // Some failures can be told apart only by their wording.
        command.env("LC_ALL", "C").env("GIT_REF_PARANOIA", "1").stdin(Stdio::null());
        // Git would pass over a damaged repository, and answer from the one around it.
        command.env("GIT_CEILING_DIRECTORIES", self.top.parent().unwrap_or(&self.top));
        for variable in REDIRECTING {
            command.env_remove(variable);
        }
        command
    }

    pub(super) fn ask<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Result<Answer> {
        let done = self.command().args(arguments).output().map_err(not_run)?;
        Ok(Answer {
            code: done.status.code(),
            output: String::from_utf8(done.stdout)
                .map_err(|_| self.failure("a ref's name is not UTF-8"))?,
            complaint: String::from_utf8_lossy(&done.stderr).into_owned(),
        })
    }

    /// The one line of an answer, or `None` for git's quiet no.
    pub(super) fn ask_if_any(&self, arguments: &[&str]) -> Result<Option<String>> {
        let answer = self.ask(arguments.iter().copied())?;
        match answer.code {
            Some(0) => Ok(Some(answer.output.trim_ascii_end().to_owned())),
            Some(1) => Ok(None),
            _ => Err(self.failure(answer.complaint)),
        }
    }

    pub(super) fn failure(&self, complaint: impl Display) -> Error {
        let complaint = complaint.to_string();
        let fatal = complaint.lines().find_map(|line| line.strip_prefix("fatal: "));
        let cause = fatal.or(complaint.lines().next()).unwrap_or("it ended without a word");
        Error::new(
            ErrorKind::Source,
            format_args!("git failed in {}: {}", self.top.display(), cause.trim_end_matches('.')),
        )
    }
}

pub(super) fn not_run(cause: io::Error) -> Error {
    Error::new(ErrorKind::Source, format_args!("git could not be run: {cause}"))
}
