//! Tests connections, and keeps the last result on each. Its owner gets one notice when it begins to
//! fail, and one when it works again.

use std::time::Instant;

use rusqlite::params;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Connections, Draft, Ready};
use crate::access::Kind;
use crate::actor::Actor;
use crate::connectors::Wait;
use crate::error::{Code, ErrorDetail, Result};
use crate::jobs::{Context, Job, Outcome};
use crate::notices;
use crate::progress::Progress;
use crate::state::{Json, Sql, Timestamp, json};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = ConnectionHealth)]
pub struct Health {
    pub checked_at: Timestamp,
    pub elapsed_ms: u64,
    /// Null if it worked. Its code tells DNS, refused, TLS, login and permission failures apart.
    #[schema(required)]
    pub error: Option<ErrorDetail>,
    #[schema(required)]
    pub failing_since: Option<Timestamp>,
}

/// Tests the connections whose last test is older than `connections.health_interval`.
pub struct HealthChecks(Vec<i64>);

impl Job for HealthChecks {
    const KIND: &str = "health";
    const UPKEEP: bool = true;

    fn target(&self) -> String {
        "health".into()
    }

    fn title(&self) -> String {
        "Check connections".into()
    }
}

/// Being cancelled or crowded out says nothing about the connection.
fn measure(test: impl FnOnce() -> Result<()>) -> Result<Health> {
    let (started, checked_at) = (Instant::now(), Timestamp::now());
    let error = match test() {
        Err(error) if matches!(error.code, Code::Cancelled | Code::Busy) => return Err(error),
        result => result.err().map(|error| error.into_detail()),
    };
    Ok(Health {
        checked_at,
        elapsed_ms: started.elapsed().as_millis() as u64,
        failing_since: error.as_ref().map(|_| checked_at),
        error,
    })
}

impl Connections {
    fn ping(&self, ready: &Ready, progress: &Progress) -> Result<()> {
        ready.opened.ping(Wait::new(progress, Some(self.config.connections.test_timeout)))
    }

    /// Tests a form before it is saved. With `id`, it is a change to that connection.
    pub fn test_draft(
        &self,
        actor: &Actor,
        id: Option<i64>,
        draft: &Draft,
        progress: &Progress,
    ) -> Result<Health> {
        let recipe = self.state.read_as(actor, |db, rights| self.drafted(db, rights, id, draft))?;
        self.check(&recipe)?;
        self.state
            .write(|db| crate::audit::record(db, actor, "connection.test", &draft.name, &draft.kind))?;
        measure(|| {
            self.with_recipe(actor, None, &draft.name, &recipe, progress, |ready| self.ping(ready, progress))
        })
    }

    pub fn test(&self, actor: &Actor, id: i64, progress: &Progress) -> Result<Health> {
        self.get(actor, id)?;
        self.record_health(
            id,
            measure(|| self.with_any(actor, actor, id, progress, |ready| self.ping(ready, progress)))?,
        )
    }

    pub fn record_health(&self, id: i64, mut health: Health) -> Result<Health> {
        self.state.write(|db| {
            let Some(connection) = Kind::Connection.id(id).find(db)? else { return Ok(health) };
            let before = db.find("SELECT health FROM connections WHERE id = ?", [id], |row| {
                json::<Option<Health>>(row, 0)
            })?;
            match (before.flatten().and_then(|before| before.failing_since), &health.error) {
                (None, Some(error)) => notices::post(
                    db,
                    &connection,
                    true,
                    &format!("The connection {} is failing", connection.name),
                    &error.message,
                )?,
                (Some(_), None) => notices::post(
                    db,
                    &connection,
                    false,
                    &format!("The connection {} works again", connection.name),
                    "",
                )?,
                (Some(since), Some(_)) => health.failing_since = Some(since),
                (None, None) => {}
            }
            let sql = "UPDATE connections SET health = ?, checked_at = ? WHERE id = ?";
            db.run(sql, params![Json(&health), health.checked_at, id]).map(|_| health)
        })
    }

    pub fn due_checks(&self) -> Result<Option<HealthChecks>> {
        let interval = self.config.connections.health_interval;
        let sql = "SELECT id FROM connections WHERE ? AND (health IS NULL OR checked_at <= ?)";
        let due =
            self.state.read(|db| db.column(sql, params![!interval.is_zero(), Timestamp::ago(interval)]))?;
        Ok((!due.is_empty()).then_some(HealthChecks(due)))
    }

    pub(super) fn check_health(&self, run: &Context, HealthChecks(due): HealthChecks) -> Result<Outcome> {
        run.progress.stage("Testing", 0);
        let mut failing = 0;
        for id in &due {
            match self.test(&run.actor, *id, &run.progress) {
                Ok(health) => failing += usize::from(health.error.is_some()),
                Err(error) if matches!(error.code, Code::NotFound | Code::Busy) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Outcome::new(format!("{failing} of {} failed.", due.len())))
    }
}
