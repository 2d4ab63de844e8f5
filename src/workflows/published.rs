//! The revision of a workflow that dashboards, schedules and programs get.

use rusqlite::Connection;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Report, Workflow, Workflows};
use crate::access::{Kind, Rights};
use crate::actor::Actor;
use crate::error::{Code, Error, Result};
use crate::saved::{SavedSummary, Shelf};
use crate::state::{Sql, Timestamp, json};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Publication {
    pub number: u32,
    /// The saved revision that it put in force.
    pub revision: u32,
    #[schema(required)]
    pub author: Option<String>,
    pub created_at: Timestamp,
    pub note: String,
    #[serde(skip)]
    author_id: Option<i64>,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = PublishedWorkflow)]
pub struct Published {
    pub publication: Publication,
    pub definition: Workflow,
    /// From when it was published.
    pub reports: Vec<Report>,
    /// Who answers for it.
    #[serde(skip)]
    pub author: Option<i64>,
}

/// Newest first.
pub fn publications(db: &Connection, id: i64, most: u32) -> Result<Vec<Publication>> {
    let sql = "SELECT number, revision, name, publications.created_at, note, author_id FROM publications
               LEFT JOIN users ON users.id = author_id WHERE saved_id = ? ORDER BY number DESC LIMIT ?";
    db.all(sql, [id, most.into()], |row| {
        let (number, revision, author, created_at, note, author_id) = row.try_into()?;
        Ok(Publication { number, revision, author, created_at, note, author_id })
    })
}

impl Workflows {
    pub fn publications(&self, actor: &Actor, id: i64) -> Result<Vec<Publication>> {
        self.state().read_as(actor, |db, rights| {
            SavedSummary::load(db, rights, Kind::Workflow.id(id)).and_then(|_| publications(db, id, 1_000))
        })
    }

    pub fn published(&self, actor: &Actor, id: i64) -> Result<Published> {
        self.state().read_as(actor, |db, rights| {
            self.shown_to(db, rights, SavedSummary::load(db, rights, Kind::Workflow.id(id))?)
        })
    }

    /// Its reports were made with the publisher's rights, and a pivot's columns are values.
    pub fn shown_to(&self, db: &Connection, rights: &Rights, summary: SavedSummary) -> Result<Published> {
        let (is_owner, mut published) =
            (summary.access == crate::access::Level::Own, self.published_for(db, rights, summary)?);
        let tables =
            published.reports.iter().flat_map(|report| &report.tables).map(|name| (Kind::Table, name));
        let connections = published
            .definition
            .queries
            .iter()
            .filter_map(|query| Some((Kind::Connection, query.connection.as_ref()?)));
        let mut sees_all = true;
        for (kind, name) in tables.chain(connections) {
            let object = crate::saved::named(db, rights, kind, name)?
                .filter(|object| object.name.eq_ignore_ascii_case(name));
            sees_all &= object
                .and_then(|object| rights.on(&object))
                .is_some_and(|standing| !standing.is_restricted());
        }
        for report in &mut published.reports {
            report.error.take_if(|_| !is_owner);
            if !is_owner && !sees_all {
                (report.columns, report.tables) = (None, Vec::new());
            }
        }
        Ok(published)
    }

    /// With its names as `reader` must spell them, whether or not it is shared with them.
    pub fn published_for(
        &self,
        db: &Connection,
        reader: &Rights,
        summary: SavedSummary,
    ) -> Result<Published> {
        let publication = publications(db, summary.id, 1)?.pop().ok_or_else(|| {
            Error::new(Code::Conflict, format!("{} has not been published yet.", summary.name))
                .with_hint("Publish it first.")
        })?;
        let sql = "SELECT reports FROM publications WHERE saved_id = ? AND number = ?";
        let reports =
            db.find(sql, [summary.id, publication.number.into()], |row| json(row, 0))?.unwrap_or_default();
        let author = summary.answerable_for((publication.author_id, publication.created_at));
        let definition = self.read_for(db, reader, summary, Some(publication.revision))?.definition;
        Ok(Published { publication, definition, reports, author })
    }
}
