//! Runs users' SQL: check it, resolve its names, run it in the sandbox, encode the result.

mod bucket;
mod diff;
mod direct;
mod inputs;
mod linked;
mod meaning;
pub mod output;
mod plan;
mod portable;
mod running;
mod snapshot;
mod stored;

use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;

pub use diff::{Diff, DiffRequest};
pub use direct::Direct;
pub use inputs::Inputs;
pub use meaning::Meaning;
pub use plan::Plan;
pub use running::{Running, RunningQuery};
pub use snapshot::{Shape, Snapshot, Snapshots};
pub use stored::{Stored, stored_type};

use self::output::{Extent, Format, Output};
use self::portable::Portable;
use crate::actor::Actor;
use crate::audit::{Audit, Entry};
use crate::buckets::Buckets;
use crate::catalog::{Catalog, Resolved};
use crate::config::Config;
use crate::connections::Connections;
use crate::connectors::sql::Param;
use crate::datasets::Datasets;
use crate::engine::{Binding, Engine, Session, Statement, Storage};
use crate::error::{Code, Error, Result};
use crate::progress::Progress;
use crate::state::State;

/// The least time spent reading past a cap before the rows are counted by a second query instead.
const DRAIN_AT_LEAST: Duration = Duration::from_millis(5);

pub struct Queries {
    pub config: Arc<Config>,
    pub state: State,
    pub audit: Arc<Audit>,
    pub engine: Arc<Engine>,
    pub datasets: Arc<Datasets>,
    pub catalog: Arc<Catalog>,
    pub connections: Arc<Connections>,
    pub buckets: Arc<Buckets>,
    pub snapshots: Snapshots,
    pub running: Running,
}

pub struct Query<'a> {
    pub sql: &'a str,
    pub format: Format,
    /// Without one, every row is written.
    pub limit: Option<u64>,
    /// The database whose own SQL it is, and the values of its placeholders.
    pub connection: Option<&'a str>,
    pub params: &'a [Param],
    /// Reads live tables from their snapshots, for designing a flow.
    pub snapshot: bool,
}

impl<'a> Query<'a> {
    /// Every row, from Tarn's own tables.
    pub fn all(sql: &'a str, format: Format) -> Self {
        Self { sql, format, limit: None, connection: None, params: &[], snapshot: false }
    }
}

impl Queries {
    /// The cap for a displayed result, given the one that was asked for.
    pub fn limit(&self, asked: Option<u64>) -> Result<u64> {
        let (default, most) = (self.config.query.default_rows, self.config.query.max_rows);
        match asked {
            Some(limit) if limit > most => {
                Err(Error::new(Code::LimitExceeded, format!("`limit` is at most {most}."))
                    .with_hint("Export the result to get every row."))
            }
            _ => Ok(asked.unwrap_or(default.min(most))),
        }
    }

    /// After an error, whatever was written to `out` is incomplete.
    pub fn run(&self, actor: &Actor, query: &Query, progress: &Arc<Progress>, out: Output) -> Result<Extent> {
        if let Some(connection) = query.connection {
            return self.run_direct(
                actor,
                &Direct { connection, sql: query.sql, params: query.params },
                query,
                progress,
                out,
            );
        }
        if !query.params.is_empty() {
            return Err(Error::invalid("Only a query on a connection takes `params`."));
        }
        let (mut out, action) = (Some(out), if query.limit.is_some() { "query.run" } else { "query.export" });
        self.in_sandbox_with(actor, action, query.sql, query.snapshot, progress, |session, statement| {
            self.encode(session, statement, query, progress, &mut out)
        })
    }

    /// The way in for all SQL that runs on someone's behalf. The audit log gets it under `action`,
    /// whether or not it was allowed.
    pub fn in_sandbox<T>(
        &self,
        actor: &Actor,
        action: &str,
        sql: &str,
        progress: &Arc<Progress>,
        work: impl FnMut(&Session, &Statement) -> Result<T>,
    ) -> Result<T> {
        self.in_sandbox_with(actor, action, sql, false, progress, work)
    }

    pub fn in_sandbox_with<T>(
        &self,
        actor: &Actor,
        action: &str,
        sql: &str,
        snapshot: bool,
        progress: &Arc<Progress>,
        mut work: impl FnMut(&Session, &Statement) -> Result<T>,
    ) -> Result<T> {
        let prepared = self
            .engine
            .check(sql)
            .and_then(|statement| Ok((self.catalog.resolve(actor, &statement)?, statement)));
        let tables = prepared.as_ref().map(|(scope, _)| tables_read(&scope.tables)).unwrap_or_default();
        // Before it runs, so that no row leaves without its entry.
        self.audit.note(Entry { failed: prepared.is_err(), ..Entry::new(actor, action, tables, sql) })?;
        let (scope, statement) = prepared?;
        let _listed = self.running.add(actor, sql, None, progress);

        if snapshot {
            let inputs = self.sampled_inputs(actor, &scope.tables, progress)?;
            return work(&self.engine.sandbox(None, &inputs.bindings, progress)?, &statement);
        }
        let fetched = self.fetch_links(actor, &scope, &statement, progress)?;
        // A shared instance would also list the views that other queries left in it.
        let rights = Some(scope.rights.as_str()).filter(|_| !statement.reads_catalog && fetched.is_none());
        let bind = || -> Result<Vec<_>> {
            let named = |table: &Resolved| {
                Ok(Binding {
                    name: table.path.clone(),
                    source: self.datasets.source(&table.reading, progress)?,
                })
            };
            let ready = scope.listed.iter().chain(fetched.iter().flat_map(|fetched| &fetched.bindings));
            let stored = scope.tables.iter().filter(|table| table.reading.link.is_none());
            stored.map(named).chain(ready.cloned().map(Ok)).collect()
        };
        let mut attempt =
            |bindings: &[Binding]| work(&self.engine.sandbox(rights, bindings, progress)?, &statement);
        let bindings = bind()?;
        let mut copies =
            bindings.iter().filter(|binding| matches!(binding.source.storage, Storage::Copy(_))).peekable();
        match attempt(&bindings) {
            Err(error) if error.code == Code::DamagedData && copies.peek().is_some() => {
                tracing::warn!("Discarding hot copies: {error}");
                copies.for_each(|binding| self.datasets.discard_hot_copy(&binding.source.key));
                attempt(&bind()?)
            }
            result => result,
        }
    }

    /// Encodes SQL whose tables the caller has already put in the session.
    pub fn write(
        &self,
        session: &Session,
        sql: &str,
        format: Format,
        limit: Option<u64>,
        progress: &Progress,
        out: &mut Option<Output>,
    ) -> Result<Extent> {
        self.encode(
            session,
            &self.engine.check(sql)?,
            &Query { limit, ..Query::all(sql, format) },
            progress,
            out,
        )
    }

    /// Takes `out` only when there is something to write, so that an earlier failure can be retried.
    fn encode(
        &self,
        session: &Session,
        statement: &Statement,
        query: &Query,
        progress: &Progress,
        out: &mut Option<Output>,
    ) -> Result<Extent> {
        let started = Instant::now();
        let mut rows = Portable::start(session, statement)?;
        let mut next = rows.next_batch()?;
        let retry = || {
            Error::new(Code::DamagedData, "A damaged cache file was discarded.")
                .with_hint("Run the query again.")
        };
        let out = out.take().ok_or_else(retry)?;
        let mut encoder = output::encoder(
            query.format,
            &output::with_notes(&rows.schema, progress),
            self.config.time_zone,
            session.folder(),
            out,
        )?;

        let mut room = query.limit.unwrap_or(u64::MAX);
        let mut space = query.limit.map_or(u64::MAX, |_| self.config.query.max_result_size.as_u64());
        let (mut seen, mut written, mut give_up) = (0, 0, None);
        while let Some(batch) = next {
            let size = batch.num_rows() as u64;
            let shown = if space > 0 { size.min(room) } else { 0 };
            if shown > 0 {
                encoder.write(&batch.slice(0, shown as usize))?;
                space = space.saturating_sub(batch.get_array_memory_size() as u64);
            }
            (seen, written, room) = (seen + size, written + shown, room - shown);
            progress.advance(size)?;
            // Reading on costs at most as long again as the query has taken; counting is quicker past that.
            if seen > written
                && Instant::now()
                    > *give_up.get_or_insert_with(|| Instant::now() + started.elapsed().max(DRAIN_AT_LEAST))
            {
                drop(rows);
                let count = session.run_within("SELECT count(*) FROM", statement, "")?.collect()?;
                seen = seen.max(count.column(0).as_primitive::<Int64Type>().value(0) as u64);
                break;
            }
            next = rows.next_batch()?;
        }
        let extent = Extent { total_rows: Some(seen), truncated: seen > written };
        encoder.finish(extent).map(|()| extent)
    }
}

fn tables_read(tables: &[Resolved]) -> String {
    let names: Vec<_> =
        tables.iter().map(|table| format!("{}@{}", table.name, table.reading.number)).collect();
    names.join(", ")
}
