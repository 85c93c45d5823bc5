use serde_json::{Value, json};

use super::{Dialect, range, text};
use crate::client::Said;

pub const DIALECT: Dialect = Dialect { event, heard };

fn event(claude: &Value) -> Value {
    let (input, response) = (&claude["tool_input"], &claude["tool_response"]);
    let mut event =
        json!({ "sessionId": claude["session_id"], "timestamp": 1, "cwd": claude["cwd"] });
    if let Some(id) = claude["agent_id"].as_str() {
        event["parentAgentId"] = event["sessionId"].take();
        (event["sessionId"], event["agentId"]) = (id.into(), id.into());
    }
    let path = &input["file_path"];
    let (tool, arguments, result) = match claude["tool_name"].as_str() {
        Some("Read") => {
            let arguments = json!({ "path": path, "view_range": range(input) });
            ("view", arguments, text(&response["file"]["content"]))
        }
        Some("Write") => {
            ("create", json!({ "path": path, "file_text": input["content"] }), "Created".into())
        }
        Some("Edit") => {
            let (old, new) = (&input["old_string"], &input["new_string"]);
            ("edit", json!({ "path": path, "old_str": old, "new_str": new }), "Updated".into())
        }
        Some("Bash") => {
            let printed = text(&response["stdout"]);
            ("bash", input.clone(), printed + "\n<shellId: 0 completed with exit code 0>")
        }
        Some(_) => ("task", input.clone(), String::new()),
        None => {
            event["source"] = "new".into();
            return event;
        }
    };
    (event["toolName"], event["toolArgs"]) = (tool.into(), arguments);
    if claude["hook_event_name"] == "PostToolUse" {
        event["toolResult"] = json!({ "resultType": "success", "textResultForLlm": result });
    }
    event
}

fn heard(output: &str) -> Said {
    let mut said = Said::default();
    for line in output.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        if line["type"] == "progress" {
            said.warning = text(&line["message"]);
        } else if line["permissionDecision"] == "deny" {
            said.refusal = text(&line["permissionDecisionReason"]);
        } else {
            said.notice = text(&line["additionalContext"]);
        }
    }
    said
}
