//! Databases and warehouses, behind one trait. A value arrives exactly or as text, never rounded, and a
//! read that did not reach its end is an error, never a short result.

pub mod api;
pub mod athena;
mod aws;
pub mod bigquery;
mod builder;
pub mod clickhouse;
pub mod databricks;
mod dialect;
mod mentions;
pub mod mysql;
pub mod oracle;
mod pool;
pub mod postgres;
mod procedure;
mod read_only;
pub mod redshift;
mod rows;
pub mod snowflake;
pub mod sqlserver;
mod statement;
pub mod trino;

use arrow::array::AsArray;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use builder::{Builder, Kind, Misfit};
pub use dialect::{Dialect, Placeholder};
pub use mentions::Mention;
pub use pool::Pool;
pub use procedure::{Argument, Call, Calling};
pub use rows::{Collected, Rows, Settled};

use super::Wait;
use crate::error::Result;

/// One database. Calls come from several threads at once.
pub trait Source: Send + Sync {
    /// The columns that a query would have, without running it.
    fn describe(&self, query: &Query, wait: Wait) -> Result<Vec<RemoteColumn>>;

    /// Streams the whole result: `rows.begin`, then each cell and `rows.end_row`. When `rows` or
    /// `rows.wait` gives an error, the query is cancelled on the server and that error is returned.
    fn read(&self, query: &Query, rows: &mut Rows) -> Result<()>;

    /// Every table and view that the login can see, apart from the system's own.
    fn tables(&self, wait: Wait) -> Result<Vec<RemoteTable>>;

    /// Streams the first result of a stored procedure that the connection's owner has listed.
    fn call(&self, _name: &str, _arguments: &[Option<Param>], _: &mut Rows) -> Result<()> {
        Err(crate::error::Error::invalid("Tarn calls no procedures on this kind of database."))
    }
}

/// One statement that has passed `Dialect::read_only`, or that Tarn wrote.
#[derive(Clone, Debug)]
pub struct Query {
    /// With the dialect's own placeholders.
    pub sql: String,
    pub params: Vec<Param>,
    /// For times without one, on PostgreSQL and Trino.
    pub time_zone: Option<chrono_tz::Tz>,
}

impl Query {
    pub fn new(sql: impl Into<String>) -> Self {
        Self { sql: sql.into(), params: Vec::new(), time_zone: None }
    }
}

/// A bound value, as text in the form that DuckDB prints.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = QueryParam)]
pub struct Param {
    #[serde(rename = "type")]
    pub kind: ParamKind,
    pub value: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ParamKind {
    Text,
    /// Within 64 bits.
    Integer,
    Decimal,
    /// `true` or `false`.
    Boolean,
    /// `2024-02-29`
    Date,
    /// `2024-02-29 13:05:00.25`
    Timestamp,
    /// Spelled like a timestamp, in UTC.
    Instant,
}

impl Param {
    /// A connector can then put any value but text into SQL, where its database cannot bind.
    pub fn check(&self) -> Result<()> {
        let value = self.value.as_str();
        let digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let fits = match self.kind {
            ParamKind::Text => !value.contains('\0'),
            ParamKind::Integer => value.parse::<i64>().is_ok(),
            ParamKind::Decimal => value.strip_prefix('-').unwrap_or(value).splitn(2, '.').all(digits),
            ParamKind::Boolean => value.parse::<bool>().is_ok(),
            ParamKind::Date => chrono::NaiveDate::parse_from_str(value, "%F").is_ok(),
            ParamKind::Timestamp | ParamKind::Instant => {
                chrono::NaiveDateTime::parse_from_str(value, "%F %T%.f").is_ok()
            }
        };
        let kind = format!("{:?}", self.kind).to_lowercase();
        if fits {
            Ok(())
        } else {
            Err(crate::error::Error::invalid(format!("\"{value:.60}\" is not a valid {kind}.")))
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct RemoteColumn {
    pub name: String,
    /// As the database spells it.
    pub remote_type: String,
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RemoteTable {
    /// The parts of its name at the source, such as schema and table.
    pub path: Vec<String>,
    pub is_view: bool,
    pub columns: Vec<ListedColumn>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ListedColumn {
    pub name: String,
    /// As the database spells it.
    pub r#type: String,
}

/// Lists tables with a query whose text columns are the parts of the path, then `view` or anything else,
/// then a column's name and type. Its rows are in order of path and column.
pub fn tables_from(source: &dyn Source, sql: &str, wait: Wait) -> Result<Vec<RemoteTable>> {
    let mut tables = Vec::<RemoteTable>::new();
    for batch in Collected::all(source, &Query::new(sql), wait)?.batches {
        let texts = batch
            .columns()
            .iter()
            .map(|column| arrow::compute::cast(column, &arrow::datatypes::DataType::Utf8));
        let texts = texts.collect::<Result<Vec<_>, _>>()?;
        for row in 0..batch.num_rows() {
            let mut path: Vec<_> =
                texts.iter().map(|text| text.as_string::<i32>().value(row).to_owned()).collect();
            let (r#type, name, class) = (
                path.pop().unwrap_or_default(),
                path.pop().unwrap_or_default(),
                path.pop().unwrap_or_default(),
            );
            let column = ListedColumn { name, r#type };
            match tables.last_mut() {
                Some(table) if table.path == path => table.columns.push(column),
                _ => tables.push(RemoteTable {
                    path,
                    is_view: class.to_lowercase().contains("view"),
                    columns: vec![column],
                }),
            }
        }
    }
    Ok(tables)
}
