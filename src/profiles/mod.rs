//! Column profiles of tables and of results. A table's profile is stored under the key of the rows that
//! were measured, so a restricted reader gets the profile of their own rows and no other.

mod measure;

use std::sync::Arc;

use rusqlite::params;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::measure::{ColumnProfile, RELATION};
use crate::actor::Actor;
use crate::datasets::{Dataset, Datasets, Reading};
use crate::engine::{Binding, Engine, Session, Statement};
use crate::error::{Error, Result};
use crate::jobs::{Context, Job, Jobs, Outcome};
use crate::progress::Progress;
use crate::query::Queries;
use crate::state::{Json, Sql, State, json};

/// How many columns of a wide table are measured from one copy.
const GROUP: usize = 20;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Profile {
    pub rows: u64,
    pub columns: Vec<ColumnProfile>,
}

/// Profiles a table's current version ahead of its first visitor.
pub struct ProfileTable {
    pub id: i64,
    pub name: String,
}

impl Job for ProfileTable {
    const KIND: &str = "profile";
    const UPKEEP: bool = true;

    fn target(&self) -> String {
        "profiles".into()
    }

    fn title(&self) -> String {
        format!("Profile {}", self.name)
    }
}

pub struct Profiles {
    state: State,
    engine: Arc<Engine>,
    datasets: Arc<Datasets>,
    queries: Arc<Queries>,
}

impl Profiles {
    pub fn new(
        state: State,
        engine: Arc<Engine>,
        datasets: Arc<Datasets>,
        queries: Arc<Queries>,
        jobs: &Jobs,
    ) -> Arc<Self> {
        let profiles = Arc::new(Self { state, engine, datasets, queries });
        jobs.register(&profiles, Self::prepare);
        profiles
    }

    /// The current version's, unless another is named. One that is not stored yet is measured now.
    pub fn of_table(
        &self,
        actor: &Actor,
        id: i64,
        version: Option<u32>,
        progress: &Arc<Progress>,
    ) -> Result<Profile> {
        let table = self.datasets.get(actor, id)?;
        if table.origin.is_live() {
            return self.of_query(actor, &format!("FROM {}", table.sql_name), None, false, progress);
        }
        self.stored_or(
            actor,
            id,
            version,
            |reading| self.engine.sandbox(None, &[self.binding(reading, progress)?], progress),
            progress,
        )
    }

    /// Of a whole result. `columns` picks some by their place, from 0.
    pub fn of_query(
        &self,
        actor: &Actor,
        sql: &str,
        columns: Option<&[usize]>,
        snapshot: bool,
        progress: &Arc<Progress>,
    ) -> Result<Profile> {
        // A table, so that the query runs once and not for each column.
        self.queries.in_sandbox_with(actor, "query.profile", sql, snapshot, progress, |session, statement| {
            measure(session, statement, "TABLE", columns, progress)
        })
    }

    /// Keeps those of current versions.
    pub fn forget_old(&self) -> Result<usize> {
        let sql = "DELETE FROM profiles WHERE key NOT IN (SELECT key FROM tables JOIN versions ON table_id = tables.id AND number = version)";
        self.state.write(|db| db.run(sql, []))
    }

    fn prepare(&self, run: &Context, job: ProfileTable) -> Result<Outcome> {
        let open =
            |reading: &Reading| self.engine.workshop(&[self.binding(reading, &run.progress)?], &run.progress);
        let profile = self.stored_or(&run.actor, job.id, None, open, &run.progress)?;
        Ok(Outcome::new(format!(
            "Measured {}.",
            crate::datasets::count(profile.columns.len() as u64, "column")
        )))
    }

    fn binding(&self, reading: &Reading, progress: &Arc<Progress>) -> Result<Binding> {
        Ok(Binding { name: vec!["source".into()], source: self.datasets.source(reading, progress)? })
    }

    fn stored_or(
        &self,
        actor: &Actor,
        id: i64,
        version: Option<u32>,
        open: impl FnOnce(&Reading) -> Result<Session>,
        progress: &Progress,
    ) -> Result<Profile> {
        let (reading, stored) = self.state.read_as(actor, |db, rights| {
            let dataset = Dataset::load(db, rights, id)?;
            let reading = self.datasets.reading(
                db,
                actor,
                &dataset.standing,
                id,
                version.unwrap_or(dataset.version),
            )?;
            let stored =
                db.find("SELECT profile FROM profiles WHERE key = ?", [&reading.key], |row| json(row, 0))?;
            Ok((reading, stored))
        })?;
        if let Some(profile) = stored {
            return Ok(profile);
        }
        let profile = measure(&open(&reading)?, &self.engine.check("FROM source")?, "VIEW", None, progress)?;
        self.state.write(|db| {
            db.run("REPLACE INTO profiles VALUES (?, ?)", params![reading.key, Json(&profile)])
        })?;
        Ok(profile)
    }
}

/// `holder` is TABLE or VIEW. Either is temporary, and ends with the session.
fn measure(
    session: &Session,
    statement: &Statement,
    holder: &str,
    only: Option<&[usize]>,
    progress: &Progress,
) -> Result<Profile> {
    if statement.is_explain() {
        return Err(Error::invalid("A query plan has no profile."));
    }
    let schema = session.run(statement)?.schema().clone();
    let mut wanted: Vec<_> = only.map_or_else(|| (0..schema.fields().len()).collect(), <[usize]>::to_vec);
    wanted.sort_unstable();
    wanted.dedup();
    if wanted.last().is_none_or(|last| *last >= schema.fields().len()) {
        return Err(Error::invalid(format!("The result's columns are 0 to {}.", schema.fields().len() - 1)));
    }
    let select: Vec<_> = wanted.iter().map(|at| format!("#{} AS c{at}", at + 1)).collect();
    session
        .run_within(
            &format!("CREATE TEMP {holder} {RELATION} AS SELECT {} FROM", select.join(", ")),
            statement,
            "",
        )?
        .collect()?;
    let rows = measure::rows(session)?;
    progress.stage("Measuring", wanted.len() as u64);
    let mut columns = Vec::new();
    for group in wanted.chunks(GROUP) {
        // Each query binds all of its relation's columns, so a wide one would take time by the square.
        let relation = if wanted.len() > 2 * GROUP { "tarn_group" } else { RELATION };
        if relation != RELATION {
            let list: Vec<_> = group.iter().map(|at| format!("c{at}")).collect();
            session.execute(&format!(
                "CREATE OR REPLACE TEMP TABLE {relation} AS SELECT {} FROM {RELATION}",
                list.join(", ")
            ))?;
        }
        for &at in group {
            progress.advance(1)?;
            columns.push(measure::column(session, relation, at, schema.field(at), rows)?);
        }
    }
    Ok(Profile { rows, columns })
}
