//! Tables whose rows come from files in a store: those that are read in place, whose versions hold only
//! columns, and those that are copied from there.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::{CastOptions, cast_with_options};
use rusqlite::{Connection, params};

use super::commit::NextPart;
use super::parts::{PartWriter, StagedPart};
use super::remote::Fetched;
use super::settings::Settings;
use super::spool::{columns_for, schema_for};
use super::{Action, Datasets, Fetch, Origin, TableName, Upstream, count, schema_changes};
use crate::access::{Kind, Level, Rights};
use crate::actor::Actor;
use crate::engine::{Binding, SQL_TYPE_KEY, Statement};
use crate::error::{Error, Result};
use crate::ingest::{Column, storable};
use crate::jobs::{Context, Outcome};
use crate::lineage;
use crate::state::{Json, Sql, Timestamp, json, random_id};

/// Stored tables have no such types, and DuckDB spells their values exactly.
const AS_TEXT: [&str; 11] = [
    "UUID", "JSON", "INTERVAL", "UHUGEINT", "BIGNUM", "BIT", "ENUM", "UNION", "VARIANT", "GEOMETRY", "TIMETZ",
];

/// A version of a table that is read in place.
pub struct Live {
    pub upstream: Upstream,
    pub columns: Vec<Column>,
    pub note: String,
}

/// What a store has for a fetch.
pub enum Supplied {
    Columns(Live),
    Rows {
        statement: Statement,
        bindings: Vec<Binding>,
        /// Columns whose labels and meanings are known.
        like: Vec<Column>,
        /// Equal for the same rows, if that can be told.
        digest: Option<String>,
        note: String,
    },
}

/// None unless it is read in place from a store.
pub fn upstream(db: &Connection, id: i64) -> Result<Option<Upstream>> {
    let sql = "SELECT settings FROM tables JOIN versions ON table_id = tables.id AND number = version
               WHERE tables.id = ? AND origin = 'bucket'";
    Ok(db.find(sql, [id], |row| json::<Settings>(row, 0))?.and_then(|settings| settings.upstream))
}

/// The tables that read a store in place, by the name there.
pub fn on_connection(db: &Connection, connection: i64) -> Result<HashMap<String, Vec<i64>>> {
    let sql = "SELECT settings ->> '$.upstream.table[0]', tables.id FROM lineage JOIN tables ON tables.id = to_id
               JOIN versions ON table_id = tables.id AND number = version
               WHERE (from_kind, from_id, to_kind) = ('connection', ?, 'table') AND origin = 'bucket' AND deleted_at IS NULL";
    let mut tables = HashMap::<_, Vec<_>>::new();
    for (name, id) in db.all(sql, [connection], |row| row.try_into())? {
        tables.entry(name).or_default().push(id);
    }
    Ok(tables)
}

fn add_version(db: &Connection, id: i64, number: u32, author: Option<i64>, live: &Live) -> Result<()> {
    let settings = Settings { upstream: Some(live.upstream.clone()), ..Settings::default() };
    db.run("UPDATE tables SET version = ?, origin = ? WHERE id = ?", params![number, Origin::Bucket, id])?;
    db.run(
        "INSERT INTO versions (table_id, number, key, action, note, author_id, created_at, rows, bytes, column_count,
         settings, columns) VALUES (?, ?, ?, ?, ?, ?, ?, 0, 0, ?, ?, ?)",
        params![id, number, random_id(), Action::Replace, live.note, author, Timestamp::now(), live.columns.len(), Json(&settings), Json(&live.columns)],
    )?;
    lineage::record(
        db,
        Kind::Table.id(id),
        &[(Kind::Connection.id(live.upstream.connection_id), None)].into(),
    )
}

pub fn create(db: &Connection, rights: &Rights, name: &TableName, live: &Live) -> Result<i64> {
    name.require_free(db)?;
    name.create_folders(db, rights)?;
    let sql = "INSERT INTO tables (name, leaf, origin, owner_id, version, created_at) VALUES (?, ?, ?, ?, 1, ?) RETURNING id";
    let id = db.value(
        sql,
        params![name.as_str(), name.leaf(), Origin::Bucket, rights.actor.id(), Timestamp::now()],
    )?;
    add_version(db, id, 1, rights.actor.id(), live).map(|()| id)
}

/// Makes a version only if the columns or the files have changed.
pub fn renew(db: &Connection, id: i64, author: Option<i64>, live: &Live) -> Result<()> {
    let sql = "SELECT number, columns, settings FROM tables JOIN versions ON table_id = tables.id AND number = version WHERE tables.id = ?";
    let before = db.find(sql, [id], |row| {
        Ok((row.get::<_, u32>(0)?, json::<Vec<Column>>(row, 1)?, json::<Settings>(row, 2)?))
    })?;
    let (number, columns, settings) = before.ok_or_else(|| Kind::Table.id(id).missing())?;
    if columns == live.columns && settings.upstream.as_ref() == Some(&live.upstream) {
        return Ok(());
    }
    let changes = schema_changes(&columns, &live.columns);
    if !changes.is_empty() {
        let params = params![id, number + 1, author, Timestamp::now(), Json(&changes)];
        db.run("INSERT INTO schema_changes VALUES (?, ?, ?, ?, ?)", params)?;
    }
    add_version(db, id, number + 1, author, live)
}

/// Files a table under a name, from wherever it is, the trash included.
pub fn place(db: &Connection, rights: &Rights, id: i64, name: &TableName) -> Result<i64> {
    name.require_free(db)?;
    name.create_folders(db, rights)?;
    db.run(
        "REPLACE INTO former_names SELECT name, id FROM tables WHERE id = ? AND name <> ?",
        params![id, name.as_str()],
    )?;
    let sql = "UPDATE tables SET deleted_at = NULL, deleted_by = NULL, name = ?, leaf = ? WHERE id = ?";
    db.run(sql, params![name.as_str(), name.leaf(), id]).map(|_| id)
}

impl Datasets {
    /// A fetch whose `supply` reads the store, with the rights of the actor that it is given.
    pub fn fetch_supplied(
        &self,
        run: &Context,
        job: Fetch,
        ends_run: bool,
        supply: impl FnOnce(&Actor, &Upstream) -> Result<Supplied>,
    ) -> Result<Outcome> {
        let plan = self.plan_fetch(&run.actor, &job)?;
        let base = plan.base.as_ref().map(|(dataset, _)| dataset);
        let (statement, bindings, like, digest, note) = match supply(&plan.holder, &plan.upstream)? {
            Supplied::Rows { statement, bindings, like, digest, note } => {
                (statement, bindings, like, digest, note)
            }
            Supplied::Columns(live) => {
                let id = self.state.write_as(&run.actor, |db, rights| {
                    let Some(base) = base else { return create(db, rights, &job.name, &live) };
                    rights.require(db, Kind::Table.id(base.id), Level::Edit)?;
                    renew(db, base.id, run.actor.id(), &live).map(|()| base.id)
                })?;
                let summary =
                    format!("{} is linked, with {}.", job.name, count(live.columns.len() as u64, "column"));
                return Ok(Outcome { dataset_id: Some(id), ..Outcome::new(summary) });
            }
        };
        if digest.is_some() && digest == plan.upstream.digest && job.upstream.is_none() && !job.full {
            return self.finish_fetch(run, &job, &plan, None, note, ends_run);
        }
        let (columns, parts) = self.copy_result(run, &statement, &bindings, &like)?;
        let (columns, parts) = self.with_choices(run, &plan, columns, parts)?;
        let rows = parts.iter().map(|part| part.rows).sum();
        let fetched = Fetched {
            action: Action::Replace,
            summary: format!("{}, {}.", count(rows, "row"), count(columns.len() as u64, "column")),
            columns,
            parts: parts.into_iter().map(NextPart::New).collect(),
            upstream: Upstream { digest, ..plan.upstream.clone() },
        };
        self.finish_fetch(run, &job, &plan, Some(fetched), note, ends_run)
    }

    fn copy_result(
        &self,
        run: &Context,
        statement: &Statement,
        bindings: &[Binding],
        like: &[Column],
    ) -> Result<(Vec<Column>, Vec<StagedPart>)> {
        if statement.is_explain() {
            return Err(Error::invalid("A query plan cannot be imported."));
        }
        run.progress.stage("Reading rows", 0);
        let session = self.engine.workshop(bindings, &run.progress)?;
        let own = session.run(statement)?.schema().clone();
        let select = own.fields().iter().zip(1..).map(|(field, at)| {
            let name = field
                .metadata()
                .get(SQL_TYPE_KEY)
                .map_or(String::new(), |name| name.replace("TIME WITH TIME ZONE", "TIMETZ"));
            let mut words = name
                .split('"')
                .step_by(2)
                .flat_map(|piece| piece.split(|c: char| !c.is_alphanumeric() && c != '_'));
            format!("#{at}{}", if words.any(|word| AS_TEXT.contains(&word)) { "::VARCHAR" } else { "" })
        });
        let mut rows = session.run_within(
            &format!("SELECT {} FROM", select.collect::<Vec<_>>().join(", ")),
            statement,
            "",
        )?;
        let names = || own.fields().iter().map(|field| field.name().as_str());
        let schema =
            schema_for(names(), rows.schema().fields().iter().map(|field| storable(field.data_type())));
        let strict = CastOptions { safe: false, ..CastOptions::default() };
        let conform = |batch: RecordBatch| {
            run.progress.advance(batch.num_rows() as u64)?;
            let columns = batch
                .columns()
                .iter()
                .zip(schema.fields())
                .map(|(array, field)| cast_with_options(array, field.data_type(), &strict));
            Ok(RecordBatch::try_new(Arc::clone(&schema), columns.collect::<Result<_, _>>()?)?)
        };
        let writer = PartWriter::new(run.staging.path());
        writer.write_all(
            schema.clone(),
            std::iter::from_fn(|| rows.next_batch().transpose()).map(|batch| batch.and_then(conform)),
        )?;
        let labels =
            names().enumerate().map(|(at, name)| like.get(at).map_or(name, |column| column.label.as_str()));
        Ok((columns_for(&schema, labels, like), writer.finish()?))
    }
}
