//! Dashboards: a grid of widgets, each bound to a workflow's query, a saved query or a metric.

mod binding;
mod cache;
mod definition;
mod publishing;
mod widgets;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use rusqlite::params;
use serde_json::Value;

pub use binding::WidgetRequest;
pub use definition::Dashboard;
pub use publishing::Changes;
pub use widgets::{FilterOptions, OpenedWidget};

use self::cache::Cache;
use self::definition::{COLUMNS, Source};
use self::widgets::{Answer, Snapshot};
use crate::access::{Kind, Rights};
use crate::actor::Actor;
use crate::datasets::count;
use crate::error::{Code, Error, Result, bounded};
use crate::jobs::{Context, Job, Outcome};
use crate::metrics::Metrics;
use crate::saved::{Definition, Saved, Shelf, Visit};
use crate::state::{Sql, State, Timestamp};
use crate::workbench::Workbench;
use crate::workflows::{Workflows, check_parameters};

const MOST_WIDGETS: usize = 100;
const UNUSED_FOR: Duration = Duration::from_secs(8 * 24 * 60 * 60);

pub struct Dashboards {
    workflows: Arc<Workflows>,
    metrics: Arc<Metrics>,
    workbench: Arc<Workbench>,
    answers: Cache<Answer>,
    /// Each under its key and its id.
    snapshots: Cache<Snapshot>,
}

impl Definition for Dashboard {
    const KIND: Kind = Kind::Dashboard;

    fn name(&mut self) -> &mut String {
        &mut self.name
    }

    fn description(&self) -> &str {
        &self.description
    }

    fn keywords(&self) -> Vec<&str> {
        self.widgets.iter().map(|widget| widget.title.as_str()).collect()
    }
}

fn check_shape(dashboard: &Dashboard) -> Result<()> {
    check_parameters(&dashboard.filters)?;
    if dashboard.widgets.len() > MOST_WIDGETS {
        return Err(Error::new(
            Code::LimitExceeded,
            format!("A dashboard has at most {MOST_WIDGETS} widgets."),
        ));
    }
    let mut ids = HashSet::new();
    for widget in &dashboard.widgets {
        let id = bounded("widget's id", &widget.id, 1..=60)?;
        bounded("widget's title", &widget.title, 0..=200)?;
        let mut filters: Vec<_> = match &widget.source {
            Source::Workflow { filters, .. } => filters.values().filter(|name| !name.is_empty()).collect(),
            Source::Metric { filters, .. } => filters.iter().map(|binding| &binding.filter).collect(),
            _ => Vec::new(),
        };
        filters.retain(|name| dashboard.filters.iter().all(|filter| filter.name != **name));
        let problem = match filters.first() {
            _ if !ids.insert(id) => "has the id of another".into(),
            _ if widget.width == 0 || widget.x.saturating_add(widget.width) > COLUMNS => {
                format!("does not fit the {COLUMNS} columns")
            }
            _ if !(1..=100).contains(&widget.height) || widget.y > 10_000 => {
                "needs a height of 1 to 100, and a `y` of at most 10,000".into()
            }
            Some(name) => format!("uses the filter {name}, which the dashboard does not have"),
            None => continue,
        };
        return Err(Error::invalid(format!("The widget {id} {problem}.")));
    }
    Ok(())
}

/// TOML has no null.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => {
            items.retain(|item| !item.is_null());
            items.iter_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}

impl Shelf for Dashboards {
    type Definition = Dashboard;

    fn state(&self) -> &State {
        self.workflows.state()
    }

    fn each_name(&self, dashboard: &mut Dashboard, visit: Visit) {
        dashboard
            .filters
            .iter_mut()
            .filter_map(|filter| filter.options_from.as_mut())
            .for_each(|from| visit(Kind::Table, &mut from.table));
        for widget in &mut dashboard.widgets {
            match &mut widget.source {
                Source::Workflow { workflow, .. } => visit(Kind::Workflow, workflow),
                Source::SavedQuery { query } => visit(Kind::Query, query),
                Source::Metric { metrics, .. } => visit(Kind::Metrics, metrics),
                Source::Markdown { .. } => {}
            }
        }
    }

    fn check(
        &self,
        rights: &Rights,
        before: Option<&Saved<Dashboard>>,
        dashboard: &mut Dashboard,
    ) -> Result<()> {
        if dashboard.run_as_owner && before.is_some_and(|before| before.owner_id != rights.actor.id()) {
            return Err(Error::new(
                Code::Forbidden,
                "Only its owner can save a dashboard that runs as its owner.",
            )
            .with_hint("Have it run as each viewer, or ask the owner."));
        }
        dashboard.widgets.iter_mut().for_each(|widget| drop_nulls(&mut widget.chart));
        check_shape(dashboard)
    }

    fn column_names(&self, dashboard: &Dashboard) -> Option<HashSet<String>> {
        Some(
            dashboard
                .filters
                .iter()
                .filter_map(|filter| Some(filter.options_from.as_ref()?.column.clone()))
                .collect(),
        )
    }
}

/// Asks the live sources of a dashboard's widgets again.
pub struct Refresh {
    id: i64,
    name: String,
}

impl Job for Refresh {
    const KIND: &str = "dashboard";

    fn target(&self) -> String {
        Kind::Dashboard.id(self.id).to_string()
    }

    fn title(&self) -> String {
        format!("Refresh the dashboard {}", self.name)
    }
}

impl Dashboards {
    pub fn new(workflows: Arc<Workflows>, metrics: Arc<Metrics>, workbench: Arc<Workbench>) -> Arc<Self> {
        let limits = &workflows.queries.config.dashboards;
        let (answers, snapshots) =
            (Cache::new(limits.cache_size.as_u64()), Cache::new(limits.stored_size.as_u64()));
        Arc::new(Self { workflows, metrics, workbench, answers, snapshots })
    }

    /// The first thing that it names and that does not exist.
    pub fn review(&self, _: &Actor, dashboard: &Saved<Dashboard>) -> Option<Error> {
        let mut missing = None;
        self.each_name(&mut dashboard.definition.clone(), &mut |kind, name| {
            missing = missing.take().or_else(|| {
                dashboard
                    .pins
                    .get(kind, name)
                    .is_none()
                    .then(|| Error::not_found(format!("The {kind} {name}")))
            });
        });
        missing
    }

    pub fn job(&self, actor: &Actor, id: i64) -> Result<Refresh> {
        self.require_owner(actor, id).map(|name| Refresh { id, name })
    }

    /// With the filters' defaults. Other values are fetched when someone first asks for them.
    pub fn refresh(&self, run: &Context, Refresh { id, .. }: Refresh) -> Result<Outcome> {
        self.state()
            .write(|db| db.run("REPLACE INTO dashboards VALUES (?, ?)", params![id, Timestamp::now()]))?;
        let widgets = self.get(&run.actor, id, None)?.definition.widgets;
        let (mut refreshed, mut failure) = (0, None);
        for widget in widgets
            .into_iter()
            .filter(|widget| !widget.direct && !matches!(widget.source, Source::Markdown { .. }))
        {
            run.progress.check()?;
            match self.open(
                &run.actor,
                &WidgetRequest { dashboard: Some(id), widget: widget.id.clone(), ..WidgetRequest::default() },
                &run.progress,
            ) {
                Ok(opened) => refreshed += u64::from(opened.is_live),
                // It waits for a viewer to choose a value.
                Err(error) if error.code == Code::InvalidRequest => {}
                Err(error) => {
                    failure = failure.or(Some(error.context(format!(
                        "The widget {}",
                        if widget.title.is_empty() { widget.id } else { widget.title }
                    ))))
                }
            }
        }
        failure
            .map_or_else(|| Ok(Outcome::new(format!("Refreshed {}.", count(refreshed, "live widget")))), Err)
    }

    pub fn forget_unused(&self) {
        self.answers.forget_unused(UNUSED_FOR);
        self.snapshots.forget_unused(UNUSED_FOR);
    }

    /// In memory, and on disk.
    pub fn cached_bytes(&self) -> (u64, u64) {
        (self.answers.bytes(), self.snapshots.bytes())
    }
}
