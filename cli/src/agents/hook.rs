//! Answering one event. It always exits 0: to one client or another, most other statuses block the tool.

use std::io::{self, Read, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use drift_witness::agent::{Agent, Answer, Output};
use drift_witness::{Error, ErrorKind, Project, Result};
use serde_json::{Value, json};

use super::event::{Action, Event};
use crate::args::Client;
use crate::args::Options;
use crate::error::{io_error, usage};
use crate::output::{Exit, Stdout};

const MAX_EVENT_BYTES: u64 = 64 << 20;

pub fn answer(client: Client, report_only: bool, options: &Options) -> Exit {
    let mut name = String::new();
    let attempt = || -> Result<Answer> {
        let event = input().and_then(|bytes| client.adapter().parse(&bytes));
        let here = event.as_ref().map_or(Path::new("."), |event| &event.workspace);
        let Some(project) = project(options, here)? else { return Ok(Answer::default()) };
        let Event { name: event, scope, folder, action, .. } = event?;
        name = event;
        let folder = std::path::absolute(&folder).unwrap_or(folder);
        let agent =
            Agent::new(&project, &scope)?.in_folder(folder).with_habits(client.adapter().habits);
        act(if report_only { agent.report_only() } else { agent }, client, action)
    };
    let answer = catch_unwind(AssertUnwindSafe(attempt))
        .unwrap_or_else(|_| Err(usage("it panicked, which is a bug")))
        .unwrap_or_else(|error| {
            let mut answer = Answer::default();
            answer.warning =
                Some(format!("drift-witness is not protecting this tool call: {error}"));
            answer
        });
    if let Some(warning) = &answer.warning {
        let _ = writeln!(io::stderr(), "{warning}");
    }
    if answer != Answer::default() {
        let _ = Stdout.write_all(format!("{}\n", render(client, &name, answer)).as_bytes());
    }
    Exit::DONE
}

fn input() -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = io::stdin().lock().take(MAX_EVENT_BYTES + 1).read_to_end(&mut bytes);
    if read.map_err(|error| io_error("standard input", &error))? as u64 > MAX_EVENT_BYTES {
        let limit = MAX_EVENT_BYTES >> 20;
        return Err(Error::new(
            ErrorKind::TooLarge,
            format_args!("the event is over the limit of {limit} MiB"),
        ));
    }
    Ok(bytes)
}

fn project(options: &Options, folder: &Path) -> Result<Option<Project>> {
    if let Some(config) = &options.config {
        return Project::open(config).map(Some);
    }
    // A command may have removed the folder that it ran in.
    let around =
        || folder.ancestors().find(|folder| folder.is_dir()).map_or(Ok(None), Project::around);
    Project::from_environment()?.map_or_else(around, |project| Ok(Some(project)))
}

fn act(agent: Agent, client: Client, action: Action) -> Result<Answer> {
    let silent = |()| Answer::default();
    let agent = match action {
        Action::Start => {
            return agent.begin().and_then(|()| agent.end_sub_agents(u64::MAX)).map(silent);
        }
        Action::SubAgentStarts => return agent.start_sub_agent().map(silent),
        Action::SubAgentEnded { is_heard } => {
            agent.end_sub_agents(1)?;
            return if is_heard { agent.changes() } else { Ok(Answer::default()) };
        }
        // If the store cannot say who is acting, it fails the call too, and that decides the answer.
        _ if client == Client::Gemini => agent.clone().acting().unwrap_or(agent),
        _ => agent,
    };
    match action {
        Action::Read(path, shown) => agent.read(path, &shown),
        Action::BeforeWrite(writes) => agent.before_write(&writes),
        Action::AfterWrite(writes, receipt) => agent.after_write(&writes, &receipt),
        Action::FailedWrite(writes) => agent.after_failed_write(&writes).map(silent),
        Action::BeforeCommand(command) => agent.before_command(&command),
        Action::AfterCommand(command, output) => agent.after_command(&command, &output),
        Action::BrokenCommand(command) => {
            agent.record_command(&command, &Output::Pending).map(silent)
        }
        _ => agent.begin().map(silent),
    }
}

/// Codex ignores an answer that has a key which it does not know, so nothing is added.
fn render(client: Client, event: &str, answer: Answer) -> Value {
    let mut reply = json!({});
    match (answer.refusal, answer.notice) {
        (Some(reason), notice) => {
            let reason =
                [Some(reason), notice].into_iter().flatten().collect::<Vec<_>>().join("\n");
            reply = match client {
                Client::Gemini => json!({ "decision": "deny", "reason": reason }),
                _ => json!({ "hookSpecificOutput": {
                    "hookEventName": event, "permissionDecision": "deny", "permissionDecisionReason": reason,
                }}),
            };
        }
        (None, Some(notice)) => {
            reply["hookSpecificOutput"] =
                json!({ "hookEventName": event, "additionalContext": notice });
        }
        (None, None) => {}
    }
    if let Some(warning) = answer.warning {
        reply["systemMessage"] = warning.into();
    }
    reply
}
