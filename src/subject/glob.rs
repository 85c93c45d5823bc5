//! The text of a glob: a pattern, and what it leaves out.

use std::fmt;
use std::ops::Deref;

use super::{GLOB, Subject};

/// What comes before each exclusion. No path needs a doubled slash.
const EXCEPT: &str = "//!";
/// The exclusion that stands for git's ignore rules.
pub(crate) const GITIGNORED: &str = "gitignored";

/// A pattern with exclusions. It is text, so it goes wherever a pattern does.
///
/// ```
/// use drift_witness::{Glob, ReadSet};
///
/// let sources = Glob::new("**/*.rs").exclude("*.generated.rs").gitignore();
/// assert_eq!(&*sources, "**/*.rs//!*.generated.rs//!gitignored");
/// let paths = ReadSet::new(".")?.glob(&sources)?;
/// # Ok::<(), drift_witness::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Glob(String);

impl Glob {
    /// A pattern as [`ReadSet::glob`](crate::ReadSet::glob) takes it.
    pub fn new(pattern: impl Into<String>) -> Glob {
        Glob(pattern.into())
    }

    /// Leaves out what `pattern` matches, and all below it. It is read as a line of a `.gitignore`
    /// in the folder where the glob's wildcards start, so a bare name matches at any depth.
    #[must_use]
    pub fn exclude(self, pattern: &str) -> Glob {
        let escape = if pattern == GITIGNORED || pattern.starts_with('#') { "**/" } else { "" };
        Glob([&self.0, EXCEPT, escape, pattern].concat())
    }

    /// Leaves out what git's ignore rules match, tracked or not, and `.git` itself.
    #[must_use]
    pub fn gitignore(self) -> Glob {
        Glob([&self.0, EXCEPT, GITIGNORED].concat())
    }

    /// The subject `glob:PATTERN`, as for an input of a [`Plan`](crate::Plan).
    pub fn subject(&self) -> Subject {
        Subject::named([GLOB, &self.0].concat())
    }
}

impl Deref for Glob {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Glob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A pattern apart from its exclusions.
pub(crate) fn split_exclusions(pattern: &str) -> (&str, impl Iterator<Item = &str>) {
    let mut parts = pattern.split(EXCEPT);
    (parts.next().unwrap_or_default(), parts)
}

/// Splits a pattern after the last `/` that comes before any wildcard or exclusion.
pub(crate) fn fixed_folder(pattern: &str) -> (&str, &str) {
    let (included, _) = split_exclusions(pattern);
    let fixed = included.find(['*', '?', '[', '{']).unwrap_or(included.len());
    pattern.split_at(pattern[..fixed].rfind('/').map_or(0, |slash| slash + 1))
}

/// `rest`, with each exclusion that repeats the pattern's fixed `folder` made relative to it.
pub(super) fn relative_to(folder: &str, rest: &str) -> String {
    let folder = folder.trim_start_matches("./");
    let (included, exclusions) = split_exclusions(rest);
    exclusions.fold(included.into(), |rest, exclusion| {
        let below = exclusion.trim_start_matches("./").strip_prefix(folder);
        match below.filter(|below| below.len() < exclusion.len() && !below.is_empty()) {
            Some(below) => format!("{rest}{EXCEPT}/{below}"),
            None => format!("{rest}{EXCEPT}{exclusion}"),
        }
    })
}
