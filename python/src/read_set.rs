//! The witnesses of one operation, in memory or in a project's store.

use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};
use std::path::{Path, PathBuf};

use drift_witness::{self as dw, Trust};
use pyo3::prelude::*;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::arguments::{Content, FsPath, choice, transformation};
use crate::call::run;
use crate::names::{Name, Names, texts};
use crate::project::Project;
use crate::records::{self, Reduced, quote};
use crate::sources::{AnySource, remotes, with_source};
use crate::verdict::Report;
use crate::witness::{Witness, Written};

/// The witnesses of one operation, collected by reading through it.
///
/// Relative paths mean `root`, whatever the working directory becomes. A `str` may also be
/// "git:HEAD", a URL or a name that an attached source serves; a `PathLike` is always a file.
/// Threads can share a set. It pickles and goes to JSON, for checkpoints.
#[pyclass(frozen, module = "drift_witness")]
pub struct ReadSet {
    pub set: dw::ReadSet,
    pub stored: Option<Stored>,
}

/// All that is serialised of a stored scope. A copy of its witnesses would miss the manifest.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stored {
    pub project: dw::Project,
    pub scope: String,
    pub trust: Option<Trust>,
}

impl ReadSet {
    fn in_memory(set: dw::ReadSet) -> ReadSet {
        remotes().iter().for_each(|remote| with_source!(remote, |source| set.attach(source)));
        ReadSet { set, stored: None }
    }

    fn under(&self, trust: Trust) -> ReadSet {
        ReadSet {
            set: self.set.clone().with_trust(trust),

            stored: self.stored.clone().map(|stored| Stored { trust: Some(trust), ..stored }),
        }
    }
}

#[pymethods]
impl ReadSet {
    #[new]
    #[pyo3(signature = (root, *, trust = "earned"))]
    fn new(py: Python<'_>, root: FsPath, trust: &str) -> PyResult<ReadSet> {
        let trust = choice("trust", trust)?;
        run(py, || Ok(ReadSet::in_memory(dw::ReadSet::new(root)?.with_trust(trust))))
    }

    /// The absolute folder that relative paths mean.
    #[getter]
    fn root(&self) -> &Path {
        self.set.root()
    }

    /// The name of the stored scope that this is, if it is one.
    #[getter]
    fn scope(&self) -> Option<&str> {
        self.stored.as_ref().map(|stored| &*stored.scope)
    }

    /// The same set, sharing its witnesses, but checked under another policy.
    fn with_trust(&self, trust: &str) -> PyResult<ReadSet> {
        Ok(self.under(choice("trust", trust)?))
    }

    /// Let the set read, check and write the subjects that `source` serves.
    fn attach(&self, py: Python<'_>, source: AnySource) -> PyResult<()> {
        run(py, || {
            with_source!(&source, |source| self.set.attach(source));
            Ok(())
        })
    }

    /// Read a subject. One that is missing raises `FileNotFoundError`, and is witnessed as absent.
    fn read(&self, py: Python<'_>, subject: Name) -> PyResult<Vec<u8>> {
        run(py, || self.set.read(subject))
    }

    /// Read UTF-8, with its line ends as they are, and keep a hash of each line,
    /// so that drift names the changed lines and an edit can land beside them.
    fn read_text(&self, py: Python<'_>, subject: Name) -> PyResult<String> {
        run(py, || self.set.read_to_string(subject))
    }

    /// Read a subject, or witness its absence and return None.
    fn read_optional(&self, py: Python<'_>, subject: Name) -> PyResult<Option<Vec<u8>>> {
        run(py, || self.set.read_optional(subject))
    }

    /// Read lines `first` to `last` of a file, inclusive and counted from 1,
    /// and accept changes to only those.
    #[pyo3(signature = (path, first = 1, last = None))]
    fn read_lines(
        &self,
        py: Python<'_>,
        path: Name,
        first: isize,
        last: Option<isize>,
    ) -> PyResult<Vec<u8>> {
        // The library refuses line 0, with the words that suit a negative one too.
        let line = |number: isize| Included(usize::try_from(number).unwrap_or(0));
        let lines = (line(first), last.map_or(Unbounded, line));
        run(py, || self.set.read_lines(path, lines))
    }

    /// Witness a subject of any size, or its absence, without keeping its bytes.
    fn track(&self, py: Python<'_>, subject: Name) -> PyResult<()> {
        run(py, || self.set.track(subject))
    }

    /// Witness bytes that you read yourself. If the file has changed since, the set is drifted.
    fn adopt(&self, py: Python<'_>, path: Name, content: Content) -> PyResult<()> {
        run(py, || self.set.adopt(path, &content))
    }

    /// The names in a folder, sorted. It witnesses which names there are, not their contents.
    fn listdir(&self, py: Python<'_>, folder: FsPath) -> PyResult<Vec<PathBuf>> {
        run(py, || self.set.list(folder))
    }

    /// The paths that match, sorted, and relative to the root if they are under it.
    /// It witnesses which names match, not their contents.
    fn glob(&self, py: Python<'_>, pattern: FsPath) -> PyResult<Vec<PathBuf>> {
        run(py, || self.set.glob(pattern.as_text()?))
    }

    /// Read a subject from `source`, which will also check and write it. None if it is absent.
    fn fetch(&self, py: Python<'_>, source: AnySource, name: &str) -> PyResult<Option<Vec<u8>>> {
        run(py, || with_source!(&source, |source| self.set.fetch(source, name)))
    }

    /// Read a subject and accept what it is now, which clears its drift. None if it is absent.
    fn refresh(&self, py: Python<'_>, subject: Name) -> PyResult<Option<Vec<u8>>> {
        run(py, || self.set.refresh(subject))
    }

    /// As `refresh` for many subjects, in parallel and without their content.
    fn refresh_all(&self, py: Python<'_>, subjects: Names) -> PyResult<()> {
        run(py, || self.set.refresh_all(subjects.0))
    }

    /// Check that everything in the set is as it was read. An empty set is unknown.
    fn verify(&self, py: Python<'_>) -> PyResult<Report> {
        run(py, || Ok(Report(self.set.verify())))
    }

    /// Check only these subjects. One that the set does not hold is unknown.
    fn verify_only(&self, py: Python<'_>, subjects: Names) -> PyResult<Report> {
        run(py, || Ok(Report(self.set.verify_only(subjects.0))))
    }

    /// Replace a subject if the set has seen all of it as it now is, or create it.
    ///
    /// Raises `Refused` if it has changed or a guarding claim is lost, and `Indeterminate`
    /// if the write may have landed. The set's own write is not drift afterwards.
    fn write(&self, py: Python<'_>, subject: Name, content: Content) -> PyResult<Written> {
        run(py, || self.set.write(subject, &content).map(Written))
    }

    /// Replace the one occurrence of `old`, if its lines are as the set read them.
    ///
    /// After `read_text`, changes elsewhere come back as `Written.notice` and remain drift.
    fn edit(&self, py: Python<'_>, subject: Name, old: Content, new: Content) -> PyResult<Written> {
        run(py, || self.set.edit(subject, &old, &new).map(Written))
    }

    /// Delete a subject if the set has seen all of it as it now is.
    fn remove(&self, py: Python<'_>, subject: Name) -> PyResult<Written> {
        run(py, || self.set.remove(subject).map(Written))
    }

    /// Replace a subject with `transform(content)`, where the content is None if it is absent.
    ///
    /// If someone else writes first, `transform` runs again on their bytes, for up to 30 seconds.
    fn update(
        &self,
        py: Python<'_>,
        subject: Name,
        transform: Bound<'_, PyAny>,
    ) -> PyResult<Written> {
        let mut transform = transformation(transform)?;
        run(py, || self.set.update(subject, &mut transform).map(Written))
    }

    /// What the set holds, in order. Paths under the root are relative to it.
    fn subjects(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        run(py, || Ok(texts(&self.set.subjects()?)))
    }

    /// Add a witness that was taken alone. It counts as a read.
    fn insert(&self, py: Python<'_>, witness: &Witness) -> PyResult<()> {
        run(py, || self.set.insert(&witness.0))
    }

    /// Add a witness that must be fresh before each write through this set.
    fn require(&self, py: Python<'_>, witness: &Witness) -> PyResult<()> {
        run(py, || self.set.require(&witness.0))
    }

    /// Drop a subject, and say whether the set held it.
    fn forget(&self, py: Python<'_>, subject: Name) -> PyResult<bool> {
        run(py, || self.set.forget(subject))
    }

    /// Drop every subject.
    fn clear(&self, py: Python<'_>) -> PyResult<()> {
        run(py, || self.set.clear())
    }

    /// The set as versioned JSON, without its attached sources.
    /// A stored scope gives a reference to its project and name.
    fn to_json(&self, py: Python<'_>) -> PyResult<String> {
        run(py, || match &self.stored {
            Some(stored) => records::to_json(stored),
            None => records::to_json(&self.set),
        })
    }

    /// Load what `to_json` gave. Raises `Invalid` if it is damaged.
    #[staticmethod]
    fn from_json(py: Python<'_>, json: Content) -> PyResult<ReadSet> {
        run(py, || {
            let fields: BTreeMap<String, IgnoredAny> = records::from_json("a read set", &json)?;
            if !fields.contains_key("scope") {
                return records::from_json("a read set", &json).map(ReadSet::in_memory);
            }
            let Stored { project, scope, trust } = records::from_json("a scope", &json)?;
            let reads = Project { project }.stored_scope(&scope)?;
            Ok(trust.map(|trust| reads.under(trust)).unwrap_or(reads))
        })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Reduced<'py>> {
        records::reduce::<ReadSet>(py, self.to_json(py)?)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let root = quote(py, self.root().as_os_str())?;
        Ok(match self.scope() {
            Some(scope) => format!("<ReadSet in {root}: scope {}>", quote(py, scope)?),
            None => format!("<ReadSet in {root}: {} witnessed>", self.subjects(py)?.len()),
        })
    }
}
