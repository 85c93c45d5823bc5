//! Random commands by two agents and a person, against a log of the lines that the person wrote.
//!
//! After every step each line is in the tree or in git, or its loss was reported in that step and
//! the command in the report gives it back. The one exception is the rule's own: an agent that was
//! shown a line may replace it. `MODEL_SEEDS=FIRST..END` runs other seeds.
#![cfg(target_os = "linux")]

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::client::{Client, Said, repository};
use crate::losses::script;
use crate::support::Sandbox;

const STEPS: usize = 45;
const FILES: [&str; 6] = ["f", "g", "new", "more", "sub/a", "sub/b"];
/// `A` and `B` stand for files, and `LINE` for a line that occurs nowhere else.
const DISCARDS: [&str; 13] = [
    "git checkout -- A",
    "git checkout -f main",
    "git restore .",
    "git restore -SW A",
    "git reset --hard",
    "git reset",
    "git clean -fd",
    "git stash drop",
    "git stash clear",
    "git rm -f A",
    "rm A",
    "rm -r sub",
    "git show HEAD:f > f",
];
const REPLACEMENTS: [&str; 5] =
    ["echo LINE > A", "cp A B", "mv A B", "sed -i '$d' A", "sed -i '1s/.*/LINE/' A"];
const OTHERS: [&str; 13] = [
    "echo LINE >> A",
    "mv -n A B",
    "cat A >> B.all",
    "sed -i 's/^/ /' A",
    "git add A",
    "git add -A",
    "git stash",
    "git stash -u",
    "git stash pop",
    "git stash apply",
    "git commit -m x",
    "git checkout -B topic",
    "git checkout main",
];

struct World<'a> {
    sandbox: &'a Sandbox,
    random: Rng,
    /// The person's lines that should still exist, each with the agents that have been shown it.
    log: BTreeMap<String, BTreeSet<usize>>,
    count: usize,
    story: Vec<String>,
    reported: usize,
}

impl World<'_> {
    fn line(&mut self, author: &str) -> String {
        self.count += 1;
        format!("{author}{}x", self.count)
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.random.usize(..choices.len())]
    }

    fn everything(&self) -> String {
        let script = "grep -rh --exclude-dir=.git person .; git grep -h --cached person
            for commit in $(git rev-list --all --reflog $(git stash list --format=%H)); do git grep -h person $commit; done";
        self.sandbox.shell(script).out
    }

    fn person(&mut self) {
        let (line, file) = (self.line("person"), self.pick(&FILES));
        let then =
            self.pick(&["", "", "", "", "git add A", "git stash -u", "git add A; git commit -m y"]);
        let command = format!("mkdir -p sub; echo {line} >> A; {then}").replace('A', file);
        self.sandbox.shell(&command);
        self.story.push(format!("person: {command}"));
        self.log.insert(line, BTreeSet::new());
        // The person may undo their own work, as a new `git add` does to the last.
        let everything = self.everything();
        self.log.retain(|line, _| everything.contains(line));
    }

    fn agent(&mut self) {
        let who = self.random.usize(..2);
        let client = Client { session: ["a", "b"][who], ..Client::new("claude", self.sandbox) };
        let (file, other, line) = (self.pick(&FILES), self.pick(&FILES), self.line("agent"));
        let content = std::fs::read_to_string(self.sandbox.path(file)).ok();
        let (choices, may_replace) = match self.random.usize(..10) {
            0 => {
                self.story.push(format!("agent {who}: read {file}"));
                if let Some(content) = content {
                    client.read(file);
                    let shown = self.log.iter_mut().filter(|(line, _)| content.contains(*line));
                    shown.for_each(|(_, readers)| readers.extend([who]));
                }
                return;
            }
            1 => {
                self.story.push(format!("agent {who}: write {file}"));
                let said = client.overwrite(file, &format!("{line}\n"));
                return self.check(&said, who, true);
            }
            2..=4 => (&DISCARDS[..], false),
            5 | 6 => (&REPLACEMENTS[..], true),
            _ => (&OTHERS[..], false),
        };
        let words = self.pick(choices).split(' ').map(|word| match word {
            "A" => file.to_owned(),
            "B" | "B.all" => word.replace('B', other),
            _ => word.replace("LINE", &line),
        });
        let mut command = Vec::from_iter(words).join(" ");
        self.story.push(format!("agent {who}: {command}"));
        if self.random.bool() {
            command = script(self.sandbox, &command);
        }
        let mut said = client.run(&command);
        if !said.refusal.is_empty() && self.random.bool() {
            said = client.run(&command);
        }
        self.story.push(format!("    as `{command}`: {said:?}"));
        self.check(&said, who, may_replace);
    }

    fn check(&mut self, said: &Said, who: usize, may_replace: bool) {
        let everything = self.everything();
        let commands = said.warning.lines().filter_map(|line| line.split_once("put it back: "));
        let print =
            |(_, command): (&str, &str)| self.sandbox.bash(&format!("{command} --print")).out;
        let recoverable: String = commands.map(print).collect();
        for (line, readers) in self.log.extract_if(.., |line, _| !everything.contains(line)) {
            let is_recoverable = recoverable.contains(&line) && said.notice.contains("recover");
            let is_replaced = may_replace && readers.contains(&who);
            assert!(is_recoverable || is_replaced, "{line} is lost:\n{}", self.story.join("\n"));
            self.reported += usize::from(is_recoverable);
        }
    }
}

#[test]
fn every_line_of_a_persons_is_in_the_tree_in_git_or_reported_and_recoverable() {
    let seeds = std::env::var("MODEL_SEEDS").unwrap_or("0..6".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let (mut written, mut reported) = (0, 0);
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let (sandbox, story) = (repository(), vec![format!("seed {seed}")]);
        let random = Rng::with_seed(seed);
        let mut world =
            World { sandbox: &sandbox, random, log: BTreeMap::new(), count: 0, story, reported: 0 };
        for _ in 0..STEPS {
            let is_person = world.random.usize(..10) < 3;
            written += usize::from(is_person);
            if is_person { world.person() } else { world.agent() }
        }
        reported += world.reported;
    }
    println!("Of {written} lines, {reported} were destroyed, reported and recoverable.");
    assert!(reported > 0, "nothing was ever destroyed");
}
