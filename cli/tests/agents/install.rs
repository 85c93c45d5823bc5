//! Adding the hooks to settings, and taking them out.

use crate::support::Sandbox;

const FILES: [(&str, &str); 3] = [
    ("claude", ".claude/settings.json"),
    ("gemini", ".gemini/settings.json"),
    ("codex", ".codex/hooks.json"),
];
const THEIRS: &str = r#"{
    "description": "caf\u00e9",
    "hooks": {
        "SessionStart": [
            { "hooks": [{ "type": "command", "command": "./greet", "timeout": 1.50 }] }
        ]
    }
}
"#;

#[test]
fn installing_keeps_what_was_there_is_idempotent_and_can_be_undone_to_the_byte() {
    for (name, file) in FILES {
        for theirs in [THEIRS.to_owned(), format!("\u{feff}{}", THEIRS.replace('\n', "\r\n"))] {
            let sandbox = Sandbox::new();
            sandbox.put(file, &theirs);
            sandbox.run(&["install", name]).exits(0);
            let installed = sandbox.get(file);
            assert!(
                installed.contains(r#""./greet", "timeout": 1.50"#)
                    && installed.contains(&format!("hook {name}"))
            );
            assert_eq!(
                installed.matches('\r').count() > 0,
                installed.matches('\r').count() == installed.lines().count()
            );
            sandbox.run(&["install", name]).exits(0).says("already");
            assert_eq!(sandbox.get(file), installed);
            sandbox.run(&["uninstall", name]).exits(0);
            assert_eq!(sandbox.get(file), theirs);
        }
    }
}

#[test]
fn comments_are_kept_where_the_client_allows_them() {
    let (sandbox, theirs) =
        (Sandbox::new(), "{\n  // why\n  \"theme\": \"dark\" /* and how */\n}\n");
    FILES.iter().for_each(|(_, file)| sandbox.put(file, theirs));
    sandbox.run(&["install", "gemini"]).exits(0);
    assert!(
        ["// why", "/* and how */", "hook gemini"]
            .iter()
            .all(|text| sandbox.get(FILES[1].1).contains(text))
    );
    sandbox.run(&["install", "claude"]).exits(2).says("left alone");
}

#[test]
fn settings_that_cannot_be_understood_are_left_alone() {
    let sandbox = Sandbox::new();
    let deep = "[".repeat(100_000);
    for theirs in [
        "{",
        "[]",
        "{\"a\": 1,}",
        "{\"hooks\": 7}",
        "{\"hooks\": {\"PreToolUse\": {}}}",
        "{\"hooks\": {}, \"hooks\": {}}",
        &deep,
    ] {
        sandbox.put(FILES[0].1, theirs);
        sandbox.run(&["install", "claude"]).exits(2).says("settings.json is left alone");
        assert_eq!(sandbox.get(FILES[0].1), theirs);
    }
}

#[test]
fn a_dry_run_prints_the_settings_and_writes_nothing() {
    let sandbox = Sandbox::new();
    let printed = sandbox.run(&["install", "codex", "--dry-run"]).exits(0).out;
    sandbox.run(&["uninstall", "codex"]).exits(0);
    assert!(!sandbox.path(".codex").exists());
    sandbox.run(&["install", "codex"]).exits(0);
    assert_eq!(sandbox.get(FILES[2].1), printed);
}

#[test]
fn installing_again_switches_report_only_in_place() {
    let sandbox = Sandbox::new();
    sandbox.run(&["install", "codex", "--report-only"]).exits(0);
    let reporting = sandbox.get(FILES[2].1);
    assert_eq!(reporting.matches("--report-only").count(), 3);
    sandbox.run(&["install", "codex"]).exits(0);
    assert_eq!(sandbox.get(FILES[2].1), reporting.replace(" --report-only", ""));
}

#[test]
#[cfg(unix)]
fn the_installed_command_needs_no_path_names_no_home_and_blocks_nothing_when_missing() {
    use crate::support::{BINARY, finish};
    let sandbox = Sandbox::new();
    let installed = sandbox.outside(".cargo/bin/drift-witness");
    let copy = format!("mkdir -p ~/.cargo/bin && cp '{BINARY}' ~/.cargo/bin/");
    sandbox.shell(&format!("{copy} && ~/.cargo/bin/drift-witness install gemini")).exits(0);
    let settings: serde_json::Value = serde_json::from_str(&sandbox.get(FILES[1].1)).unwrap();
    let command = settings["hooks"]["BeforeTool"][0]["hooks"][0]["command"].as_str().unwrap();
    assert!(!command.contains(sandbox.root.parent().unwrap().to_str().unwrap()), "{command}");
    let run = |command: &str| {
        finish(sandbox.program("/bin/sh").args(["-c", command]).env("PATH", "/nowhere"), "{")
    };
    run(command).exits(0).says("cannot be parsed");
    std::fs::remove_file(installed).unwrap();
    run(&command.replace("drift-witness", "drift-witness-gone")).exits(1).says("not found");
}
