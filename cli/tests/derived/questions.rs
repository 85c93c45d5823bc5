//! `stale`, `why`, `affected`, `graph`, and `verify` through the manifest.

use serde_json::json;

use crate::support::{finish, settle};
use crate::{assert_stale, planned};

#[test]
fn stale_lists_what_drift_reached_in_an_order_fit_for_rebuilding() {
    let project = planned();
    assert_stale(&project, &[]);
    project.put("spec", "changed");
    assert_stale(&project, &["summary", "plan"]);
    assert_eq!(project.run(&["stale", "aside", "--json"]).exits(0).json()["work"]["checked"], 2);
    project.run(&["derive", "summary", "--from", "spec"]).exits(0);
    assert_stale(&project, &[]);
}

#[test]
fn why_shows_the_chain_and_affected_the_reverse() {
    let project = planned();
    project.run(&["why", "plan"]).exits(0).says("fresh");
    project.put("spec", "changed");
    project.run(&["why", "plan"]).exits(1).says("plan\n  from summary\n  from spec\n");
    let why = project.run(&["why", "plan", "--json"]).exits(1).json();
    assert_eq!(why["chain"], json!(["summary", "spec"]));
    assert_eq!(project.run(&["affected", "spec"]).exits(0).out, "summary\nplan\n");
}

#[test]
fn a_scope_that_read_only_the_plan_is_stopped_when_the_spec_changes() {
    let project = planned();
    project.run(&["read", "plan"]).exits(0);
    project.put("spec", "changed");
    project
        .run(&["verify"])
        .exits(1)
        .says("from summary, and that from spec")
        .says("Run `derive` for it");
    project.run(&["read", "plan"]).exits(0);
    project.run(&["guard", "--", "git", "--version"]).exits(1).says("was not run");
    // Only the target's own drift refuses a write.
    project.feed(&["write", "memo"], "").exits(0);
    project.run(&["derive", "summary", "--from", "spec"]).exits(0);
    project.run(&["verify"]).exits(0);
}

#[test]
fn an_output_edited_by_hand_is_stale_but_no_drift_to_its_editor() {
    let project = planned();
    project.run(&["read", "plan"]).exits(0);
    project.feed(&["write", "plan"], "by hand").exits(0);
    assert_stale(&project, &["plan"]);
    project.run(&["verify"]).exits(0);
}

#[test]
fn invalidate_and_underive_take_effect_downstream() {
    let project = planned();
    project.run(&["invalidate", "summary"]).exits(0);
    assert_stale(&project, &["summary", "plan"]);
    project.run(&["graph"]).exits(0).says(r#"label="plan\n(stale)""#);
    project.run(&["graph", "--format", "mermaid"]).exits(0).says(r#"["plan (stale)"]"#);
    project.run(&["underive", "summary"]).exits(0);
    assert_stale(&project, &[]);
    assert!(!project.run(&["graph"]).out.contains("spec"));
}

#[test]
fn names_are_typed_and_listed_relative_to_the_working_directory() {
    let project = planned();
    project.put("sub/out", "");
    let run = |args| finish(project.command(args).current_dir(project.path("sub")), "");
    run(&["derive", "out", "--from", "../plan"]).exits(0);
    project.put("plan", "changed");
    assert_eq!(run(&["stale"]).exits(1).out, "../plan\nout\n");
    assert_eq!(run(&["stale", "--json"]).json()["findings"][1]["subject"], "sub/out");
}

#[test]
fn a_moved_project_checks_its_own_files() {
    let mut project = planned();
    project.run(&["derive", "aside", "--from", "glob:n*"]).exits(0);
    let moved = project.outside("moved");
    std::fs::rename(&project.root, &moved).unwrap();
    project.root = moved;
    assert_stale(&project, &[]);
    project.put("spec", "changed");
    project.put("news", "");
    assert_stale(&project, &["summary", "plan", "aside"]);
}

#[test]
fn a_settled_graph_costs_no_more_hashes_than_a_scope_of_its_files() {
    let project = planned();
    settle();
    project.run(&["track", "spec", "summary", "plan", "notes", "aside"]).exits(0);
    let hashed = |command| project.run(&[command, "--json"]).json()["work"]["hashed"].as_u64();
    // The first check takes new stamps. Whether they earn trust is up to the filesystem.
    assert_eq!(hashed("stale"), Some(5));
    assert_eq!(hashed("stale") == Some(0), hashed("verify") == Some(0));
}
