//! Publishes a workflow. It is here because that concerns the widgets bound to it: they are listed
//! beforehand, and follow a renamed query.

use std::sync::Arc;

use rusqlite::{Connection, params};
use serde::Serialize;
use utoipa::ToSchema;

use super::Dashboards;
use super::definition::{Dashboard, Source, Widget};
use crate::access::{Kind, Level, NamedObject, Rights};
use crate::actor::Actor;
use crate::audit;
use crate::error::{Code, Error, Result, bounded};
use crate::progress::Progress;
use crate::saved::{Saved, SavedSummary, Shelf};
use crate::state::{Json, Sql, Timestamp};
use crate::workflows::{Publication, Published, Report, Workflow, publications};

#[derive(Serialize, ToSchema)]
#[schema(as = WorkflowChanges)]
pub struct Changes {
    pub queries: Vec<QueryChange>,
    pub widgets: Vec<AffectedWidget>,
    /// How many more are on dashboards that the caller may not see.
    pub hidden_widgets: u64,
    pub reports: Vec<Report>,
}

#[derive(Serialize, ToSchema)]
pub struct QueryChange {
    pub name: String,
    pub change: Change,
    #[schema(required)]
    pub former_name: Option<String>,
    /// What happens to its columns, in sentences.
    pub columns: Vec<String>,
    #[serde(skip)]
    lost: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = QueryChangeKind)]
pub enum Change {
    Added,
    Removed,
    Renamed,
    /// Also where only a query that it reads, or a parameter, has.
    Changed,
}

#[derive(Serialize, ToSchema)]
pub struct AffectedWidget {
    pub dashboard: NamedObject,
    pub title: String,
    pub query: String,
    /// Whether it loses its query, a parameter that it sets, or a column that its chart uses.
    pub breaks: bool,
}

fn compare(old: Option<&Published>, new: &Workflow, reports: &[Report]) -> Vec<QueryChange> {
    let before = || old.into_iter().flat_map(|old| &old.definition.queries);
    let (mut changes, mut matched) = (Vec::<QueryChange>::new(), Vec::new());
    for (query, report) in new.queries.iter().zip(reports) {
        let is_replaced = |old: &&_| {
            before().any(|other| {
                std::ptr::eq(other, *old)
                    && other.name == query.name
                    && new.queries.iter().all(|it| it.id != other.id)
            })
        };
        let Some(former) = before().find(|old| old.id == query.id).or_else(|| before().find(is_replaced))
        else {
            changes.push(QueryChange {
                name: query.name.clone(),
                change: Change::Added,
                former_name: None,
                columns: Vec::new(),
                lost: Vec::new(),
            });
            continue;
        };
        matched.push(&former.name);
        let had = old
            .and_then(|old| old.reports.iter().find(|report| report.name == former.name)?.columns.as_ref());
        let (mut columns, mut lost) = (Vec::new(), Vec::new());
        if let Some((had, has)) = had.zip(report.columns.as_ref()) {
            for column in had {
                match has.iter().find(|other| other.name == column.name) {
                    Some(now) => {
                        columns.extend((now != column).then(|| {
                            format!("{} changes from {} to {}.", now.name, column.r#type, now.r#type)
                        }))
                    }
                    None => lost.push(column.name.clone()),
                }
            }
            columns.extend(lost.iter().map(|name| format!("{name} is removed.")));
            columns.extend(
                has.iter()
                    .filter(|it| had.iter().all(|old| old.name != it.name))
                    .map(|it| format!("{} is added, as {}.", it.name, it.r#type)),
            );
        }
        let is_affected = changes.iter().any(|change| report.reads.contains(&change.name))
            || old.is_some_and(|old| old.definition.parameters != new.parameters);
        let change = if former.name != query.name { Change::Renamed } else { Change::Changed };
        if former != query || is_affected || !columns.is_empty() {
            changes.push(QueryChange {
                name: query.name.clone(),
                change,
                former_name: (change == Change::Renamed).then(|| former.name.clone()),
                columns,
                lost,
            });
        }
    }
    let removed = before().filter(|old| !matched.contains(&&old.name));
    changes.extend(removed.map(|old| QueryChange {
        name: old.name.clone(),
        change: Change::Removed,
        former_name: None,
        columns: Vec::new(),
        lost: Vec::new(),
    }));
    changes
}

/// What happens to the query of a widget, if it is bound to this workflow.
fn change_for<'a>(
    dashboard: &Saved<Dashboard>,
    widget: &Widget,
    id: i64,
    changes: &'a [QueryChange],
) -> Option<&'a QueryChange> {
    let Source::Workflow { workflow, query, .. } = &widget.source else { return None };
    let is_bound = dashboard.pins.get(Kind::Workflow, workflow) == Some(Kind::Workflow.id(id));
    changes.iter().find(|change| {
        is_bound
            && change.change != Change::Added
            && change.former_name.as_ref().unwrap_or(&change.name) == query
    })
}

impl Dashboards {
    /// Whoever may see them.
    fn bound_to(&self, db: &Connection, id: i64) -> Result<Vec<Saved<Dashboard>>> {
        let sql = "SELECT to_id FROM lineage WHERE from_kind = 'workflow' AND from_id = ? AND to_kind = 'dashboard'";
        let all = Rights::load(db, &Actor::Operator)?;
        db.column(sql, [id])?.into_iter().map(|dashboard| self.load(db, &all, dashboard, None)).collect()
    }

    fn in_force(&self, db: &Connection, rights: &Rights, id: i64) -> Result<Option<Published>> {
        let summary = SavedSummary::load(db, rights, Kind::Workflow.id(id))?;
        summary.published.map(|_| self.workflows.shown_to(db, rights, summary)).transpose()
    }

    fn candidate(
        &self,
        actor: &Actor,
        id: i64,
        revision: u32,
        progress: &Arc<Progress>,
    ) -> Result<(Workflow, Vec<Report>)> {
        self.state().read_as(actor, |db, rights| rights.require(db, Kind::Workflow.id(id), Level::Edit))?;
        let workflow = self.workflows.get(actor, id, Some(revision))?.definition;
        self.workflows.try_out(actor, &workflow, None, progress).map(|reports| (workflow, reports))
    }

    /// What publishing a revision would change.
    pub fn changes(
        &self,
        actor: &Actor,
        id: i64,
        revision: u32,
        progress: &Arc<Progress>,
    ) -> Result<Changes> {
        let (workflow, reports) = self.candidate(actor, id, revision, progress)?;
        self.state().read_as(actor, |db, rights| {
            let before = self.in_force(db, rights, id)?;
            let queries = compare(before.as_ref(), &workflow, &reports);
            let (mut widgets, mut hidden_widgets) = (Vec::new(), 0);
            for dashboard in self.bound_to(db, id)? {
                for widget in &dashboard.definition.widgets {
                    let (Some(change), Source::Workflow { query, filters, fixed, .. }) =
                        (change_for(&dashboard, widget, id, &queries), &widget.source)
                    else {
                        continue;
                    };
                    let is_fed = |name: &&String| {
                        filters.get(*name).map_or(
                            dashboard.definition.filters.iter().any(|filter| filter.name == **name),
                            |to| !to.is_empty(),
                        )
                    };
                    let mut set = before
                        .iter()
                        .flat_map(|before| &before.definition.parameters)
                        .map(|parameter| &parameter.name)
                        .filter(is_fed)
                        .chain(fixed.keys());
                    let breaks = change.change == Change::Removed
                        || set
                            .any(|name| workflow.parameters.iter().all(|parameter| parameter.name != *name))
                        || change.lost.iter().any(|name| {
                            widget.chart.to_string().contains(&serde_json::json!(name).to_string())
                        });
                    match rights.on(&dashboard.object()) {
                        Some(_) => widgets.push(AffectedWidget {
                            dashboard: dashboard.object(),
                            title: widget.title.clone(),
                            query: query.clone(),
                            breaks,
                        }),
                        None => hidden_widgets += 1,
                    }
                }
            }
            Ok(Changes { queries, widgets, hidden_widgets, reports })
        })
    }

    /// An earlier revision rolls back. Unless `is_strict`, a query may fail for now, as for want of a table.
    pub fn publish(
        &self,
        actor: &Actor,
        id: i64,
        revision: u32,
        note: &str,
        is_strict: bool,
        progress: &Arc<Progress>,
    ) -> Result<(Publication, Vec<Report>)> {
        let (note, (workflow, reports)) =
            (bounded("note", note, 0..=1_000)?, self.candidate(actor, id, revision, progress)?);
        if let Some((report, error)) =
            reports.iter().find_map(|report| Some((report, report.error.clone()?))).filter(|_| is_strict)
        {
            return Err(
                Error::from(error).context(format!("Nothing was published, since {} fails", report.name))
            );
        }
        self.state().write_as(actor, |db, rights| {
            rights.require(db, Kind::Workflow.id(id), Level::Edit)?;
            let before = self.in_force(db, rights, id)?;
            let (changes, number) = (
                compare(before.as_ref(), &workflow, &reports),
                before.map_or(1, |before| before.publication.number + 1),
            );
            let sql = "INSERT INTO publications VALUES (?, ?, ?, ?, ?, ?, ?)";
            db.run(sql, params![id, number, revision, actor.id(), Timestamp::now(), note, Json(&reports)])?;
            self.workflows.record_lineage(db, rights, id)?;
            for mut dashboard in self.bound_to(db, id)? {
                let renamed = |widget| {
                    change_for(&dashboard, widget, id, &changes)
                        .filter(|change| change.change == Change::Renamed)
                        .map(|change| change.name.clone())
                };
                let names: Vec<_> = dashboard.definition.widgets.iter().map(renamed).collect();
                if names.iter().any(Option::is_some) {
                    for (widget, name) in dashboard.definition.widgets.iter_mut().zip(names) {
                        if let (Source::Workflow { query, .. }, Some(name)) = (&mut widget.source, name) {
                            *query = name;
                        }
                    }
                    self.amend(db, &dashboard)?;
                }
            }
            audit::record(
                db,
                actor,
                "workflow.publish",
                &workflow.name,
                format!("revision {revision}, as number {number}"),
            )?;
            let publication = publications(db, id, 1)?
                .pop()
                .ok_or_else(|| Error::new(Code::Internal, "a publication has gone"))?;
            Ok((publication, reports))
        })
    }

    /// A new revision, so that an open editor gets a conflict. Its author stays, and so do the rights that it runs with.
    fn amend(&self, db: &Connection, dashboard: &Saved<Dashboard>) -> Result<()> {
        let Saved { definition, pins, written: (author, at), .. } = dashboard;
        db.run(
            "INSERT INTO revisions VALUES (?, ?, ?, ?, ?, ?)",
            params![dashboard.id, dashboard.revision + 1, author, at, Json(definition), Json(pins)],
        )?;
        db.run("UPDATE saved SET revision = revision + 1 WHERE id = ?", [dashboard.id]).map(drop)
    }
}
