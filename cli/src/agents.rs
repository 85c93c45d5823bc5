//! Hooks for coding agents.

use drift_witness::Result;

use crate::args::Options;
use crate::output::{Exit, Output};

#[derive(clap::Subcommand)]
pub enum Command {}

pub fn run(command: Command, _: &Options, _: Output) -> Result<Exit> {
    match command {}
}
