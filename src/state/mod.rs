//! All of Tarn's state, in one SQLite database that several processes share.
//! A write is on disk when it returns. Nothing is cached, so every process sees the others' commits.

mod checksum;
mod dir;
mod values;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OptionalExtension, Params, Row, Transaction, TransactionBehavior};
use rusqlite_migration::{M, Migrations};

pub use checksum::{checksum, damaged, open_part, part_name};
pub use dir::{DataDir, Lock, Staging, sync_folder};
pub(crate) use values::stored_by_name;
pub use values::{Json, Timestamp, json, random_id};

use crate::error::{Code, Error, Result};

const MIGRATIONS: &[M] = &[
    M::up(include_str!("migrations/001_initial.sql")),
    M::up(concat!(
        include_str!("migrations/002/flows.sql"),
        include_str!("migrations/002/stores.sql"),
        include_str!("migrations/002/apps.sql"),
        include_str!("migrations/002/assistant.sql"),
    )),
];

/// The version of the data directory's format: the number of migrations that made it.
pub const FORMAT_VERSION: usize = MIGRATIONS.len();

pub const DATABASE: &str = "tarn.db";
/// Holds a backup while a restore swaps it in.
pub const RESTORING: &str = "restoring";
const LONG_LOG: u64 = 256 << 10;
const IDLE_READERS: usize = 8;

#[derive(Clone)]
pub struct State {
    pub dir: DataDir,
    connections: Arc<Connections>,
}

struct Connections {
    path: PathBuf,
    writer: Mutex<Connection>,
    readers: Mutex<Vec<Connection>>,
}

impl State {
    pub fn open(root: &Path) -> Result<Self> {
        Self::open_with(root, MIGRATIONS).map_err(|error| error.context(root.display()))
    }

    fn open_with(root: &Path, migrations: &[M]) -> Result<Self> {
        refuse_foreign(root, migrations.len())?;
        let dir = DataDir::create(root)?;
        let path = dir.root().join(DATABASE);
        let _alone = dir.lock("migrate")?;
        let mut writer = connect(&path)?;
        writer.pragma_update(None, "journal_mode", "wal")?;
        let found: usize = writer.pragma_query_value(None, "user_version", |row| row.get(0))?;
        if (1..migrations.len()).contains(&found) {
            keep_before_migrating(&dir, &writer, found)?;
        }
        Migrations::from_slice(migrations).to_latest(&mut writer).map_err(|error| match error {
            rusqlite_migration::Error::RusqliteError { err, .. } => Error::from(err),
            other => Error::internal(other),
        })?;
        let connections = Connections { path, writer: writer.into(), readers: Mutex::default() };
        Ok(Self { dir, connections: Arc::new(connections) })
    }

    /// Reads from one snapshot.
    pub fn read<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let idle = self.connections.readers.lock().pop();
        let mut reader = idle.map_or_else(|| connect(&self.connections.path), Ok)?;
        let result = work(&*reader.transaction()?);
        let mut readers = self.connections.readers.lock();
        if readers.len() < IDLE_READERS {
            readers.push(reader);
        }
        result
    }

    /// Empties a long write-ahead log, which each new process would have to read. It waits for nobody.
    pub fn tidy(&self) -> Result<()> {
        if self.dir.root().join(format!("{DATABASE}-wal")).metadata().is_ok_and(|log| log.len() > LONG_LOG) {
            let connection = connect(&self.connections.path)?;
            connection.busy_timeout(Duration::ZERO)?;
            connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
        }
        Ok(())
    }

    /// As it is at one moment, whatever is being written. The file must not exist.
    pub fn copy_to(&self, path: &Path) -> Result<()> {
        copy(&connect(&self.connections.path)?, path)
    }

    /// Commits all of `work`, or none of it.
    pub fn write<T>(&self, work: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        let mut writer = self.connections.writer.lock();
        let transaction = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let value = work(&transaction)?;
        transaction.commit()?;
        Ok(value)
    }
}

fn copy(db: &Connection, to: &Path) -> Result<()> {
    db.execute("VACUUM INTO ?", [to.to_string_lossy()])?;
    Ok(std::fs::File::open(to)?.sync_all()?)
}

/// The older release can go on from this copy, since a migration leaves the parts as they are.
fn keep_before_migrating(dir: &DataDir, db: &Connection, format: usize) -> Result<()> {
    dir.try_lock("server")?.ok_or_else(|| {
        Error::new(
            Code::Conflict,
            "An older Tarn is serving this data, which this one would have to convert.",
        )
        .with_hint("Stop it first.")
    })?;
    let staging = dir.staging()?;
    copy(db, &staging.path().join(DATABASE))?;
    std::fs::rename(staging.path().join(DATABASE), dir.root().join(format!("tarn.format-{format}.db")))?;
    sync_folder(dir.root())
}

fn connect(path: &Path) -> Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(30))?;
    connection.set_prepared_statement_cache_capacity(64);
    connection
        .execute_batch("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY")?;
    Ok(connection)
}

/// Looks without changing anything, before any folder is made or any mode is set.
fn refuse_foreign(root: &Path, known: usize) -> Result<()> {
    if root.join(RESTORING).exists() {
        return Err(Error::new(Code::DamagedData, "A restore was cut off here.")
            .with_hint("Run `tarn restore FILE --overwrite` again."));
    }
    let path = root.join(DATABASE);
    let mut found = 0;
    if path.exists() {
        let has_log = root.join(format!("{DATABASE}-wal")).exists();
        let connection = Connection::open(&path)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log)?;
        found = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    }
    if found > known {
        let message =
            format!("This data was written by a newer Tarn (format {found}; this one reads up to {known}).");
        return Err(
            Error::new(Code::NewerData, message).with_hint("Nothing was changed. Run the newer Tarn.")
        );
    }
    // Starting afresh would let clean-up take every part for a leftover.
    if found == 0 && root.join("parts").read_dir().is_ok_and(|mut parts| parts.next().is_some()) {
        let message =
            format!("There are stored tables here, but {DATABASE}, which lists them, is missing or empty.");
        return Err(
            Error::new(Code::DamagedData, message).with_hint("Put it back, or use another data directory.")
        );
    }
    Ok(())
}

/// Cached statements, with Tarn's error type.
pub trait Sql {
    fn run(&self, sql: &str, params: impl Params) -> Result<usize>;
    fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        map: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>>;
    fn find<T>(
        &self,
        sql: &str,
        params: impl Params,
        map: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>>;

    /// The first column of every row.
    fn column<T: rusqlite::types::FromSql>(&self, sql: &str, params: impl Params) -> Result<Vec<T>> {
        self.all(sql, params, |row| row.get(0))
    }

    /// The first column of a row that must exist.
    fn value<T: rusqlite::types::FromSql>(&self, sql: &str, params: impl Params) -> Result<T> {
        self.find(sql, params, |row| row.get(0))?.ok_or_else(|| rusqlite::Error::QueryReturnedNoRows.into())
    }

    fn exists(&self, sql: &str, params: impl Params) -> Result<bool> {
        Ok(self.find(sql, params, |_| Ok(()))?.is_some())
    }
}

impl Sql for Connection {
    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.prepare_cached(sql)?.execute(params)?)
    }

    fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        map: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self.prepare_cached(sql)?.query_map(params, map)?.collect::<rusqlite::Result<_>>()?)
    }

    fn find<T>(
        &self,
        sql: &str,
        params: impl Params,
        map: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.prepare_cached(sql)?.query_row(params, map).optional()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_migration_leaves_the_old_format() {
        let root = tempfile::tempdir().unwrap();
        State::open(root.path()).unwrap();
        let later = [MIGRATIONS, &[M::up("CREATE TABLE fine (x)"), M::up("CREATE TABLE users (x)")]].concat();
        assert!(State::open_with(root.path(), &later).is_err());

        let state = State::open(root.path()).unwrap();
        assert!(!state.read(|db| db.exists("SELECT 1 FROM sqlite_master WHERE name = 'fine'", [])).unwrap());
    }

    #[test]
    fn the_sweep_takes_only_unlocked_folders() {
        let root = tempfile::tempdir().unwrap();
        let dir = State::open(root.path()).unwrap().dir;
        let (held, left) = (dir.staging().unwrap(), root.path().join("staging/left"));
        std::fs::create_dir(&left).unwrap();
        dir.sweep_staging().unwrap();
        assert!(held.path().exists());
        assert!(!left.exists());
    }
}
