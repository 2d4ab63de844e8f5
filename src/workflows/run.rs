//! Runs all of a published workflow as a job, and stores the results that it saves as tables.

use rusqlite::params;
use serde::Deserialize;
use utoipa::ToSchema;

use super::evaluate::{Evaluation, Status};
use super::prepare::{Goal, Prepared};
use super::{Arguments, Report, Workflows};
use crate::access::{Kind, Level, Mandate};
use crate::actor::Actor;
use crate::datasets::{Maker, count};
use crate::error::{Code, Error, ErrorDetail, Result};
use crate::jobs::{Context, Job, Outcome};
use crate::query::Stored;
use crate::saved::Shelf;
use crate::state::{Json, Sql, json};

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[schema(as = WorkflowRunOptions)]
pub struct Options {
    #[schema(value_type = HashMap<String, super::Given>)]
    pub parameters: Arguments,
    /// Whether to store the results that have `save_as`, which takes the right to edit and uses the owner's
    /// rights. By default it does if it can and no parameter is given.
    pub save: Option<bool>,
}

pub struct RunWorkflow {
    id: i64,
    name: String,
    arguments: Arguments,
    saves: bool,
}

impl Job for RunWorkflow {
    const KIND: &str = "workflow";

    fn target(&self) -> String {
        Kind::Workflow.id(self.id).to_string()
    }

    fn title(&self) -> String {
        format!("Run the workflow {}", self.name)
    }
}

impl Workflows {
    pub fn job(&self, actor: &Actor, id: i64, Options { parameters, save }: Options) -> Result<RunWorkflow> {
        let workflow = self.published(actor, id)?.definition;
        self.prepare(&Mandate::own(actor), &workflow, &parameters, Goal::Everything)?;
        let may_edit =
            self.state().read_as(actor, |db, rights| rights.require(db, Kind::Workflow.id(id), Level::Edit));
        let saves = save.unwrap_or(parameters.is_empty() && may_edit.is_ok())
            && workflow.queries.iter().any(|query| query.save_as.is_some());
        if saves {
            may_edit?;
        }
        Ok(RunWorkflow { id, name: workflow.name, arguments: parameters, saves })
    }

    pub fn scheduled_job(&self, actor: &Actor, id: i64) -> Result<RunWorkflow> {
        self.job(actor, id, Options::default())
    }

    pub fn run(&self, run: &Context, job: RunWorkflow) -> Result<Outcome> {
        let level = if job.saves { Level::Edit } else { Level::Read };
        let owner = |db: &_, rights: &crate::access::Rights| {
            let workflow = rights.require(db, Kind::Workflow.id(job.id), level)?;
            job.saves.then(|| workflow.owner(db)).transpose()
        };
        let mandate =
            self.state().read_as(&run.actor, owner)?.map_or(Mandate::own(&run.actor), Mandate::lent_by);
        let published = self.published(&mandate.actor, job.id)?;
        let (mandate, workflow) =
            (mandate.involving(published.author).involving(run.actor.id()), &published.definition);
        let prepared = self.prepare(&mandate, workflow, &job.arguments, Goal::Everything)?;
        let mut evaluation = self
            .queries
            .despite_damaged_copies(&prepared.tables(), || self.evaluate(&prepared, true, &run.progress))?;
        if job.saves {
            // A table that it reads may not have existed when it was saved.
            self.state().write_as(&mandate.actor, |db, rights| self.record_lineage(db, rights, job.id))?;
            self.store_results(&run.acting_as(mandate.actor.clone()), job.id, &prepared, &mut evaluation)?;
        } else if workflow.queries.iter().any(|query| query.save_as.is_some()) {
            run.log([
                "No table was stored. That takes the right to edit, and with parameters, --save.".to_owned()
            ])?;
        }

        let reports = prepared.reports(&evaluation.nodes);
        self.state().write(|db| {
            db.run("REPLACE INTO query_reports VALUES (?, ?)", params![run.id, Json(&reports)])
        })?;
        run.log(reports.iter().map(line).chain(run.progress.notes()))?;
        let with = |status| reports.iter().filter(move |report| report.status == status);
        match with(Status::Failed).find_map(|report| Some((&report.name, report.error.clone()?))) {
            Some((name, error)) => {
                let others = with(Status::Failed).count() + with(Status::Skipped).count() - 1;
                let more = if others > 0 {
                    format!(" {others} more failed or were skipped.")
                } else {
                    String::new()
                };
                Err(ErrorDetail { message: format!("{name}: {}{more}", error.message), ..error }.into())
            }
            None => Ok(Outcome::new(format!(
                "Revision {} of {} ran {} of its queries.",
                published.publication.number,
                job.name,
                reports.len()
            ))),
        }
    }

    fn store_results(
        &self,
        run: &Context,
        id: i64,
        prepared: &Prepared,
        evaluation: &mut Evaluation,
    ) -> Result<()> {
        let queries = &self.queries;
        for (&at, node) in evaluation.nodes.iter_mut().filter(|(at, node)| {
            prepared.nodes[**at].is_result && node.rows.is_some() && node.error.is_none()
        }) {
            let query = &prepared.workflow.queries[prepared.nodes[at].query];
            let Some(name) = &query.save_as else { continue };
            let store = || {
                let to = queries.datasets.destination(
                    prepared.mandate,
                    Maker { object: Kind::Workflow.id(id), output: name.clone() },
                    name,
                )?;
                let statement = queries.engine.check(&format!("FROM {}", prepared.relation(at)))?;
                let Stored { mut columns, parts } =
                    Stored::write(&evaluation.session, &statement, &[], run.staging.path(), &run.progress)?;
                let meanings = self.state().read(|db| prepared.meanings(db, at))?;
                columns.iter_mut().for_each(|column| {
                    meanings
                        .get(&column.label.to_lowercase())
                        .into_iter()
                        .for_each(|meaning| meaning.apply(column))
                });
                let note = format!("{} of the workflow {}", query.name, prepared.workflow.name);
                run.log([queries.datasets.store_derived(run, &to, columns, parts, note, false)?.summary])
            };
            match store() {
                Err(error) if error.code == Code::Cancelled => return Err(error),
                stored => node.error = stored.err().map(Error::unplaced),
            }
        }
        Ok(())
    }

    /// The caller has checked that the actor may see the run.
    pub fn reports_of(&self, run: i64) -> Result<Vec<Report>> {
        Ok(self
            .state()
            .read(|db| {
                db.find("SELECT reports FROM query_reports WHERE run_id = ?", [run], |row| json(row, 0))
            })?
            .unwrap_or_default())
    }
}

fn line(report: &Report) -> String {
    match (&report.error, report.rows) {
        (Some(error), _) => format!("{} failed: {}", report.name, error.message),
        (_, Some(rows)) => format!("{}: {} in {} ms", report.name, count(rows, "row"), report.elapsed_ms),
        _ => format!("{} was {}.", report.name, report.status),
    }
}
