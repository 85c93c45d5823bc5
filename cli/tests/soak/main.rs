//! Agents in separate processes, an editor, a formatter and `kill -9`, in one repository.
//!
//! `DRIFT_WITNESS_SOAK_SECONDS` and `DRIFT_WITNESS_SOAK_SEED` set a longer or another run.

#![cfg(unix)]

mod agent;
#[path = "../support/mod.rs"]
mod support;
mod together;
mod truth;

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};
use std::{fs, thread};

use agent::{Agent, Tally};
use fastrand::Rng;
use support::Sandbox;
use truth::{FILES, Truth};

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(format!("DRIFT_WITNESS_SOAK_{name}"))
        .map_or(default, |value| value.parse().unwrap())
}

#[test]
fn a_busy_repository_has_no_miss_no_false_alarm_and_no_lost_update() {
    let (sandbox, seed) = (Sandbox::repository(), setting("SEED", 1));
    FILES.iter().for_each(|name| sandbox.put(name, "style  0\nhead\nEND\n"));
    let truth = Truth::new(&sandbox);
    let until = Instant::now() + Duration::from_secs(setting("SECONDS", 8));
    let tallies: Vec<Tally> = thread::scope(|threads| {
        let (sandbox, truth) = (&sandbox, &truth);
        let agents: Vec<_> = (0..4)
            .map(|id| threads.spawn(move || Agent::new(sandbox, truth, id, seed).work(until)))
            .collect();
        let mut random = Rng::with_seed(seed);
        while Instant::now() < until {
            outsider(truth, &mut random);
            thread::sleep(Duration::from_millis(random.u64(..150)));
        }
        agents.into_iter().map(|agent| agent.join().unwrap()).collect()
    });

    let everything: String = FILES.iter().map(|name| sandbox.get(name)).collect();
    let lines: HashSet<_> = everything.lines().collect();
    for entry in tallies.iter().flat_map(|tally| &tally.acknowledged) {
        assert!(lines.contains(entry.as_str()), "{entry} was acknowledged and is lost");
    }
    let fences = fs::read_to_string(sandbox.path("fences")).unwrap();
    let fences: Vec<u64> = fences.lines().map(|fence| fence.parse().unwrap()).collect();
    assert!(fences.is_sorted_by(|a, b| a < b), "{fences:?}");

    let mut counts = BTreeMap::new();
    tallies
        .iter()
        .flat_map(|tally| &tally.events)
        .for_each(|event| *counts.entry(*event).or_insert(0) += 1);
    println!("{counts:?}");
    for event in ["fresh", "drifted", "landed", "refused", "killed"] {
        assert!(counts.contains_key(event), "nothing was {event}: {counts:?}");
    }
}

/// An editor and a formatter. They take no lock of the library's.
fn outsider(truth: &Truth, random: &mut Rng) {
    let (file, change) = (truth.pick(random), random.u8(..5));
    truth.change_alone(file, |path| {
        let (text, modified) =
            (fs::read_to_string(path).unwrap(), path.metadata().unwrap().modified().unwrap());
        let restyled = format!("style  {}{}", random.u8(..3), &text["style  0".len()..]);
        match change {
            0 => fs::write(path, &text).unwrap(),
            1 | 2 => {
                fs::write(path.with_extension("swp"), if change == 1 { &text } else { &restyled })
                    .unwrap();
                fs::rename(path.with_extension("swp"), path).unwrap();
            }
            3 => fs::write(path, restyled).unwrap(),
            _ => {
                fs::write(path, restyled).unwrap();
                fs::File::open(path).unwrap().set_modified(modified).unwrap();
            }
        }
    });
}
