//! Syncs an app's streams into tables. Whoever starts it, a sync reads and writes as the connection's owner.
//! Runs on one connection take turns, so no stream is synced twice at once.

mod flatten;
mod pass;
mod run;
mod spool;
mod streams;

use std::sync::Arc;

pub use pass::StreamColumn;
pub use run::SyncJob;
pub use streams::{Choice, StreamState};

use crate::access::{Kind, Level, NamedObject};
use crate::actor::Actor;
use crate::config::Config;
use crate::connections::Connections;
use crate::connectors::apps::App;
use crate::connectors::{self, Family, Opened};
use crate::datasets::Datasets;
use crate::error::{Error, Result};
use crate::jobs::Jobs;
use crate::progress::Progress;
use crate::state::State;

pub struct Syncs {
    config: Arc<Config>,
    state: State,
    connections: Arc<Connections>,
    datasets: Arc<Datasets>,
}

impl Syncs {
    pub fn new(
        config: Arc<Config>,
        state: State,
        connections: Arc<Connections>,
        datasets: Arc<Datasets>,
        jobs: &Jobs,
    ) -> Arc<Self> {
        let syncs = Arc::new(Self { config, state, connections, datasets });
        jobs.register(&syncs, Self::sync);
        syncs
    }

    pub fn is_app(&self, actor: &Actor, id: i64) -> bool {
        let connector =
            self.connections.get(actor, id).and_then(|connection| connectors::find(&connection.kind));
        connector.is_ok_and(|connector| connector.driver.family() == Family::App)
    }

    fn source(&self, actor: &Actor, id: i64, level: Level) -> Result<NamedObject> {
        let source =
            self.state.read_as(actor, |db, rights| rights.require(db, Kind::Connection.id(id), level))?;
        if self.is_app(actor, id) {
            Ok(source)
        } else {
            Err(Error::invalid(format!("{} is not an app, so it has no streams.", source.name)))
        }
    }

    /// Any error has lost its secrets by the time that it is returned.
    fn with_app<T>(
        &self,
        actor: &Actor,
        id: i64,
        progress: &Progress,
        work: impl FnOnce(&dyn App) -> Result<T>,
    ) -> Result<T> {
        self.connections.with_any(actor, actor, id, progress, |ready| match &**ready.opened {
            Opened::App(app) => work(&**app),
            _ => Err(Error::invalid(format!("{} is not an app.", ready.name))),
        })
    }
}
