//! Looking for work that has left its place: in other files, the index, new commits and stashes.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use memchr::memmem;

use super::content::{Content, Stat};
use super::ledger::Ledger;
use super::marks::{Lines, Mark, is_damaged, line_hash, spaced, squeezed, words};
use super::shares::{Share, take_in};
use super::{Key, Name, Place, Running, Survey};
use crate::util::split_lines;

/// The most bytes to scan for lines that have been wrapped anew.
const MAX_SCAN: usize = 1 << 28;
/// Of new commits, and of the other files that they change.
const MAX_COMMITS: &str = "--max-count=200";
const MAX_COMMITTED_FILES: usize = 2000;

pub(super) struct Text {
    pub content: Content,
    pub lines: Lines,
}

impl Text {
    pub fn new(content: Content) -> Text {
        Text { lines: content.lines(), content }
    }
}

/// A watched version whose place holds something else now.
pub(super) struct Suspect {
    /// Among the watched.
    pub index: usize,
    pub was: Content,
    /// The file at its path now.
    pub now: Option<Stat>,
    /// Each share, with those of its marks that have not been found.
    missing: Vec<(Share, BTreeSet<Mark>)>,
}

impl Suspect {
    pub fn new(index: usize, was: Content, shares: &[Share], now: Option<Stat>) -> Suspect {
        let all_missing = |share: &Share| (share.clone(), share.marks.iter().copied().collect());
        Suspect { index, was, now, missing: shares.iter().map(all_missing).collect() }
    }

    pub fn damaged(&self) -> Vec<Share> {
        let is_short = |(share, missing): &&(Share, BTreeSet<Mark>)| {
            is_damaged(&share.marks, |mark| !missing.contains(&mark))
        };
        self.missing.iter().filter(is_short).map(|(share, _)| share.clone()).collect()
    }

    /// Strikes off the marks that `text` has, or all of them if it is known to `have_all`.
    pub fn look_in(&mut self, text: &Text, have_all: bool) {
        let both = self.was.bytes.as_deref().zip(text.content.bytes.as_deref());
        let is_plain = |bytes: &[u8]| memchr::memchr(0, bytes).is_none();
        let plain = both.filter(|(was, now)| is_plain(was) && is_plain(now));
        let is_same = have_all
            || text.content.digest == self.was.digest
            || plain.is_some_and(|(was, now)| squeezed(was) == squeezed(now));
        let is_extended = both.is_some_and(|(was, now)| !was.is_empty() && now.starts_with(was));
        let is_found = |mark: &Mark| {
            is_same
                || text.lines.holds(*mark)
                || (is_extended && !matches!(mark, Mark::Removed(..)))
        };
        self.missing.iter_mut().for_each(|(_, missing)| missing.retain(|mark| !is_found(mark)));
        let Some((was, now)) = plain else { return };
        let lines = self.missing_lines();
        if lines.is_empty() || lines.len() * (was.len() + now.len()) > MAX_SCAN {
            return;
        }
        let (was, now) = (spaced(was), spaced(now));
        let is_rewrapped = |line: &[u8]| {
            let line = spaced(line);
            memmem::find_iter(&now, &line).count() >= memmem::find_iter(&was, &line).count()
        };
        let rewrapped = lines.into_iter().filter(|(_, line)| is_rewrapped(line));
        let rewrapped: HashSet<_> = rewrapped.map(|(hash, _)| hash).collect();
        for (_, missing) in &mut self.missing {
            missing
                .retain(|mark| !matches!(mark, Mark::Added(line, _) if rewrapped.contains(line)));
        }
    }

    fn missing_lines(&self) -> HashMap<u32, &[u8]> {
        let marks = self.missing.iter().flat_map(|(_, missing)| missing);
        let added = |mark: &Mark| if let Mark::Added(line, _) = mark { Some(*line) } else { None };
        let hashes: HashSet<_> = marks.filter_map(added).collect();
        let lines = split_lines(self.was.bytes.as_deref().unwrap_or_default());
        let hashed = lines.filter_map(|line| Some((line_hash(line)?, line)));
        hashed.filter(|(hash, _)| hashes.contains(hash)).collect()
    }

    /// Whether `text` is this file reworked, and not another in its place.
    pub fn resembles(&self, text: &Text) -> bool {
        let now: HashSet<_> = words(text.content.bytes.as_deref().unwrap_or_default()).collect();
        let was = words(self.was.bytes.as_deref().unwrap_or_default());
        let (kept, gone): (Vec<_>, Vec<_>) = was.partition(|word| now.contains(word));
        !kept.is_empty() && kept.len() >= gone.len()
    }

    /// Whether a file of another name has this one in it. A line or two that they share is chance.
    fn has_moved_into(&self, was: &Lines, text: &Text) -> bool {
        let Some((bytes, now)) = self.was.bytes.as_ref().zip(text.content.bytes.as_ref()) else {
            return false;
        };
        let is_like = was.has_any() && text.lines.takes_in(was);
        is_like || (!bytes.is_empty() && now.starts_with(bytes))
    }
}

/// A version that may hold missing work. One with a key is itself at risk.
struct Candidate {
    name: Name,
    key: Option<Key>,
    text: Text,
}

/// Strikes off what is found elsewhere, and has the ledger follow it there.
pub(super) fn search(ledger: &mut Ledger, running: &Running, suspects: &mut [Suspect]) {
    let name_of = |suspect: &Suspect| &running.watched[suspect.index].key.name;
    let names: BTreeSet<_> = suspects.iter().map(name_of).collect();
    let survey = ledger.survey(&destinations(ledger, running, &names));
    let twins = survey.found.keys().map(|key| (ledger.entries[key].digest, key));
    let twins: HashMap<_, _> = twins.rev().collect();
    let mut rest = Vec::new();
    for suspect in suspects {
        // Every empty file is the twin of every other.
        let has_content = suspect.was.bytes.as_ref().is_none_or(|bytes| !bytes.is_empty());
        match twins.get(&suspect.was.digest).filter(|_| has_content) {
            Some(key) => {
                if key.name != *name_of(suspect) {
                    follow(ledger, &survey, key, &suspect.damaged(), &suspect.was.lines());
                }
                suspect.missing.clear();
            }
            None => rest.push(suspect),
        }
    }
    if rest.is_empty() {
        return;
    }
    let candidates = candidates(ledger, running, &survey, &names);
    let mut by_name = BTreeMap::<_, Vec<_>>::new();
    candidates.iter().for_each(|it| by_name.entry(&it.name).or_default().push(it));
    for suspect in rest {
        let name = name_of(suspect);
        by_name.get(name).into_iter().flatten().for_each(|it| suspect.look_in(&it.text, false));
        let (mut damaged, was) = (suspect.damaged(), suspect.was.lines());
        for Candidate { key, text, .. } in candidates.iter().filter(|it| it.name != *name) {
            if damaged.is_empty() || ledger.deadline.left().is_none() {
                break;
            }
            if suspect.has_moved_into(&was, text) {
                suspect.look_in(text, false);
                let left = suspect.damaged();
                damaged.retain(|share| !left.contains(share));
                key.iter().for_each(|key| follow(ledger, &survey, key, &damaged, &text.lines));
                damaged = left;
            }
        }
    }
}

fn follow(ledger: &mut Ledger, survey: &Survey, key: &Key, shares: &[Share], lines: &Lines) {
    if let Some(entry) = ledger.entries.get_mut(key) {
        shares.iter().for_each(|share| take_in(&mut entry.shares, share, lines));
        entry.is_followed |= !shares.is_empty() && survey.found[key].repository.is_none();
    }
}

/// Where the command said that it would put these files, which may be out of git's sight.
fn destinations(ledger: &Ledger, running: &Running, names: &BTreeSet<&Name>) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for path in names.iter().map(|name| name.under(&ledger.root)) {
        for (from, to) in &running.transfers {
            let rest = path.strip_prefix(from.under(&ledger.root));
            paths.extend(rest.map(|rest| to.under(&ledger.root).join(rest).components().collect()));
        }
    }
    paths
}

/// Other versions of these files, and whatever is new since the command started.
fn candidates(
    ledger: &Ledger,
    running: &Running,
    survey: &Survey,
    names: &BTreeSet<&Name>,
) -> Vec<Candidate> {
    let (mut candidates, start) = (Vec::new(), running.start.unwrap_or(running.started));
    let mut blobs = vec![Vec::new(); survey.repositories.len()];
    for (key, found) in &survey.found {
        let entry = &ledger.entries[key];
        let path = key.name.under(&ledger.root);
        match (entry.stat, entry.blob.clone().zip(found.repository)) {
            (Some(stat), _) if stat.ctime >= start && !entry.is_opaque => {
                let text = Text::new(Content::read(&path, &stat));
                candidates.push(Candidate { name: key.name.clone(), key: Some(key.clone()), text });
            }
            (_, Some((id, repository))) if key.place != Place::Tree => {
                blobs[repository].push((key.name.clone(), Some(key.clone()), id));
            }
            _ => {}
        }
    }
    for (repository, mut wanted) in survey.repositories.iter().zip(blobs) {
        let (git, top) = (&repository.git, ledger.name(&repository.git.folder));
        let mut known = running.watched.iter().filter_map(|watched| watched.repository.as_ref());
        let Some((_, old_head)) = known.find(|(name, _)| *name == top) else { continue };
        let since = format!("--since=@{}", running.started / 1_000_000_000 - 1);
        let question =
            ["rev-list", MAX_COMMITS, &since, "--exclude=refs/stash", "--all", "--stdin"];
        let excluded = old_head.as_ref().map_or(String::new(), |head| format!("^{head}\n"));
        let mut commits = git.lines(&question, &excluded);
        // Whatever their dates say, what HEAD has now is committed.
        if let Some(head) = repository.head.as_ref().filter(|head| Some(*head) != old_head.as_ref())
        {
            commits
                .push(format!("{head} {}", old_head.as_deref().unwrap_or_default()).trim().into());
        }
        let commits: String = commits.iter().map(|line| format!("{line}\n")).collect();
        let mut others = 0;
        for change in git.changes_in(&commits).unwrap_or_default() {
            let name = ledger.name(&change.path);
            others += usize::from(!names.contains(&name));
            if names.contains(&name) || others <= MAX_COMMITTED_FILES {
                wanted.extend(change.blob.map(|id| (name, None, id)));
            }
        }
        let blobs =
            git.blobs(wanted.iter().map(|(_, _, id)| id.as_str()).collect()).unwrap_or_default();
        for (name, key, id) in wanted {
            let text = blobs.get(&id).cloned().map(Text::new);
            candidates.extend(text.map(|text| Candidate { name, key, text }));
        }
    }
    candidates
}
