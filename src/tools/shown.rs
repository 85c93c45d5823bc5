//! What the model was shown, and the versions that prove it.

use std::sync::Arc;

use crate::evidence::Record;
use crate::read_set::storage::Memory;
use crate::{Batch, Edit, FileChange, ReadSet, Result, Snapshot, Subject};

/// The lines that the tools have shown, which alone license a write.
///
/// The host's set has them too, but also has whatever the host reads, as in a search of its own.
#[derive(Clone)]
pub(super) struct Shown(ReadSet);

impl Shown {
    pub fn resumed_from(reads: &ReadSet) -> Result<Shown> {
        let shown = ReadSet::over(Arc::new(Memory::default()), reads.sources.clone());
        for record in reads.records()?.into_iter().filter(|record| record.view().is_some()) {
            shown.put(Record { required: false, ..record }, |_, record| record)?;
        }
        Ok(Shown(shown))
    }

    pub fn snapshot(&self, subject: &Subject) -> Result<Snapshot> {
        self.0.snapshot(subject)
    }

    pub fn forget(&self, subject: &Subject) -> Result<()> {
        self.0.forget(subject).map(drop)
    }

    /// Passes if what was shown allows the batch, or if `reads` knows no more and so will say the same.
    pub fn require_allowed(&self, batch: &Batch, files: &[Subject], reads: &ReadSet) -> Result<()> {
        for file in files {
            let (shown, read) = (self.0.storage.get(file)?, reads.storage.get(file)?);
            let is_same = shown.zip(read).is_some_and(|(shown, read)| {
                (shown.seen.digest(), shown.view()) == (read.seen.digest(), read.view())
            });
            if !is_same {
                return self.0.dry_run(batch).map(drop);
            }
        }
        Ok(())
    }

    /// Takes in the model's own write through `reads`, and returns the file as it then is.
    pub fn take_in(&self, change: &FileChange, reads: &ReadSet) -> Result<Snapshot> {
        let mut file = self.snapshot(&change.subject)?;
        file.add_aliases_of(reads)?;
        let mut source = change.moved_from.as_ref().map(|from| self.snapshot(from)).transpose()?;
        let before = change.before.as_ref().map(|before| before.bytes.as_deref());
        let after = change.after.as_ref().map(|after| after.bytes.as_deref());
        match (before, after) {
            (_, None) => file.accept_absence()?,
            (None, Some(Some(after))) => file.accept_version(after, ..)?,
            (Some(Some(before)), Some(Some(after)))
                if let Some(edit) = Edit::between(before, after) =>
            {
                file.accept_edit(&edit, source.as_ref())?
            }
            _ => self.forget(&change.subject)?,
        }
        source.as_mut().map(Snapshot::accept_absence).transpose()?;
        Ok(file)
    }
}

/// The version of a file as it now is, for a model that knows of it what `file` does.
///
/// It changes when the last line has been shown, so a version from an earlier part licenses no
/// write that was composed before the rest arrived.
pub(super) fn version(file: &Snapshot) -> Option<String> {
    let mut hasher = blake3::Hasher::new_derive_key("drift-witness tool version");
    hasher.update(file.digest()?.as_bytes());
    hasher.update(&[u8::from(file.against_overwrite().is_none())]);
    // With the real name, a copy has a version of its own and an alias does not.
    hasher.update(file.real_name().as_str().as_bytes());
    Some(format!("v{}", hex::encode(&hasher.finalize().as_bytes()[..4])))
}

/// Whether the text could be a version, and is not a filler such as `new`.
pub(super) fn is_version(text: &str) -> bool {
    text.strip_prefix('v').is_some_and(|digits| digits.len() == 8 && hex::decode(digits).is_ok())
}
