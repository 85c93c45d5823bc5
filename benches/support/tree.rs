//! The files to measure on.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};
use std::{env, fs};

use drift_witness::ReadSet;
use fastrand::Rng;
use tempfile::TempDir;

use crate::support::{self, Result};

pub const TOUCHED: usize = 5000;
const GENERATED_FILES: usize = 20_000;

/// Each tree is made when a row first needs it.
#[derive(Default)]
pub struct Trees {
    named: OnceCell<Tree>,
    generated: OnceCell<Tree>,
}

impl Trees {
    /// The caller's tree if there is one, so never to be written to.
    pub fn to_read(&self) -> Result<&Tree> {
        match env::var_os("DRIFT_WITNESS_TREE") {
            Some(root) => once(&self.named, || Tree::at(std::path::absolute(root)?, None)),
            None => self.to_change(),
        }
    }

    /// A tree of one's own: a copy of the caller's, or a generated one.
    pub fn private() -> Result<Tree> {
        let Some(root) = env::var_os("DRIFT_WITNESS_TREE") else { return Tree::generate() };
        let scratch = support::scratch()?;
        let copy = scratch.path().join("tree");
        support::command::run(Command::new("cp").arg("-RH").arg(root).arg(&copy))?;
        support::flush(&copy)?;
        Tree::at(copy, Some(scratch))
    }

    pub fn to_change(&self) -> Result<&Tree> {
        once(&self.generated, Tree::generate)
    }
}

fn once(cell: &OnceCell<Tree>, make: impl FnOnce() -> Result<Tree>) -> Result<&Tree> {
    match cell.get() {
        Some(tree) => Ok(tree),
        None => make().map(|tree| cell.get_or_init(|| tree)),
    }
}

pub struct Tree {
    pub root: PathBuf,
    /// Its regular files, relative and sorted.
    pub files: Vec<String>,
    _scratch: Option<TempDir>,
}

impl Tree {
    fn generate() -> Result<Tree> {
        let scratch = support::scratch()?;
        let mut rng = Rng::with_seed(1);
        for index in 0..GENERATED_FILES {
            let folder = scratch.path().join(format!("part{}/unit{}", index / 512, index / 16));
            fs::create_dir_all(&folder)?;
            // As in a source tree, the median is 5 kB and the mean 16 kB.
            let mut content = vec![0; (256.0 * 384_f64.powf(rng.f64())) as usize];
            rng.fill(&mut content);
            fs::write(folder.join(format!("file{index}.c")), content)?;
        }
        support::flush(scratch.path())?;
        Tree::at(scratch.path().to_owned(), Some(scratch))
    }

    fn at(root: PathBuf, scratch: Option<TempDir>) -> Result<Tree> {
        let mut files = Vec::new();
        walk(&root, "", &mut files).map_err(|error| format!("{}: {error}", root.display()))?;
        if files.len() < 200 {
            return Err(format!("{} has fewer than 200 files", root.display()).into());
        }
        files.sort_unstable();
        support::settle();
        println!("The tree at {} has {} files.", root.display(), files.len());
        Ok(Tree { root, files, _scratch: scratch })
    }

    /// Absolute paths, and the same ones in every run.
    pub fn sample(&self, count: usize) -> Vec<PathBuf> {
        let files = Rng::with_seed(2).choose_multiple(&self.files, count);
        files.into_iter().map(|file| self.root.join(file)).collect()
    }

    /// Gives 5,000 files a new stamp, and waits until it can earn trust.
    pub fn touch_many(&self) -> Result {
        // Git would hash twice a file that is as new as its index.
        let earlier = SystemTime::now() - Duration::from_secs(3600);
        for path in self.sample(TOUCHED) {
            fs::File::options().write(true).open(path)?.set_modified(earlier)?;
        }
        // Git stores the new stamps. We do that work only for files that have settled.
        support::settle();
        Ok(())
    }

    pub fn tenth(&self) -> Vec<String> {
        self.files.iter().step_by(10).cloned().collect()
    }
}

pub fn track(root: &Path, files: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<ReadSet> {
    let reads = ReadSet::new(root)?;
    files.into_iter().try_for_each(|file| reads.track(file.as_ref()))?;
    Ok(reads)
}

fn walk(root: &Path, folder: &str, files: &mut Vec<String>) -> Result {
    for entry in fs::read_dir(root.join(folder))? {
        let entry = entry?;
        let (kind, name) = (entry.file_type()?, entry.file_name());
        match name.to_str() {
            None | Some(".git") => {}
            Some(name) if kind.is_dir() => walk(root, &format!("{folder}{name}/"), files)?,
            Some(name) if kind.is_file() => files.push(format!("{folder}{name}")),
            Some(_) => {}
        }
    }
    Ok(())
}
