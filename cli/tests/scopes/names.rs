//! Names that would witness nothing, and so be fresh for ever.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::support::Sandbox;

#[track_caller]
fn assert_nothing_is_recorded(sandbox: &Sandbox) {
    sandbox.run(&["verify"]).exits(3).says("empty");
}

#[test]
fn a_prefix_that_nothing_serves_is_an_error_that_names_it() {
    let sandbox = Sandbox::new();
    sandbox.put("in", "");
    for (name, prefix) in [("gs://b/flags", "gs:"), ("row:limit", "row:"), ("GIT:HEAD", "GIT:")] {
        for command in [&["track"][..], &["read"], &["write"], &["derive", "in", "--from"]] {
            sandbox.feed(&[command, &[name]].concat(), "text").exits(2).says(prefix);
        }
    }
    assert!(!sandbox.path("row:limit").exists());
    assert_nothing_is_recorded(&sandbox);
}

#[test]
fn a_file_with_a_colon_in_its_name_is_a_file_if_it_exists_or_starts_with_a_dot() {
    let sandbox = Sandbox::new();
    sandbox.put("a:b", "old");
    sandbox.run(&["track", "a:b", "./c:d"]).exits(0);
    sandbox.shell("rm a:b && touch c:d").exits(0);
    sandbox.run(&["verify"]).exits(1).says("a:b was deleted").says("c:d appeared");
    sandbox.run(&["forget", "a:b", "c:d"]).exits(0);
    assert_nothing_is_recorded(&sandbox);
}

#[test]
fn a_password_in_a_name_is_neither_stored_nor_printed() {
    let sandbox = Sandbox::new();
    for name in ["postgres://bob:hunter2@db/app", "bob:hunter2@db/app", "jdbc:x://db?pw=hunter2"] {
        let ran = sandbox.run(&["track", "--json", name]).exits(2);
        assert!(!format!("{ran:?}").contains("hunter2"), "{ran:?}");
    }
    assert!(!sandbox.path(".drift-witness").exists());
}

#[test]
fn a_pattern_without_its_prefix_is_an_error_but_brackets_alone_are_a_name() {
    let sandbox = Sandbox::new();
    sandbox.put("src/a.c", "");
    for pattern in ["src/*.c", "./src/?.h", "src/a.{c,h}", "src/[ab].c"] {
        sandbox.run(&["track", pattern]).exits(2).says("glob:");
    }
    assert_nothing_is_recorded(&sandbox);
    sandbox.run(&["track", "app/[id]/page.tsx"]).exits(0);
}

#[test]
fn a_misspelling_is_an_error_that_names_the_file_which_was_probably_meant() {
    let sandbox = Sandbox::new();
    for (typed, real) in [
        ("caf\u{e9}.md", "cafe\u{301}.md"),
        ("n\u{303}/a", "\u{f1}/a"),
        ("src\\a.c", "src/a.c"),
        ("readme.md", "README.md"),
        ("plan.toml\r", "plan.toml"),
        ("~/notes", "../notes"),
    ] {
        sandbox.put(real, "");
        sandbox.run(&["track", typed]).exits(2).says(real.trim_start_matches("../"));
    }
    assert_nothing_is_recorded(&sandbox);
}

#[test]
fn names_that_git_prints_from_the_top_are_an_error_in_a_subfolder() {
    let sandbox = Sandbox::repository();
    sandbox.shell("mkdir src && touch top src/a src/b && git add . && git commit -qm 1").exits(0);
    for (change, meant) in
        [("echo 1 > src/a", "src/a"), ("echo 1 > top", "top"), ("rm src/b", "src/b")]
    {
        let pipeline = "cd src && git diff --name-only | drift-witness track --stdin";
        let script = format!("git checkout -q . && {change} && {pipeline}");
        sandbox.shell(&script).exits(2).says(&format!("meant {meant} "));
    }
    assert_nothing_is_recorded(&sandbox);
    sandbox.shell("cd src && drift-witness track ./top").exits(0);
}

#[test]
fn any_other_absence_is_recorded_and_said() {
    let sandbox = Sandbox::new();
    sandbox.put("here", "");
    assert_eq!(sandbox.run(&["track", "here"]).exits(0).err, "");
    let ran = sandbox.run(&["track", "--json", "here", "FREEZE"]).says("FREEZE does not exist");
    assert_eq!(ran.exits(0).json()["absent"], serde_json::json!(["FREEZE"]));
}

#[test]
fn a_listed_name_that_a_line_cannot_carry_fails_the_pipeline_and_passes_with_nuls() {
    for (name, is_utf8) in
        [(&b"a\rb"[..], true), ("a\u{202e}b".as_bytes(), true), (b"caf\xe9", false)]
    {
        let (sandbox, name) =
            (Sandbox::new(), std::path::Path::new("l").join(OsStr::from_bytes(name)));
        sandbox.put(&name, "old");
        sandbox.shell("drift-witness read 'glob:l/*' | drift-witness track --stdin").exits(2);
        let with_nuls =
            sandbox.shell("drift-witness read -z 'glob:l/*' | drift-witness track --stdin -z");
        with_nuls.exits(if is_utf8 { 0 } else { 2 });
        sandbox.put(&name, "new");
        sandbox.run(&["verify"]).exits(is_utf8.into());
    }
}

#[test]
fn a_read_that_finds_nothing_witnesses_the_absence_and_accepts_a_deletion() {
    for read in [&["read", "FREEZE"][..], &["read", "--lines", "1", "FREEZE"]] {
        let sandbox = Sandbox::new();
        sandbox.run(read).exits(2);
        sandbox.put("FREEZE", "now\n");
        sandbox.run(&["verify"]).exits(1).says("appeared");
        sandbox.run(read).exits(0);
        sandbox.shell("rm FREEZE; drift-witness verify").exits(1).says("deleted");
        sandbox.run(read).exits(2);
        sandbox.run(&["verify"]).exits(0);
    }
}

#[test]
fn a_ref_is_of_the_repository_where_it_was_typed_from_any_folder() {
    let sandbox = Sandbox::repository();
    sandbox.put("drift-witness.toml", "");
    sandbox.shell("git init -q inner && mkdir inner/sub && touch out").exits(0);
    sandbox.shell("cd inner/sub && drift-witness track git:HEAD").exits(0);
    sandbox.shell("cd inner && drift-witness derive ../out --from git:HEAD").exits(0);
    sandbox.shell("git commit -q --allow-empty -m outer && drift-witness track git:HEAD").exits(0);
    sandbox.shell("drift-witness verify && drift-witness stale").exits(0);
    sandbox.shell("git -C inner commit -q --allow-empty -m inner").exits(0);
    for folder in [".", "inner"] {
        sandbox
            .shell(&format!("cd {folder} && drift-witness verify"))
            .exits(1)
            .says("git:inner:HEAD");
    }
    sandbox.run(&["stale"]).exits(1);
    sandbox.shell("cd inner && drift-witness track git:HEAD && drift-witness verify").exits(0);
    sandbox.shell("rm -rf inner/.git && drift-witness verify").exits(3);
}

#[test]
fn empty_input_replaces_content_only_on_request() {
    let sandbox = Sandbox::new();
    sandbox.put("f", "work");
    sandbox
        .shell("drift-witness read f | sed 's/(' | drift-witness write f")
        .exits(2)
        .says("--empty");
    assert_eq!(sandbox.get("f"), "work");
    sandbox.run(&["write", "new"]).exits(0);
    sandbox.shell("drift-witness track f && drift-witness write --empty f").exits(0);
    assert_eq!(sandbox.get("f") + &sandbox.get("new"), "");
}
