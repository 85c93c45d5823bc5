//! A store that is damaged, newer, read-only or full is never fresh, and never replaced.

use std::fs;

use drift_witness::Project;

use crate::support::Sandbox;

const STORE: &str = ".drift-witness/store.sqlite";

fn with_drift() -> Sandbox {
    let sandbox = Sandbox::new();
    let list: String = (0..300).map(|name| format!("{name}\n")).collect();
    sandbox.feed(&["track", "--stdin"], list).exits(0);
    sandbox.put("299", "appeared");
    sandbox.run(&["verify"]).exits(1);
    sandbox
}

#[test]
fn a_store_that_is_empty_or_not_a_database_is_left_as_it_is() {
    for content in ["", "not a database, but long enough to be taken for the header of one"] {
        let sandbox = with_drift();
        sandbox.put(STORE, content);
        sandbox.run(&["verify"]).exits(3).says("damaged");
        sandbox.run(&["track", "f"]).exits(2).says("damaged");
        sandbox.run(&["status"]).exits(3).says("damaged").says(".drift-witness");
        assert_eq!(sandbox.get(STORE), content);
    }
}

#[test]
fn a_newer_store_is_named_as_such_and_left_as_it_is() {
    let sandbox = with_drift();
    rusqlite::Connection::open(sandbox.path(STORE))
        .unwrap()
        .pragma_update(None, "user_version", 3)
        .unwrap();
    let before = fs::read(sandbox.path(STORE)).unwrap();
    sandbox.run(&["verify"]).exits(3).says("newer");
    sandbox.run(&["track", "f"]).exits(2).says("newer");
    assert!(fs::read(sandbox.path(STORE)).unwrap() == before);
}

#[test]
fn a_scope_that_lost_a_page_is_unknown() {
    let sandbox = with_drift();
    let store = rusqlite::Connection::open(sandbox.path(STORE)).unwrap();
    store.execute("DELETE FROM pages WHERE rowid = (SELECT max(rowid) FROM pages)", []).unwrap();
    sandbox.run(&["verify"]).exits(3).says("lost records");
}

#[test]
fn no_cut_or_flipped_byte_turns_drift_into_fresh() {
    let sandbox = with_drift();
    let whole = fs::read(sandbox.path(STORE)).unwrap();
    let used = (0..whole.len()).filter(|at| whole[*at] != 0).step_by(7);
    for at in used {
        let mut flipped = whole.clone();
        flipped[at] ^= 1 << (at % 8);
        for damaged in [&flipped[..], &whole[..at]] {
            sandbox.put(STORE, damaged);
            let project = Project::around(&sandbox.root).unwrap().unwrap();
            assert!(!project.scope("a").unwrap().verify().is_fresh(), "at byte {at}");
        }
    }
}

mod mounts {
    use super::*;

    /// Runs `script` with the state folder on a tmpfs of its own.
    fn on_small_disk(sandbox: &Sandbox, script: &str) -> crate::support::Ran {
        let setup = "cp -a .drift-witness ../kept && mount -t tmpfs -o size=1m none .drift-witness && cp -a ../kept/. .drift-witness";
        crate::support::finish(
            sandbox.program("unshare").args(["-m", "sh", "-c", &format!("{setup} && {script}")]),
            "",
        )
    }

    #[test]
    #[ignore = "needs root, to mount; run under .ci/with-mounts"]
    fn a_read_only_store_still_verifies_and_says_why_it_cannot_record() {
        let script = "mount -o remount,ro .drift-witness && drift-witness verify; echo verify=$?; drift-witness track f";
        on_small_disk(&with_drift(), script)
            .exits(2)
            .says("299 appeared")
            .says("verify=1")
            .says("read-only");
    }

    #[test]
    #[ignore = "needs root, to mount; run under .ci/with-mounts"]
    fn a_full_disk_is_named_and_loses_no_record() {
        let script = "! cat /dev/zero > .drift-witness/filler 2>&- && drift-witness track 299; echo track=$?; drift-witness verify --json";
        on_small_disk(&with_drift(), script)
            .exits(1)
            .says("track=2")
            .says("disk is full")
            .says("\"checked\":300");
    }
}
