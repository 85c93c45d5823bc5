//! Reading again, and accepting what is found.

use std::io::Write;
use std::ops::{Bound, Range, RangeBounds};
use std::sync::atomic::{AtomicU64, Ordering};

use super::ReadSet;
use crate::judge::Seen;
use crate::parallel::{self, Threads};
use crate::reading::Reading;
use crate::record::Record;
use crate::source::Keep;
use crate::subject::Case;
use crate::{Error, Result, Sink, Subject, ToSubject, lines};

/// Past this many subjects in one call, nobody is reading the lines.
const MOST_WITH_LINES: usize = 1000;

impl ReadSet {
    /// Reads a subject and accepts what it is now, which clears its drift.
    /// `None` if it does not exist. Text files keep their line hashes.
    ///
    /// A lost claim stays lost: take it again, or [`forget`](ReadSet::forget) it.
    pub fn refresh(&self, subject: impl ToSubject) -> Result<Option<Vec<u8>>> {
        let subject = self.subject(subject)?;
        let reading = self.look(&subject, Keep::Everything)?;
        self.accept(self.require_meant(Record::with_lines(&subject, &reading)?, Case::AsGiven)?)?;
        Ok(reading.content)
    }

    /// As [`ReadSet::refresh`], passing content of any size to `output`.
    /// A missing subject is an error, and is witnessed as absent.
    pub fn refresh_to(&self, subject: impl ToSubject, mut output: impl Write) -> Result<()> {
        let subject = self.subject(subject)?;
        let sink = Sink::new(if subject.is_listing() { Keep::Everything } else { Keep::Text })
            .passing_to(&mut output);
        let reading = Reading::through(&*self.source(&subject)?, &subject, None, sink)?;
        self.accept(Record::with_lines(&subject, &reading)?)?;
        reading.digest().map(drop).ok_or_else(|| self.not_found(&subject))
    }

    fn accept(&self, record: Record) -> Result<()> {
        self.sources.trim_routes(&record.subject, 1);
        self.put(record, accept)
    }

    /// As [`ReadSet::refresh`] for many subjects, in parallel and without their content.
    /// On an error, none is recorded. More than 1,000 at once keep no line hashes.
    pub fn refresh_all(&self, subjects: impl IntoIterator<Item = impl ToSubject>) -> Result<()> {
        let subjects = self.sorted(subjects)?;
        let mut records: Vec<_> = self
            .witness_all(&subjects, subjects.len() <= MOST_WITH_LINES)?
            .into_iter()
            .map(Some)
            .collect();
        subjects.iter().for_each(|subject| self.sources.trim_routes(subject, 1));
        self.ledger.amend(&subjects, &mut |index, earlier| {
            records[index].take().map(|record| accept(earlier, record))
        })
    }

    /// Records of the subjects as they are now, which the set does not take in.
    pub(crate) fn witness_all(
        &self,
        subjects: &[Subject],
        with_lines: bool,
    ) -> Result<Vec<Record>> {
        let done = AtomicU64::new(0);
        let witness = |subject: &Subject| -> Result<Record> {
            let record = match with_lines {
                true => Record::with_lines(subject, &self.look(subject, Keep::Text)?)?,
                false => Record::of(subject, &self.look(subject, Keep::Nothing)?)?,
            };
            let mut record = self.require_meant(record, Case::Suspect)?;
            self.resolve(&mut record)?;
            self.progress.as_ref().inspect(|tell| {
                tell(done.fetch_add(1, Ordering::Relaxed) + 1, subjects.len() as u64)
            });
            Ok(record)
        };
        let allowed =
            |subject| self.sources.serving(subject).map_or(1, |source| source.concurrency());
        let threads =
            subjects.iter().filter(|subject| subject.local_path().is_none()).map(allowed).min();
        let threads =
            threads.map_or_else(|| Threads::for_cores(subjects.len() / 16), Threads::exactly);
        parallel::try_map(subjects, threads, witness)
    }

    /// Reads some lines of a file, counted from 1, and accepts changes to only those.
    ///
    /// Ranges add up. An edit needs its own lines to have been read, and a whole
    /// write all of them. [`ReadSet::verify`] is still about the whole file.
    /// A missing file is an error, and is witnessed as absent.
    pub fn read_lines(
        &self,
        path: impl ToSubject,
        lines: impl RangeBounds<usize>,
    ) -> Result<Vec<u8>> {
        let subject = self.subject(path)?.into_file()?;
        let shown = from_zero(&lines).ok_or_else(|| {
            Error::invalid(format_args!("{subject}: lines count from 1, and upwards"))
        })?;
        let reading = self.look(&subject, Keep::Text)?;
        if reading.seen(&subject)? == Seen::Absent {
            self.accept(Record::of(&subject, &reading)?)?;
            return Err(self.not_found(&subject));
        }
        self.note_lines(&subject, &reading, shown.clone())?;
        let lines = lines::split(reading.content.as_deref().unwrap_or_default());
        Ok(lines.skip(shown.start).take(shown.len()).collect::<Vec<_>>().concat())
    }

    /// Records that lines `shown` of `reading`, counted from 0, were seen.
    pub(crate) fn note_lines(
        &self,
        subject: &Subject,
        reading: &Reading,
        shown: Range<usize>,
    ) -> Result<()> {
        let first_read =
            Record::after_lines(None, &Record::of(subject, reading)?, reading, shown.clone())?;
        self.put(first_read, |earlier, first_read| match earlier {
            Some(earlier) => {
                let merged =
                    Record::after_lines(Some(&earlier), &first_read, reading, shown.clone());
                merged
                    .map(|merged| Record { required: earlier.required, ..merged })
                    .unwrap_or(earlier)
            }
            None => first_read,
        })
    }
}

pub(crate) fn accept(earlier: Option<Record>, record: Record) -> Record {
    match earlier {
        Some(earlier) if earlier.subject.is_claim() => earlier,
        earlier => Record {
            required: record.required || earlier.is_some_and(|earlier| earlier.required),
            ..record
        },
    }
}

fn from_zero(lines: &impl RangeBounds<usize>) -> Option<Range<usize>> {
    let start = match lines.start_bound() {
        Bound::Included(first) => first.checked_sub(1)?,
        Bound::Excluded(before) => *before,
        Bound::Unbounded => 0,
    };
    let end = match lines.end_bound() {
        Bound::Included(last) => *last,
        Bound::Excluded(after) => after.checked_sub(1)?,
        Bound::Unbounded => usize::MAX,
    };
    (start < end).then_some(start..end)
}
