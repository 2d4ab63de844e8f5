//! Computes a flow's rows from all of its input, on its database if it can and otherwise here.

use super::checks::{RESULT, enforce};
use super::compile::{Compiled, Compiler, Input, Inputs};
use super::drift::Expected;
use super::family::{Family, common_type};
use super::recipe::Flow;
use super::remote::Route;
use super::stages::FlowColumn;
use super::{Flows, distinct_tables};
use crate::connectors::sql::Query;
use crate::connectors::{Opened, Wait};
use crate::datasets::Spool;
use crate::engine::{Binding, Session, sql};
use crate::error::{Code, Error, Result};
use crate::jobs::Context;
use crate::query::Stored;
use crate::query::output::sql_type;

pub struct Built {
    pub stored: Stored,
    pub columns: Vec<FlowColumn>,
    pub compiled: Compiled,
}

/// A flow that has compiled, and is as expected.
struct Ready {
    compiled: Compiled,
    checks: Vec<String>,
    route: Route,
}

impl Ready {
    fn new(compiler: Compiler, expected: &Expected) -> Result<Self> {
        let mut compiler = compiler.compile();
        expected.require(compiler.flow, &compiler.done)?;
        let (route, checks) = (compiler.route(), compiler.checks().into_iter().collect::<Result<_>>()?);
        Ok(Self { compiled: compiler.done, checks, route })
    }

    fn columns(&self) -> Result<Vec<FlowColumn>> {
        Ok(self.compiled.stages.0[self.compiled.last()?].columns())
    }

    fn sql(&self) -> Result<String> {
        Ok(self.compiled.stages.sql(self.compiled.last()?, false))
    }
}

/// Names the step that a value failed in, by computing one step after another.
fn blame(session: &Session, flow: &Flow, compiled: &Compiled, error: Error) -> Error {
    if error.code != Code::QueryFailed || error.message.starts_with("Step ") {
        return error.unplaced();
    }
    let fails = |step: &usize| {
        let sql = format!(
            "SELECT max(hash(COLUMNS(*))) FROM ({})",
            compiled.stages.sql(compiled.steps[*step], false)
        );
        session
            .query(&sql)
            .and_then(|rows| rows.collect())
            .is_err_and(|error| error.code == Code::QueryFailed)
    };
    // Its advice to change a setting does not apply.
    let error = Error::new(error.code, error.message.split(", or SET ").next().unwrap_or_default());
    flow.enabled()
        .map(|(step, _)| step)
        .find(fails)
        .into_iter()
        .fold(error, |error, step| error.context(flow.title_of(step)))
}

impl Flows {
    pub(super) fn build(
        &self,
        run: &Context,
        flow: &Flow,
        inputs: &Inputs,
        expected: &Expected,
    ) -> Result<Built> {
        let engine = &self.queries.engine;
        // Without rows first, to learn where it runs and which columns to fetch. Some steps need rows even for that.
        let mut outline = None;
        if inputs.values().flatten().any(|input| input.table.reading.link.is_some()) {
            let session = engine.workshop(&[], &run.progress)?;
            let dry = || Compiler {
                has_rows: false,
                ..Compiler::new(engine, &session, flow, inputs, &expected.known)
            };
            if !dry().compile().done.has_read_rows {
                outline = Some(Ready::new(dry(), expected)?);
            }
        }
        let remote =
            outline.as_mut().map(|outline| self.build_there(run, inputs, outline)).transpose()?.flatten();
        let (mut stored, ready) = match (remote, outline) {
            (Some(stored), Some(ready)) => (stored, ready),
            (_, outline) => self.queries.despite_damaged_copies(&distinct_tables(inputs), || {
                self.build_here(run, flow, inputs, expected, outline.as_ref())
            })?,
        };
        run.log(
            ready
                .compiled
                .warnings
                .iter()
                .map(|(step, warning)| format!("{}: {warning}", flow.title_of(*step))),
        )?;
        let mut columns = ready.columns()?;
        for (designed, written) in columns.iter_mut().zip(&mut stored.columns) {
            designed.column.sql_type.clone_from(&written.sql_type);
            written.clone_from(&designed.column);
        }
        if !ready.checks.is_empty() {
            run.progress.stage("Checking", 0);
            let result = Binding { name: vec![RESULT.trim_matches('"').into()], source: stored.source() };
            enforce(run, &engine.workshop(&[result], &run.progress)?, &flow.checks, &ready.checks)?;
        }
        Ok(Built { stored, columns, compiled: ready.compiled })
    }

    fn build_here(
        &self,
        run: &Context,
        flow: &Flow,
        inputs: &Inputs,
        expected: &Expected,
        outline: Option<&Ready>,
    ) -> Result<(Stored, Ready)> {
        let (queries, tables) = (&self.queries, distinct_tables(inputs));
        let name = |input: &Input| sql::table_name(&input.table.path.join("."));
        let everything = || {
            inputs
                .values()
                .flatten()
                .map(|input| format!("FROM {}", name(input)))
                .chain(["SELECT 1".into()])
                .collect::<Vec<_>>()
                .join(" UNION ")
        };
        run.progress.stage("Reading tables", 0);
        let needs = queries.engine.check(&outline.map_or_else(|| Ok(everything()), Ready::sql)?)?;
        let fetched = queries.inputs(&run.actor, &tables, &needs, &run.progress)?;
        let session = queries.engine.workshop(&fetched.bindings, &run.progress)?;

        // Only its values tell how many decimals a database's number has.
        let mut inputs = inputs.clone();
        for input in inputs.values_mut().flatten().filter(|input| input.table.reading.link.is_some()) {
            let rows = session.query(&format!("FROM {} LIMIT 0", name(input)))?;
            for column in &mut input.shape.columns {
                rows.schema()
                    .field_with_name(&column.name)
                    .into_iter()
                    .for_each(|field| column.sql_type = sql_type(field).into());
            }
        }
        let ready =
            Ready::new(Compiler::new(&queries.engine, &session, flow, &inputs, &expected.known), expected)?;
        if fetched.are_private() {
            run.log([format!("It ran in Tarn. {}", outline.unwrap_or(&ready).route.reason)])?;
        }
        run.progress.stage("Writing rows", 0);
        let stored = Stored::write(
            &session,
            &queries.engine.check(&ready.sql()?)?,
            &[],
            run.staging.path(),
            &run.progress,
        );
        Ok((stored.map_err(|error| blame(&session, flow, &ready.compiled, error))?, ready))
    }

    /// None if it has to run here. The route then says why.
    fn build_there(&self, run: &Context, inputs: &Inputs, ready: &mut Ready) -> Result<Option<Stored>> {
        let (Some(sql), Some(Input { table, .. })) = (&ready.route.sql, inputs.values().flatten().next())
        else {
            return Ok(None);
        };
        let (queries, query) = (&self.queries, Query::new(sql));
        let columns: Vec<_> = ready.columns()?.into_iter().map(|it| it.column).collect();
        let names: Vec<_> = columns.iter().map(|column| column.name.clone()).collect();
        run.progress.stage("Running on the database", 0);
        let wait = Wait::new(&run.progress, Some(queries.config.connections.import_timeout));
        let spooled = queries.at_source(&run.actor, table, &run.progress, |connection, _| {
            let Opened::Database(_, source) = &**connection.opened else {
                return Err(connection.connector.is_no_database());
            };
            // A product that only speaks the same protocol may not know this SQL.
            match source.describe(&query, wait) {
                Err(error) if error.code == Code::QueryFailed => Ok(None),
                described => described.and_then(|_| {
                    Spool { like: &columns, names: &names, ..Spool::new(run.staging.path(), wait) }
                        .read(&**source, &query)
                        .map(Some)
                }),
            }
        })?;
        let Some(mut spooled) = spooled else {
            ready.route = Route::local("The database does not accept the translated statement.");
            return Ok(None);
        };
        spooled
            .settled
            .columns
            .iter_mut()
            .zip(&names)
            .for_each(|(column, name)| column.name.clone_from(name));
        spooled.settled.require_numbers()?;
        run.log([format!("It ran on {}.", ready.route.connection.as_deref().unwrap_or_default())])?;

        // The types that it would have had here, unless that would round a value.
        let wanted = columns.iter().zip(&spooled.columns).map(|(designed, got)| {
            match (Family::of(&designed.sql_type), Family::of(&got.sql_type)) {
                (Family::Decimal(ours), Family::Decimal(theirs)) if theirs > ours => {
                    common_type(&designed.sql_type, &got.sql_type).unwrap_or_default()
                }
                (ours, theirs) if ours.is_number() && theirs.is_number() => designed.sql_type.clone(),
                _ => got.sql_type.clone(),
            }
        });
        let wanted: Vec<_> = wanted.collect();
        let stored = Stored::from(spooled);
        if wanted.iter().eq(stored.columns.iter().map(|column| &column.sql_type)) {
            return Ok(Some(stored));
        }
        let list: Vec<_> = names
            .iter()
            .zip(wanted)
            .map(|(name, to)| format!("CAST({0} AS {to}) AS {0}", sql::quote(name)))
            .collect();
        let session = queries
            .engine
            .workshop(&[Binding { name: vec!["source".into()], source: stored.source() }], &run.progress)?;
        let statement = queries.engine.check(&format!("SELECT {} FROM source", list.join(", ")))?;
        Stored::write(&session, &statement, &[], run.staging.path(), &run.progress)
            .map(Some)
            .map_err(Error::unplaced)
    }
}
