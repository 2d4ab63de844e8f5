//! The id behind each name in a definition. A name is kept as it was typed while it still means that object.

use std::collections::BTreeMap;

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::Visit;
use crate::access::{Kind, NamedObject, ObjectRef, Rights};
use crate::error::Result;
use crate::state::Sql;

/// By kind and name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pins(BTreeMap<String, ObjectRef>);

/// The one readable object that a name means. `NAME#ID` picks one of several.
pub fn named(db: &Connection, rights: &Rights, kind: Kind, name: &str) -> Result<Option<NamedObject>> {
    if kind == Kind::Table {
        return crate::catalog::table_named(db, rights, &name.trim().to_ascii_lowercase());
    }
    let sql = "SELECT kind, id, name, owner_id FROM objects WHERE kind = ?1
               AND (name = ?2 COLLATE NOCASE OR name || '#' || id = ?2 COLLATE NOCASE)";
    let mut found = db.all(sql, params![kind, name.trim()], NamedObject::from_row)?;
    found.retain(|object| rights.on(object).is_some());
    Ok(found.pop().filter(|_| found.is_empty()))
}

/// The name, and a table's version with its `@`.
fn split(kind: Kind, name: &str) -> (&str, &str) {
    name.split_at(name.rfind('@').filter(|_| kind == Kind::Table).unwrap_or(name.len()))
}

fn key(kind: Kind, name: &str) -> String {
    format!("{kind} {}", name.trim().to_ascii_lowercase())
}

impl Pins {
    fn collect(
        walk: impl FnOnce(Visit),
        mut pin: impl FnMut(Kind, &mut String) -> Result<Option<ObjectRef>>,
    ) -> Result<Self> {
        let mut pins = Ok(Self::default());
        walk(&mut |kind, full| {
            let Ok(Self(found)) = &mut pins else { return };
            let (name, version) = split(kind, full);
            let mut spelled = name.to_owned();
            match pin(kind, &mut spelled) {
                Ok(object) => found.extend(object.map(|object| (key(kind, &spelled), object))),
                Err(error) => pins = Err(error),
            }
            *full = spelled + version;
        });
        pins
    }

    /// A name that the author cannot see keeps the object that it had before.
    pub fn find(
        db: &Connection,
        rights: &Rights,
        before: Option<&Self>,
        walk: impl FnOnce(Visit),
    ) -> Result<Self> {
        Self::collect(walk, |kind, name| {
            Ok(named(db, rights, kind, name)?
                .map(|object| object.reference())
                .or_else(|| before?.get(kind, name)))
        })
    }

    /// Rewrites each name that has come to mean another object or none. A deleted object's name is left to
    /// mean whatever takes its place.
    pub fn respell(&self, db: &Connection, reader: &Rights, walk: impl FnOnce(Visit)) -> Result<Self> {
        Self::collect(walk, |kind, name| {
            let Some(object) = self.get(kind, name).map(|object| object.find(db)).transpose()?.flatten()
            else {
                return Ok(None);
            };
            let meaning = |name: &str| named(db, reader, kind, name).map(|found| found.map(|found| found.id));
            match (meaning(name)?, reader.on(&object)) {
                (Some(id), _) if id == object.id => {}
                // Its present name is not theirs to learn, and the old one must mean no other object.
                (None, None) => {}
                (Some(_), None) => *name = format!("{name}#{}", object.id),
                _ if meaning(&object.name)? == Some(object.id) => name.clone_from(&object.name),
                _ => *name = format!("{}#{}", object.name, object.id),
            }
            Ok(Some(object.reference()))
        })
    }

    pub fn get(&self, kind: Kind, name: &str) -> Option<ObjectRef> {
        self.0.get(&key(kind, split(kind, name).0)).copied()
    }

    pub fn objects(&self) -> Vec<ObjectRef> {
        self.0.values().copied().collect()
    }
}
