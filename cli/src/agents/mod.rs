//! Hooks for coding agents. The policy is the library's; this translates JSON and edits settings.

mod event;
mod hook;
mod install;
mod settings;

use clap::{CommandFactory, ValueEnum};
use drift_witness::Result;

use crate::args::{Cli, Options};
use crate::output::{Exit, Output};
use crate::session::Session;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add hooks that protect a coding agent to the project's settings for it
    #[command(after_help = "Example:\n  drift-witness install claude")]
    Install {
        agent: Client,
        /// Print the settings as they would be, and write nothing
        #[arg(long)]
        dry_run: bool,
        /// Have the hooks log what they would refuse, and refuse nothing
        #[arg(long)]
        report_only: bool,
    },
    /// Take those hooks out again
    Uninstall {
        agent: Client,
        /// Print the settings as they would be, and write nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Answer one hook event of at most 64 MiB on standard input. The installed hooks run this
    Hook {
        agent: Client,
        /// Log what would be refused, and refuse nothing
        #[arg(long)]
        report_only: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Client {
    /// Claude Code
    Claude,
    /// Gemini CLI
    Gemini,
    /// Codex
    Codex,
}

impl Client {
    fn adapter(self) -> &'static event::Adapter {
        match self {
            Client::Claude => &event::CLAUDE,
            Client::Gemini => &event::GEMINI,
            Client::Codex => &event::CODEX,
        }
    }
}

pub fn run(command: Command, options: &Options, output: Output) -> Result<Exit> {
    let session = || Session::start(options, output);
    match command {
        Command::Hook { agent, report_only } => Ok(hook::answer(agent, report_only, options)),
        Command::Install { agent, dry_run, report_only } => {
            install::install(&session()?, agent, dry_run, report_only)
        }
        Command::Uninstall { agent, dry_run } => install::uninstall(&session()?, agent, dry_run),
    }
}

/// Whether a command line that does not parse was meant for `hook`.
pub fn is_hook_call() -> bool {
    let cli = Cli::command();
    let mut words = std::env::args_os().skip(1);
    words.find(|word| cli.find_subcommand(word).is_some()).is_some_and(|word| word == "hook")
}
