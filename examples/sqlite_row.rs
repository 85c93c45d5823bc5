//! A source of your own: a SQLite row, witnessed and swapped by its version column.

use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex};

use drift_witness::sources::{Expected, Observation, Sink, Swap, Token};
use drift_witness::{Error, ErrorKind, ReadSet, Result, Source, Subject};
use rusqlite::{Connection, OptionalExtension, params};

// Every write takes a random version. A counter would start again when a row is deleted
// and made anew, and so give other bytes a version that someone has already seen.
const SCHEMA: &str = "CREATE TABLE IF NOT EXISTS settings (
    name TEXT PRIMARY KEY, value BLOB NOT NULL, version TEXT NOT NULL DEFAULT (hex(randomblob(8))))";
const SELECT: &str = "SELECT value, version FROM settings WHERE name = ?1";
const INSERT: &str =
    "INSERT INTO settings (name, value) VALUES (?1, ?2) ON CONFLICT DO NOTHING RETURNING version";
const UPDATE: &str = "UPDATE settings SET value = ?3, version = hex(randomblob(8))
    WHERE name = ?1 AND version = ?2 RETURNING version";
const DELETE: &str = "DELETE FROM settings WHERE name = ?1 AND version = ?2 RETURNING version";

/// Serves `row:NAME`.
pub(crate) struct Rows(Mutex<Connection>);

impl Rows {
    pub(crate) fn open(path: &Path) -> Result<Arc<Rows>> {
        let database = Connection::open(path).map_err(failed)?;
        database.execute_batch(SCHEMA).map_err(failed)?;
        Ok(Arc::new(Rows(Mutex::new(database))))
    }
}

impl Source for Rows {
    fn serves(&self, subject: &Subject) -> bool {
        subject.strip_prefix("row:").is_some()
    }

    fn origin(&self, _: &Subject) -> Option<String> {
        self.0.lock().ok()?.path().map(String::from)
    }

    fn observe(
        &self,
        subject: &Subject,
        known: Option<&Token>,
        content: &mut Sink<'_>,
    ) -> Result<Observation> {
        let database = self.0.lock().map_err(failed)?;
        // One statement, so that the version is the version of these bytes.
        let row = database.query_one(SELECT, [subject.strip_prefix("row:")], |row| {
            <(Vec<u8>, String)>::try_from(row)
        });
        Ok(match row.optional().map_err(failed)? {
            None => Observation::Absent,
            Some((_, version)) if known.is_some() => Observation::Token(Token::trusted(version)),
            Some((value, version)) => {
                content.write_all(&value).map_err(failed)?;
                Observation::Content(Token::trusted(version))
            }
        })
    }

    fn swap(
        &self,
        subject: &Subject,
        expected: Option<Expected<'_>>,
        new: Option<&[u8]>,
    ) -> Result<Swap> {
        let name = subject.strip_prefix("row:");
        let (statement, values) = match (expected.map(|expected| expected.token.version()), new) {
            (None, new) => (INSERT, params![name, { new }]),
            (Some(version), None) => (DELETE, params![name, { version }]),
            (Some(version), new) => (UPDATE, params![name, { version }, { new }]),
        };
        let database = self.0.lock().map_err(failed)?;
        let version = database.query_one(statement, values, |row| row.get::<_, String>(0));
        let version = version.optional().map_err(failed)?;
        Ok(version.map_or(Swap::Refused, |version| Swap::Done(Token::trusted(version))))
    }
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Source, cause)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let rows = Rows::open(&folder.path().join("app.db"))?;
    let limit = Subject::named("row:limit");
    let (alice, bob) = (ReadSet::new(folder.path())?, ReadSet::new(folder.path())?);

    alice.fetch(&rows, "row:limit")?;
    alice.write(&limit, "8")?;
    println!("Alice sets the limit. Her set is {}", alice.verify());

    bob.fetch(&rows, "row:limit")?;
    bob.write(&limit, "1")?;
    println!("Bob lowers it. Her set is {}", alice.verify());

    if let Err(why) = alice.write(&limit, "9") {
        println!("Her next write is refused: {why}");
    }
    Ok(())
}
