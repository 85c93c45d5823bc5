//! Many processes, or many scopes, on one store.

use std::path::Path;
use std::time::Instant;
use std::{fs, thread};

use crate::Project;
use crate::support::scorecard::{Scorecard, Target};
use crate::support::timing::medians;
use crate::support::{self, Result, table};

const STORE: &str = ".drift-witness/store.sqlite";

pub fn rows(card: &mut Scorecard) -> Result {
    card.time(
        "64 processes that read, write and verify: the 99th percentile of a call",
        "the median",
        Target::None,
        crowd,
    )?;
    card.time(
        "`verify`, while a process is stopped with the store locked",
        "unlocked",
        Target::None,
        stalled,
    )?;
    card.compare(
        "The store after `scope prune` of 5,000 scopes",
        "before",
        Target::AtMost(0.1),
        table::bytes,
        prune,
    )
}

fn stalled() -> Result<[f64; 2]> {
    let folders = [support::scratch()?, support::scratch()?];
    let [locked, free] = [fill(folders[0].path(), 1)?, fill(folders[1].path(), 1)?];
    let holder = rusqlite::Connection::open(locked.0.join(STORE))?;
    holder.execute_batch("BEGIN EXCLUSIVE")?;
    medians(11, || locked.verify("0"), || free.verify("0"))
}

fn prune() -> Result<[f64; 2]> {
    let folder = support::scratch()?;
    let project = fill(folder.path(), 5000)?;
    let size = || fs::metadata(project.0.join(STORE)).map(|it| it.len() as f64);
    let before = size()?;
    support::settle();
    project.run(&["scope", "prune", "--older-than", "1s"], "")?;
    Ok([size()?, before])
}

/// A project whose scopes each hold 200 files.
fn fill(root: &Path, scopes: usize) -> Result<Project> {
    let files = Vec::from_iter((0..200).map(|file| format!("{file}.txt")));
    files.iter().try_for_each(|file| fs::write(root.join(file), file))?;
    support::settle();
    let project = Project::at(root)?;
    (0..scopes).try_for_each(|scope| project.track(&scope.to_string(), &files).map(drop))?;
    Ok(project)
}

fn crowd() -> Result<[f64; 2]> {
    let folder = support::scratch()?;
    let project = Project::at(folder.path())?;
    let work = |worker: usize| -> Result<Vec<f64>> {
        let (name, mut times) = (worker.to_string(), Vec::new());
        fs::write(folder.path().join(&name), "0")?;
        for round in 0..10 {
            for call in [["read", &name], ["write", &name], ["verify", &name]] {
                let start = Instant::now();
                project.run(&["--scope", &name, call[0], call[1]], &round.to_string())?;
                times.push(start.elapsed().as_secs_f64());
            }
        }
        Ok(times)
    };
    let mut times = Vec::new();
    thread::scope(|scope| -> Result {
        let start = |worker| scope.spawn(move || work(worker).map_err(|error| error.to_string()));
        for worker in Vec::from_iter((0..64).map(start)) {
            times.extend(worker.join().map_err(|_| "a worker panicked")??);
        }
        Ok(())
    })?;
    times.sort_by(f64::total_cmp);
    Ok([times[times.len() * 99 / 100], times[times.len() / 2]])
}
