//! What `apply` and `export` need of each kind of saved work.

use std::sync::Arc;

use rusqlite::Connection;
use serde_json::Value;

use super::file::File;
use crate::access::{Kind, Rights};
use crate::actor::Actor;
use crate::assistant::Assistant;
use crate::dashboards::Dashboards;
use crate::error::{Error, Result};
use crate::metrics::Metrics;
use crate::prep::Flows;
use crate::saved::{self, Definition, Draft, Saved, SavedSummary, Shelf};
use crate::workflows::{Workflow, Workflows};

/// A file's definition, once it is stored.
pub struct Stored {
    pub summary: SavedSummary,
    pub is_new: bool,
    pub is_changed: bool,
}

pub trait Kept: Send + Sync {
    fn kind(&self) -> Kind;

    /// In the one transaction for all files.
    fn put(&self, db: &Connection, rights: &Rights, file: &File, is_draft: bool) -> Result<Stored>;

    /// After that transaction, for what has changed. Returns warnings.
    fn finish(&self, _: &Actor, _: &SavedSummary, _is_draft: bool) -> Result<Vec<Error>> {
        Ok(Vec::new())
    }

    /// Its definition, and whether that is only a draft.
    fn written(&self, db: &Connection, rights: &Rights, summary: SavedSummary) -> Result<(Value, bool)>;
}

type Found<S> = (<S as Shelf>::Definition, Option<Saved<<S as Shelf>::Definition>>);

/// A file's definition in its one spelling, and the saved one of that name.
fn read<S: Shelf>(shelf: &S, db: &Connection, rights: &Rights, file: &File) -> Result<Found<S>> {
    let mut definition: S::Definition = file.definition()?;
    let found = saved::named(db, rights, S::Definition::KIND, definition.name())?;
    let before = found.map(|found| shelf.load(db, rights, found.id, None)).transpose()?;
    // Whoever changes nothing need not be allowed to.
    if before.as_ref().is_none_or(|before| before.definition != definition) {
        shelf.check(rights, before.as_ref(), &mut definition)?;
    }
    Ok((definition, before))
}

fn store<S: Shelf>(
    shelf: &S,
    db: &Connection,
    rights: &Rights,
    (definition, before): Found<S>,
) -> Result<Stored> {
    match before {
        Some(before) if before.definition == definition => {
            Ok(Stored { summary: before.summary, is_new: false, is_changed: false })
        }
        before => {
            let saved = shelf.store(
                db,
                rights,
                before.as_ref().map(|before| before.id),
                Draft { definition, revision: None },
            )?;
            Ok(Stored { summary: saved.summary, is_new: before.is_none(), is_changed: true })
        }
    }
}

/// A kind that has no drafts, and the means to find what is wrong with one.
pub struct Plain<S: Shelf>(pub Arc<S>, pub fn(&S, &Actor, &Saved<S::Definition>) -> Option<Error>);

impl<S: Shelf + Send + Sync> Kept for Plain<S> {
    fn kind(&self) -> Kind {
        S::Definition::KIND
    }

    fn put(&self, db: &Connection, rights: &Rights, file: &File, _: bool) -> Result<Stored> {
        store(&*self.0, db, rights, read(&*self.0, db, rights, file)?)
    }

    fn finish(&self, actor: &Actor, summary: &SavedSummary, _: bool) -> Result<Vec<Error>> {
        Ok(self.1(&self.0, actor, &self.0.get(actor, summary.id, None)?).into_iter().collect())
    }

    fn written(&self, db: &Connection, rights: &Rights, summary: SavedSummary) -> Result<(Value, bool)> {
        Ok((serde_json::to_value(self.0.read_for(db, rights, summary, None)?.definition)?, false))
    }
}

/// A file holds a workflow's published revision, and leaves alone a draft that someone has begun from it.
struct Publishing(Arc<Workflows>, Arc<Dashboards>);

fn without_ids(mut workflow: Workflow) -> Workflow {
    workflow.queries.iter_mut().for_each(|query| query.id = None);
    workflow
}

impl Kept for Publishing {
    fn kind(&self) -> Kind {
        Kind::Workflow
    }

    fn put(&self, db: &Connection, rights: &Rights, file: &File, is_draft: bool) -> Result<Stored> {
        let (workflow, before) = read(&*self.0, db, rights, file)?;
        if is_draft {
            return store(&*self.0, db, rights, (workflow, before));
        }
        if let Some(before) = before.as_ref().filter(|before| before.published.is_some())
            && without_ids(self.0.published_for(db, rights, before.summary.clone())?.definition)
                == without_ids(workflow.clone())
        {
            return Ok(Stored { summary: before.summary.clone(), is_new: false, is_changed: false });
        }
        self.0.require_references(&rights.actor, &workflow)?;
        store(&*self.0, db, rights, (workflow, before)).map(|stored| Stored { is_changed: true, ..stored })
    }

    fn finish(&self, actor: &Actor, summary: &SavedSummary, is_draft: bool) -> Result<Vec<Error>> {
        if is_draft {
            return Ok(Vec::new());
        }
        let (_, reports) = self.1.publish(
            actor,
            summary.id,
            summary.revision,
            "Applied from a file",
            false,
            &Arc::default(),
        )?;
        Ok(reports
            .into_iter()
            .filter_map(|report| Some(Error::from(report.error?).context(report.name)))
            .collect())
    }

    fn written(&self, db: &Connection, rights: &Rights, summary: SavedSummary) -> Result<(Value, bool)> {
        let (is_draft, object) = (summary.published.is_none(), summary.reference());
        let mut workflow = if is_draft {
            self.0.read_for(db, rights, summary, None)?.definition
        } else {
            self.0.published_for(db, rights, summary)?.definition
        };
        for name in workflow.queries.iter_mut().filter_map(|query| query.save_as.as_mut()) {
            // Its table may have been renamed since.
            let table = crate::datasets::Maker { object, output: name.clone() }.table(db)?;
            if let Some(table) =
                table.map(|name| saved::named(db, rights, Kind::Table, &name)).transpose()?.flatten()
            {
                *name = table.name;
            }
        }
        Ok((serde_json::to_value(without_ids(workflow))?, is_draft))
    }
}

/// Each may refer to those before it.
pub fn in_order(
    flows: &Arc<Flows>,
    workflows: &Arc<Workflows>,
    metrics: &Arc<Metrics>,
    dashboards: &Arc<Dashboards>,
    assistant: &Arc<Assistant>,
) -> Vec<Box<dyn Kept>> {
    vec![
        Box::new(Plain(flows.clone(), Flows::review)),
        Box::new(Publishing(workflows.clone(), dashboards.clone())),
        Box::new(Plain(metrics.clone(), |metrics, actor, set| metrics.review(actor, &set.definition).err())),
        Box::new(Plain(dashboards.clone(), Dashboards::review)),
        Box::new(Plain(assistant.clone(), Assistant::review)),
    ]
}
