//! Playing a command's steps against the ledger, to see whose work it names and would destroy.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::content::Kind;
use super::git::Git;
use super::ledger::{Entry, Ledger, versions_of};
use super::marks::is_damaged;
use super::report::describe;
use super::shares::Share;
use super::targets::{removed, replaces, transfers};
use super::{Key, Place, Survey, expand};
use crate::agent::shell::{Effect, GitStep, Pathspecs};
use crate::util::Printable;

/// Each is a sentence, under a topic that stays the same while the content changes.
#[derive(Default)]
pub(in crate::agent) struct Threats {
    /// Someone else's work that would be destroyed.
    pub destroyed: BTreeMap<PathBuf, String>,
    /// Other conversations' changes that a commit would take in.
    pub committed: BTreeMap<PathBuf, String>,
    /// Files that an earlier step puts in a safe place.
    pub saved: BTreeSet<PathBuf>,
    /// Files that it says that it discards, whoever's they are.
    pub named: BTreeSet<PathBuf>,
}

pub(super) struct Play<'a> {
    pub ledger: &'a Ledger,
    survey: &'a Survey,
    pub scope: &'a str,
    /// What is still where it was.
    left: BTreeMap<Key, &'a Entry>,
    /// What each stash made by an earlier step holds, the newest last.
    new_stashes: Vec<Vec<(Key, &'a Entry)>>,
    /// Files that an earlier step has staged.
    staged: BTreeSet<Key>,
    pub threats: Threats,
}

impl Ledger {
    /// What the steps of a command, started in `folder`, would do to the work of others than `scope`.
    pub fn threats(
        &self,
        survey: &Survey,
        scope: &str,
        folder: &Path,
        effects: &[Effect],
    ) -> Threats {
        if effects.is_empty() {
            return Threats::default();
        }
        let mut play = Play {
            ledger: self,
            survey,
            scope,
            left: survey.found.keys().map(|key| (key.clone(), &self.entries[key])).collect(),
            new_stashes: Vec::new(),
            staged: BTreeSet::new(),
            threats: Threats::default(),
        };
        effects.iter().for_each(|effect| play.step(folder, effect));
        play.threats
    }
}

impl<'a> Play<'a> {
    fn step(&mut self, folder: &Path, effect: &Effect) {
        match effect {
            Effect::Remove { .. } => {
                let paths = BTreeSet::from_iter(removed(folder, effect));
                self.destroy(
                    self.files(|path| path.ancestors().any(|it| paths.contains(it))),
                    false,
                );
                let git = self.survey.repositories.first().map(|it| it.git.folder.join(".git"));
                let kept = [
                    (git, "the repository, with its commits and stashes"),
                    (
                        Some(self.ledger.folder.clone()),
                        "the copies that lost work is put back from",
                    ),
                ];
                for (path, what) in kept {
                    if let Some(path) =
                        path.filter(|path| path.ancestors().any(|it| paths.contains(it)))
                    {
                        let text = format!(
                            "{}: {what}",
                            Printable(self.ledger.name(&path).path().display())
                        );
                        self.threats.destroyed.insert(path, text);
                        break;
                    }
                }
            }
            Effect::Replace(word) => {
                let paths = expand(folder, word, true);
                self.destroy(self.files(|path| paths.iter().any(|it| it == path)), false);
            }
            Effect::Transfer { clobbers, .. } => {
                let pairs = transfers(folder, effect);
                if *clobbers {
                    self.destroy(self.files(|path| replaces(&pairs, path)), false);
                }
                let sources: BTreeSet<_> = pairs.iter().map(|(from, _)| from.as_path()).collect();
                self.save(&self.files(|path| path.ancestors().any(|it| sources.contains(it))));
            }
            Effect::Append(_) => {}
            Effect::Git { folder: within, step } => {
                if let Ok(folder) = folder.join(within).canonicalize() {
                    self.git(&Git { folder, deadline: self.ledger.deadline }, step);
                }
            }
        }
    }

    fn git(&mut self, git: &Git, step: &GitStep) {
        let top = Git::around(&git.folder, git.deadline).map(|top| top.folder);
        let repositories = &self.survey.repositories;
        let index = repositories.iter().position(|it| Some(&it.git.folder) == top.as_ref());
        match step {
            GitStep::ForcePush { remote, refspecs } => {
                self.force_push(git, remote.as_deref(), refspecs)
            }
            GitStep::RemoveWorktree(path) => self.remove_worktree(&git.at(Path::new(path))),
            GitStep::Clean { options, paths } => {
                let doomed = self.clean(git, options, paths);
                let is_doomed = |path: &Path| path.ancestors().any(|it| doomed.contains(it));
                let mut keys = self.files(is_doomed);
                keys.retain(|key| !self.staged.contains(key) && !self.survey.found[key].is_ignored);
                self.destroy(keys, true);
            }
            _ => index.into_iter().for_each(|index| self.git_in(git, index, step)),
        }
    }

    fn git_in(&mut self, git: &Git, repository: usize, step: &GitStep) {
        let stashes = &self.survey.repositories[repository].stashes;
        match step {
            GitStep::Discard { tree, index, revision, paths } => {
                let (revision, paths) = super::dry_run::revision_and_paths(git, revision, paths);
                let mut keys = self.matching(git, repository, &paths);
                let replaced = self.untracked_in(git, revision.as_deref(), &keys);
                keys.retain(|key| match key.place {
                    Place::Tree => *tree && (self.is_tracked(key) || replaced.contains(key)),
                    _ => index.unwrap_or(revision.is_some()),
                });
                self.destroy(keys, true);
            }
            GitStep::AbortMerge => {
                let mut keys = self.matching(git, repository, &Pathspecs::All);
                keys.retain(|key| self.is_as_staged(key) || self.survey.found[key].is_unmerged);
                self.destroy(keys, true);
            }
            GitStep::Add { paths, takes_untracked } => {
                let mut keys = self.matching(git, repository, paths);
                keys.retain(|key| {
                    key.place == Place::Tree && (*takes_untracked || self.is_tracked(key))
                });
                self.staged.extend(keys);
            }
            GitStep::Commit { paths } => {
                let mut keys = match paths {
                    Some(paths) => self.matching(git, repository, paths),
                    None => self.matching(git, repository, &Pathspecs::All),
                };
                keys.retain(|key| match (&key.place, paths) {
                    (Place::Tree, None) => self.staged.contains(key) || self.is_as_staged(key),
                    _ => self.is_tracked(key),
                });
                self.commit(&keys);
            }
            GitStep::Stash { paths, takes_untracked } => {
                let mut keys = self.matching(git, repository, paths);
                keys.retain(|key| *takes_untracked || self.is_tracked(key));
                let stashed: Vec<_> =
                    keys.iter().map(|key| (key.clone(), self.left[key])).collect();
                self.save(&keys);
                self.new_stashes.extend(Some(stashed).filter(|stashed| !stashed.is_empty()));
            }
            GitStep::Unstash { number, applies, drops } => {
                let depth = self.new_stashes.len();
                if let Some(at) = depth.checked_sub(number + 1) {
                    let stashed = self.new_stashes[at].clone();
                    let keys = stashed.iter().map(|(key, _)| key.clone()).collect();
                    self.left.extend(stashed);
                    self.new_stashes.drain(at..at + usize::from(*drops || *applies));
                    if !*applies {
                        self.destroy(keys, true);
                    }
                    return;
                }
                let keys = self
                    .in_stashes(stashes.get(number - depth..=number - depth).unwrap_or_default());
                if *applies { self.save(&keys) } else { self.destroy(keys, true) }
            }
            GitStep::ClearStashes => self.destroy(self.in_stashes(stashes), true),
            _ => {}
        }
    }

    fn path(&self, key: &Key) -> PathBuf {
        key.name.under(&self.ledger.root)
    }

    /// Whether git lists this file, which is then not ignored.
    pub fn is_listed(&self, path: &Path) -> bool {
        let found = self.survey.found.get(&Key::in_tree(self.ledger.name(path)));
        found.is_some_and(|found| !found.is_ignored)
    }

    fn is_tracked(&self, key: &Key) -> bool {
        self.survey.found[key].is_tracked || self.staged.contains(key)
    }

    fn is_as_staged(&self, key: &Key) -> bool {
        let staged = self.left.get(&Key { name: key.name.clone(), place: Place::Index });
        staged.is_some_and(|staged| staged.digest == self.left[key].digest)
    }

    fn files(&self, is_wanted: impl Fn(&Path) -> bool) -> Vec<Key> {
        let files = self.left.keys().filter(|key| key.place == Place::Tree);
        files.filter(|key| is_wanted(&self.path(key))).cloned().collect()
    }

    fn in_stashes(&self, ids: &[String]) -> Vec<Key> {
        let is_in = |key: &&Key| matches!(&key.place, Place::Stash { id, .. } if ids.contains(id));
        self.left.keys().filter(is_in).cloned().collect()
    }

    /// The files and staged versions of one repository that pathspecs match.
    fn matching(&self, git: &Git, repository: usize, paths: &Pathspecs) -> Vec<Key> {
        let is_here = |key: &&Key| {
            !matches!(key.place, Place::Stash { .. })
                && self.survey.found[*key].repository == Some(repository)
        };
        let mut keys: Vec<_> = self.left.keys().filter(is_here).cloned().collect();
        let has_others =
            |key: &Key| self.left[key].shares.iter().any(|it| it.is_foreign_to(self.scope));
        if let Pathspecs::These(words) = paths {
            let is_needed = keys.iter().any(has_others);
            let matches =
                if is_needed { super::dry_run::matches(git, words) } else { BTreeSet::new() };
            keys.retain(|key| matches.contains(&self.path(key)));
        }
        keys
    }

    /// The untracked files among `keys` that `revision` has a version of.
    fn untracked_in(&self, git: &Git, revision: Option<&str>, keys: &[Key]) -> BTreeSet<Key> {
        let (Some(revision), Some(top)) = (revision, Git::around(&git.folder, git.deadline)) else {
            return BTreeSet::new();
        };
        let untracked: Vec<_> = keys.iter().filter(|key| !self.is_tracked(key)).collect();
        let names: Vec<_> =
            untracked.iter().map(|key| top.blob_name(revision, &self.path(key))).collect();
        let found = untracked.into_iter().zip(top.find_blobs(&names).unwrap_or_default());
        found.filter_map(|(key, blob)| blob.map(|_| key.clone())).collect()
    }

    fn save(&mut self, keys: &[Key]) {
        for key in keys {
            self.left.remove(key);
            self.threats.saved.insert(self.path(key));
        }
    }

    fn commit(&mut self, keys: &[Key]) {
        for key in keys {
            let is_anothers =
                |share: &&Share| share.owner.is_some() && share.is_foreign_to(self.scope);
            if let Some(share) = self.left[key].shares.iter().find(is_anothers) {
                let text = describe(key, Kind::File(0), &share.owner);
                self.threats.committed.insert(self.path(key), text);
            }
        }
        self.save(keys);
    }

    /// Work that is only in these is destroyed. Unless `even_if_seen`, having seen it is a licence.
    fn destroy(&mut self, keys: Vec<Key>, even_if_seen: bool) {
        let gone: Vec<_> = keys.iter().filter_map(|key| self.left.remove_entry(key)).collect();
        for (key, entry) in gone {
            self.threats.named.insert(self.path(&key));
            let is_kept = |mark| {
                let mut others = versions_of(&self.left, &key.name).flat_map(|(_, it)| &it.shares);
                others.any(|share| share.has(mark))
            };
            let is_lost = |share: &&Share| {
                share.is_foreign_to(self.scope)
                    && (even_if_seen || !share.seen_by.contains(self.scope))
                    && is_damaged(&share.marks, is_kept)
            };
            // A conversation can be named, which says more.
            let Some(share) = entry.shares.iter().filter(is_lost).max_by_key(|it| &it.owner) else {
                continue;
            };
            let mut text =
                describe(&key, entry.stat.map_or(Kind::File(0), |it| it.kind), &share.owner);
            if !even_if_seen {
                text += ", which has not been read in full";
            }
            self.threats.destroyed.entry(self.path(&key)).or_insert(text);
        }
    }
}
