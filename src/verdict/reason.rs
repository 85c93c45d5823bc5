//! Why a check could not tell.

use std::fmt;
use std::sync::Arc;

use super::Chain;
use crate::{Error, ErrorKind, Subject};

/// Why neither freshness nor drift could be shown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reason {
    pub(crate) subject: Option<Subject>,
    kind: ReasonKind,
    detail: Arc<str>,
    pub(crate) chain: Chain,
}

/// The kinds of [`Reason`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReasonKind {
    /// There was nothing to check, and a check that cannot fail proves nothing.
    Empty,
    /// The subject is not in the set.
    NeverRead,
    /// The output is not in the manifest.
    NeverDerived,
    /// The file changed during each attempt to hash it.
    Unsteady,
    /// Looking failed.
    Failed(ErrorKind),
}

impl Reason {
    pub(crate) fn new(subject: Option<&Subject>, kind: ReasonKind) -> Reason {
        Reason { subject: subject.cloned(), kind, detail: "".into(), chain: Chain::default() }
    }

    pub(crate) fn failed(subject: Option<&Subject>, error: &Error) -> Reason {
        Reason {
            detail: error.to_string().into(),
            ..Reason::new(subject, ReasonKind::Failed(error.kind()))
        }
    }

    /// What could not be checked. `None` if it is the whole set.
    pub fn subject(&self) -> Option<&Subject> {
        self.subject.as_ref()
    }

    /// Why not.
    pub fn kind(&self) -> ReasonKind {
        self.kind
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.subject {
            Some(subject) => write!(f, "{subject}{}", self.chain)?,
            None => f.write_str("The set")?,
        }
        match self.kind {
            ReasonKind::Empty => {
                f.write_str(" is empty, so checking it proves nothing. Add to it first.")
            }
            ReasonKind::NeverRead => f.write_str(" has not been read. Read it first."),
            ReasonKind::NeverDerived => {
                f.write_str(" is not an output in the manifest. Derive it first.")
            }
            ReasonKind::Unsteady => {
                f.write_str(" is being written. Check again when the writer is done.")
            }
            ReasonKind::Failed(_) => write!(
                f,
                " could not be checked: {}. Check again once that is mended.",
                self.detail
            ),
        }
    }
}
