//! Events that real clients sent: Claude Code 2.1.358, Gemini CLI 0.72.0 and Codex 0.177.4.
//!
//! A line of `events/` is one tool call in the folder `/project`, less its `transcript_path`,
//! with the file before and after it. In those two, each character stands for one byte.

use serde::Deserialize;
use serde_json::Value;

use crate::client::{COMMIT, Client, Said, with_each};

#[derive(Deserialize)]
struct Recording {
    case: String,
    path: String,
    before: Option<String>,
    /// `None` for a read.
    after: Option<String>,
    events: [Value; 2],
}

fn recordings(client: Client<'_>, writes: bool) -> Vec<Recording> {
    let path = format!("{}/tests/agents/events/{}.jsonl", env!("CARGO_MANIFEST_DIR"), client.name);
    let root = client.sandbox.root.to_str().unwrap().replace('\\', "/");
    let lines = std::fs::read_to_string(path).unwrap().replace("\"/project", &format!("\"{root}"));
    let all = lines.lines().map(|line| serde_json::from_str::<Recording>(line).unwrap());
    let wanted: Vec<_> = all.filter(|recording| recording.after.is_some() == writes).collect();
    assert!(!wanted.is_empty());
    wanted
}

fn bytes(text: &str) -> Vec<u8> {
    text.chars().map(|byte| u8::try_from(byte).unwrap()).collect()
}

impl Recording {
    /// Plays the call to an agent that has read the file if it is to write it. The tool leaves `left`.
    fn play<'a>(&'a self, client: Client<'a>, left: Option<Vec<u8>>) -> (Client<'a>, Said) {
        println!("{}", self.case);
        let client = Client { session: &self.case, ..client };
        if let Some(before) = &self.before {
            client.sandbox.put(&self.path, bytes(before));
        }
        if self.after.is_some() {
            let scope = format!("{}:{}", client.name, self.case);
            client.sandbox.run(&["--scope", &scope, "track", &self.path]).exits(0);
        }
        client.send(self.events[0].clone()).is_silent();
        left.into_iter().for_each(|content| client.sandbox.put(&self.path, content));
        (client, client.send(self.events[1].clone()))
    }
}

#[test]
fn each_recorded_read_counts_as_a_read_of_the_whole_file() {
    with_each(|client, _| {
        for recording in recordings(client, false) {
            let (client, said) = recording.play(client, None);
            said.is_silent();
            client.before(&client.overwriting(&recording.path, "mine\n")).is_silent();
        }
    });
}

#[test]
fn no_recorded_read_of_text_vouches_for_other_text() {
    with_each(|client, _| {
        // Nothing is shown of a binary file that could be compared.
        let is_text = |recording: &&Recording| recording.case != "render-nul";
        for recording in recordings(client, false).iter().filter(is_text) {
            let (client, _) = recording.play(client, Some(b"theirs\n".into()));
            client.before(&client.overwriting(&recording.path, "mine\n")).refuses(&recording.path);
        }
    });
}

#[test]
fn each_recorded_write_is_the_agents_own() {
    with_each(|client, _| {
        for recording in recordings(client, true) {
            let (client, said) = recording.play(client, recording.after.as_deref().map(bytes));
            said.is_silent();
            client.before(&client.command(COMMIT)).is_silent();
            client.before(&client.overwriting(&recording.path, "mine\n")).is_silent();
        }
    });
}

#[test]
fn no_recorded_write_blesses_a_line_that_someone_adds() {
    with_each(|client, _| {
        for recording in recordings(client, true) {
            let left = recording.after.as_ref().map(|after| bytes(&format!("{after}theirs\n")));
            let (client, _) = recording.play(client, left);
            client.before(&client.command(COMMIT)).refuses(&recording.path);
        }
    });
}
