//! What a read tool's event records.

use serde_json::{Value, json};

use crate::client::{COMMIT, Call, TEXT, change, with, with_each};

#[test]
fn a_change_between_a_read_and_its_event_is_drift_until_the_next_read() {
    let now = [
        TEXT.replace("two", "2"),
        format!("{TEXT}seven\n"),
        format!("{TEXT}\n"),
        TEXT.replace("six\n", ""),
    ];
    for (index, now) in now.iter().enumerate() {
        with_each(|client, sandbox| {
            // The white space at the end of a command's output is not always delivered.
            if client.name == "codex" && index == 2 {
                return;
            }
            sandbox.put("f", now);
            client.shown("f", TEXT).passes();
            client.overwrite("f", "mine\n").refuses("f was modified");
            client.read("f").is_silent();
            client.overwrite("f", "mine\n").is_silent();
        });
    }
}

#[test]
fn a_whole_read_counts_whatever_the_line_ends_and_encoding() {
    let contents: [&[u8]; 7] = [
        b"a\r\nb\r\n",
        b"\xef\xbb\xbfa\n",
        b"a\r\nb\nc",
        b"caf\xe9\n",
        b"a\0b\n",
        b"\n\n\ta  \n\n",
        b"",
    ];
    with_each(|client, sandbox| {
        for content in contents {
            sandbox.put("f", content);
            client.read("f").is_silent();
            client.overwrite("f", "mine\n").is_silent();
        }
    });
}

#[test]
fn ranges_add_up_to_a_whole_read() {
    with_each(|client, _| {
        client.read_lines("f", 1, 2).is_silent();
        client.read_lines("f", 5, 6).is_silent();
        client.overwrite("f", "mine\n").refuses("f has not been read at lines 3-4");
        client.read_lines("f", 3, 4).is_silent();
        client.overwrite("f", "mine\n").is_silent();
    });
}

#[test]
#[cfg(unix)]
fn a_read_under_one_spelling_clears_drift_under_another() {
    with_each(|client, sandbox| {
        std::os::unix::fs::symlink("f", sandbox.path("link")).unwrap();
        client.read("link");
        change(sandbox, "f", "two", "2");
        client.overwrite("f", "mine\n").refuses("link was modified");
        client.read("./f").is_silent();
        client.overwrite("link", "mine\n").is_silent();
        client.run(COMMIT).is_silent();
    });
}

#[test]
fn a_rendering_that_is_not_known_clears_once_the_file_has_held_still() {
    with("claude", |client, _| {
        client.shown("f", &TEXT.to_uppercase());
        client.overwrite("f", "mine\n").refuses("f was modified");
        client.shown("f", &TEXT.to_uppercase());
        client.overwrite("f", "mine\n").is_silent();
    });
}

#[test]
fn a_shortened_line_counts_as_read_even_if_cut_inside_a_character() {
    with("gemini", |client, sandbox| {
        sandbox.put("f", format!("{}😀 and more\nb\n", "x".repeat(1999)));
        let event = json!({
            "hook_event_name": "AfterTool", "session_id": "s", "tool_name": "read_file", "tool_input": { "file_path": "f" },
            "tool_response": { "llmContent": format!("{}HALF... [truncated]\nb\n", "x".repeat(1999)) },
        });
        client
            .heard(sandbox.feed(&["hook", "gemini"], event.to_string().replace("HALF", "\\ud83d")))
            .is_silent();
        client.overwrite("f", "mine\n").is_silent();
    });
}

#[test]
fn a_read_that_ran_out_of_room_counts_only_its_whole_lines_or_its_first() {
    with("claude", |client, _| {
        let read = |start: usize, content: &str| {
            let file =
                json!({ "content": content, "startLine": start, "truncatedByTokenCap": true });
            client
                .after(&Call("Read", json!({ "file_path": "f" })), json!({ "file": file }))
                .is_silent();
        };
        read(1, "one\ntwo\nthr");
        client.overwrite("f", "mine\n").refuses("lines 3-6");
        read(3, "thr");
        client.overwrite("f", "mine\n").refuses("lines 4-6");
    });
}

#[test]
fn a_read_with_no_text_witnesses_the_lines_that_were_asked_for() {
    for (name, tool, offset) in [("claude", "Read", 3), ("gemini", "read_file", 2)] {
        with(name, |client, _| {
            client.after(
                &Call(tool, json!({ "file_path": "f", "offset": offset, "limit": 2 })),
                Value::Null,
            );
            client.overwrite("f", "mine\n").refuses("lines 1-2, lines 5-6");
            client.after(&Call(tool, json!({ "file_path": "f" })), json!({}));
            client.overwrite("f", "mine\n").is_silent();
        });
    }
}

#[test]
fn a_clients_belief_that_a_file_is_unchanged_clears_no_drift() {
    with("claude", |client, sandbox| {
        let read = || {
            client.after(
                &Call("Read", json!({ "file_path": "f" })),
                json!({ "type": "file_unchanged" }),
            )
        };
        read().is_silent();
        change(sandbox, "f", "two", "2");
        read().notes("`cat` shows it");
        client.overwrite("f", "mine\n").refuses("line 2 changed");
        client.run("cat f").is_silent();
        client.overwrite("f", "mine\n").is_silent();
    });
}

#[test]
fn a_file_that_was_found_missing_is_drift_when_it_appears() {
    with_each(|client, sandbox| {
        client.run("cat FREEZE").is_silent();
        sandbox.put("FREEZE", "");
        client.run(COMMIT).refuses("FREEZE appeared");
    });
}

#[test]
fn any_look_at_a_binary_or_huge_file_clears_its_refusal() {
    with("codex", |client, sandbox| {
        for content in [b"\0\x01".repeat(100), b"x".repeat(17 << 20)] {
            sandbox.put("blob", content);
            assert!(!client.overwrite("blob", "mine\n").refusal.is_empty());
            client.run("head -c 64 blob").is_silent();
            client.overwrite("blob", "mine\n").is_silent();
        }
    });
}
