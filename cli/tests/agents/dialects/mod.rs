//! Stand-ins made from Claude Code's, so that each test of every client covers these too.

mod copilot;
mod opencode;
mod pi;

use serde_json::Value;

use crate::client::Said;

pub struct Dialect {
    /// What the client would send in the place of this event of Claude Code's.
    pub event: fn(&Value) -> Value,
    /// What it would take from the hook's output.
    pub heard: fn(&str) -> Said,
}

pub fn dialect(name: &str) -> Option<Dialect> {
    match name {
        "copilot" => Some(copilot::DIALECT),
        "opencode" => Some(opencode::DIALECT),
        "pi" => Some(pi::DIALECT),
        _ => None,
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// The first and the last line that a read asks for.
fn range(input: &Value) -> Option<(u64, u64)> {
    let first = input["offset"].as_u64()?;
    Some((first, first + input["limit"].as_u64()? - 1))
}

fn heard_by_plugin(output: &str) -> Said {
    let reply: Value = serde_json::from_str(output).unwrap();
    let [refusal, notice, warning] = ["refusal", "notice", "warning"].map(|key| text(&reply[key]));
    Said { refusal, notice, warning }
}
