//! An object's ETag and version as one token. S3 swaps on the first, GCS on the second.

use std::time::{Duration, SystemTime};

use object_store::{ObjectMeta, UpdateVersion};

use crate::Token;
use crate::sources::remote::etag;

const JOINT: &str = " version ";

/// The token of bytes that were read with `meta`.
pub(super) fn graded(meta: &ObjectMeta) -> Token {
    let Some(tag) = &meta.e_tag else { return Token::NONE };
    // A store does not pass on its server's clock, so the age is by this one.
    let age = SystemTime::from(meta.last_modified).elapsed().unwrap_or(Duration::ZERO);
    let text = joined(tag, meta.version.as_deref());
    if etag::earns_trust(tag, meta.size, Some(age)) {
        Token::trusted(text)
    } else {
        Token::untrusted(text)
    }
}

/// The token of bytes that were written a moment ago.
pub(super) fn young(tag: Option<&str>, version: Option<&str>) -> Token {
    tag.map_or(Token::NONE, |tag| Token::untrusted(joined(tag, version)))
}

/// `None` unless the token has a strong tag.
pub(super) fn condition(token: &Token) -> Option<UpdateVersion> {
    let text = token.version()?;
    let (tag, version) = text.split_once(JOINT).map_or((text, None), |(a, b)| (a, Some(b)));
    etag::is_strong(tag)
        .then(|| UpdateVersion { e_tag: Some(tag.into()), version: version.map(String::from) })
}

fn joined(tag: &str, version: Option<&str>) -> String {
    version.map_or_else(|| tag.to_owned(), |version| [tag, JOINT, version].concat())
}
