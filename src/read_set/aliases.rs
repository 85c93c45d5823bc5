//! Two names of one file, which a write must treat as one.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{PoisonError, RwLock};

use super::ReadSet;
use crate::evidence::{Reading, Record, Seen, Token};
use crate::sys::{self, Stamp};
use crate::{Result, Subject};

/// The names without symlinks that a set in memory has looked up, where they differ.
/// A stored scope has them in its records.
pub(super) type RealNames = RwLock<HashMap<Subject, Option<Subject>>>;

impl ReadSet {
    /// The set's records of the file that `subject` names, however they spell it.
    pub(crate) fn aliases(&self, subject: &Subject, now: &Reading) -> Result<Vec<Record>> {
        if !subject.is_file() {
            return Ok(self.storage.get(subject)?.into_iter().collect());
        }
        let real = self.real_now(subject);
        let (name, stamp) = (file_name(&real), now.token().and_then(Token::stamp));
        let is_inode =
            |other: Option<&Stamp>| other.zip(stamp).is_some_and(|(a, b)| a.is_same_file(b));
        // Resolving every path would cost more than the write, so only likely ones are, and once.
        let is_likely = |record: &Record| {
            record.subject.as_str().ends_with(name)
                || record.real.is_some()
                || record.seen.digest() == now.digest
        };
        let known = self.real_names.read().unwrap_or_else(PoisonError::into_inner);
        let is_candidate = |record: &Record| {
            is_inode(record.seen.token().and_then(Token::stamp))
                // A mix of versions has no digest or inode to go by.
                || matches!(record.seen, Seen::Lines { .. })
                || (is_likely(record) && self.real_then(record, &known).is_none_or(|it| *it == real))
        };
        let mut found = self.select(|record| {
            let is_wanted =
                record.subject == *subject || record.subject.is_file() && is_candidate(record);
            is_wanted.then(|| record.clone())
        })?;
        drop(known);
        found.retain(|record| {
            let path = || self.sources.root().locate(record.subject.as_str());
            record.subject == *subject
                || self.look_up_real(&record.subject) == real
                || (stamp.is_some()
                    && is_inode(sys::stat(&path()).ok().map(|it| it.stamp).as_ref()))
        });
        found.into_iter().filter_map(|record| self.complete(record).transpose()).collect()
    }

    /// For each of these files, which the set does not hold, its records under other names.
    pub(super) fn aliases_of_each(&self, subjects: &[Subject]) -> Result<Vec<Vec<Record>>> {
        let reals: Vec<_> = subjects.iter().map(|subject| self.real_now(subject)).collect();
        let names: HashSet<_> = reals.iter().map(file_name).collect();
        let is_likely = |record: &Record| {
            names.contains(file_name(&record.subject))
                || record.real.is_some()
                || record.seen == Seen::Absent
        };
        let mut by_real: HashMap<_, Vec<_>> = HashMap::new();
        if !subjects.is_empty() {
            for record in self.select(|record| is_likely(record).then(|| record.clone()))? {
                by_real.entry(self.real_now(&record.subject)).or_default().push(record);
            }
        }
        Ok(reals.iter().map(|real| by_real.get(real).cloned().unwrap_or_default()).collect())
    }

    fn real_now(&self, subject: &Subject) -> Subject {
        self.sources.root().real(subject).unwrap_or_else(|| subject.clone())
    }

    /// The record's name without symlinks, if that has been looked up.
    fn real_then<'a>(
        &self,
        record: &'a Record,
        known: &'a HashMap<Subject, Option<Subject>>,
    ) -> Option<&'a Subject> {
        let real = match self.upstream {
            Some(_) => record.real.as_deref(),
            None => known.get(&record.subject)?.as_ref(),
        };
        Some(real.unwrap_or(&record.subject))
    }

    fn look_up_real(&self, subject: &Subject) -> Subject {
        let real = self.sources.root().real(subject);
        let mut known = self.real_names.write().unwrap_or_else(PoisonError::into_inner);
        known.insert(subject.clone(), real.clone());
        real.unwrap_or_else(|| subject.clone())
    }
}

fn file_name(subject: &Subject) -> &str {
    Path::new(subject.as_str()).file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
