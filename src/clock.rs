//! What the server does by the clock: schedules, backups, health checks and the sending of notices. Each has its
//! own beat, so a slow mail server holds up no schedule, and none overlaps itself.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio_cron_scheduler::{Job, JobScheduler};

use crate::actor::Actor;
use crate::app::App;
use crate::error::{Error, Result};

const EVERY_SECOND: &str = "* * * * * *";

type Duty = fn(&App) -> Result<()>;

const DUTIES: [(&str, Duty); 4] = [
    ("Schedules", |app| app.schedules.tick()),
    ("Backups", |app| app.backups.tick(&app.jobs)),
    ("Notices", |app| app.notices.deliver()),
    ("Health checks", check_connections),
];

fn check_connections(app: &App) -> Result<()> {
    app.connections.close_unused();
    app.connections
        .due_checks()?
        .map_or(Ok(()), |job| app.jobs.submit(&Actor::Operator, job)?.wait().map(drop))
}

/// It runs until the process ends.
pub fn start(app: &Arc<App>) -> Result<()> {
    let started = crate::outbound::block_on(async {
        let scheduler = JobScheduler::new().await?;
        for (name, duty) in DUTIES {
            let (app, busy) = (app.clone(), Arc::new(Mutex::new(())));
            let beat = move |_, _| {
                let (app, busy) = (app.clone(), busy.clone());
                tokio::task::spawn_blocking(move || {
                    if let Some(Err(error)) = busy.try_lock().map(|_alone| duty(&app)) {
                        tracing::warn!("{name}: {error}");
                    }
                });
            };
            scheduler.add(Job::new(EVERY_SECOND, beat)?).await?;
        }
        scheduler.start().await
    });
    started.map_err(Error::internal)
}
