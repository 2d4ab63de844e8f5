//! Saved connections to other systems. One runs as its owner: whoever it is shared with can query it and
//! see its health, and never sees its fields.

mod health;
mod open;
mod procedures;
mod records;
mod schema;

use std::sync::Arc;

pub use health::Health;
pub use open::{Ready, Remote, Scrubber};
pub use records::{Connection, Draft};
pub use schema::RemoteSchema;

use crate::config::Config;
use crate::jobs::Jobs;
use crate::outbound::Gate;
use crate::state::State;
use crate::vault::Vault;

pub struct Connections {
    config: Arc<Config>,
    state: State,
    vault: Arc<Vault>,
    gate: Arc<Gate>,
    open: open::Open,
}

impl Connections {
    pub fn new(
        config: Arc<Config>,
        state: State,
        vault: Arc<Vault>,
        gate: Arc<Gate>,
        jobs: &Jobs,
    ) -> Arc<Self> {
        let connections = Arc::new(Self { config, state, vault, gate, open: Default::default() });
        jobs.register(&connections, Self::check_health);
        connections
    }
}
