//! The cheap stand-in for content: a stat stamp or a version.

/// A cheap stand-in for a subject's content, and whether a match proves anything.
///
/// A token that differs never means drift by itself: the content is hashed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token(pub(crate) Kind);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    None,
    Stamp { stamp: Stamp, grade: Grade, boot: u64 },
    Version { text: Box<str>, trusted: bool },
}

impl Token {
    /// For a subject with no version: every check hashes it.
    pub const NONE: Token = Token(Kind::None);

    /// A version that changes whenever the content does.
    pub fn trusted(version: impl Into<String>) -> Token {
        Token(Kind::Version { text: version.into().into(), trusted: true })
    }

    /// A version that can stay the same across a change, so a match is hashed too.
    pub fn untrusted(version: impl Into<String>) -> Token {
        Token(Kind::Version { text: version.into().into(), trusted: false })
    }

    /// The text given to [`Token::trusted`] or [`Token::untrusted`].
    pub fn version(&self) -> Option<&str> {
        match &self.0 {
            Kind::Version { text, .. } => Some(text),
            _ => None,
        }
    }

    pub(crate) fn stamped(stamp: Stamp, grade: Grade, boot: u64) -> Token {
        Token(Kind::Stamp { stamp, grade, boot })
    }

    pub(crate) fn stamp(&self) -> Option<&Stamp> {
        match &self.0 {
            Kind::Stamp { stamp, .. } => Some(stamp),
            _ => None,
        }
    }

    /// Whether the file was being written while it was read.
    pub(crate) fn is_torn(&self) -> bool {
        matches!(self.0, Kind::Stamp { grade: Grade::Torn, .. })
    }
}

/// What `stat` says of a regular file. Stamps are only ever compared for equality.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub size: u64,
    /// Nanoseconds since 1970, wrapping.
    pub mtime: i64,
    pub ctime: i64,
    pub inode: u64,
    pub device: u64,
    /// Identifies the mount, or is 0 if that is not known. Device numbers are reused.
    pub mount: u64,
}

impl Stamp {
    /// Longer than the coarsest timestamp in use, FAT's two seconds.
    pub const SETTLING_NANOS: i64 = 3_000_000_000;

    /// Whether any change after `now` must get another ctime.
    pub fn is_settled(&self, now: i64) -> bool {
        now.saturating_sub(self.ctime) >= Self::SETTLING_NANOS
    }

    /// Some filesystems report inode 0 for everything, which identifies nothing.
    pub fn is_same_file(&self, other: &Stamp) -> bool {
        self.inode != 0 && (self.inode, self.device) == (other.inode, other.device)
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
