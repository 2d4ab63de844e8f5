//! Saved queries. Sharing one shares its text; it always runs with the rights of whoever runs it.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::Workbench;
use crate::access::{Kind, Level, NamedObject, Rights};
use crate::actor::Actor;
use crate::catalog::Pinned;
use crate::error::{Code, Error, Result, bounded};
use crate::lineage;
use crate::state::{Json, Sql, Timestamp, json};

const MAX_CHART: usize = 50_000;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct QueryText {
    pub name: String,
    #[serde(default)]
    pub description: String,
    pub sql: String,
    /// The page's own description of a chart.
    #[serde(default)]
    pub chart: Value,
    /// For a change: the revision that was edited. If it is no longer the latest, nothing is saved.
    pub revision: Option<u32>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct SavedQuery {
    pub id: i64,
    pub name: String,
    pub description: String,
    /// With the present names of tables that have been renamed or moved.
    pub sql: String,
    pub chart: Value,
    #[schema(required)]
    pub owner: Option<String>,
    pub revision: u32,
    pub updated_at: Timestamp,
    pub access: Level,
}

impl Workbench {
    fn queries_where(&self, db: &Connection, rights: &Rights, only: Option<i64>) -> Result<Vec<SavedQuery>> {
        let sql = "SELECT 'query', saved.id, saved.name, owner_id, description, pinned, chart, users.name, revision, updated_at
                   FROM saved_queries AS saved LEFT JOIN users ON users.id = owner_id
                   WHERE saved.id BETWEEN coalesce(?1, 0) AND coalesce(?1, 1e18) ORDER BY saved.name COLLATE NOCASE";
        let rows = db.all(sql, [only], |row| {
            let object = NamedObject::from_row(row)?;
            let Some(standing) = rights.on(&object) else { return Ok(None) };
            let query = SavedQuery {
                id: object.id,
                name: object.name,
                description: row.get(4)?,
                sql: String::new(),
                chart: json(row, 6)?,
                owner: row.get(7)?,
                revision: row.get(8)?,
                updated_at: row.get(9)?,
                access: standing.level,
            };
            Ok(Some((query, json::<Pinned>(row, 5)?)))
        })?;
        rows.into_iter()
            .flatten()
            .map(|(query, pinned)| Ok(SavedQuery { sql: self.catalog.unpin(db, rights, &pinned)?, ..query }))
            .collect()
    }

    pub fn saved_queries(&self, actor: &Actor) -> Result<Vec<SavedQuery>> {
        self.state.read_as(actor, |db, rights| self.queries_where(db, rights, None))
    }

    pub fn saved_query(&self, actor: &Actor, id: i64) -> Result<SavedQuery> {
        let mut found = self.state.read_as(actor, |db, rights| self.queries_where(db, rights, Some(id)))?;
        found.pop().ok_or_else(|| Kind::Query.id(id).missing())
    }

    /// Its SQL as `reader` must spell it, whether or not it is shared with them, and who last saved it.
    pub fn text_for(&self, db: &Connection, reader: &Rights, id: i64) -> Result<(String, Option<i64>)> {
        let found = db.find("SELECT pinned, author_id FROM saved_queries WHERE id = ?", [id], |row| {
            Ok((json::<Pinned>(row, 0)?, row.get(1)?))
        })?;
        let (pinned, author) = found.ok_or_else(|| Kind::Query.id(id).missing())?;
        Ok((self.catalog.unpin(db, reader, &pinned)?, author))
    }

    /// Adds a query, or with `id` changes one.
    pub fn save_query(&self, actor: &Actor, id: Option<i64>, text: &QueryText) -> Result<SavedQuery> {
        let (name, description) =
            (bounded("name", &text.name, 1..=200)?, bounded("description", &text.description, 0..=10_000)?);
        let chart = bounded("chart", &text.chart.to_string(), 0..=MAX_CHART)?.to_owned();
        let (pinned, inputs) =
            self.state.read_as(actor, |db, rights| self.catalog.pin(db, rights, &text.sql))?;
        let id = self.state.write_as(actor, |db, rights| {
            if let Some(id) = id {
                rights.require(db, Kind::Query.id(id), Level::Edit)?;
            }
            let sql = "INSERT INTO saved_queries VALUES (?1, ?2, ?3, ?4, ?5, ?6, 1, ?7, ?6) ON CONFLICT (id) DO UPDATE
                       SET name = ?2, description = ?3, pinned = ?4, chart = ?5, updated_at = ?7, author_id = ?6, revision = revision + 1
                       WHERE revision = coalesce(?8, revision) RETURNING id";
            let params = params![id, name, description, Json(&pinned), chart, actor.id(), Timestamp::now(), text.revision];
            let id = db.find(sql, params, |row| row.get(0))?.ok_or_else(|| {
                Error::new(Code::Conflict, "Someone has saved this query since you opened it.")
                    .with_hint("Save yours as a new query, or open theirs again.")
            })?;
            lineage::record(db, Kind::Query.id(id), &inputs).map(|()| id)
        })?;
        self.saved_query(actor, id)
    }

    pub fn delete_query(&self, actor: &Actor, id: i64) -> Result<()> {
        self.state.write_as(actor, |db, rights| {
            let query = rights.require(db, Kind::Query.id(id), Level::Own)?;
            db.run("DELETE FROM saved_queries WHERE id = ?", [id])?;
            crate::audit::record(db, actor, "query.delete", query.name, "")
        })
    }
}
