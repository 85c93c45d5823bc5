//! After a command: whether someone else's work has gone, and saying so.

use std::fs;
use std::path::{Path, PathBuf};

use super::content::{Content, Kind, Stat};
use super::files;
use super::git::Git;
use super::ledger::{KEPT_NANOS, Ledger};
use super::lost::{LostFile, LostWork};
use super::marks::Lines;
use super::running::Watched;
use super::search::{Suspect, Text, search};
use super::shares::{Share, Version};
use super::{Key, Name, Place, Running, conversation};
use crate::agent::memory::fingerprint;
use crate::agent::{Agent, Answer};
use crate::util::Deadline;
use crate::{Project, Result, sys};

const MINUTE: i64 = 60_000_000_000;
/// How long a command that has had no after-event is taken to be at work.
const MAX_RUN_NANOS: i64 = 30 * MINUTE;
/// How long its copies wait for that event, once a later command has ended.
const MAX_WAIT_NANOS: i64 = 24 * 60 * MINUTE;
/// The most that such copies may take up.
const MAX_WAITING_BYTES: u64 = 1 << 30;

impl Agent {
    /// Checks the work that `running` watched, now that it has ended, and keeps what it lost.
    ///
    /// If it `goes_on` in the background, it is checked again at later events.
    pub(in crate::agent) fn check_work(
        &self,
        ledger: &mut Ledger,
        running: &mut Running,
        goes_on: bool,
    ) -> Answer {
        // A stash that was not there before is this command's.
        let stashes = Git::around(&ledger.root, ledger.deadline).and_then(|git| git.stashes().ok());
        for id in stashes.into_iter().flatten() {
            ledger.stashes.entry(id).or_insert((Some(conversation(&self.name).to_owned()), false));
        }
        let (report, is_kept) = check(&self.project, ledger, running, true);
        if is_kept && (!goes_on || running.watched.is_empty()) {
            running.end();
        } else {
            let _ = running.save();
        }
        LostWork::of(&self.project).expire();
        Agent::tell_losses(report)
    }

    /// Checks the commands of this scope that have had no after-event, and any that others left long
    /// ago. `ended` is the start of a command that has just had its own.
    pub(in crate::agent) fn check_unfinished(&self, ended: Option<i64>) -> Result<Answer> {
        let now = sys::now();
        let mut unfinished = Running::of_scope(&self.project, &self.name);
        if ended.is_some() {
            let abandoned = Running::before(&self.project, now - MAX_RUN_NANOS);
            unfinished.extend(abandoned.into_iter().filter(|running| running.scope != self.name));
        }
        if unfinished.is_empty() {
            return Ok(Answer::default());
        }
        unfinished.sort_by_key(|running| -running.started);
        let (mut ledger, mut answer, mut waiting) =
            (Ledger::open(&self.project)?, Answer::default(), 0);
        for mut running in unfinished {
            let age = now - running.started;
            if !running.is_overtaken || age < MAX_RUN_NANOS {
                let (report, is_kept) = check(&self.project, &mut ledger, &mut running, false);
                // The model hears of it with the next answer that is sure to reach it.
                report.iter().for_each(|report| post(&self.project, &running.scope, report, false));
                answer = answer.and(Answer { warning: report, ..Answer::default() });
                running.is_overtaken |=
                    is_kept && ended.is_some_and(|later| later > running.started);
                let _ = running.save();
            }
            if running.is_overtaken {
                waiting += running.copies().metadata().map_or(0, |copies| copies.len());
                if age > MAX_WAIT_NANOS || waiting > MAX_WAITING_BYTES {
                    running.end();
                }
            }
        }
        Running::sweep(&self.project, now - KEPT_NANOS);
        Ok(answer.despite(ledger.save()))
    }

    /// Keeps and reports a change that was made while an overwrite waited, and that it replaced.
    pub(in crate::agent) fn keep_replaced(&self, path: &Path, original: &[u8]) -> Answer {
        let git = Git::around(path, Deadline::after(super::git::TIMEOUT));
        let is_ignored = git.is_some_and(|git| !git.ignored(&[path.to_owned()]).is_empty());
        let mut content = Content::of(original.to_vec());
        let lines = content.lines();
        content.bytes.take_if(|_| is_ignored);
        let key = Key::in_tree(Name::of(self.project.root(), path));
        if let Ok(mut ledger) = Ledger::open(&self.project) {
            let (at, marks) =
                (sys::now(), [lines.since(&Lines::of(b"")), vec![lines.whole()]].concat());
            let share = Share { owner: None, at, marks, seen_by: Default::default() };
            ledger.lost.push((key.name.clone(), at, vec![share]));
            let _ = ledger.save();
        }
        let kind = Stat::of(path).map_or(Kind::File(0o644), |stat| stat.kind);
        let file = LostFile { key, owner: None, kind, is_ignored, content };
        let (report, kept) = LostWork::of(&self.project).keep(&self.name, sys::now(), vec![file]);
        let lead = "this file was changed by someone else while this write was waiting, and the write \
                    has replaced that change";
        Agent::tell_losses(report.worded(&self.project, &self.folder, lead)).despite(kept)
    }

    /// Tells both the model and the user.
    pub(in crate::agent) fn tell_losses(report: Option<String>) -> Answer {
        Answer { notice: report.clone(), warning: report, refusal: None }
    }

    /// Keeps a report for the next answer that reaches the model and the user.
    pub(in crate::agent) fn defer(&self, report: &str) {
        post(&self.project, &self.name, report, true);
    }

    /// The notices that were kept for this scope.
    pub(in crate::agent) fn deferred(&self) -> Answer {
        let mailbox = mailbox(&self.project, &self.name);
        let take = |path: PathBuf| files::load(&path).filter(|_| fs::remove_file(&path).is_ok());
        let mut answer = Answer::default();
        for (report, is_for_user) in files::listed(&mailbox, "notice").into_iter().filter_map(take)
        {
            let Answer { notice, warning, .. } = Agent::tell_losses(Some(report));
            answer.add(Answer { notice, warning: warning.filter(|_| is_for_user), refusal: None });
            let _ = fs::remove_dir(&mailbox);
        }
        answer
    }
}

fn mailbox(project: &Project, scope: &str) -> PathBuf {
    Ledger::folder(project).join(format!("untold-{:016x}", fingerprint(scope)))
}

fn post(project: &Project, scope: &str, report: &str, is_for_user: bool) {
    let path = mailbox(project, scope).join(format!("{}.notice", sys::now()));
    let _ = files::save(&path, &(report, is_for_user));
}

/// Keeps what any command without an after-event has lost, for someone who is looking for it.
pub(super) fn check_all_unfinished(project: &Project) -> Result<()> {
    let now = sys::now();
    let mut unfinished = Running::before(project, now);
    unfinished.retain(|running| !running.is_overtaken || now - running.started < MAX_RUN_NANOS);
    if unfinished.is_empty() {
        return Ok(());
    }
    let mut ledger = Ledger::open(project)?;
    for mut running in unfinished {
        let (report, _) = check(project, &mut ledger, &mut running, false);
        report.iter().for_each(|report| post(project, &running.scope, report, true));
    }
    ledger.save()
}

/// The report of what is lost, if anything is, and whether all that can be kept of it has been.
fn check(
    project: &Project,
    ledger: &mut Ledger,
    running: &mut Running,
    has_ended: bool,
) -> (Option<String>, bool) {
    let mut suspects = suspects(ledger, running, has_ended);
    if suspects.is_empty() {
        return (None, true);
    }
    search(ledger, running, &mut suspects);
    let (mut lost, mut checked) = (Vec::new(), Vec::new());
    for suspect in suspects {
        checked.push(suspect.index);
        let Watched { key, entry, is_ignored, .. } = &running.watched[suspect.index];
        let mut damaged = suspect.damaged();
        // Long after a command that never reported back, a plain edit is a person's.
        let is_recent = |stat: Stat| stat.ctime - running.started < MAX_RUN_NANOS;
        let may_be_its_edit =
            has_ended || (!running.is_overtaken && suspect.now.is_none_or(is_recent));
        let is_unseen = damaged.iter().any(|share| !share.seen_by.contains(&running.scope));
        if damaged.is_empty()
            || !((is_unseen && may_be_its_edit) || is_discarded(ledger, running, &suspect))
        {
            continue;
        }
        damaged.sort_by_key(|share| share.owner.is_some());
        let time = sys::now();
        ledger.lost.push((key.name.clone(), time, entry.shares.clone()));
        lost.push(LostFile {
            key: key.clone(),
            owner: damaged[0].owner.clone(),
            kind: entry.stat.map_or(Kind::File(0o644), |stat| stat.kind),
            is_ignored: *is_ignored,
            content: Content { bytes: suspect.was.bytes, digest: entry.digest },
        });
    }
    let folder = running.folder(project);
    let (report, kept) = LostWork::of(project).keep(&running.scope, running.started, lost);
    if kept.is_ok() {
        checked.into_iter().for_each(|index| running.watched[index].is_checked = true);
    }
    let lead = match has_ended {
        true => "someone else's uncommitted work was lost during this command",
        false => {
            "someone else's uncommitted work was lost after the start of a command that has not reported its end"
        }
    };
    let report = report.worded(project, &folder, lead).map(|report| match &kept {
        Ok(()) => report,
        Err(error) => {
            format!("{report}\nThe copies wait until there is room to file them: {error}")
        }
    });
    (report, kept.is_ok())
}

/// The watched work that is no longer all where it was.
fn suspects(ledger: &mut Ledger, running: &Running, has_ended: bool) -> Vec<Suspect> {
    let (mut suspects, mut stashes) = (Vec::new(), std::collections::HashMap::new());
    for (index, watched) in running.watched.iter().enumerate() {
        let Watched { key: Key { name, place }, entry, .. } = watched;
        if watched.is_checked && !has_ended {
            continue;
        }
        let path = name.under(&ledger.root);
        let git = watched.git(ledger);
        let now = Stat::of(&path);
        let is_in_place = match (place, &git) {
            (Place::Tree, _) => entry.stat.zip(now).is_some_and(|(was, now)| was.vouches_for(&now)),
            (Place::Index, Some(git)) => {
                git.find_blobs(&[git.blob_name("", &path)]).is_ok_and(|found| {
                    found.into_iter().flatten().any(|(id, _)| Some(id) == entry.blob)
                })
            }
            (Place::Stash(id), Some(git)) => {
                let list = || git.stashes().unwrap_or_default();
                stashes.entry(git.folder.clone()).or_insert_with(list).contains(id)
            }
            (_, None) => true,
        };
        if is_in_place {
            continue;
        }
        let look =
            |stat| if entry.is_opaque { Content::opaque(stat) } else { Content::read(&path, stat) };
        let content = now.as_ref().map(look);
        if *place == Place::Tree && content.as_ref().is_some_and(|now| now.digest == entry.digest) {
            continue;
        }
        let was = Content { bytes: watched.bytes(running, git.as_ref()), digest: entry.digest };
        let mut suspect = Suspect::new(index, was, &entry.shares, now);
        if let (Some(stat), Some(content)) = (now, content) {
            let text = Text::new(content);
            let has_grown = suspect.was.bytes.is_none()
                && entry.is_opaque
                && entry.stat.is_some_and(|was| was.has_grown_into(&stat));
            suspect.look_in(&text, has_grown);
            if has_ended && *place == Place::Tree {
                let is_seen =
                    suspect.damaged().iter().all(|it| it.seen_by.contains(&running.scope));
                let is_rework = suspect.damaged().is_empty()
                    || (is_seen && !running.replaced.contains(name) && suspect.resembles(&text));
                let owner = ledger.actor(stat.ctime);
                let version = Version { owner, at: stat.ctime, lines: text.lines, is_rework };
                ledger.observe(name.clone(), stat, &text.content, version);
            }
        }
        if !suspect.damaged().is_empty() {
            suspects.push(suspect);
        }
    }
    suspects
}

/// Whether the work was removed, or its file put back to a version that git had already.
fn is_discarded(ledger: &Ledger, running: &Running, suspect: &Suspect) -> bool {
    let watched = &running.watched[suspect.index];
    let path = watched.key.name.under(&ledger.root);
    if suspect.now.is_none() || matches!(watched.key.place, Place::Stash(_)) {
        return true;
    }
    let Some(git) = watched.git(ledger) else { return false };
    let question = ["hash-object".as_ref(), "--".as_ref(), path.as_os_str()];
    let id = git.ask(&question, b"").unwrap_or_default().trim_ascii().to_vec();
    let Some((id, _)) = git.find_blobs(&[id]).ok().and_then(|mut found| found.pop()?) else {
        return false;
    };
    // An object that the command itself has added is a loose file of its time.
    let object = git.common_folder().join("objects").join(&id[..2]).join(&id[2..]);
    let is_new = sys::stat(&object).is_ok_and(|it| Some(it.stamp.ctime) >= running.start);
    watched.entry.base == Some(id) || !is_new
}

impl Watched {
    pub fn git(&self, ledger: &Ledger) -> Option<Git> {
        let (top, _) = self.repository.as_ref()?;
        Some(Git { folder: top.under(&ledger.root), deadline: ledger.deadline })
    }

    /// The content as it was, from the copy or from git.
    fn bytes(&self, running: &Running, git: Option<&Git>) -> Option<Vec<u8>> {
        let bytes = match (self.copy, &self.entry.blob) {
            (Some(span), _) => span.read(&running.copies()).ok()?,
            (None, Some(id)) => git?.blobs([id.as_str()].into()).ok()?.remove(id)?.bytes?,
            (None, None) => return None,
        };
        (crate::Digest::of(&bytes) == self.entry.digest).then_some(bytes)
    }
}
