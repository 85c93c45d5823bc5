//! A read set's records in the store.

use std::borrow::Cow;
use std::sync::Arc;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension};
use serde::Serialize;

use super::seal::{blob, key, seal, unseal};
use super::{Attempt, Fault, Store};
use crate::check::{PAGE_LEN, Page};
use crate::read_set::ledger::{Amendment, Ledger, amend_page};
use crate::record::{Detail, Record};
use crate::subject::CLAIM;
use crate::{Error, Result, Subject};

pub(crate) struct Scope {
    pub store: Arc<Store>,
    pub name: String,
}

/// A stored read set, as [`Project::scopes`](crate::Project::scopes) lists it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ScopeInfo {
    /// Its name.
    pub name: String,
    /// How many subjects it holds.
    pub subjects: u32,
    /// When its records last changed.
    pub updated: Timestamp,
}

/// The area of the notes that go wherever the scope goes.
pub(crate) fn notes_area(name: &str) -> String {
    format!("scope:{name}")
}

/// The scope's id, and how many subjects it holds.
fn find(connection: &Connection, name: &str) -> Attempt<Option<(i64, u32)>> {
    let mut query = connection.prepare_cached("SELECT id, subjects FROM scopes WHERE name = ?")?;
    Ok(query.query_row([name], |row| row.try_into()).optional()?)
}

impl Ledger for Scope {
    fn pages(&self) -> Result<Vec<Box<dyn Page>>> {
        self.store.read(|connection| {
            let Some((id, subjects)) = find(connection, &self.name)? else { return Ok(Vec::new()) };
            let mut query = connection.prepare_cached(
                "SELECT subjects, body FROM pages WHERE scope = ? ORDER BY first",
            )?;
            let page = |row: &rusqlite::Row<'_>| {
                Ok(Box::new(Sealed {
                    store: self.store.clone(),
                    len: row.get(0)?,
                    body: row.get(1)?,
                }) as _)
            };
            let pages: Vec<Box<dyn Page>> =
                query.query_map([id], page)?.collect::<rusqlite::Result<_>>()?;
            // What is left of a set that lost a page would pass as fresh.
            if pages.iter().map(|page| page.len()).sum::<usize>() != subjects as usize {
                return Err(Fault::Damaged("a scope has lost records"));
            }
            Ok(pages)
        })
    }

    fn get(&self, subject: &Subject) -> Result<Option<Record>> {
        self.store.read(|connection| {
            let Some((scope, _)) = find(connection, &self.name)? else { return Ok(None) };
            let rows = Rows { connection, scope };
            let found = rows
                .open(&key(subject))?
                .records
                .into_iter()
                .find(|record| record.subject == *subject);
            found.map(|record| rows.with_detail(record)).transpose()
        })
    }

    fn amend(&self, subjects: &[Subject], amend: &mut Amendment<'_>) -> Result<()> {
        self.store.write(|connection| amend_scope(connection, &self.name, subjects, amend))
    }

    fn clear(&self) -> Result<()> {
        if self.store.read(|connection| find(connection, &self.name))?.is_none() {
            return Ok(());
        }
        self.store.write(|connection| delete(connection, &self.name))
    }
}

struct Sealed {
    store: Arc<Store>,
    len: u32,
    body: Vec<u8>,
}

impl Page for Sealed {
    fn len(&self) -> usize {
        self.len as usize
    }

    fn records(&self) -> Result<Cow<'_, [Record]>> {
        let whole = |records: Vec<Record>| {
            if records.len() == self.len() {
                Ok(records)
            } else {
                Err(Fault::Damaged("a page has lost records"))
            }
        };
        unseal(&self.body)
            .and_then(whole)
            .map(Cow::Owned)
            .map_err(|fault| self.store.explain(fault))
    }
}

fn amend_scope(
    connection: &Connection,
    name: &str,
    subjects: &[Subject],
    amend: &mut Amendment<'_>,
) -> Attempt<()> {
    connection
        .prepare_cached("INSERT OR IGNORE INTO scopes(name, subjects) VALUES (?, 0)")?
        .execute([name])?;
    let (scope, held) =
        find(connection, name)?.ok_or(Fault::Damaged("a scope has gone missing"))?;
    let rows = Rows { connection, scope };
    let (mut count, mut changed) = (i64::from(held), false);
    let mut subjects = subjects.iter().enumerate().peekable();
    while let Some((_, subject)) = subjects.peek() {
        let mut page = rows.open(&key(subject))?;
        let (before, mut is_first, mut page_changed) = (page.records.len(), true, false);
        while let Some((position, subject)) = subjects
            .next_if(|(_, subject)| std::mem::take(&mut is_first) || page.covers(&key(subject)))
        {
            let place = page.records.binary_search_by(|record| record.subject.cmp(subject));
            let earlier = place
                .ok()
                .map(|index| rows.with_detail(page.records[index].clone()))
                .transpose()?;
            let next = amend(position, earlier.clone());
            if next != earlier {
                let next =
                    rows.without_detail(subject, earlier.map(|earlier| earlier.detail), next)?;
                amend_page(&mut page.records, subject, |_| next);
                page_changed = true;
            }
        }
        if page_changed {
            count += page.records.len() as i64 - before as i64;
            rows.save(page)?;
            changed = true;
        }
    }
    if count == 0 {
        return delete(connection, name);
    }
    if changed {
        let mut update = connection
            .prepare_cached("UPDATE scopes SET subjects = ?, updated = ? WHERE id = ?")?;
        update.execute((count, Timestamp::now().as_millisecond(), scope))?;
    }
    Ok(())
}

/// The rows of one scope.
struct Rows<'a> {
    connection: &'a Connection,
    scope: i64,
}

#[derive(Default)]
struct OpenPage {
    row: Option<i64>,
    /// The keys that belong here run from `from` up to `until`.
    from: Vec<u8>,
    until: Option<Vec<u8>>,
    records: Vec<Record>,
}

impl OpenPage {
    fn covers(&self, key: &[u8]) -> bool {
        *self.from <= *key && self.until.as_deref().is_none_or(|until| key < until)
    }
}

impl Rows<'_> {
    /// The page that holds `key`, or would.
    fn open(&self, key: &[u8]) -> Attempt<OpenPage> {
        let sql = "SELECT rowid, first, body FROM pages WHERE scope = ?1 AND first = coalesce(
            (SELECT max(first) FROM pages WHERE scope = ?1 AND first <= ?2), (SELECT min(first) FROM pages WHERE scope = ?1))";
        let mut query = self.connection.prepare_cached(sql)?;
        let mut found = query.query((self.scope, key))?;
        let Some(row) = found.next()? else { return Ok(OpenPage::default()) };
        let first = blob(row, 1)?;
        let mut next = self
            .connection
            .prepare_cached("SELECT min(first) FROM pages WHERE scope = ? AND first > ?")?;
        let until = next.query_row((self.scope, first), |row| row.get(0))?;
        Ok(OpenPage {
            row: row.get(0)?,
            from: first.min(key).to_vec(),
            until,
            records: unseal(blob(row, 2)?)?,
        })
    }

    fn save(&self, page: OpenPage) -> Attempt<()> {
        self.connection.prepare_cached("DELETE FROM pages WHERE rowid = ?")?.execute([page.row])?;
        let mut insert = self.connection.prepare_cached("INSERT INTO pages VALUES (?, ?, ?, ?)")?;
        // Even runs leave room in each, where a full one and a stub would split again at once.
        let len = page.records.len().max(1);
        for run in page.records.chunks(len.div_ceil(len.div_ceil(PAGE_LEN))) {
            insert.execute((self.scope, key(&run[0].subject), run.len() as u32, seal(run)?))?;
        }
        Ok(())
    }

    fn with_detail(&self, mut record: Record) -> Attempt<Record> {
        if record.detail == Detail::Stored {
            let mut query = self
                .connection
                .prepare_cached("SELECT body FROM details WHERE scope = ? AND subject = ?")?;
            record.detail =
                unseal(&query.query_row((self.scope, key(&record.subject)), |row| {
                    row.get::<_, Vec<u8>>(0)
                })?)?;
        }
        Ok(record)
    }

    /// Moves the record's detail to a row of its own, where a check that finds no drift never reads it.
    fn without_detail(
        &self,
        subject: &Subject,
        earlier: Option<Detail>,
        mut record: Option<Record>,
    ) -> Attempt<Option<Record>> {
        let detail = record
            .as_mut()
            .map(|record| &mut record.detail)
            .filter(|detail| **detail != Detail::None);
        match (detail, earlier.unwrap_or(Detail::None)) {
            (None, Detail::None) => {}
            (None, _) => drop(
                self.connection
                    .prepare_cached("DELETE FROM details WHERE scope = ? AND subject = ?")?
                    .execute((self.scope, key(subject)))?,
            ),
            (Some(detail), earlier) => {
                if *detail != earlier {
                    let mut replace =
                        self.connection.prepare_cached("REPLACE INTO details VALUES (?, ?, ?)")?;
                    replace.execute((self.scope, key(subject), seal(detail)?))?;
                }
                *detail = Detail::Stored;
            }
        }
        Ok(record)
    }
}

fn delete(connection: &Connection, name: &str) -> Attempt<()> {
    for table in ["pages", "details"] {
        connection
            .prepare_cached(&format!(
                "DELETE FROM {table} WHERE scope = (SELECT id FROM scopes WHERE name = ?)"
            ))?
            .execute([name])?;
    }
    connection.prepare_cached("DELETE FROM notes WHERE area = ?")?.execute([notes_area(name)])?;
    connection.prepare_cached("DELETE FROM scopes WHERE name = ?")?.execute([name])?;
    Ok(())
}

fn list(connection: &Connection) -> Attempt<Vec<ScopeInfo>> {
    let mut query =
        connection.prepare_cached("SELECT name, subjects, updated FROM scopes ORDER BY name")?;
    let describe = |row: &rusqlite::Row<'_>| {
        let updated = Timestamp::from_millisecond(row.get(2)?)
            .map_err(|_| Fault::Damaged("a time is out of range"))?;
        Ok(ScopeInfo { name: row.get(0)?, subjects: row.get(1)?, updated })
    };
    query.query_and_then([], describe)?.collect()
}

impl Store {
    pub fn scopes(&self) -> Result<Vec<ScopeInfo>> {
        self.read(list)
    }

    pub fn prune_scopes(&self, updated_before: Timestamp) -> Result<Vec<ScopeInfo>> {
        self.write(|connection| {
            let mut old = list(connection)?;
            old.retain(|scope| scope.updated < updated_before);
            old.iter().try_for_each(|scope| delete(connection, &scope.name))?;
            Ok(old)
        })
    }

    pub fn copy_scope(&self, from: &str, to: &str) -> Result<()> {
        self.write(|connection| {
            let (source, subjects) = find(connection, from)?
                .ok_or_else(|| Error::invalid(format_args!("there is no scope {from:?}")))?;
            if find(connection, to)?.is_some() {
                return Err(Error::invalid(format_args!(
                    "the scope {to:?} exists already; forget it first"
                ))
                .into());
            }
            connection.execute(
                "INSERT INTO scopes VALUES (NULL, ?, ?, ?)",
                (to, subjects, Timestamp::now().as_millisecond()),
            )?;
            let ids = (connection.last_insert_rowid(), source);
            connection.execute(
                "INSERT INTO pages SELECT ?, first, subjects, body FROM pages WHERE scope = ?",
                ids,
            )?;
            connection.execute(
                "INSERT INTO details SELECT ?, subject, body FROM details WHERE scope = ?",
                ids,
            )?;
            connection.execute(
                "REPLACE INTO notes SELECT ?, name, body FROM notes WHERE area = ?",
                (notes_area(to), notes_area(from)),
            )?;
            // A claim has one holder, so it stays with the original.
            let (rows, mut claims) = (Rows { connection, scope: source }, Vec::new());
            let mut next = Some(key(&Subject::named(CLAIM)));
            while let Some(start) = next {
                let page = rows.open(&start)?;
                claims.extend(
                    page.records.into_iter().map(|record| record.subject).filter(Subject::is_claim),
                );
                next = page.until.filter(|until| *until > start);
            }
            amend_scope(connection, to, &claims, &mut |_, _| None)
        })
    }
}
