//! Every table under its name, whatever its origin: finding it, describing it and filing it.

mod describe;
mod folders;
mod glossary;
mod names;
mod pinned;
mod search;

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

pub use describe::{ColumnChange, ColumnNote, TableChange, rename as rename_table};
pub use folders::Folder;
pub use glossary::{Term, TermText};
pub use names::{Resolved, Scope};
pub use pinned::{Inputs, Pinned, table_named};
pub use search::{Search, SearchResult};

use crate::access::ObjectRef;
use crate::actor::Actor;
use crate::datasets::{Dataset, Datasets};
use crate::engine::Engine;
use crate::error::Result;
use crate::ingest::ColumnType;
use crate::lineage::{self, Graph};
use crate::state::State;

pub struct Catalog {
    state: State,
    engine: Arc<Engine>,
    datasets: Arc<Datasets>,
}

/// What an editor needs to know of a table.
#[derive(Debug, Serialize, ToSchema)]
pub struct TableSchema {
    pub id: i64,
    pub name: String,
    pub sql_name: String,
    /// Null under a row filter.
    #[schema(required)]
    pub rows: Option<u64>,
    pub columns: Vec<SchemaColumn>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct SchemaColumn {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: ColumnType,
    pub sql_type: String,
}

impl Catalog {
    pub fn new(state: State, engine: Arc<Engine>, datasets: Arc<Datasets>) -> Arc<Self> {
        Arc::new(Self { state, engine, datasets })
    }

    pub fn schema(&self, actor: &Actor) -> Result<Vec<TableSchema>> {
        let tables = self.state.read_as(actor, Dataset::all)?.into_iter().map(
            |Dataset { summary, columns, .. }| {
                let columns = columns.into_iter().map(|column| SchemaColumn {
                    name: column.name,
                    kind: column.kind,
                    sql_type: column.sql_type,
                });
                TableSchema {
                    id: summary.id,
                    name: summary.name,
                    sql_name: summary.sql_name,
                    rows: summary.rows,
                    columns: columns.collect(),
                }
            },
        );
        Ok(tables.collect())
    }

    pub fn lineage(&self, actor: &Actor, object: ObjectRef) -> Result<Graph> {
        self.state.read_as(actor, |db, rights| lineage::graph(db, rights, object))
    }
}
