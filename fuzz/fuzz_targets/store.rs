//! Stored scopes, nodes and notes, with one value changed and its checksum made right again.

#![no_main]

mod scratch;

use drift_witness::Project;
use drift_witness::claim::Terms;
use libfuzzer_sys::Corpus;

const STORE: &[u8] = include_bytes!("../../tests/formats/1/store.sqlite");

libfuzzer_sys::fuzz_target!(|input: (u8, u8, Vec<(u16, u8)>, u8)| -> Corpus {
    let (table, row, changes, cut) = input;
    let root = scratch::folder();
    let path = root.join(".drift-witness/store.sqlite");
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, STORE).unwrap();
    std::fs::write(root.join("notes.txt"), "one\nTWO\nthree\n").unwrap();

    let store = rusqlite::Connection::open(&path).unwrap();
    let table = ["pages", "renewals", "details", "nodes", "notes"][usize::from(table % 5)];
    let pick =
        format!("SELECT body FROM {table} LIMIT 1 OFFSET ? % (SELECT count(*) FROM {table})");
    let sealed: Vec<u8> = store.query_row(&pick, [row], |row| row.get(0)).unwrap();
    let mut body = sealed[..sealed.len() - 8].to_vec();
    for (at, byte) in changes {
        let at = usize::from(at) % body.len();
        // No slash or dot is added, so that every subject stays inside the root.
        if matches!(byte, b'/' | b'.') || matches!(body[at], b'/' | b'.') {
            return Corpus::Reject;
        }
        body[at] = byte;
    }
    body.truncate(body.len().saturating_sub(cut.into()));
    body.extend(xxhash_rust::xxh3::xxh3_64(&body).to_le_bytes());
    store.execute(&format!("UPDATE {table} SET body = ? WHERE body = ?"), (body, sealed)).unwrap();

    let project = Project::init(root).unwrap();
    let scope = project.scope("reader").unwrap();
    scratch::assert_printable(scope.verify());
    scratch::assert_printable(project.manifest().stale());
    let _ =
        (project.status(root), project.manifest().graph(), project.manifest().affected("spec.md"));
    let _ = (
        scope.read_lines("notes.txt", 2..=2),
        scope.edit("notes.txt", "three", "3"),
        scope.forget("FREEZE"),
    );
    let _ =
        (project.manifest().derive("notes.txt", &scope), project.manifest().underive("summary.md"));
    let _ = (
        project.copy_scope("reader", "copy"),
        project.claims().take("deploy", &Terms::new("fuzzer")),
    );
    Corpus::Keep
});
