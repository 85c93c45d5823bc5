//! The default state folder in a git work tree: under git's own folder, where no `git clean` reaches.

use camino::{Utf8Path, Utf8PathBuf};

use crate::Digest;
use crate::sources::git::layout::Layout;
use crate::subject::OWN_NAME;

const FOLDER: &str = "drift-witness";

/// The folders of one project in a repository.
#[derive(Clone, Debug)]
pub(super) struct GitState {
    pub layout: Layout,
    /// From the top of the work tree to the project's root.
    way: Utf8PathBuf,
}

impl GitState {
    /// `None` outside a work tree, and in one whose git folder is gone or is another's.
    pub fn of(root: &Utf8Path) -> Option<GitState> {
        let layout = Layout::around(root).filter(|layout| !layout.is_copy())?;
        super::location::require_trusted(layout.top.join(".git").as_std_path()).ok()?;
        Some(GitState { way: root.strip_prefix(&layout.top).ok()?.to_owned(), layout })
    }

    /// This worktree's own state.
    pub fn state(&self) -> Utf8PathBuf {
        self.under(&self.layout.own)
    }

    /// The claims, which all worktrees share.
    pub fn claims(&self) -> Utf8PathBuf {
        self.under(&self.layout.common).join("claims")
    }

    pub fn is_used(&self) -> bool {
        self.state().exists() || self.claims().exists()
    }

    /// Where format 1 kept this project's state, in each worktree.
    pub fn in_work_trees(&self) -> Vec<Utf8PathBuf> {
        self.layout.work_trees().iter().map(|top| top.join(&self.way).join(OWN_NAME)).collect()
    }

    fn under(&self, git_folder: &Utf8Path) -> Utf8PathBuf {
        match self.way.as_str() {
            "" => git_folder.join(FOLDER),
            way => git_folder.join(FOLDER).join("projects").join(Digest::of(way).short()),
        }
    }
}
