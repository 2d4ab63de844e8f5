//! Where an imported or linked table's rows come from, and the SQL that asks for them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::connectors::sql::{Dialect, Param, Query};
use crate::error::Result;
use crate::ingest::Column;

/// Where a table's rows are read from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = RemoteOrigin)]
pub struct Upstream {
    pub connection_id: i64,
    /// The parts of a table's name at the source. Empty where there is `sql`.
    #[serde(default)]
    pub table: Vec<String>,
    /// A query in the database's own dialect. Only an import can have one.
    #[serde(default)]
    pub sql: Option<String>,
    /// For an import: a refresh then reads only the rows where this column is at least `mark`, or NULL.
    #[serde(default)]
    pub cursor: Option<String>,
    /// The cursor's highest value so far. Tarn sets it.
    #[serde(default)]
    pub mark: Option<Param>,
    /// Of the rows that the cursor last gave. The same rows again make no new version. Tarn sets it.
    #[serde(default)]
    pub digest: Option<String>,
    /// Leaves the rows where they are, and reads them for each query.
    #[serde(default)]
    pub link: bool,
}

impl Upstream {
    pub fn link_to(connection_id: i64, table: Vec<String>) -> Self {
        Self { connection_id, table, sql: None, cursor: None, mark: None, digest: None, link: true }
    }

    /// Whether both read the same rows, however far each has come.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        Self { mark: other.mark.clone(), digest: other.digest.clone(), ..self.clone() } == *other
    }

    pub(super) fn query(&self, dialect: &Dialect) -> Result<Query> {
        Ok(Query::new(match &self.sql {
            Some(sql) => dialect.read_only(sql)?.to_owned(),
            None => format!("SELECT * FROM {}", dialect.table(&self.table)),
        }))
    }

    /// Ties at the mark are read again, since more of them may have come.
    pub(super) fn query_from(&self, dialect: &Dialect, cursor: &Column, mark: &Param) -> Result<Query> {
        let mut query = self.query(dialect)?;
        let (column, placeholder) = ((dialect.quote)(&cursor.label), dialect.bind(&mut query, mark.clone()));
        let rows = if self.sql.is_some() {
            format!("SELECT * FROM {}", dialect.subquery(&query.sql))
        } else {
            query.sql
        };
        Ok(Query {
            sql: format!("{rows} WHERE {column} >= {placeholder} OR {column} IS NULL"),
            params: query.params,
            time_zone: None,
        })
    }
}
