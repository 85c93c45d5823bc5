//! Timing two ways of doing one job, so that a busy moment falls on both.

use std::hint::black_box;
use std::time::Instant;

use super::Result;

/// The median seconds of each.
pub fn medians<A, B>(
    rounds: usize,
    ours: impl FnMut() -> Result<A>,
    peer: impl FnMut() -> Result<B>,
) -> Result<[f64; 2]> {
    medians_after(rounds, || Ok(()), ours, peer)
}

/// As [`medians`], with an untimed step before each round.
pub fn medians_after<A, B>(
    rounds: usize,
    mut prepare: impl FnMut() -> Result,
    mut ours: impl FnMut() -> Result<A>,
    mut peer: impl FnMut() -> Result<B>,
) -> Result<[f64; 2]> {
    let mut samples = [Vec::new(), Vec::new()];
    for round in 0..rounds {
        prepare()?;
        // The one that goes second finds the caches warm, so they take turns.
        for side in [round % 2, 1 - round % 2] {
            samples[side].push(if side == 0 { time(&mut ours)? } else { time(&mut peer)? });
        }
    }
    Ok(samples.map(|samples| median(samples).unwrap_or(f64::NAN)))
}

pub fn time<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let start = Instant::now();
    black_box(work()?);
    Ok(start.elapsed().as_secs_f64())
}

pub fn median(mut samples: Vec<f64>) -> Option<f64> {
    samples.sort_by(f64::total_cmp);
    samples.get(samples.len() / 2).copied()
}
