//! The name of something that can be witnessed.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use camino::Utf8Path;

use crate::credentials::refuse_credentials;
use crate::{Error, ErrorKind, Printable, Result};

pub(crate) const GLOB: &str = "glob:";
pub(crate) const LIST: &str = "list:";
pub(crate) const GIT: &str = "git:";
pub(crate) const CLAIM: &str = "claim:";
pub(crate) const VALUE: &str = "value:";
const URL_SCHEMES: [&str; 3] = ["http", "https", "s3"];

/// What a witness is about: a file, or a name that a [`Source`](crate::Source) serves.
///
/// | Text | Subject |
/// |---|---|
/// | `src/main.rs`, `./glob:x` | a file |
/// | `glob:src/*.rs` | the names that match |
/// | `list:src` | the names in a folder |
/// | `git:HEAD` | a git ref |
/// | `https://…`, `s3://bucket/key` | a URL or an object |
/// | `claim:deploy` | who holds a claim |
/// | `value:summary` | a named value in a [`Manifest`](crate::Manifest) |
///
/// Methods that take a subject also take a path, which always means a file. Give the
/// other spellings to [`Subject::parse`]: as a path, they are an error unless that file exists.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Subject(Name);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Name {
    File(Arc<str>),
    Named(Arc<str>),
}

impl Subject {
    /// Reads the spellings in the table above. Anything else is a file.
    pub fn parse(text: &str) -> Subject {
        if has_known_prefix(text) { Subject::named(text) } else { Subject::file(text) }
    }

    /// A subject that is not a file, such as `row:42` for a source of your own.
    pub fn named(name: impl AsRef<str>) -> Subject {
        Subject(Name::Named(name.as_ref().into()))
    }

    pub(crate) fn new(text: Arc<str>, is_file: bool) -> Subject {
        Subject(if is_file { Name::File(text) } else { Name::Named(text) })
    }

    pub(crate) fn shared_text(&self) -> Arc<str> {
        let (Name::File(text) | Name::Named(text)) = &self.0;
        text.clone()
    }

    pub(crate) fn file(path: &str) -> Subject {
        Subject(Name::File(path.into()))
    }

    /// The path or name, unescaped.
    pub fn as_str(&self) -> &str {
        let (Name::File(text) | Name::Named(text)) = &self.0;
        text
    }

    /// The path, if this is a file.
    pub fn as_path(&self) -> Option<&Path> {
        self.is_file().then(|| Path::new(self.as_str()))
    }

    /// The rest of the name, if this is not a file and starts with `prefix`.
    pub fn strip_prefix(&self, prefix: &str) -> Option<&str> {
        if self.is_file() { None } else { self.as_str().strip_prefix(prefix) }
    }

    /// The unescaped text that [`Subject::parse`] reads back as this subject.
    pub fn to_text(&self) -> String {
        let guard = if self.is_file() && has_known_prefix(self.as_str()) { "./" } else { "" };
        [guard, self.as_str()].concat()
    }

    pub(crate) fn is_file(&self) -> bool {
        matches!(self.0, Name::File(_))
    }

    pub(crate) fn is_listing(&self) -> bool {
        self.strip_prefix(GLOB).or(self.strip_prefix(LIST)).is_some()
    }

    /// The path or pattern of a file or a listing.
    pub(crate) fn local_path(&self) -> Option<&str> {
        self.strip_prefix(GLOB)
            .or(self.strip_prefix(LIST))
            .or(self.is_file().then(|| self.as_str()))
    }

    /// Whether it is a URL with one of these schemes, in either case.
    #[cfg(any(feature = "http", feature = "store"))]
    pub(crate) fn has_scheme(&self, schemes: &[&str]) -> bool {
        !self.is_file() && has_scheme(self.as_str(), schemes)
    }

    pub(crate) fn is_claim(&self) -> bool {
        self.strip_prefix(CLAIM).is_some()
    }
}

fn has_known_prefix(text: &str) -> bool {
    [GLOB, LIST, GIT, CLAIM, VALUE].iter().any(|prefix| text.starts_with(prefix))
        || has_scheme(text, &URL_SCHEMES)
}

fn has_scheme(text: &str, schemes: &[&str]) -> bool {
    let is_known = |scheme: &str| schemes.iter().any(|known| known.eq_ignore_ascii_case(scheme));
    text.split_once(':').is_some_and(|(scheme, rest)| is_known(scheme) && rest.starts_with("//"))
}

/// For reports, which are read by people and scripts and never loaded again.
pub(crate) fn as_text<S: serde::Serializer>(
    subject: &Subject,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&subject.to_text())
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Printable(self.to_text()).fmt(f)
    }
}

impl fmt::Debug for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_text().fmt(f)
    }
}

/// A [`Subject`], or a path that names a file.
pub trait ToSubject {
    #[doc(hidden)]
    const IS_PATH: bool = false;

    /// Fails for a path that is not UTF-8.
    fn to_subject(&self) -> Result<Subject>;
}

impl<P: AsRef<Path>> ToSubject for P {
    const IS_PATH: bool = true;

    fn to_subject(&self) -> Result<Subject> {
        Ok(Subject::file(utf8(self.as_ref())?.as_str()))
    }
}

impl ToSubject for Subject {
    fn to_subject(&self) -> Result<Subject> {
        Ok(self.clone())
    }
}

impl ToSubject for &Subject {
    fn to_subject(&self) -> Result<Subject> {
        Ok((*self).clone())
    }
}

/// Taken as a file, `git:HEAD` would be witnessed as absent, and be fresh for ever.
pub(crate) fn require_meant_as_file(
    path: &str,
    folder: &Path,
    is_served: impl FnOnce() -> bool,
) -> Result<()> {
    let names_another = path.contains(':') && (has_known_prefix(path) || is_served());
    if !names_another || folder.join(path).symlink_metadata().is_ok() {
        return Ok(());
    }
    refuse_credentials(path)?;
    Err(Error::invalid(format_args!(
        "{path} was given as a path, and there is no such file. \
         Give a read set or a manifest `Subject::parse` or `Subject::named` of it, or write ./{path} for a file"
    )))
}

pub(crate) fn utf8(path: &Path) -> Result<&Utf8Path> {
    Utf8Path::from_path(path)
        .ok_or_else(|| Error::new(ErrorKind::Invalid, format!("{path:?}: the name is not UTF-8")))
}
