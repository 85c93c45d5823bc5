//! The names in a folder, or that match a glob.

use std::fs::{self, DirEntry};
use std::io::Write;
use std::path::Path;

use super::glob;
use crate::error::{At, is_absence};
use crate::evidence::{Observation, Token};
use crate::sources::Sink;
use crate::subject::{GLOB, LIST, Names, Root};
use crate::{Result, Source, Subject, sys};

/// A folder's stamp has no write barrier and says nothing of subfolders, so every check lists.
pub(crate) struct Listings(pub Root);

impl Source for Listings {
    fn serves(&self, subject: &Subject) -> bool {
        subject.is_listing()
    }

    fn observe(
        &self,
        subject: &Subject,
        _: Option<&Token>,
        content: &mut Sink<'_>,
    ) -> Result<Observation> {
        let root = &self.0;
        let names = match subject.strip_prefix(LIST) {
            Some(folder) => entries(root, &root.locate(folder))?.map(|entries| {
                Names::new(entries.iter().map(|entry| entry.file_name().into_encoded_bytes()))
            }),
            None => Some(glob::matches(root, subject.strip_prefix(GLOB).unwrap_or_default())?),
        };
        root.require_present()?;
        let Some(names) = names else {
            let is_file =
                subject.strip_prefix(LIST).is_some_and(|folder| root.locate(folder).exists());
            return Ok(if is_file {
                Observation::Other("not a folder")
            } else {
                Observation::Absent
            });
        };
        content.write_all(&names.0).at(subject.as_str())?;
        Ok(Observation::Content(Token::NONE))
    }
}

/// `None` if there is no such folder. A listing that cannot be finished is an error.
pub(super) fn entries(root: &Root, folder: &Path) -> Result<Option<Vec<DirEntry>>> {
    let list = |folder: &Path| fs::read_dir(folder)?.collect::<std::io::Result<Vec<_>>>();
    let listed = sys::pin_target(folder).and_then(|pinned| list(&pinned));
    let is_listed = |entry: &DirEntry| !root.is_own(&folder.join(entry.file_name()));
    match listed {
        // Platforms differ in what they call listing a file.
        Err(error) if is_absence(&error) || folder.components().as_path().is_file() => Ok(None),
        // A glob must get past a symlink that leads out of a fence.
        Err(error) if sys::is_outside(&error) => Ok(None),
        listed => Ok(Some(listed.at(folder)?.into_iter().filter(is_listed).collect())),
    }
}
