//! Which folder entry a path means, so that two spellings of it are one to a batch.

use std::collections::HashMap;
use std::io::{self, ErrorKind as Io};
use std::path::{Path, PathBuf};

/// A folder entry, which need not exist.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    /// Its folders are free of symlinks.
    pub entry: PathBuf,
    /// How many of the folders above it do not exist.
    missing: usize,
    /// What it points to, if it is a symlink.
    pub link: Option<PathBuf>,
}

impl Place {
    /// Those that must be made for it, innermost first.
    pub fn missing_folders(&self) -> impl Iterator<Item = &Path> {
        self.entry.ancestors().skip(1).take(self.missing)
    }

    /// The nearest one that exists.
    pub(super) fn folder(&self) -> &Path {
        self.entry.ancestors().nth(1 + self.missing).unwrap_or(&self.entry)
    }
}

/// Finds places, and resolves each folder once.
#[derive(Default)]
pub(crate) struct Places(HashMap<PathBuf, (PathBuf, usize)>);

impl Places {
    /// Where the absolute `path` leads. A symlink at its end is followed unless `stops_at` it.
    pub fn find(&mut self, path: &Path, stops_at: impl Fn(&Path) -> bool) -> io::Result<Place> {
        const MAX_LINKS: usize = 40;
        let mut path = path.to_owned();
        for _ in 0..MAX_LINKS {
            let (folder, name) = path.parent().zip(path.file_name()).ok_or(Io::IsADirectory)?;
            let (folder, missing) = self.folder(folder)?;
            let entry = folder.join(name);
            match entry.read_link().ok() {
                Some(link) if !stops_at(&entry) => path = folder.join(link),
                link => return Ok(Place { entry, missing, link }),
            }
        }
        Err(io::Error::other("too many levels of symbolic links"))
    }

    /// Its real path, and how many of its components do not exist.
    fn folder(&mut self, path: &Path) -> io::Result<(PathBuf, usize)> {
        if let Some(found) = self.0.get(path) {
            return Ok(found.clone());
        }
        let found = match path.canonicalize() {
            Ok(real) if real.is_dir() => (real, 0),
            Ok(_) => return Err(Io::NotADirectory.into()),
            // Making the folder that a broken symlink names would be a guess.
            Err(error) if error.kind() == Io::NotFound && !path.is_symlink() => {
                let (above, name) = path.parent().zip(path.file_name()).ok_or(error)?;
                let (above, missing) = self.folder(above)?;
                (above.join(name), missing + 1)
            }
            Err(error) => return Err(error),
        };
        self.0.insert(path.into(), found.clone());
        Ok(found)
    }
}
