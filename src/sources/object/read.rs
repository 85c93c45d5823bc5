//! The conditional get.

use std::io::Write;

use futures_util::TryStreamExt;
use object_store::{GetOptions, GetResult, ObjectMeta};

use super::fault::{Fault, Kind};
use super::{Objects, Place, version};
use crate::error::At;
use crate::sources::remote::{Due, failure};
use crate::{Observation, Result, Sink, Subject, Token};

impl Objects {
    pub(super) fn get(
        &self,
        subject: &Subject,
        known: Option<&Token>,
        content: &mut Sink<'_>,
        due: Due,
    ) -> Result<Observation> {
        // Never a HEAD, whose 404 does not tell a missing key from a missing bucket.
        let if_none_match = known.and_then(version::condition).and_then(|known| known.e_tag);
        let options = GetOptions { if_none_match, ..GetOptions::default() };
        let place = self.place(subject)?;
        let found = match (self.open(&place, &options, due), known) {
            // The caller only wants to know whether it is still absent.
            (Ok(_), Some(&Token::NONE)) => return Ok(Observation::Token(Token::NONE)),
            (Ok(found), _) => found,
            (Err(Fault { kind: Kind::Absent, .. }), _) => return Ok(Observation::Absent),
            // A WebDAV server has no other way to say it.
            (Err(Fault { kind: Kind::NotFound, .. }), _)
                if place.store.to_string() == "HttpStore" =>
            {
                return Ok(Observation::Absent);
            }
            (Err(Fault { kind: Kind::NotFound, cause, .. }), _) => {
                return Err(failure(subject, cause + ", and did not say that the key is missing"));
            }
            (Err(Fault { kind: Kind::Unchanged, .. }), Some(known))
                if options.if_none_match.is_some() =>
            {
                return Ok(Observation::Token(known.clone()));
            }
            (Err(fault), _) => return Err(failure(subject, fault.cause)),
        };
        // Graded before the body is read, since waiting never makes a token trusted.
        let mut grader = version::grader(&found.meta, self.stores.is_amazon());
        let ObjectMeta { e_tag, version, size, .. } = found.meta.clone();
        let (mut body, mut len) = (found.into_stream(), 0);
        while len <= size {
            let next = self.run(due, async move { Ok((body.try_next().await?, body)) });
            let (Some(piece), rest) = next.map_err(|fault| failure(subject, fault.cause))? else {
                break;
            };
            grader.update(&piece);
            content.write_all(&piece).at(subject.as_str())?;
            (body, len) = (rest, len + piece.len() as u64);
        }
        if len != size {
            return Err(failure(
                subject,
                format_args!("{len} bytes came, not the {size} announced"),
            ));
        }
        let token = version::token(e_tag.as_deref(), version.as_deref(), grader.earns_trust());
        Ok(Observation::Content(token))
    }

    /// Tries twice: S3's retries are off for the sake of writes, and an idle connection may end at any moment.
    pub(super) fn open(
        &self,
        place: &Place,
        options: &GetOptions,
        due: Due,
    ) -> Result<GetResult, Fault> {
        let open = || {
            let (Place { store, key }, options) = (place.clone(), options.clone());
            self.run(due, async move { store.get_opts(&key, options).await })
        };
        open().or_else(|fault| if fault.kind == Kind::Unanswered { open() } else { Err(fault) })
    }
}
