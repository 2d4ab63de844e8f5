//! A store's tables as its last crawl found them. A table that has gone keeps its row, and so its name.

use std::collections::BTreeMap;
use std::sync::Arc;

use rusqlite::{Connection as Db, ToSql, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::facts::OpenColumn;
use super::grouping::{Definition, Selector};
use super::layout::{Grouping, Groupings};
use super::unite::{Member, United};
use super::{Buckets, digest};
use crate::access::{Kind, Level};
use crate::actor::Actor;
use crate::connections::RemoteSchema;
use crate::connectors::sql::{ListedColumn, RemoteTable};
use crate::datasets::{Dataset, live};
use crate::engine::sql::{quote, table_name};
use crate::error::{Code, Error, Result};
use crate::ingest::{Column, ReadOptions, snake_case};
use crate::progress::Progress;
use crate::state::{Json, Sql, Timestamp, json};

pub(super) const MOST_LINES: usize = 20;

/// What a crawl, or a later reading of every row, found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = StoreTableSummary)]
pub struct Summary {
    /// Its file or its folder below the source's own, or its name in a table catalog.
    pub location: String,
    pub format: String,
    pub files: u64,
    pub bytes: u64,
    /// Null unless every file's count is known.
    #[schema(required)]
    pub rows: Option<u64>,
    pub columns: Vec<Column>,
    pub partitioned_by: Vec<String>,
    /// Its types come from a sample. The first query settles them from every row.
    pub provisional: bool,
    /// Why it cannot be queried here. Null if it can.
    #[schema(required)]
    pub refusal: Option<String>,
    /// How its files were read.
    pub notes: Vec<String>,
    pub open: Vec<OpenColumn>,
    /// The first of the reasons why files cannot be read.
    pub problems: Vec<String>,
    pub unreadable_files: u64,
    /// A table catalog's comments by column. The table's own has the empty name.
    pub comments: BTreeMap<String, String>,
    /// Changes with its files.
    pub digest: String,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct StoreTable {
    /// Its name in SQL on the connection.
    pub name: String,
    pub sql_name: String,
    #[serde(flatten)]
    pub summary: Summary,
    /// The folder whose grouping decides about its files.
    pub folder: String,
    pub options: ReadOptions,
    /// Where it is mounted.
    #[schema(required)]
    pub dataset_id: Option<i64>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct StoreListing {
    /// Null until its tables have been looked for.
    #[schema(required)]
    pub crawled_at: Option<Timestamp>,
    /// The catalog folder that it is mounted under. Null for anyone but its owner and the admins.
    #[schema(required)]
    pub mounted_at: Option<String>,
    pub groupings: BTreeMap<String, Grouping>,
    pub tables: Vec<StoreTable>,
    /// How many files are in no format that Tarn reads.
    pub other_files: u64,
}

#[derive(Clone)]
pub(super) struct Record {
    pub name: String,
    pub definition: Definition,
    pub options: ReadOptions,
    pub summary: Summary,
    pub is_gone: bool,
    /// The catalog's table for it, whatever has become of that.
    pub table_id: Option<i64>,
    /// Whether it was Tarn that put that table in the trash.
    pub is_shelved: bool,
}

pub(super) fn first_lines(lines: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut lines = lines.into_iter();
    let mut first: Vec<_> = lines.by_ref().take(MOST_LINES).collect();
    first.extend(
        Some(lines.count()).filter(|more| *more > 0).map(|more| format!("There are {more} more like these.")),
    );
    first
}

impl Summary {
    pub(super) fn of(selector: &Selector, members: &[Member], united: &United, notes: &[String]) -> Self {
        let location = match selector {
            Selector::File(key) => key.clone(),
            _ => format!("{}{}*", selector.origin().0, selector.origin().1.unwrap_or_default()),
        };
        let facts = || members.iter().map(|member| &member.facts);
        let is_text = |name: &str| {
            united.fields.iter().any(|field| field.column.name == name && field.column.sql_type == "VARCHAR")
        };
        let mut open: Vec<OpenColumn> = Vec::new();
        for column in facts().flat_map(|facts| &facts.open) {
            if open.iter().all(|known| known.column != column.column) && is_text(&column.column) {
                open.push(column.clone());
            }
        }
        let problems = facts().filter_map(|facts| facts.problem.as_ref());
        let from_files = facts().flat_map(|facts| facts.warnings.iter().chain(&facts.notes));
        let versions: Vec<_> =
            members.iter().map(|member| (&member.place.object.key, &member.place.object.version)).collect();
        Self {
            location,
            format: facts().next().map(|facts| facts.format.to_string()).unwrap_or_default(),
            files: members.len() as u64,
            bytes: members.iter().map(|member| member.place.object.size).sum(),
            rows: facts().try_fold(0u64, |rows, facts| rows.checked_add(facts.rows?)),
            columns: united.fields.iter().map(|field| field.column.clone()).collect(),
            partitioned_by: united.partitions.iter().map(|(name, _)| name.clone()).collect(),
            provisional: facts().any(|facts| facts.is_provisional && facts.problem.is_none()),
            notes: first_lines(notes.iter().chain(&united.notes).chain(from_files).cloned()),
            open,
            unreadable_files: problems.clone().count() as u64,
            problems: problems.take(MOST_LINES).map(|problem| problem.message.clone()).collect(),
            digest: digest(&versions),
            ..Self::default()
        }
    }
}

impl Record {
    /// `condition` can use `?2`.
    pub fn all(db: &Db, id: i64, condition: &str, value: &dyn ToSql) -> Result<Vec<Self>> {
        let sql = format!(
            "SELECT name, definition, options, summary, gone, table_id, shelved FROM store_tables
             WHERE connection_id = ?1 AND {condition} ORDER BY name"
        );
        db.all(&sql, params![id, value], |row| {
            Ok(Self {
                name: row.get(0)?,
                definition: json(row, 1)?,
                options: json(row, 2)?,
                summary: json(row, 3)?,
                is_gone: row.get(4)?,
                table_id: row.get(5)?,
                is_shelved: row.get(6)?,
            })
        })
    }

    pub fn present(db: &Db, id: i64) -> Result<Vec<Self>> {
        Self::all(db, id, "gone = ?2", &false)
    }

    pub fn named(db: &Db, id: i64, name: &str) -> Result<Option<Self>> {
        Ok(Self::all(db, id, "name = ?2", &name)?.pop())
    }

    /// By its name as someone may type it, or by its file or folder.
    pub fn find(db: &Db, id: i64, typed: &str) -> Result<Self> {
        for name in [typed.to_lowercase(), snake_case(typed)] {
            if let Some(record) = Self::named(db, id, &name)?.filter(|record| !record.is_gone) {
                return Ok(record);
            }
        }
        let mut all = Self::present(db, id)?;
        let is_there = |record: &Self| {
            record.summary.location.trim_end_matches(['*', '/']) == typed.trim_end_matches(['*', '/'])
        };
        if let [at] = (0..all.len()).filter(|at| is_there(&all[*at])).collect::<Vec<_>>()[..] {
            return Ok(all.swap_remove(at));
        }
        let typed: String = snake_case(typed).chars().take(300).collect();
        let is_near = |name: &&str| {
            name.contains(&typed) || strsim::normalized_damerau_levenshtein(name, &typed) >= 0.6
        };
        let near: Vec<_> =
            all.iter().map(|record| record.name.as_str()).filter(is_near).take(5).map(table_name).collect();
        let hint = match near.is_empty() {
            true => "A crawl finds the tables that are new.".into(),
            false => format!("Did you mean {}?", near.join(" or ")),
        };
        Err(Error::new(Code::UnknownTable, format!("The source has no table {typed}.")).with_hint(hint))
    }

    /// All but its options and its place in the catalog, which others set.
    pub fn save(&self, db: &Db, id: i64) -> Result<()> {
        let sql = "INSERT INTO store_tables (connection_id, name, folder, definition, summary, gone) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
                   ON CONFLICT DO UPDATE SET folder = ?3, definition = ?4, summary = ?5, gone = ?6";
        let folder = self.definition.selector.origin().0;
        db.run(sql, params![id, self.name, folder, Json(&self.definition), Json(&self.summary), self.is_gone])
            .map(drop)
    }

    fn shown(self, is_alive: impl Fn(i64) -> bool) -> StoreTable {
        StoreTable {
            sql_name: table_name(&self.name),
            folder: self.definition.selector.origin().0.to_owned(),
            dataset_id: self.table_id.filter(|id| is_alive(*id)),
            name: self.name,
            summary: self.summary,
            options: self.options,
        }
    }
}

pub(super) fn groupings(db: &Db, id: i64) -> Result<Groupings> {
    Ok(db
        .find("SELECT groupings FROM stores WHERE connection_id = ?", [id], |row| json(row, 0))?
        .unwrap_or_default())
}

pub(super) fn crawled_at(db: &Db, id: i64) -> Result<Option<Timestamp>> {
    Ok(db.find("SELECT crawled_at FROM stores WHERE connection_id = ?", [id], |row| row.get(0))?.flatten())
}

impl Buckets {
    pub fn listing(&self, actor: &Actor, id: i64) -> Result<StoreListing> {
        self.state.read_as(actor, |db, rights| {
            let connection = rights.require(db, Kind::Connection.id(id), Level::Read)?;
            let owns = rights.on(&connection).is_some_and(|standing| standing.level == Level::Own);
            let sql = "SELECT folders.name, other_files FROM stores LEFT JOIN folders ON folders.id = folder_id AND mounted WHERE connection_id = ?";
            let (folder, other_files): (Option<String>, _) = db.find(sql, [id], |row| row.try_into())?.unwrap_or_default();
            let is_readable = |id| rights.require(db, Kind::Table.id(id), Level::Read).is_ok();
            Ok(StoreListing {
                crawled_at: crawled_at(db, id)?,
                mounted_at: folder.filter(|_| owns),
                groupings: groupings(db, id)?,
                tables: Record::present(db, id)?.into_iter().map(|record| record.shown(is_readable)).collect(),
                other_files,
            })
        })
    }

    /// The store's table behind one in the catalog, for anyone who may read that. Null for any other table.
    pub fn behind(&self, actor: &Actor, table_id: i64) -> Result<Option<StoreTable>> {
        self.state.read_as(actor, |db, rights| {
            Dataset::load(db, rights, table_id)?;
            let Some(upstream) = live::upstream(db, table_id)? else { return Ok(None) };
            let record = Record::named(db, upstream.connection_id, &upstream.table.join("."))?;
            Ok(record.map(|mut record| {
                if record.is_gone {
                    record.summary.refusal = Some("The last crawl no longer found it as a table.".into());
                }
                record.shown(|id| id == table_id)
            }))
        })
    }

    /// The tables of a connection of any family. `afresh` only concerns a database.
    pub fn schema(
        &self,
        actor: &Actor,
        id: i64,
        afresh: bool,
        progress: &Arc<Progress>,
    ) -> Result<RemoteSchema> {
        if !self.connections.get(actor, id)?.family.is_crawled() {
            return self.connections.schema(actor, id, afresh, progress);
        }
        self.discover_once(&self.lease(actor, actor, id, progress)?)?;
        let (listed_at, records) =
            self.state.read(|db| Ok((crawled_at(db, id)?, Record::present(db, id)?)))?;
        let table = |record: Record| RemoteTable {
            path: record.name.split('.').map(str::to_owned).collect(),
            is_view: false,
            columns: record
                .summary
                .columns
                .into_iter()
                .map(|column| ListedColumn { name: column.name, r#type: column.sql_type })
                .collect(),
        };
        let tables = records.into_iter().map(table).collect();
        Ok(RemoteSchema {
            listed_at: listed_at.unwrap_or_else(Timestamp::now),
            quoting: quote("name\\"),
            tables,
        })
    }

    /// The exact path of a table that someone typed, on a connection of any family.
    pub fn find_table(
        &self,
        actor: &Actor,
        id: i64,
        typed: &str,
        progress: &Arc<Progress>,
    ) -> Result<Vec<String>> {
        if !self.connections.get(actor, id)?.family.is_crawled() {
            return self.connections.find_table(actor, id, typed, progress);
        }
        self.discover_once(&self.lease(actor, actor, id, progress)?)?;
        Ok(vec![self.state.read(|db| Record::find(db, id, typed))?.name])
    }
}
