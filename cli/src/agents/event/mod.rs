//! Each client's hook events, in the library's terms. Unknown fields, tools and events are ignored.
//!
//! It depends only on serde and the library, so that a fuzz target can include it by path.

mod claude;
mod codex;
mod gemini;

use std::ops::RangeInclusive;
use std::path::PathBuf;

use drift_witness::agent::{Habits, Output, Receipt, Shown, Write};
use drift_witness::{Error, ErrorKind, Result};
use serde::Deserialize;
use serde_json::Value;

pub use {claude::CLAUDE, codex::CODEX, gemini::GEMINI};

pub struct Adapter {
    pub name: &'static str,
    pub habits: Habits,
    translate: fn(&Raw) -> Result<Action>,
}

#[derive(Debug)]
pub struct Event {
    /// The client's name for it, which an answer must repeat.
    pub name: String,
    pub scope: String,
    /// Where to look for the project.
    pub workspace: PathBuf,
    /// What the tool's relative paths mean.
    pub folder: PathBuf,
    pub action: Action,
}

#[derive(Debug)]
pub enum Action {
    /// The conversation starts or resumes, or the user speaks: no sub-agent is at work.
    Start,
    SubAgentStarts,
    SubAgentEnded {
        /// Whether a notice on this event reaches the model.
        is_heard: bool,
    },
    Read(PathBuf, Shown),
    BeforeWrite(Vec<Write>),
    AfterWrite(Vec<Write>, Receipt),
    FailedWrite(Vec<Write>),
    BeforeCommand(String),
    AfterCommand(String, Output),
    /// It has ended, and a notice on this event would be lost.
    BrokenCommand(String),
    Other,
}

/// What the clients' events have in common.
#[derive(Deserialize)]
struct Raw {
    hook_event_name: String,
    session_id: String,
    agent_id: Option<String>,
    cwd: Option<PathBuf>,
    workspace_cwd: Option<PathBuf>,
    tool_name: Option<String>,
    #[serde(default)]
    tool_input: Value,
    #[serde(default)]
    tool_response: Value,
    #[serde(default)]
    error: Value,
}

impl Adapter {
    pub fn parse(&self, bytes: &[u8]) -> Result<Event> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let raw: Raw = serde_json::from_slice(bytes)
            .or_else(|_| serde_json::from_str(&without_lone_surrogates(bytes)))
            // Serde's own message would quote the event, which may hold a secret.
            .map_err(|error| match error.is_data() {
                true => malformed("it needs `hook_event_name` and `session_id` as strings"),
                false => malformed(format_args!(
                    "it is not JSON (line {}, column {})",
                    error.line(),
                    error.column()
                )),
            })?;
        if raw.session_id.is_empty() {
            return Err(malformed("its `session_id` is empty"));
        }
        let escape = |id: &str| id.replace('%', "%25").replace('/', "%2F");
        let sub_agent = raw.agent_id.as_deref().filter(|id| !id.is_empty());
        let sub_agent = sub_agent.map(|id| format!("/{}", escape(id))).unwrap_or_default();
        let action = (self.translate)(&raw)?;
        let cwd = raw.cwd.unwrap_or_else(|| ".".into());
        Ok(Event {
            scope: format!("{}:{}{sub_agent}", self.name, escape(&raw.session_id)),
            name: raw.hook_event_name,
            folder: cwd.join(raw.tool_input["dir_path"].as_str().unwrap_or_default()),
            workspace: raw.workspace_cwd.unwrap_or(cwd),
            action,
        })
    }
}

impl Raw {
    fn tool(&self) -> &str {
        self.tool_name.as_deref().unwrap_or_default()
    }

    fn input(&self, key: &str) -> Result<String> {
        let missing =
            || malformed(format_args!("its `tool_input.{key}` is missing or not a string"));
        text(&self.tool_input[key]).ok_or_else(missing)
    }

    fn edit(&self, path: PathBuf, everywhere: bool) -> Result<Write> {
        Ok(Write::Edit {
            path,
            old: self.input("old_string")?,
            new: self.input("new_string")?,
            everywhere,
        })
    }
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

fn number(value: &Value) -> Option<usize> {
    value
        .as_u64()
        .and_then(|number| number.try_into().ok())
        .or_else(|| value.as_str()?.parse().ok())
}

/// `count` lines after the first `skipped`, or all of them.
fn span(skipped: usize, count: Option<usize>) -> RangeInclusive<usize> {
    skipped.saturating_add(1)..=skipped.saturating_add(count.unwrap_or(usize::MAX))
}

fn malformed(problem: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Invalid, format_args!("the event cannot be parsed: {problem}"))
}

/// A client that cuts text between two UTF-16 units leaves an escape that is no character.
fn without_lone_surrogates(bytes: &[u8]) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let json = String::from_utf8_lossy(bytes);
    let (mut mended, mut rest) = (String::with_capacity(json.len()), &*json);
    while let Some(at) = rest.find('\\') {
        mended.push_str(&rest[..at]);
        rest = &rest[at..];
        let (len, is_lone) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => (12, false),
            (Some(0xd800..0xe000), _) => (6, true),
            _ => (if rest.starts_with("\\\\") { 2 } else { 1 }, false),
        };
        mended.push_str(if is_lone { "\\ufffd" } else { &rest[..len] });
        rest = &rest[len..];
    }
    mended + rest
}

impl crate::args::Client {
    pub fn adapter(self) -> &'static Adapter {
        match self {
            Self::Claude => &CLAUDE,
            Self::Gemini => &GEMINI,
            Self::Codex => &CODEX,
        }
    }
}
