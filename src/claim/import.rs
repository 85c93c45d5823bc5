//! Taking in the claims of a store that format 1 left in a work tree.
//!
//! A process of that release may still hold a claim, and renews and releases it there. So the
//! store is read again before each look, for as long as it exists.

use std::sync::Arc;

use camino::Utf8Path;

use super::entry::{ClaimState, Entry, FactKind, Grant};
use super::local::Local;
use super::lock::LockFiles;
use super::registry::Registry;
use crate::store::Store;
use crate::{Error, Result, sys};

impl Local {
    /// Brings the claims of the state folder `former` up to date here, and says whether a
    /// running process still holds one there.
    pub fn import(&self, former: &Utf8Path) -> Result<bool> {
        let old = Local::of_state(former);
        self.merge_all(&old, old.entries()?)
    }

    /// As [`Local::import`] for each former store. One that cannot be read serves no holder either.
    pub(super) fn import_all(&self) -> Result<()> {
        for old in (self.former)().iter().map(|former| Local::of_state(former)) {
            if let Ok(entries) = old.entries() {
                self.merge_all(&old, entries)?;
            }
        }
        Ok(())
    }

    /// Whether a process that is running holds any of these claims.
    pub fn has_running_holder(&self) -> Result<bool> {
        Ok(self.entries()?.iter().any(|(_, entry)| self.is_held_by_process(entry)))
    }

    fn of_state(folder: &Utf8Path) -> Local {
        Local::new(Arc::new(Store::new(folder.as_std_path())), folder.join("claims"))
    }

    fn merge_all(&self, old: &Local, entries: Vec<(String, Entry)>) -> Result<bool> {
        let mut is_in_use = false;
        for (name, theirs) in entries {
            let merged = |body: &Option<Vec<u8>>| {
                let before = Entry::decode(&name, body.as_deref())?;
                let mut entry = before.clone();
                self.merge(&mut entry, old, &theirs);
                Ok::<_, Error>((entry != before, entry))
            };
            let (has_changed, mut entry) = merged(&self.notes().get(&name)?)?;
            if let Some(grant) = theirs.grant.as_ref().filter(|grant| old.needs(&entry, grant)) {
                let files = |local: &Local| LockFiles::new(local.locks.as_std_path(), &grant.nonce);
                files(self).link_to(&files(old))?;
                is_in_use |= old.is_held_by_process(&theirs);
            }
            if has_changed {
                self.notes().amend(&name, |body| {
                    entry = merged(body)?.1;
                    entry.encode().map(|encoded| *body = Some(encoded))
                })??;
            }
        }
        Ok(is_in_use)
    }

    /// Whether `grant`, which is on record here, stands in `entry` or has yet to be taken into it.
    fn needs(&self, entry: &Entry, grant: &Grant) -> bool {
        entry.imported.get(self.locks.as_str()) != Some(&grant.nonce)
            || entry.grant.as_ref().is_some_and(|current| current.nonce == grant.nonce)
    }

    fn merge(&self, entry: &mut Entry, old: &Local, theirs: &Entry) {
        let imported = entry.imported.get(old.locks.as_str()).cloned();
        let was_imported = |grant: &Grant| Some(&grant.nonce) == imported.as_ref();
        entry.fence = entry.fence.max(theirs.fence);
        if let Some(current) = entry.grant.take_if(|current| was_imported(current)) {
            let still = theirs.grant.clone().filter(was_imported);
            // Either release may have renewed it.
            entry.grant =
                still.map(|it| if it.expires() > current.expires() { it } else { current });
        }
        // Two worktrees may each have granted it. The second grant waits for the first to end.
        let is_next = entry.grant.is_none() || (old.is_held(theirs) && !self.is_held(entry));
        if let Some(grant) = theirs.grant.as_ref().filter(|grant| is_next && !was_imported(grant)) {
            entry.end(Some((FactKind::TakenOver, "another worktree had granted the claim")));
            entry.imported.insert(old.locks.to_string(), grant.nonce.clone());
            entry.grant = Some(grant.clone());
        }
        theirs.facts.iter().for_each(|fact| entry.add_fact(fact.clone()));
    }

    fn is_held(&self, entry: &Entry) -> bool {
        let state = Registry::local(self.clone()).assess("", entry).state;
        matches!(state, ClaimState::Held | ClaimState::Unknown)
    }

    /// The process id is no evidence of life, and here only tells a lease that is being renewed
    /// from one that a command took and left.
    fn is_held_by_process(&self, entry: &Entry) -> bool {
        let is_left =
            |grant: &Grant| grant.expires().is_some() && !sys::is_running(grant.holder.pid);
        self.is_held(entry) && !entry.grant.as_ref().is_some_and(is_left)
    }
}
