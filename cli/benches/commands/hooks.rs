//! One hook event, with 200 files in the scope.

use std::cell::LazyCell;
use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::Project;
use crate::support::scorecard::{Scorecard, Target};
use crate::support::timing::{medians, medians_after, time};
use crate::support::{self, Result};

pub const BEFORE: &str = "PreToolUse";
pub const AFTER: &str = "PostToolUse";

pub fn rows(card: &mut Scorecard) -> Result {
    let session = LazyCell::new(Session::start);
    let mut row = |name: &str, measure: &dyn Fn(&Session) -> Result<[f64; 2]>| {
        card.time(&format!("Hook {name}"), "`/bin/true`", Target::AtMost(10.0), || {
            measure(session.as_ref().map_err(ToString::to_string)?)
        })
    };
    row("after a read", &|session| session.time(|| Ok(()), || session.read("0.txt")))?;
    let call = |session: &Session, event| command(&session.project, event, "git log -3 | cat");
    row("before a command that only reads", &|session| {
        session.time(|| call(session, AFTER), || call(session, BEFORE))
    })?;
    row("after a command that only reads", &|session| {
        session.time(|| call(session, BEFORE), || call(session, AFTER))
    })?;
    let edit = |session: &Session, event| {
        let path = session.project.0.join("edited.txt");
        let text = fs::read_to_string(&path)?;
        let (old, new) = if text.starts_with("<on>") == (event == BEFORE) {
            ("<on>", "<off>")
        } else {
            ("<off>", "<on>")
        };
        send(
            &session.project,
            event,
            "Edit",
            &json!({ "file_path": path, "old_string": old, "new_string": new }),
            &json!({}),
        )?;
        if event == BEFORE { Ok(fs::write(&path, text.replace(old, new))?) } else { Ok(()) }
    };
    row("before an edit", &|session| {
        edit(session, BEFORE)?;
        let times = session.time(|| edit(session, AFTER), || edit(session, BEFORE))?;
        edit(session, AFTER).map(|()| times)
    })?;
    row("after an edit", &|session| {
        session.time(|| edit(session, BEFORE), || edit(session, AFTER))
    })?;
    card.time("Hook after a read, 10 MB of text", "1 MB", Target::AtMost(12.0), || {
        let session = session.as_ref().map_err(ToString::to_string)?;
        for (name, len) in [("large", 10_000_000), ("tenth", 1_000_000)] {
            let text = support::text::source(&mut fastrand::Rng::with_seed(1), len);
            fs::write(session.project.0.join(name), text)?;
        }
        medians(21, || session.read("large"), || session.read("tenth"))
    })?;
    let name = "Hook after a command, once a 12 MB CSV that was read has been regenerated";
    card.time(name, "the first, which works out the change", Target::None, regenerated)
}

fn regenerated() -> Result<[f64; 2]> {
    let (Session { project, _folder }, mut random) =
        (Session::start()?, fastrand::Rng::with_seed(1));
    let mut generate = || {
        let row = |row| format!("2027-01-02,sensor-{},{}\n", row % 1000, random.u32(..90_000));
        let text = String::from_iter((0..440_000).map(row));
        fs::write(project.0.join("data.csv"), &text).map(|()| text)
    };
    let head = String::from_iter(generate()?.split_inclusive('\n').take(3));
    let input = json!({ "command": "head -3 data.csv" });
    send(&project, AFTER, "Bash", &input, &json!({ "stdout": head, "stderr": "" }))?;
    generate()?;
    support::settle();
    let first = time(|| match command(&project, AFTER, "ls") {
        Err(said) if said.to_string().contains("data.csv") => Ok(()),
        said => Err(format!("the change was not told: {said:?}").into()),
    })?;
    Ok([medians(21, || command(&project, AFTER, "ls"), || Ok(()))?[0], first])
}

struct Session {
    project: Project,
    _folder: TempDir,
}

impl Session {
    fn start() -> Result<Session> {
        let (folder, mut random) = (support::scratch()?, fastrand::Rng::with_seed(1));
        let names: Vec<_> =
            (0..199).map(|file| format!("{file}.txt")).chain(["edited.txt".into()]).collect();
        for name in &names {
            fs::write(
                folder.path().join(name),
                format!("<on>\n{}", support::text::source(&mut random, 6000)),
            )?;
        }
        for arguments in [&["init", "-q"][..], &["commit", "-q", "--allow-empty", "-m", "first"]] {
            support::command::run(
                support::command::git(&folder.path().join(".git"), folder.path()).args(arguments),
            )?;
        }
        support::settle();
        let session = Session { project: Project::at(folder.path())?, _folder: folder };
        names.iter().try_for_each(|name| session.read(name))?;
        let held = session.project.run(&["scope", "list"], "")?;
        if held.contains("201 subjects") {
            Ok(session)
        } else {
            Err(format!("the hooks recorded {held}").into())
        }
    }

    fn time(
        &self,
        prepare: impl FnMut() -> Result,
        event: impl FnMut() -> Result,
    ) -> Result<[f64; 2]> {
        medians_after(201, prepare, event, || self.project.run_program("/bin/true", &[], ""))
    }

    fn read(&self, name: &str) -> Result {
        let path = self.project.0.join(name);
        let content = fs::read_to_string(&path)?;
        let lines = content.split('\n').count();
        let file =
            &json!({ "content": content, "startLine": 1, "numLines": lines, "totalLines": lines });
        send(
            &self.project,
            AFTER,
            "Read",
            &json!({ "file_path": path }),
            &json!({ "type": "text", "file": file }),
        )
    }
}

pub fn command(project: &Project, event: &str, command: &str) -> Result {
    send(
        project,
        event,
        "Bash",
        &json!({ "command": command }),
        &json!({ "stdout": "", "stderr": "" }),
    )
}

/// All is fresh, so the hook must say nothing.
pub fn send(project: &Project, event: &str, tool: &str, input: &Value, response: &Value) -> Result {
    let event = json!({
        "session_id": "bench", "cwd": project.0, "hook_event_name": event, "tool_use_id": tool,
        "tool_name": tool, "tool_input": input, "tool_response": response,
    });
    match project.run(&["hook", "claude"], &event.to_string())? {
        said if said.is_empty() => Ok(()),
        said => Err(said.into()),
    }
}
