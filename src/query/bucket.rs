//! Runs SQL on a bucket or a server folder: Tarn's own SQL in the sandbox, over that source's tables alone.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;

use super::output::{Extent, Output, sql_type};
use super::{Direct, Queries, Query};
use crate::actor::Actor;
use crate::audit::Entry;
use crate::connectors::Family;
use crate::connectors::sql::ListedColumn;
use crate::engine::{Session, Statement, Storage};
use crate::error::{Code, Error, Result};
use crate::progress::Progress;

impl Queries {
    /// The connection's id, if it is one that the actor may use and whose tables a crawl finds.
    pub(super) fn store_named(&self, actor: &Actor, name: &str) -> Option<(i64, Family)> {
        let connection = self.connections.named(actor, name).ok()?;
        connection.family.is_crawled().then_some((connection.id, connection.family))
    }

    /// The audit log gets it whether or not it was allowed.
    fn on_store<T>(
        &self,
        actor: &Actor,
        action: &str,
        (id, family): (i64, Family),
        direct: &Direct,
        progress: &Arc<Progress>,
        work: impl FnOnce(&Session, &Statement) -> Result<T>,
    ) -> Result<T> {
        let checked = match family {
            Family::Catalog => Err(Error::invalid(format!(
                "{} only describes tables, so they cannot be queried here.",
                direct.connection
            ))
            .with_hint("Query them through a Trino or Databricks connection.")),
            _ if !direct.params.is_empty() => {
                Err(Error::invalid("Only a query on a database takes `params`."))
            }
            _ => self.engine.check(direct.sql),
        };
        let entry = Entry::new(actor, action, format!("connection {:.60}", direct.connection), direct.sql);
        self.audit.note(Entry { failed: checked.is_err(), ..entry })?;
        let statement = checked?;
        let _listed = self.running.add(actor, direct.sql, Some(direct.connection), progress);
        let bindings = self.buckets.bind(actor, actor, id, &statement, progress)?;
        // Hot copies keep their buffers in an instance for all who may use the source. Files are one query's own.
        let is_hot = !statement.reads_catalog
            && bindings.iter().all(|binding| matches!(binding.source.storage, Storage::Copy(_)));
        let rights = is_hot.then(|| format!("store {id}"));
        let result = self
            .engine
            .sandbox(rights.as_deref(), &bindings, progress)
            .and_then(|session| work(&session, &statement));
        result.map_err(|error| match error.code {
            Code::DamagedData => {
                bindings.iter().for_each(|binding| self.engine.discard_hot_copy(&binding.source.key));
                error.with_hint("Its hot copies were discarded. Run the query again.")
            }
            _ => error,
        })
    }

    pub(super) fn run_on_store(
        &self,
        actor: &Actor,
        store: (i64, Family),
        direct: &Direct,
        query: &Query,
        progress: &Arc<Progress>,
        out: Output,
    ) -> Result<Extent> {
        let action = if query.limit.is_some() { "query.run" } else { "query.export" };
        self.on_store(actor, action, store, direct, progress, |session, statement| {
            self.encode(session, statement, query, progress, &mut Some(out))
        })
    }

    pub(super) fn count_on_store(
        &self,
        actor: &Actor,
        store: (i64, Family),
        direct: &Direct,
        progress: &Arc<Progress>,
    ) -> Result<u64> {
        self.on_store(actor, "query.count", store, direct, progress, |session, statement| {
            let count = session.run_within("SELECT count(*) FROM", statement, "")?.collect()?;
            Ok(count.column(0).as_primitive::<Int64Type>().value(0) as u64)
        })
    }

    pub(super) fn describe_on_store(
        &self,
        actor: &Actor,
        store: (i64, Family),
        direct: &Direct,
        progress: &Arc<Progress>,
    ) -> Result<Vec<ListedColumn>> {
        self.on_store(actor, "query.describe", store, direct, progress, |session, statement| {
            let schema = session.run(statement)?.schema().clone();
            Ok(schema
                .fields()
                .iter()
                .map(|field| ListedColumn { name: field.name().clone(), r#type: sql_type(field).to_owned() })
                .collect())
        })
    }
}
