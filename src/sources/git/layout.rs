//! Where git keeps a work tree's own files, found without running it.

use std::io::Read;

use camino::{Utf8Path, Utf8PathBuf};

use super::value::{Value, is_object_id};
use crate::sys;

/// The folders of one work tree, without symlinks.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub top: Utf8PathBuf,
    /// This worktree's git folder.
    pub own: Utf8PathBuf,
    /// The git folder that all worktrees of the repository share.
    pub common: Utf8PathBuf,
}

impl Layout {
    /// The nearest work tree at or above `folder`. `None` if its git folder is gone.
    pub fn around(folder: &Utf8Path) -> Option<Layout> {
        let top = Layout::top_of(folder)?.to_owned();
        let dot_git = top.join(".git");
        let own = match line_of(&dot_git) {
            Some(link) => top.join(link.strip_prefix("gitdir: ")?),
            None => dot_git,
        };
        let own = own.canonicalize_utf8().ok()?;
        let common = match line_of(&own.join("commondir")) {
            Some(way) => own.join(way).canonicalize_utf8().ok()?,
            None => own.clone(),
        };
        Some(Layout { top, own, common })
    }

    pub fn top_of(folder: &Utf8Path) -> Option<&Utf8Path> {
        folder.ancestors().find(|top| top.join(".git/HEAD").exists() || top.join(".git").is_file())
    }

    /// Whether it is a copy of a linked worktree, whose git folder still leads back to the original.
    #[cfg(feature = "store")]
    pub fn is_copy(&self) -> bool {
        let back = || self.own.join(line_of(&self.own.join("gitdir"))?).canonicalize_utf8().ok();
        // A bind mount gives one worktree two paths.
        let stamp = |path: Utf8PathBuf| Some(sys::stat(path.as_std_path()).ok()?.stamp);
        let both = || back().and_then(stamp).zip(stamp(self.top.join(".git")));
        self.own != self.common && both().is_some_and(|(one, other)| one.inode != other.inode)
    }

    /// The top folder of each worktree of the repository.
    #[cfg(feature = "store")]
    pub fn work_trees(&self) -> Vec<Utf8PathBuf> {
        let linked = self.common.join("worktrees").read_dir_utf8().into_iter().flatten().flatten();
        let linked =
            linked.filter_map(|own| Some(own.path().join(line_of(&own.path().join("gitdir"))?)));
        let main = self.common.ends_with(".git").then(|| self.common.clone());
        let mut tops: Vec<_> = (linked.chain(main))
            .filter_map(|dot_git| dot_git.parent()?.canonicalize_utf8().ok())
            .chain([self.top.clone()])
            .collect();
        tops.sort();
        tops.dedup();
        tops
    }

    /// HEAD, if it is detached or on a branch that has a file of its own. Only git knows the other cases.
    pub(super) fn loose_head(&self) -> Option<Value> {
        let is_whole = ["objects", "refs"].iter().all(|part| self.common.join(part).is_dir());
        let head = line_of(&self.own.join("HEAD")).filter(|_| is_whole)?;
        let target = head.strip_prefix("ref: ").map(str::to_owned);
        let id = match &target {
            None => head,
            Some(branch) if branch.starts_with("refs/heads/") => {
                line_of(&self.common.join(branch))?
            }
            Some(_) => return None,
        };
        is_object_id(&id).then_some(Value { id: Some(id), target })
    }
}

fn line_of(path: &Utf8Path) -> Option<String> {
    let mut text = String::new();
    sys::open(path.as_std_path(), false).ok()?.take(4096).read_to_string(&mut text).ok()?;
    Some(text.trim_end().to_owned())
}
