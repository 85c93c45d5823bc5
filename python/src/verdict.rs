//! Answers: about one subject, and about many.

use std::path::PathBuf;

use drift_witness::{self as dw, ChangeKind};
use pyo3::prelude::*;

use crate::call::run;
use crate::finding::Verdict;
use crate::names::texts;
use crate::records::{self, Object, quote};

impl Verdict {
    fn change(&self) -> Option<&ChangeKind> {
        match &self.0 {
            dw::Verdict::Drifted(change) => Some(change.kind()),
            _ => None,
        }
    }
}

#[pymethods]
impl Verdict {
    /// Raise `Drifted` or `Unknown` unless this is fresh.
    fn require_fresh(&self, py: Python<'_>) -> PyResult<()> {
        if self.0.is_fresh() { Ok(()) } else { run(py, || self.0.require_fresh()) }
    }

    /// "fresh", "drifted" or "unknown".
    #[getter]
    fn freshness(&self) -> String {
        self.0.freshness().to_string()
    }

    /// What it is about. None if it is about a whole set, such as an empty one.
    #[getter]
    fn subject(&self) -> Option<String> {
        self.0.subject().map(dw::Subject::to_text)
    }

    /// What it rests on, in a word such as "token", "modified" or "failed".
    #[getter]
    fn kind(&self) -> &'static str {
        self.0.kind()
    }

    /// What clears it, in a word such as "refresh" or "derive". None if it is fresh.
    #[getter]
    fn remedy(&self) -> Option<String> {
        self.0.remedy().map(records::word)
    }

    /// The inputs through which the finding reached its subject, with the cause last.
    #[getter]
    fn chain(&self) -> Vec<String> {
        texts(self.0.chain())
    }

    /// The changed lines, if the subject was read as text.
    #[getter]
    fn hunks<'py>(&self, py: Python<'py>) -> PyResult<Vec<Object<'py>>> {
        let Some(ChangeKind::Modified { hunks }) = self.change() else { return Ok(Vec::new()) };
        hunks.iter().map(|hunk| records::hunk(py, hunk)).collect()
    }

    /// The names that a listing or glob has gained.
    #[getter]
    fn added(&self) -> Vec<PathBuf> {
        match self.change() {
            Some(ChangeKind::Membership { added, .. }) => added.clone(),
            _ => Vec::new(),
        }
    }

    /// The names that a listing or glob has lost.
    #[getter]
    fn removed(&self) -> Vec<PathBuf> {
        match self.change() {
            Some(ChangeKind::Membership { removed, .. }) => removed.clone(),
            _ => Vec::new(),
        }
    }

    /// The finding as the command line's JSON has it.
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        records::to_dict(py, &self.0)
    }

    fn __bool__(&self) -> bool {
        self.0.is_fresh()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let subject = quote(py, self.subject())?;
        Ok(format!("<Verdict {}: {subject} ({})>", self.freshness(), self.kind()))
    }
}

/// Everything that a check of several subjects found, and what it cost.
///
/// It is true only if something was checked and all of it is fresh.
#[pyclass(frozen, module = "drift_witness")]
pub struct Report(pub dw::Report);

#[pymethods]
impl Report {
    /// Raise `Drifted` or `Unknown`, with every finding, unless all is fresh.
    fn require_fresh(&self, py: Python<'_>) -> PyResult<()> {
        if self.0.is_fresh() { Ok(()) } else { run(py, || self.0.require_fresh()) }
    }

    /// The worst finding: "drifted" outranks "unknown", which outranks "fresh".
    #[getter]
    fn freshness(&self) -> String {
        self.0.freshness().to_string()
    }

    /// The verdicts that are not fresh.
    #[getter]
    fn findings(&self) -> Vec<Verdict> {
        self.0.findings().iter().cloned().map(Verdict).collect()
    }

    /// What the check cost.
    #[getter]
    fn work<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        records::work(py, self.0.work())
    }

    /// The report as the command line's JSON has it.
    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        records::to_dict(py, &self.0)
    }

    fn __bool__(&self) -> bool {
        self.0.is_fresh()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    fn __repr__(&self) -> String {
        let (checked, findings) = (self.0.work().checked, self.0.findings().len());
        format!("<Report {}: {checked} checked, {findings} not fresh>", self.freshness())
    }
}
