//! What a tool gives back.

use crate::{Error, Report};

/// The result of a call. The [module's page](super) has an example.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reply {
    /// For the model. Pass it on whole.
    pub text: String,
    /// The call was refused or failed, or `verify` did not find everything fresh.
    pub is_error: bool,
    /// Files were changed. In an error, that they may have been.
    pub written: bool,
    /// The file's version, which the text gives too.
    pub version: Option<String>,
    /// What `verify` found.
    pub report: Option<Report>,
}

/// Either is for the model. The error lets a tool stop early.
pub(super) type Outcome<T = Reply> = Result<T, Box<Reply>>;

impl Reply {
    pub(super) fn done(text: String) -> Reply {
        Reply { text, ..Reply::default() }
    }

    pub(super) fn error(text: String) -> Reply {
        Reply { text, is_error: true, ..Reply::default() }
    }
}

impl From<String> for Box<Reply> {
    fn from(text: String) -> Box<Reply> {
        Box::new(Reply::error(text))
    }
}

impl From<Error> for Box<Reply> {
    fn from(error: Error) -> Box<Reply> {
        // It may quote an argument of any length.
        format!("{:.1000}", error.with_cause_in_words()).into()
    }
}

/// As many whole lines from the start of `text` as fit in `max` bytes, and a count of the rest.
pub(super) fn first_lines(text: &str, max: usize) -> (&str, usize) {
    if text.len() <= max {
        return (text, 0);
    }
    let end = memchr::memrchr(b'\n', &text.as_bytes()[..max]).map_or(0, |end| end + 1);
    (&text[..end], text[end..].lines().count())
}
