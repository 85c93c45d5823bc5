//! Checking many records at once, on several threads where that pays.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{CheckOptions, Outcome, check, name_unfinished_copy};
use crate::evidence::{Detail, Judgement, Observation, Reading, Record, Token, judge};
use crate::sources::Sources;
use crate::util::parallel;
use crate::{Change, Result, Source, Subject, Verdict, Work};

/// Records are kept, stored and handed to threads in runs of up to this many.
pub(crate) const PAGE_LEN: usize = 128;
/// Starting a thread costs about as much as this many stats, twice over.
const STATS_A_THREAD: usize = 256;
/// The same in bytes hashed, with opening a file counted as `BYTES_AN_OPEN`.
const BYTES_A_THREAD: u64 = 512 << 10;
const BYTES_AN_OPEN: u64 = 8 << 10;

/// A run of records. A stored one is decoded by the thread that checks it.
pub(crate) trait Page: Sync {
    fn len(&self) -> usize;
    fn records(&self) -> Result<Cow<'_, [Record]>>;
}

impl Page for &[Record] {
    fn len(&self) -> usize {
        <[Record]>::len(self)
    }

    fn records(&self) -> Result<Cow<'_, [Record]>> {
        Ok(Cow::Borrowed(self))
    }
}

/// Is told how many subjects are done, and of how many.
pub(crate) type Progress = dyn Fn(u64, u64) + Send + Sync;

/// Fetches a record together with the detail that its page leaves out.
pub(crate) type Complete<'a> = dyn Fn(&Subject) -> Option<Record> + Sync + 'a;

/// Gives the change that a record and a cheap look are known to mean.
pub(crate) type Recall<'a> = dyn Fn(&Record, &Observation) -> Option<Change> + Sync + 'a;

pub(crate) struct Checker<'a> {
    pub sources: &'a Sources,
    pub options: CheckOptions,
    pub complete: &'a Complete<'a>,
    pub recall: &'a Recall<'a>,
    pub progress: Option<&'a Progress>,
}

/// A record that its stamp did not show to be fresh.
pub(crate) struct Checked {
    /// Its place among all the records of the pages.
    pub index: usize,
    pub record: Record,
    pub outcome: Outcome,
}

#[derive(Clone)]
struct Pending {
    index: usize,
    record: Record,
    surveyed: Option<Observation>,
}

impl Checker<'_> {
    /// Every record that is not returned is fresh.
    pub fn check(&self, pages: &[&dyn Page]) -> Result<(Vec<Checked>, Work)> {
        let (mut total, mut jobs) = (0, Vec::new());
        // Each job opens its folders anew, so a large set has fewer, longer ones.
        for job in pages.chunks((pages.len() / 64).clamp(1, 6)) {
            jobs.push((job, total));
            total += job.iter().map(|page| page.len()).sum::<usize>();
        }
        let mut work = Work { checked: total as u64, ..Work::default() };
        let mut pending = Vec::new();
        let threads = parallel::threads_for(total / STATS_A_THREAD);
        for surveyed in parallel::map(&jobs, threads, |(job, first)| self.stat_files(job, *first)) {
            let (more, stats) = surveyed?;
            pending.extend(more);
            work.stats += stats;
        }
        let (done, total) = (AtomicU64::new(0), pending.len() as u64);
        let mut checked = Vec::with_capacity(pending.len());
        for (source, mut group) in self.group(pending, &mut checked) {
            let threads = threads_for(&*source, &mut group, &mut work);
            let finish = |pending: &Pending| {
                let finished = self.finish(&*source, pending);
                self.progress.inspect(|tell| tell(done.fetch_add(1, Ordering::Relaxed) + 1, total));
                finished
            };
            for (finished, more) in parallel::map(&group, threads, finish) {
                checked.push(finished);
                work += more;
            }
        }
        // Of a subject that was read from several sources, the worst outcome counts.
        checked.sort_by_key(|it| (it.index, std::cmp::Reverse(it.outcome.verdict.freshness())));
        checked.dedup_by_key(|checked| checked.index);
        Ok((checked, work))
    }

    /// The hot path: one stat and one judgement for each file. Returns what is left to do.
    fn stat_files(&self, pages: &[&dyn Page], first: usize) -> Result<(Vec<Pending>, u64)> {
        let pages = pages.iter().map(|page| page.records()).collect::<Result<Vec<_>>>()?;
        let records = || pages.iter().flat_map(|page| page.iter()).zip(first..);
        let (mut files, mut pending) = (Vec::with_capacity(pages.len() * PAGE_LEN), Vec::new());
        for (record, index) in records() {
            match record.subject.is_file() {
                true => files.push(&record.subject),
                false => pending.push(Pending { index, record: record.clone(), surveyed: None }),
            }
        }
        let mut records = records().filter(|(record, _)| record.subject.is_file());
        self.sources.files.stamp_each(&files, |found, is_suspect| {
            let (Some((record, index)), surveyed) = (records.next(), found) else {
                return;
            };
            let is_fresh = |now| {
                matches!(judge(&record.seen, now, None, self.options.trust), Judgement::Fresh(_))
            };
            if record.read_twice || !surveyed.as_ref().is_some_and(is_fresh) {
                let surveyed = surveyed.filter(|_| !is_suspect);
                pending.push(Pending { index, record: record.clone(), surveyed });
            }
        });
        Ok((pending, files.len() as u64))
    }

    fn group(
        &self,
        pending: Vec<Pending>,
        unserved: &mut Vec<Checked>,
    ) -> Vec<(Arc<dyn Source>, Vec<Pending>)> {
        let mut groups: Vec<(Arc<dyn Source>, Vec<Pending>)> = Vec::new();
        let mut add = |source, pending| match groups
            .iter_mut()
            .find(|(other, _)| Arc::ptr_eq(other, &source))
        {
            Some((_, group)) => group.push(pending),
            None => groups.push((source, vec![pending])),
        };
        for pending in pending {
            match self.sources.of(&pending.record) {
                Ok(source) => {
                    for earlier in self.sources.earlier(&pending.record) {
                        add(earlier, pending.clone());
                    }
                    add(source, pending);
                }
                Err(error) => {
                    let outcome =
                        Outcome::bare(Verdict::failed(Some(&pending.record.subject), &error));
                    unserved.push(Checked {
                        index: pending.index,
                        record: pending.record,
                        outcome,
                    });
                }
            }
        }
        groups
    }

    fn finish(&self, source: &dyn Source, pending: &Pending) -> (Checked, Work) {
        let Pending { index, record, surveyed } = pending;
        if let Some(change) = surveyed.as_ref().and_then(|found| (self.recall)(record, found)) {
            let outcome = Outcome::bare(Verdict::Drifted(change));
            return (Checked { index: *index, record: record.clone(), outcome }, Work::default());
        }
        let whole = (pending.record.detail == Detail::Stored)
            .then(|| (self.complete)(&pending.record.subject));
        let record = whole.flatten().unwrap_or_else(|| pending.record.clone());
        // If another process has since replaced the record, the survey is older than it is.
        let surveyed = pending.surveyed.clone().filter(|_| record.seen == pending.record.seen);
        let mut work = Work::default();
        let mut outcome =
            check(source, &record, self.options, surveyed.map(Reading::unread), &mut work);
        if let Verdict::Drifted(change) = &mut outcome.verdict {
            name_unfinished_copy(&self.sources.files, change);
        }
        (Checked { index: pending.index, record, outcome }, work)
    }
}

/// Surveys a group if it is not of files, and says how many threads the rest is worth.
fn threads_for(source: &dyn Source, group: &mut [Pending], work: &mut Work) -> usize {
    let subject = &group[0].record.subject;
    if subject.is_file() {
        let size = |pending: &Pending| match &pending.surveyed {
            Some(Observation::Token(token)) => {
                Token::stamp(token).map_or(0, |stamp| stamp.size.min(BYTES_A_THREAD))
            }
            _ => 0,
        };
        return parallel::threads_for(
            (group.iter().map(|pending| size(pending) + BYTES_AN_OPEN).sum::<u64>()
                / BYTES_A_THREAD) as usize,
        );
    }
    if subject.is_listing() {
        return parallel::threads_for(group.len() / 8);
    }
    let subjects: Vec<_> = group.iter().map(|pending| &pending.record.subject).collect();
    if let Some(found) = source.survey(&subjects).filter(|found| found.len() == subjects.len()) {
        work.requests += 1;
        // A subject whose survey failed is looked at alone, which gives its own reason.
        for (pending, found) in group.iter_mut().zip(found) {
            pending.surveyed = found.ok();
        }
    }
    source.concurrency()
}
