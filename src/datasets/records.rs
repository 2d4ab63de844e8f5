//! Reads tables from the state database, each as one actor may see it.

use rusqlite::{Connection, Row, ToSql};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::settings::Settings;
use super::{Datasets, Snapshot, TableName, Upstream};
use crate::access::{Kind, Level, NamedObject, Rights, Standing};
use crate::actor::Actor;
use crate::engine::sql;
use crate::error::{Error, Result};
use crate::ingest::{Column, ReadOptions};
use crate::state::{Sql, Timestamp, json, stored_by_name};

const SUMMARY: &str =
    "'table', tables.id, tables.name, owner_id, users.name, origin, version, rows, bytes, column_count,
    versions.created_at, description, status, tags,
    EXISTS (SELECT 1 FROM favourites WHERE user_id = ?1 AND favourites.table_id = tables.id)";
const CURRENT: &str = "FROM tables JOIN versions ON table_id = tables.id AND number = version
    LEFT JOIN users ON users.id = owner_id WHERE deleted_at IS NULL";

/// Where a table's rows come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Uploaded,
    Synced,
    Imported,
    Prepared,
    Linked,
    Bucket,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[schema(as = TableStatus)]
pub enum Status {
    Draft,
    Certified,
    Deprecated,
}
stored_by_name!(Origin, Status);

impl Origin {
    /// Whether its rows stay at their source, and are read there for each query.
    pub fn is_live(self) -> bool {
        matches!(self, Self::Linked | Self::Bucket)
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct DatasetSummary {
    pub id: i64,
    pub name: String,
    /// The name with the quotes that SQL needs.
    pub sql_name: String,
    pub origin: Origin,
    /// Null for a table that the operator made on the command line.
    #[schema(required)]
    pub owner: Option<String>,
    pub version: u32,
    /// Null under a row filter, and for a linked table. A query counts the rows that the caller may read.
    #[schema(required)]
    pub rows: Option<u64>,
    /// Null under any policy, and for a linked table.
    #[schema(required)]
    pub bytes: Option<u64>,
    /// Null under any policy.
    #[schema(required)]
    pub column_count: Option<u32>,
    pub updated_at: Timestamp,
    pub description: String,
    pub status: Status,
    pub tags: Vec<String>,
    pub favourite: bool,
    /// What the caller may do with it.
    pub access: Level,
    /// Whether a policy keeps rows or columns from the caller.
    pub restricted: bool,
    #[serde(skip)]
    pub standing: Standing,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Dataset {
    #[serde(flatten)]
    pub summary: DatasetSummary,
    pub columns: Vec<Column>,
    pub created_at: Timestamp,
    /// The columns that the last merge matched on.
    pub key: Vec<String>,
    /// The import settings that the next file starts from.
    pub options: ReadOptions,
    /// The latest of the files that its rows came from.
    pub files: Vec<String>,
    /// Where an imported or linked table is read from. Null for anyone who cannot edit it.
    #[schema(required)]
    pub upstream: Option<Upstream>,
    /// The flow or workflow that makes its rows, while that exists.
    #[schema(required)]
    pub made_by: Option<crate::access::ObjectRef>,
}

pub(super) fn not_stored(subject: &str) -> Error {
    Error::invalid(format!("{subject} is linked, so Tarn stores none of its rows."))
        .with_hint("Import it instead.")
}

/// None if the actor may not read it.
fn summary_from(row: &Row, rights: &Rights) -> rusqlite::Result<Option<DatasetSummary>> {
    let object = NamedObject::from_row(row)?;
    let Some(standing) = rights.on(&object) else { return Ok(None) };
    let (restricted, stored) = (standing.is_restricted(), !row.get::<_, Origin>(5)?.is_live());
    Ok(Some(DatasetSummary {
        id: object.id,
        sql_name: sql::table_name(&object.name),
        name: object.name,
        owner: row.get(4)?,
        origin: row.get(5)?,
        version: row.get(6)?,
        rows: (stored && standing.filters().is_empty()).then_some(row.get(7)?),
        bytes: (stored && !restricted).then_some(row.get(8)?),
        column_count: (!restricted).then_some(row.get(9)?),
        updated_at: row.get(10)?,
        description: row.get(11)?,
        status: row.get(12)?,
        tags: json(row, 13)?,
        favourite: row.get(14)?,
        access: standing.level,
        restricted,
        standing,
    }))
}

fn dataset_from(row: &Row, rights: &Rights) -> rusqlite::Result<Option<Dataset>> {
    let Some(summary) = summary_from(row, rights)? else { return Ok(None) };
    let mut columns: Vec<Column> = json(row, "columns")?;
    summary.standing.keep_visible(&mut columns, |column| &column.name);
    // Settings name columns.
    let Settings { key, options, files, upstream, .. } =
        if summary.restricted { Settings::default() } else { json(row, "settings")? };
    let upstream = upstream.filter(|_| summary.access >= Level::Edit);
    let maker = |(kind, id): (Kind, i64)| kind.id(id);
    let made_by = json::<Option<_>>(row, "made_by")?.map(maker);
    Ok(Some(Dataset {
        summary,
        columns,
        created_at: row.get("first")?,
        key,
        options,
        files,
        upstream,
        made_by,
    }))
}

fn datasets_where(
    db: &Connection,
    rights: &Rights,
    condition: &str,
    value: &dyn ToSql,
) -> Result<Vec<Dataset>> {
    let sql = format!(
        "SELECT {SUMMARY}, columns, settings, tables.created_at AS first,
             (SELECT json_array(from_kind, from_id) FROM lineage
              WHERE to_kind = 'table' AND to_id = tables.id AND from_kind IN ('flow', 'workflow')) AS made_by
         {CURRENT} AND {condition} ORDER BY tables.name"
    );
    let found = db.all(&sql, [&rights.actor.id() as &dyn ToSql, value], |row| dataset_from(row, rights))?;
    Ok(found.into_iter().flatten().collect())
}

impl Dataset {
    pub fn load(db: &Connection, rights: &Rights, id: i64) -> Result<Self> {
        datasets_where(db, rights, "tables.id = ?2", &id)?.pop().ok_or_else(|| Kind::Table.id(id).missing())
    }

    pub fn named(db: &Connection, rights: &Rights, name: &TableName) -> Result<Option<Self>> {
        Ok(datasets_where(db, rights, "tables.name = ?2", &name.as_str())?.pop())
    }

    pub fn all(db: &Connection, rights: &Rights) -> Result<Vec<Self>> {
        datasets_where(db, rights, "?2", &true)
    }

    pub fn column(&self, name: &str) -> Result<&Column> {
        let column = self.columns.iter().find(|column| column.name == name);
        column.ok_or_else(|| Error::not_found(format!("The column {name} of {}", self.name)))
    }
}

impl std::ops::Deref for Dataset {
    type Target = DatasetSummary;

    fn deref(&self) -> &DatasetSummary {
        &self.summary
    }
}

impl DatasetSummary {
    pub fn all(db: &Connection, rights: &Rights) -> Result<Vec<Self>> {
        let sql = format!("SELECT {SUMMARY} {CURRENT} ORDER BY tables.name");
        Ok(db
            .all(&sql, [rights.actor.id()], |row| summary_from(row, rights))?
            .into_iter()
            .flatten()
            .collect())
    }

    pub fn require(&self, level: Level) -> Result<()> {
        self.standing.require(level, &self.name)
    }

    pub fn require_stored(&self) -> Result<()> {
        if self.origin.is_live() { Err(not_stored(&self.name)) } else { Ok(()) }
    }

    pub fn version_name(&self, number: u32) -> String {
        sql::table_name(&format!("{}@{number}", self.name))
    }
}

impl Datasets {
    pub fn list(&self, actor: &Actor) -> Result<Vec<DatasetSummary>> {
        self.state.read_as(actor, DatasetSummary::all)
    }

    pub fn get(&self, actor: &Actor, id: i64) -> Result<Dataset> {
        self.state.read_as(actor, |db, rights| Dataset::load(db, rights, id))
    }

    /// A table and its current version, for someone who is about to change it.
    pub(super) fn for_editing(&self, actor: &Actor, id: i64) -> Result<(Dataset, Snapshot)> {
        self.state.read_as(actor, |db, rights| {
            let dataset = Dataset::load(db, rights, id)?;
            dataset.require(Level::Edit)?;
            dataset.require_stored()?;
            let snapshot = self.snapshot(db, id, dataset.version)?;
            Ok((dataset, snapshot))
        })
    }
}
