//! `tarn run` and `tarn metric`

use clap::Args;

use super::query::Destination;
use super::terminal::{Listing, list, note, run_job, say};
use super::{ActAs, pair};
use crate::access::{Kind, Mandate};
use crate::app::App;
use crate::error::{Error, Result};
use crate::metrics::{Grain, MetricQuery, Time};
use crate::prep::{self, Condition, Operator};
use crate::query::Query;
use crate::saved::{Scalar, Shelf};
use crate::workflows::{self, Arguments, Given, Goal};

#[derive(Args)]
pub struct Run {
    /// A flow or a workflow
    name: String,
    /// Print the rows of this query of a workflow, and run only what it needs
    #[arg(long)]
    query: Option<String>,
    /// A workflow's parameter. Repeat it for each value of a multi-select
    #[arg(long = "param", value_name = "KEY=VALUE", value_parser = pair)]
    parameters: Vec<(String, String)>,
    /// Store a workflow's results as tables, although parameters are given
    #[arg(long, conflicts_with = "query")]
    save: bool,
    /// Only check a workflow's queries, and list their columns
    #[arg(long, conflicts_with_all = ["query", "save"])]
    validate: bool,
    /// Take a flow's source columns as they are now
    #[arg(long)]
    accept_columns: bool,
    /// Leave the flows above this one alone
    #[arg(long)]
    only: bool,
    #[command(flatten)]
    to: Destination,
    #[command(flatten)]
    act_as: ActAs,
}

#[derive(Args)]
pub struct Metric {
    /// A set of metrics
    name: String,
    #[arg(long = "measure", value_name = "NAME", value_delimiter = ',', required = true)]
    measures: Vec<String>,
    /// A dimension. One of dates can have a grain, as in ordered:month
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    by: Vec<String>,
    /// A named filter
    #[arg(long = "filter", value_name = "NAME", value_delimiter = ',')]
    filters: Vec<String>,
    /// Only where a dimension has this value. Repeat it for each of several
    #[arg(long = "where", value_name = "DIMENSION=VALUE", value_parser = pair)]
    conditions: Vec<(String, String)>,
    /// Print the SQL, and run nothing
    #[arg(long)]
    sql: bool,
    #[command(flatten)]
    to: Destination,
    #[command(flatten)]
    act_as: ActAs,
}

impl Run {
    pub fn run(self, app: &App) -> Result<()> {
        let actor = &self.act_as.actor(app)?;
        let object = app.library.named(actor, &[Kind::Flow, Kind::Workflow], &self.name)?;
        if object.kind == Kind::Flow {
            if self.query.is_some() || !self.parameters.is_empty() || self.save || self.validate {
                return Err(Error::invalid(format!(
                    "{} is a flow, and --query, --param, --save and --validate are for workflows.",
                    self.name
                )));
            }
            let job = app.flows.job(
                actor,
                object.id,
                prep::Options { accept_columns: self.accept_columns, only: self.only },
            )?;
            if !self.to.is_chosen() {
                return run_job(app, actor, job).map(drop);
            }
            let outcome = super::terminal::finish_job(app, actor, job)?.outcome.unwrap_or_default();
            note(&outcome.summary);
            let sql =
                format!("FROM {}", app.datasets.get(actor, outcome.dataset_id.unwrap_or_default())?.sql_name);
            return self.to.send(|format, progress, out| {
                app.queries.run(actor, &Query::all(&sql, format), progress, out)
            });
        }

        let mut parameters = Arguments::new();
        for (name, value) in self.parameters {
            let values = parameters
                .remove(&name)
                .iter()
                .flat_map(Given::texts)
                .map(str::to_owned)
                .chain(Some(value).filter(|value| !value.is_empty()))
                .map(Scalar)
                .collect();
            parameters.insert(name, Given::Several(values));
        }
        let workflow = app.workflows.published(actor, object.id)?.definition;
        if self.validate {
            let reports = app.workflows.try_out(actor, &workflow, None, &Default::default())?;
            let columns =
                reports.iter().flat_map(|report| {
                    report.columns.iter().flatten().map(
                        |it| serde_json::json!({"query": report.name, "column": it.name, "type": it.r#type}),
                    )
                });
            list(&columns.collect::<Vec<_>>(), &["query", "column", "type"], Listing::Table)?;
            return reports
                .into_iter()
                .find_map(|report| Some(Error::from(report.error?).context(report.name)))
                .map_or(Ok(()), Err);
        }
        // Asking for a format asks for rows.
        let last =
            workflow.queries.last().map(|query| &query.name).filter(|_| self.to.is_chosen() && !self.save);
        let Some(query) = self.query.as_ref().or(last) else {
            let job = app.workflows.job(
                actor,
                object.id,
                workflows::Options { parameters, save: self.save.then_some(true) },
            )?;
            return run_job(app, actor, job).map(drop);
        };
        let mandate = Mandate::own(actor);
        let prepared = app.workflows.prepare(&mandate, &workflow, &parameters, Goal::One(query, None))?;
        self.to
            .send(|format, progress, out| app.workflows.write_result(&prepared, format, None, progress, out))
    }
}

impl Metric {
    pub fn run(self, app: &App) -> Result<()> {
        let actor = &self.act_as.actor(app)?;
        let set = app
            .metrics
            .get(actor, app.library.named(actor, &[Kind::Metrics], &self.name)?.id, None)?
            .definition;
        let mut values = std::collections::BTreeMap::<_, Vec<_>>::new();
        self.conditions
            .into_iter()
            .for_each(|(name, value)| values.entry(name).or_default().push(Scalar(value)));
        let conditions =
            values.into_iter().map(|(name, values)| Condition::new(&name, Operator::In, values)).collect();
        let mut query = MetricQuery {
            measures: self.measures,
            filters: self.filters,
            conditions,
            ..MetricQuery::default()
        };
        for name in self.by {
            match name
                .split_once(':')
                .map(|(dimension, grain)| (dimension, <Grain as clap::ValueEnum>::from_str(grain, true)))
            {
                None => query.dimensions.push(name),
                Some((dimension, Ok(grain))) if query.time.is_none() => {
                    query.time = Some(Time { dimension: dimension.into(), grain })
                }
                Some(_) => {
                    return Err(Error::invalid(
                        "One dimension can have a grain: hour, day, week, month, quarter or year.",
                    ));
                }
            }
        }
        let sql = app.metrics.compile(&Mandate::own(actor), &set, &query, &Default::default())?.sql;
        if self.sql {
            say(&sql);
            return Ok(());
        }
        self.to.send(|format, progress, out| app.queries.run(actor, &Query::all(&sql, format), progress, out))
    }
}
