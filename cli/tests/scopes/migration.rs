//! Moving the state that format 1 kept in the work tree.

use std::process::{Child, Stdio};
use std::thread;

use serde_json::{Value, json};

use crate::support::{Sandbox, finish, wait_until};

/// Made by the release of format 1, on the files that `released` writes.
const STORE: &[u8] = include_bytes!("../../../tests/formats/1/project.sqlite");
const CONFIG: &str = "[effect.posts]\nsubject = 'glob:*.md'\nexpect = 'increase'\nperiod = '1h'\n";

fn released() -> Sandbox {
    let sandbox = Sandbox::repository();
    for (name, content) in [
        ("drift-witness.toml", CONFIG),
        ("notes.txt", "one\ntwo\n"),
        ("spec.md", "spec\n"),
        ("summary.md", "summary\n"),
        (".drift-witness/.gitignore", "*\n"),
        (".drift-witness/refusals.log", "a refusal\n"),
    ] {
        sandbox.put(name, content);
    }
    sandbox.put(".drift-witness/store.sqlite", STORE);
    sandbox
}

#[track_caller]
fn assert_moved_whole(sandbox: &Sandbox) {
    let status = sandbox.run(&["status", "--json"]).exits(0).json();
    assert!(!sandbox.path(".drift-witness").exists());
    assert_eq!(status["state"], json!(sandbox.path(".git/drift-witness")));
    assert_eq!(sandbox.get(".git/drift-witness/refusals.log"), "a refusal\n");
    assert_whole(sandbox, &status);
}

#[track_caller]
fn assert_whole(sandbox: &Sandbox, status: &Value) {
    let counts: Vec<_> = (0..3).map(|at| &status["scopes"][at]["subjects"]).collect();
    assert_eq!(counts, [2, 1, 4]);
    assert_eq!(status["effects"][0]["sample"], json!({ "number": 2.0 }));
    let claim = &status["claims"][0];
    assert_eq!((&claim["state"], &claim["fence"]), (&json!("held"), &json!(2)));
    assert_eq!(claim["facts"].as_array().unwrap().len(), 1);
    let script = "drift-witness --scope reader verify && drift-witness --scope nightly verify \
        && echo new > spec.md && echo 3 >> notes.txt && ! drift-witness stale \
        && drift-witness --scope claude:s verify";
    sandbox.shell(script).exits(1).says("summary.md").says("line 3 added");
}

#[test]
fn state_of_format_1_moves_on_first_use_with_nothing_lost() {
    let sandbox = released();
    assert_moved_whole(&sandbox);
    sandbox.run(&["claim", "run", "deploy", "--", "true"]).exits(1);
    sandbox
        .shell("export DRIFT_WITNESS_SCOPE=nightly; drift-witness claim release deploy")
        .exits(0);
    assert_eq!(sandbox.run(&["claim", "take", "deploy", "--ttl", "1m"]).exits(0).out, "3\n");
}

#[test]
fn sixteen_processes_that_start_the_move_at_once_lose_nothing() {
    let sandbox = released();
    thread::scope(|threads| {
        for number in 0..16 {
            let (sandbox, file) = (&sandbox, number.to_string());
            threads.spawn(move || sandbox.run(&["--scope", "racers", "track", &file]).exits(0));
        }
    });
    sandbox.run(&["--scope", "racers", "verify"]).exits(0).says("16 checked");
    sandbox.run(&["--scope", "racers", "forget"]).exits(0);
    assert_moved_whole(&sandbox);
}

#[test]
#[ignore = "needs strace; run under .ci/with-mounts"]
fn a_move_that_is_killed_at_any_change_to_the_disk_is_finished_by_the_next_process() {
    let calls = "mkdir openat pwrite64 fsync ftruncate rename renameat2 unlink unlinkat rmdir \
        copy_file_range";
    let mut kills = 0;
    for call in calls.split_whitespace() {
        for nth in 1.. {
            let (sandbox, inject) = (released(), format!("inject=?{call}:signal=KILL:when={nth}"));
            let traced = ["-o", "/dev/null", "-e", &inject, "drift-witness", "scope", "list"];
            let was_killed = finish(sandbox.program("strace").args(traced), "").code != 0;
            assert_moved_whole(&sandbox);
            if !was_killed {
                break;
            }
            kills += 1;
        }
    }
    println!("{kills} kills");
    assert!(kills > 80, "{kills}");
}

/// Holds `job` through the store in the work tree, as the earlier release does, until its input ends.
fn earlier_holder(sandbox: &Sandbox, terms: &[&str]) -> Child {
    sandbox.put("earlier.toml", "state = '.drift-witness'");
    let run = ["--config", "earlier.toml", "claim", "run", "job"];
    let mut holder =
        sandbox.command(&[&run, terms, &["--", "sh", "-c", "touch began; cat"]].concat());
    let holder = holder.stdin(Stdio::piped()).spawn().unwrap();
    wait_until(|| sandbox.path("began").exists());
    holder
}

#[test]
fn a_process_that_holds_a_claim_in_the_old_place_keeps_it_and_can_release_it() {
    for terms in [&[][..], &["--ttl", "2s"]] {
        let sandbox = Sandbox::repository();
        sandbox
            .shell("touch f; git add f; git commit -qm 1; git worktree add -q ../linked")
            .exits(0);
        let mut holder = earlier_holder(&sandbox, terms);
        sandbox.shell("cd ../linked && drift-witness claim run job -- true").exits(1);
        sandbox.run(&["status"]).says("rival");
        thread::sleep(std::time::Duration::from_millis(2500));
        sandbox.run(&["--scope", "b", "claim", "run", "job", "--", "true"]).exits(1);
        assert!(holder.wait().unwrap().success());
        sandbox.run(&["verify"]).exits(3).says("empty");
        assert!(!sandbox.path(".drift-witness").exists());
        assert_eq!(sandbox.run(&["claim", "take", "job", "--ttl", "1m"]).exits(0).out, "2\n");
    }
}

#[test]
fn a_claim_that_was_taken_in_stays_held_when_the_old_place_is_cleaned_away() {
    let sandbox = Sandbox::repository();
    let mut holder = earlier_holder(&sandbox, &[]);
    sandbox.shell("drift-witness status && git clean -qfdx").exits(0);
    sandbox.run(&["claim", "status", "job"]).says("held");
    holder.wait().unwrap();
    sandbox.run(&["claim", "status", "job"]).says("abandoned");
}

#[test]
fn what_is_recorded_in_the_old_place_after_the_copy_is_left_there_and_named() {
    let sandbox = Sandbox::repository();
    let mut holder = earlier_holder(&sandbox, &[]);
    sandbox.run(&["status"]).exits(0);
    sandbox.run(&["--config", "earlier.toml", "track", "late"]).exits(0);
    holder.wait().unwrap();
    let rivals = &sandbox.run(&["status", "--json"]).json()["rivals"];
    assert_eq!(*rivals, json!([sandbox.path(".drift-witness")]));
    sandbox.run(&["--config", "earlier.toml", "verify", "late"]).exits(0);
}

#[test]
fn a_damaged_store_is_not_moved_or_replaced() {
    let sandbox = released();
    sandbox.put(".drift-witness/store.sqlite", &STORE[..40_000]);
    sandbox.run(&["--scope", "reader", "track", "f"]).exits(2).says("damaged");
    sandbox.put(".drift-witness/store.sqlite", STORE);
    assert_moved_whole(&sandbox);
}

#[test]
fn a_store_that_stays_in_place_is_marked_as_of_the_new_format() {
    let sandbox = released();
    sandbox.put("drift-witness.toml", format!("state = '.drift-witness'\n{CONFIG}"));
    assert_whole(&sandbox, &sandbox.run(&["status", "--json"]).exits(0).json());
    let store = rusqlite::Connection::open(sandbox.path(".drift-witness/store.sqlite")).unwrap();
    assert_eq!(store.pragma_query_value(None, "user_version", |row| row.get(0)), Ok(2));
}

#[test]
#[ignore = "needs root, to mount; run under .ci/with-mounts"]
fn state_that_cannot_move_to_a_read_only_git_folder_is_used_where_it_is() {
    let sandbox = released();
    let script = "mount --bind -o ro .git .git && drift-witness --scope reader verify";
    finish(sandbox.program("unshare").args(["-m", "sh", "-c", script]), "").exits(0);
    assert_moved_whole(&sandbox);
}
