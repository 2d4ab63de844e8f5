//! Gives a hot copy to a table whose files queries keep reading. It is keyed by those files' versions, and
//! a query still lists them first, so it is never stale. Queries that read little never cause a download.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::lease::Lease;
use super::records::{Record, Summary};
use super::unite::{Member, United};
use super::{Buckets, digest, scan};
use crate::engine::{Binding, FOREIGN_COPY, Source, Storage};
use crate::error::Result;
use crate::jobs::{Context, Job, Outcome};

/// What queries have to have read of even the smallest table, counting each as at least `PER_QUERY`.
const LEAST_DEMAND: u64 = 1 << 20;
const PER_QUERY: u64 = 256 << 10;
const RETRY_AFTER: Duration = Duration::from_secs(10 * 60);

struct Demand {
    key: String,
    /// The bytes that queries have read of these files.
    read: Arc<AtomicU64>,
    asked_at: Option<Instant>,
}

#[derive(Default)]
pub(super) struct Warm {
    /// By connection and table.
    demand: Mutex<HashMap<(i64, String), Demand>>,
    waiting: Mutex<Vec<CopyFiles>>,
}

pub struct CopyFiles {
    id: i64,
    name: String,
    key: String,
}

impl Job for CopyFiles {
    const KIND: &str = "hot_files";
    const UPKEEP: bool = true;

    fn target(&self) -> String {
        "hot copies".into()
    }

    fn title(&self) -> String {
        format!("Build the hot copy of {}", self.name)
    }
}

/// What the keys of all of a table's copies start with.
fn family(id: i64, name: &str) -> String {
    format!("{FOREIGN_COPY}{}-", digest(&(id, name)))
}

impl Buckets {
    /// The fastest way to read these files now.
    pub(super) fn fastest(
        &self,
        lease: &Arc<Lease>,
        record: &Record,
        summary: &Summary,
        united: &United,
        members: Vec<Member>,
    ) -> Source {
        let recipe = lease.recipe(members[0].place.format, &record.options);
        let rows = digest(&(
            &summary.digest,
            &summary.columns,
            &summary.partitioned_by,
            recipe,
            self.config.time_zone.name(),
        ));
        let key = format!("{}{rows}", family(lease.id, &record.name));
        if let Some(copy) = self.engine.hot_copy(&key) {
            return Source { key, storage: Storage::Copy(copy) };
        }
        let fresh = || Demand { key: key.clone(), read: Arc::default(), asked_at: None };
        let mut all = self.warm.demand.lock();
        let demand = all.entry((lease.id, record.name.clone())).or_insert_with(fresh);
        if demand.key != key {
            *demand = fresh();
        }
        let is_due = demand.read.fetch_add(PER_QUERY, Relaxed) >= summary.bytes.max(LEAST_DEMAND)
            && self.engine.fits_hot_budget(summary.bytes)
            && demand.asked_at.is_none_or(|at| at.elapsed() > RETRY_AFTER);
        if is_due && members.iter().map(|member| lease.held(member)).sum::<u64>() * 2 >= summary.bytes {
            demand.asked_at = Some(Instant::now());
            self.warm.waiting.lock().push(CopyFiles {
                id: lease.id,
                name: record.name.clone(),
                key: key.clone(),
            });
        }
        let read = demand.read.clone();
        drop(all);
        Source { key, storage: scan::storage(lease, united, members, &read) }
    }

    pub fn next_hot_copy(&self) -> Option<CopyFiles> {
        self.warm.waiting.lock().pop()
    }

    pub(super) fn build_hot_copy(
        &self,
        run: &Context,
        CopyFiles { id, name, key }: CopyFiles,
    ) -> Result<Outcome> {
        let lease = self.lease(&run.actor, &run.actor, id, &run.progress)?;
        let record = self.state.read(|db| Record::find(db, id, &name))?;
        let opened = self.open(&lease, &record, self.config.query.timeout)?;
        if opened.source.key != key || matches!(opened.source.storage, Storage::Copy(_)) {
            return Ok(Outcome::new("It is no longer needed."));
        }
        run.progress.stage("Copying", 0);
        let session = self
            .engine
            .workshop(&[Binding { name: vec!["source".into()], source: opened.source }], &run.progress)?;
        self.engine.trim_hot_copies(0, |other| !other.starts_with(&family(id, &name)))?;
        let path = self.engine.build_hot_copy(&session, "FROM source", &key, opened.summary.bytes)?;
        Ok(Outcome::new(format!("The copy takes {}.", bytesize::ByteSize(path.metadata()?.len()))))
    }
}
