//! The streams of each connection as they are recorded: what the app offers, what was chosen, and how the
//! last sync went. Figures and messages can quote a table's rows, so only its readers get them.

use std::collections::HashSet;

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Syncs;
use crate::access::{Kind, Level, Rights};
use crate::actor::Actor;
use crate::audit;
use crate::connectors::Wait;
use crate::connectors::apps::{Mode, Stream};
use crate::datasets::{Dataset, Synced};
use crate::error::{Error, ErrorDetail, Result};
use crate::ingest::snake_case;
use crate::progress::Progress;
use crate::state::{Json, Sql, Timestamp, json};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = StreamDescription)]
pub struct Description {
    pub name: String,
    /// What the app calls it, where that differs.
    pub title: String,
    pub mode: Mode,
    /// Why it has that mode, and what that misses.
    pub why: String,
    /// The fields that tell its records apart.
    pub key: Vec<String>,
    /// Whether its mark is a count, and not a time.
    pub counts: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = StreamStatus)]
pub enum Status {
    Synced,
    /// The rows were stored, but the app had already dropped some.
    Partial,
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct StreamResult {
    pub at: Timestamp,
    pub status: Status,
    pub summary: String,
    /// What the rows lack, or may lack.
    pub warnings: Vec<String>,
    #[schema(required)]
    pub error: Option<ErrorDetail>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct StreamState {
    pub id: String,
    #[serde(flatten)]
    pub description: Description,
    pub chosen: bool,
    /// False once the app no longer lists it. Its table stays.
    pub offered: bool,
    pub left_out: Vec<String>,
    /// How far it has been read. Null if the next sync reads everything.
    #[schema(required)]
    pub mark: Option<String>,
    pub starts_over: bool,
    /// This and the next two are null until it has a table that you can read.
    #[schema(required)]
    pub dataset_id: Option<i64>,
    #[schema(required)]
    pub dataset: Option<String>,
    #[schema(required)]
    pub rows: Option<u64>,
    #[schema(required)]
    pub result: Option<StreamResult>,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = StreamChoice)]
pub struct Choice {
    /// A stream's id or name.
    pub stream: String,
    /// Absent leaves it as it is.
    pub chosen: Option<bool>,
    /// Columns or whole objects that are never stored. Absent leaves them as they are.
    pub left_out: Option<Vec<String>>,
}

pub(super) struct Record {
    pub id: String,
    pub description: Description,
    pub offered: bool,
    pub chosen: bool,
    pub left_out: Vec<String>,
    pub start_over: u32,
    pub table_id: Option<i64>,
    pub result: Option<StreamResult>,
}

const UNDECIDED: &str = "NOT EXISTS (SELECT 1 FROM streams WHERE connection_id = ?1 AND chosen NOT NULL)";

pub(super) fn is_undecided(db: &Connection, id: i64) -> Result<bool> {
    db.value(&format!("SELECT {UNDECIDED}"), [id])
}

pub(super) fn records(db: &Connection, id: i64, only: Option<&str>) -> Result<Vec<Record>> {
    let sql = format!(
        "SELECT id, description, offered, coalesce(chosen, {UNDECIDED}), left_out, start_over, table_id, result
         FROM streams WHERE connection_id = ?1 AND (?2 IS NULL OR id = ?2) ORDER BY NOT offered, position"
    );
    db.all(&sql, params![id, only], |row| {
        let (id, Json(description), offered, chosen, Json(left_out), start_over, table_id, Json(result)) =
            row.try_into()?;
        Ok(Record { id, description, offered, chosen, left_out, start_over, table_id, result })
    })
}

/// The streams that someone means: by id, by name however it is spelt, or all that start with `issues:` by `issues`.
pub(super) fn meant<'a>(records: &'a [Record], typed: &str) -> Result<Vec<&'a Record>> {
    let plain = snake_case(typed);
    let tests: [&dyn Fn(&Record) -> bool; 4] = [
        &|record| record.id == typed,
        &|record| record.description.name == typed,
        &|record| {
            [&record.description.name, &record.description.title]
                .iter()
                .any(|name| !plain.is_empty() && snake_case(name) == plain)
        },
        &|record| record.description.name.split_once(':').is_some_and(|(kind, _)| snake_case(kind) == plain),
    ];
    let mut found =
        tests.into_iter().map(|test| records.iter().filter(|record| test(record)).collect::<Vec<_>>());
    found.find(|found| !found.is_empty()).ok_or_else(|| {
        let names: Vec<_> = records.iter().take(40).map(|record| record.description.name.as_str()).collect();
        let error = Error::not_found(format!("The stream {typed}"));
        if names.is_empty() {
            error
        } else {
            error.with_hint(format!("The streams are {}.", names.join(", ")))
        }
    })
}

/// Records what the app offers now. A stream that has gone stays listed if it was chosen or has a table.
pub(super) fn record_offer(db: &Connection, id: i64, streams: &[Stream]) -> Result<()> {
    db.run("UPDATE streams SET offered = false WHERE connection_id = ?", [id])?;
    for (position, Stream { id: stream, name, title, mode, why, key, counts, .. }) in
        streams.iter().cloned().enumerate()
    {
        let title = if title == name { String::new() } else { title };
        let sql = "INSERT INTO streams (connection_id, id, position, description, offered) VALUES (?1, ?2, ?3, ?4, true)
                   ON CONFLICT DO UPDATE SET position = ?3, description = ?4, offered = true";
        db.run(
            sql,
            params![id, stream, position, Json(Description { name, title, mode, why, key, counts })],
        )?;
    }
    let sql = "DELETE FROM streams WHERE connection_id = ? AND NOT offered AND chosen IS NULL AND table_id IS NULL AND left_out = '[]'";
    db.run(sql, [id]).map(drop)
}

/// Whether figures and messages about a stream's rows may be shown.
pub(super) fn may_see(db: &Connection, rights: &Rights, id: i64, table_id: Option<i64>) -> Result<bool> {
    let table = table_id.map(|table| Kind::Table.id(table).find(db)).transpose()?.flatten();
    let reads = table.and_then(|table| rights.on(&table)).is_some_and(|standing| !standing.is_restricted());
    Ok(reads || rights.require(db, Kind::Connection.id(id), Level::Own).is_ok())
}

impl Syncs {
    /// As last discovered.
    pub fn streams(&self, actor: &Actor, id: i64) -> Result<Vec<StreamState>> {
        self.source(actor, id, Level::Read)?;
        self.state.read_as(actor, |db, rights| {
            let state = |record: Record| {
                let dataset = record.table_id.and_then(|table| Dataset::load(db, rights, table).ok());
                let is_open = may_see(db, rights, id, record.table_id)?;
                let sql = "SELECT settings -> '$.synced.mark' FROM tables JOIN versions ON table_id = tables.id AND number = version
                           WHERE tables.id = ? AND deleted_at IS NULL";
                let mark: Option<crate::connectors::apps::Mark> = db.find(sql, [record.table_id], |row| json(row, 0))?.flatten();
                let mark = mark.filter(|_| is_open && record.start_over == 0).map(|mark| match mark.value {
                    Some(count) if record.description.counts => count.to_string(),
                    time => Timestamp(time.unwrap_or(mark.began)).to_string(),
                });
                let bare = |result: StreamResult| StreamResult { summary: String::new(), warnings: Vec::new(), error: None, ..result };
                Ok(StreamState {
                    id: record.id,
                    description: record.description,
                    chosen: record.chosen,
                    offered: record.offered,
                    left_out: if is_open { record.left_out } else { Vec::new() },
                    mark,
                    starts_over: record.start_over > 0,
                    dataset_id: dataset.as_ref().map(|dataset| dataset.id),
                    rows: dataset.as_ref().and_then(|dataset| dataset.rows),
                    dataset: dataset.map(|dataset| dataset.summary.name),
                    result: if is_open { record.result } else { record.result.map(bare) },
                })
            };
            let listed = records(db, id, None)?.into_iter().filter(|record| record.offered || record.chosen || record.table_id.is_some());
            listed.map(state).collect()
        })
    }

    /// Asks the app which streams it has.
    pub fn discover(&self, actor: &Actor, id: i64, progress: &Progress) -> Result<Vec<StreamState>> {
        self.source(actor, id, Level::Own)?;
        let wait = Wait::new(progress, Some(self.config.query.timeout));
        let offered = self.with_app(actor, id, progress, |app| app.streams(wait, true))?;
        self.state.write(|db| record_offer(db, id, &offered))?;
        self.streams(actor, id)
    }

    /// With `only`, streams that are not named are no longer chosen.
    pub fn choose(&self, actor: &Actor, id: i64, choices: &[Choice], only: bool) -> Result<Vec<StreamState>> {
        let source = self.source(actor, id, Level::Own)?;
        self.state.write(|db| {
            let (records, mut lines) = (records(db, id, None)?, Vec::new());
            if only || choices.iter().any(|choice| choice.chosen.is_some()) {
                let sql = "UPDATE streams SET chosen = NOT ?2 AND coalesce(chosen, ?3) WHERE connection_id = ?1";
                db.run(sql, params![id, only, is_undecided(db, id)?])?;
            }
            for choice in choices {
                let left_out = choice.left_out.as_ref().map(|names| names.iter().map(|name| snake_case(name)).collect::<Vec<_>>());
                for record in meant(&records, &choice.stream)? {
                    let key: HashSet<_> = record.description.key.iter().map(|path| snake_case(path)).collect();
                    if let Some(name) = left_out.iter().flatten().find(|name| key.contains(*name)) {
                        return Err(Error::invalid(format!("{name} is the key of {}, so it cannot be left out.", record.description.name)));
                    }
                    let sql = "UPDATE streams SET chosen = coalesce(?, chosen), left_out = coalesce(?, left_out) WHERE connection_id = ? AND id = ?";
                    db.run(sql, params![choice.chosen, left_out.as_ref().map(Json), id, record.id])?;
                    let chosen = choice.chosen.map_or("", |chosen| if chosen { " on" } else { " off" });
                    let without = left_out.as_ref().map(|names| format!(" without [{}]", names.join(", ")));
                    lines.push(format!("{}{chosen}{}", record.description.name, without.unwrap_or_default()));
                }
            }
            audit::record(db, actor, "sync.choose", &source, lines.join("; "))
        })?;
        self.streams(actor, id)
    }

    /// Forgets the marks of these streams, or with none named of all. The rows stay until the next pass commits.
    pub fn start_over(&self, actor: &Actor, id: i64, streams: &[String]) -> Result<()> {
        let source = self.source(actor, id, Level::Own)?;
        self.state.write(|db| {
            let records = records(db, id, None)?;
            let named =
                streams.iter().map(|typed| meant(&records, typed)).collect::<Result<Vec<_>>>()?.concat();
            let named = if streams.is_empty() {
                records.iter().filter(|record| record.chosen).collect()
            } else {
                named
            };
            for record in &named {
                if record.table_id.map(|table| Synced::of(db, table)).transpose()?.flatten().is_some() {
                    db.run(
                        "UPDATE streams SET start_over = start_over + 1 WHERE connection_id = ? AND id = ?",
                        params![id, record.id],
                    )?;
                }
            }
            let names: Vec<_> = named.iter().map(|record| record.description.name.as_str()).collect();
            audit::record(db, actor, "sync.start_over", &source, names.join(", "))
        })
    }
}
