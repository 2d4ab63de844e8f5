//! The queries that this process is running, so that an admin can see and stop them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use parking_lot::Mutex;
use serde::Serialize;
use utoipa::ToSchema;

use super::Queries;
use crate::actor::Actor;
use crate::error::{Code, Error, Result};
use crate::progress::Progress;
use crate::state::Timestamp;

const SHOWN_CHARACTERS: usize = 4_000;

#[derive(Clone, Serialize, ToSchema)]
pub struct RunningQuery {
    id: u64,
    /// Whose rights it has. Null for the operator's.
    #[schema(required)]
    user: Option<String>,
    /// The start of its SQL, or the name of its flow or workflow.
    text: String,
    #[schema(required)]
    connection: Option<String>,
    elapsed_ms: u64,
    stopping: bool,
}

struct Entry {
    query: RunningQuery,
    started: Instant,
    progress: Arc<Progress>,
}

pub struct Running {
    entries: Mutex<BTreeMap<u64, Entry>>,
    next_id: AtomicU64,
}

impl Default for Running {
    /// Ids start at the time, so that a page from before a restart cannot stop another query.
    fn default() -> Self {
        Self { entries: Mutex::default(), next_id: AtomicU64::new(Timestamp::now().0 as u64 * 1_000) }
    }
}

/// Lists its query until it is dropped.
#[must_use]
pub struct Listed<'a>(&'a Running, u64);

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        self.0.entries.lock().remove(&self.1);
    }
}

impl Running {
    pub fn add(
        &self,
        actor: &Actor,
        text: &str,
        connection: Option<&str>,
        progress: &Arc<Progress>,
    ) -> Listed<'_> {
        let id = self.next_id.fetch_add(1, Relaxed);
        let query = RunningQuery {
            id,
            user: actor.user().map(|user| user.name.clone()),
            text: text.chars().take(SHOWN_CHARACTERS).collect(),
            connection: connection.map(str::to_owned),
            elapsed_ms: 0,
            stopping: false,
        };
        self.entries.lock().insert(id, Entry { query, started: Instant::now(), progress: progress.clone() });
        Listed(self, id)
    }

    /// Oldest first.
    pub fn list(&self) -> Vec<RunningQuery> {
        let now = |entry: &Entry| RunningQuery {
            elapsed_ms: entry.started.elapsed().as_millis() as u64,
            stopping: entry.progress.is_cancelled(),
            ..entry.query.clone()
        };
        self.entries.lock().values().map(now).collect()
    }
}

impl Queries {
    /// Cancels the request or the run that the query belongs to.
    pub fn stop(&self, actor: &Actor, id: u64) -> Result<()> {
        actor.require_admin()?;
        let stopped = self.running.entries.lock().get(&id).map(|entry| {
            entry.progress.cancel();
            entry.query.clone()
        });
        let query = stopped.ok_or_else(|| Error::new(Code::NotFound, "That query has already ended."))?;
        self.audit.note(crate::audit::Entry::new(
            actor,
            "query.stop",
            query.user.unwrap_or_default(),
            query.text,
        ))
    }
}
