use serde_json::{Value, json};

use super::{Dialect, heard_by_plugin, range, text};

pub const DIALECT: Dialect = Dialect { event, heard: heard_by_plugin };

fn event(claude: &Value) -> Value {
    let (input, response) = (&claude["tool_input"], &claude["tool_response"]);
    let (mut event, path) = (claude.clone(), &input["file_path"]);
    let (tool, arguments, result) = match claude["tool_name"].as_str() {
        Some("Read") => {
            let more = range(input).map(|(_, last)| {
                format!("\n\n[1 more lines in file. Use offset={} to continue.]", last + 1)
            });
            let arguments =
                json!({ "path": path, "offset": input["offset"], "limit": input["limit"] });
            ("read", arguments, text(&response["file"]["content"]) + &more.unwrap_or_default())
        }
        Some("Write") => {
            ("write", json!({ "path": path, "content": input["content"] }), "Wrote".into())
        }
        Some("Edit") => {
            let edit = json!({ "oldText": input["old_string"], "newText": input["new_string"] });
            ("edit", json!({ "path": path, "edits": [edit] }), "Replaced".into())
        }
        Some("Bash") => ("bash", input.clone(), text(&response["stdout"])),
        Some(other) => (other, input.clone(), String::new()),
        None => {
            event["hook_event_name"] = "session_start".into();
            return event;
        }
    };
    let is_before = claude["hook_event_name"] == "PreToolUse";
    event["hook_event_name"] = if is_before { "tool_call" } else { "tool_result" }.into();
    (event["tool_name"], event["tool_input"]) = (tool.into(), arguments);
    let result = json!({ "content": [{ "type": "text", "text": result }], "isError": false });
    event["tool_response"] = if is_before { Value::Null } else { result };
    event
}
