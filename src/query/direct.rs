//! Runs a database's own SQL on a connection.

use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema, UInt64Type};

use super::output::{self, Extent, Output};
use super::{Queries, Query};
use crate::actor::Actor;
use crate::audit::Entry;
use crate::connections::Remote;
use crate::connectors::Wait;
use crate::connectors::sql::{self, Collected, ListedColumn, Param, Settled};
use crate::datasets::Spool;
use crate::engine::SQL_TYPE_KEY;
use crate::error::{Code, Error, Result};
use crate::ingest::sql_type;
use crate::progress::Progress;

pub struct Direct<'a> {
    /// Its name.
    pub connection: &'a str,
    pub sql: &'a str,
    pub params: &'a [Param],
}

impl Queries {
    /// The way in for SQL on a connection. The audit log gets it whether or not it was allowed.
    fn on_connection<T>(
        &self,
        actor: &Actor,
        action: &str,
        direct: &Direct,
        progress: &Arc<Progress>,
        work: impl FnOnce(&Remote, sql::Query) -> Result<T>,
    ) -> Result<T> {
        let checked = self.engine.check_size(direct.sql).and_then(|()| {
            let connection = self.connections.named(actor, direct.connection)?;
            direct.params.iter().try_for_each(Param::check)?;
            Ok((connection.id, crate::connectors::find(&connection.kind)?.dialect()?.read_only(direct.sql)?))
        });
        let entry = Entry::new(actor, action, format!("connection {:.60}", direct.connection), direct.sql);
        self.audit.note(Entry { failed: checked.is_err(), ..entry })?;
        let (id, sql) = checked?;
        let _listed = self.running.add(actor, direct.sql, Some(direct.connection), progress);
        let query = sql::Query { params: direct.params.to_vec(), ..sql::Query::new(sql) };
        self.connections.with(actor, actor, id, progress, |remote| work(remote, query))
    }

    pub(super) fn wait<'a>(&self, progress: &'a Progress) -> Wait<'a> {
        Wait::new(progress, Some(self.config.query.timeout))
    }

    /// Nothing is written until the database has sent its last row.
    pub(super) fn run_direct(
        &self,
        actor: &Actor,
        direct: &Direct,
        query: &Query,
        progress: &Arc<Progress>,
        out: Output,
    ) -> Result<Extent> {
        if let Some(store) = self.store_named(actor, direct.connection) {
            return self.run_on_store(actor, store, direct, query, progress, out);
        }
        let files = self.state.dir.staging()?;
        let mut write = |settled: &Settled, batches: &mut dyn Iterator<Item = Result<Vec<RecordBatch>>>| {
            let fields = settled.columns.iter().zip(&settled.types).map(|(column, kind)| {
                Field::new(&column.name, kind.clone(), true)
                    .with_metadata([(SQL_TYPE_KEY.to_owned(), sql_type(kind))])
            });
            let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
            let mut encoder =
                output::encoder(query.format, &schema, self.config.time_zone, files.path(), out)?;
            for part in batches {
                progress.check()?;
                for batch in part?.iter().filter(|batch| batch.num_rows() > 0) {
                    encoder.write(&RecordBatch::try_new(schema.clone(), batch.columns().to_vec())?)?;
                }
            }
            let extent = Extent {
                total_rows: (!settled.truncated).then_some(settled.rows),
                truncated: settled.truncated,
            };
            encoder.finish(extent).map(|()| extent)
        };
        if query.limit.is_none() {
            let spool =
                Spool::new(files.path(), Wait::new(progress, Some(self.config.connections.import_timeout)));
            let spooled = self.on_connection(actor, "query.export", direct, progress, |remote, sql| {
                spool.read(remote.source, &sql)
            })?;
            return write(&spooled.settled, &mut spooled.batches());
        }
        let Collected { settled, batches } =
            self.on_connection(actor, "query.run", direct, progress, |remote, sql| {
                Collected::up_to(
                    remote.source,
                    &sql,
                    self.wait(progress),
                    query.limit,
                    self.config.query.max_result_size.as_u64(),
                )
            })?;
        write(&settled, &mut std::iter::once(Ok(batches)))
    }

    pub fn count(&self, actor: &Actor, direct: &Direct, progress: &Arc<Progress>) -> Result<u64> {
        if let Some(store) = self.store_named(actor, direct.connection) {
            return self.count_on_store(actor, store, direct, progress);
        }
        self.on_connection(actor, "query.count", direct, progress, |remote, query| {
            let sql =
                format!("SELECT {} AS n FROM {}", remote.dialect.count, remote.dialect.subquery(&query.sql));
            let counted = match Collected::all(
                remote.source,
                &sql::Query { sql, ..query.clone() },
                self.wait(progress),
            ) {
                // Not every statement can stand in brackets.
                Err(error) if error.code == Code::QueryFailed => {
                    return Ok(sql::Rows::read(
                        remote.source,
                        &query,
                        self.wait(progress),
                        None,
                        &mut |_| Ok(()),
                    )?
                    .rows);
                }
                counted => counted?.batches,
            };
            let count = counted
                .iter()
                .find(|batch| batch.num_rows() == 1)
                .ok_or_else(|| Error::internal("a count has no row"))?;
            Ok(arrow::compute::cast(count.column(0), &DataType::UInt64)?
                .as_primitive::<UInt64Type>()
                .value(0))
        })
    }

    pub fn describe(
        &self,
        actor: &Actor,
        direct: &Direct,
        progress: &Arc<Progress>,
    ) -> Result<Vec<ListedColumn>> {
        if let Some(store) = self.store_named(actor, direct.connection) {
            return self.describe_on_store(actor, store, direct, progress);
        }
        self.on_connection(actor, "query.describe", direct, progress, |remote, query| {
            let columns = remote.source.describe(&query, self.wait(progress))?.into_iter();
            Ok(columns.map(|column| ListedColumn { name: column.name, r#type: column.remote_type }).collect())
        })
    }
}
