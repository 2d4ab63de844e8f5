//! Keeps a store's tables in the catalog, under one folder and as its owner's. They are ordinary tables
//! there, so what people write about them stays. One that someone deletes is not made again.

use rusqlite::{Connection as Db, params};

use super::Buckets;
use super::records::{Record, Summary};
use crate::access::{Kind, Level, NamedObject, Rights};
use crate::actor::Actor;
use crate::datasets::live::{self, Live};
use crate::datasets::{TableName, Upstream};
use crate::error::{Code, Error, Result};
use crate::ingest::snake_case;
use crate::progress::Progress;
use crate::state::{Sql, Timestamp};
use crate::{audit, lineage};

pub(super) fn live_of(connection: &NamedObject, name: &str, summary: &Summary) -> Live {
    Live {
        upstream: Upstream {
            digest: Some(summary.digest.clone()),
            ..Upstream::link_to(connection.id, vec![name.to_owned()])
        },
        columns: summary.columns.clone(),
        note: format!("{name} on {}", connection.name),
    }
}

/// Creates it if need be. The rights have to be loaded again after that.
fn folder_id(db: &Db, owner: &Actor, folder: &str) -> Result<i64> {
    TableName::parse(&format!("{folder}.x"))?.create_folders(db, &Rights::load(db, owner)?)?;
    db.value("SELECT id FROM folders WHERE name = ?", [folder])
}

/// One that does not exist yet, since a folder that does may be shared, or someone else's.
fn new_folder(db: &Db, connection: &str) -> Result<String> {
    let name = Some(snake_case(connection)).filter(|name| TableName::parse(name).is_ok());
    let name = name.unwrap_or_else(|| snake_case(&format!("{connection} files")));
    for name in std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}_{number}"))) {
        if NamedObject::folder_named(db, &name)?.is_none() {
            return Ok(name);
        }
    }
    Err(Error::internal("every name is taken"))
}

/// A catalog's comments become descriptions, unless someone has written their own.
fn describe(db: &Db, table: i64, connection: i64, record: &Record) -> Result<()> {
    let sql = "SELECT applied FROM store_tables WHERE connection_id = ? AND name = ?";
    let applied: crate::state::Json<std::collections::BTreeMap<String, String>> =
        db.value(sql, params![connection, record.name])?;
    let (before, now) = (applied.0, &record.summary.comments);
    for column in now.keys().chain(before.keys()).filter(|column| now.get(*column) != before.get(*column)) {
        let [before, now] = [&before, now]
            .map(|all| all.get(column).map_or("", |text| &text[..text.floor_char_boundary(10_000)]));
        match column.as_str() {
            "" => db.run("UPDATE tables SET description = ? WHERE id = ? AND description IN ('', ?)", params![now, table, before])?,
            _ => db.run(
                "REPLACE INTO column_notes SELECT ?1, ?2, ?3 WHERE NOT EXISTS
                     (SELECT 1 FROM column_notes WHERE table_id = ?1 AND name = ?2 AND description NOT IN ('', ?4))",
                params![table, column, now, before],
            )?,
        };
    }
    let sql = "UPDATE store_tables SET applied = ?1 WHERE connection_id = ?2 AND name = ?3 AND applied <> ?1";
    db.run(sql, params![crate::state::Json(now), connection, record.name]).map(drop)
}

/// Gives every catalog table that reads this one its columns.
pub(super) fn renew_columns(db: &Db, connection: &NamedObject, records: &[Record]) -> Result<()> {
    let readers = live::on_connection(db, connection.id)?;
    for record in records.iter().filter(|record| !record.is_gone && !record.summary.columns.is_empty()) {
        for table in readers.get(&record.name).into_iter().flatten() {
            live::renew(
                db,
                *table,
                connection.owner_id,
                &live_of(connection, &record.name, &record.summary),
            )?;
        }
    }
    Ok(())
}

/// After a handover, the new owner's tables must not land in a folder that the old one reads.
fn follow_owner(db: &Db, connection: &NamedObject) -> Result<()> {
    let sql = "UPDATE stores SET mounted_by = ?2, folder_id = (SELECT id FROM folders WHERE id = folder_id AND owner_id IS ?2)
               WHERE connection_id = ?1 AND mounted_by IS NOT ?2";
    if db.run(sql, params![connection.id, connection.owner_id])? > 0 {
        let sql = "UPDATE store_tables SET table_id = NULL, shelved = 0
                   WHERE connection_id = ? AND table_id IN (SELECT id FROM tables WHERE owner_id IS NOT ?)";
        db.run(sql, params![connection.id, connection.owner_id])?;
    }
    Ok(())
}

/// Makes the catalog match the records, and returns what it could not do. Tables in `moved_from` move.
pub(super) fn renew(db: &Db, id: i64, moved_from: Option<&str>) -> Result<Vec<String>> {
    let connection = Kind::Connection.id(id).find(db)?.ok_or_else(|| Kind::Connection.id(id).missing())?;
    follow_owner(db, &connection)?;
    let (owner, records) = (connection.owner(db)?, Record::all(db, id, "?2", &true)?);
    let sql = "SELECT mounted, folders.name FROM stores LEFT JOIN folders ON folders.id = folder_id WHERE connection_id = ?";
    let (is_mounted, folder): (bool, Option<String>) =
        db.find(sql, [id], |row| row.try_into())?.unwrap_or_default();
    let is_wanted = |record: &Record| is_mounted && !record.is_gone;
    let folder = match folder {
        None if records
            .iter()
            .any(|record| is_wanted(record) && (record.table_id.is_none() || record.is_shelved)) =>
        {
            let folder = new_folder(db, &connection.name)?;
            db.run(
                "UPDATE stores SET folder_id = ? WHERE connection_id = ?",
                [folder_id(db, &owner, &folder)?, id],
            )?;
            folder
        }
        folder => folder.unwrap_or_default(),
    };
    let (rights, mut remarks) = (Rights::load(db, &owner)?, Vec::new());
    for record in &records {
        let sql =
            "SELECT name, deleted_at NOT NULL, owner_id IS ? AND origin = 'bucket' FROM tables WHERE id = ?";
        let table: Option<(String, bool, bool)> =
            db.find(sql, params![owner.id(), record.table_id], |row| row.try_into())?;
        let name = || TableName::parse(&format!("{folder}.{}", record.name));
        let (table_id, is_due) = (
            record.table_id.unwrap_or_default(),
            is_wanted(record) && (record.table_id.is_none() || record.is_shelved),
        );
        let placed = match table {
            Some((_, _, false)) => continue,
            None if is_due && !record.summary.columns.is_empty() => {
                db.run(
                    "UPDATE store_tables SET applied = '{}' WHERE connection_id = ? AND name = ?",
                    params![id, record.name],
                )?;
                name().and_then(|name| {
                    live::create(db, &rights, &name, &live_of(&connection, &record.name, &record.summary))
                })
            }
            Some((_, true, _)) if is_due => name().and_then(|name| live::place(db, &rights, table_id, &name)),
            Some((_, false, _)) if !is_wanted(record) => {
                // What saved work reads stays, and tells that work what has become of it.
                if !is_mounted || lineage::dependents(db, &rights, Kind::Table.id(table_id), None)?.is_empty()
                {
                    let sql = "UPDATE tables SET deleted_at = ?, deleted_by = owner_id WHERE id = ?";
                    db.run(sql, params![Timestamp::now(), table_id])?;
                    db.run(
                        "UPDATE store_tables SET shelved = 1 WHERE connection_id = ? AND name = ?",
                        params![id, record.name],
                    )?;
                }
                continue;
            }
            Some((old, false, _)) => {
                match moved_from.and_then(|from| old.strip_prefix(&format!("{from}."))) {
                    Some(rest) => TableName::parse(&format!("{folder}.{rest}"))
                        .and_then(|name| live::place(db, &rights, table_id, &name)),
                    None => Ok(table_id),
                }
            }
            _ => continue,
        };
        match placed {
            Ok(table) => {
                if record.table_id != Some(table) || record.is_shelved {
                    let sql = "UPDATE store_tables SET table_id = ?, shelved = 0 WHERE connection_id = ? AND name = ?";
                    db.run(sql, params![table, id, record.name])?;
                }
                describe(db, table, id, record)?;
            }
            Err(error) if matches!(error.code, Code::Conflict | Code::InvalidName) => {
                remarks.push(format!("{} was not mounted: {error}", record.name));
            }
            Err(error) => return Err(error),
        }
    }
    renew_columns(db, &connection, &records).map(|()| remarks)
}

impl Buckets {
    /// Mounts a store under `folder`, or with none takes it out of the catalog. Returns what it could not do.
    /// `force` confirms that saved work which reads its tables may break.
    pub fn mount(
        &self,
        actor: &Actor,
        id: i64,
        folder: Option<&str>,
        force: bool,
        progress: &Progress,
    ) -> Result<Vec<String>> {
        let folder = folder.map(TableName::parse).transpose()?;
        let connection = self
            .state
            .read_as(actor, |db, rights| rights.require(db, Kind::Connection.id(id), Level::Own))?;
        if !self.is_crawled(id)? {
            return Err(Error::invalid(format!(
                "{} is not a bucket, a folder or a table catalog.",
                connection.name
            )));
        }
        let _alone = self.lock(id, progress)?;
        self.state.write_as(actor, |db, rights| {
            let connection = rights.require(db, Kind::Connection.id(id), Level::Own)?;
            follow_owner(db, &connection)?;
            let sql =
                "SELECT name FROM stores JOIN folders ON folders.id = folder_id WHERE connection_id = ?";
            let before: Option<String> = db.find(sql, [id], |row| row.get(0))?;
            let new_id = folder
                .as_ref()
                .map(|folder| folder_id(db, &connection.owner(db)?, folder.as_str()))
                .transpose()?;
            for record in Record::all(db, id, "?2", &(folder.is_none() && !force))? {
                let Some(table) =
                    record.table_id.map(|table| Kind::Table.id(table).find(db)).transpose()?.flatten()
                else {
                    continue;
                };
                lineage::dependents(db, rights, table.reference(), None)?
                    .refuse(&table.name, "Use --force to unmount it anyway.")?;
            }
            let sql = "INSERT INTO stores (connection_id, mounted, folder_id, mounted_by) VALUES (?1, ?2 NOT NULL, ?2, ?3)
                       ON CONFLICT DO UPDATE SET mounted = ?2 NOT NULL, folder_id = coalesce(?2, folder_id)";
            db.run(sql, params![id, new_id, connection.owner_id])?;
            let name = folder.as_ref().map_or("", TableName::as_str);
            audit::record(
                db,
                actor,
                if folder.is_some() { "connection.mount" } else { "connection.unmount" },
                &connection.name,
                name,
            )?;
            renew(db, id, before.as_deref().filter(|before| *before != name))
        })
    }
}
