//! Runs as they are recorded: read, cancelled and recovered from any process.

use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Jobs;
use crate::actor::Actor;
use crate::error::{Code, Error, ErrorDetail, Result};
use crate::state::{Json, Sql, Timestamp, json, stored_by_name};

const SELECT: &str = "SELECT runs.*, users.name AS actor FROM runs LEFT JOIN users ON users.id = actor_id";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = RunStatus)]
pub enum Status {
    Queued,
    Running,
    Succeeded,
    Failed,
    Cancelled,
}
stored_by_name!(Status);

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[schema(as = RunOutcome)]
pub struct Outcome {
    #[schema(required)]
    pub dataset_id: Option<i64>,
    pub summary: String,
    pub rejected_rows: u64,
}

impl Outcome {
    pub fn new(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..Self::default() }
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Run {
    pub id: i64,
    pub kind: String,
    pub title: String,
    pub status: Status,
    /// Null for the command line and for the server's own upkeep.
    #[schema(required)]
    pub actor: Option<String>,
    pub stage: String,
    /// The finished share of the stage, from 0 to 1, where it is known.
    #[schema(required)]
    pub progress: Option<f64>,
    pub created_at: Timestamp,
    #[schema(required)]
    pub started_at: Option<Timestamp>,
    #[schema(required)]
    pub finished_at: Option<Timestamp>,
    #[schema(required)]
    pub error: Option<ErrorDetail>,
    pub log: Vec<String>,
    #[schema(required)]
    pub outcome: Option<Outcome>,
}

impl Jobs {
    /// Users see their own runs, and admins see all.
    pub fn run(&self, actor: &Actor, id: i64) -> Result<Run> {
        self.recover()?;
        let sql = format!("{SELECT} WHERE runs.id = ? AND (? OR actor_id = ?)");
        let run = self
            .state
            .read(|db| db.find(&sql, params![id, actor.is_admin(), actor.id()], |row| self.run_from(row)))?;
        run.ok_or_else(|| Error::not_found(format!("Run {id}")))
    }

    /// Newest first. Upkeep shows only when it failed, unless it is asked for.
    pub fn runs(
        &self,
        actor: &Actor,
        with_upkeep: bool,
        before: Option<i64>,
        limit: u32,
    ) -> Result<Vec<Run>> {
        self.recover()?;
        let sql = format!(
            "{SELECT} WHERE (? OR actor_id = ?) AND (? OR NOT background OR status = 'failed') AND runs.id < ?
             ORDER BY runs.id DESC LIMIT ?"
        );
        let params = params![actor.is_admin(), actor.id(), with_upkeep, before.unwrap_or(i64::MAX), limit];
        self.state.read(|db| db.all(&sql, params, |row| self.run_from(row)))
    }

    /// Everyone's, upkeep included, oldest first.
    pub fn unfinished(&self) -> Result<Vec<Run>> {
        self.recover()?;
        let sql = format!("{SELECT} WHERE finished_at IS NULL ORDER BY runs.id");
        self.state.read(|db| db.all(&sql, [], |row| self.run_from(row)))
    }

    /// The latest whose target is this object.
    pub fn runs_of(&self, actor: &Actor, object: crate::access::ObjectRef) -> Result<Vec<Run>> {
        self.recover()?;
        let sql = format!("{SELECT} WHERE target = ? AND (? OR actor_id = ?) ORDER BY runs.id DESC LIMIT 50");
        self.state.read(|db| {
            db.all(&sql, params![object.to_string(), actor.is_admin(), actor.id()], |row| self.run_from(row))
        })
    }

    /// Asks a run to stop, in whichever process it is. One that has already committed still succeeds.
    pub fn cancel(&self, actor: &Actor, id: i64) -> Result<Run> {
        self.run(actor, id)?;
        if let Some(live) = self.live.lock().get(&id) {
            live.progress.cancel();
        }
        self.state.write(|db| {
            db.run("UPDATE runs SET cancel_requested = 1 WHERE id = ? AND finished_at IS NULL", [id])
        })?;
        self.run(actor, id)
    }

    /// Closes the runs whose process has died.
    pub fn recover(&self) -> Result<()> {
        let sql = "SELECT id, staging FROM runs WHERE finished_at IS NULL";
        let open: Vec<(i64, String)> = self.state.read(|db| db.all(sql, [], |row| row.try_into()))?;
        for (id, staging) in open {
            if !self.state.dir.is_staging(&staging)? {
                let error = Error::new(Code::Interrupted, "Tarn stopped before this run had finished.");
                self.state.write(|db| {
                    finish(db, id, &Err(error.with_hint("Nothing was changed. Run it again.")))
                })?;
            }
        }
        Ok(())
    }

    /// Returns how many were older than `jobs.keep_runs_for`.
    pub fn forget_old_runs(&self) -> Result<usize> {
        let cutoff = Timestamp::ago(self.config.jobs.keep_runs_for);
        let sql = "DELETE FROM runs WHERE finished_at < ? RETURNING id";
        let forgotten: Vec<i64> = self.state.write(|db| db.column(sql, [cutoff]))?;
        for id in &forgotten {
            // Most runs have none.
            let _ = std::fs::remove_file(self.state.dir.rejects(*id));
        }
        Ok(forgotten.len())
    }

    fn run_from(&self, row: &Row) -> rusqlite::Result<Run> {
        let (id, status) = (row.get("id")?, row.get("status")?);
        let live = self
            .live
            .lock()
            .get(&id)
            .filter(|_| status == Status::Running)
            .map(|live| live.progress.snapshot());
        let (stage, progress) = live.unwrap_or((row.get("stage")?, row.get("progress")?));
        Ok(Run {
            id,
            status,
            stage,
            progress,
            kind: row.get("kind")?,
            title: row.get("title")?,
            actor: row.get("actor")?,
            created_at: row.get("created_at")?,
            started_at: row.get("started_at")?,
            finished_at: row.get("finished_at")?,
            error: json(row, "error")?,
            log: json(row, "log")?,
            outcome: json(row, "outcome")?,
        })
    }
}

/// A run whose commit recorded an outcome has succeeded, whatever happened to it afterwards.
pub(super) fn finish(db: &Connection, id: i64, result: &Result<Outcome>) -> Result<()> {
    let (status, outcome, error) = match result {
        Ok(outcome) => (Status::Succeeded, Some(Json(outcome)), None),
        Err(error) if error.code == Code::Cancelled => (Status::Cancelled, None, None),
        Err(error) => (Status::Failed, None, Some(Json(error))),
    };
    let sql = "UPDATE runs SET status = iif(outcome IS NULL, ?, 'succeeded'), error = iif(outcome IS NULL, ?, NULL),
               outcome = coalesce(?, outcome), stage = '', progress = NULL, finished_at = ?
               WHERE id = ? AND finished_at IS NULL";
    db.run(sql, params![status, error, outcome, Timestamp::now(), id]).map(drop)
}
