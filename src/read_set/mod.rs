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
use crate::parallel::{self, Threads};
use crate::record::{Detail, Record};
use crate::root::Root;
use crate::sources::Sources;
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

    /// Adds a witness that was taken alone, such as a [`Reader`](crate::Reader)'s. It counts as a read.
    pub fn insert(&self, witness: &Witness) -> Result<()> {
        self.note_read(self.take_over(witness)?)
    }

    /// Adds a witness, such as a claim's, that must be fresh before each write through this set.
    /// It replaces any earlier witness of its subject.
    pub fn require(&self, witness: &Witness) -> Result<()> {
        let record = Record { required: true, ..self.take_over(witness)? };
        self.put(record, |_, record| record)
    }

    /// Drops a subject, and says whether the set held it.
    pub fn forget(&self, subject: impl ToSubject) -> Result<bool> {
        let mut held = false;
        self.ledger.amend(&[self.subject(subject)?], &mut |_, record| {
            held = record.is_some();
            None
        })?;
        Ok(held)
    }

    /// Drops every subject.
    pub fn clear(&self) -> Result<()> {
        self.ledger.clear()
    }

    pub(crate) fn subject(&self, subject: impl ToSubject) -> Result<Subject> {
        let subject = self.sources.meant_by(subject)?;
        // An inserted listing keeps the spelling that it came with.
        if subject.is_listing() && self.ledger.get(&subject)?.is_some() {
            return Ok(subject);
        }
        self.sources.root().subject(subject)
    }

    /// The subjects as the set spells and orders them, each once.
    fn sorted(&self, subjects: impl IntoIterator<Item = impl ToSubject>) -> Result<Vec<Subject>> {
        let subjects = subjects.into_iter().map(|subject| self.subject(subject));
        let mut subjects = subjects.collect::<Result<Vec<_>>>()?;
        subjects.sort_unstable();
        subjects.dedup();
        Ok(subjects)
    }

    fn take_over(&self, witness: &Witness) -> Result<Record> {
        let record = Record::clone(&witness.record());
        // A glob's names are spelled as its pattern is, so that keeps its spelling.
        let subject = if record.subject.is_file() {
            self.subject(&record.subject)?
        } else {
            record.subject.clone()
        };
        if let Some(source) = witness.source() {
            self.sources.route(&subject, source.clone());
        }
        Ok(Record { subject, ..record })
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

    /// Notes the file's real name once, so that following the manifest costs no lookups at each check.
    fn resolve(&self, record: &mut Record) -> Result<()> {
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
