//! Where swaps are known to be safe.

use std::collections::BTreeMap;
use std::sync::{PoisonError, RwLock};

use crate::sources::Preconditions;
use crate::{Error, ErrorKind, Result, Subject};

/// By prefix. The longest one that covers a name decides.
#[derive(Debug, Default)]
pub(crate) struct Declared(RwLock<BTreeMap<String, Preconditions>>);

impl Declared {
    pub fn insert(&self, prefix: &str, preconditions: Preconditions) {
        let mut declared = self.0.write().unwrap_or_else(PoisonError::into_inner);
        declared.insert(prefix.to_owned(), preconditions);
    }

    /// Fails unless the swap's precondition is enforced at `name`, the subject's one spelling.
    pub fn require(&self, subject: &Subject, name: &str, exists: bool, stays: bool) -> Result<()> {
        let declared = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let known = declared.iter().rfind(|(prefix, _)| covers(prefix, name));
        let known = known.map_or(Preconditions::NONE, |(_, known)| *known);
        let (holds, what) = match (exists, stays) {
            (_, false) => (known.remove, "remove (If-Match on DELETE)"),
            (true, true) => (known.replace, "replace (If-Match on PUT)"),
            (false, true) => (known.create, "create (If-None-Match on PUT)"),
        };
        if holds {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::Unenforced,
            format_args!(
                "{subject} was not written: its server is not known to enforce the precondition \
                 for {what}, so an update could be lost. Test it with `drift-witness probe \
                 {subject}`, or declare that it does with `enforces`"
            ),
        ))
    }
}

/// By whole segments, so that `s3://logs` says nothing of `s3://logs-old`.
fn covers(prefix: &str, name: &str) -> bool {
    name.strip_prefix(prefix).is_some_and(|rest| {
        prefix.ends_with(['/', ':']) || rest.is_empty() || rest.starts_with(['/', '?'])
    })
}
