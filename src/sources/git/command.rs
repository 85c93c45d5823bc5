//! Running git on the one repository that was meant.

use std::ffi::OsStr;
use std::fmt::Display;
use std::process::Command;

use super::process::{Output, Process, TimedOut};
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
    /// Runs git in the top folder. Only a git that did not start or missed the deadline is an error.
    pub fn run(
        &self,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
        input: Option<&[u8]>,
    ) -> Result<Output> {
        let git = self.start(arguments, input.is_some())?;
        git.send(input.unwrap_or_default());
        git.finish().map_err(|TimedOut| self.failure(self.due.missed()))
    }

    pub(super) fn start(
        &self,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
        takes_input: bool,
    ) -> Result<Process> {
        self.due.left().ok_or_else(|| self.failure(self.due.missed()))?;
        let mut command = Command::new("git");
        command.arg("-C").arg(dunce::simplified(&self.top));
        // With the warning on, a name that is both a tag and a branch resolves to nothing.
        command.args(["-c", "core.warnAmbiguousRefs=false"]).args(arguments);
        // Some failures can be told apart only by their wording.
        command.env("LC_ALL", "C").env("GIT_REF_PARANOIA", "1");
        // Git would pass over a damaged repository, and answer from the one around it.
        command.env("GIT_CEILING_DIRECTORIES", self.ceiling());
        for variable in REDIRECTING {
            command.env_remove(variable);
        }
        Process::start(command, takes_input, self.due).map_err(|cause| {
            Error::new(ErrorKind::Source, format_args!("git could not be run: {cause}"))
        })
    }

    pub(super) fn ask<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Result<Answer> {
        let done = self.run(arguments, None)?;
        Ok(Answer {
            code: done.code,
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

    pub fn failure(&self, complaint: impl Display) -> Error {
        let complaint = complaint.to_string();
        let fatal = complaint.lines().find_map(|line| line.strip_prefix("fatal: "));
        let cause = fatal.or(complaint.lines().next()).unwrap_or("it ended without a word");
        Error::new(
            ErrorKind::Source,
            format_args!("git failed in {}: {}", self.top.display(), cause.trim_end_matches('.')),
        )
    }
}
