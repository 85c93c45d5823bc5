//! One look at a subject, through any source.

use std::borrow::Cow;
use std::io;

use crate::error::At;
use crate::judge::{Now, Seen};
use crate::source::Keep;
use crate::subject::LIST;
use crate::sys::FOLDER;
use crate::{
    Digest, Error, ErrorKind, Expected, Observation, Result, Sink, Source, Subject, Token, lines,
};

pub(crate) struct Reading {
    pub now: Now,
    /// The bytes, if they were read and kept.
    pub content: Option<Vec<u8>>,
    pub len: u64,
}

impl Reading {
    pub fn take(source: &dyn Source, subject: &Subject, keep: Keep) -> Result<Reading> {
        Reading::through(source, subject, None, Sink::new(keep))
    }

    pub fn through(
        source: &dyn Source,
        subject: &Subject,
        known: Option<&Token>,
        mut sink: Sink<'_>,
    ) -> Result<Reading> {
        let token = match source.observe(subject, known, &mut sink)? {
            Observation::Content(token) => token,
            Observation::Token(_) if known.is_none() => {
                return Err(Error::new(
                    ErrorKind::Source,
                    format_args!("{subject}: its source gave no content"),
                ));
            }
            unread => return Ok(Reading::unread(unread.into())),
        };
        let len = sink.len();
        let (digest, content) = sink.finish().at(subject.as_str())?;
        Ok(Reading { now: Now::Content { digest, lines: None, token }, content, len })
    }

    /// Bytes that the caller holds, such as those it has just written. They are kept as [`Keep::Text`] would.
    pub fn of<'a>(content: impl Into<Cow<'a, [u8]>>, token: Token) -> Reading {
        let content = content.into();
        let now = Now::Content { digest: Digest::of(&content), lines: None, token };
        let len = content.len();
        Reading { now, len: len as u64, content: (len <= lines::MAX_BYTES).then(|| content.into()) }
    }

    pub fn unread(now: Now) -> Reading {
        Reading { now, content: None, len: 0 }
    }

    pub fn is_only_token(&self) -> bool {
        matches!(self.now, Now::Token(_))
    }

    pub fn digest(&self) -> Option<Digest> {
        match self.now {
            Now::Content { digest, .. } => Some(digest),
            _ => None,
        }
    }

    pub fn token(&self) -> Option<&Token> {
        match &self.now {
            Now::Token(token) | Now::Content { token, .. } => Some(token),
            _ => None,
        }
    }

    /// What a swap that builds on this reading is conditional on.
    pub fn expected(&self) -> Option<Expected<'_>> {
        Some(Expected { token: self.token()?, digest: self.digest()? })
    }

    /// What someone who took this reading has seen. Only content and absence can be witnessed.
    pub fn seen(&self, subject: &Subject) -> Result<Seen> {
        let what = match &self.now {
            Now::Absent => return Ok(Seen::Absent),
            Now::Content { digest, token, .. } => {
                return Ok(Seen::Bytes { digest: *digest, token: token.clone() });
            }
            Now::Token(_) => "unread",
            Now::Other(what) => what,
        };
        if let Some(folder) = subject.strip_prefix(LIST) {
            return Err(Error::io(folder, io::ErrorKind::NotADirectory.into()));
        }
        let Some(path) = subject.as_path() else {
            return Err(Error::invalid(format_args!("{subject} is {what}")));
        };
        let kind =
            if what == FOLDER { io::ErrorKind::IsADirectory } else { io::ErrorKind::InvalidInput };
        Err(Error::io(path, io::Error::new(kind, format!("it is {what}, not a regular file"))))
    }
}

/// A surveyed `Content` came with no bytes, so it too is only a token.
impl From<Observation> for Now {
    fn from(observation: Observation) -> Now {
        match observation {
            Observation::Absent => Now::Absent,
            Observation::Other(what) => Now::Other(what),
            Observation::Token(token) | Observation::Content(token) => Now::Token(token),
        }
    }
}

pub(crate) fn not_found(subject: &Subject) -> Error {
    Error::io(
        subject.local_path().unwrap_or(subject.as_str()),
        io::Error::new(io::ErrorKind::NotFound, "it does not exist"),
    )
}

pub(crate) fn into_text(content: Vec<u8>, subject: &Subject) -> Result<String> {
    String::from_utf8(content)
        .map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error.utf8_error()))
        .at(subject.as_str())
}
