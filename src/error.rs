//! The one error type.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::{Change, Printable, Verdict};

/// The result of most calls in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed, or why a step must not go ahead.
pub struct Error(Box<Inner>);

struct Inner {
    kind: ErrorKind,
    message: String,
    path: Option<PathBuf>,
    io: Option<io::Error>,
    findings: Vec<Verdict>,
}

/// What a caller can branch on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// `require_fresh` met drift.
    Drifted,
    /// Freshness was required and could not be shown.
    Unknown,
    /// A write was refused, and nothing was written.
    Refused,
    /// A write may or may not have landed. Read the subject before trying again.
    Indeterminate,
    /// A write was not sent, because nothing is known to enforce its condition: the
    /// server has not been probed, or gave no version. Trying again will not help.
    Unenforced,
    /// A claim is held by someone else.
    Held,
    /// The operating system said no. [`Error::path`] names the file.
    Io(io::ErrorKind),
    /// An argument, a config or a name is wrong.
    Invalid,
    /// The input is past a stated limit.
    TooLarge,
    /// No attached source serves the subject, or its source cannot be written.
    Unsupported,
    /// A server, git or a source of your own failed.
    Source,
    /// Stored state is damaged, from a newer version, or cannot be written.
    Store,
}

impl Error {
    /// An error with this message. Control characters in it are escaped.
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Error {
        let message = Printable(message).to_string();
        Error(Box::new(Inner { kind, message, path: None, io: None, findings: Vec::new() }))
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The file that the error is about. For an indeterminate write, the file
    /// that holds the bytes which were set aside.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// The verdicts behind a drifted, unknown or refused step.
    pub fn findings(&self) -> &[Verdict] {
        &self.0.findings
    }

    pub(crate) fn invalid(message: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn io(path: impl AsRef<Path>, cause: io::Error) -> Error {
        let path = path.as_ref();
        let mut error =
            Error::new(ErrorKind::Io(cause.kind()), format_args!("{}: {cause}", path.display()))
                .about(path);
        error.0.io = Some(cause);
        error
    }

    pub(crate) fn about(mut self, path: impl AsRef<Path>) -> Error {
        self.0.path = Some(path.as_ref().to_owned());
        self
    }

    pub(crate) fn refused(change: Change) -> Error {
        Error::stopped(ErrorKind::Refused, vec![Verdict::Drifted(change)])
    }

    /// A swap got no answer. Finding the old content again proves nothing: it may still be on its way.
    pub(crate) fn unconfirmed(
        subject: impl fmt::Display,
        cause: impl fmt::Display,
        is_as_sent: bool,
    ) -> Error {
        let finding = match is_as_sent {
            true => {
                "It is now as this write would leave it, but another writer may have done the same"
            }
            false => "Reading it back did not settle that",
        };
        Error::new(
            ErrorKind::Indeterminate,
            format_args!(
                "{subject} may or may not have been written ({cause}). {finding}. Read it before trying again"
            ),
        )
    }

    pub(crate) fn stopped(kind: ErrorKind, findings: Vec<Verdict>) -> Error {
        const SHOWN: usize = 20;
        let mut lines: Vec<_> = findings.iter().take(SHOWN).map(Verdict::to_string).collect();
        if findings.len() > SHOWN {
            lines.push(format!("… and {} more", findings.len() - SHOWN));
        }
        Error(Box::new(Inner { kind, message: lines.join("\n"), path: None, io: None, findings }))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

/// `main` prints this form, so it reads as the message does.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {self}", self.0.kind)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.io.as_ref().map(|cause| cause as _)
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> io::Error {
        match error.kind() {
            ErrorKind::Io(kind) => io::Error::new(kind, error),
            _ => io::Error::other(error),
        }
    }
}

/// Attaches a path to an I/O result.
pub(crate) trait At<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::io(path, cause))
    }
}

/// Whether the error means that nothing is at the path.
pub(crate) fn is_absence(error: &io::Error) -> bool {
    let is_offline = cfg!(windows) && error.raw_os_error().is_some_and(is_offline_on_windows);
    !is_offline && matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// The standard library files these under `NotFound`, though nobody looked for the file.
fn is_offline_on_windows(code: i32) -> bool {
    const INVALID_DRIVE: i32 = 15;
    const BAD_NETPATH: i32 = 53;
    const BAD_NET_NAME: i32 = 67;
    matches!(code, INVALID_DRIVE | BAD_NETPATH | BAD_NET_NAME)
}

#[cfg(test)]
mod tests {
    #[test]
    fn on_windows_a_missing_drive_server_or_share_is_not_a_missing_file() {
        assert_eq!(
            [2, 3, 15, 53, 67].map(super::is_offline_on_windows),
            [false, false, true, true, true]
        );
    }
}
