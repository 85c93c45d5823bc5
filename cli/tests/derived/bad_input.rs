//! Cycles, bad lines, strangers and damage.

use crate::planned;
use crate::support::Sandbox;

#[test]
fn a_cycle_shows_its_path_before_the_command_runs() {
    let project = planned();
    for (input, path) in [("plan", "spec <- plan <- summary <- spec"), ("spec", "spec <- spec")] {
        let derive = ["derive", "spec", "--from", input, "--", "git", "init", "ran"];
        project.run(&derive).exits(2).says(path);
    }
    assert!(!project.path("ran").exists());
}

#[cfg(unix)]
#[test]
fn of_two_processes_that_each_add_half_a_cycle_one_is_refused() {
    let project = planned();
    // Neither records until both have passed the check that comes before the command.
    let half = |output, input| {
        let meet = format!(": >{output}.began; until [ -e {input}.began ]; do sleep 0.01; done");
        project.run(&["derive", output, "--from", input, "--", "sh", "-c", &meet])
    };
    let mut halves = std::thread::scope(|threads| {
        let first = threads.spawn(|| half("spec", "notes"));
        [half("notes", "spec"), first.join().unwrap()]
    });
    halves.sort_by_key(|ran| ran.code);
    let [won, lost] = halves;
    won.exits(0);
    lost.exits(2).says("notes <- spec").says("spec <- notes");
    project.run(&["stale"]).exits(0);
}

#[test]
fn a_bad_line_is_named_by_number_and_nothing_is_recorded() {
    let project = Sandbox::new();
    ["a", "b", "c", "d", "folder/f"].iter().for_each(|name| project.put(name, ""));
    for bad in [
        &b"not json"[..],
        b"\xff",
        br#"{"output": "c"}"#,
        br#"{"output": "c", "from": []}"#,
        br#"{"output": "c", "from": "a"}"#,
        br#"{"output": "c", "from": [""]}"#,
        br#"{"output": "c", "from": ["a"], "form": []}"#,
        br#"{"output": "c", "from": ["c"]}"#,
        br#"{"output": "c", "from": ["folder"]}"#,
        br#"{"output": "c", "from": ["glob:["]}"#,
        br#"{"output": "c", "from": ["value:typo"]}"#,
        br#"{"output": "missing", "from": ["a"]}"#,
        br#"{"output": "./b", "from": ["c"]}"#,
    ] {
        let good = [br#"{"output": "b", "from": ["a"]}"#, br#"{"output": "d", "from": ["a"]}"#];
        let lines = [good[0], &b""[..], bad, good[1]].join(&b'\n');
        project.feed(&["derive", "--stdin"], lines).exits(2).says("line 3 of standard input");
    }
    project.run(&["stale"]).exits(3).says("Nothing has been derived");
}

#[test]
fn an_output_that_was_never_derived_is_unknown() {
    let project = planned();
    for command in ["stale", "why", "invalidate", "underive"] {
        project.run(&[command, "spec"]).exits(3).says("not an output");
    }
}

#[cfg(unix)]
#[test]
fn an_input_that_cannot_be_looked_at_is_unknown_downstream() {
    let project = planned();
    project.shell("rm spec && ln -s spec spec").exits(0);
    assert_eq!(
        project.run(&["stale"]).exits(3).says("could not be checked").out,
        "summary\nplan\n"
    );
    project.put("plan", "by hand");
    project.run(&["stale"]).exits(1);
}

#[test]
fn a_manifest_that_has_lost_a_node_is_unknown() {
    let project = planned();
    project.run(&["track", "plan"]).exits(0);
    let store = rusqlite::Connection::open(project.path(".drift-witness/store.sqlite")).unwrap();
    let sql = "DELETE FROM nodes WHERE instr(subject, CAST('spec' AS BLOB))";
    assert_eq!(store.execute(sql, []).unwrap(), 1);
    for question in [&["stale"][..], &["stale", "plan"], &["verify"]] {
        project.run(question).exits(3).says("damaged");
    }
}
