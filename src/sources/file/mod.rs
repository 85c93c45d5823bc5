//! Files: the first source.

mod hash;
mod holders;
mod in_place;
mod leftovers;
mod lock;
#[cfg(all(test, target_os = "linux"))]
mod model;
pub(crate) mod read;
mod rename;
mod stage;
mod stats;
mod swap;
mod target;

use std::io;
use std::path::PathBuf;

use crate::error::{At, is_absence};
use crate::evidence::{Expected, Grade, Observation, Token};
use crate::sources::{Sink, Swap};
use crate::subject::Root;
use crate::sys::{self, Handle, Status, follow_links};
use crate::{Result, Source, Subject};

pub(crate) struct Files(pub Root);

impl Files {
    #[inline]
    fn look(&self, subject: &Subject, found: io::Result<Status>) -> Result<Observation> {
        match found {
            Ok(Status { other: Some(what), .. }) => Ok(Observation::Other(what)),
            Ok(status) => {
                Ok(Observation::Token(Token::stamped(status.stamp, Grade::Young, sys::boot())))
            }
            Err(error) if is_absence(&error) => {
                self.0.require_present().map(|()| Observation::Absent)
            }
            Err(error) => Err(error).at(self.0.locate(subject.as_str())),
        }
    }

    /// Takes the stamp of each file in turn. `None` for one that must be looked at alone, to hear why.
    pub fn stamp_each(&self, files: &[&Subject], mut visit: impl FnMut(Option<Observation>)) {
        let stamp = |file: &Subject, status| visit(self.look(file, status).ok());
        if stats::each(self.0.path(), files, stamp).is_err() {
            files.iter().for_each(|_| visit(None));
        }
    }

    /// As [`Source::swap`], if `gate` passes once the file's lock is held.
    pub fn swap_if(
        &self,
        subject: &Subject,
        expected: Option<Expected<'_>>,
        new: Option<&[u8]>,
        gate: &dyn Fn() -> Result<()>,
    ) -> Result<Swap> {
        let expected = expected.map(|expected| expected.digest);
        swap::swap(&self.0.locate(subject.as_str()), expected, new, gate)
    }

    /// The copy left by a write in place that was cut short.
    pub fn unfinished_copy(&self, subject: &Subject) -> Option<PathBuf> {
        leftovers::unfinished_copy(&follow_links(&self.0.locate(subject.as_path()?)).ok()?)
    }
}

impl Source for Files {
    fn serves(&self, subject: &Subject) -> bool {
        subject.is_file()
    }

    fn observe(
        &self,
        subject: &Subject,
        known: Option<&Token>,
        content: &mut Sink<'_>,
    ) -> Result<Observation> {
        let path = self.0.locate(subject.as_str());
        if known.is_some() {
            return self.look(subject, sys::stat(&path));
        }
        match Handle::open(&path, false) {
            Ok(file) => read::read(&file, content).at(&path),
            Err(error) if is_absence(&error) => self.look(subject, Err(error)),
            // A socket cannot even be opened.
            Err(error) => sys::stat(&path)
                .ok()
                .and_then(|status| status.other)
                .map(Observation::Other)
                .ok_or(error)
                .at(&path),
        }
    }

    fn swap(
        &self,
        subject: &Subject,
        expected: Option<Expected<'_>>,
        new: Option<&[u8]>,
    ) -> Result<Swap> {
        self.swap_if(subject, expected, new, &|| Ok(()))
    }
}
