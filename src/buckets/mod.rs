//! The tables in buckets, server folders and table catalogs. A crawl decides which files make a table and
//! names it. A query then lists that table's files afresh, and pins each to the version that it saw.

mod binary;
mod cache;
mod convert;
mod discover;
mod facts;
mod grouping;
mod layout;
mod lease;
mod mount;
mod naming;
mod open;
mod records;
mod sample;
mod scan;
mod supply;
mod survey;
#[cfg(test)]
mod tests;
mod unite;
mod warm;

use std::sync::Arc;

pub use discover::Discovery;
pub use layout::Grouping;
pub use open::{ReadTable, StoreFiles};
pub use records::{StoreListing, StoreTable};

use self::cache::Cache;
use crate::config::Config;
use crate::connections::Connections;
use crate::datasets::Datasets;
use crate::engine::Engine;
use crate::jobs::Jobs;
use crate::state::State;

pub struct Buckets {
    config: Arc<Config>,
    state: State,
    engine: Arc<Engine>,
    connections: Arc<Connections>,
    datasets: Arc<Datasets>,
    cache: Arc<Cache>,
    warm: warm::Warm,
}

impl Buckets {
    pub fn new(
        config: Arc<Config>,
        state: State,
        engine: Arc<Engine>,
        connections: Arc<Connections>,
        datasets: Arc<Datasets>,
        jobs: &Jobs,
    ) -> Arc<Self> {
        let cache = Arc::new(Cache::new(state.dir.root().join("cache"), config.stores.cache_size.as_u64()));
        let buckets =
            Arc::new(Self { config, state, engine, connections, datasets, cache, warm: Default::default() });
        jobs.register(&buckets, |this, run, job| this.fetch(run, job, true));
        jobs.register(&buckets, Self::read_table);
        jobs.register(&buckets, Self::build_hot_copy);
        buckets
    }
}

/// Short, and different for different values.
fn digest(value: &impl serde::Serialize) -> String {
    let bytes = serde_json::to_vec(value).unwrap_or_default();
    hex::encode(&ring::digest::digest(&ring::digest::SHA256, &bytes).as_ref()[..16])
}
