//! Guarded writes from a stored scope.

use crate::support::Sandbox;

fn with_f_read() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.put("f", "aaa\nbbb\n");
    sandbox.run(&["read", "f"]).exits(0);
    sandbox
}

#[test]
fn of_two_scopes_that_read_the_second_to_write_is_refused() {
    let sandbox = with_f_read();
    sandbox.run(&["--scope", "b", "read", "f"]).exits(0);
    sandbox.feed(&["--scope", "b", "write", "f"], "b's\n").exits(0);
    let refusal = sandbox.feed(&["write", "f", "--json"], "a's\n").exits(1).json();
    assert_eq!(
        (&refusal["outcome"], &refusal["findings"][0]["subject"]),
        (&"refused".into(), &"f".into())
    );
    sandbox.run(&["remove", "f"]).exits(1);
    assert_eq!(sandbox.get("f"), "b's\n");
    sandbox.run(&["--scope", "b", "verify"]).exits(0);
}

#[test]
fn write_creates_only_what_the_scope_never_saw_exist() {
    let sandbox = with_f_read();
    sandbox.put("unread", "theirs");
    sandbox.feed(&["write", "unread"], "x").exits(1).says("has not been read");
    sandbox.shell("rm f").exits(0);
    sandbox.feed(&["write", "f"], "x").exits(1).says("deleted");
    sandbox.run(&["track", "f", "glob:*"]).exits(0);
    sandbox.feed(&["write", "f"], "x").exits(0);
    sandbox.feed(&["write", "g"], "y").exits(0);
    sandbox.run(&["remove", "f"]).exits(0);
    sandbox.run(&["verify"]).exits(0);
    assert_eq!((sandbox.path("f").exists(), sandbox.get("g")), (false, "y".into()));
}

#[test]
fn an_edit_lands_beside_a_change_without_blessing_it() {
    let sandbox = with_f_read();
    sandbox.put("f", "new\naaa\nBBB\n");
    sandbox.run(&["edit", "f", "--old", "BBB", "--new", "x"]).exits(1);
    sandbox
        .run(&["edit", "f", "--old", "aaa", "--new", "-AAA"])
        .exits(0)
        .says("notice")
        .says("BBB");
    sandbox.run(&["edit", "f", "--old", "-AAA", "--new", "A"]).exits(0);
    assert_eq!(sandbox.get("f"), "new\nA\nBBB\n");
    sandbox.feed(&["write", "f"], "x").exits(1);
    sandbox.put("f", "A\nbbb\n");
    sandbox.run(&["verify"]).exits(0);
}

#[test]
fn old_text_that_is_empty_absent_or_ambiguous_is_an_error() {
    let sandbox = with_f_read();
    for (old, cause) in [("", "empty"), ("zzz", "not in it"), ("aa", "ambiguous")] {
        sandbox.run(&["edit", "f", "--old", old, "--new", "x"]).exits(2).says(cause);
    }
    assert_eq!(sandbox.get("f"), "aaa\nbbb\n");
}

#[test]
fn line_ranges_add_up_across_processes() {
    let sandbox = Sandbox::new();
    sandbox.put("f", "a\nb\nc\n");
    assert_eq!(sandbox.run(&["read", "--lines", "2-", "f"]).out, "b\nc\n");
    sandbox.run(&["edit", "f", "--old", "a", "--new", "x"]).exits(1).says("line 1");
    sandbox.feed(&["write", "f"], "x").exits(1).says("line 1");
    sandbox.run(&["read", "--lines", "1", "f"]).exits(0);
    sandbox.feed(&["write", "f"], "x").exits(0);
}

#[test]
fn two_spellings_are_one_file_to_a_write() {
    let sandbox = with_f_read();
    sandbox.shell("ln -s . here && ln -s f link").exits(0);
    sandbox.feed(&["write", "here/link"], "mine").exits(0);
    sandbox.run(&["verify"]).exits(0);
    sandbox.shell("rm f").exits(0);
    sandbox.feed(&["write", "here/f"], "again").exits(1).says("deleted");
}
