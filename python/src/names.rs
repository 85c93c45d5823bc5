//! Subjects as arguments.

use drift_witness::{Result, Subject, ToSubject};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::arguments::{FsPath, wrong_type};

/// A `str` is parsed, and a path is always a file.
pub enum Name {
    Text(Subject),
    Path(FsPath),
}

impl FromPyObject<'_, '_> for Name {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Name> {
        match value.cast::<PyString>() {
            Ok(text) => Ok(Name::Text(Subject::parse(text.to_str()?))),
            Err(_) => value.extract().map(Name::Path),
        }
    }
}

impl ToSubject for Name {
    fn to_subject(&self) -> Result<Subject> {
        match self {
            Name::Text(subject) => Ok(subject.clone()),
            Name::Path(path) => path.0.to_subject(),
        }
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

pub fn texts<'a>(subjects: impl IntoIterator<Item = &'a Subject>) -> Vec<String> {
    subjects.into_iter().map(Subject::to_text).collect()
}
