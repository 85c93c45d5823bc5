//! What a write is expected to do, kept from the event before it to the one after. It holds no text.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::replace::{self, Found};
use super::{Chunk, Receipt, Write, patch};
use crate::agent::read::Sight;
use crate::agent::text::{self, BOM};
use crate::lines::{Edit, Edited, Splices};
use crate::reading::Reading;
use crate::record::Record;
use crate::{Digest, Result, Subject};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Plan {
    pub before: Option<Digest>,
    pub gist_before: Option<Digest>,
    /// The results that the edit may have, the likeliest first. None if its place is not known.
    pub outcomes: Vec<(Digest, Splices)>,
    /// No edit at all, which stands in when there are no outcomes.
    unplaced: Option<Splices>,
    gist_after: Option<Digest>,
    /// The client has a reason to pick other line ends, quotes or encoding than were typed.
    pub may_restyle: bool,
    /// Others had changed the file already.
    pub was_drifted: bool,
}

impl Plan {
    pub fn new(write: &Write, file: &Reading) -> Plan {
        let mut plan = Plan { before: file.digest(), ..Plan::default() };
        let Some(content) = file.content.as_deref() else { return plan };
        plan.gist_before = Some(text::gist(content));
        if write.whole_text().is_some() || matches!(write, Write::Delete { .. }) {
            return Plan { may_restyle: text::is_unusual(content), ..plan };
        }
        let wide = text::wide(content);
        let decoded = wide.as_ref().map_or(content, String::as_bytes);
        if let Some(Found { ways, is_loose }) = find(write, decoded) {
            let edits: Vec<_> = ways.iter().filter_map(|way| apply(decoded, way)).collect();
            plan.gist_after = edits.first().map(|edited| text::gist(&edited.content));
            plan.may_restyle = is_loose || text::is_unusual(content);
            if wide.is_none() {
                plan.outcomes = edits
                    .into_iter()
                    .map(|edited| (Digest::of(edited.content), edited.splices))
                    .collect();
            }
        }
        if plan.outcomes.is_empty() {
            plan.unplaced = Edited::new(content, &[]).map(|edited| edited.splices);
        }
        plan
    }

    /// The plan for an edit that has been made already, when there was no event before it.
    pub fn in_hindsight(write: &Write, sight: &Sight, receipt: &Receipt) -> Option<Plan> {
        /// The new text may occur in places where the edit did not put it.
        const MOST_GUESSES: usize = 16;
        let content = sight.now.content.as_deref()?;
        let plan = |before| Plan::new(write, &Reading::of(before, crate::Token::NONE));
        if let Some(original) = &receipt.original {
            let bom = if content.starts_with(BOM.as_bytes()) { BOM } else { "" };
            let original = [bom, original.trim_start_matches(BOM)].concat();
            return Some(plan(Edit::new(b"", original.as_bytes(), content).new.into_owned()));
        }
        let undo = find(&reversed(write)?, content)?.ways.swap_remove(0);
        let together =
            if matches!(write, Write::Edit { everywhere: false, .. }) { 1 } else { usize::MAX };
        let guesses =
            undo.chunks(together).take(MOST_GUESSES).filter_map(|undo| apply(content, undo));
        guesses.map(|before| plan(before.content)).find(|plan| {
            plan.outcomes.first().is_some_and(|(after, edit)| {
                let allows = |record: &Record| record.allows_edit(&sight.now, edit, false).is_ok();
                Some(*after) == sight.now.digest() && sight.known.iter().all(allows)
            })
        })
    }

    /// Whether every difference between the file before and `after` is the edit's own.
    pub fn explains(&self, after: &Reading, receipt: &Receipt) -> bool {
        if self.outcomes.iter().any(|(digest, _)| Some(*digest) == after.digest()) {
            return true;
        }
        let Some(now) = after.content.as_deref().map(text::gist) else { return false };
        let gist = |text: &Option<String>| text.as_ref().map(|text| text::gist(text.as_bytes()));
        match self.gist_after == Some(now) {
            true => self.may_restyle,
            false => {
                gist(&receipt.result) == Some(now) && gist(&receipt.original) == self.gist_before
            }
        }
    }

    /// `earlier` with the edit in it, and nothing else that `after` holds.
    pub fn advance(
        &self,
        subject: &Subject,
        earlier: &Record,
        after: &Reading,
        is_explained: bool,
    ) -> Result<Record> {
        let mut record = Record { subject: subject.clone(), ..earlier.clone() };
        let likeliest =
            self.outcomes.first().map(|(_, splices)| splices).or(self.unplaced.as_ref());
        let (Some(before), Some(likeliest)) = (self.before, likeliest) else { return Ok(record) };
        if is_explained && earlier.view().is_none() && earlier.seen.digest() == self.before {
            return Record::with_lines(subject, after);
        }
        let exact = self.outcomes.iter().find(|(digest, _)| Some(*digest) == after.digest());
        // A client that restyles may rewrite lines that the agent never saw.
        let saw_all = earlier.view().is_some_and(|view| view.unseen().is_empty());
        let restyled = after.content.as_deref().filter(|_| is_explained && exact.is_none());
        let restyled = restyled.and_then(|text| Splices::between(&likeliest.base, text, saw_all));
        let edit = exact.map(|(_, splices)| splices).or(restyled.as_ref()).unwrap_or(likeliest);
        record.take_edit(before, edit, after);
        Ok(record)
    }
}

fn find(write: &Write, content: &[u8]) -> Option<Found> {
    match write {
        Write::Edit { old, new, everywhere, .. } => replace::find(content, old, new, *everywhere),
        Write::Patch { chunks, .. } => {
            Some(Found { ways: vec![patch::locate(content, chunks)?], is_loose: false })
        }
        _ => None,
    }
}

fn apply(content: &[u8], replacements: &[(Range<usize>, Vec<u8>)]) -> Option<Edited> {
    let borrowed: Vec<_> =
        replacements.iter().map(|(place, new)| (place.clone(), &new[..])).collect();
    Edited::new(content, &borrowed)
}

fn reversed(write: &Write) -> Option<Write> {
    match write.clone() {
        Write::Edit { path, old, new, .. } => {
            Some(Write::Edit { path, old: new, new: old, everywhere: true })
        }
        Write::Patch { path, chunks, move_to } => Some(Write::Patch {
            path,
            chunks: chunks.iter().map(Chunk::reversed).collect(),
            move_to,
        }),
        _ => None,
    }
}
