//! Claude Code.

use drift_witness::Result;
use drift_witness::agent::{Habits, Output, Receipt, Shown, Write};

use super::{Action, Adapter, Raw, number, span, text};

pub const CLAUDE: Adapter = Adapter { name: "claude", habits: Habits::NONE, translate };

/// How much the model sees of an output that was moved to a file.
const PREVIEW_BYTES: usize = 2000;

fn translate(raw: &Raw) -> Result<Action> {
    let (is_before, has_failed) = match raw.hook_event_name.as_str() {
        "PreToolUse" => (true, false),
        "PostToolUse" => (false, raw.tool_response["success"] == false),
        "PostToolUseFailure" => (false, true),
        _ => return Ok(Action::Other),
    };
    let path = || raw.input("file_path").map(Into::into);
    let write = match (raw.tool(), is_before) {
        ("Bash", true) => return Ok(Action::BeforeCommand(raw.input("command")?)),
        ("Bash", false) => return Ok(Action::AfterCommand(raw.input("command")?, output(raw))),
        ("Read", false) => {
            let (path, shown) =
                (path()?, if has_failed { failed_read(raw) } else { Some(shown(raw)) });
            return Ok(shown.map_or(Action::Other, |shown| Action::Read(path, shown)));
        }
        ("Agent" | "Task", false) => return Ok(Action::SubAgentEnded { is_heard: true }),
        ("Write", _) => Write::Overwrite { path: path()?, text: raw.input("content")? },
        ("Edit", _) => raw.edit(path()?, raw.tool_input["replace_all"] == true)?,
        ("NotebookEdit", _) => Write::Rewrite { path: raw.input("notebook_path")?.into() },
        _ => return Ok(Action::Other),
    };
    let either =
        |a: &str, b: &str| text(&raw.tool_response[a]).or_else(|| text(&raw.tool_response[b]));
    Ok(match (is_before, has_failed) {
        (true, _) => Action::BeforeWrite(vec![write]),
        (_, true) => Action::FailedWrite(vec![write]),
        _ => {
            let (original, result) =
                (either("originalFile", "original_file"), either("content", "updated_file"));
            Action::AfterWrite(vec![write], Receipt::new(original, result))
        }
    })
}

fn requested(raw: &Raw) -> std::ops::RangeInclusive<usize> {
    span(
        number(&raw.tool_input["offset"]).unwrap_or(1).saturating_sub(1),
        number(&raw.tool_input["limit"]),
    )
}

fn shown(raw: &Raw) -> Shown {
    let (file, asked) = (&raw.tool_response["file"], requested(raw));
    let Some(text) = text(&file["content"]) else {
        return match raw.tool_response["type"].as_str() {
            Some("file_unchanged") => Shown::Unchanged(asked),
            Some("text") | None => Shown::Lines(asked),
            Some(_) => Shown::Lines(span(0, None)),
        };
    };
    let start = number(&file["startLine"]).map_or(asked.start() - 1, |line| line.saturating_sub(1));
    let (count, cut) = (number(&file["numLines"]), file["truncatedByTokenCap"] == true);
    let is_whole =
        asked == span(0, None) && start == 0 && !cut && count >= number(&file["totalLines"]);
    let lines =
        if is_whole { asked } else { span(start, count.or(Some(text.split('\n').count()))) };
    Shown::Text { lines, text, cut }
}

fn failed_read(raw: &Raw) -> Option<Shown> {
    let (error, asked) = (raw.error.as_str()?, requested(raw));
    if error.starts_with("File does not exist") {
        return Some(Shown::Missing);
    }
    // One line that is too long to show cannot be asked for in smaller parts.
    (error.contains("exceeds maximum allowed") && asked.start() == asked.end())
        .then_some(Shown::Lines(asked))
}

fn output(raw: &Raw) -> Output {
    let response = &raw.tool_response;
    if response["backgroundTaskId"].is_string() || raw.tool_input["run_in_background"] == true {
        return Output::Pending;
    }
    if let Some(error) = raw.error.as_str() {
        // Anything else kept the command from starting.
        let Some(after_status) = error.strip_prefix("Exit code ") else { return Output::Pending };
        let printed = after_status.split_once('\n').map_or("", |(_, printed)| printed);
        return match printed.split_once(" characters truncated] ...") {
            Some((head, tail)) => {
                let head = head.rsplit_once("... [").map_or(head, |(head, _)| head);
                Output::Cut { head: head.into(), tail: tail.into() }
            }
            None => Output::Whole(printed.into()),
        };
    }
    match response["stdout"].as_str().or(response.as_str()) {
        Some(printed) if response["persistedOutputPath"].is_string() => {
            let head = printed[..printed.floor_char_boundary(PREVIEW_BYTES)].into();
            Output::Cut { head, tail: String::new() }
        }
        Some(printed) => Output::Whole(printed.into()),
        None => Output::Unreported,
    }
}
