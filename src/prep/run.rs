//! Runs a flow with its owner's rights, after the flows above it whose tables are out of date.

use std::collections::HashSet;

use rusqlite::params;
use serde::Deserialize;
use utoipa::ToSchema;

use super::build::Built;
use super::compile::{Input, Inputs};
use super::drift::Expected;
use super::expression::Expression;
use super::recipe::{Action, Flow};
use super::{Flows, distinct_tables, maker};
use crate::access::{Kind, Level, Mandate};
use crate::actor::Actor;
use crate::error::{Code, Error, Result};
use crate::jobs::{Context, Job, Outcome, Timing};
use crate::saved::{Saved, Shelf};
use crate::state::{Json, Sql, json};
use crate::{lineage, notices};

#[derive(Clone, Copy, Debug, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[schema(as = FlowRunOptions)]
pub struct Options {
    /// Takes the sources' columns as they are now.
    pub accept_columns: bool,
    /// Leaves the flows above it alone.
    pub only: bool,
}

pub struct RunFlow {
    id: i64,
    name: String,
    options: Options,
    is_scheduled: bool,
}

impl Job for RunFlow {
    const KIND: &str = "flow";

    fn target(&self) -> String {
        Kind::Flow.id(self.id).to_string()
    }

    fn title(&self) -> String {
        format!("Run the flow {}", self.name)
    }
}

/// Its revision, and the key of each table's rows.
type BuiltFrom = (u32, Vec<String>);

impl Flows {
    pub fn job(&self, actor: &Actor, id: i64, options: Options) -> Result<RunFlow> {
        let flow =
            self.state().read_as(actor, |db, rights| rights.require(db, Kind::Flow.id(id), Level::Edit))?;
        Ok(RunFlow { id, name: flow.name, options, is_scheduled: false })
    }

    pub fn scheduled_job(&self, actor: &Actor, id: i64) -> Result<RunFlow> {
        self.job(actor, id, Options::default()).map(|job| RunFlow { is_scheduled: true, ..job })
    }

    fn timing(&self, id: i64) -> Result<Option<Timing>> {
        self.state().read(|db| {
            db.find("SELECT timing FROM schedules WHERE kind = 'flow' AND object_id = ?", [id], |row| {
                json(row, 0)
            })
        })
    }

    pub fn run(&self, run: &Context, job: RunFlow) -> Result<Outcome> {
        if !job.options.only {
            let timing = self.timing(job.id)?.filter(|_| job.is_scheduled);
            self.catch_up(run, job.id, timing.as_ref(), &mut HashSet::from([job.id]))?;
        }
        let (flow, mandate) = self.for_running(&run.actor, job.id)?;
        // The flows above it have woken it once more.
        if job.is_scheduled
            && self.timing(job.id)? == Some(Timing::Source)
            && self.is_current(&flow, &mandate)?
        {
            return Ok(Outcome {
                dataset_id: flow.table_id,
                ..Outcome::new(format!("{} is up to date.", flow.name))
            });
        }
        self.make(run, &flow, &mandate, job.options.accept_columns, true).inspect_err(|error| {
            // A schedule tells of its own failures.
            if !job.is_scheduled && matches!(error.code, Code::ColumnsDiffer | Code::CheckFailed) {
                let _ = self.state().write(|db| {
                    notices::post(
                        db,
                        &flow.object(),
                        true,
                        &format!("The flow {} failed", flow.name),
                        &error.message,
                    )
                });
            }
        })
    }

    /// As one part of another run.
    pub fn run_within(&self, run: &Context, id: i64) -> Result<Outcome> {
        self.for_running(&run.actor, id)
            .and_then(|(flow, mandate)| self.make(run, &flow, &mandate, false, false))
    }

    fn for_running(&self, actor: &Actor, id: i64) -> Result<(Saved<Flow>, Mandate)> {
        let owner = self
            .state()
            .read_as(actor, |db, rights| rights.require(db, Kind::Flow.id(id), Level::Edit)?.owner(db))?;
        self.state().read_as(&owner, |db, rights| {
            let flow = self.load(db, rights, id, None)?;
            let mandate = flow.mandate(db)?.involving(actor.id());
            Ok((flow, mandate))
        })
    }

    /// A schedule leaves a flow that has its own to that.
    fn catch_up(
        &self,
        run: &Context,
        id: i64,
        timing: Option<&Timing>,
        seen: &mut HashSet<i64>,
    ) -> Result<()> {
        for above in self.state().read(|db| self.flows_above(db, id))? {
            if !seen.insert(above) || (timing.is_some() && self.timing(above)?.is_some()) {
                continue;
            }
            if self.job(&run.actor, above, Options::default()).is_err() {
                if self
                    .for_running(&Actor::Operator, above)
                    .and_then(|(flow, mandate)| self.is_current(&flow, &mandate))
                    .is_ok_and(|is_current| !is_current)
                {
                    run.log(["A flow above it is out of date, and you may not run that one. Its table was read as it is.".to_owned()])?;
                }
                continue;
            }
            self.catch_up(run, above, timing, seen)?;
            let _turn =
                self.state().dir.wait_for_lock(&format!("target {}", Kind::Flow.id(above)), &run.progress)?;
            let (flow, mandate) = self.for_running(&run.actor, above)?;
            // A run that a change woke must not make a change that wakes it again.
            let may_age = timing != Some(&Timing::Source) && self.ages(&flow.definition, &mandate);
            let made = || match !may_age && self.is_current(&flow, &mandate)? {
                true => Ok(()),
                false => run.log([self.make(run, &flow, &mandate, false, false)?.summary]),
            };
            made().map_err(|error: Error| error.context(format!("The flow {}", flow.name)))?;
        }
        Ok(())
    }

    /// Whether its rows can change without a new version of any table.
    fn ages(&self, flow: &Flow, mandate: &Mandate) -> bool {
        let is_live = |(_, name)| {
            self.queries.resolve_name(mandate, name).is_ok_and(|(table, _)| table.reading.link.is_some())
        };
        let reads_clock = |(_, action): (_, &Action)| matches!(action, Action::Calc { expression, .. } if Expression::parse(&self.queries.engine, expression).is_ok_and(|it| it.statement.depends_on_the_day()));
        flow.tables().any(is_live) || flow.enabled().any(reads_clock)
    }

    fn is_current(&self, flow: &Saved<Flow>, mandate: &Mandate) -> Result<bool> {
        let keys = flow
            .definition
            .tables()
            .map(|(_, name)| Ok(self.queries.resolve_name(mandate, name)?.0.reading.key))
            .collect::<Result<_>>();
        let built = self.state().read(|db| {
            db.find("SELECT built_from FROM flows WHERE saved_id = ?", [flow.id], |row| {
                json::<Option<BuiltFrom>>(row, 0)
            })
        })?;
        Ok(flow.table_id.is_some() && keys.is_ok_and(|keys| built.flatten() == Some((flow.revision, keys))))
    }

    fn make(
        &self,
        run: &Context,
        flow: &Saved<Flow>,
        mandate: &Mandate,
        accept_columns: bool,
        ends_run: bool,
    ) -> Result<Outcome> {
        let (queries, run) = (&self.queries, &run.acting_as(mandate.actor.clone()));
        let input = |(step, name)| {
            let table = queries.resolve_name(mandate, name).map(|(table, _)| table);
            let input = table.and_then(|table| {
                Ok(Input { shape: queries.shape(&run.actor, &table, &run.progress)?, table })
            });
            input
                .map(|input| (step, Ok(input)))
                .map_err(|error| error.context(flow.definition.title_of(step)))
        };
        let inputs = flow.definition.tables().map(input).collect::<Result<Inputs>>()?;
        let destination = queries.datasets.destination(mandate, maker(flow.id), &flow.name)?;
        queries.note_reading(&run.actor, "flow.read", &distinct_tables(&inputs), &flow.name)?;
        let sql = "SELECT expected FROM flows WHERE saved_id = ? AND NOT ?";
        let expected = self.state().read(|db| {
            db.find(sql, params![flow.id, accept_columns], |row| json::<Option<Expected>>(row, 0))
        })?;

        let Built { stored, columns, compiled } =
            self.build(run, &flow.definition, &inputs, &expected.flatten().unwrap_or_default())?;
        // Before the commit, which may wake whatever reads the same tables.
        self.state().write(|db| self.record_design(db, flow, &inputs, &compiled))?;
        run.log(run.progress.notes())?;
        let note = format!("Revision {} of the flow", flow.revision);
        let outcome = queries.datasets.store_derived(
            run,
            &destination,
            stored.columns,
            stored.parts,
            note,
            ends_run,
        )?;
        let built: BuiltFrom =
            (flow.revision, inputs.values().flatten().map(|input| input.table.reading.key.clone()).collect());
        let sql = "UPDATE flows SET built_from = ?, columns = ? WHERE saved_id = ?";
        self.state().write(|db| db.run(sql, params![Json(built), Json(columns), flow.id])).map(|_| outcome)
    }

    /// Stores what later runs must find, and the columns that it reads. Does nothing if it has been saved again.
    pub(super) fn record_design(
        &self,
        db: &rusqlite::Connection,
        flow: &Saved<Flow>,
        inputs: &Inputs,
        compiled: &super::compile::Compiled,
    ) -> Result<()> {
        let (expected, sql) = (
            Expected::of(compiled)?,
            "UPDATE flows SET expected = ? WHERE saved_id IN (SELECT id FROM saved WHERE id = ? AND revision = ?)",
        );
        if db.run(sql, params![Json(&expected), flow.id, flow.revision])? == 0 {
            return Ok(());
        }
        let mut read = crate::catalog::Inputs::new();
        for (step, input) in inputs.iter().filter_map(|(step, input)| Some((*step, input.as_ref().ok()?))) {
            let columns =
                read.entry(Kind::Table.id(input.table.reading.table_id)).or_default().get_or_insert_default();
            for name in expected.columns_from(step) {
                columns.extend((!columns.iter().any(|known| known == name)).then(|| name.to_owned()));
            }
        }
        lineage::record(db, flow.reference(), &read)
    }
}
