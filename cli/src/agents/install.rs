//! Putting the hooks in a project's settings, and taking them out.

use std::path::Path;

use drift_witness::{Printable, ReadSet, Result};
use serde_json::json;

use super::settings::{Hook, Outcome, Settings};
use crate::args::Client;
use crate::error::{io_error, usage};
use crate::output::Exit;
use crate::session::Session;

/// Where installers put the command. An agent started from a desktop has few of them on its PATH.
const USUAL_FOLDERS: &str = "$HOME/.cargo/bin:$HOME/.local/bin:/usr/local/bin:/opt/homebrew/bin";
/// Longer than the store waits for a lock.
const TIMEOUT_SECONDS: u32 = 60;

struct Layout {
    file: &'static str,
    /// Each with the tools that it is wanted for.
    events: &'static [(&'static str, Option<&'static str>)],
    timeout: u32,
    next_step: &'static str,
}

fn layout(client: Client) -> Layout {
    match client {
        Client::Claude => Layout {
            file: ".claude/settings.json",
            events: &[
                ("SessionStart", None),
                ("PreToolUse", Some("Write|Edit|NotebookEdit|Bash")),
                ("PostToolUse", Some("Read|Write|Edit|NotebookEdit|Bash|Agent")),
                ("PostToolUseFailure", Some("Read|Write|Edit|NotebookEdit|Bash")),
            ],
            timeout: TIMEOUT_SECONDS,
            next_step: "Start Claude Code in the project's root.",
        },
        Client::Gemini => Layout {
            file: ".gemini/settings.json",
            events: &[
                ("SessionStart", None),
                ("BeforeAgent", None),
                ("BeforeTool", Some("^(write_file|replace|run_shell_command|invoke_agent)$")),
                (
                    "AfterTool",
                    Some("^(read_file|write_file|replace|run_shell_command|invoke_agent)$"),
                ),
            ],
            timeout: TIMEOUT_SECONDS * 1000,
            next_step: "Start Gemini CLI anew in the project's root, and trust the folder.",
        },
        Client::Codex => Layout {
            file: ".codex/hooks.json",
            events: &[
                ("SessionStart", None),
                ("PreToolUse", Some("Bash|apply_patch")),
                ("PostToolUse", Some("Bash|apply_patch|view_image")),
            ],
            timeout: TIMEOUT_SECONDS,
            next_step: "Start Codex anew, and trust the folder and then the hooks: it skips them until you do.",
        },
    }
}

pub fn install(
    session: &Session,
    client: Client,
    dry_run: bool,
    report_only: bool,
) -> Result<Exit> {
    let Layout { file, events, timeout, next_step } = layout(client);
    let own_folder = unusual_folder();
    let command = &command(client, report_only, own_folder.as_deref());
    let add = |settings: &Settings| {
        events.iter().try_for_each(|&(event, matcher)| {
            settings.add(&Hook { event, matcher, command, timeout }, |found| is_ours(client, found))
        })
    };
    let done = format!("The hooks are in {file}. {next_step}");
    let exit =
        rewrite(session, client, dry_run, add, (&done, &format!("{file} has the hooks already.")))?;
    if let Some(folder) = own_folder {
        session.output.remark(format_args!(
            "The hooks also look for drift-witness in {}, which others who use {file} may not have.",
            Printable(folder)
        ));
    }
    Ok(exit)
}

pub fn uninstall(session: &Session, client: Client, dry_run: bool) -> Result<Exit> {
    let file = layout(client).file;
    let remove = |settings: &Settings| settings.remove(|found| is_ours(client, found));
    let messages =
        (format!("The hooks are out of {file}."), format!("{file} has no drift-witness hooks."));
    rewrite(session, client, dry_run, remove, (&messages.0, &messages.1))
}

fn rewrite(
    session: &Session,
    client: Client,
    dry_run: bool,
    change: impl Fn(&Settings) -> Outcome<()>,
    (if_changed, if_not): (&str, &str),
) -> Result<Exit> {
    let (reads, file) = (ReadSet::new(session.project.root())?, layout(client).file);
    let path = reads.root().join(file);
    let untouched =
        |problem: String| usage(format_args!("{} is left alone: {problem}", path.display()));
    let old = reads.read_optional(file)?.unwrap_or_else(|| b"{}\n".into());
    let old = String::from_utf8(old).map_err(|_| untouched("it is not UTF-8".into()))?;
    let settings = Settings::parse(&old, client == Client::Gemini).map_err(untouched)?;
    let before = settings.text();
    change(&settings).map_err(untouched)?;
    let new = settings.text();
    let changed = new != before;
    let object = json!({ "path": path, "changed": changed, "written": changed && !dry_run });
    if dry_run && !session.output.json {
        return session.output.content(new.as_bytes()).map(|()| Exit::DONE);
    }
    if changed && !dry_run {
        let folder = path.parent().unwrap_or(&path);
        std::fs::create_dir_all(folder).map_err(|error| io_error(folder.display(), &error))?;
        reads.write(file, new)?;
    }
    session.output.done(&object, if changed { if_changed } else { if_not })
}

/// Gemini CLI blocks a tool on any status above 1, such as that of a command which is not found.
fn command(client: Client, report_only: bool, own_folder: Option<&str>) -> String {
    let flag = if report_only { " --report-only" } else { "" };
    let call = format!("drift-witness hook {}{flag}", client.adapter().name);
    if cfg!(windows) {
        return call;
    }
    let own_folder = own_folder.map(|folder| format!(":{folder}")).unwrap_or_default();
    format!("PATH=\"$PATH:{USUAL_FOLDERS}{own_folder}\" {call} || exit 1")
}

fn is_ours(client: Client, command: &str) -> bool {
    let call = command.trim_end_matches(" || exit 1").trim_end_matches(" --report-only");
    let program =
        call.strip_suffix(&format!(" hook {}", client.adapter().name)).unwrap_or_default();
    program.trim_end_matches(['"', '\'']).trim_end_matches(".exe").ends_with("drift-witness")
}

/// This program's folder, as it is written between double quotes, if hooks would not find it otherwise.
fn unusual_folder() -> Option<String> {
    let program = std::env::current_exe().ok().filter(|_| !cfg!(windows))?;
    let home = std::env::home_dir().unwrap_or_default();
    let is_here = |folder: &str| {
        let folder = folder.strip_prefix("$HOME/").map_or(folder.into(), |rest| home.join(rest));
        folder.join("drift-witness").canonicalize().is_ok_and(|found| found == program)
    };
    if USUAL_FOLDERS.split(':').chain(["/usr/bin"]).any(is_here) {
        return None;
    }
    let quote = |path: &Path| {
        let escape = |c| "\"$`\\".contains(c).then_some('\\').into_iter().chain([c]);
        Some(path.to_str()?.chars().flat_map(escape).collect::<String>())
    };
    match program.parent()?.strip_prefix(&home).ok().filter(|_| home.parent().is_some()) {
        Some(rest) => Some(format!("$HOME/{}", quote(rest)?)),
        None => quote(program.parent()?),
    }
}
