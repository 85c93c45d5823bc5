//! Which subject an argument means.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use drift_witness::{ReadSet, Result, Subject, ToSubject};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::arguments::{FsPath, wrong_type};
use crate::error::invalid;
use crate::python_source::PythonSource;
use crate::sources::AnySource;

/// A `str` is parsed, and a path is always a file.
pub enum Name {
    Text(Subject),
    Path(PathBuf),
}

impl FromPyObject<'_, '_> for Name {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Name> {
        match value.cast::<PyString>() {
            Ok(text) => Ok(Name::Text(Subject::parse(text.to_str()?))),
            Err(_) => Ok(Name::Path(value.extract::<FsPath>()?.0)),
        }
    }
}

impl Name {
    /// For a call that takes only files and has no sources.
    pub fn file(self) -> Result<PathBuf> {
        match self {
            Name::Text(subject) => file(&subject),
            Name::Path(path) => Ok(path),
        }
    }
}

/// Taken as a path, `git:HEAD` would be witnessed as absent, and stay fresh for ever.
pub fn file(subject: &Subject) -> Result<PathBuf> {
    drift_witness::sources::refuse_credentials(subject.as_str())?;
    match subject.as_path() {
        Some(_) if subject.as_str().contains('\0') => Err(invalid("embedded null byte")),
        Some(path) => Ok(path.to_owned()),
        None => Err(invalid(format_args!(
            "this call takes only files, and {subject} is not one. For a file of that name, pass a Path"
        ))),
    }
}

/// Any iterable of names, but not one name, whose letters would each be taken for a file.
pub struct Names(pub Vec<Name>);

impl FromPyObject<'_, '_> for Names {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Names> {
        if value.is_instance_of::<PyString>() || value.is_instance_of::<PyBytes>() {
            return Err(wrong_type("an iterable of subjects", &value));
        }
        value.try_iter()?.map(|name| name?.extract()).collect::<PyResult<_>>().map(Names)
    }
}

/// The Python sources of a set, a manifest or a project. `Subject::parse` does not know their names.
#[derive(Clone, Default)]
pub struct Served(Arc<Mutex<Vec<Arc<PythonSource>>>>);

impl Served {
    pub fn add(&self, source: &AnySource) {
        let AnySource::Python(source) = source else { return };
        let mut sources = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !sources.iter().any(|other| other.is(source)) {
            sources.push(source.clone());
        }
    }

    pub fn subject(&self, name: Name, reads: Option<&ReadSet>) -> Result<Subject> {
        let parsed = match name {
            Name::Path(path) => return path.to_subject(),
            Name::Text(parsed) if parsed.as_path().is_none() => return Ok(parsed),
            Name::Text(parsed) => parsed,
        };
        let text = parsed.as_str();
        let sources = self.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
        for source in sources {
            if source.try_serves(text)? {
                return Ok(Subject::named(text));
            }
        }
        // A loaded set can hold `row:1` before its source is attached, and must not write a file of that name.
        if let Some(reads) = reads.filter(|_| text.contains(':') && Path::new(text).is_relative()) {
            let named = Subject::named(text);
            if reads.subjects()?.contains(&named) {
                return Ok(named);
            }
        }
        Ok(parsed)
    }

    pub fn subjects(&self, names: Names, reads: Option<&ReadSet>) -> Result<Vec<Subject>> {
        names.0.into_iter().map(|name| self.subject(name, reads)).collect()
    }
}

pub fn texts<'a>(subjects: impl IntoIterator<Item = &'a Subject>) -> Vec<String> {
    subjects.into_iter().map(Subject::to_text).collect()
}
