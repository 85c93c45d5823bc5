//! A stand-in for each client: it sends the events, and does what the tool would do.

use serde_json::{Value, json};

use crate::dialects::dialect;
use crate::support::{Ran, Sandbox};

pub const CLIENTS: [&str; 6] = ["claude", "gemini", "codex", "copilot", "opencode", "pi"];
pub const TEXT: &str = "one\ntwo\nthree\nfour\nfive\nsix\n";
pub const COMMIT: &str = "git commit -q --allow-empty -m work";

#[derive(Clone, Copy)]
pub struct Client<'a> {
    pub name: &'static str,
    pub sandbox: &'a Sandbox,
    pub session: &'a str,
    pub sub_agent: Option<&'a str>,
}

/// A tool's name and input.
pub struct Call(pub &'static str, pub Value);

/// All that the hook said of one call.
#[derive(Debug, Default)]
pub struct Said {
    pub refusal: String,
    pub notice: String,
    pub warning: String,
}

/// A repository with one commit, in which `f` and `g` hold [`TEXT`].
pub fn repository() -> Sandbox {
    let sandbox = Sandbox::repository();
    sandbox.put("f", TEXT);
    sandbox.put("g", TEXT);
    sandbox.shell("git add . && git commit -qm start").exits(0);
    sandbox
}

pub fn with(name: &'static str, test: impl FnOnce(Client<'_>, &Sandbox)) {
    println!("as {name}");
    let sandbox = repository();
    test(Client::new(name, &sandbox), &sandbox);
}

pub fn with_each(test: impl Fn(Client<'_>, &Sandbox)) {
    CLIENTS.into_iter().for_each(|name| with(name, &test));
}

impl<'a> Client<'a> {
    pub fn new(name: &'static str, sandbox: &'a Sandbox) -> Client<'a> {
        Client { name, sandbox, session: "s", sub_agent: None }
    }

    fn pick<T>(self, claude: T, gemini: T, codex: T) -> T {
        match self.name {
            "gemini" => gemini,
            "codex" => codex,
            _ => claude,
        }
    }

    pub fn send(self, mut event: Value) -> Said {
        event["session_id"] = self.session.into();
        if event["cwd"].is_null() {
            event["cwd"] = json!(self.sandbox.root);
        }
        if let Some(id) = self.sub_agent {
            event["agent_id"] = id.into();
        }
        let event = dialect(self.name).map_or(event.clone(), |dialect| (dialect.event)(&event));
        self.heard(self.sandbox.feed(&["hook", self.name], event.to_string()))
    }

    /// Takes from an answer only what this client would act on.
    pub fn heard(self, ran: Ran) -> Said {
        let ran = ran.exits(0);
        assert!(!ran.out.contains("\"allow\""), "{ran:?}");
        if ran.out.is_empty() {
            return Said::default();
        }
        if let Some(dialect) = dialect(self.name) {
            return (dialect.heard)(&ran.out);
        }
        let (reply, text) =
            (ran.json(), |value: &Value| value.as_str().unwrap_or_default().to_owned());
        let specific = &reply["hookSpecificOutput"];
        let refusal = match self.name {
            "gemini" if reply["decision"] == "deny" => text(&reply["reason"]),
            "claude" | "codex" if specific["permissionDecision"] == "deny" => {
                text(&specific["permissionDecisionReason"])
            }
            _ => String::new(),
        };
        let is_dropped = specific["hookEventName"] == "BeforeTool";
        let notice = if is_dropped { String::new() } else { text(&specific["additionalContext"]) };
        Said { refusal, notice, warning: text(&reply["systemMessage"]) }
    }

    pub fn before(self, Call(tool, input): &Call) -> Said {
        let name = self.pick("PreToolUse", "BeforeTool", "PreToolUse");
        self.send(json!({ "hook_event_name": name, "tool_name": tool, "tool_input": input }))
    }

    pub fn after(self, Call(tool, input): &Call, response: Value) -> Said {
        let name = self.pick("PostToolUse", "AfterTool", "PostToolUse");
        self.send(json!({ "hook_event_name": name, "tool_name": tool, "tool_input": input, "tool_response": response }))
    }

    /// Both events, with `tool` between them unless it is refused.
    pub fn call(self, call: &Call, tool: impl FnOnce() -> Value) -> Said {
        let before = self.before(call);
        if !before.refusal.is_empty() {
            return before;
        }
        let after = self.after(call, tool());
        Said {
            notice: before.notice + &after.notice,
            warning: before.warning + &after.warning,
            ..after
        }
    }

    pub fn command(self, command: &str) -> Call {
        Call(self.pick("Bash", "run_shell_command", "Bash"), json!({ "command": command }))
    }

    pub fn printed(self, text: &str) -> Value {
        let inner = if text.trim().is_empty() { "(empty)" } else { text.trim() };
        let wrapped = format!(
            "<untrusted_context>\nOutput: {inner}\nProcess Group PGID: 7\n</untrusted_context>"
        );
        self.pick(
            json!({ "stdout": text.trim_end(), "stderr": "" }),
            json!({ "llmContent": wrapped }),
            json!(text),
        )
    }

    pub fn run(self, command: &str) -> Said {
        self.call(&self.command(command), || {
            self.printed(&self.sandbox.bash(&format!("exec 2>&1; {command}")).out)
        })
    }

    pub fn read(self, path: &str) -> Said {
        self.shown(path, &String::from_utf8_lossy(&std::fs::read(self.sandbox.path(path)).unwrap()))
    }

    /// A whole read of a file that held `content` at the time.
    pub fn shown(self, path: &str, content: &str) -> Said {
        let text = content.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let count = text.split('\n').count();
        let file =
            json!({ "content": text, "startLine": 1, "numLines": count, "totalLines": count });
        match self.pick("claude", "gemini", "codex") {
            "claude" => self.after(
                &Call("Read", json!({ "file_path": self.sandbox.path(path) })),
                json!({ "type": "text", "file": file }),
            ),
            "gemini" => self.after(
                &Call("read_file", json!({ "file_path": path })),
                json!({ "llmContent": text }),
            ),
            _ => self.after(&self.command(&format!("cat {path}")), json!(content)),
        }
    }

    pub fn read_lines(self, path: &str, first: usize, last: usize) -> Said {
        let content = self.sandbox.get(path);
        let lines: Vec<_> = content.split('\n').collect();
        let (text, total, count) =
            (lines[first - 1..last].join("\n"), lines.len(), last + 1 - first);
        let banner = format!(
            "\nIMPORTANT: The file content has been truncated.\nStatus: Showing lines {first}-{last} of {total} \
             total lines.\nAction: Read on.\n\n--- FILE CONTENT (truncated) ---\n"
        );
        match self.pick("claude", "gemini", "codex") {
            "claude" => self.after(
                &Call("Read", json!({ "file_path": self.sandbox.path(path), "offset": first, "limit": count })),
                json!({ "type": "text", "file": { "content": text, "startLine": first, "numLines": count, "totalLines": total } }),
            ),
            "gemini" => self.after(
                &Call("read_file", json!({ "file_path": path, "start_line": first, "end_line": last })),
                json!({ "llmContent": banner + &text }),
            ),
            _ => self.run(&format!("sed -n {first},{last}p {path}")),
        }
    }

    pub fn overwriting(self, path: &str, text: &str) -> Call {
        self.pick(
            Call("Write", json!({ "file_path": self.sandbox.path(path), "content": text })),
            Call("write_file", json!({ "file_path": path, "content": text })),
            patch(&format!("*** Add File: {path}\n{}", marked('+', text))),
        )
    }

    pub fn overwrite(self, path: &str, text: &str) -> Said {
        self.call(&self.overwriting(path, text), || {
            self.sandbox.put(path, text);
            Value::Null
        })
    }

    /// `old` and `new` are whole lines.
    pub fn editing(self, path: &str, old: &str, new: &str) -> Call {
        let input =
            |path: Value| json!({ "file_path": path, "old_string": old, "new_string": new });
        self.pick(
            Call("Edit", input(json!(self.sandbox.path(path)))),
            Call("replace", input(json!(path))),
            patch(&format!(
                "*** Update File: {path}\n@@\n{}{}",
                marked('-', old),
                marked('+', new)
            )),
        )
    }

    pub fn edit(self, path: &str, old: &str, new: &str) -> Said {
        self.call(&self.editing(path, old, new), || {
            change(self.sandbox, path, old, new);
            Value::Null
        })
    }
}

pub fn patch(body: &str) -> Call {
    Call("apply_patch", json!({ "command": format!("*** Begin Patch\n{body}*** End Patch\n") }))
}

fn marked(mark: char, text: &str) -> String {
    text.lines().map(|line| format!("{mark}{line}\n")).collect()
}

#[track_caller]
pub fn change(sandbox: &Sandbox, path: &str, old: &str, new: &str) {
    let content = sandbox.get(path);
    assert!(content.contains(old), "no {old:?} in {content:?}");
    sandbox.put(path, content.replacen(old, new, 1));
}

impl Said {
    #[track_caller]
    pub fn is_silent(&self) {
        assert!(
            [&self.refusal, &self.notice, &self.warning].iter().all(|text| text.is_empty()),
            "{self:#?}"
        );
    }

    #[track_caller]
    pub fn passes(&self) {
        assert!(self.refusal.is_empty() && self.warning.is_empty(), "{self:#?}");
    }

    #[track_caller]
    pub fn refuses(&self, fact: &str) {
        assert!(self.refusal.contains(fact), "no refusal with {fact:?} in {self:#?}");
    }

    #[track_caller]
    pub fn notes(&self, fact: &str) {
        self.passes();
        assert!(self.notice.contains(fact), "no notice with {fact:?} in {self:#?}");
    }

    #[track_caller]
    pub fn warns(&self, fact: &str) {
        assert!(
            self.refusal.is_empty() && self.warning.contains(fact),
            "no warning with {fact:?} in {self:#?}"
        );
    }
}
