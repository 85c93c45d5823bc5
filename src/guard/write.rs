//! Guarded writes, the same for every source: look, judge, swap.

use std::borrow::Cow;
use std::time::Duration;

use crate::cancel;
use crate::evidence::{Observation, Reading, Record, not_found};
use crate::guard::name_unfinished_copy;
use crate::lines::{self, Edited, Splices, Wide};
use crate::sources::{Files, Keep, Swap};
use crate::util::{Backoff, some_of, with_line_ends_of};
use crate::verdict::HeldBy;
use crate::{Change, ChangeKind, Digest, Error, ErrorKind, Result, Source, Subject, Verdict};

/// How long a write goes on losing races before it is refused.
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub(crate) enum Intent<'a> {
    Replace(&'a [u8]),
    Edit { old: &'a [u8], new: &'a [u8] },
    Remove,
}

pub(crate) struct Writer<'a> {
    pub source: &'a dyn Source,
    pub files: &'a Files,
    pub subject: &'a Subject,
    pub held_by: HeldBy,
    /// What the caller has seen of the subject, under each of its aliases.
    pub known: &'a dyn Fn(&Reading) -> Result<Vec<Record>>,
    /// The last thing to pass before the swap. For a file it runs with the lock held.
    pub gate: &'a dyn Fn() -> Result<()>,
}

/// The new content, and how an edit arrived at it.
type Decision<'a> = (Option<Cow<'a, [u8]>>, Option<Splices>);

/// A write that is done.
pub(crate) struct Landed {
    pub known: Vec<Record>,
    pub before: Reading,
    pub after: Reading,
    edit: Option<(Digest, Splices)>,
}

impl Writer<'_> {
    pub fn write(&self, intent: Intent<'_>) -> Result<Landed> {
        const ATTEMPTS: usize = 50;
        let mut backoff = Backoff::new(TIMEOUT, Duration::from_millis(20));
        for _ in 0..ATTEMPTS {
            // A refused swap does not say why. The next look does, or finds it harmless.
            if let Some(landed) = self.attempt(intent)? {
                return Ok(landed);
            }
            if !backoff.wait() {
                break;
            }
        }
        Err(self.refuse(Change::new(self.subject, ChangeKind::Modified { hunks: Vec::new() })))
    }

    fn attempt(&self, intent: Intent<'_>) -> Result<Option<Landed>> {
        let before =
            cancel::while_reading(|| Reading::take(self.source, self.subject, Keep::Text))?;
        let known = (self.known)(&before)?;
        let (content, edit) = self.decide(intent, &before, &known)?;
        let expected = before.expected();
        let content = content
            .as_deref()
            .map(|new| self.source.normalise(self.subject, expected, new))
            .transpose()?;
        let swapped = if self.subject.is_file() {
            self.files.swap_if(self.subject, expected, content.as_deref(), self.gate)?
        } else {
            (self.gate)()?;
            self.source.swap(self.subject, expected, content.as_deref())?
        };
        let Swap::Done(token) = swapped else { return Ok(None) };
        cancel::too_late();
        let after = content
            .map_or(Reading::unread(Observation::Absent), |content| Reading::of(content, token));
        Ok(Some(Landed { known, edit: before.digest.zip(edit), before, after }))
    }

    /// The new content, if the caller's reads allow the write.
    fn decide<'a>(
        &self,
        intent: Intent<'a>,
        now: &Reading,
        known: &[Record],
    ) -> Result<Decision<'a>> {
        if let Intent::Edit { old: [], .. } = intent {
            return Err(Error::invalid(format_args!("{}: the old text is empty", self.subject)));
        }
        let require = |rule: &dyn Fn(&Record) -> Result<(), Change>| {
            known.iter().try_for_each(rule).map_err(|change| self.refuse(change))
        };
        let require_unchanged = || require(&|record| record.drift(now).map_or(Ok(()), Err));
        if now.digest.is_none() {
            require_unchanged()?;
            now.seen(self.subject)?;
            return match intent {
                Intent::Replace(content) => Ok((Some(content.into()), None)),
                _ => Err(not_found(self.subject)),
            };
        }
        if known.is_empty() {
            return Err(self.refuse(Change::new(self.subject, ChangeKind::NeverRead)));
        }
        let (old, new) = match intent {
            Intent::Edit { old, new } => (old, new),
            Intent::Replace(content) => {
                return require(&|record| record.allows_overwrite(now))
                    .map(|()| (Some(content.into()), None));
            }
            Intent::Remove => {
                return require(&|record| record.allows_overwrite(now)).map(|()| (None, None));
            }
        };
        let content = now.content.as_deref().ok_or_else(|| lines::too_large(self.subject))?;
        let found = lines::find_once(content, &with_line_ends_of(old, content));
        if let Some(wide) = Wide::of(content)
            && !found.as_ref().is_ok_and(|place| wide.fits(old, new, place))
        {
            return require_unchanged().and(Err(Error::invalid(format_args!(
                "{} is {} text. Give the old text, which must occur once, and the new text in that \
                 encoding, or convert the file to UTF-8",
                self.subject, wide.name
            ))));
        }
        let place = match found {
            Ok(place) => place,
            // Someone else's change is the likelier cause, and the more useful one to hear of.
            Err(places) => return require_unchanged().and(Err(self.misplaced(&places, content))),
        };
        let edited = Edited::new(content, &[(place, with_line_ends_of(new, content))])
            .ok_or_else(|| lines::too_large(self.subject))?;
        require(&|record| record.allows_edit(now, &edited.splices, true))?;
        Ok((Some(edited.content.into()), Some(edited.splices)))
    }

    fn misplaced(&self, lines: &[usize], content: &[u8]) -> Error {
        let problem = match lines {
            [] if content.contains(&b'\r') => {
                "the old text is not in it; mind that it has CR line ends".into()
            }
            [] => "the old text is not in it".into(),
            _ => format!(
                "the old text is ambiguous: it occurs at lines {}. Add text around it",
                some_of(lines.iter())
            ),
        };
        let kind = if lines.is_empty() { ErrorKind::NoMatch } else { ErrorKind::Ambiguous };
        Error::new(kind, format_args!("{}: {problem}", self.subject))
    }

    fn refuse(&self, mut change: Change) -> Error {
        name_unfinished_copy(self.files, &mut change);
        change.held_by = self.held_by;
        Error::not_written(ErrorKind::Refused, vec![Verdict::Drifted(change)])
    }
}

impl Landed {
    /// The writer's record of `subject` from now on. An edit vouches only for its own lines.
    pub fn advance(&self, subject: &Subject, earlier: Option<Record>) -> Result<Record> {
        match (earlier, &self.edit) {
            (Some(mut record), Some((before, edit))) => {
                record.take_edit(*before, edit, &self.after);
                Ok(record)
            }
            _ => Record::with_lines(subject, &self.after),
        }
    }

    /// What others have changed beside the edit, for a writer whose record is now `next`.
    pub fn notice(&self, next: &Record, held_by: HeldBy) -> Option<Change> {
        let mut notice = next.drift(&self.after)?;
        (notice.is_notice, notice.held_by) = (true, held_by);
        Some(notice)
    }
}

/// Reads, transforms and writes, starting again whenever someone else wrote first.
pub(crate) fn update<T>(
    source: &dyn Source,
    subject: &Subject,
    mut transform: impl FnMut(Option<&[u8]>) -> Result<Vec<u8>>,
    mut write: impl FnMut(Record, &[u8]) -> Result<T>,
) -> Result<T> {
    let mut backoff = Backoff::new(TIMEOUT, Duration::from_millis(20));
    loop {
        let reading = cancel::while_reading(|| Reading::take(source, subject, Keep::Everything))?;
        let base = Record::of(subject, &reading)?;
        let lost_a_race = |error: &Error| {
            error.kind() == ErrorKind::Refused
                && error.findings().iter().all(|finding| finding.subject() == Some(subject))
        };
        match write(base, &transform(reading.content.as_deref())?) {
            Err(error) if lost_a_race(&error) && backoff.wait() => {}
            outcome => return outcome,
        }
    }
}
