//! Which commands cannot be undone, move HEAD, or destroy files.

use std::path::{Path, PathBuf};

use super::{Script, Step};

/// Git's own options whose value is the next word.
const GIT_OPTIONS: [&str; 6] =
    ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"];

/// If HEAD moves during one of these, someone else moved it. Any other may be an alias.
const LEAVE_HEAD: [&str; 25] = [
    "add",
    "apply",
    "blame",
    "cat-file",
    "clean",
    "config",
    "describe",
    "diff",
    "fetch",
    "grep",
    "log",
    "ls-files",
    "ls-remote",
    "ls-tree",
    "merge-base",
    "mv",
    "push",
    "remote",
    "restore",
    "rev-list",
    "rev-parse",
    "rm",
    "show",
    "status",
    "tag",
];

impl Script {
    /// Whether it runs `git commit`, `git push` or one of `others`, such as `"npm publish"`.
    ///
    /// A command that is too long or too deeply nested to read counts as one that does.
    pub fn is_irreversible(&self, others: &[&str]) -> bool {
        let is_irreversible = |step: &Step| {
            matches!(step.git(), Some(("commit" | "push", _)))
                || others.iter().any(|other| step.runs(other))
        };
        self.is_opaque
            || self.steps.iter().any(|step| is_irreversible(step) && !step.is_rehearsal())
    }

    pub fn may_move_head(&self) -> bool {
        self.steps.iter().filter_map(Step::git).any(|(command, _)| !LEAVE_HEAD.contains(&command))
    }

    /// The first folder that it changes to, if where that is depends on where it starts.
    pub fn first_relative_folder(&self) -> Option<&Path> {
        let mut folders = self.steps.iter().filter_map(|step| step.folder.as_deref());
        folders.find(|folder| folder.is_relative() && !folder.as_os_str().is_empty())
    }

    /// Whether all that it prints is one view of one file.
    pub fn is_one_view(&self) -> bool {
        let printing = self.steps.iter().filter(|step| step.program != "cd").count();
        matches!(&self.views[..], [view] if view.steps == printing) && !self.is_opaque
    }

    /// The files and folders that it removes.
    pub fn removed(&self) -> Vec<PathBuf> {
        let removed = |step: &Step| {
            let arguments = match (step.program.as_str(), step.git()) {
                ("rm" | "unlink", _) => &step.arguments[..],
                (_, Some(("rm", rest))) if !step.has("--cached") && !step.has("-C") => rest,
                _ => &[],
            };
            operands(arguments).filter_map(|path| step.locate(path)).collect::<Vec<_>>()
        };
        self.steps.iter().flat_map(removed).collect()
    }

    /// The files whose content it replaces.
    pub fn replaced(&self) -> Vec<PathBuf> {
        let replaced = |step: &Step| {
            let mut paths: Vec<_> = operands(&step.arguments).collect();
            match step.program.as_str() {
                "tee" if !step.has("-a") && !step.has("--append") => {}
                "cp" | "mv" if paths.len() == 2 && step.literal_arguments().is_some() => {
                    paths.remove(0);
                }
                _ => paths.clear(),
            }
            paths.extend(step.truncates.iter().map(String::as_str));
            paths.retain(|path| *path != "/dev/null");
            paths.into_iter().filter_map(|path| step.locate(path)).collect::<Vec<_>>()
        };
        self.steps.iter().flat_map(replaced).collect()
    }

    /// The text given to each `apply_patch`, and the folder that it runs in.
    pub fn patches(&self) -> impl Iterator<Item = (&Path, &str)> {
        self.steps.iter().filter(|step| step.program == "apply_patch").filter_map(|step| {
            let argument = step.arguments.first().and_then(Option::as_deref);
            Some((step.folder.as_deref()?, step.here_document.as_deref().or(argument)?))
        })
    }
}

impl Step {
    /// Git's subcommand and its arguments.
    fn git(&self) -> Option<(&str, &[Option<String>])> {
        let mut words = (self.program == "git").then_some(&self.arguments[..])?;
        loop {
            let (word, rest) = words.split_first()?;
            words = match word.as_deref() {
                Some(option) if GIT_OPTIONS.contains(&option) => rest.get(1..)?,
                Some(command) if !command.starts_with('-') => return Some((command, rest)),
                _ => rest,
            };
        }
    }

    /// Whether it is the program and subcommands in `pattern`, with any options among them.
    fn runs(&self, pattern: &str) -> bool {
        let mut wanted = pattern.split_whitespace().peekable();
        if wanted.next().and_then(|path| path.rsplit('/').next()) != Some(&self.program) {
            return false;
        }
        let mut may_be_value = false;
        for word in self.arguments.iter().map(Option::as_deref) {
            let Some(next) = wanted.peek().copied() else { break };
            let is_option = word.is_none_or(|word| word.starts_with(['-', '+']));
            if word == Some(next) {
                wanted.next();
            } else if !is_option && !may_be_value && !next.starts_with('-') {
                return false;
            }
            may_be_value = is_option && word.is_none_or(|word| !word.contains('='));
        }
        wanted.peek().is_none()
    }

    fn is_rehearsal(&self) -> bool {
        let mut before = "";
        self.arguments.iter().map(|word| word.as_deref().unwrap_or_default()).any(|word| {
            let is_message =
                before == "--message" || (before.starts_with('-') && before.ends_with('m'));
            before = word;
            matches!(word, "--dry-run" | "--help") && !is_message
        })
    }

    fn has(&self, option: &str) -> bool {
        self.arguments.iter().flatten().any(|word| word == option)
    }
}

fn operands(arguments: &[Option<String>]) -> impl Iterator<Item = &str> {
    arguments
        .iter()
        .flatten()
        .map(String::as_str)
        .filter(|word| !word.is_empty() && !word.starts_with('-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_is_recognised_wherever_the_shell_would_run_it() {
        let deep = format!("{}true{}", "( ".repeat(5000), " )".repeat(5000));
        for command in [
            "cd x && git -C y commit",
            "git -c a=b --no-pager push origin",
            "A=$B env C=$D /usr/bin/git \"commit\"",
            "make; (sudo -u me timeout 9 git push) | tee log",
            "echo \"$(git push)\"",
            "if true; then git commit -m --dry-run; fi",
            "bash -lc 'git add . && git commit'",
            "sh -c \"git commit -m $X\"",
            "eval git push",
            "git commit -m \"$(cat <<'EOF'\nIt's done\nEOF\n)\"",
            "cat > f <<EOF && git push\nx\nEOF",
            "cat <<EOF | git commit -F -\nx\nEOF",
            "bash <<EOF\ngit push\nEOF",
            "git \\\n  push",
            "terraform -chdir=x apply",
            "npm --tag next publish",
            &deep,
        ] {
            assert!(
                Script::parse(command).is_irreversible(&["terraform apply", "npm publish"]),
                "{command:.80}"
            );
        }
    }

    #[test]
    fn words_that_only_mention_a_step_are_none() {
        for command in [
            "echo \"git commit\"",
            "echo git push # git push",
            "cat <<EOF\ngit commit\nEOF",
            "git log --grep commit",
            "git stash push",
            "git push --dry-run",
            "git -C commit status",
            "npm install publish",
            "grep -r 'npm publish' .",
            "",
        ] {
            assert!(!Script::parse(command).is_irreversible(&["npm publish"]), "{command}");
        }
    }
}
