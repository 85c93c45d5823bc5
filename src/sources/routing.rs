//! Which source serves which subject.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};

use super::{Files, Git, Listings, refuse_credentials};
use crate::root::Root;
use crate::subject::require_meant_as_file;
use crate::{Error, ErrorKind, Result, Source, Subject, ToSubject};

/// The sources of one root.
pub(crate) struct Sources {
    pub files: Arc<Files>,
    others: RwLock<Others>,
}

struct Others {
    /// The latest comes last and is asked first.
    attached: Vec<Arc<dyn Source>>,
    /// A subject goes back to the source that fetched it, since two sources of
    /// one kind can hold different credentials or databases.
    fetched: HashMap<Subject, Arc<dyn Source>>,
}

impl Sources {
    pub fn new(root: Root) -> Sources {
        let attached: Vec<Arc<dyn Source>> =
            vec![Arc::new(Git::new(root.path())), Arc::new(Listings(root.clone()))];
        Sources {
            files: Arc::new(Files(root)),
            others: RwLock::new(Others { attached, fetched: HashMap::new() }),
        }
    }

    pub fn root(&self) -> &Root {
        &self.files.0
    }

    pub fn attach(&self, source: Arc<dyn Source>) {
        let attached = &mut self.others.write().unwrap_or_else(PoisonError::into_inner).attached;
        attached.retain(|other| !Arc::ptr_eq(other, &source));
        attached.push(source);
    }

    pub fn route(&self, subject: &Subject, source: Arc<dyn Source>) {
        self.others
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .fetched
            .insert(subject.clone(), source);
    }

    /// The subject that a caller named, still spelled as they did.
    pub fn meant_by<S: ToSubject>(&self, given: S) -> Result<Subject> {
        let subject = given.to_subject()?;
        if S::IS_PATH {
            let is_served = || self.serving(&Subject::named(subject.as_str())).is_ok();
            require_meant_as_file(subject.as_str(), self.root().path(), is_served)?;
        }
        Ok(subject)
    }

    pub fn serving(&self, subject: &Subject) -> Result<Arc<dyn Source>> {
        if subject.is_file() {
            return Ok(self.files.clone());
        }
        // A source's own code does not run under the lock.
        let attached = {
            let others = self.others.read().unwrap_or_else(PoisonError::into_inner);
            if let Some(source) = others.fetched.get(subject) {
                return Ok(source.clone());
            }
            others.attached.clone()
        };
        attached
            .into_iter()
            .rev()
            .find(|source| source.serves(subject))
            .ok_or_else(|| unserved(subject))
    }
}

pub(crate) fn unserved(subject: &Subject) -> Error {
    refuse_credentials(subject.as_str()).err().unwrap_or_else(|| {
        Error::new(
            ErrorKind::Unsupported,
            format_args!("no source that serves {subject} is attached"),
        )
    })
}
