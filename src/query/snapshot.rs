//! The first rows of a live table, kept for a while, so that a flow can be designed without asking the
//! source at each keystroke. Nothing that is stored or scheduled reads one.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::inputs::Inputs;
use super::{Queries, Stored};
use crate::actor::Actor;
use crate::catalog::Resolved;
use crate::connections::Ready;
use crate::connectors::sql::{Query, RemoteColumn};
use crate::connectors::{Opened, Wait};
use crate::datasets::{Spool, Upstream, columns_for, schema_for};
use crate::engine::{Binding, sql};
use crate::error::{Code, Error, Result};
use crate::ingest::Column;
use crate::progress::Progress;
use crate::state::{Staging, Timestamp};

const ROWS: u64 = 10_000;
const KEPT_FOR: Duration = Duration::from_secs(10 * 60);
const MOST_KEPT: usize = 64;

/// By the key of the table's version.
pub type Snapshots = Mutex<HashMap<String, Arc<Snapshot>>>;

pub struct Snapshot {
    pub shape: Shape,
    pub rows: u64,
    pub truncated: bool,
    pub taken_at: Timestamp,
    stored: Stored,
    _files: Staging,
}

/// A table's columns as they are now, whatever the catalog last saw.
#[derive(Clone)]
pub struct Shape {
    pub columns: Vec<Column>,
    pub database: Option<Database>,
}

/// Where a linked table is.
#[derive(Clone)]
pub struct Database {
    pub connection: String,
    pub kind: &'static str,
    pub link: Upstream,
    pub columns: Vec<RemoteColumn>,
}

fn database(ready: &Ready, link: &Upstream, columns: Vec<RemoteColumn>) -> Option<Database> {
    Some(Database { connection: ready.name.into(), kind: ready.connector.kind, link: link.clone(), columns })
}

impl Queries {
    /// With the right that the table's owner has to its connection.
    pub fn at_source<T>(
        &self,
        actor: &Actor,
        table: &Resolved,
        progress: &Progress,
        work: impl FnOnce(&Ready, &Upstream) -> Result<T>,
    ) -> Result<T> {
        let link = table.reading.link.as_ref().ok_or_else(|| Error::internal("the table is not linked"))?;
        let owner = self.datasets.owner_of(table.reading.table_id)?;
        let done =
            self.connections.with_any(&owner, actor, link.connection_id, progress, |ready| work(ready, link));
        done.map_err(|error| super::linked::about_link(error).context(&table.name))
    }

    pub fn shape(&self, actor: &Actor, table: &Resolved, progress: &Arc<Progress>) -> Result<Shape> {
        let known = self.state.read(|db| table.reading.columns(db))?;
        if table.reading.link.is_none() {
            return Ok(Shape { columns: known, database: None });
        }
        let described = self.at_source(actor, table, progress, |ready, link| {
            let Opened::Database(dialect, source) = &**ready.opened else { return Ok(None) };
            let remote = source.describe(
                &Query::new(format!("SELECT * FROM {}", dialect.table(&link.table))),
                self.wait(progress),
            )?;
            let labels = || remote.iter().map(|column| column.name.as_str());
            let columns = columns_for(
                &schema_for(labels(), remote.iter().map(|column| column.kind.expected_type())),
                labels(),
                &known,
            );
            Ok(Some(Shape { columns, database: database(ready, link, remote) }))
        })?;
        described.map_or_else(|| Ok(self.first_rows(actor, table, 0, progress)?.shape), Ok)
    }

    pub fn snapshot(
        &self,
        actor: &Actor,
        table: &Resolved,
        progress: &Arc<Progress>,
    ) -> Result<Arc<Snapshot>> {
        let mut kept = self.snapshots.lock();
        kept.retain(|_, snapshot| snapshot.taken_at > Timestamp::ago(KEPT_FOR));
        if let Some(snapshot) = kept.get(&table.reading.key).cloned() {
            drop(kept);
            return self.at_source(actor, table, progress, |_, _| Ok(snapshot));
        }
        drop(kept);
        let snapshot = Arc::new(self.first_rows(actor, table, ROWS, progress)?);
        let mut kept = self.snapshots.lock();
        if kept.len() >= MOST_KEPT {
            kept.clear();
        }
        kept.insert(table.reading.key.clone(), snapshot.clone());
        Ok(snapshot)
    }

    /// Stored tables whole, and live ones from their snapshots.
    pub fn sampled_inputs(
        &self,
        actor: &Actor,
        tables: &[Resolved],
        progress: &Arc<Progress>,
    ) -> Result<Inputs> {
        let mut inputs = self.stored_inputs(tables, progress)?;
        for table in tables.iter().filter(|table| table.reading.link.is_some()) {
            let snapshot = self.snapshot(actor, table, progress)?;
            inputs.bindings.push(Binding { name: table.path.clone(), source: snapshot.stored.source() });
            inputs.snapshots.push(snapshot);
        }
        Ok(inputs)
    }

    fn first_rows(
        &self,
        actor: &Actor,
        table: &Resolved,
        most: u64,
        progress: &Arc<Progress>,
    ) -> Result<Snapshot> {
        let (files, like, taken_at) =
            (self.state.dir.staging()?, self.state.read(|db| table.reading.columns(db))?, Timestamp::now());
        let spooled = self.at_source(actor, table, progress, |ready, link| {
            let Opened::Database(dialect, source) = &**ready.opened else { return Ok(None) };
            let read = |limit: String| {
                let spool = Spool {
                    like: &like,
                    most_rows: Some(most),
                    ..Spool::new(files.path(), Wait::new(progress, Some(self.config.query.timeout)))
                };
                spool.read(
                    &**source,
                    &Query::new(format!("SELECT * FROM {}{limit}", dialect.table(&link.table))),
                )
            };
            // Not every database knows LIMIT, and the spool stops in any case.
            let spooled = read(format!(" LIMIT {}", most + 1)).or_else(|error| {
                if error.code == Code::QueryFailed { read(String::new()) } else { Err(error) }
            })?;
            let (truncated, database) =
                (spooled.settled.truncated, database(ready, link, spooled.settled.columns.clone()));
            Ok(Some((Stored::from(spooled), truncated, database)))
        })?;
        let (stored, truncated, database) = match spooled {
            Some(spooled) => spooled,
            None => {
                let statement = self
                    .engine
                    .check(&format!("FROM {} LIMIT {most}", sql::table_name(&table.path.join("."))))?;
                let inputs = self.inputs(actor, std::slice::from_ref(table), &statement, progress)?;
                let stored = Stored::write(
                    &self.engine.sandbox(None, &inputs.bindings, progress)?,
                    &statement,
                    &like,
                    files.path(),
                    progress,
                )?;
                let truncated = stored.rows() == most;
                (stored, truncated, None)
            }
        };
        Ok(Snapshot {
            shape: Shape { columns: stored.columns.clone(), database },
            rows: stored.rows(),
            truncated,
            taken_at,
            stored,
            _files: files,
        })
    }
}
