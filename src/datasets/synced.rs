//! What a version of a synced table remembers of its stream. It is written with the rows and restored
//! with them, so a mark can never run ahead of the rows that it describes.

use std::collections::BTreeMap;

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::{Dataset, Datasets, Snapshot, TableName};
use crate::access::{Kind, Level};
use crate::actor::Actor;
use crate::connectors::apps::Mark;
use crate::error::{Code, Error, Result};
use crate::ingest::ColumnOptions;
use crate::state::{Json, Sql, json};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Synced {
    pub connection_id: i64,
    pub stream: String,
    pub mark: Option<Mark>,
    /// Digests of where the rows were read, and of the credentials that read them.
    pub scope: String,
    pub login: String,
    pub left_out: Vec<String>,
    /// By a field's path. A field keeps its column, whatever turns up later with a similar name.
    pub names: BTreeMap<String, Named>,
    /// Of the records, if they replaced everything. The same again make no new version.
    pub digest: Option<String>,
    /// The order of dates and the decimal mark that each column has shown, for later rows that show neither.
    pub readings: BTreeMap<String, ColumnOptions>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Named {
    pub name: String,
    /// It has held an object, so its NULLs alone make no column.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_parent: bool,
}

/// The table that a stream lands in, as a sync found it.
pub struct Target {
    pub name: TableName,
    pub synced: Option<Synced>,
    pub(super) base: Option<(Dataset, Snapshot)>,
}

impl Target {
    pub fn dataset(&self) -> Option<&Dataset> {
        self.base.as_ref().map(|(dataset, _)| dataset)
    }
}

impl Synced {
    /// Of a table's current version, whoever may read it. None for one in the trash.
    pub fn of(db: &Connection, table_id: i64) -> Result<Option<Self>> {
        let sql = "SELECT settings -> 'synced' FROM tables JOIN versions ON table_id = tables.id AND number = version
                   WHERE tables.id = ? AND deleted_at IS NULL";
        Ok(db.find(sql, [table_id], |row| json(row, 0))?.flatten())
    }
}

impl Datasets {
    /// The table that the stream has, or else a new one called `name`. A table of that name is taken over
    /// only if it is the owner's, and held the same stream of a connection that has since been deleted.
    pub fn sync_target(
        &self,
        owner: &Actor,
        table_id: Option<i64>,
        name: TableName,
        stream: &str,
    ) -> Result<Target> {
        let own = self.state.read(|db| match table_id {
            Some(id) if Synced::of(db, id)?.is_some() => Kind::Table.id(id).find(db),
            _ => Ok(None),
        })?;
        if let Some(table) = &own {
            let editable =
                self.state.read_as(owner, |db, rights| rights.require(db, table.reference(), Level::Edit));
            editable.map_err(|_| {
                Error::new(Code::Forbidden, "The connection's owner may not change the table of this stream.")
                    .with_hint("Give the table and the connection the same owner.")
            })?;
        }
        let name = own.as_ref().map_or(Ok(name), |table| TableName::parse(&table.name))?;
        let base = self.base_for(owner, &name)?;
        self.state.read(|db| {
            let synced = base
                .as_ref()
                .map(|(_, snapshot)| snapshot.settings(db))
                .transpose()?
                .and_then(|settings| settings.synced);
            let is_orphan = match synced.as_ref().filter(|synced| synced.stream == stream) {
                Some(synced) => {
                    let table = base
                        .as_ref()
                        .map(|(dataset, _)| Kind::Table.id(dataset.id).find(db))
                        .transpose()?
                        .flatten();
                    table.is_some_and(|table| table.owner_id == owner.id())
                        && Kind::Connection.id(synced.connection_id).find(db)?.is_none()
                }
                None => false,
            };
            if own.is_none() && !is_orphan {
                name.require_free(db)
                    .map_err(|error| error.with_hint("Rename that table, or the connection."))?;
                // Nobody chose this folder, and whoever owns it can read what lands there.
                let sql = "SELECT users.name FROM folders JOIN users ON users.id = owner_id
                           WHERE folders.name = ? AND role <> 'admin' AND owner_id IS NOT ?";
                if let Some(user) = db.column::<String>(sql, params![name.folder(), owner.id()])?.pop() {
                    let message = format!(
                        "The folder {} belongs to {user}, who could read {name}.",
                        name.folder().unwrap_or_default()
                    );
                    return Err(Error::new(Code::Conflict, message)
                        .with_hint("Rename the connection, or give the folder the same owner."));
                }
            }
            Ok(Target { name, synced, base })
        })
    }

    /// After a pass that changed no row: the version holds all that the newer mark promises.
    pub(super) fn move_mark(&self, db: &Connection, snapshot: &Snapshot, synced: &Synced) -> Result<()> {
        let sql = "UPDATE versions SET settings = json_set(settings, '$.synced', json(?)) WHERE id = ?";
        db.run(sql, params![Json(synced), snapshot.version_id]).map(drop)
    }
}
