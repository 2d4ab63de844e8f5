//! A widget's result, and SQL over it. Charts aggregate all of its rows in the engine, as the table `result`.
//! A result that is live, or read with the owner's rights, is stored first, and that SQL sees only the stored rows.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::AsArray;
use bytes::Bytes;
use serde::Serialize;
use utoipa::ToSchema;

use super::Dashboards;
use super::binding::{Binding, View, WidgetRequest};
use crate::actor::Actor;
use crate::connectors::sql::ListedColumn;
use crate::engine::{self, Session, sql};
use crate::error::{Code, Error, Result};
use crate::progress::Progress;
use crate::query::output::{Extent, Format, Output};
use crate::query::{Meaning, Stored};
use crate::saved::Shelf;
use crate::state::{Sql, Staging, Timestamp, random_id};
use crate::workflows::{Arguments, Bound, Goal, OptionsFrom, Prepared, SOLE_QUERY, Workflow, columns_of};

const RESULT: &str = "result";
const MOST_OPTIONS: usize = 1_000;

#[derive(Serialize, ToSchema)]
pub struct OpenedWidget {
    /// Changes whenever the rows may have.
    pub key: String,
    /// To send back with the requests for its rows.
    #[schema(required)]
    pub snapshot: Option<String>,
    pub columns: Vec<ListedColumn>,
    /// By a column's name in lower case.
    pub meanings: BTreeMap<String, Meaning>,
    /// When a live source was asked, or else when the newest of its tables changed.
    pub as_of: Timestamp,
    pub is_live: bool,
    pub as_owner: bool,
    /// The values that it ran with.
    pub parameters: Vec<Bound>,
    /// Of a metric.
    #[schema(required)]
    pub sql: Option<String>,
    /// The columns whose values must never be added up.
    pub non_additive: Vec<String>,
}

#[derive(Clone, Serialize, ToSchema)]
pub struct FilterOptions {
    pub values: Vec<String>,
    pub truncated: bool,
}

pub struct Snapshot {
    id: String,
    key: String,
    stored: Stored,
    taken_at: Timestamp,
    finished_at: Timestamp,
    _files: Staging,
}

pub enum Answer {
    Columns(Vec<ListedColumn>),
    Rows(Bytes, Extent),
    Options(FilterOptions),
}

struct Widget<'a> {
    binding: &'a Binding,
    prepared: &'a Prepared<'a>,
    snapshot: Option<Arc<Snapshot>>,
    key: String,
}

/// An error can quote rows and SQL that the viewer has no right to.
fn discreet(view: &View, error: Error) -> Error {
    let is_about_the_request = matches!(
        error.code,
        Code::InvalidRequest | Code::Cancelled | Code::Busy | Code::Conflict | Code::QueryTimeout
    );
    if !view.mandate.is_lent() || is_about_the_request || error.message.starts_with("The dashboard's author")
    {
        return error;
    }
    Error::new(Code::QueryFailed, "This widget does not work at the moment.")
        .with_hint("The dashboard's owner can see why.")
}

impl Dashboards {
    fn snapshot(
        &self,
        binding: &Binding,
        prepared: &Prepared,
        key: &str,
        request: &WidgetRequest,
        progress: &Arc<Progress>,
    ) -> Result<Arc<Snapshot>> {
        if let Some(id) = request.snapshot.as_ref().filter(|_| !request.refresh) {
            let expired = || {
                Error::new(Code::Conflict, "That result is no longer kept.")
                    .with_hint("Open the widget again.")
            };
            return self.snapshots.get(id).filter(|snapshot| snapshot.key == key).ok_or_else(expired);
        }
        let asked_at = Timestamp::now();
        // One that was on its way when this was asked serves too.
        let serves = |snapshot: &Snapshot| match binding.refreshed_at.filter(|_| !request.refresh) {
            _ if !prepared.is_live() => true,
            Some(refreshed_at) => snapshot.taken_at >= refreshed_at,
            None => snapshot.finished_at > asked_at,
        };
        let bytes = |snapshot: &Snapshot| snapshot.stored.parts.iter().map(|part| part.bytes).sum();
        let snapshot = self.snapshots.get_or(key, progress, serves, || {
            let (files, taken_at) = (self.state().dir.staging()?, Timestamp::now());
            let stored = self.workflows.with_result(prepared, progress, |session, relation| {
                Stored::write(
                    session,
                    &self.workflows.queries.engine.check(&format!("FROM {relation}"))?,
                    &[],
                    files.path(),
                    progress,
                )
            })?;
            let snapshot = Snapshot {
                id: random_id(),
                key: key.into(),
                stored,
                taken_at,
                finished_at: Timestamp::now(),
                _files: files,
            };
            let size = bytes(&snapshot);
            Ok((snapshot, size))
        })?;
        self.snapshots.insert(&snapshot.id, snapshot.clone(), bytes(&snapshot));
        Ok(snapshot)
    }

    fn with_widget<T>(
        &self,
        actor: &Actor,
        view: &View,
        binding: Result<Binding>,
        request: &WidgetRequest,
        progress: &Arc<Progress>,
        work: impl FnOnce(&Widget) -> Result<T>,
    ) -> Result<T> {
        let (queries, hide) = (&self.workflows.queries, |error| discreet(view, error));
        let binding = &binding.map_err(hide)?;
        let prepared = &self
            .workflows
            .prepare(&binding.mandate, &binding.workflow, &binding.arguments, Goal::One(&binding.query, None))
            .map_err(hide)?;
        prepared.require_sound().map_err(hide)?;
        let how = if binding.mandate.is_lent() { ", as its owner" } else { "" };
        queries.note_reading(
            actor,
            "dashboard.read",
            &prepared.tables(),
            &format!("{}: {}{how}", view.dashboard.name, request.widget),
        )?;
        let key = prepared.key(queries.datasets.today())?;
        let is_stored = prepared.is_live() || binding.mandate.is_lent();
        let snapshot = is_stored
            .then(|| self.snapshot(binding, prepared, &key, request, progress))
            .transpose()
            .map_err(hide)?;
        work(&Widget {
            binding,
            prepared,
            key: snapshot.as_ref().map_or(key, |snapshot| snapshot.id.clone()),
            snapshot,
        })
    }

    fn with_asked<T>(
        &self,
        actor: &Actor,
        request: &WidgetRequest,
        progress: &Arc<Progress>,
        work: impl FnOnce(&Widget) -> Result<T>,
    ) -> Result<T> {
        let view = self.view(actor, request)?;
        self.with_widget(actor, &view, self.bind(&view, request, progress), request, progress, work)
    }

    /// Gives `work` a session that has the table `result`.
    fn with_rows<T>(
        &self,
        widget: &Widget,
        progress: &Arc<Progress>,
        mut work: impl FnMut(&Session) -> Result<T>,
    ) -> Result<T> {
        let Some(snapshot) = &widget.snapshot else {
            return self.workflows.with_result(widget.prepared, progress, |session, relation| {
                if relation != sql::quote(RESULT) {
                    session.execute(&format!("CREATE TEMP VIEW {RESULT} AS FROM {relation}"))?;
                }
                work(session)
            });
        };
        let stored = engine::Binding { name: vec!["stored".into()], source: snapshot.stored.source() };
        let session = self.workflows.queries.engine.sandbox(None, &[stored], progress)?;
        session.create_view(RESULT, "stored", &snapshot.stored.labels()).and_then(|()| work(&session))
    }

    fn answer(
        &self,
        widget: &Widget,
        question: &str,
        progress: &Arc<Progress>,
        mut work: impl FnMut(&Session) -> Result<(Answer, usize)>,
    ) -> Result<Arc<Answer>> {
        let key = format!("{} {question}", widget.key);
        self.answers.get_or(
            &key,
            progress,
            |_| true,
            || {
                self.with_rows(widget, progress, &mut work)
                    .map(|(answer, bytes)| (answer, (bytes + key.len()) as u64))
            },
        )
    }

    pub fn open(
        &self,
        actor: &Actor,
        request: &WidgetRequest,
        progress: &Arc<Progress>,
    ) -> Result<OpenedWidget> {
        self.with_asked(actor, request, progress, |widget| {
            let Widget { binding, prepared, snapshot, key } = widget;
            let answer = self.answer(widget, "columns", progress, |session| {
                columns_of(session, RESULT)
                    .map(|columns| (columns.len() * 100, Answer::Columns(columns)))
                    .map(|(bytes, answer)| (answer, bytes))
            })?;
            let Answer::Columns(columns) = &*answer else {
                return Err(Error::internal("a cached answer is of another kind"));
            };
            let (mut meanings, changed_at) = self.state().read(|db| {
                let sql = "SELECT created_at FROM versions WHERE table_id = ? AND number = ?";
                let times = prepared
                    .tables()
                    .iter()
                    .map(|table| db.value(sql, [table.reading.table_id, table.reading.number.into()]))
                    .collect::<Result<Vec<Timestamp>>>()?;
                Ok((
                    binding.metric.as_ref().map_or_else(
                        || prepared.meanings(db, prepared.target()),
                        |metric| Ok(metric.meanings.clone()),
                    )?,
                    times.into_iter().max(),
                ))
            })?;
            meanings.retain(|name, _| columns.iter().any(|column| column.name.to_lowercase() == *name));
            let live = snapshot.as_ref().filter(|_| prepared.is_live());
            let as_owner = binding.mandate.is_lent();
            Ok(OpenedWidget {
                key: key.clone(),
                snapshot: live.map(|snapshot| snapshot.id.clone()),
                columns: columns.clone(),
                meanings,
                as_of: live.map(|snapshot| snapshot.taken_at).or(changed_at).unwrap_or_else(Timestamp::now),
                is_live: live.is_some(),
                as_owner,
                parameters: prepared.used_values().map(|(_, bound)| bound.clone()).collect(),
                sql: binding.metric.as_ref().filter(|_| !as_owner).map(|metric| metric.sql.clone()),
                non_additive: binding.metric.iter().flat_map(|metric| metric.non_additive.clone()).collect(),
            })
        })
    }

    /// `sql` may read only `result`.
    pub fn query(
        &self,
        actor: &Actor,
        request: &WidgetRequest,
        sql: &str,
        format: Format,
        limit: u64,
        progress: &Arc<Progress>,
    ) -> Result<(Bytes, Extent)> {
        let queries = &self.workflows.queries;
        self.with_asked(actor, request, progress, |widget| {
            let question = format!("{} {limit} {sql}", format.extension());
            let answer = match self.answers.get(&format!("{} {question}", widget.key)) {
                Some(answer) => answer,
                None => {
                    let statement = queries.engine.check(sql)?;
                    if statement.reads_catalog
                        || statement.is_explain()
                        || statement.is_volatile()
                        || statement.tables.iter().any(|table| table.path != [RESULT])
                    {
                        return Err(Error::new(
                            Code::SqlNotAllowed,
                            "A widget's SQL reads only the table `result`, and not the clock.",
                        ));
                    }
                    self.answer(widget, &question, progress, |session| {
                        let mut bytes = Vec::new();
                        let extent = queries.write(
                            session,
                            sql,
                            format,
                            Some(limit),
                            progress,
                            &mut Some(&mut bytes),
                        )?;
                        let size = bytes.len();
                        Ok((Answer::Rows(bytes.into(), extent), size))
                    })?
                }
            };
            match &*answer {
                Answer::Rows(bytes, extent) => Ok((bytes.clone(), *extent)),
                _ => Err(Error::internal("a cached answer is of another kind")),
            }
        })
    }

    pub fn export(
        &self,
        actor: &Actor,
        request: &WidgetRequest,
        format: Format,
        progress: &Arc<Progress>,
        out: Output,
    ) -> Result<()> {
        let (mut out, sql) = (Some(out), format!("FROM {RESULT}"));
        self.with_asked(actor, request, progress, |widget| {
            self.with_rows(widget, progress, |session| {
                self.workflows.queries.write(session, &sql, format, None, progress, &mut out).map(drop)
            })
        })
    }

    /// The values of the column that a filter offers.
    pub fn options(
        &self,
        actor: &Actor,
        request: &WidgetRequest,
        name: &str,
        progress: &Arc<Progress>,
    ) -> Result<FilterOptions> {
        let view = self.view(actor, request)?;
        let from = view
            .dashboard
            .filters
            .iter()
            .find(|filter| filter.name == name && !filter.fixed)
            .and_then(|filter| filter.options_from.as_ref());
        let OptionsFrom { table, column } = from.ok_or_else(|| {
            Error::invalid(format!("No filter {name:.60} takes its options from a column."))
        })?;
        let (column, table) = (sql::quote(column), sql::table_name(table));
        let sql = format!(
            "SELECT CAST(v AS VARCHAR) FROM (SELECT DISTINCT {column} AS v FROM {table}) WHERE v IS NOT NULL ORDER BY v LIMIT {}",
            MOST_OPTIONS + 1
        );
        let (mandate, workflow) = (view.mandate.clone(), Workflow::of(name, sql));
        let binding = Binding {
            mandate,
            workflow,
            query: SOLE_QUERY.into(),
            arguments: Arguments::new(),
            metric: None,
            refreshed_at: view.refreshed_at,
        };
        let answer = self.with_widget(
            actor,
            &view,
            Ok(binding),
            &WidgetRequest { widget: name.into(), ..WidgetRequest::default() },
            progress,
            |widget| {
                self.answer(widget, "options", progress, |session| {
                    let texts = arrow::compute::cast(
                        session.query(&format!("FROM {RESULT}"))?.collect()?.column(0),
                        &arrow::datatypes::DataType::Utf8,
                    )?;
                    let values = texts
                        .as_string::<i32>()
                        .iter()
                        .flatten()
                        .take(MOST_OPTIONS)
                        .map(str::to_owned)
                        .collect();
                    Ok((
                        Answer::Options(FilterOptions { values, truncated: texts.len() > MOST_OPTIONS }),
                        texts.get_array_memory_size(),
                    ))
                })
            },
        )?;
        match &*answer {
            Answer::Options(options) => Ok(options.clone()),
            _ => Err(Error::internal("a cached answer is of another kind")),
        }
    }
}
