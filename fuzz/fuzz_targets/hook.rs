//! Hook events of each client, and shell commands. Nothing is run, and no file is touched.

#![no_main]

#[allow(dead_code)]
#[path = "../../cli/src/agents/event/mod.rs"]
mod event;
mod scratch;
#[allow(dead_code, unused_imports)]
#[path = "../../src/agent/shell/mod.rs"]
mod shell;

use event::Action;
use shell::Script;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let recognise = |command: &str| Script::parse(command).is_irreversible(&["npm publish"]);
    recognise(&String::from_utf8_lossy(bytes));
    for adapter in [&event::CLAUDE, &event::GEMINI, &event::CODEX] {
        match adapter.parse(bytes).map(|event| event.action) {
            Ok(Action::BeforeCommand(command)) => _ = recognise(&command),
            Ok(_) => {}
            Err(error) => scratch::assert_printable(error),
        }
    }
});
