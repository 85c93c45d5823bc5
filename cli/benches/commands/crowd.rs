//! Many processes on one store.

use std::time::Instant;
use std::{fs, thread};

use crate::Project;
use crate::support::scorecard::{Scorecard, Target};
use crate::support::{self, Result};

pub fn rows(card: &mut Scorecard) -> Result {
    card.time(
        "64 processes that read, write and verify: the 99th percentile of a call",
        "the median",
        Target::None,
        crowd,
    )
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
