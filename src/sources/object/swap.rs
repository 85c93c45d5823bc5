//! The conditional put.

use std::hash::{BuildHasher, RandomState};
use std::time::SystemTime;

use object_store::{
    Attribute, Attributes, GetOptions, ObjectStoreExt, PutMode, PutOptions, PutPayload,
};

use super::fault::{Fault, Kind};
use super::{Objects, Place, version};
use crate::sources::remote::{Server, failure, no_strong_tag};
use crate::{Error, ErrorKind, Result, Subject, Swap, Token};

/// Metadata that tells this write from another's of the same bytes. Azure allows no dash in it.
const MARK: Attribute = Attribute::Metadata(std::borrow::Cow::Borrowed("driftwitnesswrite"));
const CANNOT_REMOVE: &str = "an object store has no conditional delete";

impl Server for Objects {
    const CANNOT_REMOVE: Option<&str> = Some(CANNOT_REMOVE);

    fn is_strong(token: &Token) -> bool {
        version::condition(token).is_some()
    }

    fn send(&self, subject: &Subject, old: Option<&Token>, new: Option<&[u8]>) -> Result<Swap> {
        let unenforced = |why: &str| {
            Error::new(ErrorKind::Unenforced, format_args!("{subject} was not changed: {why}"))
        };
        let payload = PutPayload::from(new.ok_or_else(|| unenforced(CANNOT_REMOVE))?.to_vec());
        let mode = match old {
            Some(old) => {
                PutMode::Update(version::condition(old).ok_or_else(|| no_strong_tag(subject))?)
            }
            None => PutMode::Create,
        };
        let (place, mark) = (self.place(subject)?, unique_mark());
        let mut marked = PutOptions::from(mode.clone());
        if old.is_some() {
            marked.attributes = self.attributes(&place).map_err(|it| failure(subject, it.cause))?;
        }
        marked.attributes.insert(MARK, mark.clone().into());
        let outcome = self.put(&place, &payload, marked).or_else(|fault| match fault.kind {
            // Not every store keeps metadata.
            Kind::Unsupported => self.put(&place, &payload, mode.into()),
            _ => Err(fault),
        });
        let fault = match outcome {
            Ok(token) => return Ok(Swap::Done(token)),
            Err(fault) => fault,
        };
        let may_have_landed = fault.was_retried || fault.kind == Kind::Unanswered;
        // A conflict can be with this very write, if anything on the way sent it twice.
        if (may_have_landed || fault.kind == Kind::Conflict)
            && let Some(token) = self.read_back(&place, &mark)
        {
            return Ok(Swap::Done(token));
        }
        match fault.kind {
            _ if may_have_landed => Err(Error::unconfirmed(subject, fault.cause, false)),
            Kind::Conflict => Ok(Swap::Refused),
            Kind::Absent | Kind::NotFound if old.is_some() => Ok(Swap::Refused),
            Kind::Unsupported => Err(unenforced(&fault.cause)),
            _ => Err(failure(subject, fault.cause)),
        }
    }

    fn discard(&self, subject: &Subject) -> Result<()> {
        let Place { store, key } = self.place(subject)?;
        match self.run(self.deadlines.start(), async move { store.delete(&key).await }) {
            Ok(()) | Err(Fault { kind: Kind::Absent | Kind::NotFound, .. }) => Ok(()),
            Err(fault) => Err(failure(subject, fault.cause)),
        }
    }
}

impl Objects {
    fn put(
        &self,
        place: &Place,
        payload: &PutPayload,
        options: PutOptions,
    ) -> Result<Token, Fault> {
        let (Place { store, key }, payload) = (place.clone(), payload.clone());
        let put = async move { store.put_opts(&key, payload, options).await };
        let done = self.run(self.deadlines.start(), put)?;
        Ok(version::young(done.e_tag.as_deref(), done.version.as_deref()))
    }

    /// The content type, metadata and the like, which a put drops unless it sends them again.
    fn attributes(&self, place: &Place) -> Result<Attributes, Fault> {
        let options = GetOptions { head: true, ..GetOptions::default() };
        match self.open(place, &options, self.deadlines.start()) {
            Ok(found) => Ok(found.attributes),
            // The put's condition deals with that.
            Err(Fault { kind: Kind::Absent | Kind::NotFound, .. }) => Ok(Attributes::new()),
            Err(fault) => Err(fault),
        }
    }

    /// The object's token, if it is the write with this mark.
    fn read_back(&self, place: &Place, mark: &str) -> Option<Token> {
        let options = GetOptions { head: true, ..GetOptions::default() };
        let found = self.open(place, &options, self.deadlines.start()).ok()?;
        let is_own = found.attributes.get(&MARK).is_some_and(|found| found.as_ref() == mark);
        is_own.then(|| version::young(found.meta.e_tag.as_deref(), found.meta.version.as_deref()))
    }
}

/// Keyed by the system's randomness, which two forks of one process would share but for their ids.
fn unique_mark() -> String {
    let half = || RandomState::new().hash_one((std::process::id(), SystemTime::now()));
    format!("{:016x}{:016x}", half(), half())
}
