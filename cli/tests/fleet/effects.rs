//! `effect check`.

use serde_json::Value;

use crate::support::{Sandbox, wait_until};

fn watching(probe: &str, expect: &str, more: &str) -> Sandbox {
    let project = Sandbox::new();
    project.put(
        "drift-witness.toml",
        format!("[effect.posts]\n{probe}\nexpect = '{expect}'\n{more}\n"),
    );
    project
}

#[track_caller]
fn check(project: &Sandbox, code: i32) -> Value {
    project.run(&["effect", "check", "--json"]).exits(code).json()["effects"][0].take()
}

#[test]
fn a_command_or_any_subject_is_sampled() {
    for probe in ["command = 'cat posts/*'", "subject = 'posts/a'", "subject = 'glob:posts/*'"] {
        for expect in ["increase", "change"] {
            let project = watching(probe, expect, "period = '24h'");
            project.put("posts/a", "9\n");
            assert_eq!(check(&project, 3)["verdict"], "unknown");
            check(&project, 3);
            project.put("posts/a", "13\n");
            project.put("posts/b", "");
            let effect = check(&project, 0);
            assert_eq!([&effect["verdict"], &effect["evidence"]], ["moved", "self-reported"]);
        }
    }
}

#[test]
fn a_probe_that_fails_hangs_or_prints_no_number_is_unknown() {
    for bad in ["echo 99; exit 1", "echo 99; sleep 60", "echo", "echo 99 posts", "echo nan"] {
        let project =
            watching("command = 'sh probe'", "increase", "period = '24h'\ntimeout = '2s'");
        for (script, code) in [("echo 9", 3), ("echo 13", 0), (bad, 3)] {
            project.put("probe", script);
            check(&project, code);
        }
        let effect = &project.run(&["status", "--json"]).json()["effects"][0];
        assert_eq!(effect["verdict"], "unknown");
        assert_eq!(effect["sample"]["number"], 13.0);
    }
}

#[test]
fn a_pipeline_that_fails_early_does_not_count_zero() {
    let project = watching("command = 'cat missing | wc -l'", "increase", "period = '24h'");
    assert_eq!(check(&project, 3)["sample"], Value::Null);
}

#[test]
fn a_flat_count_is_stalled() {
    let project = watching("command = 'echo 13'", "increase", "period = '100ms'");
    check(&project, 3);
    wait_until(|| project.run(&["effect", "check", "posts"]).code == 1);
    assert_eq!(check(&project, 1)["verdict"], "stalled");
}

#[test]
fn samples_under_one_label_never_count_under_the_other() {
    let project = watching("subject = 'count'", "increase", "period = '24h'");
    for (count, code) in [("9", 3), ("13", 0)] {
        project.put("count", count);
        check(&project, code);
    }
    project.put("drift-witness.toml", project.get("drift-witness.toml") + "evidence = 'external'");
    assert_eq!(check(&project, 3)["evidence"], "external");
}

#[test]
fn only_effect_check_runs_a_command_and_it_runs_in_the_root_with_the_scope() {
    let project = watching(
        "command = 'echo $DRIFT_WITNESS_SCOPE >ran; echo 1'",
        "increase",
        "period = '24h'",
    );
    project.shell("drift-witness track f && drift-witness verify && drift-witness status").exits(0);
    project.run(&["effect", "check", "posts", "typo"]).exits(2).says("typo");
    assert!(!project.path("ran").exists());
    project.shell("mkdir sub && cd sub && drift-witness --scope b effect check").exits(3);
    assert_eq!(project.get("ran"), "b\n");
}

#[test]
fn no_effects_is_not_green() {
    Sandbox::new().run(&["effect", "check"]).exits(3).says("nothing to check");
}
