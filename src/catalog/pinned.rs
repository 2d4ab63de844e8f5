//! Saved SQL that refers to tables by id. Its text keeps the names as they were typed; when one of them
//! has come to mean another table or none, the reader gets the text with the table's present name.

use std::collections::HashMap;

use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::Catalog;
use super::names::{Found, Spelling, candidates};
use crate::access::{Kind, ObjectRef, Rights};
use crate::datasets::Dataset;
use crate::error::{Code, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pinned {
    sql: String,
    /// Table ids, by the dotted name in the SQL.
    tables: HashMap<String, i64>,
}

/// The tables that some SQL reads, with their columns where it names them.
pub type Inputs = HashMap<ObjectRef, Option<Vec<String>>>;

fn only(db: &Connection, rights: &Rights, dotted: &str) -> Result<Option<Found>> {
    let mut found = candidates(db, rights, dotted)?;
    Ok(found.pop().filter(|_| found.is_empty()))
}

/// The one readable table that a dotted name in lower case means.
pub fn table_named(
    db: &Connection,
    rights: &Rights,
    dotted: &str,
) -> Result<Option<crate::access::NamedObject>> {
    Ok(only(db, rights, dotted)?.map(|found| found.table))
}

impl Catalog {
    /// SQL that does not parse yet, and names that mean no table, are kept as they are.
    pub fn pin(&self, db: &Connection, rights: &Rights, sql: &str) -> Result<(Pinned, Inputs)> {
        let (mut pinned, mut inputs) =
            (Pinned { sql: sql.to_owned(), tables: HashMap::new() }, Inputs::new());
        let statement = match self.engine.check(sql) {
            Err(error) if error.code == Code::LimitExceeded => return Err(error),
            Err(_) => return Ok((pinned, inputs)),
            Ok(statement) => statement,
        };
        let named = statement.column_names();
        for reference in &statement.tables {
            let dotted = Spelling::of(&reference.path).dotted;
            if let Some(Found { table, .. }) = only(db, rights, &dotted)? {
                let columns =
                    Dataset::load(db, rights, table.id)?.columns.into_iter().map(|column| column.name);
                let read = named
                    .as_ref()
                    .map(|named| columns.filter(|name| named.contains(&name.to_lowercase())).collect());
                inputs.insert(table.reference(), read);
                pinned.tables.insert(dotted, table.id);
            }
        }
        Ok((pinned, inputs))
    }

    /// The SQL with today's names, for the tables that the reader may see.
    pub fn unpin(&self, db: &Connection, rights: &Rights, pinned: &Pinned) -> Result<String> {
        let mut moved = HashMap::new();
        for (dotted, &id) in &pinned.tables {
            if only(db, rights, dotted)?.is_none_or(|found| found.table.id != id)
                && let Some(table) = Kind::Table.id(id).find(db)?.filter(|table| rights.on(table).is_some())
            {
                moved.insert(dotted.as_str(), table.name);
            }
        }
        if moved.is_empty() {
            return Ok(pinned.sql.clone());
        }
        Ok(self.engine.check(&pinned.sql)?.with_table_names(|path| {
            let Spelling { dotted, version, .. } = Spelling::of(path);
            let name = moved.get(dotted.as_str())?;
            Some(version.map_or_else(|| name.clone(), |number| format!("{name}@{number}")))
        }))
    }
}
