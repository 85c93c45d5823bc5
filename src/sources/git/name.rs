//! The name of a ref, as the caller spelled it.

use crate::subject::GIT;
use crate::{Error, Result, Subject};

/// Holds nothing that git would read as a revision expression or a pattern.
#[derive(Clone, Copy)]
pub(super) struct Name<'a>(pub &'a str);

/// The folder and the ref of `git:FOLDER:REF` or `git:REF`. No ref has a colon.
pub(super) fn split(subject: &Subject) -> (Option<&str>, &str) {
    let text = subject.strip_prefix(GIT).unwrap_or_default();
    text.rsplit_once(':').map_or((None, text), |(folder, name)| (Some(folder), name))
}

impl<'a> Name<'a> {
    /// The rules are those of `git check-ref-format`.
    pub fn of(subject: &'a Subject) -> Result<Name<'a>> {
        let (folder, name) = split(subject);
        let is_bad_part =
            |part: &str| part.is_empty() || part.starts_with('.') || part.ends_with(".lock");
        if folder == Some("")
            || name.split('/').any(is_bad_part)
            || name.contains(|c: char| c.is_ascii_control() || " ~^:?*[\\".contains(c))
            || name.contains("..")
            || name.contains("@{")
            || name.ends_with('.')
            || name == "@"
        {
            return Err(Error::invalid(format_args!(
                "{subject} does not name a ref, as git:HEAD and git:refs/heads/main do"
            )));
        }
        Ok(Name(name))
    }

    pub fn looks_like_an_option(self) -> bool {
        self.0.starts_with('-')
    }

    /// Whether it could be `HEAD` or its kin, which no listing of `refs/` shows.
    pub fn may_be_outside_refs(self) -> bool {
        let own = match self.0.strip_prefix("worktrees/") {
            Some(rest) => rest.split_once('/').map_or(rest, |(_, own)| own),
            None => self.0.strip_prefix("main-worktree/").unwrap_or(self.0),
        };
        own.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
    }

    /// The refs under `refs/` that it can mean, in git's order of preference.
    pub fn meanings(self) -> Vec<String> {
        let name = self.0;
        let itself = name.starts_with("refs/").then(|| name.to_owned());
        let within = ["", "tags/", "heads/", "remotes/"].map(|kind| format!("refs/{kind}{name}"));
        itself.into_iter().chain(within).chain([format!("refs/remotes/{name}/HEAD")]).collect()
    }
}
