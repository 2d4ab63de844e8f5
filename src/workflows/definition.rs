//! A workflow as it is saved, sent and written in TOML.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Parameter;
use crate::saved::is_default;

/// The name of the query in a workflow that stands for one statement.
pub const SOLE_QUERY: &str = "tarn_result";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Workflow {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    /// With `/` between nested ones. It only orders the list, and grants nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub folder: String,
    /// The connections that the editor offers, beside Tarn's own tables.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sources: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub parameters: Vec<Parameter>,
    /// In the order that they run.
    #[serde(default)]
    pub queries: Vec<Query>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = WorkflowQuery)]
pub struct Query {
    /// Tarn sets it. It outlives a rename, so that widgets can follow.
    #[serde(default, skip_serializing_if = "is_default")]
    pub id: Option<u32>,
    /// Later queries read it as a table of this name.
    pub name: String,
    /// When saving: the name that other queries still call it by. They are rewritten.
    #[serde(default, skip_serializing_if = "is_default")]
    pub renamed_from: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub folder: String,
    /// The database that it runs on, in its own dialect. Without one it runs on DuckDB.
    #[serde(default, skip_serializing_if = "is_default")]
    pub connection: Option<String>,
    /// The table that a run stores its result in.
    #[serde(default, skip_serializing_if = "is_default")]
    pub save_as: Option<String>,
    /// Short for one SQL cell without a name. Tarn answers with it wherever that is all there is.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sql: Option<String>,
    /// The last SQL cell is the result.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cells: Vec<Cell>,
}

/// Has either `sql` or `markdown`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = WorkflowCell)]
pub struct Cell {
    /// Later cells of the same query read it as a table of this name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub sql: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub markdown: Option<String>,
}

impl Query {
    /// Each SQL cell's place among all cells, its name and its text.
    pub fn sql_cells(&self) -> impl Iterator<Item = (usize, &str, &str)> {
        let cells = self
            .cells
            .iter()
            .enumerate()
            .filter_map(|(at, cell)| Some((at, cell.name.as_str(), cell.sql.as_deref()?)));
        self.sql.iter().map(|sql| (0, "", sql.as_str())).chain(cells)
    }

    pub fn sql_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.sql.iter_mut().chain(self.cells.iter_mut().filter_map(|cell| cell.sql.as_mut()))
    }
}

impl Workflow {
    /// One query on DuckDB.
    pub fn of(name: &str, sql: String) -> Self {
        let query = Query { name: SOLE_QUERY.into(), sql: Some(sql), ..Query::default() };
        Self { name: name.into(), queries: vec![query], ..Self::default() }
    }
}
