//! Checking records against their sources: the cheap look first, the hash when that cannot settle it.

use crate::evidence::{Detail, Reading, Record, Seen, Token};
use crate::sources::{Files, Keep, Sink};
use crate::{Change, ChangeKind, ReasonKind, Result, Source, Trust, Verdict, Work};

/// How records are to be checked.
#[derive(Clone, Copy)]
pub(crate) struct CheckOptions {
    pub trust: Trust,
    /// Hash what has drifted even when a token has shown that it did.
    pub identify: bool,
}

pub(crate) struct Outcome {
    pub verdict: Verdict,
    /// What is there now, if the content was read or is absent.
    pub now: Option<Record>,
}

impl Outcome {
    pub fn bare(verdict: Verdict) -> Outcome {
        Outcome { verdict, now: None }
    }

    /// What is there now, if keeping it in place of `record` would make the next check cheap.
    pub fn newer(&self, record: &Record) -> Option<&Seen> {
        let is_cheap = |now: &Seen| now.token().is_none_or(|token| Trust::Settled.relies_on(token));
        self.now.as_ref().map(|now| &now.seen).filter(|now| **now != record.seen && is_cheap(now))
    }

    /// The same, if it is the same bytes under a new token.
    pub fn renewal(&self, record: &Record) -> Option<&Seen> {
        self.newer(record).filter(|_| self.verdict.is_fresh())
    }
}

/// Checks one record. `surveyed` is a cheap look that has been taken already.
pub(crate) fn check(
    source: &dyn Source,
    record: &Record,
    options: CheckOptions,
    surveyed: Option<Reading>,
    work: &mut Work,
) -> Outcome {
    escalate(source, record, options, surveyed, work)
        .unwrap_or_else(|error| Outcome::bare(Verdict::failed(Some(&record.subject), &error)))
}

fn escalate(
    source: &dyn Source,
    record: &Record,
    options: CheckOptions,
    surveyed: Option<Reading>,
    work: &mut Work,
) -> Result<Outcome> {
    let subject = &record.subject;
    let explains = record.detail != Detail::None;
    let mut look = |known: Option<&Token>| {
        let keep = match (subject.is_listing(), explains) {
            (true, _) => Keep::Everything,
            (false, true) => Keep::Text,
            (false, false) => Keep::Nothing,
        };
        let reading = Reading::through(source, subject, known, Sink::keeping(keep));
        match (subject.is_file(), subject.is_listing()) {
            (true, _) => work.stats += u64::from(known.is_some()),
            (_, true) => work.listed += 1,
            _ => work.requests += 1,
        }
        if let Some(hashed) = reading
            .as_ref()
            .ok()
            .filter(|reading| reading.digest.is_some() && !subject.is_listing())
        {
            work.hashed += 1;
            work.bytes += hashed.len;
        }
        reading
    };
    let mut reading = surveyed.map_or_else(|| look(record.known_token(options.trust)), Ok)?;
    let mut verdict = record.verdict(&reading, options.trust);
    if reading.is_only_token()
        && verdict
            .as_ref()
            .is_none_or(|verdict| !verdict.is_fresh() && (explains || options.identify))
    {
        reading = look(None)?;
        verdict = record.verdict(&reading, options.trust);
    }
    let verdict = verdict.unwrap_or_else(|| Verdict::unknown(subject, ReasonKind::Unsteady));
    if reading.is_only_token() {
        return Ok(Outcome::bare(verdict));
    }
    Ok(Outcome { verdict, now: Record::of(subject, &reading).ok() })
}

/// A modified file may be the half-done work of a killed writer, whose copy the reader should hear of.
pub(crate) fn name_unfinished_copy(files: &Files, change: &mut Change) {
    if matches!(change.kind(), ChangeKind::Modified { .. } | ChangeKind::NeverRead)
        && let Some(copy) = files.unfinished_copy(change.subject())
    {
        *change = Change::new(change.subject(), ChangeKind::Torn { copy });
    }
}
