//! Both hooks of a command that may write, in a repository where a person has changed 20 files.
//!
//! `DRIFT_WITNESS_PEERS` names other guards to compare with in the small repository: their hook
//! commands for Claude Code, parted by semicolons.

use std::cell::LazyCell;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;

use crate::Project;
use crate::hooks::{self, AFTER, BEFORE};
use crate::support::command::{git, run};
use crate::support::scorecard::{Scorecard, Target};
use crate::support::timing::medians;
use crate::support::tree::{Tree, Trees};
use crate::support::{self, Result};

const COMMAND: &str = "cargo test --workspace";
const CHANGED: usize = 20;
const STATUS: [&str; 3] = ["status", "--porcelain", "-uall"];

pub fn rows(card: &mut Scorecard) -> Result {
    let large = LazyCell::new(|| -> Result<(Repository, Tree)> {
        let tree = Trees::private()?;
        Ok((Repository::new(&tree.root, &tree.sample(CHANGED))?, tree))
    });
    let large = || large.as_ref().map(|(repository, _)| repository).map_err(ToString::to_string);
    let name = "Hooks around a command that may write";
    card.time(&format!("{name}, the tree"), "one `git status`", Target::AtMost(1.2), || {
        let large = large()?;
        medians(31, || large.hooks(), || run(large.git().args(STATUS)))
    })?;
    card.time(&format!("{name}, the tree"), "two snapshots", Target::Faster(2.0), || {
        let large = large()?;
        fs::copy(large.project.0.join(".git/index"), large.project.0.join(".git/second"))?;
        medians(31, || large.hooks(), || large.snapshot().and_then(|_| large.snapshot()))
    })?;

    let small = LazyCell::new(small);
    let small = || small.as_ref().map(|(repository, _)| repository).map_err(ToString::to_string);
    let name = format!("{name}, 200 files");
    card.time(&name, "one `git status`", Target::None, || {
        let small = small()?;
        medians(101, || small.hooks(), || run(small.git().args(STATUS)))
    })?;
    let peers = std::env::var("DRIFT_WITNESS_PEERS").unwrap_or_default();
    for words in peers.split(';').filter_map(shlex::split) {
        let Some((program, arguments)) = words.split_first() else { continue };
        let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
        let peer = format!("one hook of {}", program.rsplit('/').next().unwrap_or(program));
        card.time(&name, &peer, Target::Faster(5.0), || {
            let small = small()?;
            let event = json!({
                "session_id": "peer", "cwd": small.project.0, "hook_event_name": BEFORE,
                "tool_use_id": "1", "tool_name": "Bash", "tool_input": { "command": COMMAND },
            });
            let theirs = || small.project.run_program(program, &arguments, &event.to_string());
            medians(41, || small.hooks(), theirs)
        })?;
    }
    Ok(())
}

fn small() -> Result<(Repository, TempDir)> {
    let (folder, mut random) = (support::scratch()?, fastrand::Rng::with_seed(1));
    let files: Vec<_> = (0..200).map(|file| folder.path().join(format!("{file}.txt"))).collect();
    for path in &files {
        fs::write(path, support::text::source(&mut random, 6000))?;
    }
    support::settle();
    Ok((Repository::new(folder.path(), &files[..CHANGED])?, folder))
}

struct Repository {
    project: Project,
}

impl Repository {
    fn new(root: &Path, changed: &[impl AsRef<Path>]) -> Result<Repository> {
        // Debian's Linux tree ignores all of its top level, which would spare git the walk.
        if let Ok(rules) = fs::read_to_string(root.join(".gitignore")) {
            fs::write(root.join(".gitignore"), rules.replace("\n/*\n", "\n"))?;
        }
        let repository = Repository { project: Project(root.to_owned()) };
        for arguments in [&["init", "-q"][..], &["add", "-f", "."], &["commit", "-qm", "first"]] {
            run(repository
                .git()
                .args(["-c", "gc.auto=0", "-c", "core.compression=0"])
                .args(arguments))?;
        }
        for path in changed {
            File::options().append(true).open(path)?.write_all(b"a person's line\n")?;
        }
        support::flush(root)?;
        support::settle();
        run(repository.git().args(STATUS))?;
        // A guard that saw nothing would be fast too.
        match hooks::command(&repository.project, BEFORE, "git checkout .") {
            Err(said) if said.to_string().contains("would destroy") => Ok(repository),
            other => Err(format!("a discard was not refused: {other:?}").into()),
        }
    }

    fn git(&self) -> Command {
        git(&self.project.0.join(".git"), &self.project.0)
    }

    fn hooks(&self) -> Result {
        [BEFORE, AFTER]
            .into_iter()
            .try_for_each(|event| hooks::command(&self.project, event, COMMAND))
    }

    /// As the checkpoint tools take one: into an index of its own.
    fn snapshot(&self) -> Result<String> {
        let index = self.project.0.join(".git/second");
        run(self.git().env("GIT_INDEX_FILE", &index).args(["add", "-A"]))?;
        run(self.git().env("GIT_INDEX_FILE", &index).arg("write-tree"))
    }
}
