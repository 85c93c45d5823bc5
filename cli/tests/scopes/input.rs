//! Names and lists as people really have them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::support::{Sandbox, finish};

#[test]
fn a_list_with_a_bom_crlf_and_blank_lines_is_the_clean_list() {
    let sandbox = Sandbox::new();
    sandbox.feed(&["track", "--stdin"], "\u{feff}a b\r\n\r\n  \n-c\r\nданные").exits(0);
    assert_eq!(sandbox.run(&["scope", "show"]).out, "-c\na b\nданные\n");
}

#[test]
fn spaces_around_a_listed_name_count_only_if_the_file_has_them() {
    let sandbox = Sandbox::new();
    sandbox.put("b ", "");
    sandbox.feed(&["track", "--stdin"], " a \t\nb \n").exits(0);
    assert_eq!(sandbox.run(&["scope", "show"]).out, "a\nb \n");
    sandbox.feed(&["track", "--stdin"], "\"caf\\303\\251\"\n").exits(2).says("in quotes");
}

#[test]
fn a_list_that_would_be_misread_is_refused_by_line_and_records_nothing() {
    let sandbox = Sandbox::new();
    sandbox.put("folder/f", "");
    for (list, cause) in [(&b"a\nb\0c\0"[..], "-z"), (b"a\nb\rc\r", "CR"), (b"a\n\xff\n", "UTF-8")]
    {
        sandbox.feed(&["track", "--stdin"], list).exits(2).says("line 2").says(cause);
    }
    sandbox.feed(&["track", "--stdin"], "a\nfolder\n").exits(2).says("a folder");
    sandbox.run(&["verify"]).exits(3);
}

#[test]
fn odd_names_are_files_and_never_reach_the_terminal_raw() {
    let sandbox = Sandbox::new();
    let names = ["two\nlines", "\x1b[2Jclear", "-n", "./glob:x", "a:b", "日本語"];
    names.iter().for_each(|name| sandbox.put(name, "old\n"));
    sandbox.feed(&["track", "--stdin", "-z"], names.join("\0")).exits(0);
    sandbox.run(&["verify"]).exits(0);
    names.iter().for_each(|name| sandbox.put(name, "\x1b]0;title\x07\n"));
    let report = sandbox.run(&["verify", "--json"]).exits(1).json();
    let found: Vec<_> = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["subject"].as_str().unwrap())
        .collect();
    assert!(
        names.iter().all(|name| found
            .iter()
            .any(|it| it.trim_start_matches("./") == name.trim_start_matches("./"))),
        "{found:?}"
    );
    let coloured = finish(sandbox.command(&["verify"]).env("CLICOLOR_FORCE", "1"), "")
        .says("\x1b[31m")
        .says("two\\nlines");
    assert!(!coloured.out.contains("\x1b[2J") && !coloured.out.contains('\x07'), "{coloured:?}");
    assert!(!sandbox.run(&["verify"]).out.contains('\x1b'));
}

#[test]
fn a_wrong_argument_is_not_echoed_raw() {
    let ran =
        finish(Sandbox::new().command(&["verify", "--\x1b[2J\x07"]).env("CLICOLOR_FORCE", "1"), "")
            .exits(2);
    assert!(!ran.err.contains("\x1b[2J") && !ran.err.contains('\x07'), "{ran:?}");
}

#[test]
fn a_name_that_is_not_utf8_is_named_and_still_counts_in_a_listing() {
    let sandbox = Sandbox::new();
    let name = OsStr::from_bytes(b"caf\xe9");
    finish(sandbox.command(&["track"]).arg(name), "").exits(2).says("not UTF-8");
    sandbox.run(&["track", "glob:caf*"]).exits(0);
    sandbox.put(name, "");
    sandbox.run(&["verify"]).exits(1).says("gained caf");
}

#[test]
fn a_scopes_name_is_only_data() {
    let sandbox = Sandbox::new();
    let names = ["../../x", "'; DROP TABLE scopes; --", "A", "a", "%", "-x", "\x1b[2J"];
    for name in names {
        sandbox.run(&["--scope", name, "verify"]).exits(3);
        sandbox.run(&["--scope", name, "track", "f"]).exits(0);
    }
    assert_eq!(sandbox.run(&["scope", "list"]).says("\\u{1b}[2J").out.lines().count(), names.len());
}

#[test]
fn what_has_no_bytes_is_refused_without_waiting() {
    let sandbox = Sandbox::new();
    sandbox.shell("mkfifo fifo && mkdir folder && ln -s loop loop").exits(0);
    for (name, cause) in [
        ("fifo", "a FIFO"),
        ("folder", "a folder"),
        ("/dev/zero", "a device"),
        ("loop", "symbolic links"),
        ("gone", "does not exist"),
    ] {
        sandbox.run(&["read", name]).exits(2).says(name).says(cause);
    }
}

#[test]
fn a_glob_with_no_match_is_remarked_on_and_lines_under_z_are_an_error() {
    let sandbox = Sandbox::new();
    sandbox.run(&["track", "glob:scr/*.c"]).exits(0).says("glob:scr/*.c matches nothing");
    let mut track = sandbox.program(crate::support::BINARY);
    crate::support::finish(track.args(["track", "--stdin", "-z"]), "a\nb\n")
        .exits(2)
        .says("no NUL");
}
