//! Codex, which reads through the shell and writes with patches.

use super::event::{Action, Event, span};
use super::{Client, SettingsFile, TIMEOUT_SECONDS, claude};
use crate::Result;
use crate::agent::{Output, Receipt, Shown, Write};

pub const CLIENT: Client = Client {
    name: "codex",
    title: "Codex",
    next_step: "Start Codex anew, and trust the folder and then the hooks: it skips them until you do.",
    parse,
    settings: SettingsFile {
        path: ".codex/hooks.json",
        allows_comments: false,
        events: &[
            ("SessionStart", None),
            ("PreToolUse", Some("Bash|apply_patch")),
            ("PostToolUse", Some("Bash|apply_patch|view_image")),
        ],
        timeout: TIMEOUT_SECONDS,
    },
    ..claude::CLIENT
};

fn parse(event: &Event) -> Result<Action> {
    let response = &event.response;
    let response =
        response.as_str().or(response["output"].as_str()).or(response["stdout"].as_str());
    let patch = || Write::from_patch(&event.argument("command")?);
    Ok(match (event.name.as_str(), event.tool()) {
        ("PreToolUse", "Bash") => Action::BeforeCommand(event.argument("command")?),
        ("PostToolUse", "Bash") => Action::AfterCommand(
            event.argument("command")?,
            response.map_or(Output::Unreported, output),
        ),
        ("PreToolUse", "apply_patch") => Action::BeforeWrite(patch()?),
        ("PostToolUse", "apply_patch") if response.is_some_and(has_failed) => {
            Action::FailedWrite(patch()?)
        }
        ("PostToolUse", "apply_patch") => Action::AfterWrite(patch()?, Receipt::default()),
        ("PostToolUse", "view_image") => {
            Action::Read(event.argument("path")?.into(), Shown::Lines(span(0, None)))
        }
        _ => Action::Other,
    })
}

fn has_failed(response: &str) -> bool {
    response.strip_prefix("Exit code: ").is_some_and(|status| !status.starts_with('0'))
        || response.starts_with("apply_patch verification failed")
}

fn output(response: &str) -> Output {
    let cut = || {
        let (_, text) = response.strip_prefix("Warning: truncated output")?.split_once("\n\n")?;
        let (head, tail) = text.split_once(" tokens truncated…")?;
        Some(Output::Cut { head: head.rsplit_once('…')?.0.into(), tail: tail.into() })
    };
    cut().unwrap_or_else(|| Output::Whole(response.into()))
}
