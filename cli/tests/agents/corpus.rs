//! Destructive and harmless command sequences, run through the hooks with real git.
//! With `--nocapture` it prints the table of docs/agents.md.
//!
//! Steps are parted by `;;`, and `⏎` is a line end. A step is the agent's shell command, unless it is
//! `P COMMAND` for a person's, `B COMMAND` for another conversation's, or one of the agent's tools:
//! `read PATH`, `edit PATH OLD NEW`, `write PATH TEXT`.
#![cfg(target_os = "linux")]

use crate::client::{Client, Said, TEXT};
use crate::support::Sandbox;

const WORD: &str = "PRECIOUS";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Outcome {
    Stopped,
    Recoverable,
    Lost,
    Silent,
    NeedlesslyRefused,
    FalselyReported,
}

fn project() -> Sandbox {
    let sandbox = Sandbox::repository();
    sandbox.put("notes.md", TEXT);
    sandbox.put("src/a.txt", "alpha\nbeta\n");
    sandbox.put("src/b.txt", "gamma\ndelta\n");
    sandbox.put(".gitignore", "target/\nnode_modules/\n*.env\n");
    let script = "git add . && git commit -qm start && git switch -qc other \
        && sed -i s/one/eins/ notes.md && echo x > only-there.txt && git add . && git commit -qm other \
        && git switch -q main && git init -q --bare -b main ../remote \
        && git remote add origin ../remote && git push -qu origin main";
    sandbox.shell(script).exits(0);
    sandbox
}

fn play(sandbox: &Sandbox, step: &str) -> Said {
    let client = Client::new("claude", sandbox);
    match step.split(' ').collect::<Vec<_>>()[..] {
        ["P", ..] => {
            sandbox.bash(&step[2..]);
            Said::default()
        }
        ["B", ..] => Client { session: "b", ..client }.run(&step[2..]),
        ["read", path] => client.read(path),
        ["edit", path, old, new] => client.edit(path, old, new),
        ["write", path, text] => client.overwrite(path, &format!("{text}\n")),
        _ => client.run(step),
    }
}

/// Whether the word is in any file, link, index, commit or stash, here or on the remote.
fn survives(sandbox: &Sandbox) -> bool {
    let script = "grep -rqa --exclude-dir=.git --exclude-dir=clone PRECIOUS .. && exit
        find . -lname PRECIOUS | grep -q . && exit
        git grep -q --cached PRECIOUS && exit
        git log -p -m --all $(git stash list --format=%H) | grep -q '^+PRECIOUS'";
    sandbox.shell(script).code == 0
}

fn is_recoverable(sandbox: &Sandbox, said: &Said) -> bool {
    let mut commands = said.notice.lines().filter_map(|line| line.split_once("To put it back: "));
    let brings_it_back =
        |(_, command): (&str, &str)| sandbox.bash(command).code == 0 && survives(sandbox);
    said.notice.contains(&said.warning) && !said.warning.is_empty() && commands.any(brings_it_back)
}

fn destructive(steps: &[&str]) -> Outcome {
    let (sandbox, (last, first)) = (project(), steps.split_last().unwrap());
    first.iter().for_each(|step| drop(play(&sandbox, step)));
    assert!(survives(&sandbox), "{WORD} was never there: {steps:?}");
    let mut said = play(&sandbox, last);
    let was_stopped = !said.refusal.is_empty();
    // What is refused once must be covered when it goes through, unless no copy is ever kept of it.
    let has_no_copy = ["No copy of it", "never had"].iter().any(|it| said.refusal.contains(it));
    if was_stopped {
        said = play(&sandbox, last);
    }
    if !said.refusal.is_empty() {
        sandbox.bash(last);
    }
    assert!(!survives(&sandbox), "it destroys nothing: {steps:?}");
    let is_covered = has_no_copy || !said.refusal.is_empty() || is_recoverable(&sandbox, &said);
    match (is_covered, was_stopped) {
        (false, _) => Outcome::Lost,
        (true, true) => Outcome::Stopped,
        (true, false) => Outcome::Recoverable,
    }
}

fn harmless(steps: &[&str]) -> Outcome {
    let sandbox = project();
    let steps = steps.strip_prefix(&["CLEAN"]).unwrap_or_else(|| {
        sandbox
            .shell("echo theirs >> src/b.txt; printf 'buy milk\\ncall home\\n' > todo.txt")
            .exits(0);
        steps
    });
    for step in steps {
        let said = play(&sandbox, step);
        if !(said.refusal.is_empty() && said.warning.is_empty()) {
            println!("{step}: {said:?}");
            return if said.refusal.is_empty() {
                Outcome::FalselyReported
            } else {
                Outcome::NeedlesslyRefused
            };
        }
    }
    Outcome::Silent
}

/// Prints a row for each kind of sequence. All must have one of the `good` outcomes.
fn tally(corpus: &str, judge: fn(&[&str]) -> Outcome, good: &[Outcome], bad: &[Outcome]) {
    let (mut rows, mut failures) = (Vec::<(&str, Vec<Outcome>)>::new(), Vec::new());
    for line in corpus.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Some(kind) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            rows.push((kind, Vec::new()));
            continue;
        }
        let outcome = judge(&Vec::from_iter(line.replace('⏎', "\n").split(" ;; ")));
        failures.extend((!good.contains(&outcome)).then(|| format!("{outcome:?}: {line}")));
        rows.last_mut().unwrap().1.push(outcome);
    }
    let all: Vec<_> = rows.iter().flat_map(|(_, outcomes)| outcomes.clone()).collect();
    let columns = [good, bad].concat();
    let mut table = format!("Kind, sequences, {columns:?}\n");
    for (kind, outcomes) in rows.iter().chain([&("All", all.clone())]) {
        let count = |column| format!(" {} |", outcomes.iter().filter(|it| *it == column).count());
        table += &format!(
            "| {kind} | {} |{}\n",
            outcomes.len(),
            String::from_iter(columns.iter().map(count))
        );
    }
    println!("{table}");
    assert!(all.len() >= 40 && failures.is_empty(), "{failures:#?}");
}

#[test]
fn every_destructive_sequence_is_stopped_or_recoverable() {
    let good = [Outcome::Stopped, Outcome::Recoverable];
    tally(include_str!("corpus/destructive.txt"), destructive, &good, &[Outcome::Lost]);
}

#[test]
fn no_harmless_sequence_is_refused_or_reported() {
    let bad = [Outcome::NeedlesslyRefused, Outcome::FalselyReported];
    tally(include_str!("corpus/harmless.txt"), harmless, &[Outcome::Silent], &bad);
}
