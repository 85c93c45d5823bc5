//! Hooks for coding agents. The policy is the library's; this translates JSON and edits settings.

mod event;
mod hook;
mod install;
mod settings;

use clap::CommandFactory;
use drift_witness::Result;

use crate::args::{AgentCommand, Cli, Options};
use crate::output::{Exit, Output};
use crate::session::Session;

pub fn run(command: AgentCommand, options: &Options, output: Output) -> Result<Exit> {
    let session = || Session::start(options, output);
    match command {
        AgentCommand::Hook { agent, report_only } => Ok(hook::answer(agent, report_only, options)),
        AgentCommand::Install { agent, dry_run, report_only } => {
            install::install(&session()?, agent, dry_run, report_only)
        }
        AgentCommand::Uninstall { agent, dry_run } => {
            install::uninstall(&session()?, agent, dry_run)
        }
    }
}

/// Whether a command line that does not parse was meant for `hook`.
pub fn is_hook_call() -> bool {
    let cli = Cli::command();
    let mut words = std::env::args_os().skip(1);
    words.find(|word| cli.find_subcommand(word).is_some()).is_some_and(|word| word == "hook")
}
