//! State that routine commands must not delete.

use std::thread::sleep;
use std::time::Duration;

use crate::support::{Sandbox, finish};

fn with_worktree() -> Sandbox {
    let sandbox = Sandbox::repository();
    sandbox.put("plan", "old");
    sandbox.shell("git add . && git commit -qm 1 && git worktree add -q ../linked").exits(0);
    sandbox
}

#[test]
fn a_claim_is_still_held_after_git_clean_and_in_another_worktree() {
    let sandbox = with_worktree();
    for step in ["git clean -qfdx", "git stash -qa", "cd ../linked"] {
        let second =
            format!("{step}; unset DRIFT_WITNESS_PROJECT; drift-witness claim run deploy -- true");
        sandbox
            .run(&["claim", "run", "deploy", "--", "sh", "-c", &second])
            .exits(1)
            .says("is held");
    }
    sandbox.shell("cd ../linked && drift-witness claim take deploy --ttl 1m").exits(0).says("4");
}

#[test]
fn reads_outlive_git_clean_and_belong_to_one_worktree() {
    let sandbox = with_worktree();
    sandbox
        .shell("drift-witness track plan && git clean -qfdx && drift-witness track git:HEAD")
        .exits(0);
    sandbox.put("plan", "new");
    sandbox.run(&["guard", "--", "true"]).exits(1).says("plan was modified");
    sandbox.shell("cd ../linked && drift-witness verify").exits(3).says("empty");
}

#[test]
fn projects_in_one_repository_stay_apart() {
    let sandbox = Sandbox::repository();
    for project in ["one", "two"] {
        sandbox.put(format!("{project}/drift-witness.toml"), "");
    }
    for project in [".", "one", "two"] {
        let script =
            format!("cd {project} && drift-witness verify; drift-witness claim take job --ttl 1m");
        sandbox.shell(&script).exits(0).says("empty");
    }
}

#[test]
fn a_state_folder_that_the_config_names_stays_where_it_is() {
    let sandbox = Sandbox::repository();
    sandbox.put("drift-witness.toml", "state = '.drift-witness'");
    sandbox.shell("drift-witness track f && drift-witness claim take job --ttl 1m").exits(0);
    assert!(sandbox.path(".drift-witness/store.sqlite").exists());
    assert!(!sandbox.path(".git/drift-witness").exists());
}

#[test]
fn pruning_keeps_a_scope_that_was_just_checked_or_has_a_running_lease() {
    let sandbox = Sandbox::new();
    for (scope, step) in [
        ("checked", "track f"),
        ("idle", "track f"),
        ("leased", "claim take one --ttl 1h"),
        ("expired", "claim take two --ttl 1s"),
    ] {
        sandbox.shell(&format!("drift-witness --scope {scope} {step}")).exits(0);
    }
    sleep(Duration::from_millis(4100));
    sandbox.run(&["--scope", "checked", "verify"]).exits(0);
    let pruned = sandbox.run(&["scope", "prune", "--older-than", "4s", "--json"]).exits(0).json();
    let names: Vec<_> = pruned["pruned"].as_array().unwrap().iter().map(|it| &it["name"]).collect();
    assert_eq!(names, ["expired", "idle"]);
}

#[test]
#[ignore = "needs root, to mount; run under .ci/with-mounts"]
fn where_gits_folder_is_read_only_checks_work_and_recording_says_what_to_set() {
    let sandbox = with_worktree();
    let sandboxed = |script: &str| {
        let script = format!("mount --bind -o ro .git .git && {script}");
        finish(sandbox.program("unshare").args(["-m", "sh", "-c", &script]), "")
    };
    for _ in 0..2 {
        for record in ["track absent", "claim run job -- true"] {
            sandboxed(&format!("drift-witness {record}")).exits(2).says("`state`");
        }
        sandbox.shell("drift-witness track plan && drift-witness claim run job -- true").exits(0);
    }
    sandboxed("drift-witness verify && drift-witness claim status job").exits(0);
    sandbox.put("plan", "new");
    sandboxed("drift-witness verify").exits(1);
}

#[test]
#[cfg(unix)]
fn a_project_in_a_subfolder_outlives_a_config_that_git_clean_takes() {
    let sandbox = Sandbox::repository();
    sandbox.put("sub/plan", "1");
    let script = "git add . && git commit -qm x && cd sub && drift-witness init && drift-witness track plan \
        && git clean -qfdx && echo 2 > plan && drift-witness track git:HEAD";
    sandbox.shell(script).exits(0);
    sandbox.shell("cd sub && drift-witness verify").exits(1).says("plan");
}

#[test]
#[cfg(unix)]
fn a_copy_of_a_linked_worktree_has_scopes_of_its_own() {
    let sandbox = Sandbox::repository();
    sandbox.put("plan", "1");
    let script = "git add . && git commit -qm x && git worktree add -q one && cd one && drift-witness track plan \
        && cp -a ../one ../two && cd ../two && echo 2 > plan && drift-witness track plan";
    sandbox.shell(script).exits(0);
    sandbox.shell("cd one && drift-witness verify").exits(0);
}
