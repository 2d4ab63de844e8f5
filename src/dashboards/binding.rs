//! Finds out what a widget runs for one viewer: which query, with which values, and with whose rights.

use std::collections::BTreeMap;
use std::sync::Arc;

use rusqlite::Connection;
use serde::Deserialize;
use utoipa::ToSchema;

use super::Dashboards;
use super::definition::{Dashboard, Source};
use crate::access::{Kind, Level, Mandate, ObjectRef, Rights};
use crate::actor::Actor;
use crate::error::{Code, Error, Result};
use crate::metrics::MetricSql;
use crate::prep::Condition;
use crate::progress::Progress;
use crate::saved::{self, Pins, SavedSummary, Scalar, Shelf};
use crate::state::{Sql, Timestamp};
use crate::workflows::{Arguments, Bound, SOLE_QUERY, Workflow, refuse_unknown};

#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WidgetRequest {
    /// The id of a saved dashboard.
    pub dashboard: Option<i64>,
    /// In its place, one that is being edited. It always runs with the caller's rights.
    pub draft: Option<Dashboard>,
    pub widget: String,
    /// One that is left out has its default.
    #[serde(default)]
    #[schema(value_type = HashMap<String, crate::workflows::Given>)]
    pub filters: Arguments,
    /// As opening the widget gave it, so that its chart, rows and export come from one result.
    pub snapshot: Option<String>,
    /// Asks a live connection again, whatever the schedule.
    #[serde(default)]
    pub refresh: bool,
}

/// A dashboard as one viewer has it.
pub struct View {
    pub dashboard: Dashboard,
    pub mandate: Mandate,
    pins: Pins,
    saved_at: Timestamp,
    /// With a schedule, live results from this time on are shown again.
    pub refreshed_at: Option<Timestamp>,
}

pub struct Binding {
    pub mandate: Mandate,
    pub workflow: Workflow,
    pub query: String,
    pub arguments: Arguments,
    pub metric: Option<MetricSql>,
    pub refreshed_at: Option<Timestamp>,
}

impl View {
    /// A parameter that has gone must not take its filter with it unnoticed, or the widget would show every row.
    fn require_parameters(
        &self,
        db: &Connection,
        id: i64,
        workflow: &Workflow,
        mapped: &BTreeMap<String, String>,
    ) -> Result<()> {
        let is_gone = |name: &String| workflow.parameters.iter().all(|parameter| parameter.name != *name);
        let mut lost =
            mapped.iter().find(|(name, filter)| !filter.is_empty() && is_gone(name)).map(|(name, _)| name);
        let sql = "SELECT 1 FROM publications AS old JOIN publications AS next ON next.saved_id = old.saved_id AND next.number = old.number + 1
                   JOIN revisions ON revisions.saved_id = old.saved_id AND revisions.number = old.revision, json_each(definition, '$.parameters')
                   WHERE old.saved_id = ? AND value ->> 'name' = ? AND (? OR next.created_at >= ?)";
        for filter in self.dashboard.filters.iter().filter(|filter| is_gone(&filter.name)) {
            let is_settled = mapped.iter().any(|(name, to)| *name == filter.name || *to == filter.name);
            if !is_settled
                && db.exists(sql, rusqlite::params![id, filter.name, filter.fixed, self.saved_at])?
            {
                lost = Some(&filter.name);
            }
        }
        lost.map_or(Ok(()), |name| {
            Err(Error::invalid(format!(
                "The workflow no longer has the parameter {name}, which a filter fed."
            ))
            .with_hint("Bind that filter to another parameter in this widget, or remove it."))
        })
    }

    /// Whoever put it on the dashboard could read it, so its viewers need no right to it. They need one to its data.
    fn source(&self, db: &Connection, reader: &Rights, kind: Kind, name: &str) -> Result<ObjectRef> {
        let found = self.pins.get(kind, name).map_or_else(
            || saved::named(db, reader, kind, name).map(|it| it.map(|it| it.reference())),
            |it| Ok(Some(it)),
        )?;
        found.ok_or_else(|| Error::not_found(format!("The {kind} {name}")))
    }
}

impl Dashboards {
    pub(super) fn view(&self, actor: &Actor, request: &WidgetRequest) -> Result<View> {
        let id = match (request.dashboard, &request.draft) {
            (Some(id), None) => id,
            (None, Some(draft)) => {
                super::check_shape(draft)?;
                return Ok(View {
                    dashboard: draft.clone(),
                    mandate: Mandate::own(actor),
                    pins: Pins::default(),
                    saved_at: Timestamp::now(),
                    refreshed_at: None,
                });
            }
            _ => return Err(Error::invalid("Give either `dashboard` or `draft`.")),
        };
        self.state().read_as(actor, |db, rights| {
            let (mut saved, mut mandate) = (self.load(db, rights, id, None)?, Mandate::own(actor));
            // A new owner has not agreed to it until they save it.
            if saved.definition.run_as_owner
                && saved.written.0 == saved.owner_id
                && actor.id() != saved.owner_id
            {
                mandate = saved.mandate(db)?;
                saved = self.load(db, &Rights::load(db, &mandate.actor)?, id, None)?;
            }
            let sql =
                "SELECT coalesce(refreshed_at, 0) FROM schedules LEFT JOIN dashboards ON saved_id = object_id
                       WHERE kind = 'dashboard' AND object_id = ? AND NOT paused";
            Ok(View {
                dashboard: saved.definition,
                mandate,
                pins: saved.pins,
                saved_at: saved.written.1,
                refreshed_at: db.find(sql, [id], |row| row.get(0))?,
            })
        })
    }

    fn filter_values(
        &self,
        dashboard: &Dashboard,
        given: &Arguments,
    ) -> Result<BTreeMap<String, Result<Bound>>> {
        refuse_unknown(&dashboard.filters, given)?;
        if let Some(fixed) =
            dashboard.filters.iter().find(|filter| filter.fixed && given.contains_key(&filter.name))
        {
            return Err(Error::new(
                Code::Forbidden,
                format!("The dashboard's author has fixed {}.", fixed.name),
            ));
        }
        let now = self.workflows.now();
        Ok(dashboard
            .filters
            .iter()
            .map(|filter| (filter.name.clone(), filter.bind(given.get(&filter.name), now)))
            .collect())
    }

    pub(super) fn bind(
        &self,
        view: &View,
        request: &WidgetRequest,
        progress: &Arc<Progress>,
    ) -> Result<Binding> {
        let widget = view.dashboard.widgets.iter().find(|widget| widget.id == request.widget);
        let widget = widget.ok_or_else(|| Error::not_found(format!("The widget {:.60}", request.widget)))?;
        let values = self.filter_values(&view.dashboard, &request.filters)?;
        let value = |filter: &str| values.get(filter).cloned().transpose();
        let (mut arguments, mut metric, mut query) = (Arguments::new(), None, SOLE_QUERY);
        let summary = |db: &_, reader: &_, kind, name| {
            SavedSummary::load(db, &Rights::load(db, &Actor::Operator)?, view.source(db, reader, kind, name)?)
        };
        let (state, reader) = (self.state(), &view.mandate.actor);
        let (workflow, author) = match &widget.source {
            Source::Markdown { .. } => return Err(Error::invalid("That widget holds only text.")),
            Source::SavedQuery { query } => {
                let (sql, author) = state.read_as(reader, |db, rights| {
                    self.workbench.text_for(db, rights, view.source(db, rights, Kind::Query, query)?.id)
                })?;
                (Workflow::of(query, sql), author)
            }
            Source::Workflow { workflow, query: name, filters, fixed } => {
                let published = state.read_as(reader, |db, rights| {
                    let summary = summary(db, rights, Kind::Workflow, workflow)?;
                    let (id, published) = (summary.id, self.workflows.published_for(db, rights, summary)?);
                    view.require_parameters(db, id, &published.definition, filters).map(|()| published)
                })?;
                for parameter in published
                    .definition
                    .parameters
                    .iter()
                    .filter(|parameter| !fixed.contains_key(&parameter.name))
                {
                    let bound = value(filters.get(&parameter.name).unwrap_or(&parameter.name))?;
                    arguments.extend(bound.map(|bound| (parameter.name.clone(), bound.given())));
                }
                arguments.extend(fixed.clone());
                query = name;
                (published.definition, published.author)
            }
            Source::Metric { metrics, query, filters } => {
                let set = state.read_as(reader, |db, rights| {
                    self.metrics.read_for(db, rights, summary(db, rights, Kind::Metrics, metrics)?, None)
                })?;
                let mut query = query.clone();
                for binding in filters {
                    let values: Vec<_> = value(&binding.filter)?
                        .into_iter()
                        .flat_map(|bound| bound.values)
                        .map(Scalar)
                        .collect();
                    query.conditions.extend(
                        (!values.is_empty())
                            .then(|| Condition::new(&binding.dimension, binding.operator, values)),
                    );
                }
                let compiled = self.metrics.compile(
                    &view.mandate.clone().involving(set.author()),
                    &set.definition,
                    &query,
                    progress,
                )?;
                (Workflow::of(metrics, metric.insert(compiled).sql.clone()), set.author())
            }
        };
        let refreshed_at = view.refreshed_at.filter(|_| !widget.direct);
        Ok(Binding {
            mandate: view.mandate.clone().involving(author),
            workflow,
            query: query.into(),
            arguments,
            metric,
            refreshed_at,
        })
    }

    pub(super) fn require_owner(&self, actor: &Actor, id: i64) -> Result<String> {
        self.state()
            .read_as(actor, |db, rights| Ok(rights.require(db, Kind::Dashboard.id(id), Level::Own)?.name))
    }
}
