//! Imports and links a store's tables, through the same runs and schedules as a database's.

use super::records::Record;
use super::{Buckets, digest, mount};
use crate::access::Kind;
use crate::actor::Actor;
use crate::datasets::live::Supplied;
use crate::datasets::{Fetch, Upstream};
use crate::engine::Binding;
use crate::error::{Error, Result};
use crate::jobs::{Context, Outcome};

impl Buckets {
    /// Runs a fetch from a connection of any family. `ends_run` is false where a run fetches several tables.
    pub fn fetch(&self, run: &Context, job: Fetch, ends_run: bool) -> Result<Outcome> {
        if !self.is_crawled(self.datasets.check_fetch(&run.actor, &job)?.connection_id)? {
            return self.datasets.fetch(run, job, ends_run);
        }
        let outcome = self
            .datasets
            .fetch_supplied(run, job, ends_run, |holder, upstream| self.supply(run, holder, upstream))?;
        // The rows are in, whether or not this can be said.
        let _ = run.log(run.progress.notes());
        Ok(outcome)
    }

    fn supply(&self, run: &Context, holder: &Actor, upstream: &Upstream) -> Result<Supplied> {
        let id = upstream.connection_id;
        if upstream.cursor.is_some() {
            return Err(Error::invalid("Files are imported whole, without a cursor.")
                .with_hint("A refresh that finds the same files makes no new version."));
        }
        let lease = self.lease(holder, &run.actor, id, &run.progress)?;
        if let Some(sql) = &upstream.sql {
            let statement = self.engine.check(sql)?;
            let bindings = self.bind(holder, &run.actor, id, &statement, &run.progress)?;
            let note = format!("A query on {}", lease.name);
            return Ok(Supplied::Rows { statement, bindings, like: Vec::new(), digest: None, note });
        }
        self.discover_once(&lease)?;
        let typed = upstream.table.join(".");
        let (connection, record) = self.state.read(|db| {
            let record = Record::named(db, id, &typed)?.map_or_else(|| Record::find(db, id, &typed), Ok)?;
            Ok((Kind::Connection.id(id).find(db)?.ok_or_else(|| Kind::Connection.id(id).missing())?, record))
        })?;
        let opened = self.open(&lease, &record, self.config.connections.import_timeout)?;
        let live = mount::live_of(&connection, &record.name, &opened.summary);
        if upstream.link {
            return Ok(Supplied::Columns(live));
        }
        Ok(Supplied::Rows {
            statement: self.engine.check("FROM source")?,
            bindings: vec![Binding { name: vec!["source".into()], source: opened.source }],
            digest: Some(digest(&(&opened.summary.digest, &record.options, &live.columns))),
            like: live.columns,
            note: live.note,
        })
    }
}
