//! Tables whose rows Tarn stores: immutable Parquet parts, listed by numbered versions.
//! Every change goes through `commit`. All parts of a version have the same columns and types.

mod cleanup;
mod columns;
mod commit;
mod compact;
mod copy;
mod derived;
mod fold;
mod folders;
mod import;
mod land;
pub mod live;
mod merge;
mod name;
pub mod parts;
mod reading;
mod records;
mod remote;
mod restore;
mod retype;
mod rewrite;
mod settings;
mod spool;
mod synced;
mod trash;
mod update;
mod uploads;
mod upstream;
mod versions;
mod warm;

use std::sync::Arc;

pub use cleanup::Cleanup;
pub use columns::{SchemaChange, schema_changes};
pub use derived::{Destination, Maker};
pub use import::{Import, ImportPreview, Mode};
pub use land::{Delivered, Delivery, Joining, Landed};
pub use name::{TableName, suggest_name};
pub use reading::{Reading, RowFilter};
pub use records::{Dataset, DatasetSummary, Origin, Status};
pub use remote::Fetch;
pub use restore::Restore;
pub use retype::Retype;
pub use spool::{Spool, Spooled, columns_for, schema_for};
pub use synced::{Named, Synced, Target};
pub use trash::TrashedDataset;
pub use uploads::Upload;
pub use upstream::Upstream;
pub use versions::{Action, SchemaEvent, Version};
pub use warm::{Event, HotCopy};

use self::versions::Snapshot;
use crate::config::Config;
use crate::connections::Connections;
use crate::engine::Engine;
use crate::jobs::Jobs;
use crate::state::State;

pub struct Datasets {
    config: Arc<Config>,
    state: State,
    engine: Arc<Engine>,
    connections: Arc<Connections>,
    wanted: warm::Wanted,
}

impl Datasets {
    pub fn new(
        config: Arc<Config>,
        state: State,
        engine: Arc<Engine>,
        connections: Arc<Connections>,
        jobs: &Jobs,
    ) -> Arc<Self> {
        let datasets = Arc::new(Self { config, state, engine, connections, wanted: Default::default() });
        jobs.register(&datasets, |this, run, job| this.import(run, job, true));
        jobs.register(&datasets, Self::restore);
        jobs.register(&datasets, Self::retype);
        jobs.register(&datasets, Self::build_hot_copy);
        jobs.register(&datasets, Self::clean_up);
        datasets
    }
}

/// "1 row", "1,200 rows".
pub fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(number), if number == 1 { "" } else { "s" })
}
