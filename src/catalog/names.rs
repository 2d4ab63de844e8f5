//! The one resolver from a name in SQL to a table that the caller may read. To the caller, no other
//! table exists: not as a match, a collision or a suggestion.

use std::collections::{HashMap, HashSet};

use rusqlite::{Connection, params};

use super::Catalog;
use crate::access::{NamedObject, Rights, Standing};
use crate::actor::Actor;
use crate::datasets::{Dataset, DatasetSummary, Reading};
use crate::engine::{Binding, Source, Statement, Storage, TableRef, sql};
use crate::error::{Code, Error, Result};
use crate::state::Sql;

/// A name in a statement, and what it stands for.
#[derive(Clone, Debug)]
pub struct Resolved {
    /// As the SQL spells it, in lower case.
    pub path: Vec<String>,
    /// The table's full name.
    pub name: String,
    pub reading: Reading,
    /// Each place where the statement spells it so.
    pub mentions: Vec<TableRef>,
}

/// All that a statement can see, from one snapshot of the catalog.
pub struct Scope {
    pub tables: Vec<Resolved>,
    /// For a statement that lists tables: the other readable ones, with their columns and no rows.
    pub listed: Vec<Binding>,
    /// Equal for callers who may read the same rows.
    pub rights: String,
}

/// A name as it is looked up.
pub(super) struct Spelling {
    pub path: Vec<String>,
    pub dotted: String,
    pub version: Option<u32>,
}

impl Spelling {
    pub fn of(path: &[String]) -> Self {
        let mut path: Vec<_> = path.iter().map(|part| part.to_ascii_lowercase()).collect();
        // DuckDB's own listings put every table in its default catalog and schema.
        for default in ["memory", "main"] {
            if path.len() > 1 && path[0] == default {
                path.remove(0);
            }
        }
        let full = path.join(".");
        match full.rsplit_once('@').and_then(|(name, number)| Some((name, number.parse().ok()?))) {
            Some((name, number)) => Self { path, dotted: name.to_owned(), version: Some(number) },
            None => Self { path, dotted: full, version: None },
        }
    }
}

pub(super) struct Found {
    pub table: NamedObject,
    pub version: u32,
    pub standing: Standing,
}

impl Catalog {
    pub fn resolve(&self, actor: &Actor, statement: &Statement) -> Result<Scope> {
        self.resolve_among(actor, statement, None)
    }

    /// With `only`, as if no other table existed.
    pub fn resolve_among(
        &self,
        actor: &Actor,
        statement: &Statement,
        only: Option<&HashSet<i64>>,
    ) -> Result<Scope> {
        self.state.read(|db| {
            let mut rights = Rights::load(db, actor)?;
            rights.only_tables = only.cloned();
            let rights = &rights;
            let mut scope = Scope { tables: Vec::new(), listed: Vec::new(), rights: rights.key(db)? };
            let mut seen = HashMap::<_, usize>::new();
            for reference in &statement.tables {
                let Spelling { path, dotted, version } = Spelling::of(&reference.path);
                if let Some(&at) = seen.get(&path) {
                    scope.tables[at].mentions.push(reference.clone());
                } else {
                    seen.insert(path.clone(), scope.tables.len());
                    let blame = |error| statement.blame(reference, error);
                    let Found { table, version: current, standing } =
                        find(db, rights, &dotted).map_err(blame)?;
                    let reading =
                        self.datasets.reading(db, actor, &standing, table.id, version.unwrap_or(current));
                    let reading = reading.map_err(|error| blame(unknown_version(error, &table.name)))?;
                    if reading.link.is_some() && version.is_some() {
                        let message = format!("{} is linked, so it has no stored versions.", table.name);
                        return Err(blame(Error::new(Code::UnknownTable, message)));
                    }
                    scope.tables.push(Resolved {
                        path,
                        name: table.name,
                        reading,
                        mentions: vec![reference.clone()],
                    });
                }
            }
            if statement.reads_catalog {
                for Dataset { summary, columns, .. } in Dataset::all(db, rights)? {
                    let name: Vec<_> = summary.name.split('.').map(str::to_owned).collect();
                    if !seen.contains_key(&name) && !columns.is_empty() {
                        let storage = Storage::Shape(
                            columns.into_iter().map(|column| (column.name, column.sql_type)).collect(),
                        );
                        scope.listed.push(Binding { name, source: Source { key: String::new(), storage } });
                    }
                }
            }
            Ok(scope)
        })
    }

    /// The id of the table that a typed name means.
    pub fn id_of(&self, actor: &Actor, name: &str) -> Result<i64> {
        self.state
            .read_as(actor, |db, rights| find(db, rights, &name.trim().to_ascii_lowercase()))
            .map(|found| found.table.id)
    }
}

fn unknown_version(error: Error, table: &str) -> Error {
    let mut detail = error.context(table).into_detail();
    if detail.code == Code::NotFound {
        detail.code = Code::UnknownTable;
    }
    detail.into()
}

fn readable(db: &Connection, rights: &Rights, condition: &str, name: &str) -> Result<Vec<Found>> {
    let sql = format!(
        "SELECT 'table', id, name, owner_id, version FROM tables WHERE {condition} AND deleted_at IS NULL"
    );
    let tables = db.all(&sql, [name], |row| Ok((NamedObject::from_row(row)?, row.get(4)?)))?;
    Ok(tables
        .into_iter()
        .filter_map(|(table, version)| Some(Found { standing: rights.on(&table)?, table, version }))
        .collect())
}

/// A full name wins. A bare one also finds a table in a folder, if only one is called so.
pub(super) fn candidates(db: &Connection, rights: &Rights, dotted: &str) -> Result<Vec<Found>> {
    let exact = readable(db, rights, "name = ?", dotted)?;
    if exact.is_empty() { readable(db, rights, "leaf = ?", dotted) } else { Ok(exact) }
}

fn find(db: &Connection, rights: &Rights, dotted: &str) -> Result<Found> {
    let mut candidates = candidates(db, rights, dotted)?;
    match candidates.len() {
        0 => Err(unknown(db, rights, dotted)?),
        1 => Ok(candidates.remove(0)),
        _ => {
            let mut names: Vec<_> =
                candidates.iter().map(|found| sql::table_name(&found.table.name)).collect();
            names.sort();
            Err(Error::new(
                Code::UnknownTable,
                format!("Several tables are called {dotted}: {}.", names.join(", ")),
            )
            .with_hint("Use the full name."))
        }
    }
}

fn unknown(db: &Connection, rights: &Rights, dotted: &str) -> Result<Error> {
    // No table has a name this long, and comparing it with every name would be slow.
    let dotted: String = dotted.chars().take(300).collect();
    let error = Error::new(Code::UnknownTable, format!("There is no table {dotted}."));
    let trashed = "SELECT 1 FROM tables WHERE (name = ?1 OR leaf = ?1) AND deleted_at NOT NULL AND (?2 OR ?3 IN (owner_id, deleted_by))";
    if rights.only_tables.is_none()
        && db.exists(trashed, params![dotted, rights.actor.is_admin(), rights.actor.id()])?
    {
        return Ok(error.with_hint("It is in the trash."));
    }
    if let Some(renamed) =
        readable(db, rights, "id = (SELECT table_id FROM former_names WHERE name = ?)", &dotted)?.pop()
    {
        return Ok(error.with_hint(format!("It is now called {}.", sql::table_name(&renamed.table.name))));
    }
    if dotted.contains('/')
        || [".csv", ".parquet", ".json", ".xlsx"].iter().any(|ending| dotted.ends_with(ending))
    {
        return Ok(error.with_hint("SQL cannot read files. Import the file as a table."));
    }
    fn leaf(name: &str) -> &str {
        name.rsplit('.').next().unwrap_or_default()
    }
    let closeness = |name: &str| {
        let whole = strsim::normalized_damerau_levenshtein(name, &dotted);
        (whole.max(strsim::normalized_damerau_levenshtein(leaf(name), leaf(&dotted))), whole)
    };
    let scored =
        DatasetSummary::all(db, rights)?.into_iter().map(|table| (closeness(&table.name), table.sql_name));
    let nearest = scored
        .filter(|((best, _), _)| *best >= 0.5)
        .max_by(|(a, _), (b, _)| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    Ok(match nearest {
        Some((_, name)) => error.with_hint(format!("Did you mean {name}?")),
        None => error,
    })
}
