//! The manifest's nodes in the store.

use rusqlite::{Connection, OptionalExtension};

use super::seal::{blob, key, seal, unseal};
use super::{Attempt, Store};
use crate::manifest::node::{Id, Node, Nodes, Shelf, Table};
use crate::{Result, Subject, parallel};

struct Rows<'a> {
    store: &'a Store,
    connection: &'a Connection,
}

impl Shelf for Store {
    fn read(&self, work: &mut dyn FnMut(&dyn Nodes) -> Result<()>) -> Result<()> {
        let exists = Store::read(self, |connection| {
            Ok(work(&Rows { store: self, connection }).map(|()| true)?)
        })?;
        if exists { Ok(()) } else { work(&Table::default()) }
    }

    fn write(&self, work: &mut dyn FnMut(&mut dyn Nodes) -> Result<()>) -> Result<()> {
        Store::write(self, |connection| Ok(work(&mut Rows { store: self, connection })?))
    }
}

impl Rows<'_> {
    fn run<T>(
        &self,
        sql: &str,
        work: impl FnOnce(&mut rusqlite::Statement<'_>) -> Attempt<T>,
    ) -> Result<T> {
        let attempt = || work(&mut *self.connection.prepare_cached(sql)?);
        attempt().map_err(|fault| self.store.explain(fault))
    }
}

impl Nodes for Rows<'_> {
    fn find(&self, subject: &Subject) -> Result<Option<Id>> {
        self.run("SELECT id FROM nodes WHERE subject = ?", |query| {
            Ok(query.query_row([key(subject)], |row| row.get(0)).optional()?)
        })
    }

    fn get(&self, id: Id) -> Result<Node> {
        self.run("SELECT body FROM nodes WHERE id = ?", |query| {
            unseal(&query.query_row([id], |row| row.get::<_, Vec<u8>>(0))?)
        })
    }

    fn all(&self) -> Result<Vec<Node>> {
        const NODES_A_THREAD: usize = 4096;
        self.run("SELECT body FROM nodes ORDER BY id", |query| {
            let (mut bytes, mut spans) = (Vec::new(), Vec::new());
            let mut rows = query.query([])?;
            while let Some(row) = rows.next()? {
                let start = bytes.len();
                bytes.extend(blob(row, 0)?);
                spans.push(start..bytes.len());
            }
            let runs: Vec<_> = spans.chunks(NODES_A_THREAD).collect();
            let decode = |run: &&[std::ops::Range<usize>]| {
                run.iter().map(|span| unseal(&bytes[span.clone()])).collect::<Attempt<Vec<Node>>>()
            };
            let mut nodes = Vec::with_capacity(spans.len());
            for run in parallel::map(&runs, parallel::cores(runs.len()), decode) {
                nodes.extend(run?);
            }
            Ok(nodes)
        })
    }

    fn next_id(&self) -> Result<Id> {
        self.run("SELECT coalesce(max(id) + 1, 0) FROM nodes", |query| {
            Ok(query.query_row([], |row| row.get(0))?)
        })
    }

    fn put(&mut self, node: Node) -> Result<()> {
        let sql = "INSERT INTO nodes VALUES (?1, ?2, ?3) ON CONFLICT(id) DO UPDATE SET body = ?3";
        self.run(sql, |query| {
            Ok(query.execute((node.id, key(&node.latest.subject), seal(&node)?)).map(drop)?)
        })
    }

    fn delete(&mut self, id: Id) -> Result<()> {
        self.run("DELETE FROM nodes WHERE id = ?", |query| Ok(query.execute([id]).map(drop)?))
    }
}
