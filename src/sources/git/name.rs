//! The name of a ref, as the caller spelled it.

use crate::{Error, Result, Subject};

/// Holds nothing that git would read as a revision expression or a pattern.
#[derive(Clone, Copy)]
pub(super) struct Name<'a>(pub &'a str);

impl<'a> Name<'a> {
    /// The rules are those of `git check-ref-format`.
    pub fn of(subject: &'a Subject) -> Result<Name<'a>> {
        let (folder, name) = subject.git_parts().unwrap_or_default();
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

    /// The digits that git would read as an object id: all of it, or the end of what `git describe` prints.
    pub fn possible_id(self) -> Option<&'a str> {
        let digits = self.0.rsplit_once("-g").map_or(self.0, |(_, digits)| digits);
        let is_hex = digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        (is_hex && (4..=64).contains(&digits.len()) && !self.0.starts_with("refs/"))
            .then_some(digits)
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
