//! A git index of a tree, kept outside it.

use std::fs::{self, File};
use std::process::Command;

use tempfile::TempDir;

use crate::support::command::{git, run};
use crate::support::tree::Tree;
use crate::support::{self, Result};

pub struct Index<'a> {
    tree: &'a Tree,
    repository: TempDir,
}

impl Index<'_> {
    pub fn of(tree: &Tree) -> Result<Index<'_>> {
        let index = Index { tree, repository: support::scratch()? };
        index.run(&["init", "--quiet"])?;
        let list = index.repository.path().join("files");
        fs::write(&list, tree.files.join("\0") + "\0")?;
        // No check looks at the blobs, and writing them would take most of the run.
        let add = ["update-index", "--add", "--info-only", "-z", "--stdin"];
        run(index.git().args(add).stdin(File::open(list)?))?;
        Ok(index)
    }

    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        run(self.git().args(arguments))
    }

    fn git(&self) -> Command {
        git(self.repository.path(), &self.tree.root)
    }
}
