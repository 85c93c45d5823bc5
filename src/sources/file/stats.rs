//! Many `stat`s, each from the nearest open folder, so that the kernel walks few components.

use std::io;
use std::path::Path;

use crate::Subject;
use crate::sys::{Folder, Status};

/// Below this, opening a folder costs more than the shorter lookups save.
const FILES_WORTH_A_FOLDER: usize = 6;
/// Each takes a descriptor.
const MOST_OPEN: usize = 3;

/// Folders are opened by path in every call, so one that was swapped shows. Sorted files are the fastest.
///
/// It fails, having visited none, if the root cannot be opened.
pub(super) fn each(
    root: &Path,
    mut files: &[&Subject],
    mut visit: impl FnMut(&Subject, io::Result<Status>),
) -> io::Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    let root = ("", Folder::open(root)?);
    let mut open: Vec<(&str, Folder)> = Vec::new();
    while let Some(first) = files.first() {
        let folder = folder_of(first.as_str());
        let is_beside = |file: &&&Subject| {
            file.as_str().strip_prefix(folder).is_some_and(|name| !name.as_bytes().contains(&b'/'))
        };
        let (run, rest) = files.split_at(files.iter().take_while(is_beside).count());
        files = rest;
        // After a doubled slash, the rest of a path would pass for an absolute one.
        open.retain(|(above, _)| {
            folder.strip_prefix(above).is_some_and(|rest| !rest.starts_with('/'))
        });
        let (above, base) = open.last().unwrap_or(&root);
        if run.len() >= FILES_WORTH_A_FOLDER
            && above.len() < folder.len()
            && let Ok(opened) = base.subfolder(&folder[above.len()..])
        {
            open.truncate(MOST_OPEN - 1);
            open.push((folder, opened));
        }
        let (above, base) = open.last().unwrap_or(&root);
        run.iter().for_each(|file| visit(file, base.stat(&file.as_str()[above.len()..])));
    }
    Ok(())
}

/// With its last slash.
fn folder_of(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |slash| slash + 1)]
}
