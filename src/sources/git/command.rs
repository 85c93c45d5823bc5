//! Running git on the one repository that was meant.

use std::ffi::OsStr;
use std::fmt::Display;

use super::repository::Repository;
use crate::sources::deadlines::timed_out_if_late;
use crate::sys::{self, Output, Process, TimedOut};
use crate::{Error, ErrorKind, Result};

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
        git.finish().map_err(|TimedOut| self.failure(self.deadline.missed()))
    }

    pub(super) fn start(
        &self,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
        takes_input: bool,
    ) -> Result<Process> {
        self.deadline.left().ok_or_else(|| self.failure(self.deadline.missed()))?;
        let mut command = sys::git_command(&self.top);
        // With the warning on, a name that is both a tag and a branch resolves to nothing.
        command.args(["-c", "core.warnAmbiguousRefs=false"]).args(arguments);
        command.env("GIT_REF_PARANOIA", "1");
        // Git would pass over a damaged repository, and answer from the one around it.
        command.env("GIT_CEILING_DIRECTORIES", self.ceiling());
        Process::start(command, takes_input, self.deadline).map_err(|cause| {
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
        let error = Error::new(
            ErrorKind::Source,
            format_args!("git failed in {}: {}", self.top.display(), cause.trim_end_matches('.')),
        );
        timed_out_if_late(self.deadline)(error)
    }
}
