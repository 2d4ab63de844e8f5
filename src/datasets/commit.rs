//! The one way that rows become visible. Parts are flushed and moved into place first; then a single
//! transaction records the version. A crash before it leaves only files that nothing refers to.

use std::fs;

use rusqlite::{Connection, params};

use super::parts::StagedPart;
use super::settings::Settings;
use super::versions::Part;
use super::{Action, Dataset, Datasets, Origin, TableName, schema_changes};
use crate::access::{Kind, Level, Rights};
use crate::error::{Code, Error, Result};
use crate::ingest::Column;
use crate::jobs::{Context, Outcome};
use crate::lineage;
use crate::state::{Json, Sql, Staging, Timestamp, random_id, sync_folder};

pub(super) enum NextPart {
    Kept(Part),
    New(StagedPart),
}

pub(super) struct Commit<'a> {
    pub name: &'a TableName,
    /// The table as the work found it. If it has changed since, the commit is refused.
    pub base: Option<&'a Dataset>,
    pub action: Action,
    pub note: String,
    pub columns: Vec<Column>,
    pub parts: Vec<NextPart>,
    pub settings: Settings,
    /// The key of an earlier version with exactly these rows, whose hot copy still serves.
    pub same_rows_as: Option<String>,
    pub outcome: Outcome,
    /// Whether the run has nothing left to do after this.
    pub ends_run: bool,
}

impl Datasets {
    pub(super) fn commit(&self, run: &Context, commit: Commit) -> Result<Outcome> {
        self.commit_with(run, commit, |_, _| Ok(()))
    }

    ///  `also` joins the transaction, and gets the table's id.
    pub(super) fn commit_with(
        &self,
        run: &Context,
        mut commit: Commit,
        also: impl FnOnce(&Connection, i64) -> Result<()>,
    ) -> Result<Outcome> {
        self.settle(&run.staging, &mut commit.parts)?;
        self.state.write_as(&run.actor, |db, rights| {
            run.progress.check()?;
            commit.settings.made_by = super::derived::lasting_maker(db, &commit)?;
            let (id, number) = claim(db, rights, &commit)?;
            let (rows, bytes) = commit.parts.iter().fold((0, 0), |(rows, bytes), part| match part {
                NextPart::Kept(part) => (rows + part.live_rows(), bytes + part.bytes),
                NextPart::New(part) => (rows + part.rows, bytes + part.bytes),
            });
            let changes = commit.base.map(|base| schema_changes(&base.columns, &commit.columns)).unwrap_or_default();
            let version_id = db.value(
                "INSERT INTO versions (table_id, number, key, action, note, author_id, created_at, rows, bytes,
                 column_count, settings, columns) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
                params![
                    id,
                    number,
                    commit.same_rows_as.clone().unwrap_or_else(random_id),
                    commit.action,
                    commit.note,
                    run.actor.id(),
                    Timestamp::now(),
                    rows,
                    bytes,
                    commit.columns.len(),
                    Json(&commit.settings),
                    Json(&commit.columns),
                ],
            )?;
            self.list_parts(db, version_id, &commit.parts)?;
            if !changes.is_empty() {
                let params = params![id, number, run.actor.id(), Timestamp::now(), Json(&changes)];
                db.run("INSERT INTO schema_changes VALUES (?, ?, ?, ?, ?)", params)?;
            }
            let Settings { upstream, synced, .. } = &commit.settings;
            let connection = upstream.iter().map(|from| from.connection_id).chain(synced.iter().map(|from| from.connection_id));
            let connection = connection.map(|id| (Kind::Connection.id(id), None));
            let maker = commit.settings.made_by.iter().map(|maker| (maker.object, None));
            lineage::record(db, Kind::Table.id(id), &connection.chain(maker).collect())?;
            if commit.settings.origin() != Origin::Linked {
                db.run("INSERT INTO events (table_id) VALUES (?)", [id])?;
            }
            also(db, id)?;
            let summary = format!("{} is at version {number}: {}", commit.name, commit.outcome.summary);
            let outcome = Outcome { dataset_id: Some(id), summary, ..commit.outcome.clone() };
            if commit.ends_run {
                run.record(db, &outcome)?;
            }
            Ok(outcome)
        })
    }

    /// Moves new parts to a folder named after `staging`, which the sweep skips while that is locked.
    pub(super) fn settle(&self, staging: &Staging, parts: &mut [NextPart]) -> Result<()> {
        if parts.iter().all(|part| matches!(part, NextPart::Kept(_))) {
            return Ok(());
        }
        let folder = self.state.dir.parts().join(staging.id());
        fs::create_dir_all(&folder)?;
        for part in parts {
            if let NextPart::New(part) = part {
                let settled = folder.join(crate::state::part_name(part.checksum));
                fs::rename(&part.path, &settled)?;
                part.path = settled;
            }
        }
        sync_folder(&folder)?;
        sync_folder(&self.state.dir.parts())
    }

    /// Records settled parts as those of a version.
    pub(super) fn list_parts(&self, db: &Connection, version_id: i64, parts: &[NextPart]) -> Result<()> {
        for (position, part) in parts.iter().enumerate() {
            let (id, marks): (i64, _) = match part {
                NextPart::Kept(part) => {
                    let sql = "UPDATE parts SET released_at = NULL WHERE id = ?";
                    if db.run(sql, [part.id])? == 0 {
                        return Err(Error::new(
                            Code::Conflict,
                            "Clean-up removed that version in the meantime.",
                        ));
                    }
                    (part.id, part.marks.as_ref())
                }
                NextPart::New(part) => {
                    let path = part.path.strip_prefix(self.state.dir.parts()).map_err(Error::internal)?;
                    let sql = "INSERT INTO parts (path, rows, bytes) VALUES (?, ?, ?) RETURNING id";
                    (db.value(sql, params![path.to_string_lossy(), part.rows, part.bytes])?, None)
                }
            };
            let (replaced, marks) = marks.map(|marks| (marks.count, &marks.packed[..])).unzip();
            db.run(
                "INSERT INTO version_parts VALUES (?, ?, ?, ?, ?)",
                params![version_id, position, id, replaced, marks],
            )?;
        }
        Ok(())
    }
}

/// Creates the table or moves it on by one version, and returns its id and that version.
fn claim(db: &Connection, rights: &Rights, commit: &Commit) -> Result<(i64, u32)> {
    let name = commit.name;
    // Again, since the right may have been revoked while the run was reading.
    match commit.base {
        Some(base) => drop(rights.require(db, Kind::Table.id(base.id), Level::Edit)?),
        None => name.create_folders(db, rights)?,
    }
    let claimed = match commit.base {
        Some(base) => db.find(
            "UPDATE tables SET version = version + 1, origin = ? WHERE id = ? AND version = ? AND deleted_at IS NULL
             RETURNING id, version",
            params![commit.settings.origin(), base.id, base.version],
            |row| row.try_into(),
        ),
        None => db.find(
            "INSERT INTO tables (name, leaf, origin, owner_id, version, created_at) VALUES (?, ?, ?, ?, 1, ?)
             ON CONFLICT DO NOTHING RETURNING id, version",
            params![name.as_str(), name.leaf(), commit.settings.origin(), rights.actor.id(), Timestamp::now()],
            |row| row.try_into(),
        ),
    };
    claimed?.ok_or_else(|| {
        Error::new(Code::Conflict, format!("{name} was created, changed or deleted while this was running."))
            .with_hint("Nothing was changed. Run it again.")
    })
}
