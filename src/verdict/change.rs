//! What drifted, and how to clear it.

use std::fmt;
use std::ops::{Range, RangeInclusive};
use std::path::PathBuf;
use std::sync::Arc;

use super::Chain;
use crate::printable::some_of;
use crate::{Digest, Printable, Subject};

/// What is no longer as it was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub(crate) subject: Subject,
    kind: Arc<ChangeKind>,
    pub(crate) chain: Chain,
    /// The hash of what is there now, where the check came by it.
    pub(crate) now: Option<Digest>,
    /// Whether the subject is an output, which reading again does not mend.
    pub(crate) of_output: bool,
}

/// How a subject differs from what was read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChangeKind {
    /// It has other bytes.
    Modified {
        /// The changed lines. Empty unless it was read as text.
        hunks: Vec<Hunk>,
    },
    /// It has other bytes, under another version.
    Superseded {
        /// The version that was read: an ETag, a branch and commit, a claim's holder.
        was: String,
        /// The version that it has now.
        now: String,
    },
    /// It is gone.
    Deleted,
    /// It was absent, and now exists.
    Appeared,
    /// Something that has no bytes is in its place.
    Replaced {
        /// Such as "a folder", or for a claim "expired".
        by: &'static str,
    },
    /// A listing or glob has other names.
    Membership {
        /// Names that are new.
        added: Vec<PathBuf>,
        /// Names that are gone.
        removed: Vec<PathBuf>,
    },
    /// Two reads saw different bytes, and the operation may have used both.
    ReadTwice,
    /// A write was aimed at something that exists and was never read.
    NeverRead,
    /// A write would replace lines that were never read.
    Unseen {
        /// Those lines, counted from 1.
        lines: Vec<RangeInclusive<usize>>,
    },
    /// A write in place was cut short.
    Torn {
        /// A whole copy of the content that was being written.
        copy: PathBuf,
    },
    /// An output was marked stale by hand.
    Invalidated,
}

/// A run of lines that differs from what was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hunk {
    /// Where the new lines are now, counted from 1. Empty if lines were only removed.
    pub lines: Range<usize>,
    /// How many of the lines that were read they replace.
    pub removed: usize,
    /// The first of the new lines. One finding shows at most 40, cut at 200 characters.
    pub text: Vec<String>,
    /// Identifies the change wherever in the file it has moved to.
    pub(crate) identity: u64,
}

impl Change {
    pub(crate) fn new(subject: &Subject, kind: ChangeKind) -> Change {
        Change {
            subject: subject.clone(),
            kind: Arc::new(kind),
            chain: Chain::default(),
            now: None,
            of_output: false,
        }
    }

    /// What is no longer fresh.
    pub fn subject(&self) -> &Subject {
        &self.subject
    }

    /// What changed: the subject itself, or the input that it was derived from.
    pub fn cause(&self) -> &Subject {
        self.chain.cause().unwrap_or(&self.subject)
    }

    /// How the cause changed.
    pub fn kind(&self) -> &ChangeKind {
        &self.kind
    }

    pub(crate) fn hunks(&self) -> &[Hunk] {
        match self.kind() {
            ChangeKind::Modified { hunks } => hunks,
            _ => &[],
        }
    }

    /// What happened, in one line without the way out.
    pub fn summary(&self) -> String {
        let Change { subject, chain, kind, .. } = self;
        match **kind {
            _ if !self.cause().is_claim() => format!("{subject}{chain} {kind}"),
            ChangeKind::Modified { .. } => {
                format!("{subject}{chain} is lost: that grant has ended")
            }
            _ => format!("{subject}{chain} is lost: it {kind}"),
        }
    }

    fn remedy(&self) -> &'static str {
        match self.kind() {
            _ if self.of_output => "Derive it again, or underive it.",
            _ if self.chain.cause().is_some() => "Derive it again and read it again, or forget it.",
            _ if self.subject.is_claim() => "Take the claim again, or forget it.",
            ChangeKind::Deleted | ChangeKind::Replaced { .. } => "Restore it, or forget it.",
            ChangeKind::ReadTwice => "Refresh it to accept what it is now.",
            ChangeKind::NeverRead => "Read it first.",
            ChangeKind::Unseen { .. } => "Read those lines first.",
            ChangeKind::Torn { .. } => "Copy that over it, or delete the copy and read it again.",
            _ => "Read it again (refresh) to accept the change.",
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. {}", self.summary(), self.remedy())?;
        for hunk in self.hunks() {
            for (number, line) in hunk.lines.clone().zip(&hunk.text) {
                write!(f, "\n{number:>6} | {}", Printable(line.replace('\t', "    ")))?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for ChangeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ChangeKind::Modified { hunks } if hunks.is_empty() => f.write_str("was modified"),
            ChangeKind::Modified { hunks } => write!(f, "was modified ({})", some_of(hunks.iter())),
            ChangeKind::Superseded { was, now } => {
                write!(f, "changed from {} to {}", Printable(was), Printable(now))
            }
            ChangeKind::Deleted => f.write_str("was deleted"),
            ChangeKind::Appeared => f.write_str("appeared"),
            ChangeKind::Replaced { by } => write!(f, "is now {by}"),
            ChangeKind::Membership { added, removed } => {
                let clause = |(verb, names): (&str, &Vec<PathBuf>)| {
                    let listed = some_of(names.iter().map(|name| Printable(name.display())));
                    (!names.is_empty()).then(|| format!("{verb} {listed}"))
                };
                let clauses: Vec<_> =
                    [("gained", added), ("lost", removed)].into_iter().filter_map(clause).collect();
                f.write_str(&clauses.join(" and "))
            }
            ChangeKind::ReadTwice => f.write_str("changed between two reads"),
            ChangeKind::NeverRead => f.write_str("exists and has not been read"),
            ChangeKind::Unseen { lines } => {
                let spans = lines.iter().map(|lines| Span(*lines.start(), *lines.end()));
                write!(f, "has not been read at {}", some_of(spans))
            }
            ChangeKind::Torn { copy } => {
                write!(
                    f,
                    "was being written when the writer stopped; the whole new content is in {}",
                    Printable(copy.display())
                )
            }
            ChangeKind::Invalidated => f.write_str("was invalidated"),
        }
    }
}

impl fmt::Display for Hunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Range { start, end } = self.lines;
        let noun = if self.removed == 1 { "line" } else { "lines" };
        match (self.lines.is_empty(), start) {
            (true, ..=1) => write!(f, "{} {noun} removed at the start", self.removed),
            (true, _) => write!(f, "{} {noun} removed after line {}", self.removed, start - 1),
            (false, _) if self.removed == 0 => write!(f, "{} added", Span(start, end - 1)),
            (false, _) => write!(f, "{} changed", Span(start, end - 1)),
        }
    }
}

struct Span(usize, usize);

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Span(first, last) if first == last => write!(f, "line {first}"),
            Span(first, last) => write!(f, "lines {first}-{last}"),
        }
    }
}
