//! Two names of one file, which a write must treat as one.

use std::path::Path;

use super::ReadSet;
use crate::evidence::{Reading, Record, Seen, Token};
use crate::sys::{self, follow_links, real_path};
use crate::{Result, Subject};

impl ReadSet {
    /// The set's records of the file that `subject` names, however they spell it.
    pub(crate) fn aliases(&self, subject: &Subject, now: Option<&Reading>) -> Result<Vec<Record>> {
        let root = self.sources.root();
        let Some(path) = subject.as_path().map(|path| root.locate(path)) else {
            return Ok(self.storage.get(subject)?.into_iter().collect());
        };
        let target = follow_links(&path).unwrap_or_else(|_| path.to_path_buf());
        let name = target.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        let (digest, stamp) =
            (now.and_then(|now| now.digest), now.and_then(Reading::token).and_then(Token::stamp));
        let is_inode = |other: Option<&crate::sys::Stamp>| {
            other.zip(stamp).is_some_and(|(a, b)| a.is_same_file(b))
        };
        // Resolving every path would cost more than the write, so only likely ones are.
        let is_likely = |record: &Record| {
            record.subject.as_str().ends_with(name)
                || record.real.is_some()
                // An absence or a mix of versions has no digest or inode to go by.
                || (record.seen.token().is_none()
                    && (record.seen == Seen::Absent) == digest.is_none())
                || (digest.is_some() && record.seen.digest() == digest)
                || is_inode(record.seen.token().and_then(Token::stamp))
        };
        let is_same = |other: &Path| {
            is_inode(sys::stat(other).ok().map(|status| status.stamp).as_ref())
                || (stamp.is_none_or(|stamp| stamp.inode == 0)
                    && real_path(other)
                        .is_ok_and(|other| real_path(&path).is_ok_and(|real| real == other)))
        };
        let is_alias = |record: &Record| {
            record.subject == *subject
                || record
                    .subject
                    .as_path()
                    .is_some_and(|other| is_likely(record) && is_same(&root.locate(other)))
        };
        let found = self.select(|record| is_alias(record).then(|| record.clone()))?;
        found.into_iter().filter_map(|record| self.complete(record).transpose()).collect()
    }
}
