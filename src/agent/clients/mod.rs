//! The coding agents that have hooks. Each is one [`Client`] value, in a file of its own.

mod claude;
mod codex;
pub(super) mod event;
mod gemini;

use serde_json::{Value, json};

use super::{Answer, Habits};
use crate::Result;
use event::{Action, Event};

/// A coding agent's program: how to read its events, answer them and add hooks to its settings.
///
/// ```no_run
/// let claude = drift_witness::agent::Client::named("claude").unwrap();
/// claude.install("/srv/app", false)?.write()?;
/// # Ok::<(), drift_witness::Error>(())
/// ```
#[derive(Debug)]
pub struct Client {
    /// Its name on the command line and in scopes, such as `claude`.
    pub name: &'static str,
    /// Its name in prose, such as "Claude Code".
    pub title: &'static str,
    /// What the user must do before it runs hooks that were just installed.
    pub next_step: &'static str,
    pub(super) habits: Habits,
    /// Whether its events say which sub-agent is acting.
    pub(super) names_sub_agents: bool,
    pub(super) parse: fn(&Event) -> Result<Action>,
    /// What to print for an answer to the event of this name.
    pub(super) reply: fn(&str, &Answer) -> String,
    pub(super) settings: SettingsFile,
}

impl Client {
    /// Every client that has hooks.
    pub const ALL: &[Client] = &[claude::CLIENT, gemini::CLIENT, codex::CLIENT];

    /// The client of this [`name`](Client::name).
    pub fn named(name: &str) -> Option<&'static Client> {
        Client::ALL.iter().find(|client| client.name == name)
    }
}

/// The JSON file that lists a client's hooks.
#[derive(Debug)]
pub(super) struct SettingsFile {
    /// From the project's root.
    pub path: &'static str,
    pub allows_comments: bool,
    /// Each with a pattern for the tools that it is wanted for.
    pub events: &'static [(&'static str, Option<&'static str>)],
    /// In the client's unit.
    pub timeout: u32,
}

/// Longer than the store waits for a lock.
const TIMEOUT_SECONDS: u32 = 60;

/// The reply that Claude Code defined and others took up. `deny` gives the keys of a refusal.
///
/// Codex ignores a reply that has a key which it does not know, so nothing is added.
fn common_reply(event: &str, answer: &Answer, deny: impl Fn(&str) -> Value) -> String {
    let mut reply = match (&answer.refusal, &answer.notice) {
        (Some(refusal), Some(notice)) => deny(&format!("{refusal}\n{notice}")),
        (Some(refusal), None) => deny(refusal),
        (None, Some(notice)) => {
            json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": notice } })
        }
        (None, None) => json!({}),
    };
    if let Some(warning) = &answer.warning {
        reply["systemMessage"] = json!(warning);
    }
    reply.to_string()
}
