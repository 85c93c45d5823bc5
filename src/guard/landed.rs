//! What a write has done, and what its writer knows afterwards.

use std::path::PathBuf;

use super::draft::Slot;
use crate::evidence::{Observation, Reading, Record, Token};
use crate::lines::Splices;
use crate::sources::file::Spool;
use crate::verdict::HeldBy;
use crate::{Change, Digest, Result, Subject};

/// A batch that is done.
#[derive(Default)]
pub(crate) struct Done {
    /// The names that have changed, in the order in which the steps first touched them.
    pub names: Vec<Landed>,
    /// The folders that were made, each before those in it.
    pub folders: Vec<PathBuf>,
}

/// What a write has done to one name.
pub(crate) struct Landed {
    pub subject: Subject,
    pub known: Vec<Record>,
    pub before: Reading,
    pub after: Reading,
    /// The position of the name whose file this now has, if that is another.
    pub moved_from: Option<usize>,
    /// What the writer knew of that file.
    inherited: Option<Record>,
    /// `None` if the writer gave all the content, or removed it.
    edits: Option<Vec<(Digest, Splices)>>,
}

impl Landed {
    /// `slots` are those that have changed, and an origin is a position among them.
    pub(super) fn of(mut slots: Vec<Slot<'_>>, tokens: Vec<Token>) -> Vec<Landed> {
        let mut results = Vec::with_capacity(slots.len());
        for (index, token) in tokens.into_iter().enumerate() {
            let Some(file) = slots[index].file.take() else {
                results.push((Reading::unread(Observation::Absent), None, None, None));
                continue;
            };
            let origin = &slots[file.origin.unwrap_or(index)];
            let after = match (file.spool, file.content) {
                (Some(&Spool { digest, len, .. }), _) => Reading {
                    found: Observation::Content(token),
                    digest: Some(digest),
                    content: None,
                    len,
                },
                (None, Some(content)) => Reading::of(content, token),
                (None, None) => {
                    let content = origin.before.content.clone();
                    Reading { found: Observation::Content(token), content, ..origin.before }
                }
            };
            let moved_from = file.origin.filter(|origin| *origin != index);
            let own = origin.known.iter().find(|record| record.subject == origin.subject);
            // From its new place, or after the other steps, a symlink may lead to other bytes.
            let is_carried = moved_from.is_some() && !origin.is_link();
            let inherited = own.or(origin.known.first()).filter(|_| is_carried).cloned();
            results.push((after, moved_from, inherited, file.edits));
        }
        let landed = |(slot, (after, moved_from, inherited, edits)): (Slot<'_>, _)| {
            let Slot { subject, known, before, .. } = slot;
            Landed { subject, known, before, after, moved_from, inherited, edits }
        };
        slots.into_iter().zip(results).map(landed).collect()
    }

    /// Whether the writer has seen nothing of what the name now holds, as after moving an unread file.
    pub fn is_unread(&self) -> bool {
        let has_record = match self.moved_from {
            Some(_) => self.inherited.is_some(),
            None => !self.known.is_empty(),
        };
        self.edits.is_some() && !has_record
    }

    /// The writer's record of `subject` from now on. An edit vouches only for its own lines.
    pub fn advance(&self, subject: &Subject, earlier: Option<Record>) -> Result<Record> {
        let earlier = self.inherited.as_ref().map(|record| record.renamed(subject)).or(earlier);
        let (Some(mut record), Some(edits)) = (earlier, &self.edits) else {
            return Record::with_lines(subject, &self.after);
        };
        edits.iter().for_each(|(before, edit)| record.take_edit(*before, edit, &self.after));
        Ok(record)
    }

    /// What others have changed beside the edit, for a writer whose record is now `next`.
    pub fn notice(&self, next: &Record, held_by: HeldBy) -> Option<Change> {
        let mut notice = next.drift(&self.after)?;
        (notice.is_notice, notice.held_by) = (true, held_by);
        Some(notice)
    }
}
