//! What the server does unasked: react to commits from any process, and clean up. One step at a time.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use crate::actor::Actor;
use crate::app::App;
use crate::datasets::Cleanup;
use crate::error::{Code, Result};
use crate::jobs::Job;
use crate::profiles::ProfileTable;

const POLL: Duration = Duration::from_millis(250);
const AFTER_ERROR: Duration = Duration::from_secs(10);
/// Keeps the first clean-up out of the way of the first requests.
const FIRST_CLEANUP: Duration = Duration::from_secs(60);

/// Stops when the returned handle is dropped.
pub fn start(app: Arc<App>) -> Result<Sender<()>> {
    let (handle, stop) = mpsc::channel();
    std::thread::Builder::new().name("upkeep".into()).spawn(move || {
        let mut cleanup_at = Instant::now() + FIRST_CLEANUP.min(app.config.storage.cleanup_interval);
        let mut pause = POLL;
        while stop.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            pause = match step(&app, &mut cleanup_at) {
                Ok(true) => Duration::ZERO,
                Ok(false) => POLL,
                Err(error) => {
                    tracing::error!("Upkeep failed: {error}");
                    AFTER_ERROR
                }
            };
        }
    })?;
    Ok(handle)
}

/// Returns whether there was anything to do. Copies that queries are waiting for come first.
fn step(app: &App, cleanup_at: &mut Instant) -> Result<bool> {
    if Instant::now() >= *cleanup_at {
        *cleanup_at =
            Instant::now() + app.config.storage.cleanup_interval.min(Duration::from_secs(u32::MAX.into()));
        app.forget_old_records()?;
        run(app, Cleanup)?;
    } else if let Some(job) = app.datasets.next_hot_copy()? {
        run(app, job)?;
    } else if let Some(job) = app.buckets.next_hot_copy() {
        run(app, job)?;
    } else if let Some(event) = app.datasets.next_event()? {
        // The copy first, since the profile is quicker from it.
        app.datasets.next_hot_copy()?.map_or(Ok(()), |job| run(app, job))?;
        run(app, ProfileTable { id: event.table_id, name: event.name.clone() })?;
        app.datasets.finish_event(&event)?;
    } else {
        return Ok(false);
    }
    Ok(true)
}

/// A run that fails is on record, and does not hold up the next.
fn run(app: &App, job: impl Job) -> Result<()> {
    let title = job.title();
    match app.jobs.submit(&Actor::Operator, job)?.wait() {
        Err(error) if error.code != Code::Cancelled => tracing::warn!("{title}: {error}"),
        _ => {}
    }
    Ok(())
}
