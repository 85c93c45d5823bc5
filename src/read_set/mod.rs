//! The witnesses of one operation.

mod checkpoint;
pub(crate) mod ledger;
mod read;
mod refresh;
mod spellings;
mod verify;
mod write;

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use ledger::{Ledger, Memory};
pub(crate) use verify::Upstream;

use crate::check::Progress;
use crate::judge::Seen;
use crate::parallel::{self, Threads};
use crate::record::{Detail, Record};
use crate::root::Root;
use crate::sources::{Sources, as_git, origin_of};
use crate::subject::GIT;
use crate::{Error, Result, Source, Subject, ToSubject, Trust, Witness};

/// The witnesses of one operation, collected by reading through it.
///
/// ```no_run
/// let reads = drift_witness::ReadSet::new("/srv/app")?;
/// let plan = reads.read("plan.toml")?;
/// let freeze = reads.read_optional("FREEZE")?; // absence is witnessed too
/// let steps = reads.glob("migrations/*.sql")?; // so is membership
/// // … think …
/// reads.verify().require_fresh()?;
/// # Ok::<(), drift_witness::Error>(())
/// ```
///
/// Clones share their witnesses, so a clone can go to another thread or into
/// `spawn_blocking`. Two reads of one subject that saw different bytes leave the
/// set drifted, since the operation may have used both; [`ReadSet::refresh`]
/// reads again and accepts. A set serialises, for checkpoints.
#[derive(Clone)]
pub struct ReadSet {
    pub(crate) ledger: Arc<dyn Ledger>,
    pub(crate) sources: Arc<Sources>,
    pub(crate) trust: Trust,
    /// The manifest that a stored scope is always checked through.
    pub(crate) upstream: Option<Arc<dyn Upstream>>,
    progress: Option<Arc<Progress>>,
    /// A write and the record of it are one step to the set's other writers of that name.
    writing: Arc<[Mutex<()>; 16]>,
}

impl ReadSet {
    /// An empty set whose relative paths mean `root`, whatever the working directory becomes.
    pub fn new(root: impl AsRef<Path>) -> Result<ReadSet> {
        let root = Root::new(root.as_ref())?;
        root.require_present()?;
        Ok(ReadSet::over(Arc::new(Memory::default()), Arc::new(Sources::new(root))))
    }

    pub(crate) fn over(ledger: Arc<dyn Ledger>, sources: Arc<Sources>) -> ReadSet {
        ReadSet {
            ledger,
            sources,
            trust: Trust::default(),
            upstream: None,
            progress: None,
            writing: Arc::default(),
        }
    }

    /// The same set, checked under another policy.
    #[must_use]
    pub fn with_trust(self, trust: Trust) -> ReadSet {
        ReadSet { trust, ..self }
    }

    /// The same set, telling `progress` how many subjects of how many it has hashed or fetched.
    #[must_use]
    pub fn with_progress(self, progress: impl Fn(u64, u64) + Send + Sync + 'static) -> ReadSet {
        ReadSet { progress: Some(Arc::new(progress)), ..self }
    }

    /// The absolute folder that relative paths mean.
    pub fn root(&self) -> &Path {
        self.sources.root().path()
    }

    /// Lets the set read, check and write the subjects that `source` serves.
    /// Files, listings and git refs need none.
    pub fn attach(&self, source: &Arc<impl Source>) {
        self.sources.attach(source.clone());
    }

    /// What the set holds, in order. Paths under the root are relative to it.
    pub fn subjects(&self) -> Result<Vec<Subject>> {
        self.select(|record| Some(record.subject.clone()))
    }

    /// The subjects that the set has witnessed as absent, in order.
    pub fn absences(&self) -> Result<Vec<Subject>> {
        self.select(|record| (record.seen == Seen::Absent).then(|| record.subject.clone()))
    }

    /// Adds a witness that was taken alone, such as a [`Reader`](crate::Reader)'s. It counts as a read.
    pub fn insert(&self, witness: &Witness) -> Result<()> {
        let record = self.localise(witness)?;
        self.require_one_origin(&record)?;
        self.route(witness, &record);
        self.note_read(record)
    }

    /// Adds a witness, such as a claim's, that must be fresh before each write through this set.
    /// It replaces any earlier witness of its subject.
    pub fn require(&self, witness: &Witness) -> Result<()> {
        let record = Record { required: true, ..self.localise(witness)? };
        self.route(witness, &record);
        self.sources.trim_routes(&record.subject, 1);
        self.put(record, |_, record| record)
    }

    /// Drops a subject, and says whether the set held it.
    pub fn forget(&self, subject: impl ToSubject) -> Result<bool> {
        let (subject, mut held) = (self.subject(subject)?, false);
        self.sources.trim_routes(&subject, 0);
        self.ledger.amend(&[subject], &mut |_, record| {
            held = record.is_some();
            None
        })?;
        Ok(held)
    }

    /// Drops every subject.
    pub fn clear(&self) -> Result<()> {
        self.sources.clear_routes();
        self.ledger.clear()
    }

    /// The set's spelling of `given`.
    pub(crate) fn subject(&self, given: impl ToSubject) -> Result<Subject> {
        let given = given.to_subject()?;
        // What the set holds keeps its name, though its source may be away or its file gone.
        if (!given.is_file() || given.is_ambiguous()) && self.ledger.get(&given)?.is_some() {
            return Ok(given);
        }
        match self.sources.resolve(self.sources.root().utf8_path(), given.clone()) {
            Err(_) if given.is_ambiguous() && self.ledger.get(&given.as_file())?.is_some() => {
                Ok(given.as_file())
            }
            resolved => resolved,
        }
    }

    /// The source for another look at `subject`: the one that it was read from, if that is at hand.
    pub(crate) fn source(&self, subject: &Subject) -> Result<Arc<dyn Source>> {
        let same = self.held_remote(subject)?.and_then(|held| self.sources.of(&held).ok());
        same.map_or_else(|| self.sources.serving(subject), Ok)
    }

    /// The record of a subject that is neither a file nor a listing.
    fn held_remote(&self, subject: &Subject) -> Result<Option<Record>> {
        if subject.local_path().is_some() { Ok(None) } else { self.ledger.get(subject) }
    }

    /// A set has one record of a name, and could check it in only one of two places.
    fn require_one_origin(&self, record: &Record) -> Result<()> {
        let held = self.held_remote(&record.subject)?.and_then(|held| held.origin);
        match held.zip(record.origin.as_ref()) {
            Some((held, other)) if held != *other => Err(Error::invalid(format_args!(
                "{} was read from {held}, and now from {other}. Forget it first, or use another set",
                record.subject
            ))),
            _ => Ok(()),
        }
    }

    /// The subjects as the set spells and orders them, each once.
    fn sorted(&self, subjects: impl IntoIterator<Item = impl ToSubject>) -> Result<Vec<Subject>> {
        let subjects = subjects.into_iter().map(|subject| self.subject(subject));
        let mut subjects = subjects.collect::<Result<Vec<_>>>()?;
        subjects.sort_unstable();
        subjects.dedup();
        Ok(subjects)
    }

    /// A lone witness's record, as this set spells it.
    fn localise(&self, witness: &Witness) -> Result<Record> {
        let mut record = Record::clone(&witness.record());
        let is_git = witness.source().is_none_or(|source| as_git(&**source).is_some());
        // A glob's names are spelled as its pattern is, so that keeps its spelling.
        if record.subject.is_file() {
            record.subject = self.subject(&record.subject)?;
        } else if record.subject.strip_prefix(GIT).is_some()
            && let Some(top) = record.origin.take_if(|_| is_git)
        {
            record.subject = self.sources.in_repository(&record.subject, Path::new(&*top));
            record.origin = Some(Sources::git_origin());
        }
        Ok(record)
    }

    fn route(&self, witness: &Witness, record: &Record) {
        // A ref's record may have a longer name, to which the witness's own then leads.
        if let Some(source) = witness.source().filter(|_| !record.subject.is_file()) {
            self.sources.route(witness.subject(), source.clone());
        }
    }

    /// Scans the records, whose details may be left out.
    pub(crate) fn select<T: Send>(
        &self,
        pick: impl Fn(&Record) -> Option<T> + Sync,
    ) -> Result<Vec<T>> {
        const PAGES_A_THREAD: usize = 128;
        let pages = self.ledger.pages()?;
        let picked =
            parallel::try_map(&pages, Threads::for_cores(pages.len() / PAGES_A_THREAD), |page| {
                page.records().map(|records| Vec::from_iter(records.iter().filter_map(&pick)))
            });
        Ok(picked?.into_iter().flatten().collect())
    }

    /// The record with its detail, or `None` if it has been forgotten meanwhile.
    pub(crate) fn complete(&self, record: Record) -> Result<Option<Record>> {
        if record.detail == Detail::Stored {
            self.ledger.get(&record.subject)
        } else {
            Ok(Some(record))
        }
    }

    /// Stores what `merge` makes of the subject's earlier record and this one.
    pub(crate) fn put(
        &self,
        mut record: Record,
        mut merge: impl FnMut(Option<Record>, Record) -> Record,
    ) -> Result<()> {
        self.resolve(&mut record)?;
        self.ledger.amend(&[record.subject.clone()], &mut |_, earlier| {
            Some(merge(earlier, record.clone()))
        })
    }

    /// Notes where the record is from. A file's real name is found once, so that following the
    /// manifest costs no lookups at each check.
    fn resolve(&self, record: &mut Record) -> Result<()> {
        if record.origin.is_none() && record.subject.local_path().is_none() {
            let source = self.source(&record.subject).ok();
            record.origin = source.and_then(|source| origin_of(&*source, &record.subject));
        }
        let root = self.sources.root();
        record.real = self.upstream.as_ref().and_then(|_| root.real(&record.subject)).map(Box::new);
        match &record.real {
            Some(real) if root.is_own(&root.locate(real.as_str())) => {
                Err(Error::invalid(format_args!(
                    "{} leads to drift-witness's own state, and cannot be a subject",
                    record.subject
                )))
            }
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for ReadSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReadSet")
            .field("root", &self.root())
            .field("trust", &self.trust)
            .finish_non_exhaustive()
    }
}
