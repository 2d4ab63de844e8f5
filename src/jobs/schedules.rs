//! Starts runs when they are due. An object has at most one schedule, which runs with the rights that its
//! owner has at that moment. The time that it is due is stored, so runs missed during downtime happen once.

use std::collections::HashMap;
use std::sync::Arc;

use chrono_tz::Tz;

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Job, Jobs, Status, Ticket, Timing};
use crate::access::{Kind, Level, NamedObject, ObjectRef, Rights};
use crate::actor::Actor;
use crate::error::{Code, Error, Result};
use crate::state::{Json, Sql, Timestamp, json};
use crate::{audit, lineage, notices};

/// A run that brings its process down must not do so for ever.
const MOST_RETRIES: u32 = 3;
const LONGEST_WAIT: std::time::Duration = std::time::Duration::from_secs(60 * 60);

/// A value of `schedules.paused`, which tells these from those that someone paused.
pub const PAUSED_BY_RESTORE: i64 = 2;

/// Makes the job for an object, and returns the means to start it.
type Task = Box<dyn Fn(&Actor, i64) -> Result<Box<dyn FnOnce() -> Result<Ticket>>> + Send + Sync>;

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSchedule {
    pub kind: Kind,
    pub id: i64,
    pub timing: Timing,
    /// The instance's by default.
    pub time_zone: Option<String>,
    #[serde(default)]
    pub paused: bool,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Schedule {
    pub object: NamedObject,
    pub timing: Timing,
    pub time_zone: String,
    pub paused: bool,
    /// Null while it waits for a change.
    #[schema(required)]
    pub next_at: Option<Timestamp>,
    #[schema(required)]
    pub last_run_id: Option<i64>,
    #[schema(required)]
    pub last_status: Option<Status>,
    /// Why its last run failed, or could not start.
    #[schema(required)]
    pub failure: Option<String>,
}

pub struct Schedules {
    jobs: Arc<Jobs>,
    tasks: HashMap<Kind, Task>,
}

fn zone(name: &str) -> Result<Tz> {
    name.parse().map_err(|_| Error::invalid(format!("{name} is not a time zone like Europe/Berlin.")))
}

fn schedules_where(db: &Connection, condition: &str, params: impl rusqlite::Params) -> Result<Vec<Schedule>> {
    let sql = format!(
        "SELECT schedules.kind, object_id, timing, time_zone, paused, next_at, run_id, runs.status, failure
         FROM schedules LEFT JOIN runs ON runs.id = run_id WHERE {condition}"
    );
    let rows = db.all(&sql, params, |row| {
        let object = NamedObject { kind: row.get(0)?, id: row.get(1)?, name: String::new(), owner_id: None };
        let (time_zone, paused, next_at, last_run_id) = (row.get(3)?, row.get(4)?, row.get(5)?, row.get(6)?);
        Ok(Schedule {
            object,
            timing: json(row, 2)?,
            time_zone,
            paused,
            next_at,
            last_run_id,
            last_status: row.get(7)?,
            failure: row.get(8)?,
        })
    })?;
    // One whose object is in the trash rests.
    let named = |schedule: Schedule| {
        Ok(schedule.object.reference().find(db)?.map(|object| Schedule { object, ..schedule }))
    };
    rows.into_iter().map(named).filter_map(Result::transpose).collect()
}

fn refuse_cycle(db: &Connection, rights: &Rights, object: ObjectRef, table_id: i64) -> Result<()> {
    let upstream = rights.require(db, Kind::Table.id(table_id), Level::Read)?;
    if upstream.reference() == object || lineage::upstream(db, upstream.reference())?.contains(&object) {
        return Err(Error::invalid(format!(
            "{} changes after this {} does, so the two would run without end.",
            upstream.name, object.kind
        )));
    }
    Ok(())
}

/// A chain runs in order: whatever is due or running above an object goes first, unless that has taken an hour.
fn waits_for_another(db: &Connection, schedule: &Schedule) -> Result<bool> {
    let (object, sql) = (
        schedule.object.reference(),
        "SELECT kind, object_id FROM schedules WHERE running OR (NOT paused AND next_at <= ?)",
    );
    if schedule.next_at < Some(Timestamp::ago(LONGEST_WAIT))
        || !matches!(object.kind, Kind::Flow | Kind::Workflow)
    {
        return Ok(false);
    }
    let above = lineage::upstream(db, object)?;
    for other in
        db.all(sql, [Timestamp::now()], |row| Ok(ObjectRef { kind: row.get(0)?, id: row.get(1)? }))?
    {
        if other != object && above.contains(&other) && other.find(db)?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Records how a schedule's run went. Its owner hears of the first failure in a row, and of the recovery.
fn conclude(db: &Connection, schedule: &Schedule, failure: Option<&str>) -> Result<()> {
    let object = &schedule.object;
    match (&schedule.failure, failure) {
        (None, Some(cause)) => {
            notices::post(db, object, true, &format!("The schedule of {} failed", object.name), cause)?
        }
        (Some(_), None) => {
            notices::post(db, object, false, &format!("The schedule of {} works again", object.name), "")?
        }
        _ => {}
    }
    let sql =
        "UPDATE schedules SET failure = ?, running = false, retries = 0 WHERE kind = ? AND object_id = ?";
    db.run(sql, params![failure, object.kind, object.id]).map(drop)
}

impl Schedules {
    pub fn new(jobs: Arc<Jobs>) -> Self {
        Self { jobs, tasks: HashMap::new() }
    }

    /// `make` gives the job that a schedule runs for an object of this kind, or refuses one that has none.
    pub fn register<J: Job, S: Send + Sync + 'static>(
        &mut self,
        kind: Kind,
        service: &Arc<S>,
        make: fn(&S, &Actor, i64) -> Result<J>,
    ) {
        let (service, jobs) = (service.clone(), self.jobs.clone());
        let task: Task = Box::new(move |actor, id| {
            let (job, jobs, actor) = (make(&service, actor, id)?, jobs.clone(), actor.clone());
            Ok(Box::new(move || jobs.submit(&actor, job)))
        });
        self.tasks.insert(kind, task);
    }

    /// The same, for those objects of a registered kind that `applies` picks out.
    pub fn register_some<J: Job, S: Send + Sync + 'static>(
        &mut self,
        kind: Kind,
        service: &Arc<S>,
        applies: fn(&S, &Actor, i64) -> bool,
        make: fn(&S, &Actor, i64) -> Result<J>,
    ) {
        let others = self.tasks.remove(&kind);
        self.register(kind, service, make);
        if let Some((others, these)) = others.and_then(|others| Some((others, self.tasks.remove(&kind)?))) {
            let service = service.clone();
            let task = move |actor: &Actor, id| {
                if applies(&service, actor, id) { these(actor, id) } else { others(actor, id) }
            };
            self.tasks.insert(kind, Box::new(task));
        }
    }

    fn task(&self, kind: Kind) -> Result<&Task> {
        self.tasks
            .get(&kind)
            .ok_or_else(|| Error::invalid(format!("A {kind} has nothing to run on a schedule.")))
    }

    /// Those of the objects that the actor can read.
    pub fn list(&self, actor: &Actor) -> Result<Vec<Schedule>> {
        self.jobs.state.read_as(actor, |db, rights| {
            let mut schedules = schedules_where(db, "true", [])?;
            schedules.retain_mut(|schedule| {
                let level = rights.on(&schedule.object).map(|standing| standing.level);
                // A failure's text can quote rows and columns.
                let needed = if schedule.object.kind == Kind::Table { Level::Edit } else { Level::Own };
                schedule.failure.take_if(|_| level < Some(needed));
                level.is_some()
            });
            schedules.sort_by(|a, b| a.object.name.cmp(&b.object.name));
            Ok(schedules)
        })
    }

    /// Its time zone, and when it would first be due.
    pub fn check(&self, new: &NewSchedule) -> Result<(Tz, Option<Timestamp>)> {
        self.task(new.kind).map(drop)?;
        if new.timing == Timing::Source && !matches!(new.kind, Kind::Flow | Kind::Workflow) {
            return Err(Error::invalid("Only a flow or a workflow can run when a source changes."));
        }
        let zone = new.time_zone.as_deref().map_or(Ok(self.jobs.config.time_zone), zone)?;
        Ok((zone, new.timing.next(zone, Timestamp::now())?))
    }

    pub fn set(&self, actor: &Actor, new: &NewSchedule) -> Result<Schedule> {
        let object = new.kind.id(new.id);
        self.jobs.state.read_as(actor, |db, rights| rights.require(db, object, Level::Own))?;
        drop(self.task(new.kind)?(actor, new.id)?);
        let (zone, next_at) = self.check(new)?;
        self.jobs.state.write_as(actor, |db, rights| {
            let named = rights.require(db, object, Level::Own)?;
            let after = if let Timing::Change { table_id } = new.timing { Some(table_id) } else { None };
            after.map_or(Ok(()), |table_id| refuse_cycle(db, rights, object, table_id))?;
            let sql = "INSERT INTO schedules (kind, object_id, timing, time_zone, paused, next_at, after_table) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
                       ON CONFLICT DO UPDATE SET timing = ?3, time_zone = ?4, paused = ?5, next_at = ?6, after_table = ?7";
            db.run(sql, params![object.kind, object.id, Json(&new.timing), zone.name(), new.paused, next_at, after])?;
            audit::record(db, actor, if new.paused { "schedule.pause" } else { "schedule.set" }, named, serde_json::to_string(&new.timing)?)?;
            schedules_where(db, "schedules.kind = ? AND object_id = ?", params![object.kind, object.id])?.pop().ok_or_else(|| object.missing())
        })
    }

    /// Those that restoring a backup paused. Returns how many.
    pub fn resume(&self, actor: &Actor) -> Result<usize> {
        actor.require_admin()?;
        self.jobs.state.write(|db| {
            let resumed =
                db.run("UPDATE schedules SET paused = false WHERE paused = ?", [PAUSED_BY_RESTORE])?;
            audit::record(db, actor, "schedule.resume", "", resumed.to_string()).map(|()| resumed)
        })
    }

    /// The object then runs only on demand.
    pub fn remove(&self, actor: &Actor, object: ObjectRef) -> Result<()> {
        self.jobs.state.write_as(actor, |db, rights| {
            let named = rights.require(db, object, Level::Own)?;
            db.run(
                "DELETE FROM schedules WHERE kind = ? AND object_id = ?",
                params![object.kind, object.id],
            )?;
            audit::record(db, actor, "schedule.remove", named, "")
        })
    }

    /// Takes note of runs that have ended, and starts those that are due. Only the server calls it.
    pub fn tick(&self) -> Result<()> {
        let state = &self.jobs.state;
        self.jobs.recover()?;
        for schedule in state
            .read(|db| schedules_where(db, "running AND (runs.id IS NULL OR finished_at NOT NULL)", []))?
        {
            state.write(|db| self.review(db, &schedule))?;
        }
        // One that is still running stays due, and so runs once more afterwards.
        for schedule in state.read(|db| {
            schedules_where(db, "NOT paused AND NOT running AND next_at <= ?", [Timestamp::now()])
        })? {
            if !state.read(|db| waits_for_another(db, &schedule))? {
                self.start(&schedule)?;
            }
        }
        Ok(())
    }

    fn start(&self, schedule: &Schedule) -> Result<()> {
        let (state, object) = (&self.jobs.state, &schedule.object);
        let started =
            state.read(|db| object.owner(db)).and_then(|owner| self.task(object.kind)?(&owner, object.id)?());
        let next_at = schedule.timing.next(zone(&schedule.time_zone)?, Timestamp::now()).unwrap_or(None);
        state.write(|db| {
            // Unless a change or a person has set another time meanwhile.
            let sql = "UPDATE schedules SET next_at = iif(next_at = ?, ?, next_at), running = true, run_id = ? WHERE kind = ? AND object_id = ?";
            db.run(sql, params![schedule.next_at, next_at, started.as_ref().ok().map(|run| run.id), object.kind, object.id])?;
            started.as_ref().err().map_or(Ok(()), |error| conclude(db, schedule, Some(&error.message)))
        })
    }

    fn review(&self, db: &Connection, schedule: &Schedule) -> Result<()> {
        let sql = "SELECT error, cancel_requested FROM runs WHERE id = ?";
        let (error, was_asked): (Option<Error>, bool) =
            db.find(sql, [schedule.last_run_id], |row| Ok((json(row, 0)?, row.get(1)?)))?.unwrap_or_default();
        let is_cancelled = schedule.last_status == Some(Status::Cancelled);
        // A stopping server cancels its runs unasked.
        let cut_off = (is_cancelled && !was_asked)
            || error.as_ref().is_some_and(|error| error.code == Code::Interrupted);
        let sql = "UPDATE schedules SET running = false, retries = retries + 1, next_at = ? WHERE kind = ? AND object_id = ? AND retries < ?";
        if cut_off
            && db
                .run(sql, params![Timestamp::now(), schedule.object.kind, schedule.object.id, MOST_RETRIES])?
                > 0
        {
            return Ok(());
        }
        conclude(
            db,
            schedule,
            if is_cancelled {
                schedule.failure.as_deref()
            } else {
                error.as_ref().map(|error| error.message.as_str())
            },
        )
    }
}
