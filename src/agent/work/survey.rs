//! Finding what is at risk, and bringing the ledger up to date with it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::content::{Content, MAX_TOTAL_BYTES, Stat};
use super::git::{Changed, Git};
use super::ledger::{Entry, Ledger, versions_of};
use super::marks::Lines;
use super::shares::{Share, Version, advance};
use super::{Key, Owner, Place};
use crate::{Digest, Error, Result};

/// How deep repositories may lie inside one another.
const MAX_NESTING: usize = 8;

/// What is at risk at one moment. The ledger has an entry for each key.
#[derive(Default)]
pub(in crate::agent) struct Survey {
    /// The project's repository, and then those inside it.
    pub(super) repositories: Vec<Repository>,
    pub(super) found: BTreeMap<Key, Found>,
    /// The last components of the tracked files that have been deleted, or moved.
    deleted: HashSet<OsString>,
    /// Why git could not say. Only the files that were asked for by name are then covered.
    pub failure: Option<Error>,
    /// Why it could not say of a repository inside the project. That leaves the others covered.
    pub(super) gap: Option<Error>,
}

pub(super) struct Repository {
    pub git: Git,
    pub head: Option<String>,
    pub stashes: Vec<String>,
}

#[derive(Default)]
pub(super) struct Found {
    /// An index into the repositories.
    pub repository: Option<usize>,
    base: Option<String>,
    blob: Option<String>,
    pub is_tracked: bool,
    pub is_ignored: bool,
    pub is_unmerged: bool,
}

impl Ledger {
    /// Asks git. `named` files are at risk too, unless git has them as they are.
    pub fn survey(&mut self, named: &[PathBuf]) -> Survey {
        let (mut survey, time) = (Survey::default(), self.now());
        let git = Git::around(&self.root, self.deadline);
        if let Some(git) = git.clone() {
            survey.failure = self.list(git, 0, &mut survey).err();
        }
        self.list_named(named, git.filter(|_| survey.failure.is_none()).as_ref(), &mut survey);
        let earlier = std::mem::take(&mut self.entries);
        if let Err(error) = self.attribute(&earlier, &survey) {
            survey.failure.get_or_insert(error);
        }
        survey.found.retain(|key, _| self.entries.contains_key(key));
        // Another conversation's reads may hold what git does not list.
        let top = survey.repositories.first().map(|first| first.git.folder.clone());
        for (key, entry) in earlier {
            let path = key.name.under(&self.root);
            let is_unlisted = top.as_ref().is_none_or(|top| !path.starts_with(top));
            if survey.failure.is_some() || (is_unlisted && path.exists()) {
                self.entries.entry(key).or_insert(entry);
            }
        }
        if survey.failure.is_none() {
            let stashes: Vec<_> = survey.repositories.iter().flat_map(|it| &it.stashes).collect();
            self.stashes.retain(|id, _| stashes.contains(&id));
            stashes.into_iter().for_each(|id| self.stashes.entry(id.clone()).or_default().1 = true);
            self.warned.retain(|name| survey.found.contains_key(&Key::in_tree(name.clone())));
            self.surveyed = (time, survey.repositories.first().and_then(|it| it.head.clone()));
        }
        survey
    }

    fn list(&self, git: Git, depth: usize, survey: &mut Survey) -> Result<()> {
        let (status, stashes) = (git.status()?, git.stashes()?);
        let repository = Some(survey.repositories.len());
        let mut add =
            |path: &Path, place, base: &Option<String>, blob: &Option<String>, is_tracked| {
                let (base, blob) = (base.clone(), blob.clone());
                let found = Found { repository, base, blob, is_tracked, ..Found::default() };
                if !self.is_state(path) {
                    let key = Key { name: self.name(path), place };
                    // After `git rm --cached` a file is listed twice, and the first has its base.
                    survey.found.entry(key).or_insert(found).is_tracked = is_tracked;
                }
            };
        for Changed { path, base, blob } in &status.tracked {
            add(path, Place::Tree, base, &None, true);
            if blob.is_some() {
                add(path, Place::Index, base, blob, true);
            }
        }
        let commits =
            status.nested.iter().map(|folder| folder.join(".git")).filter(|it| it.is_dir());
        for path in status.untracked.into_iter().chain(commits) {
            add(&path, Place::Tree, &None, &None, false);
        }
        for id in &stashes {
            let place = Place::Stash(id.clone());
            if self.stashes.get(id).is_some_and(|(_, has_entries)| *has_entries) {
                for (key, entry) in self.entries.iter().filter(|(key, _)| key.place == place) {
                    add(&key.name.under(&self.root), place.clone(), &entry.base, &entry.blob, true);
                }
                continue;
            }
            for Changed { path, base, blob } in
                git.stashed(id)?.iter().filter(|it| it.blob.is_some())
            {
                add(path, place.clone(), base, blob, true);
            }
        }
        for path in &status.unmerged {
            let found = survey.found.get_mut(&Key::in_tree(self.name(path)));
            found.into_iter().for_each(|found| found.is_unmerged = true);
        }
        let deleted = status.tracked.iter().filter(|changed| !changed.path.exists());
        survey
            .deleted
            .extend(deleted.filter_map(|changed| changed.path.file_name()).map(Into::into));
        survey.repositories.push(Repository { git: git.clone(), head: status.head, stashes });
        for folder in status.submodules.iter().chain(&status.nested) {
            if depth < MAX_NESTING && folder.join(".git").exists() {
                let failure = self.list(git.at(folder), depth + 1, survey).err();
                survey.gap = survey.gap.take().or(failure);
            }
        }
        Ok(())
    }

    fn is_state(&self, path: &Path) -> bool {
        self.folder.parent().is_some_and(|state| path.starts_with(state))
    }

    fn list_named(&self, named: &[PathBuf], git: Option<&Git>, survey: &mut Survey) {
        let followed = self.entries.iter().filter(|(_, entry)| entry.is_followed);
        let mut paths: Vec<_> = followed.map(|(key, _)| key.name.under(&self.root)).collect();
        paths.extend(named.iter().cloned());
        paths.retain(|path| !survey.found.contains_key(&Key::in_tree(self.name(path))));
        let mut by_repository = BTreeMap::<_, Vec<_>>::new();
        for path in paths {
            let around = Git::around(&path, self.deadline).map(|git| git.folder);
            by_repository.entry(around).or_default().push(path);
        }
        for (top, paths) in by_repository {
            let is_listed =
                git.zip(top.as_ref()).is_some_and(|(git, top)| top.starts_with(&git.folder));
            let around = top.map(|folder| Git { folder, deadline: self.deadline });
            let ignored = around.map(|git| git.ignored(&paths)).unwrap_or_default();
            for path in paths {
                let is_ignored = ignored.contains(&path);
                if is_ignored || !is_listed {
                    let found = Found { is_ignored, ..Found::default() };
                    survey.found.insert(Key::in_tree(self.name(&path)), found);
                }
            }
        }
    }

    /// Gives each thing that was found an entry.
    fn attribute(&mut self, earlier: &BTreeMap<Key, Entry>, survey: &Survey) -> Result<()> {
        let changed = self.carry_over(earlier, survey);
        let mut blobs = HashMap::new();
        for (index, repository) in survey.repositories.iter().enumerate() {
            let found = changed.iter().map(|(key, _)| &survey.found[*key]);
            let here = found.filter(|found| found.repository == Some(index));
            let ids = here.flat_map(|found| [&found.base, &found.blob]).flatten();
            blobs.extend(repository.git.blobs(ids.map(String::as_str).collect())?);
        }
        let is_gone = |key: &Key| key.place == Place::Tree && !key.name.under(&self.root).exists();
        let unlisted = earlier.iter().filter(|(key, _)| !self.entries.contains_key(*key));
        let moved: HashMap<Digest, &Entry> =
            unlisted.filter(|(key, _)| is_gone(key)).map(|(_, it)| (it.digest, it)).collect();
        let mut read = HashMap::<Owner, u64>::new();
        for entry in self.entries.values().filter(|entry| !entry.is_opaque) {
            *read.entry(entry.actor.clone()).or_default() += entry.stat.map_or(0, |stat| stat.size);
        }
        for (key, stat) in changed {
            let (found, path) = (&survey.found[key], key.name.under(&self.root));
            let at = stat.map_or_else(|| nearest_ctime(&path), |stat| stat.ctime);
            let owner = self.author(key, at, earlier.contains_key(key), survey);
            let from_disk;
            let content = match (stat, found.blob.as_ref().and_then(|id| blobs.get(id))) {
                (Some(stat), _) => {
                    let total = read.entry(owner.clone()).or_default();
                    let opaque = Content::opaque(&stat);
                    let known = earlier.get(key).or(moved.get(&opaque.digest).copied());
                    let is_past_limit = match known {
                        Some(known) if known.digest == opaque.digest => true,
                        Some(known) if !known.is_opaque => false,
                        _ => *total + stat.size > MAX_TOTAL_BYTES || self.deadline.left().is_none(),
                    };
                    from_disk = if is_past_limit { opaque } else { Content::read(&path, &stat) };
                    *total += from_disk.bytes.as_ref().map_or(0, |bytes| bytes.len() as u64);
                    &from_disk
                }
                (None, Some(blob)) => blob,
                (None, None) => continue,
            };
            let known = earlier.get(key).or(moved.get(&content.digest).copied());
            let is_same = known.is_some_and(|known| known.digest == content.digest);
            let mut entry = known.cloned().unwrap_or_else(|| Entry::new(None, content));
            if !(is_same && entry.history.is_empty() && entry.base == found.base) {
                let (lines, mut versions) = (content.lines(), std::mem::take(&mut entry.history));
                let sources = self.sources(key, earlier, &lines);
                if !is_same || versions.is_empty() {
                    entry.actor = if is_same { entry.actor } else { owner };
                    let is_rework = entry.actor.is_some() && stat.is_some();
                    versions.push(Version { owner: entry.actor.clone(), at, lines, is_rework });
                }
                let base = found.base.as_ref().and_then(|id| blobs.get(id));
                let base = base.map_or_else(|| Lines::of(b""), Content::lines);
                versions.iter().for_each(|next| advance(&mut entry.shares, next, &base, &sources));
            }
            (entry.stat, entry.digest) = (stat, content.digest);
            (entry.base, entry.blob) = (found.base.clone(), found.blob.clone());
            entry.is_opaque = content.bytes.is_none();
            entry.is_followed &= found.repository.is_none();
            self.entries.insert(key.clone(), entry);
        }
        Ok(())
    }

    /// Keeps the entries that still hold, and returns the other keys: files first, small ones first.
    fn carry_over<'a>(
        &mut self,
        earlier: &BTreeMap<Key, Entry>,
        survey: &'a Survey,
    ) -> Vec<(&'a Key, Option<Stat>)> {
        let mut changed = Vec::new();
        for (key, found) in &survey.found {
            let path = key.name.under(&self.root);
            let stat = found.blob.is_none().then(|| Stat::of(&path));
            let holds = |entry: &&Entry| {
                let is_same = match (entry.stat, stat.flatten()) {
                    (Some(was), Some(now)) if was.vouches_for(&now) => true,
                    (_, Some(now)) if entry.is_opaque => {
                        Content::opaque(&now).digest == entry.digest
                    }
                    (_, Some(now)) => Content::read(&path, &now).digest == entry.digest,
                    (_, None) => entry.blob == found.blob,
                };
                is_same && entry.history.is_empty() && entry.base == found.base
            };
            if stat == Some(None) {
                continue;
            }
            match earlier.get(key).filter(holds) {
                Some(entry) => {
                    self.entries
                        .insert(key.clone(), Entry { stat: stat.flatten(), ..entry.clone() });
                }
                None => changed.push((key, stat.flatten())),
            }
        }
        changed.sort_by_key(|(key, stat)| {
            (stat.is_none(), !survey.found[*key].is_tracked, stat.map(|stat| stat.size))
        });
        changed
    }

    /// Whose doing a version is, as far as its lines are nobody's yet.
    fn author(&self, key: &Key, at: i64, was_at_risk: bool, survey: &Survey) -> Owner {
        if let Place::Stash(id) = &key.place {
            return self.stashes.get(id).and_then(|(owner, _)| owner.clone());
        }
        let in_tree = self.entries.get(&Key::in_tree(key.name.clone()));
        if let Some(file) = in_tree.filter(|_| key.place == Place::Index) {
            return file.actor.clone();
        }
        let (surveyed, head) = &self.surveyed;
        if was_at_risk || at > *surveyed {
            return self.actor(at);
        }
        // It was not at risk and has not been touched, so either HEAD or its folder has moved.
        let has_head_moved = survey.repositories.first().is_some_and(|first| first.head != *head);
        let path = key.name.under(&self.root);
        let has_left = path.file_name().is_some_and(|name| survey.deleted.contains(name));
        let mover =
            |folder: &Path| self.actor(Some(nearest_ctime(folder)).filter(|it| it > surveyed)?);
        match &self.head_move {
            Some((who, time))
                if has_head_moved && time > surveyed && survey.found[key].is_tracked =>
            {
                Some(who.clone())
            }
            _ if has_left => path.ancestors().take_while(|it| *it != self.root).find_map(mover),
            _ => self.actor(at),
        }
    }

    /// The work that a version of this file may have got back: from its index, a stash or a copy.
    fn sources(&self, key: &Key, earlier: &BTreeMap<Key, Entry>, lines: &Lines) -> Vec<Share> {
        let others = versions_of(&self.entries, &key.name).chain(versions_of(earlier, &key.name));
        let mut sources: Vec<_> = others.flat_map(|(_, entry)| entry.shares.clone()).collect();
        let lost = self.lost.iter().filter(|(name, ..)| *name == key.name).flat_map(|it| &it.2);
        sources.extend(lost.filter(|share| share.marks.iter().all(|it| lines.holds(*it))).cloned());
        sources
    }
}

/// Of the file, or of the folder that it was deleted from.
fn nearest_ctime(path: &Path) -> i64 {
    let nearest = path.ancestors().find_map(|path| crate::sys::stat(path).ok());
    nearest.map_or(0, |status| status.stamp.ctime)
}
