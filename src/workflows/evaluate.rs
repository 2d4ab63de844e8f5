//! Runs a prepared workflow: first whatever a database computes, then the rest in one session. A cell that
//! is read twice becomes a temporary table, so that each is computed once. A failure skips only its readers.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Workflows;
use super::parameters::Bound;
use super::prepare::{Goal, Prepared, Step, Work, macro_name};
use crate::audit::Entry;
use crate::connectors::Wait;
use crate::connectors::sql::{Calling, ListedColumn, ParamKind, Query};
use crate::datasets::Spool;
use crate::engine::{Binding, Session, Source, Statement, Storage, sql};
use crate::error::{Code, Error, ErrorDetail, Result};
use crate::progress::Progress;
use crate::query::output::sql_type;
use crate::query::{Inputs, Stored};
use crate::state::Staging;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = QueryStatus)]
pub enum Status {
    Succeeded,
    Failed,
    /// Something that it reads has failed.
    Skipped,
    /// It ran on its database as part of later queries, so its own rows never travelled.
    Inlined,
    /// It was checked, and not run.
    Valid,
}
crate::state::stored_by_name!(Status);

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = QueryReport)]
pub struct Report {
    pub name: String,
    pub status: Status,
    /// The earlier queries that it reads.
    pub reads: Vec<String>,
    pub tables: Vec<String>,
    pub is_procedure: bool,
    #[schema(required)]
    pub columns: Option<Vec<ListedColumn>>,
    #[schema(required)]
    pub rows: Option<u64>,
    pub elapsed_ms: f64,
    #[schema(required)]
    pub error: Option<ErrorDetail>,
    /// The place of the cell that the error is in.
    #[schema(required)]
    pub cell: Option<usize>,
}

#[derive(Default)]
pub struct Computed {
    pub columns: Option<Vec<ListedColumn>>,
    pub rows: Option<u64>,
    pub seconds: f64,
    pub error: Option<Error>,
    pub is_skipped: bool,
}

/// The session holds each computed node under its relation's name.
pub struct Evaluation {
    pub session: Session,
    pub nodes: BTreeMap<usize, Computed>,
    _inputs: Inputs,
    _files: Option<Staging>,
}

fn type_of(bound: &Bound, value: &str) -> String {
    match bound.kind {
        ParamKind::Text => "VARCHAR".into(),
        // The functions of dates and text take the smaller type.
        ParamKind::Integer if value.parse::<i32>().is_ok() => "INTEGER".into(),
        ParamKind::Integer => "BIGINT".into(),
        // As narrow as a literal, since DuckDB drops decimals where two types together need over 38 digits.
        ParamKind::Decimal => format!(
            "DECIMAL({},{})",
            value.len().clamp(1, 38),
            value.split_once('.').map_or(0, |(_, fraction)| fraction.len())
        ),
        ParamKind::Boolean => "BOOLEAN".into(),
        ParamKind::Date => "DATE".into(),
        ParamKind::Timestamp | ParamKind::Instant => "TIMESTAMP".into(),
    }
}

pub fn literal(bound: &Bound, at: usize) -> String {
    match (bound.kind, &bound.values[at]) {
        (ParamKind::Integer | ParamKind::Decimal | ParamKind::Boolean, value) => value.clone(),
        (_, value) => sql::literal(value),
    }
}

impl Computed {
    fn is_broken(&self) -> bool {
        self.error.is_some() || self.is_skipped
    }
}

impl Prepared<'_> {
    /// How often the needed nodes that run here, or those that run on a database, mention this one.
    fn readers(&self, of: usize, are_local: bool) -> usize {
        let nodes =
            self.steps.keys().map(|at| &self.nodes[*at]).filter(|node| node.dialect.is_none() == are_local);
        nodes.flat_map(|node| &node.reads).filter(|(_, read)| *read == of).count()
    }

    fn is_wanted_itself(&self, at: usize) -> bool {
        let node = &self.nodes[at];
        match self.goal {
            Goal::Columns => false,
            Goal::Everything => {
                node.is_result
                    && (node.dialect.is_none()
                        || self.readers(at, false) == 0
                        || self.workflow.queries[node.query].save_as.is_some())
            }
            Goal::One(..) => at == self.target(),
        }
    }

    fn locals(&self) -> impl Iterator<Item = (usize, &Statement, &str, &Step)> {
        self.steps.iter().filter_map(|(at, step)| match step {
            Ok(step @ Step { work: Work::Local(statement, written_out), .. }) => {
                Some((*at, &**statement, written_out.as_str(), step))
            }
            _ => None,
        })
    }

    pub fn reports(&self, computed: &BTreeMap<usize, Computed>) -> Vec<Report> {
        let report = |(number, query): (usize, &super::definition::Query)| {
            let own: Vec<_> = computed.iter().filter(|(at, _)| self.nodes[**at].query == number).collect();
            let (failure, result) =
                (own.iter().find(|(_, node)| node.error.is_some()), own.last().map(|(_, node)| *node));
            let steps = || own.iter().filter_map(|(at, _)| self.steps[*at].as_ref().ok());
            let distinct = |names: Vec<&String>| {
                let mut seen = HashSet::new();
                names.into_iter().filter(|name| **name != query.name && seen.insert(*name)).cloned().collect()
            };
            let reads = own
                .iter()
                .flat_map(|(at, _)| &self.nodes[**at].reads)
                .map(|(_, read)| &self.workflow.queries[self.nodes[*read].query].name);
            Report {
                name: query.name.clone(),
                status: match result {
                    _ if failure.is_some() => Status::Failed,
                    Some(Computed { is_skipped: true, .. }) => Status::Skipped,
                    _ if matches!(self.goal, Goal::Columns) => Status::Valid,
                    Some(Computed { rows: None, .. }) => Status::Inlined,
                    _ => Status::Succeeded,
                },
                reads: distinct(reads.collect()),
                tables: distinct(steps().flat_map(|step| &step.tables).map(|table| &table.name).collect()),
                is_procedure: steps().any(|step| matches!(step.work, Work::Procedure(..))),
                columns: result.and_then(|node| node.columns.clone()),
                rows: result.and_then(|node| node.rows),
                elapsed_ms: (own.iter().map(|(_, node)| node.seconds).sum::<f64>() * 10_000.0).round() / 10.0,
                error: failure.and_then(|(_, node)| node.error.clone()).map(Error::into_detail),
                cell: failure.map(|(at, _)| self.nodes[**at].cell),
            }
        };
        self.workflow.queries.iter().enumerate().map(report).collect()
    }
}

/// Cancelling ends the whole run. Any other error is only this node's.
fn timed(node: &mut Computed, work: impl FnOnce(&mut Computed) -> Result<()>) -> Result<()> {
    let started = Instant::now();
    node.error = work(node).err();
    node.seconds += started.elapsed().as_secs_f64();
    node.error.take_if(|error| matches!(error.code, Code::Cancelled | Code::DamagedData)).map_or(Ok(()), Err)
}

impl Workflows {
    /// `is_job` lifts the limits on time and size that an answer to a request has.
    pub fn evaluate(
        &self,
        prepared: &Prepared,
        is_job: bool,
        progress: &Arc<Progress>,
    ) -> Result<Evaluation> {
        let (queries, actor) = (&self.queries, &prepared.mandate.actor);
        let title = format!("Workflow {}", prepared.workflow.name);
        let _listed = (!is_job).then(|| queries.running.add(actor, &title, None, progress));
        // A pivot's columns come from its rows.
        let is_dry = matches!(prepared.goal, Goal::Columns)
            && !prepared.locals().any(|(_, statement, ..)| statement.is_pivot());
        let fault = |(at, step): (&usize, &Result<Step>)| {
            (*at, Computed { error: step.as_ref().err().cloned(), ..Computed::default() })
        };
        let mut nodes: BTreeMap<_, _> = prepared.steps.iter().map(fault).collect();
        let skips = |nodes: &mut BTreeMap<usize, Computed>, at: usize| {
            let is_skipped = prepared.nodes[at].fault.is_none()
                && prepared.nodes[at].reads.iter().any(|(_, read)| nodes[read].is_broken());
            let node = nodes.entry(at).or_default();
            if is_skipped {
                *node = Computed { is_skipped, ..Computed::default() };
            }
            node.is_broken()
        };

        let (mut files, mut bindings, mut labels) = (None, Vec::new(), BTreeMap::new());
        for (&at, step) in prepared.steps.iter().filter(|(at, _)| prepared.nodes[**at].dialect.is_some()) {
            let (false, Ok(step)) = (skips(&mut nodes, at), step) else { continue };
            let needs_rows = !is_dry && (prepared.readers(at, true) > 0 || prepared.is_wanted_itself(at));
            if !needs_rows && !matches!(prepared.goal, Goal::Columns) {
                continue;
            }
            progress.stage(format!("Running {}", prepared.nodes[at].relation), 0);
            if needs_rows && files.is_none() {
                files = Some(queries.state.dir.staging()?);
            }
            let folder = files.as_ref().filter(|_| needs_rows);
            timed(nodes.entry(at).or_default(), |node| {
                let is_inlined = !prepared.nodes[at].reads.is_empty();
                let fetched = self.ask_database(prepared, &step.work, folder, is_job, progress, node);
                if let Some((source, columns)) =
                    fetched.map_err(|error| if is_inlined { error.unplaced() } else { error })?
                {
                    bindings.push(Binding { name: vec![format!("fetched {at}")], source });
                    labels.insert(at, columns);
                }
                Ok(())
            })?;
        }

        let inputs = self.local_inputs(prepared, is_dry, &mut nodes, progress)?;
        let is_private = inputs.are_private() || !bindings.is_empty() || is_dry;
        bindings.extend(inputs.bindings.iter().cloned());
        let session = match is_job {
            true => queries.engine.workshop(&bindings, progress)?,
            false => queries.engine.sandbox(
                Some(prepared.rights.as_str()).filter(|_| !is_private),
                &bindings,
                progress,
            )?,
        };
        for (place, bound) in prepared.used_values() {
            if bound.values.is_empty() {
                session.execute(&format!(
                    "CREATE TEMP MACRO {}() AS NULL::{}",
                    macro_name(place, None),
                    type_of(bound, "0")
                ))?;
            }
            for (at, value) in bound.values.iter().enumerate() {
                session.define(&macro_name(place, Some(at)), value, &type_of(bound, value))?;
            }
        }
        for (at, labels) in labels {
            session.create_view(&prepared.relation(at), &format!("fetched {at}"), &labels)?;
        }

        for &at in prepared.steps.keys().filter(|at| prepared.nodes[**at].dialect.is_none()) {
            let (false, Ok(Step { work: Work::Local(statement, written_out), tables })) =
                (skips(&mut nodes, at), &prepared.steps[&at])
            else {
                continue;
            };
            if !is_dry {
                queries.note_reading(actor, "workflow.query", tables, written_out)?;
            }
            progress.stage(format!("Running {}", prepared.nodes[at].relation), 0);
            let is_counted = matches!(prepared.goal, Goal::Everything) && prepared.nodes[at].is_result;
            let is_stored = statement.is_pivot()
                || is_counted
                || (!matches!(prepared.goal, Goal::Columns) && prepared.readers(at, true) > 1);
            timed(nodes.entry(at).or_default(), |node| {
                let (relation, holder) = (prepared.relation(at), if is_stored { "TABLE" } else { "VIEW" });
                session
                    .run_within(&format!("CREATE TEMP {holder} {relation} AS FROM"), statement, "")?
                    .collect()?;
                node.columns = (!matches!(prepared.goal, Goal::One(..)))
                    .then(|| columns_of(&session, &relation))
                    .transpose()?;
                node.rows = is_counted.then(|| session.count(&relation)).transpose()?;
                Ok(())
            })?;
        }
        Ok(Evaluation { session, nodes, _inputs: inputs, _files: files })
    }

    /// The tables of the cells that run here. One that cannot be fetched fails only the cells that read it.
    fn local_inputs(
        &self,
        prepared: &Prepared,
        is_dry: bool,
        nodes: &mut BTreeMap<usize, Computed>,
        progress: &Arc<Progress>,
    ) -> Result<Inputs> {
        let (queries, mut seen, mut inputs) = (&self.queries, HashSet::new(), Inputs::default());
        let tables: Vec<_> = prepared
            .locals()
            .flat_map(|(.., step)| &step.tables)
            .filter(|table| seen.insert(&table.path))
            .cloned()
            .collect();
        if is_dry {
            for table in &tables {
                let columns = queries
                    .state
                    .read(|db| table.reading.columns(db))?
                    .into_iter()
                    .map(|column| (column.name, column.sql_type));
                inputs.bindings.push(Binding {
                    name: table.path.clone(),
                    source: Source { key: String::new(), storage: Storage::Shape(columns.collect()) },
                });
            }
            return Ok(inputs);
        }
        let fetch = |tables: &[crate::catalog::Resolved]| {
            let is_live = |table: &crate::catalog::Resolved| {
                table.reading.link.is_some() && tables.iter().any(|it| it.path == table.path)
            };
            let readers = prepared.locals().filter(|(.., step)| step.tables.iter().any(is_live));
            let mut parts = vec!["SELECT 1".to_owned()];
            for (_, _, written_out, _) in readers {
                parts.push(format!("(SELECT 1 FROM ({}\n))", queries.engine.check(written_out)?.body()));
            }
            queries.inputs(
                &prepared.mandate.actor,
                tables,
                &queries.engine.check(&parts.join(", "))?,
                progress,
            )
        };
        match fetch(&tables) {
            Err(error) if error.code != Code::Cancelled && !matches!(prepared.goal, Goal::One(..)) => {}
            all => return all,
        }
        for table in &tables {
            match fetch(std::slice::from_ref(table)) {
                Ok(fetched) => inputs.extend(fetched),
                Err(error) if error.code == Code::Cancelled => return Err(error),
                Err(error) => {
                    let readers = prepared
                        .locals()
                        .filter(|(.., step)| step.tables.iter().any(|it| it.path == table.path));
                    readers.for_each(|(at, ..)| nodes.entry(at).or_default().error = Some(error.clone()));
                }
            }
        }
        Ok(inputs)
    }

    /// Without a folder it only asks for the columns, and so never calls a procedure.
    fn ask_database(
        &self,
        prepared: &Prepared,
        work: &Work,
        folder: Option<&Staging>,
        is_job: bool,
        progress: &Progress,
        node: &mut Computed,
    ) -> Result<Option<(Source, Vec<String>)>> {
        let (queries, actor, limits) =
            (&self.queries, &prepared.mandate.actor, &self.queries.config.connections);
        let (connection, query) = match (work, folder) {
            (Work::Native(connection, query), _) => (*connection, query.clone()),
            (Work::Procedure(connection, name, _), Some(_)) => {
                (*connection, Query::new(format!("CALL {name}")))
            }
            _ => return Ok(None),
        };
        let wait = Wait::new(
            progress,
            Some(if is_job { limits.import_timeout } else { queries.config.query.timeout }),
        );
        queries.connections.with(actor, actor, connection, progress, |remote| {
            let action = if folder.is_some() { "workflow.query" } else { "query.describe" };
            queries.audit.note(Entry::new(
                actor,
                action,
                format!("connection {}", remote.name),
                &query.sql,
            ))?;
            let Some(folder) = folder else {
                let described = remote.source.describe(&query, wait)?;
                let shape: Vec<_> = described
                    .iter()
                    .enumerate()
                    .map(|(at, column)| {
                        (format!("c{at}"), crate::ingest::sql_type(&column.kind.expected_type()))
                    })
                    .collect();
                node.columns = Some(
                    described
                        .iter()
                        .zip(&shape)
                        .map(|(column, (_, kind))| ListedColumn {
                            name: column.name.clone(),
                            r#type: kind.clone(),
                        })
                        .collect(),
                );
                return Ok(Some((
                    Source { key: String::new(), storage: Storage::Shape(shape) },
                    described.into_iter().map(|column| column.name).collect(),
                )));
            };
            let too_much = Error::new(
                Code::LimitExceeded,
                format!("The result is larger than {} (`connections.max_link_size`).", limits.max_link_size),
            );
            let spool = Spool {
                limit: (!is_job).then_some((limits.max_link_size.as_u64(), too_much)),
                ..Spool::new(folder.path(), wait)
            };
            let spooled = match work {
                Work::Procedure(_, name, arguments) => {
                    spool.read(&Calling { source: remote.source, name, arguments }, &query)
                }
                _ => spool.read(remote.source, &query),
            }?;
            spooled.settled.require_numbers()?;
            let stored = Stored::from(spooled);
            node.rows = Some(stored.rows());
            node.columns = Some(
                stored
                    .columns
                    .iter()
                    .map(|column| ListedColumn {
                        name: column.label.clone(),
                        r#type: column.sql_type.clone(),
                    })
                    .collect(),
            );
            Ok(Some((stored.source(), stored.labels())))
        })
    }

    /// Gives `work` a session, and the name there of the one query that was asked for.
    pub fn with_result<T>(
        &self,
        prepared: &Prepared,
        progress: &Arc<Progress>,
        mut work: impl FnMut(&Session, &str) -> Result<T>,
    ) -> Result<T> {
        prepared.require_sound()?;
        self.queries.despite_damaged_copies(&prepared.tables(), || {
            let evaluation = self.evaluate(prepared, false, progress)?;
            if let Some((at, error)) =
                evaluation.nodes.iter().find_map(|(at, node)| Some((*at, node.error.clone()?)))
            {
                return Err(prepared.blame(at, error));
            }
            work(&evaluation.session, &prepared.relation(prepared.target()))
                .map_err(|error| prepared.blame(prepared.target(), error.unplaced()))
        })
    }
}

pub fn columns_of(session: &Session, relation: &str) -> Result<Vec<ListedColumn>> {
    let rows = session.query(&format!("FROM {relation} LIMIT 0"))?;
    Ok(rows
        .schema()
        .fields()
        .iter()
        .map(|field| ListedColumn { name: field.name().clone(), r#type: sql_type(field).into() })
        .collect())
}
