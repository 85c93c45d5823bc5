//! Hook events of each client, and shell commands. Nothing is run, and no file is touched.

#![no_main]

/// The library's private parsers, and the public names that they reach through `crate`.
#[allow(dead_code, unused_imports)]
#[path = "../../src/agent"]
mod agent {
    pub mod clients;
    pub mod shell;
    pub use drift_witness::agent::{Answer, Habits, Output, Receipt, Shown, Write};

    use clients::Client;
    use clients::event::{self, Action, Event};

    pub fn parse(bytes: &[u8]) {
        let recognise = |command: &str| {
            let script = shell::Script::parse(command);
            _ = (script.irreversible_steps(&["npm publish"]), script.effects(), script.may_write());
            _ = (script.blind_effects(), script.mentioned().count());
        };
        recognise(&String::from_utf8_lossy(bytes));
        let Ok(json) = event::read(bytes) else { return };
        for client in Client::ALL.iter().map(|client| client.sender_of(&json)) {
            match Event::new(client, json.clone()).and_then(|event| (client.parse)(&event)) {
                Ok(Action::BeforeCommand(command)) => recognise(&command),
                Ok(_) => {}
                Err(error) => crate::scratch::assert_printable(error),
            }
        }
    }
}
mod scratch;

use drift_witness::{Error, ErrorKind, Result};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| agent::parse(bytes));
