//! A project's state in one SQLite file, shared by many short-lived processes.
//!
//! It uses a rollback journal, not a write-ahead log: opening is cheaper, no lock
//! is held between calls, and a read-only store can still be read.

pub(crate) mod codec;
pub(crate) mod contents;
mod nodes;
pub(crate) mod notes;
mod schema;
pub(crate) mod scope;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, OpenFlags};

use crate::error::{At, is_absence};
use crate::{Error, ErrorKind, Result, cancel, sys};

pub(crate) const FILE_NAME: &str = "store.sqlite";

const SET_STATE: &str = "Set `state` in drift-witness.toml to a folder that can be written";

pub(crate) struct Store {
    path: PathBuf,
    open: Mutex<Option<Open>>,
}

struct Open {
    connection: Connection,
    /// The process that opened it, and the file's inode and device.
    identity: (u32, u64, u64),
    has_written: bool,
}

/// What can go wrong inside a transaction. The store adds its path on the way out.
#[derive(Debug, thiserror::Error)]
pub(crate) enum StoreError {
    #[error(transparent)]
    Sql(#[from] rusqlite::Error),
    #[error("{0}")]
    Damaged(&'static str),
    #[error(transparent)]
    Other(#[from] Error),
}

pub(crate) type StoreResult<T> = Result<T, StoreError>;

impl Store {
    /// Nothing is opened or created until it is needed.
    pub fn new(folder: &Path) -> Store {
        Store { path: folder.join(FILE_NAME), open: Mutex::new(None) }
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// Whether the store is marked as of an earlier format.
    pub fn is_outdated(&self) -> Result<bool> {
        self.read(|connection| Ok(schema::version(connection)? < schema::VERSION))
    }

    /// Marks the store as of this format, after which earlier releases refuse it.
    pub fn upgrade(&self) -> Result<()> {
        self.write(schema::upgrade)
    }

    /// Runs `work` on one moment's state. With no store yet, the answer is the default.
    pub fn read<T: Default>(&self, work: impl FnOnce(&Connection) -> StoreResult<T>) -> Result<T> {
        Ok(self.transact(false, work).map_err(|error| self.explain(error))?.unwrap_or_default())
    }

    /// Runs `work` alone. It is durable when this returns, or undone.
    pub fn write<T>(&self, work: impl FnOnce(&Connection) -> StoreResult<T>) -> Result<T> {
        let done = self.transact(true, work).map_err(|error| self.explain(error))?;
        done.ok_or_else(|| self.error("was deleted while in use"))
    }

    fn transact<T>(
        &self,
        writes: bool,
        work: impl FnOnce(&Connection) -> StoreResult<T>,
    ) -> StoreResult<Option<T>> {
        let mut slot = self.open.lock().unwrap_or_else(PoisonError::into_inner);
        if writes && !self.path.exists() {
            schema::create(&self.path).map_err(|error| unwritable(self.explain(error)))?;
        }
        let stamp = match sys::stat(&self.path) {
            Err(error) if is_absence(&error) => return Ok(None),
            Ok(sys::Status { other: Some(_), .. }) => {
                return Err(StoreError::Damaged("it is not a regular file"));
            }
            found => found.at(&self.path)?.stamp,
        };
        // A connection must not cross a fork, nor go on answering from a file that was replaced.
        let identity = (std::process::id(), stamp.inode, stamp.device);
        let open = match slot.take().filter(|open| open.identity == identity) {
            Some(open) => slot.insert(open),
            None => {
                slot.insert(Open { connection: connect(&self.path)?, identity, has_written: false })
            }
        };
        if writes && !open.has_written {
            open.connection
                .execute_batch("PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cache_size = 4096")?;
            open.has_written = true;
        }
        let behavior = if writes {
            rusqlite::TransactionBehavior::Immediate
        } else {
            rusqlite::TransactionBehavior::Deferred
        };
        let transaction = open.connection.transaction_with_behavior(behavior)?;
        let (version, known) = (schema::version(&transaction)?, schema::VERSION);
        if version > known {
            return Err(self
                .error(format_args!(
                    "has format {version}, newer than this version's {known}. Upgrade drift-witness"
                ))
                .into());
        }
        let done = work(&transaction)?;
        transaction.commit()?;
        Ok(Some(done))
    }

    pub fn explain(&self, error: StoreError) -> Error {
        let damaged = |why: &dyn Display| {
            self.error(format_args!(
                "is damaged ({why}). Restore it, or move it away to start afresh"
            ))
        };
        match error {
            StoreError::Other(error) => error,
            StoreError::Damaged(why) => damaged(&why),
            StoreError::Sql(error) => match error.sqlite_error_code() {
                Some(ErrorCode::DatabaseBusy) if let Err(cancelled) = cancel::check() => cancelled,
                Some(ErrorCode::DatabaseBusy) => self
                    .error("has been kept busy by another process for half a minute")
                    .with_kind(ErrorKind::TimedOut),
                Some(ErrorCode::ReadOnly) => self.error(format_args!("is read-only. {SET_STATE}")),
                Some(ErrorCode::CannotOpen) => self.error(format_args!(
                    "cannot be used: {error}. If it is read-only here: {SET_STATE}"
                )),
                Some(ErrorCode::DiskFull) => self.error("cannot grow: the disk is full"),
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) | None => {
                    damaged(&error)
                }
                Some(_) => self.error(format_args!("cannot be used: {error}")),
            }
            .with_source(error),
        }
    }

    fn error(&self, problem: impl Display) -> Error {
        Error::new(ErrorKind::Store, format_args!("the store {} {problem}", self.path.display()))
            .about(&self.path)
    }
}

/// Adds what to set to an error that says that the state folder cannot be written.
pub(crate) fn unwritable(error: Error) -> Error {
    use std::io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
    match error.kind() {
        ErrorKind::Io(PermissionDenied | ReadOnlyFilesystem) => Error::new(
            ErrorKind::Store,
            format_args!("nothing can be recorded in {error}. {SET_STATE}"),
        )
        .with_source(error),
        _ => error,
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let mut connection = Connection::open_with_flags(
        path,
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    // SQLite's own pauses grow to 100 ms, and then newcomers starve whoever has waited longest.
    connection.busy_handler(Some(|tries| {
        std::thread::sleep(Duration::from_micros(fastrand::u64(100..=2000)));
        tries < 30_000 && cancel::check().is_ok()
    }))?;
    // A check reads each page once, and memory that is reused need not be faulted in.
    connection.execute_batch("PRAGMA cache_size = 16")?;
    Ok(connection)
}
