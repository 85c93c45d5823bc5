//! Reading, verifying and guarding.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Sandbox, finish, settle, wait_until};

#[test]
fn there_is_no_default_scope() {
    let sandbox = Sandbox::new();
    finish(sandbox.command(&["verify"]).env_remove("DRIFT_WITNESS_SCOPE"), "")
        .exits(2)
        .says("--scope");
    finish(sandbox.command(&["verify"]).env("DRIFT_WITNESS_SCOPE", ""), "")
        .exits(2)
        .says("--scope");
}

#[test]
fn no_store_an_empty_scope_and_a_subject_never_read_are_unknown() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run(&["verify", "--json"]).exits(3).json()["verdict"], "unknown");
    assert!(!sandbox.path(".drift-witness").exists());
    sandbox.run(&["track", "f"]).exits(0);
    sandbox.run(&["verify", "f", "g"]).exits(3).says("g has not been read");
    sandbox.run(&["--scope", "b", "verify"]).exits(3);
    sandbox.run(&["forget", "f"]).exits(0);
    sandbox.run(&["verify"]).exits(3);
}

#[test]
fn drift_stays_until_it_is_read_again_and_only_in_the_scope_that_read() {
    let sandbox = Sandbox::new();
    sandbox.put("f", "aaa\nbbb\n");
    assert_eq!(sandbox.run(&["read", "f"]).out, "aaa\nbbb\n");
    sandbox.run(&["--scope", "b", "track", "f"]).exits(0);
    sandbox.put("f", "aaa\nccc\n");
    for _ in 0..2 {
        sandbox.run(&["verify"]).exits(1).says("line 2 changed").says("2 | ccc");
    }
    let quiet = sandbox.run(&["verify", "--quiet"]).exits(1);
    assert_eq!(quiet.out + &quiet.err, "");
    sandbox.run(&["read", "f"]).exits(0);
    sandbox.run(&["verify"]).exits(0);
    sandbox.run(&["--scope", "b", "verify"]).exits(1);
}

#[test]
fn a_glob_is_relative_to_the_working_directory_and_names_what_it_gained() {
    let sandbox = Sandbox::new();
    sandbox.put("db[1]/a.sql", "");
    assert_eq!(sandbox.shell("cd 'db[1]' && drift-witness read 'glob:*.sql'").out, "a.sql\n");
    sandbox.put("b.sql", "");
    sandbox.run(&["verify"]).exits(0);
    sandbox.put("db[1]/b.sql", "");
    sandbox.run(&["verify"]).exits(1).says("gained db[1]/b.sql");
}

#[test]
fn a_renewed_stamp_is_saved() {
    let sandbox = Sandbox::new();
    // Settled stamps count on any filesystem, so this holds wherever the tests run.
    sandbox.put("drift-witness.toml", "trust = 'settled'");
    // Few renewals wait beside their page, and many are written into it.
    let names: Vec<_> = (0..300).map(|name| format!("f{name:03}")).collect();
    names.iter().for_each(|name| sandbox.put(name, name));
    settle();
    sandbox.feed(&["track", "--stdin"], names.join("\n")).exits(0);
    sandbox.shell("touch f0* f150 f299").exits(0);
    settle();
    let hashed = || sandbox.run(&["verify", "--json"]).exits(0).json()["work"]["hashed"].clone();
    assert_eq!([hashed(), hashed()], [102, 0]);
    sandbox.run(&["track", "f150.absent"]).exits(0);
    assert_eq!(hashed(), 0);
    sandbox.put("f299", "F299");
    sandbox.run(&["verify"]).exits(1).says("f299 was modified");
}

#[test]
fn a_read_into_a_closed_pipe_is_quiet_and_recorded() {
    let sandbox = Sandbox::new();
    sandbox.put("f", "line\n".repeat(200_000));
    let ran = sandbox.shell("drift-witness read f | head -1");
    assert_eq!((&*ran.out, &*ran.err), ("line\n", ""));
    sandbox.run(&["verify", "f"]).exits(0);
}

#[test]
fn guard_runs_the_command_only_if_fresh_and_passes_on_its_status() {
    let sandbox = Sandbox::new();
    let guarded = ["guard", "--", "sh", "-c", "echo >> ran; exit 7"];
    sandbox.run(&guarded).exits(3);
    sandbox.run(&["track", "FREEZE"]).exits(0);
    sandbox.run(&guarded).exits(7);
    sandbox.run(&["guard", "--", "no-such-program"]).exits(2).says("no-such-program");
    sandbox.put("FREEZE", "");
    sandbox.run(&guarded).exits(1).says("FREEZE appeared");
    assert_eq!(sandbox.get("ran"), "\n");
}

#[test]
fn a_signal_to_guard_reaches_the_command() {
    let sandbox = Sandbox::new();
    sandbox.run(&["track", "f"]).exits(0);
    let mut guard =
        sandbox.command(&["guard", "--", "sh", "-c", "touch up; exec sleep 60"]).spawn().unwrap();
    wait_until(|| sandbox.path("up").exists());
    kill_process(Pid::from_child(&guard), Signal::TERM).unwrap();
    assert_eq!(guard.wait().unwrap().signal(), Some(Signal::TERM.as_raw()));
}

#[test]
fn the_documented_pre_commit_hook_stops_a_stale_commit_and_no_other() {
    let manual = include_str!("../../../docs/cli.md");
    let recipe = &manual[manual.find("#!/bin/sh").unwrap()..];
    let sandbox = Sandbox::repository();
    sandbox.put(".git/hooks/pre-commit", recipe.split("```").next().unwrap());
    std::fs::set_permissions(
        sandbox.path(".git/hooks/pre-commit"),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    let commit = ["commit", "-q", "--allow-empty", "-m", "x"];
    sandbox.put("spec", "old");
    sandbox.run(&["track", "spec"]).exits(0);
    sandbox.git(&commit).exits(0);
    sandbox.put("spec", "new");
    sandbox.git(&commit).exits(1).says("spec was modified");
    finish(sandbox.program("git").args(commit).env_remove("DRIFT_WITNESS_SCOPE"), "").exits(0);
}

#[test]
fn a_copy_has_the_reads_but_not_the_leases_and_pruning_is_only_on_request() {
    let sandbox = Sandbox::new();
    sandbox.put("f", "aaa\nbbb\n");
    sandbox.run(&["track", "f"]).exits(0);
    sandbox.run(&["claim", "take", "deploy", "--ttl", "1h"]).exits(0);
    sandbox.run(&["scope", "copy", "a", "b"]).exits(0);
    sandbox.run(&["scope", "copy", "a", "b"]).exits(2).says("exists already");
    assert_eq!(sandbox.run(&["--scope", "b", "scope", "show"]).out, "f\n");
    assert_eq!(sandbox.run(&["scope", "show"]).out, "f\nclaim:deploy\n");
    sandbox.put("f", "aaa\nccc\n");
    sandbox.run(&["--scope", "b", "verify"]).exits(1).says("line 2");
    let scopes =
        || sandbox.run(&["scope", "list", "--json"]).json()["scopes"].as_array().unwrap().len();
    sandbox.run(&["scope", "prune", "--older-than", "1h"]).exits(0);
    assert_eq!(scopes(), 2);
    sandbox.run(&["scope", "prune", "--older-than", "0s"]).exits(0);
    assert_eq!(scopes(), 1);
}

#[test]
fn a_holder_that_reads_its_claim_is_still_its_holder() {
    let sandbox = Sandbox::new();
    sandbox.run(&["claim", "take", "deploy", "--ttl", "1h"]).exits(0);
    let project = drift_witness::Project::around(&sandbox.root).unwrap().unwrap();
    project.scope("a").unwrap().track(drift_witness::Subject::parse("claim:deploy")).unwrap();
    sandbox.run(&["read", "claim:deploy"]).exits(0).says("fence 1");
    sandbox.run(&["claim", "renew", "deploy"]).exits(0);
}

#[test]
fn completions_name_the_commands() {
    Sandbox::bare().run(&["completions", "bash"]).exits(0).says("underive");
}
