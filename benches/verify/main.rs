//! Speed and memory of reading and checking, each beside a peer in the same run.
//!
//! `cargo bench --bench verify [FILTER]` runs the rows whose names contain the filter.
//! `DRIFT_WITNESS_TREE` names a tree to use instead of a generated one. It is only read.

#[cfg(target_os = "linux")]
mod floor;
mod growth;
#[cfg(target_os = "linux")]
mod memory;
mod speed;
#[path = "../support/mod.rs"]
mod support;

use support::Result;
use support::scorecard::{Scorecard, Target};
use support::tree::Trees;

fn main() -> Result {
    #[cfg(target_os = "linux")]
    if let Some(answered) = memory::answer_parent() {
        return answered;
    }
    if !support::is_benchmarking() {
        return Ok(());
    }
    let trees = Trees::default();
    let mut card = Scorecard::default();
    speed::rows(&mut card, &trees)?;
    growth::rows(&mut card)?;
    #[cfg(target_os = "linux")]
    memory::rows(&mut card, &trees)?;
    card.print();
    if cfg!(not(target_os = "linux")) {
        println!("\nMemory was not measured: that needs Linux.");
    }
    Ok(())
}

/// What ten times the subjects may cost.
const TENFOLD: Target = Target::AtMost(12.0);
