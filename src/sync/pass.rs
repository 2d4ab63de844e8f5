//! One stream's pass: whether it may go on from its mark, reading it, and landing it.

use std::collections::HashSet;

use ring::digest::{SHA256, digest};
use rusqlite::{Connection, params};
use serde::Serialize;
use utoipa::ToSchema;

use super::Syncs;
use super::flatten::Flattener;
use super::spool::Spool;
use super::streams::{Record, Status, StreamResult, meant, records};
use crate::access::{Level, NamedObject};
use crate::actor::Actor;
use crate::connectors::Wait;
use crate::connectors::apps::{App, Mode, Pass, Stream};
use crate::datasets::{Delivered, Delivery, Joining, Landed, Synced, TableName, Target, count};
use crate::error::{Code, Error, Result};
use crate::ingest::snake_case;
use crate::jobs::Context;
use crate::progress::Progress;
use crate::state::{Json, Sql, Timestamp};
use crate::{audit, notices};

#[derive(Debug, Serialize, ToSchema)]
pub struct StreamColumn {
    pub name: String,
    pub label: String,
    pub is_key: bool,
    pub left_out: bool,
}

/// One stream within a run.
pub(super) struct Turn<'a> {
    pub run: &'a Context,
    pub source: &'a NamedObject,
    pub owner: &'a Actor,
    pub record: &'a Record,
    pub stream: &'a Stream,
    /// As in "tickets (2 of 5)".
    pub place: String,
    /// Whether whoever started the run may hear of the rows.
    pub is_open: bool,
}

fn short_digest(text: &str) -> String {
    hex::encode(&digest(&SHA256, text.as_bytes()).as_ref()[..8])
}

/// `NAME.STREAM`, numbered if another stream of the connection has that.
fn table_name(db: &Connection, source: &NamedObject, stream: &Stream) -> Result<TableName> {
    let folder = source.name.replace('-', "_");
    let leaf: String = snake_case(&stream.name).chars().take(100).collect();
    let leaf = if leaf.is_empty() { "stream" } else { &leaf };
    let sql = "SELECT 1 FROM streams JOIN tables ON tables.id = table_id
               WHERE connection_id = ? AND streams.id <> ? AND name = ? AND deleted_at IS NULL";
    let mut number = 1;
    loop {
        let leaf = if number == 1 { leaf.into() } else { format!("{leaf}_{number}") };
        let name = TableName::parse(&format!("{folder}.{leaf}"))
            .or_else(|_| TableName::parse(&format!("{folder}_data.{leaf}")))?;
        if !db.exists(sql, params![source.id, stream.id, name.as_str()])? {
            return Ok(name);
        }
        number += 1;
    }
}

impl Syncs {
    /// Returns the result, which is recorded with the rows, and notes for the run's log.
    pub(super) fn sync_stream(&self, turn: &Turn, app: &dyn App) -> Result<(StreamResult, Vec<String>)> {
        let Turn { source, record, stream, .. } = turn;
        let name = self.state.read(|db| table_name(db, source, stream))?;
        let target = self.datasets.sync_target(turn.owner, record.table_id, name, &stream.id)?;
        let scope = short_digest(&format!("{} {}", app.client().root(), stream.scope));
        let before = target.synced.clone().unwrap_or_default();
        let mut notes = Vec::new();
        let joining = if before.mark.is_none() || stream.mode == Mode::FullRefresh || record.start_over > 0 {
            Joining::Replace
        } else if before.scope != scope {
            notes.push("The connection now reads from another place, so the table is replaced.".to_owned());
            Joining::Replace
        } else if before.login != app.client().login() {
            notes.push("The credentials have changed, so every record is read again.".to_owned());
            Joining::Newcomers
        } else if before.left_out.iter().any(|name| !record.left_out.contains(name)) {
            notes.push("A column is no longer left out, so every record is read again.".to_owned());
            Joining::Everything
        } else {
            Joining::Changes
        };
        let is_afresh = record.start_over > 0 || before.scope != scope;
        let (connection_id, login, left_out) =
            (source.id, app.client().login().into(), record.left_out.clone());
        let synced = Synced { connection_id, stream: stream.id.clone(), scope, login, left_out, ..before };
        let mut pass = Attempt { syncs: self, turn, app, target: &target, synced, is_afresh, notes };
        let result = match pass.run(joining)? {
            Some(result) => result,
            None => pass
                .run(Joining::Everything)?
                .ok_or_else(|| Error::internal("A whole pass was not enough."))?,
        };
        Ok((result, pass.notes))
    }

    /// The columns that a stream's table has or would have, going by its first records.
    pub fn columns(
        &self,
        actor: &Actor,
        id: i64,
        typed: &str,
        progress: &Progress,
    ) -> Result<Vec<StreamColumn>> {
        self.source(actor, id, Level::Own)?;
        if self.streams(actor, id)?.is_empty() {
            self.discover(actor, id, progress)?;
        }
        let all = self.state.read(|db| records(db, id, None))?;
        let record = meant(&all, typed)?[0];
        let synced = self
            .state
            .read(|db| Ok(record.table_id.map(|table| Synced::of(db, table)).transpose()?.flatten()))?;
        let (wait, staging) =
            (Wait::new(progress, Some(self.config.query.timeout)), self.state.dir.staging()?);
        let (mut columns, key) = self.with_app(actor, id, progress, |app| {
            let stream = app
                .streams(wait, false)?
                .into_iter()
                .find(|stream| stream.id == record.id)
                .ok_or_else(not_offered)?;
            let flattener = Flattener::new(
                &stream,
                synced.unwrap_or_default().names,
                &[],
                self.config.import.max_columns,
            )?;
            let mut watcher = |_| true;
            let mut spool = Spool::new(&staging.path().join("sample"), flattener, &stream.key, &mut watcher)?;
            Pass::read(app, &stream, None, false, &mut spool, wait)?;
            let columns: Vec<_> =
                spool.flattener.columns().into_iter().map(|column| (column.name, column.label)).collect();
            Ok((columns, spool.flattener.key_columns()))
        })?;
        let stored = record
            .table_id
            .and_then(|table| self.datasets.get(actor, table).ok())
            .into_iter()
            .flat_map(|table| table.columns);
        columns.extend(
            stored
                .map(|column| (column.name, column.label))
                .chain(record.left_out.iter().map(|name| (name.clone(), name.clone()))),
        );
        let mut seen = HashSet::new();
        columns.retain(|(name, _)| seen.insert(name.clone()));
        let column = |(name, label)| StreamColumn {
            is_key: key.contains(&name),
            left_out: record.left_out.contains(&name),
            name,
            label,
        };
        Ok(columns.into_iter().map(column).collect())
    }
}

pub(super) fn not_offered() -> Error {
    Error::new(Code::RemoteDenied, "The app no longer offers this stream to these credentials.")
        .with_hint("Its table stays as it is. If the stream has gone for good, stop syncing it.")
}

struct Attempt<'a> {
    syncs: &'a Syncs,
    turn: &'a Turn<'a>,
    app: &'a dyn App,
    target: &'a Target,
    /// As it will be stored, but still with the old mark.
    synced: Synced,
    /// Columns that no record has are dropped, and not kept empty.
    is_afresh: bool,
    notes: Vec<String>,
}

impl Attempt<'_> {
    /// None if the changes need a type that only every record can decide.
    fn run(&mut self, joining: Joining) -> Result<Option<StreamResult>> {
        let Turn { run, source, owner, record, stream, place, is_open } = self.turn;
        let (config, folder) = (&self.syncs.config, tempfile::tempdir_in(run.staging.path())?);
        let file = folder.path().join("records.jsonl");
        let mut watcher = |rows| {
            is_open.then(|| run.progress.stage(format!("Reading {place}: {}", count(rows, "record")), 0));
            false
        };
        run.progress.stage(format!("Reading {place}"), 0);
        let flattener =
            Flattener::new(stream, self.synced.names.clone(), &record.left_out, config.import.max_columns)?;
        let mut spool = Spool::new(&file, flattener, &stream.key, &mut watcher)?;
        let (mark, merges) =
            (self.synced.mark.as_ref().filter(|_| joining == Joining::Changes), joining != Joining::Replace);
        let mut pass =
            Pass::read(self.app, stream, mark, merges, &mut spool, Wait::new(&run.progress, None))?;

        let (mut columns, hollow, left_out) =
            (spool.flattener.columns(), spool.flattener.hollow(), spool.flattener.left_out_columns());
        let known: HashSet<_> =
            columns.iter().map(|column| &column.name).chain(&hollow).chain(&left_out).cloned().collect();
        // Many apps leave out a field that is empty, and saved work may read its column.
        let is_sparse = !merges && !self.is_afresh && !stream.shape.declared;
        let stored =
            self.target.dataset().filter(|_| is_sparse).into_iter().flat_map(|dataset| &dataset.columns);
        columns.extend(stored.filter(|column| !known.contains(&column.name)).map(|column| {
            self.notes.push(format!("No record has {} now, so that column is empty.", column.name));
            Delivered {
                name: column.name.clone(),
                label: column.label.clone(),
                has_values: false,
                is_text: false,
            }
        }));
        let written = spool.flattener.is_written();
        let absent: Vec<_> = columns
            .iter()
            .map(|column| column.name.as_str())
            .filter(|name| !written.contains(name))
            .collect();
        let spooled = spool.finish(&absent)?;
        let (key, names) = (spool.flattener.key_columns(), spool.flattener.into_names());
        for name in record.left_out.iter().filter(|name| names.values().all(|named| named.name != **name)) {
            pass.warnings
                .push(format!("{name} is to be left out, but no record has had a column of that name."));
        }

        let mut sorted: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
        sorted.sort_unstable();
        let digest = (!merges).then(|| short_digest(&format!("{} {sorted:?}", spooled.digest)));
        let delivery = Delivery {
            file,
            rows: spooled.rows,
            columns,
            hollow,
            left_out,
            key,
            deleted: spooled.deleted,
            from_day: pass.from_day,
            joining,
            note: &format!("{} on {}", stream.name, source.name),
            synced: Synced { mark: pass.mark, names, digest, ..self.synced.clone() },
        };
        let status = if pass.gap.is_some() { Status::Partial } else { Status::Synced };
        let error = pass.gap.map(|gap| Error::new(Code::PartialSync, gap).into_detail());
        let mut result = StreamResult {
            at: Timestamp::now(),
            status,
            summary: String::new(),
            warnings: pass.warnings,
            error,
        };
        let landed = self.syncs.datasets.land(&run.acting_as((*owner).clone()), self.target, delivery, |db, table_id, summary| {
            result.summary = summary.into();
            let sql = "UPDATE streams SET table_id = ?, result = ?, start_over = start_over - ? WHERE connection_id = ? AND id = ?";
            if db.run(sql, params![table_id, Json(&result), record.start_over, source.id, record.id])? == 0 {
                return Err(source.reference().missing());
            }
            let earlier = record.result.as_ref().map_or(&[][..], |result| &result.warnings);
            if result.warnings.iter().any(|warning| !earlier.contains(warning)) {
                notices::post(db, source, true, &format!("{} may be incomplete", self.target.name), &result.warnings.join("\n"))?;
            }
            let whose = owner.user().map_or("the operator", |user| &user.name);
            let detail = format!("Run {}: {} into {}, as {whose}: {summary}", run.id, stream.name, self.target.name);
            let mut entry = audit::Entry::new(&run.actor, "sync.stream", source, detail);
            if owner.id() != run.actor.id() {
                entry.acted_as = owner.user().map(|user| user.name.clone()).or(entry.acted_as);
            }
            entry.write(db)
        })?;
        Ok(match landed {
            Landed::Done { notes } => {
                self.notes.extend(notes);
                Some(result)
            }
            Landed::NeedsEverything(columns) => {
                self.notes.push(format!(
                    "New values do not fit the type of {}, so every record is read again.",
                    columns.join(", ")
                ));
                None
            }
        })
    }
}
