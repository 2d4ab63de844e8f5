//! The job runner. Slow work is a run recorded in SQLite, with progress, a log, cancel and an outcome.
//! A run executes in the process that submitted it. Runs with one target take turns, in order, across
//! processes.

mod records;
mod schedules;
mod timing;

use std::any::Any;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};
use rusqlite::{Connection, params};

pub use records::{Outcome, Run, Status};
pub use schedules::{NewSchedule, PAUSED_BY_RESTORE, Schedule, Schedules};
pub use timing::Timing;

use crate::actor::Actor;
use crate::config::Config;
use crate::error::{Code, Error, Result};
use crate::progress::Progress;
use crate::state::{Json, Lock, Sql, Staging, State, Timestamp};

const POLL: Duration = Duration::from_millis(20);
const REPORT_EVERY: Duration = Duration::from_millis(500);
const MAX_WAITING: usize = 1_000;

/// What a run is to do. Its handler is registered at start-up.
pub trait Job: Any + Send {
    const KIND: &str;
    /// Upkeep runs one at a time beside users' work, and stays out of their list of runs.
    const UPKEEP: bool = false;

    fn target(&self) -> String;
    fn title(&self) -> String;
}

type Handler<J> = Arc<dyn Fn(&Context, J) -> Result<Outcome> + Send + Sync>;

/// What a handler knows of its run.
#[derive(Clone)]
pub struct Context {
    pub id: i64,
    pub actor: Actor,
    pub progress: Arc<Progress>,
    pub staging: Arc<Staging>,
    log: Arc<Mutex<Vec<String>>>,
    state: State,
}

impl Context {
    /// The same run, for work that uses an owner's rights whoever started it.
    pub fn acting_as(&self, actor: Actor) -> Self {
        Self { actor, ..self.clone() }
    }

    pub fn log(&self, lines: impl IntoIterator<Item = String>) -> Result<()> {
        let mut log = self.log.lock();
        let known = log.len();
        log.extend(lines);
        if log.len() == known {
            return Ok(());
        }
        self.state.write(|db| {
            db.run("UPDATE runs SET log = ? WHERE id = ?", params![Json(&*log), self.id]).map(drop)
        })
    }

    /// Called inside the transaction that makes the work visible. A crash just after it then cannot
    /// pass for a failure, which someone would answer by appending the same rows again.
    pub fn record(&self, db: &Connection, outcome: &Outcome) -> Result<()> {
        db.run("UPDATE runs SET outcome = ? WHERE id = ?", params![Json(outcome), self.id]).map(drop)
    }
}

/// A run of this process. Dropping it leaves the run going.
pub struct Ticket {
    pub id: i64,
    pub progress: Arc<Progress>,
    thread: JoinHandle<Result<Outcome>>,
}

impl Ticket {
    pub fn wait(self) -> Result<Outcome> {
        self.thread.join().unwrap_or_else(|_| Err(Error::internal("The run's thread panicked.")))
    }
}

struct Live {
    progress: Arc<Progress>,
    upkeep: bool,
    running: bool,
}

pub struct Jobs {
    config: Arc<Config>,
    state: State,
    handlers: RwLock<HashMap<&'static str, Box<dyn Any + Send + Sync>>>,
    live: Mutex<HashMap<i64, Live>>,
}

impl Jobs {
    pub fn new(config: Arc<Config>, state: State) -> Arc<Self> {
        Arc::new(Self { config, state, handlers: RwLock::default(), live: Mutex::default() })
    }

    pub fn register<J: Job, S: Send + Sync + 'static>(
        &self,
        service: &Arc<S>,
        method: fn(&S, &Context, J) -> Result<Outcome>,
    ) {
        let service = service.clone();
        let handler: Handler<J> = Arc::new(move |context, job| method(&service, context, job));
        self.handlers.write().insert(J::KIND, Box::new(handler));
    }

    pub fn submit<J: Job>(self: &Arc<Self>, actor: &Actor, job: J) -> Result<Ticket> {
        let handler =
            self.handlers.read().get(J::KIND).and_then(|any| any.downcast_ref::<Handler<J>>()).cloned();
        let handler = handler.ok_or_else(|| Error::internal(format!("No handler for {} runs.", J::KIND)))?;
        if self.live.lock().len() >= MAX_WAITING {
            return Err(Error::new(Code::Busy, "Too many runs are waiting.").with_hint("Try again later."));
        }
        let (staging, target) = (self.state.dir.staging()?, job.target());
        let sql = "INSERT INTO runs (kind, target, title, background, actor_id, staging, created_at)
                   VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING id";
        let params =
            params![J::KIND, target, job.title(), J::UPKEEP, actor.id(), staging.id(), Timestamp::now()];
        let id = self.state.write(|db| {
            let id = db.value(sql, params)?;
            if !J::UPKEEP {
                crate::audit::record(
                    db,
                    actor,
                    &format!("run.{}", J::KIND),
                    &target,
                    format!("Run {id}: {}", job.title()),
                )?;
            }
            Ok(id)
        })?;
        let progress = Arc::new(Progress::default());
        self.live.lock().insert(id, Live { progress: progress.clone(), upkeep: J::UPKEEP, running: false });

        let context = Context {
            id,
            actor: actor.clone(),
            progress: progress.clone(),
            staging: Arc::new(staging),
            log: Arc::default(),
            state: self.state.clone(),
        };
        let jobs = self.clone();
        let thread =
            std::thread::Builder::new().name(format!("run-{id}")).stack_size(crate::engine::STACK_SIZE);
        let span = tracing::error_span!("run", run_id = id, kind = J::KIND);
        let thread = thread.spawn(move || {
            let _entered = span.enter();
            let result = jobs.execute(context, &target, |context| handler(context, job));
            // Only the code, since a message can quote the data.
            match &result {
                Ok(_) if J::UPKEEP => tracing::debug!("Run succeeded"),
                Ok(_) => tracing::info!("Run succeeded"),
                Err(error) => {
                    tracing::info!(code = serde_json::json!(error.code).as_str(), "Run did not finish")
                }
            }
            result
        });
        Ok(Ticket { id, progress, thread: thread.inspect_err(|_| drop(self.live.lock().remove(&id)))? })
    }

    /// Cancels this process's runs, and gives them a moment to record that.
    pub fn stop(&self, patience: Duration) {
        let give_up = Instant::now() + patience;
        while Instant::now() < give_up
            && self.live.lock().values().inspect(|live| live.progress.cancel()).count() > 0
        {
            std::thread::sleep(POLL);
        }
    }

    fn execute(
        &self,
        context: Context,
        target: &str,
        work: impl FnOnce(&Context) -> Result<Outcome>,
    ) -> Result<Outcome> {
        let (done, finished) = mpsc::channel::<()>();
        let result = std::thread::scope(|scope| {
            let context = &context;
            scope.spawn(move || {
                while finished.recv_timeout(REPORT_EVERY) == Err(RecvTimeoutError::Timeout) {
                    // A missed report costs only a stale progress bar in other processes.
                    let _ = self.report(context);
                }
            });
            let _done = done;
            let _target = self.take_turn(context, target)?;
            let sql = "UPDATE runs SET status = 'running', started_at = ? WHERE id = ?";
            self.state.write(|db| db.run(sql, params![Timestamp::now(), context.id]))?;
            catch_unwind(AssertUnwindSafe(|| work(context)))
                .unwrap_or_else(|_| Err(Error::internal("The run panicked.")))
        });
        if result.as_ref().is_err_and(|error| error.code == Code::DiskFull) {
            // Makes room for the record of the failure.
            let entries = std::fs::read_dir(context.staging.path()).into_iter().flatten().flatten();
            entries.for_each(|entry| drop(std::fs::remove_file(entry.path())));
        }
        if let Err(error) = self.state.write(|db| records::finish(db, context.id, &result)) {
            tracing::error!("Cannot record the end of run {}: {error}", context.id);
        }
        let id = context.id;
        drop(context);
        self.live.lock().remove(&id);
        result
    }

    /// Waits for the earlier runs on the target, for its lock, and for a free place in this process.
    fn take_turn(&self, context: &Context, target: &str) -> Result<Lock> {
        let earlier =
            "SELECT staging FROM runs WHERE target = ? AND id < ? AND finished_at IS NULL ORDER BY id DESC";
        loop {
            context.progress.check()?;
            let earlier: Vec<String> =
                self.state.read(|db| db.column(earlier, params![target, context.id]))?;
            if !earlier.iter().any(|staging| self.state.dir.is_staging(staging).unwrap_or(true))
                && let Some(lock) = self.state.dir.try_lock(&format!("target {target}"))?
                && self.take_place(context.id)
            {
                return Ok(lock);
            }
            std::thread::sleep(POLL);
        }
    }

    fn take_place(&self, id: i64) -> bool {
        let mut live = self.live.lock();
        let upkeep = live.get(&id).is_some_and(|run| run.upkeep);
        let places = if upkeep { 1 } else { self.config.jobs.max_concurrent };
        let free = live.values().filter(|run| run.running && run.upkeep == upkeep).count() < places;
        live.entry(id).and_modify(|run| run.running = free);
        free
    }

    /// Shows progress to other processes, and picks up their requests to cancel.
    fn report(&self, context: &Context) -> Result<()> {
        let sql = "SELECT cancel_requested, stage, progress FROM runs WHERE id = ?";
        let recorded = self.state.read(|db| db.find(sql, [context.id], |row| row.try_into()))?;
        let (cancel, stage, share): (bool, String, Option<f64>) = recorded.unwrap_or_default();
        if cancel {
            context.progress.cancel();
        }
        let now = context.progress.snapshot();
        if now != (stage, share) {
            let sql = "UPDATE runs SET stage = ?, progress = ? WHERE id = ?";
            self.state.write(|db| db.run(sql, params![now.0, now.1, context.id]))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs until its gate opens, or until it is cancelled.
    struct Gated(&'static str, mpsc::Receiver<()>);

    impl Job for Gated {
        const KIND: &str = "gated";

        fn target(&self) -> String {
            self.0.into()
        }

        fn title(&self) -> String {
            "Wait".into()
        }
    }

    fn runner(root: &std::path::Path) -> Arc<Jobs> {
        let jobs = Jobs::new(Arc::default(), State::open(root).unwrap());
        jobs.register(&Arc::new(()), |(), context, Gated(target, gate)| {
            assert_ne!(target, "panics");
            while gate.recv_timeout(POLL).is_err() {
                context.progress.check()?;
            }
            Ok(Outcome::new("done"))
        });
        jobs
    }

    fn submit(jobs: &Arc<Jobs>, target: &'static str) -> (Ticket, mpsc::Sender<()>) {
        let (open, gate) = mpsc::channel();
        (jobs.submit(&Actor::Operator, Gated(target, gate)).unwrap(), open)
    }

    fn status(jobs: &Jobs, id: i64) -> Status {
        jobs.run(&Actor::Operator, id).unwrap().status
    }

    #[test]
    fn runs_on_one_target_take_turns_and_can_be_cancelled_from_another_runner() {
        let root = tempfile::tempdir().unwrap();
        let (here, there) = (runner(root.path()), runner(root.path()));
        let (first, _shut) = submit(&here, "a");
        let (second, open_second) = submit(&there, "a");
        let (other, open_other) = submit(&there, "b");
        open_second.send(()).unwrap();
        open_other.send(()).unwrap();
        other.wait().unwrap();
        assert_eq!(status(&here, second.id), Status::Queued);

        let id = first.id;
        there.cancel(&Actor::Operator, id).unwrap();
        assert_eq!(first.wait().unwrap_err().code, Code::Cancelled);
        assert_eq!(second.wait().unwrap().summary, "done");
        assert_eq!(status(&there, id), Status::Cancelled);
    }

    #[test]
    fn a_panic_fails_only_its_run() {
        let root = tempfile::tempdir().unwrap();
        let jobs = runner(root.path());
        let (ticket, _shut) = submit(&jobs, "panics");
        let id = ticket.id;
        assert!(ticket.wait().is_err());
        assert_eq!(status(&jobs, id), Status::Failed);
    }

    #[test]
    fn a_dead_process_s_run_failed_unless_it_had_committed() {
        let root = tempfile::tempdir().unwrap();
        let jobs = runner(root.path());
        let sql = "INSERT INTO runs (kind, target, title, background, staging, status, outcome, created_at)
                   VALUES ('k', 't', 't', 0, 'gone', 'running', ?, 0) RETURNING id";
        let insert = |outcome| jobs.state.write(|db| db.value::<i64>(sql, [outcome])).unwrap();
        let (cut_off, committed) = (insert(None), insert(Some(Json(Outcome::new("stored")))));
        assert_eq!(jobs.run(&Actor::Operator, cut_off).unwrap().error.unwrap().code, Code::Interrupted);
        assert_eq!(status(&jobs, committed), Status::Succeeded);
    }
}
