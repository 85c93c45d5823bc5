//! What a guarded write costs, and what it saves from a writer that takes no lock.
//!
//! `cargo bench --bench writes [FILTER]` runs the rows whose names contain the filter.

mod batch;
mod plain;
mod race;
mod rival;
mod speed;
#[path = "../support/mod.rs"]
mod support;

fn main() -> support::Result {
    if support::is_benchmarking() {
        let (mut card, scratch) = Default::default();
        batch::rows(&mut card, &scratch)?;
        speed::rows(&mut card, &scratch)?;
        card.print();
        race::print()?;
    }
    Ok(())
}
