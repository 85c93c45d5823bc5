//! Claim records in the store, as a source, so that one piece of code serves both places.

use std::io::Write;
use std::sync::Arc;

use camino::Utf8PathBuf;

use super::entry::Entry;
use crate::error::At;
use crate::evidence::{Expected, Observation, Token};
use crate::sources::{Sink, Swap};
use crate::store::Store;
use crate::store::notes::Notes;
use crate::{Digest, Result, Source, Subject};

/// The claims of a project on this host.
#[derive(Clone)]
pub(crate) struct Local {
    store: Arc<Store>,
    /// The folder of the lock files.
    pub(super) locks: Utf8PathBuf,
    /// Lists the state folders in which format 1 may have these claims.
    pub(super) former: Arc<dyn Fn() -> Vec<Utf8PathBuf> + Send + Sync>,
}

impl Local {
    pub fn new(store: Arc<Store>, locks: Utf8PathBuf) -> Local {
        Local { store, locks, former: Arc::new(Vec::new) }
    }

    pub fn succeeding(
        self,
        former: impl Fn() -> Vec<Utf8PathBuf> + Send + Sync + 'static,
    ) -> Local {
        Local { former: Arc::new(former), ..self }
    }

    pub fn names(&self) -> Result<Vec<String>> {
        self.import_all()?;
        Ok(self.notes().all::<Vec<u8>>()?.into_iter().map(|(name, _)| name).collect())
    }

    pub(super) fn entries(&self) -> Result<Vec<(String, Entry)>> {
        let decode = |(name, body): (String, Vec<u8>)| {
            Entry::decode(&name, Some(&body)).map(|entry| (name, entry))
        };
        self.notes().all()?.into_iter().map(decode).collect()
    }

    pub(super) fn notes(&self) -> Notes {
        self.store.notes("claim")
    }
}

impl Source for Local {
    fn serves(&self, _: &Subject) -> bool {
        true
    }

    fn observe(
        &self,
        subject: &Subject,
        _: Option<&Token>,
        content: &mut Sink<'_>,
    ) -> Result<Observation> {
        self.import_all()?;
        let Some(body) = self.notes().get::<Vec<u8>>(subject.as_str())? else {
            return Ok(Observation::Absent);
        };
        content.write_all(&body).at(subject.as_str())?;
        Ok(Observation::Content(Token::NONE))
    }

    fn swap(
        &self,
        subject: &Subject,
        expected: Option<Expected<'_>>,
        new: Option<&[u8]>,
    ) -> Result<Swap> {
        self.notes().amend(subject.as_str(), |body: &mut Option<Vec<u8>>| {
            if body.as_ref().map(Digest::of) != expected.map(|expected| expected.digest) {
                return Swap::Refused;
            }
            *body = new.map(<[u8]>::to_vec);
            Swap::Done(Token::NONE)
        })
    }
}
