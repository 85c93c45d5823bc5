//! The manifest, through the public API.
//!
//! The tests in `large` are slow unoptimised: `cargo test --release --test manifest large -- --ignored`.

#[cfg(unix)]
mod aliases;
mod bad_input;
mod globs;
mod large;
mod model;
mod pictures;
mod pipelines;
mod read_sets;
mod staleness;
mod support;
