//! The one extension trait.

mod sink;

use std::borrow::Cow;

pub(crate) use sink::Keep;
pub use sink::Sink;

use crate::{Digest, Error, ErrorKind, Result, Subject, Token};

/// Something that can be observed and, where it has a version, swapped.
///
/// A source only reports what it finds. Every source's reports go through the
/// same judgement, so it cannot get the rules wrong, only the facts.
/// `examples/sqlite_row.rs` is a whole one.
pub trait Source: std::any::Any + Send + Sync {
    /// Whether `subject` is one of this source's, usually by its prefix.
    fn serves(&self, subject: &Subject) -> bool;

    /// Where this source reads `subject` from, if the name does not say: a database's path, a
    /// server's address. It is stored and printed, so it must hold no secret.
    ///
    /// A witness is checked and written only through a source with the origin that it was read
    /// from. Without one, a later process uses whichever attached source serves the name.
    fn origin(&self, subject: &Subject) -> Option<String> {
        let _ = subject;
        None
    }

    /// Looks at `subject`: writes its bytes to `content` and returns
    /// [`Observation::Content`] with the token of those very bytes.
    ///
    /// If `known` is given, the caller has the content for that token, and the
    /// source may return [`Observation::Token`] without reading anything.
    /// A failure to look is an error, never [`Observation::Absent`].
    fn observe(
        &self,
        subject: &Subject,
        known: Option<&Token>,
        content: &mut Sink<'_>,
    ) -> Result<Observation>;

    /// Atomically replaces `subject` with `new`, or removes it for `None`, if it is
    /// as `expected`; `None` expects it to be absent.
    ///
    /// Return [`ErrorKind::Indeterminate`] if the write may have landed. Any other
    /// error means that it did not.
    fn swap(
        &self,
        subject: &Subject,
        expected: Option<Expected<'_>>,
        new: Option<&[u8]>,
    ) -> Result<Swap> {
        let _ = (expected, new);
        Err(Error::new(ErrorKind::Unsupported, format_args!("{subject} cannot be written")))
    }

    /// The bytes that a read will give once `new` is written, for a source that takes
    /// several spellings of one value. [`Source::swap`] is given these, and they are
    /// witnessed, so that one's own write is never drift.
    fn normalise<'a>(
        &self,
        subject: &Subject,
        expected: Option<Expected<'_>>,
        new: &'a [u8],
    ) -> Result<Cow<'a, [u8]>> {
        let _ = (subject, expected);
        Ok(new.into())
    }

    /// Finds the tokens of many subjects at once, in order, if that is cheaper
    /// than one by one. It reads no content.
    fn survey(&self, subjects: &[&Subject]) -> Option<Vec<Result<Observation>>> {
        let _ = subjects;
        None
    }

    /// How many calls to [`Source::observe`] one check may run at a time.
    fn concurrency(&self) -> usize {
        1
    }
}

/// What a [`Source`] found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Observation {
    /// The subject does not exist.
    Absent,
    /// Something without content is there. The text completes "it is now …".
    Other(&'static str),
    /// It exists and has this token. Its content was not read.
    Token(Token),
    /// Its whole content was written to the sink, and has this token.
    Content(Token),
}

/// The version that a swap is conditional on. It was observed a moment ago.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Expected<'a> {
    /// Its token.
    pub token: &'a Token,
    /// The hash of its content.
    pub digest: Digest,
}

/// How a swap ended, if that is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Swap {
    /// It landed. The token is the new content's, or [`Token::NONE`].
    Done(Token),
    /// The subject was not as expected, and nothing was written.
    Refused,
}
