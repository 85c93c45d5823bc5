//! Keeps a search index of a folder's Markdown up to date. Each run does only what has changed.
//!
//! `cargo run --example search_index --features bundled -- FOLDER WORD`

use drift_witness::{Glob, Project, ReadSet, Subject, Verdict};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, folder, word] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: search_index FOLDER WORD".into());
    };
    let project = Project::init(folder)?;
    let (manifest, reads) = (project.manifest(), ReadSet::new(project.root())?);
    let index = rusqlite::Connection::open(project.root().join("index.db"))?;
    index.execute_batch("CREATE VIRTUAL TABLE IF NOT EXISTS docs USING fts5(path, text); BEGIN")?;

    // What was indexed from a document that has changed or gone is dropped.
    let stale = manifest.stale();
    let stale = Vec::from_iter(stale.findings().iter().filter_map(Verdict::subject));
    for entry in &stale {
        index.execute("DELETE FROM docs WHERE path = ?", [entry.strip_prefix("value:")])?;
    }
    index.execute_batch("COMMIT; BEGIN")?;
    manifest.underive_all(stale)?;

    // Those documents, and new ones, now have no output.
    let mut entries = Vec::new();
    for path in manifest.without_output(&Glob::new("**/*.md").gitignore())? {
        let (name, text) = (path.display().to_string(), reads.read_to_string(&path)?);
        index.execute("INSERT INTO docs VALUES (?, ?)", [&name, &text])?;
        entries.push((name, text));
    }
    let named = |prefix, name| Subject::parse(&format!("{prefix}{name}"));
    let made = entries.iter().map(|(name, _)| (named("value:", name), vec![named("./", name)]));
    let mut plan = manifest.plan(made, Some(&reads))?;
    entries.iter().try_for_each(|(name, text)| plan.value(name, text))?;
    index.execute_batch("COMMIT")?;
    plan.record()?;

    println!("indexed {}", entries.len());
    let search = "SELECT group_concat(path, char(10)) FROM docs WHERE text MATCH json_quote(?)";
    let found: Option<String> = index.query_row(search, [word], |row| row.get(0))?;
    println!("{}", found.unwrap_or_default());
    Ok(())
}
