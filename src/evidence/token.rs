//! The cheap stand-in for content: a stat stamp or a version.

use crate::sys::Stamp;

/// A cheap stand-in for a subject's content, and whether a match proves anything.
///
/// A token that differs never means drift by itself: the content is hashed.
///
/// [`Source`](crate::Source) has an example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token(pub(crate) TokenKind);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    None,
    Stamp { stamp: Stamp, grade: Grade, boot: u64 },
    Version { text: Box<str>, trusted: bool },
}

impl Token {
    /// For a subject with no version: every check hashes it.
    pub const NONE: Token = Token(TokenKind::None);

    /// A version that changes whenever the content does.
    pub fn trusted(version: impl Into<String>) -> Token {
        Token(TokenKind::Version { text: version.into().into(), trusted: true })
    }

    /// A version that can stay the same across a change, so a match is hashed too.
    pub fn untrusted(version: impl Into<String>) -> Token {
        Token(TokenKind::Version { text: version.into().into(), trusted: false })
    }

    /// The text given to [`Token::trusted`] or [`Token::untrusted`].
    pub fn version(&self) -> Option<&str> {
        match &self.0 {
            TokenKind::Version { text, .. } => Some(text),
            _ => None,
        }
    }

    pub(crate) fn stamped(stamp: Stamp, grade: Grade, boot: u64) -> Token {
        Token(TokenKind::Stamp { stamp, grade, boot })
    }

    pub(crate) fn stamp(&self) -> Option<&Stamp> {
        match &self.0 {
            TokenKind::Stamp { stamp, .. } => Some(stamp),
            _ => None,
        }
    }

    /// Whether the file was being written while it was read.
    pub(crate) fn is_torn(&self) -> bool {
        matches!(self.0, TokenKind::Stamp { grade: Grade::Torn, .. })
    }
}

/// How far a stamp could be trusted when it was taken. Waiting never raises it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Grade {
    /// The stamp moved during the read.
    Torn,
    /// A change in the same clock tick would not have moved it.
    Young,
    /// Old enough, but a mapping, a write in flight or a server could hide a change.
    Settled,
    /// Settled, on a known filesystem, behind the write barrier.
    Earned,
}
