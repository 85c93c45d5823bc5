//! Codex, which reads through the shell and writes with patches.

use drift_witness::Result;
use drift_witness::agent::{Habits, Output, Receipt, Shown, Write};

use super::{Action, Adapter, Raw, span};

pub const CODEX: Adapter = Adapter { name: "codex", habits: Habits::NONE, translate };

fn translate(raw: &Raw) -> Result<Action> {
    let response = &raw.tool_response;
    let response =
        response.as_str().or(response["output"].as_str()).or(response["stdout"].as_str());
    let patch = || Write::from_patch(&raw.input("command")?);
    Ok(match (raw.hook_event_name.as_str(), raw.tool()) {
        ("PreToolUse", "Bash") => Action::BeforeCommand(raw.input("command")?),
        ("PostToolUse", "Bash") => {
            Action::AfterCommand(raw.input("command")?, response.map_or(Output::Unreported, output))
        }
        ("PreToolUse", "apply_patch") => Action::BeforeWrite(patch()?),
        ("PostToolUse", "apply_patch") if response.is_some_and(has_failed) => {
            Action::FailedWrite(patch()?)
        }
        ("PostToolUse", "apply_patch") => Action::AfterWrite(patch()?, Receipt::default()),
        ("PostToolUse", "view_image") => {
            Action::Read(raw.input("path")?.into(), Shown::Lines(span(0, None)))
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
