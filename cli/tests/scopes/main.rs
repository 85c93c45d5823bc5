//! Projects, stored scopes and guarded writes, through the real command.

#![cfg(unix)]

mod damage;
mod input;
mod project;
mod reading;
mod remote;
mod sharing;
#[path = "../support/mod.rs"]
mod support;
mod writing;
