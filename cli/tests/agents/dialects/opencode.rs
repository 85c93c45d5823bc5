use serde_json::{Value, json};

use super::{Dialect, heard_by_plugin, range, text};

pub const DIALECT: Dialect = Dialect { event, heard: heard_by_plugin };

fn event(claude: &Value) -> Value {
    let (input, response) = (&claude["tool_input"], &claude["tool_response"]);
    let (mut event, path) = (claude.clone(), &input["file_path"]);
    let (tool, arguments, result) = match claude["tool_name"].as_str() {
        Some("Read") => {
            let content = text(&response["file"]["content"]);
            let lines: Vec<_> = content.lines().collect();
            let (first, last) = range(input).unwrap_or((1, lines.len() as u64));
            let display = json!({ "text": lines.join("\n"), "lineStart": first, "lineEnd": last, "truncated": range(input).is_some() });
            ("read", json!({ "filePath": path }), json!({ "metadata": { "display": display } }))
        }
        Some("Write") => {
            ("write", json!({ "filePath": path, "content": input["content"] }), json!({}))
        }
        Some("Edit") => {
            let (old, new) = (&input["old_string"], &input["new_string"]);
            ("edit", json!({ "filePath": path, "oldString": old, "newString": new }), json!({}))
        }
        Some("Bash") => ("bash", input.clone(), json!({ "output": text(&response["stdout"]) })),
        Some(_) => ("task", input.clone(), json!({})),
        None => {
            event["hook_event_name"] = "chat.message".into();
            return event;
        }
    };
    let is_before = claude["hook_event_name"] == "PreToolUse";
    event["hook_event_name"] =
        if is_before { "tool.execute.before" } else { "tool.execute.after" }.into();
    (event["tool_name"], event["tool_input"]) = (tool.into(), arguments);
    event["tool_response"] = if is_before { Value::Null } else { result };
    event
}
