//! `derive`.

use crate::support::Sandbox;
use crate::{assert_stale, planned};

#[test]
fn without_a_command_an_input_is_taken_as_the_scope_read_it() {
    let project = planned();
    project.run(&["read", "notes"]).exits(0);
    project.put("notes", "changed");
    project.run(&["derive", "aside", "--from", "notes"]).exits(0);
    assert_stale(&project, &["aside"]);
    project.run(&["--scope", "other", "derive", "aside", "--from", "notes"]).exits(0);
    assert_stale(&project, &[]);
}

#[cfg(unix)]
#[test]
fn with_a_command_the_inputs_are_witnessed_just_before_it() {
    let project = planned();
    project.run(&["read", "notes"]).exits(0);
    project.put("notes", "changed");
    project.shell("drift-witness derive copy --from notes -- cp notes copy").exits(0);
    assert_stale(&project, &["aside"]);
    project.shell("drift-witness derive copy --from notes -- sh -c 'echo more >>notes'").exits(0);
    assert_stale(&project, &["aside", "copy"]);
}

#[cfg(unix)]
#[test]
fn a_command_that_fails_or_makes_nothing_records_nothing() {
    let project = planned();
    project.shell("drift-witness derive new --from spec -- true").exits(2).says("new");
    project.shell("drift-witness derive new --from spec -- ./missing").exits(2).says("cannot run");
    project.shell("drift-witness derive new --from spec -- sh -c ': >new; exit 7'").exits(7);
    project.run(&["stale", "new"]).exits(3);
}

#[cfg(unix)]
#[test]
fn a_command_may_make_an_output_that_its_glob_matches() {
    let project = Sandbox::new();
    project.put("a.md", "a");
    project.shell("drift-witness derive all.md --from 'glob:*.md' -- cp a.md all.md").exits(0);
    assert_stale(&project, &[]);
    project.put("a.md", "b");
    assert_stale(&project, &["all.md"]);
}

#[cfg(unix)]
#[test]
fn a_scope_that_read_an_output_through_a_symlink_follows_the_manifest() {
    let project = planned();
    project.shell("ln -s plan current && drift-witness track current").exits(0);
    project.put("spec", "changed");
    project.run(&["verify"]).exits(1).says("spec");
    project.run(&["why", "current"]).exits(1).says("spec");
}

#[test]
fn a_git_ref_is_an_input() {
    let project = Sandbox::repository();
    let commit = |message| project.git(&["commit", "--allow-empty", "-qm", message]).exits(0);
    commit("one");
    project.put("changelog", "");
    project.run(&["derive", "changelog", "--from", "git:HEAD"]).exits(0);
    assert_stale(&project, &[]);
    commit("two");
    project.run(&["why", "changelog"]).exits(1).says("git:HEAD, which changed from");
}

#[test]
fn standard_input_records_many_in_any_order() {
    let project = Sandbox::new();
    ["a", "b", "c"].iter().for_each(|name| project.put(name, ""));
    let lines =
        "{\"output\":\"c\",\"from\":[\"b\"]}\r\n\n{\"output\":\"b\",\"from\":[\"a\",\"typo\"]}";
    project.feed(&["derive", "--stdin"], lines).exits(0).says("typo does not exist");
    project.put("a", "changed");
    assert_stale(&project, &["b", "c"]);
}
