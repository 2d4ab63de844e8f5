//! Tables that come from a connection: imported ones, whose rows are copied and refreshed, and linked
//! ones, which store only their columns. Either reads with the rights of the table's owner.

use super::commit::{Commit, NextPart};
use super::settings::Settings;
use super::spool::{columns_for, schema_for};
use super::{Action, Dataset, Datasets, Snapshot, TableName, Upstream, count, schema_changes};
use crate::access::{Kind, Level};
use crate::actor::Actor;
use crate::connections::Remote;
use crate::connectors::Wait;
use crate::error::{Code, Error, Result};
use crate::ingest::{Column, snake_case};
use crate::jobs::{Context, Job, Outcome};

/// Creates, redefines or refreshes an imported or a linked table.
pub struct Fetch {
    pub name: TableName,
    /// None refreshes the table from where it came.
    pub upstream: Option<Upstream>,
    /// Tells rows apart, for a cursor.
    pub key: Vec<String>,
    /// Reads every row, although there is a mark.
    pub full: bool,
    /// Confirms that it may drop columns which saved work reads.
    pub force: bool,
}

impl Fetch {
    pub fn new(name: TableName, upstream: Upstream) -> Self {
        Self { name, upstream: Some(upstream), key: Vec::new(), full: false, force: false }
    }
}

impl Job for Fetch {
    const KIND: &str = "fetch";

    fn target(&self) -> String {
        format!("table {}", self.name)
    }

    fn title(&self) -> String {
        let verb = self.upstream.as_ref().map_or("Refresh", |from| if from.link { "Link" } else { "Import" });
        format!("{verb} {}", self.name)
    }
}

/// A fetch, set against the table that it would change.
pub(super) struct Plan {
    pub base: Option<(Dataset, Snapshot)>,
    pub upstream: Upstream,
    pub key: Vec<String>,
    /// Whose right to the connection is used.
    pub holder: Actor,
}

impl Datasets {
    pub fn refresh_job(&self, actor: &Actor, id: i64) -> Result<Fetch> {
        let job = Fetch {
            name: TableName::parse(&self.get(actor, id)?.name)?,
            upstream: None,
            key: Vec::new(),
            full: false,
            force: false,
        };
        self.check_fetch(actor, &job).map(|_| job)
    }

    /// Refuses at once what the run would refuse before asking the source, and says what it would read.
    pub fn check_fetch(&self, actor: &Actor, job: &Fetch) -> Result<Upstream> {
        self.plan_fetch(actor, job).map(|plan| plan.upstream)
    }

    pub(super) fn plan_fetch(&self, actor: &Actor, job: &Fetch) -> Result<Plan> {
        let base = self.base_for(actor, &job.name)?;
        let dataset = base.as_ref().map(|(dataset, _)| dataset);
        let holder = dataset.map_or(Ok(actor.clone()), |dataset| self.owner_of(dataset.id))?;
        if dataset.is_some_and(|dataset| dataset.origin == super::Origin::Synced) {
            return Err(Error::invalid(format!("{} is synced from an app.", job.name))
                .with_hint("Sync or schedule that app."));
        }
        let Some(new) = &job.upstream else {
            let not_remote = || {
                Error::invalid(format!(
                    "{} does not come from a connection, so there is nothing to refresh.",
                    job.name
                ))
            };
            let (dataset, upstream) = dataset
                .and_then(|dataset| Some((dataset, dataset.upstream.clone()?)))
                .ok_or_else(not_remote)?;
            let upstream = Upstream { mark: upstream.mark.filter(|_| !job.full), ..upstream };
            return Ok(Plan { upstream, key: dataset.key.clone(), holder, base });
        };
        self.state.read_as(actor, |db, rights| {
            rights.require(db, Kind::Connection.id(new.connection_id), Level::Read)
        })?;
        // It will read with the owner's rights, so owning its folder is not enough.
        if holder.id() != actor.id() && !actor.is_admin() {
            return Err(Error::new(
                Code::Forbidden,
                format!("Only its owner can change where {} is read from.", job.name),
            ));
        }
        let problem = match () {
            _ if new.sql.is_some() != new.table.is_empty() => "Give either a table or a query.",
            _ if new.link && (new.sql.is_some() || new.cursor.is_some()) => {
                "A link is to a whole table, and has no cursor."
            }
            _ if new.cursor.is_some() == job.key.is_empty() => "A cursor and a key go together.",
            _ if dataset.is_some_and(|dataset| dataset.origin.is_live() != new.link) => {
                "A linked table and a stored one cannot replace each other."
            }
            _ => {
                let upstream =
                    Upstream { cursor: new.cursor.as_deref().map(snake_case), mark: None, ..new.clone() };
                return Ok(Plan {
                    base,
                    upstream,
                    key: job.key.iter().map(|name| snake_case(name)).collect(),
                    holder,
                });
            }
        };
        Err(Error::invalid(problem))
    }

    pub fn owner_of(&self, id: i64) -> Result<Actor> {
        self.state
            .read(|db| Kind::Table.id(id).find(db)?.ok_or_else(|| Kind::Table.id(id).missing())?.owner(db))
    }

    /// From a database. `ends_run` is false where a run fetches several tables.
    pub fn fetch(&self, run: &Context, job: Fetch, ends_run: bool) -> Result<Outcome> {
        let plan = self.plan_fetch(&run.actor, &job)?;
        let wait = Wait::new(&run.progress, Some(self.config.connections.import_timeout));
        let (fetched, note) = self.connections.with(
            &plan.holder,
            &run.actor,
            plan.upstream.connection_id,
            &run.progress,
            |remote| {
                let what = if plan.upstream.sql.is_some() {
                    "A query".into()
                } else {
                    plan.upstream.table.join(".")
                };
                let fetched = if plan.upstream.link {
                    describe(remote, &plan, wait)
                } else {
                    self.copy(run, remote, &plan, wait)
                };
                Ok((fetched?, format!("{what} on {}", remote.name)))
            },
        )?;
        self.finish_fetch(run, &job, &plan, fetched, note, ends_run)
    }

    /// `fetched` is None if nothing has changed.
    pub(super) fn finish_fetch(
        &self,
        run: &Context,
        job: &Fetch,
        plan: &Plan,
        fetched: Option<Fetched>,
        note: String,
        ends_run: bool,
    ) -> Result<Outcome> {
        let base = plan.base.as_ref().map(|(dataset, _)| dataset);
        let Some(Fetched { action, columns, parts, upstream, summary }) = fetched else {
            return Ok(Outcome {
                dataset_id: base.map(|base| base.id),
                ..Outcome::new(format!("{} has not changed.", job.name))
            });
        };
        if let Some(base) = base.filter(|_| !job.force && !upstream.link) {
            self.refuse_dropping(
                &run.actor,
                base,
                &columns,
                "Nothing was changed. Use --force to go ahead anyway.",
            )?;
        }
        let changes = base.map(|base| schema_changes(&base.columns, &columns)).unwrap_or_default();
        run.log(changes.iter().map(|change| format!("{}: column {change}.", job.name)))?;
        let options = base.map(|base| base.options.clone()).unwrap_or_default();
        let commit = Commit {
            name: &job.name,
            base,
            action,
            note,
            columns,
            parts,
            settings: Settings {
                upstream: Some(upstream),
                ..Settings::remember(plan.key.clone(), options, Vec::new())
            },
            same_rows_as: None,
            outcome: Outcome::new(summary),
            ends_run,
        };
        self.commit(run, commit)
    }
}

pub(super) struct Fetched {
    pub action: Action,
    pub columns: Vec<Column>,
    pub parts: Vec<NextPart>,
    pub upstream: Upstream,
    pub summary: String,
}

/// None if the link's columns are as they were.
fn describe(remote: &Remote, plan: &Plan, wait: Wait) -> Result<Option<Fetched>> {
    let described = remote.source.describe(&plan.upstream.query(remote.dialect)?, wait)?;
    let (base, labels) =
        (plan.base.as_ref().map(|(base, _)| base), || described.iter().map(|column| column.name.as_str()));
    let schema = schema_for(labels(), described.iter().map(|column| column.kind.expected_type()));
    let columns = columns_for(&schema, labels(), base.map_or(&[], |base| &base.columns));
    let upstream = plan.upstream.clone();
    let is_same =
        base.is_some_and(|base| base.columns == columns && base.upstream.as_ref() == Some(&upstream));
    let summary = format!("linked, with {}.", count(columns.len() as u64, "column"));
    Ok((!is_same).then_some(Fetched {
        action: Action::Replace,
        columns,
        parts: Vec::new(),
        upstream,
        summary,
    }))
}
