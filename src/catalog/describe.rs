//! What people say about a table and its columns, and what they call it.

use std::collections::HashMap;

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Catalog;
use crate::access::{Level, Rights};
use crate::actor::Actor;
use crate::audit;
use crate::datasets::{Dataset, Status, TableName};
use crate::error::{Error, Result, bounded};
use crate::state::{Json, Sql, json};

pub(super) const MAX_TEXT: usize = 10_000;
const MAX_TAGS: usize = 50;

/// What is left out stays as it is.
#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TableChange {
    /// Dotted. Another folder moves the table, which only its owner or an admin can do.
    pub name: Option<String>,
    pub description: Option<String>,
    pub status: Option<Status>,
    pub tags: Option<Vec<String>>,
}

/// What is left out stays as it is.
#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ColumnChange {
    pub column: String,
    pub description: Option<String>,
    /// The ids of all its glossary terms.
    pub terms: Option<Vec<i64>>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct ColumnNote {
    pub column: String,
    pub description: String,
    pub terms: Vec<TermName>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct TermName {
    pub id: i64,
    pub name: String,
}

/// For the visible columns that have any, in the table's order.
pub(super) fn notes(db: &Connection, dataset: &Dataset) -> Result<Vec<ColumnNote>> {
    let sql = "SELECT name, description, (SELECT json_group_array(json_object('id', id, 'name', terms.name) ORDER BY terms.name)
                   FROM column_terms AS attached JOIN terms ON id = term_id
                   WHERE attached.table_id = notes.table_id AND attached.name = notes.name)
               FROM column_notes AS notes WHERE table_id = ?";
    let notes = db.all(sql, [dataset.id], |row| {
        Ok(ColumnNote { column: row.get(0)?, description: row.get(1)?, terms: json(row, 2)? })
    })?;
    let mut notes: HashMap<_, _> = notes.into_iter().map(|note| (note.column.clone(), note)).collect();
    Ok(dataset.columns.iter().filter_map(|column| notes.remove(&column.name)).collect())
}

/// Keeps the old name, so that an error can say where the table went.
pub(super) fn set_name(db: &Connection, id: i64, old: &str, new: &TableName) -> Result<()> {
    new.require_free(db)?;
    db.run("UPDATE tables SET name = ?, leaf = ? WHERE id = ?", params![new.as_str(), new.leaf(), id])?;
    db.run("REPLACE INTO former_names VALUES (?, ?)", params![old, id]).map(drop)
}

pub fn rename(db: &Connection, rights: &Rights, dataset: &Dataset, name: &TableName) -> Result<()> {
    if TableName::parse(&dataset.name)?.folder() != name.folder() {
        // A move changes who inherits rights to it.
        dataset.require(Level::Own)?;
        name.create_folders(db, rights)?;
    }
    set_name(db, dataset.id, &dataset.name, name)?;
    audit::record(db, &rights.actor, "table.rename", &dataset.name, format!("to {name}"))
}

fn clean_tags(tags: &[String]) -> Result<Vec<String>> {
    if tags.len() > MAX_TAGS {
        return Err(Error::invalid(format!("A table has at most {MAX_TAGS} tags.")));
    }
    let mut tags =
        tags.iter().map(|tag| Ok(bounded("tag", tag, 1..=60)?.to_lowercase())).collect::<Result<Vec<_>>>()?;
    tags.sort();
    tags.dedup();
    Ok(tags)
}

impl Catalog {
    pub fn change_table(&self, actor: &Actor, id: i64, change: &TableChange) -> Result<Dataset> {
        self.state.write_as(actor, |db, rights| {
            let dataset = Dataset::load(db, rights, id)?;
            dataset.require(Level::Edit)?;
            if let Some(name) = change.name.as_deref().map(TableName::parse).transpose()?.filter(|name| name.as_str() != dataset.name) {
                rename(db, rights, &dataset, &name)?;
            }
            let description = change.description.as_deref().map(|text| bounded("description", text, 0..=MAX_TEXT)).transpose()?;
            let tags = change.tags.as_deref().map(clean_tags).transpose()?.map(Json);
            let sql = "UPDATE tables SET description = coalesce(?, description), status = coalesce(?, status), tags = coalesce(?, tags)
                       WHERE id = ?";
            db.run(sql, params![description, change.status, tags, id])?;
            if let Some(status) = change.status.filter(|status| *status != dataset.status) {
                audit::record(db, actor, "table.status", &dataset.name, status.to_string())?;
            }
            // A move may have brought new folders.
            Dataset::load(db, &Rights::load(db, actor)?, id)
        })
    }

    pub fn notes(&self, actor: &Actor, id: i64) -> Result<Vec<ColumnNote>> {
        self.state.read_as(actor, |db, rights| notes(db, &Dataset::load(db, rights, id)?))
    }

    pub fn change_column(&self, actor: &Actor, id: i64, change: &ColumnChange) -> Result<Vec<ColumnNote>> {
        self.state.write_as(actor, |db, rights| {
            let dataset = Dataset::load(db, rights, id)?;
            dataset.require(Level::Edit)?;
            let column = &dataset.column(&change.column)?.name;
            if let Some(terms) = &change.terms {
                db.run("DELETE FROM column_terms WHERE table_id = ? AND name = ?", params![id, column])?;
                for term in terms {
                    if db.run("REPLACE INTO column_terms SELECT ?, ?, id FROM terms WHERE id = ?", params![id, column, term])? == 0 {
                        return Err(Error::not_found(format!("Term {term}")));
                    }
                }
            }
            let description = change.description.as_deref().map(|text| bounded("description", text, 0..=MAX_TEXT)).transpose()?;
            let sql = "REPLACE INTO column_notes VALUES (?1, ?2,
                       coalesce(?3, (SELECT description FROM column_notes WHERE table_id = ?1 AND name = ?2), ''))";
            db.run(sql, params![id, column, description])?;
            notes(db, &dataset)
        })
    }

    pub fn set_favourite(&self, actor: &Actor, id: i64, favourite: bool) -> Result<()> {
        self.state.write_as(actor, |db, rights| {
            let sql = if favourite {
                "REPLACE INTO favourites VALUES (?, ?)"
            } else {
                "DELETE FROM favourites WHERE user_id = ? AND table_id = ?"
            };
            db.run(sql, params![actor.id(), Dataset::load(db, rights, id)?.id]).map(drop)
        })
    }
}
