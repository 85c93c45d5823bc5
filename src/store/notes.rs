//! Small named values: claim records, effect histories, probe results, what an agent was told.

use rusqlite::{Connection, OptionalExtension};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::seal::{seal, unseal};
use super::{Attempt, Store};
use crate::Result;

#[derive(Clone, Copy)]
pub(crate) struct Notes<'a> {
    pub store: &'a Store,
    pub area: &'a str,
}

impl Notes<'_> {
    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        self.store.read(|connection| self.find(connection, name))
    }

    pub fn all<T: DeserializeOwned>(&self) -> Result<Vec<(String, T)>> {
        self.store.read(|connection| {
            let mut query = connection
                .prepare_cached("SELECT name, body FROM notes WHERE area = ? ORDER BY name")?;
            query
                .query_and_then([self.area], |row| {
                    Ok((row.get(0)?, unseal(super::seal::blob(row, 1)?)?))
                })?
                .collect()
        })
    }

    /// Changes a note in one atomic step. `None` is no note.
    pub fn amend<T: Serialize + DeserializeOwned, R>(
        &self,
        name: &str,
        amend: impl FnOnce(&mut Option<T>) -> R,
    ) -> Result<R> {
        self.store.write(|connection| {
            let mut note = self.find(connection, name)?;
            let result = amend(&mut note);
            match note {
                Some(note) => connection.execute(
                    "INSERT INTO notes VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET body = ?3 WHERE body != ?3",
                    (self.area, name, seal(&note)?),
                )?,
                None => connection.execute("DELETE FROM notes WHERE area = ? AND name = ?", (self.area, name))?,
            };
            Ok(result)
        })
    }

    fn find<T: DeserializeOwned>(&self, connection: &Connection, name: &str) -> Attempt<Option<T>> {
        let mut query =
            connection.prepare_cached("SELECT body FROM notes WHERE area = ? AND name = ?")?;
        let body: Option<Vec<u8>> =
            query.query_row((self.area, name), |row| row.get(0)).optional()?;
        body.as_deref().map(unseal).transpose()
    }
}
