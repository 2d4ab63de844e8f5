//! Listing, finding and deleting saved work of any kind.

use rusqlite::{Connection, params};
use serde::Serialize;
use utoipa::ToSchema;

use crate::access::{Kind, Level, NamedObject, ObjectRef, Rights};
use crate::actor::Actor;
use crate::error::{Error, Result};
use crate::state::{Sql, State, Timestamp};
use crate::{audit, lineage};

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct SavedSummary {
    pub kind: Kind,
    pub id: i64,
    pub name: String,
    pub description: String,
    pub folder: String,
    #[schema(required)]
    pub owner: Option<String>,
    pub access: Level,
    pub revision: u32,
    /// The number of a workflow's publication that is in force.
    #[schema(required)]
    pub published: Option<u32>,
    pub updated_at: Timestamp,
    /// The table that a flow makes, or that metrics are defined on.
    #[schema(required)]
    pub table_id: Option<i64>,
    #[serde(skip)]
    pub owner_id: Option<i64>,
    #[serde(skip)]
    adopted_at: Timestamp,
    #[serde(skip)]
    keywords: String,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Revision {
    pub number: u32,
    #[schema(required)]
    pub author: Option<String>,
    pub created_at: Timestamp,
}

fn summaries(
    db: &Connection,
    rights: &Rights,
    condition: &str,
    params: impl rusqlite::Params,
) -> Result<Vec<SavedSummary>> {
    let sql = format!(
        "SELECT kind, saved.id, saved.name, owner_id, description, folder, users.name, revision, updated_at, adopted_at, keywords,
             (SELECT max(number) FROM publications WHERE saved_id = saved.id),
             (SELECT id FROM tables WHERE deleted_at IS NULL AND id IN (
                  SELECT to_id FROM lineage WHERE from_kind = 'flow' AND from_id = saved.id AND to_kind = 'table'
                  UNION SELECT from_id FROM lineage WHERE to_kind = 'metrics' AND to_id = saved.id AND from_kind = 'table'))
         FROM saved LEFT JOIN users ON users.id = owner_id WHERE {condition} ORDER BY saved.name"
    );
    let rows = db.all(&sql, params, |row| {
        let object = NamedObject::from_row(row)?;
        let Some(standing) = rights.on(&object) else { return Ok(None) };
        Ok(Some(SavedSummary {
            kind: object.kind,
            id: object.id,
            name: object.name,
            owner_id: object.owner_id,
            access: standing.level,
            description: row.get(4)?,
            folder: row.get(5)?,
            owner: row.get(6)?,
            revision: row.get(7)?,
            updated_at: row.get(8)?,
            adopted_at: row.get(9)?,
            keywords: row.get(10)?,
            published: row.get(11)?,
            table_id: row.get(12)?,
        }))
    })?;
    Ok(rows.into_iter().flatten().collect())
}

impl SavedSummary {
    pub fn load(db: &Connection, rights: &Rights, object: ObjectRef) -> Result<Self> {
        summaries(db, rights, "kind = ? AND saved.id = ?", params![object.kind, object.id])?
            .pop()
            .ok_or_else(|| object.missing())
    }

    pub fn all(db: &Connection, rights: &Rights, kind: Option<Kind>) -> Result<Vec<Self>> {
        summaries(db, rights, "kind = coalesce(?, kind)", [kind])
    }

    fn of_any_kind(db: &Connection, rights: &Rights, id: i64) -> Result<Self> {
        summaries(db, rights, "saved.id = ?", [id])?
            .pop()
            .ok_or_else(|| Error::not_found(format!("The saved work with id {id}")))
    }

    pub fn object(&self) -> NamedObject {
        NamedObject { kind: self.kind, id: self.id, name: self.name.clone(), owner_id: self.owner_id }
    }

    pub fn reference(&self) -> ObjectRef {
        self.kind.id(self.id)
    }

    /// Who answers for what this author wrote at this time.
    pub fn answerable_for(&self, (author, at): (Option<i64>, Timestamp)) -> Option<i64> {
        if at < self.adopted_at { self.owner_id } else { author }
    }
}

pub struct Library {
    pub state: State,
}

impl Library {
    /// Each word of `text` must occur in the name, the description, the folder or the names inside.
    pub fn search(&self, actor: &Actor, kind: Option<Kind>, text: &str) -> Result<Vec<SavedSummary>> {
        let text = text.to_lowercase();
        let has_all = |within: String| text.split_whitespace().take(12).all(|word| within.contains(word));
        let mut found = self.state.read_as(actor, |db, rights| SavedSummary::all(db, rights, kind))?;
        found.retain(|it| {
            has_all(format!("{} {} {} {}", it.name, it.description, it.folder, it.keywords).to_lowercase())
        });
        found.sort_by_cached_key(|it| !has_all(it.name.to_lowercase()));
        Ok(found)
    }

    pub fn get(&self, actor: &Actor, id: i64) -> Result<SavedSummary> {
        self.state.read_as(actor, |db, rights| SavedSummary::of_any_kind(db, rights, id))
    }

    /// Of the first of these kinds that has the name.
    pub fn named(&self, actor: &Actor, kinds: &[Kind], name: &str) -> Result<ObjectRef> {
        self.state.read_as(actor, |db, rights| {
            let found = kinds
                .iter()
                .find_map(|kind| super::named(db, rights, *kind, name).transpose())
                .transpose()?;
            let kinds: Vec<_> = kinds.iter().map(Kind::to_string).collect();
            found
                .map(|object| object.reference())
                .ok_or_else(|| Error::not_found(format!("The {} {name}", kinds.join(" or "))))
        })
    }

    /// Newest first.
    pub fn revisions(&self, actor: &Actor, id: i64) -> Result<Vec<Revision>> {
        let sql =
            "SELECT number, name, revisions.created_at FROM revisions LEFT JOIN users ON users.id = author_id
                   WHERE saved_id = ? ORDER BY number DESC";
        self.state.read_as(actor, |db, rights| {
            SavedSummary::of_any_kind(db, rights, id)?;
            db.all(sql, [id], |row| {
                Ok(Revision { number: row.get(0)?, author: row.get(1)?, created_at: row.get(2)? })
            })
        })
    }

    /// The tables that it made stay. `force` confirms that whatever else reads it may break.
    pub fn delete(&self, actor: &Actor, id: i64, force: bool) -> Result<()> {
        self.state.write_as(actor, |db, rights| {
            let object =
                rights.require(db, SavedSummary::of_any_kind(db, rights, id)?.reference(), Level::Own)?;
            let mut dependents = lineage::dependents(db, rights, object.reference(), None)?;
            dependents.objects.retain(|dependent| dependent.kind != Kind::Table);
            if !force {
                dependents.refuse(&object.name, "Use --force to delete it anyway.")?;
            }
            db.run("DELETE FROM saved WHERE id = ?", [id])?;
            audit::record(db, actor, &format!("{}.delete", object.kind), object.name, "")
        })
    }
}
