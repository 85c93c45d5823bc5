//! Reading through a set.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::ReadSet;
use crate::judge::Seen;
use crate::names::Names;
use crate::reading::{Reading, into_text, not_found};
use crate::record::{Detail, Record};
use crate::source::Keep;
use crate::subject::{Case, GLOB, LIST, require_no_misspelling, utf8};
use crate::witness::adopted;
use crate::{Result, Source, Subject, ToSubject};

impl ReadSet {
    /// Reads a file, or any other subject. One that is missing is an error, and is
    /// witnessed as absent, in case the caller goes on without it.
    pub fn read(&self, subject: impl ToSubject) -> Result<Vec<u8>> {
        let subject = self.subject(subject)?;
        self.observe(&subject, Keep::Everything, Record::of)?
            .ok_or_else(|| self.not_found(&subject))
    }

    /// Reads a UTF-8 file and keeps eight bytes a line, so that drift names the
    /// changed lines and [`ReadSet::edit`] can land beside them.
    pub fn read_to_string(&self, subject: impl ToSubject) -> Result<String> {
        let subject = self.subject(subject)?;
        let content = self.observe(&subject, Keep::Everything, Record::with_lines)?;
        into_text(content.ok_or_else(|| self.not_found(&subject))?, &subject)
    }

    /// Reads a subject that may be missing, and witnesses its absence if it is.
    pub fn read_optional(&self, subject: impl ToSubject) -> Result<Option<Vec<u8>>> {
        self.observe(&self.subject(subject)?, Keep::Everything, |subject, reading| {
            self.require_meant(Record::of(subject, reading)?, Case::AsGiven)
        })
    }

    /// Witnesses a subject of any size, or its absence, without keeping its bytes.
    ///
    /// Text that names no file is an error if it looks like a pattern or a misspelling of one that exists.
    pub fn track(&self, subject: impl ToSubject) -> Result<()> {
        let record = |subject: &Subject, reading: &Reading| {
            self.require_meant(Record::of(subject, reading)?, Case::Suspect)
        };
        self.observe(&self.subject(subject)?, Keep::Nothing, record).map(drop)
    }

    /// Witnesses bytes that the host read itself. If the file has changed since, the set is drifted.
    pub fn adopt(&self, path: impl ToSubject, content: impl AsRef<[u8]>) -> Result<()> {
        let subject = self.subject(path)?.into_file()?;
        self.note_read(adopted(&self.sources.files, &subject, content.as_ref())?)
    }

    /// The names in a folder, sorted. It witnesses which names there are, not their contents.
    pub fn list(&self, folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        Ok(Names(self.read(Subject::named([LIST, utf8(folder.as_ref())?.as_str()].concat()))?)
            .paths())
    }

    /// The paths that match a pattern, sorted, and relative to the root if they are under it.
    ///
    /// `*`, `?`, `[a-z]` and `{a,b}` match within a name, a leading dot included.
    /// `**` matches any depth, and enters neither symlinks nor `.git`.
    ///
    /// It witnesses which names match, **not their contents**. To cover both, read them:
    ///
    /// ```no_run
    /// # let reads = drift_witness::ReadSet::new(".")?;
    /// for path in reads.glob("migrations/*.sql")? {
    ///     reads.track(path)?;
    /// }
    /// # Ok::<(), drift_witness::Error>(())
    /// ```
    pub fn glob(&self, pattern: &str) -> Result<Vec<PathBuf>> {
        Ok(Names(self.read(Subject::named([GLOB, pattern].concat()))?).paths())
    }

    /// Reads a subject, such as a URL, from `source`, which will also check and
    /// write it. `None` if it does not exist.
    pub fn fetch(&self, source: &Arc<impl Source>, name: &str) -> Result<Option<Vec<u8>>> {
        let (content, witness) = crate::fetch(source, name)?;
        self.insert(&witness)?;
        Ok(content)
    }

    pub(crate) fn look(&self, subject: &Subject, keep: Keep) -> Result<Reading> {
        let keep = if subject.is_listing() { Keep::Everything } else { keep };
        Reading::take(&*self.source(subject)?, subject, keep)
    }

    fn observe(
        &self,
        subject: &Subject,
        keep: Keep,
        record: impl Fn(&Subject, &Reading) -> Result<Record>,
    ) -> Result<Option<Vec<u8>>> {
        let reading = self.look(subject, keep)?;
        let mut record = record(subject, &reading)?;
        if subject.local_path().is_none() {
            self.resolve(&mut record)?;
            self.require_one_origin(&record)?;
        }
        self.put(record, |earlier, mut record| {
            // A version that was pieced together can be compared only by its lines.
            if record.view().is_none()
                && earlier
                    .as_ref()
                    .is_some_and(|earlier| matches!(earlier.seen, Seen::Lines { .. }))
            {
                record.add_lines(&reading);
            }
            read_again(earlier, record)
        })?;
        Ok(reading.content)
    }

    /// Passes `record` on, unless it is a new absence under a name that was probably not meant.
    pub(super) fn require_meant(&self, record: Record, case: Case) -> Result<Record> {
        if record.seen == Seen::Absent
            && let Err(error) = require_no_misspelling(self.sources.root(), &record.subject, case)
            && self.ledger.get(&record.subject)?.is_none()
        {
            return Err(error);
        }
        Ok(record)
    }

    pub(super) fn note_read(&self, record: Record) -> Result<()> {
        self.put(record, read_again)
    }

    pub(super) fn not_found(&self, subject: &Subject) -> crate::Error {
        not_found(&self.sources.root().absolute(subject))
    }
}

/// What a set knows after a read that does not accept changes.
fn read_again(earlier: Option<Record>, mut record: Record) -> Record {
    let Some(earlier) = earlier else { return record };
    // Reading a claim neither clears its loss nor replaces its holder's token.
    if earlier.subject.is_claim() || earlier.read_twice || !earlier.agrees_with(&record) {
        return Record { read_twice: !earlier.subject.is_claim(), ..earlier };
    }
    if let (Detail::None, Some(view)) = (&record.detail, earlier.view()) {
        record.detail = Detail::Lines(Arc::new(view.read_again(view, crate::lines::ALL)));
    }
    Record { required: earlier.required, ..record }
}
