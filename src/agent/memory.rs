//! What an agent has been told, so that it hears of each change once.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

use super::Agent;
use crate::{Change, ChangeKind, Digest, Result, Subject, Verdict};

const NOTE: &str = "memory";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Memory {
    told: BTreeMap<Topic, Told>,
    /// Files as the agent's own commands left them. It has not seen these bytes, but they are its own.
    pub made: BTreeMap<Subject, Digest>,
    /// Files as they were when a read's text did not match them.
    pub doubted: BTreeMap<Subject, Digest>,
}

/// A subject, and the input that makes it stale if it is an output.
type Topic = (Option<Subject>, Option<Subject>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Told {
    /// A fingerprint of what the subject then held. A touch, or a read of part of the change, leaves it as it is.
    state: u64,
    /// Each changed run of lines, by its id and which of that id it is. The agent's own edits elsewhere leave them as they are.
    hunks: BTreeSet<(u64, usize)>,
}

impl Told {
    fn of(finding: &Verdict) -> Told {
        let Verdict::Drifted(change) = finding else {
            return Told { state: fingerprint(&finding.to_string()), hunks: BTreeSet::new() };
        };
        let state = match (change.kind(), change.digest()) {
            (ChangeKind::Superseded { now, .. }, _) => fingerprint(now),
            (_, Some(digest)) => fingerprint(&digest),
            (_, None) => fingerprint(&change.summary()),
        };
        // The same change in a second place is another change.
        let mut counts = BTreeMap::new();
        let number =
            |identity| (identity, *counts.entry(identity).and_modify(|n| *n += 1).or_default());
        Told { state, hunks: change.hunks().iter().map(|hunk| hunk.id).map(number).collect() }
    }
}

fn topic(finding: &Verdict) -> Topic {
    (finding.subject().cloned(), finding.chain().last().cloned())
}

impl Memory {
    pub fn was_told(&self, finding: &Verdict) -> bool {
        let now = Told::of(finding);
        self.told.get(&topic(finding)).is_some_and(|told| {
            told.state == now.state || (!now.hunks.is_empty() && now.hunks.is_subset(&told.hunks))
        })
    }

    pub fn tell(&mut self, finding: &Verdict) {
        // Lines that were never read are no change, and must not displace one.
        let is_change = |change: &Change| {
            !matches!(change.kind(), ChangeKind::Unseen { .. } | ChangeKind::NeverRead)
        };
        if !matches!(finding, Verdict::Drifted(change) if !is_change(change)) {
            self.told.insert(topic(finding), Told::of(finding));
        }
    }

    /// What is no longer among `findings` is news if it comes back.
    pub fn keep_only(&mut self, findings: &[Verdict], followed_manifest: bool) {
        let topics: BTreeSet<_> = findings.iter().map(topic).collect();
        self.told
            .retain(|topic, _| topics.contains(topic) || (topic.1.is_some() && !followed_manifest));
    }

    pub fn mentions(&self, subject: &Subject) -> bool {
        self.told.contains_key(&(Some(subject.clone()), None))
            || self.made.contains_key(subject)
            || self.doubted.contains_key(subject)
    }

    /// The agent has caught up with this subject.
    pub fn settle(&mut self, subject: &Subject) {
        self.told.remove(&(Some(subject.clone()), None));
        self.made.remove(subject);
        self.doubted.remove(subject);
    }
}

impl Agent {
    pub(super) fn memory(&self) -> Result<Memory> {
        Ok(self.notes.get(NOTE)?.unwrap_or_default())
    }

    /// Most events change nothing, and then take no write transaction.
    pub(super) fn remember(&self, change: impl Fn(&mut Memory)) -> Result<()> {
        let before = self.memory()?;
        let mut after = before.clone();
        change(&mut after);
        if after == before {
            return Ok(());
        }
        self.notes.amend(NOTE, |memory| change(memory.get_or_insert_default()))
    }
}

/// A value that hashes otherwise in another release is only told, or checked, once more.
pub(super) fn fingerprint(value: &(impl Hash + ?Sized)) -> u64 {
    let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.finish()
}
