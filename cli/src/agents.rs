//! Hooks for coding agents.

use std::io::{self, Write};

use clap::CommandFactory;
use drift_witness::agent::SettingsEdit;
use drift_witness::{Printable, Result};
use serde_json::json;

use crate::args::{AgentCommand, AgentTarget, Cli, Options};
use crate::output::{Exit, Output};
use crate::session::Session;

pub fn run(command: AgentCommand, options: &Options, output: Output) -> Result<Exit> {
    let root = || Session::start(options, output).map(|session| session.project.root().to_owned());
    match command {
        // It always exits 0: to one client or another, most other statuses block the tool.
        AgentCommand::Hook { agent, report_only } => {
            let (answer, reply) = agent.answer(io::stdin(), options.config.as_deref(), report_only);
            if let Some(warning) = answer.warning {
                let _ = writeln!(io::stderr(), "{warning}");
            }
            let _ = output.content(reply.as_bytes());
            Ok(Exit::DONE)
        }
        AgentCommand::Install { target: AgentTarget { agent, dry_run }, report_only } => {
            let edit = agent.install(root()?, report_only)?;
            if let Some(folder) = edit.own_folder.as_ref().map(Printable) {
                output.remark(format_args!(
                    "The hooks also look for drift-witness in {folder}, which others may not have."
                ));
            }
            let done = format!("now has the hooks. {}", agent.next_step);
            apply(&edit, dry_run, output, [&done, "has the hooks already."])
        }
        AgentCommand::Uninstall(AgentTarget { agent, dry_run }) => {
            let words = ["no longer has the hooks.", "has no drift-witness hooks."];
            apply(&agent.uninstall(root()?)?, dry_run, output, words)
        }
    }
}

fn apply(edit: &SettingsEdit, dry_run: bool, output: Output, words: [&str; 2]) -> Result<Exit> {
    if !dry_run {
        edit.write()?;
    } else if !output.json {
        return output.content(edit.text.as_bytes()).map(|()| Exit::DONE);
    }
    let ([if_changed, if_not], changed) = (words, edit.is_change);
    let object = json!({ "path": edit.path, "changed": changed, "written": changed && !dry_run });
    let outcome = if changed { if_changed } else { if_not };
    output.done(&object, &format!("{} {outcome}", Printable(edit.path.display())))
}

/// Whether a command line that does not parse was meant for `hook`.
pub fn is_hook_call() -> bool {
    let cli = Cli::command();
    let mut words = std::env::args_os().skip(1);
    words.find(|word| cli.find_subcommand(word).is_some()).is_some_and(|word| word == "hook")
}
