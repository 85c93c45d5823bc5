//! Claim records in the store, as a source, so that one piece of code serves both places.

use std::io::Write;
use std::sync::Arc;

use crate::error::At;
use crate::store::Store;
use crate::store::notes::Notes;
use crate::{Digest, Expected, Observation, Result, Sink, Source, Subject, Swap, Token};

pub(super) struct Local(pub Arc<Store>);

impl Local {
    pub fn notes(&self) -> Notes<'_> {
        Notes { store: &self.0, area: "claim" }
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
