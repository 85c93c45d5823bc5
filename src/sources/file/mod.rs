//! Files: the first source.

mod hash;
mod in_place;
mod leftovers;
mod lock;
#[cfg(all(test, target_os = "linux"))]
mod model;
pub(crate) mod read;
mod stage;
mod swap;

use std::io;
use std::path::PathBuf;

use crate::error::{At, is_absence};
use crate::links::follow_links;
use crate::root::Root;
use crate::sys::{self, Folder, Status};
use crate::token::Grade;
use crate::{Expected, Observation, Result, Sink, Source, Subject, Swap, Token};

pub(crate) struct Files(pub Root);

impl Files {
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
        match sys::open(&path, false) {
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
        swap::swap(&self.0.locate(subject.as_str()), expected.map(|expected| expected.digest), new)
    }

    /// Folders are opened by path in every survey, so one that was swapped shows.
    fn survey(&self, subjects: &[&Subject]) -> Option<Vec<Result<Observation>>> {
        // Below this, opening a folder costs more than the shorter lookups save.
        const FILES_WORTH_A_FOLDER: usize = 6;
        fn split(subject: &Subject) -> (&str, &str) {
            let name = subject.as_str();
            name.split_at(memchr::memrchr(b'/', name.as_bytes()).map_or(0, |slash| slash + 1))
        }
        let root = Folder::open(self.0.path()).ok()?;
        let mut found = Vec::with_capacity(subjects.len());
        let mut rest = subjects;
        while let Some(first) = rest.first() {
            let folder_name = split(first).0;
            let run = rest.split_off(
                ..rest.iter().take_while(|subject| split(subject).0 == folder_name).count(),
            )?;
            let worth_it = run.len() >= FILES_WORTH_A_FOLDER && !folder_name.is_empty();
            let folder = worth_it.then(|| root.subfolder(folder_name).ok()).flatten();
            let (base, skipped) =
                folder.as_ref().map_or((&root, 0), |folder| (folder, folder_name.len()));
            found.extend(
                run.iter()
                    .map(|subject| self.look(subject, base.stat(&subject.as_str()[skipped..]))),
            );
        }
        Some(found)
    }
}
