//! One agent: a scope, and a log of the bytes that it was given.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::support::{Ran, Sandbox};
use crate::truth::{FILES, Truth};

#[derive(Default)]
pub struct Tally {
    /// Lines whose write exited 0.
    pub acknowledged: Vec<String>,
    pub events: Vec<&'static str>,
}

pub struct Agent<'a> {
    sandbox: &'a Sandbox,
    truth: &'a Truth,
    scope: String,
    random: Rng,
    /// Each file as this agent has reason to believe it is.
    believed: BTreeMap<&'static str, String>,
    /// The input of its output, as that was when it was derived.
    derived_from: Option<(&'static str, String)>,
    tally: Tally,
}

impl<'a> Agent<'a> {
    pub fn new(sandbox: &'a Sandbox, truth: &'a Truth, id: u64, seed: u64) -> Agent<'a> {
        let (scope, random) = (format!("agent{id}"), Rng::with_seed(seed * 100 + id));
        Agent {
            sandbox,
            truth,
            scope,
            random,
            believed: BTreeMap::new(),
            derived_from: None,
            tally: Tally::default(),
        }
    }

    pub fn work(mut self, until: Instant) -> Tally {
        FILES.iter().for_each(|file| self.read(file));
        self.claim();
        while Instant::now() < until {
            let file = self.truth.pick(&mut self.random);
            match self.random.u8(..12) {
                0..=2 => self.read(file),
                3..=7 => self.add_line(file),
                8 | 9 => self.verify(),
                10 => self.derive(file),
                _ => self.claim(),
            }
        }
        self.tally
    }

    fn run(&self, args: &[&str]) -> Ran {
        self.sandbox.run(&[&["--scope", &self.scope], args].concat())
    }

    /// The exit status, or `None` if it was killed first.
    fn run_at_risk(&mut self, args: &[&str], input: &str) -> Option<i32> {
        let mut command = self.sandbox.command(&[&["--scope", &self.scope], args].concat());
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        if self.random.u8(..5) == 0 {
            std::thread::sleep(Duration::from_micros(self.random.u64(..12_000)));
            child.kill().unwrap();
        }
        let output = child.wait_with_output().unwrap();
        assert!(matches!(output.status.code(), None | Some(0 | 1)), "{args:?}: {output:?}");
        self.tally.events.extend(output.status.code().is_none().then_some("killed"));
        output.status.code()
    }

    fn read(&mut self, file: &'static str) {
        let _racing = self.truth.racing();
        self.believed.insert(file, self.run(&["read", file]).exits(0).out);
    }

    /// Adds a line after `head`, by an edit or by writing the whole file.
    fn add_line(&mut self, file: &'static str) {
        let entry = format!("{} {}", self.scope, self.tally.events.len());
        let new = format!("head\n{entry}\n");
        let next = self.believed[file].replacen("head\n", &new, 1);
        let racing = self.truth.racing();
        let is_edit = self.random.bool();
        let code = match is_edit {
            true => self.run_at_risk(&["edit", file, "--old", "head\n", "--new", &new], ""),
            false => self.run_at_risk(&["write", file], &next),
        };
        drop(racing);
        match code {
            Some(0) => {
                self.believed.insert(file, next);
                self.tally.acknowledged.push(entry);
                self.tally.events.push("landed");
            }
            Some(_) => self.tally.events.push("refused"),
            // It may have landed, and may have been recorded.
            None => self.read(file),
        }
    }

    fn verify(&mut self) {
        let events = self.truth.frozen(|true_bytes| {
            let ran = self.run(&["verify", "--json"]);
            let report = ran.json();
            let found = report["findings"]
                .as_array()
                .unwrap()
                .iter()
                .map(|finding| finding["subject"].as_str().unwrap());
            let changed: BTreeSet<_> =
                FILES.into_iter().filter(|file| self.believed[file] != true_bytes(file)).collect();
            assert_eq!(found.collect::<BTreeSet<_>>(), changed, "{ran:?}");
            ran.exits(i32::from(!changed.is_empty()));
            if let Some((input, was)) = &self.derived_from {
                self.run(&["stale", &format!("{}.out", self.scope)])
                    .exits(i32::from(*was != true_bytes(input)));
            }
            let trusted = FILES.len() - report["work"]["hashed"].as_u64().unwrap() as usize;
            let verdicts =
                FILES.map(|file| if changed.contains(file) { "drifted" } else { "fresh" });
            [&verdicts[..], &vec!["by stamp"; trusted]].concat()
        });
        self.tally.events.extend(events);
    }

    fn derive(&mut self, file: &'static str) {
        let output = format!("{}.out", self.scope);
        self.sandbox.put(&output, &self.believed[file]);
        let code = self.run_at_risk(&["derive", &output, "--from", file], "");
        self.derived_from = code.map(|_| (file, self.believed[file].clone()));
        self.tally.events.extend(code.map(|_| "derived"));
    }

    /// Whoever holds the claim appends its fence, so the file shows the order of the holders.
    fn claim(&mut self) {
        // With no scope, so that a killed holder leaves no lost claim among its reads.
        let scope = std::mem::take(&mut self.scope);
        self.run_at_risk(
            &[
                "claim",
                "run",
                "turn",
                "--wait",
                "60s",
                "--",
                "sh",
                "-c",
                "echo $DRIFT_WITNESS_FENCE >> fences",
            ],
            "",
        );
        self.scope = scope;
        self.tally.events.push("claimed");
    }
}
