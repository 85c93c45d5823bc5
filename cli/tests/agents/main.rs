//! The hooks, through the binary, with events shaped as each client sends them.

#[path = "../support/mod.rs"]
mod support;

mod client;
mod commands;
mod corpus;
mod faults;
mod install;
mod losses;
mod mishaps;
mod model;
mod reads;
mod recorded;
mod scopes;
mod steps;
mod writes;
