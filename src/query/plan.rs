//! Tells a page whether its own engine can run a statement, and hands it the files for that. The check,
//! the names and the rights are the server's, whichever engine runs it.

use std::collections::BTreeMap;
use std::fs::File;
use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use super::{Meaning, Queries};
use crate::actor::Actor;
use crate::audit::Entry;
use crate::catalog::Scope;
use crate::datasets::Dataset;
use crate::engine::{Statement, Storage};
use crate::error::{Code, Error, Result};
use crate::ingest::Column;
use crate::progress::Progress;

/// Why only the server can run a statement now.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ServerReason {
    /// It uses JSON, the clock, time zones or collations.
    NeedsExtensions,
    /// It may combine decimals of several scales, which only the server does without rounding.
    Decimals,
    /// It lists tables, or asks for a plan.
    AboutTheServer,
    /// Its tables together exceed `browser.max_table_size`.
    TooLarge,
    /// It reads a linked table.
    Linked,
    /// A table's file is still being built.
    NotReady,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = QueryPlan)]
pub struct Plan {
    /// Null if the browser's engine can run it.
    #[schema(required)]
    pub server_only: Option<ServerReason>,
    /// The statement without the comments and semicolons around it, for use as a subquery. Null for EXPLAIN.
    #[schema(required)]
    pub body: Option<String>,
    pub tables: Vec<PlannedTable>,
    /// What result columns mean, by their name in lower case, where that is certain.
    pub meanings: BTreeMap<String, Meaning>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct PlannedTable {
    /// The parts of the name as the SQL spells it, in lower case: where the view goes.
    pub path: Vec<String>,
    pub dataset_id: i64,
    pub name: String,
    pub version: u32,
    /// Equal keys mean equal files.
    pub key: String,
    pub restricted: bool,
}

impl Queries {
    /// With `for_browser`, the page will run it there if it can, and that is recorded here.
    pub fn plan(
        &self,
        actor: &Actor,
        sql: &str,
        for_browser: bool,
        progress: &Arc<Progress>,
    ) -> Result<Plan> {
        let statement = self.engine.check(sql)?;
        let scope = self.catalog.resolve(actor, &statement)?;
        let columns = self
            .state
            .read(|db| {
                scope.tables.iter().map(|table| table.reading.columns(db)).collect::<Result<Vec<_>>>()
            })?
            .concat();
        let server_only = self.server_only(&statement, &scope, &columns, progress)?;
        if for_browser && server_only.is_none() {
            self.audit.note(Entry::new(actor, "query.browser", super::tables_read(&scope.tables), sql))?;
        }
        let known = columns.iter().map(|column| (column.name.clone(), Meaning::of(column)));
        let tables = scope.tables.into_iter().map(|table| PlannedTable {
            path: table.path,
            dataset_id: table.reading.table_id,
            name: table.name,
            version: table.reading.number,
            restricted: table.reading.is_restricted(),
            key: table.reading.key,
        });
        Ok(Plan {
            server_only,
            body: (!statement.is_explain()).then(|| statement.body().to_owned()),
            tables: tables.collect(),
            meanings: Meaning::of_result(&statement, known),
        })
    }

    fn server_only(
        &self,
        statement: &Statement,
        scope: &Scope,
        columns: &[Column],
        progress: &Arc<Progress>,
    ) -> Result<Option<ServerReason>> {
        let limit = self.config.browser.max_table_size.as_u64();
        if statement.is_explain() || statement.reads_catalog {
            return Ok(Some(ServerReason::AboutTheServer));
        }
        if scope.tables.iter().any(|table| table.reading.link.is_some()) {
            return Ok(Some(ServerReason::Linked));
        }
        if statement.needs_extensions()
            || columns
                .iter()
                .any(|column| ["TIME ZONE", "JSON"].iter().any(|part| column.sql_type.contains(part)))
        {
            return Ok(Some(ServerReason::NeedsExtensions));
        }
        let has_decimals = columns.iter().any(|column| column.sql_type.contains("DECIMAL"))
            || statement.functions.iter().any(|name| name == "sum");
        if has_decimals && statement.combines_types() {
            return Ok(Some(ServerReason::Decimals));
        }
        let mut size = 0;
        for table in &scope.tables {
            size += match self.datasets.source(&table.reading, progress)?.storage {
                Storage::Copy(path) => path.metadata().map_or(0, |file| file.len()),
                _ if table.reading.stored_bytes() > limit => return Ok(Some(ServerReason::TooLarge)),
                _ => return Ok(Some(ServerReason::NotReady)),
            };
        }
        Ok((size > limit || limit == 0).then_some(ServerReason::TooLarge))
    }

    /// The DuckDB file that a plan named, if it is still what this actor may read of that version.
    pub fn table_file(
        &self,
        actor: &Actor,
        id: i64,
        version: u32,
        key: &str,
        progress: &Arc<Progress>,
    ) -> Result<File> {
        let (name, reading) = self.state.read_as(actor, |db, rights| {
            let dataset = Dataset::load(db, rights, id)?;
            Ok((dataset.name.clone(), self.datasets.reading(db, actor, &dataset.standing, id, version)?))
        })?;
        let stale = || {
            Error::new(Code::Conflict, "That file is not available.")
                .with_hint("Plan the query again, or run it on the server.")
        };
        let Storage::Copy(path) = self.datasets.source(&reading, progress)?.storage else {
            return Err(stale());
        };
        let file = File::open(path).map_err(|_| stale())?;
        if reading.key != key || file.metadata()?.len() > self.config.browser.max_table_size.as_u64() {
            return Err(stale());
        }
        self.audit.note(Entry::new(actor, "query.file", format!("{name}@{version}"), "")).map(|()| file)
    }
}
