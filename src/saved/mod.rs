//! Saved work: named definitions with an owner and numbered revisions. A feature implements `Shelf`, and
//! gets saving, conflicts, search, sharing, lineage and names that survive a rename.

mod pins;
mod records;
mod values;

use std::collections::HashSet;

use rusqlite::{Connection, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use pins::{Pins, named};
pub use records::{Library, Revision, SavedSummary};
pub use values::{Scalar, is_default, plain_name};

use crate::access::{Kind, Level, Mandate, ObjectRef, Rights};
use crate::actor::Actor;
use crate::audit;
use crate::error::{Code, Error, Result, bounded};
use crate::state::{Json, Sql, State, Timestamp, json};

const MAX_DEFINITION: usize = 2 << 20;
const REVISIONS_KEPT: u32 = 200;

pub trait Definition: Clone + PartialEq + Serialize + DeserializeOwned {
    const KIND: Kind;

    fn name(&mut self) -> &mut String;
    fn description(&self) -> &str;

    fn folder(&self) -> &str {
        ""
    }

    /// What else a search finds it by.
    fn keywords(&self) -> Vec<&str> {
        Vec::new()
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Saved<D> {
    #[serde(flatten)]
    pub summary: SavedSummary,
    /// With today's names for whatever has been renamed.
    pub definition: D,
    /// Who saved this revision, and when.
    #[serde(skip)]
    pub written: (Option<i64>, Timestamp),
    #[serde(skip)]
    pub pins: Pins,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Draft<D> {
    pub definition: D,
    /// For a change: the revision that was edited. If it is no longer the latest, nothing is saved.
    pub revision: Option<u32>,
}

impl<D> std::ops::Deref for Saved<D> {
    type Target = SavedSummary;

    fn deref(&self) -> &SavedSummary {
        &self.summary
    }
}

impl<D> Saved<D> {
    pub fn author(&self) -> Option<i64> {
        self.answerable_for(self.written)
    }

    /// For running it with its owner's rights.
    pub fn mandate(&self, db: &Connection) -> Result<Mandate> {
        Ok(Mandate::lent_by(self.object().owner(db)?).involving(self.author()))
    }
}

pub type Visit<'a> = &'a mut dyn FnMut(Kind, &mut String);

pub trait Shelf {
    type Definition: Definition;

    fn state(&self) -> &State;

    /// Visits the name of each object that a definition reads. The visitor may change it.
    fn each_name(&self, definition: &mut Self::Definition, visit: Visit);

    /// Puts a definition in its one spelling, and refuses one that could never work.
    fn check(
        &self,
        rights: &Rights,
        before: Option<&Saved<Self::Definition>>,
        definition: &mut Self::Definition,
    ) -> Result<()>;

    /// Runs in the transaction that has just stored a revision. An error undoes it.
    fn stored(&self, _: &Connection, _: &Rights, _: &Saved<Self::Definition>) -> Result<()> {
        Ok(())
    }

    /// Every name in it that could be a column's, where that is known.
    fn column_names(&self, _: &Self::Definition) -> Option<HashSet<String>> {
        None
    }

    fn get(&self, actor: &Actor, id: i64, revision: Option<u32>) -> Result<Saved<Self::Definition>> {
        self.state().read_as(actor, |db, rights| self.load(db, rights, id, revision))
    }

    fn load(
        &self,
        db: &Connection,
        rights: &Rights,
        id: i64,
        revision: Option<u32>,
    ) -> Result<Saved<Self::Definition>> {
        let summary = SavedSummary::load(db, rights, Self::Definition::KIND.id(id))?;
        self.read_for(db, rights, summary, revision)
    }

    /// With its names as `reader` must spell them, whether or not it is shared with them.
    fn read_for(
        &self,
        db: &Connection,
        reader: &Rights,
        mut summary: SavedSummary,
        revision: Option<u32>,
    ) -> Result<Saved<Self::Definition>> {
        let number = revision.unwrap_or(summary.revision);
        let sql =
            "SELECT definition, pins, author_id, created_at FROM revisions WHERE saved_id = ? AND number = ?";
        let found = db.find(sql, params![summary.id, number], |row| {
            Ok((json::<Self::Definition>(row, 0)?, json::<Pins>(row, 1)?, (row.get(2)?, row.get(3)?)))
        })?;
        let (mut definition, pins, written) =
            found.ok_or_else(|| Error::not_found(format!("Revision {number} of {}", summary.name)))?;
        let pins = pins.respell(db, reader, |visit| self.each_name(&mut definition, visit))?;
        definition.name().clone_from(&summary.name);
        summary.revision = number;
        Ok(Saved { summary, definition, written, pins })
    }

    /// Adds one, or with `id` changes one.
    fn save(
        &self,
        actor: &Actor,
        id: Option<i64>,
        draft: Draft<Self::Definition>,
    ) -> Result<Saved<Self::Definition>> {
        self.state().write_as(actor, |db, rights| self.store(db, rights, id, draft))
    }

    fn store(
        &self,
        db: &Connection,
        rights: &Rights,
        id: Option<i64>,
        draft: Draft<Self::Definition>,
    ) -> Result<Saved<Self::Definition>> {
        let (kind, actor, Draft { mut definition, revision }) =
            (Self::Definition::KIND, &rights.actor, draft);
        actor.require_writer()?;
        id.map(|id| rights.require(db, kind.id(id), Level::Edit)).transpose()?;
        let before = id.map(|id| self.load(db, rights, id, None)).transpose()?;
        if before.as_ref().zip(revision).is_some_and(|(before, edited)| before.revision != edited) {
            return Err(Error::new(
                Code::Conflict,
                format!("Someone has saved this {kind} since you opened it."),
            )
            .with_hint("Save yours under another name, or open theirs."));
        }
        if serde_json::to_vec(&definition)?.len() > MAX_DEFINITION {
            return Err(Error::new(Code::LimitExceeded, "A definition has at most 2 MiB."));
        }
        *definition.name() = bounded("name", definition.name(), 1..=200)?.to_owned();
        bounded("description", definition.description(), 0..=10_000)?;
        bounded("folder", definition.folder(), 0..=200)?;
        self.check(rights, before.as_ref(), &mut definition)?;
        let name = definition.name().clone();
        // `tarn run` takes the name of either.
        let sql = "SELECT 1 FROM saved WHERE name = ?1 AND id IS NOT ?2
                   AND (kind = ?3 OR (kind IN ('flow', 'workflow') AND ?3 IN ('flow', 'workflow')))";
        if db.exists(sql, params![name, id, kind])? {
            return Err(Error::new(Code::Conflict, format!("The name {name} is taken."))
                .with_hint("Choose another name."));
        }

        let known = before.as_ref().map(|before| &before.pins);
        let pins = Pins::find(db, rights, known, |visit| self.each_name(&mut definition.clone(), visit))?;
        let is_same = |before: &&Saved<_>| {
            before.definition == definition && before.pins == pins && before.written.0 == actor.id()
        };
        let id = match before.as_ref().filter(is_same) {
            Some(before) => before.id,
            None => {
                let sql = "INSERT INTO saved (id, kind, name, description, folder, keywords, owner_id, revision, updated_at)
                           VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, 1, ?8) ON CONFLICT (id) DO UPDATE
                           SET name = ?3, description = ?4, folder = ?5, keywords = ?6, updated_at = ?8, revision = revision + 1
                           RETURNING id";
                let (keywords, now) = (definition.keywords().join(" "), Timestamp::now());
                let id = db.value(
                    sql,
                    params![
                        id,
                        kind,
                        name,
                        definition.description(),
                        definition.folder(),
                        keywords,
                        actor.id(),
                        now
                    ],
                )?;
                let number = before.as_ref().map_or(1, |before| before.revision + 1);
                db.run(
                    "INSERT INTO revisions VALUES (?, ?, ?, ?, ?, ?)",
                    params![id, number, actor.id(), now, Json(&definition), Json(&pins)],
                )?;
                let sql = "DELETE FROM revisions WHERE saved_id = ?1 AND number <= ?2
                           AND number NOT IN (SELECT revision FROM publications WHERE saved_id = ?1)";
                db.run(sql, params![id, number.saturating_sub(REVISIONS_KEPT)])?;
                audit::record(db, actor, &format!("{kind}.save"), &name, format!("revision {number}"))?;
                id
            }
        };
        let saved = self.load(db, rights, id, None)?;
        self.record_lineage(db, rights, id)?;
        self.stored(db, rights, &saved).map(|()| saved)
    }

    /// From its latest revision and its published one. A name that meant nothing when it was saved may by now.
    fn record_lineage(&self, db: &Connection, rights: &Rights, id: i64) -> Result<()> {
        let mut inputs = crate::catalog::Inputs::new();
        let published = db.find(
            "SELECT revision FROM publications WHERE saved_id = ? ORDER BY number DESC",
            [id],
            |row| row.get(0),
        )?;
        for revision in std::iter::once(None).chain(published.map(Some)) {
            let Saved { mut definition, pins, .. } = self.load(db, rights, id, revision)?;
            let named = self.column_names(&definition);
            for object in
                Pins::find(db, rights, Some(&pins), |visit| self.each_name(&mut definition, visit))?.objects()
            {
                let read =
                    named.as_ref().map(|named| columns_among(db, object, named)).transpose()?.flatten();
                let known = inputs.entry(object).or_insert(Some(Vec::new()));
                *known = known.take().zip(read).map(|(known, read)| {
                    known.iter().filter(|name| !read.contains(name)).chain(&read).cloned().collect()
                });
            }
        }
        crate::lineage::record(db, Self::Definition::KIND.id(id), &inputs)
    }
}

fn columns_among(db: &Connection, object: ObjectRef, named: &HashSet<String>) -> Result<Option<Vec<String>>> {
    let sql = "SELECT value ->> 'name' FROM tables JOIN versions ON table_id = tables.id AND number = version, json_each(columns)
               WHERE tables.id = ?";
    let columns = || {
        Ok(db.column::<String>(sql, [object.id])?.into_iter().filter(|name| named.contains(name)).collect())
    };
    (object.kind == Kind::Table).then(columns).transpose()
}
