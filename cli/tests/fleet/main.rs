//! Claims, effects and `status`, with real processes.
//!
//! The tests in `server` need MinIO:
//! `.ci/with-servers cargo test --workspace --test fleet server -- --ignored`.

#[cfg(unix)]
mod contenders;
#[cfg(unix)]
mod effects;
mod histories;
#[cfg(unix)]
mod holder;
mod leases;
mod library;
#[cfg(unix)]
mod processes;
#[cfg(unix)]
mod server;
#[cfg(unix)]
mod shared;
#[cfg(unix)]
mod status;
#[cfg(unix)]
mod stub;
#[path = "../support/mod.rs"]
mod support;

use drift_witness::Project;
use serde_json::Value;
use support::Sandbox;

/// What a stranger sees of the claim `job`.
fn look(project: &Sandbox) -> Value {
    project.run(&["--scope", "stranger", "claim", "status", "job", "--json"]).json()
}

fn open(project: &Sandbox) -> Project {
    Project::open(project.path("drift-witness.toml")).unwrap()
}
