//! Whose rights saved work runs with. Where those are its owner's, everyone else who wrote or started it
//! must have them too, so that the right to edit a definition never becomes a right to its owner's data.

use rusqlite::Connection;

use super::{Level, ObjectRef, Rights};
use crate::actor::Actor;
use crate::error::{Code, Error, Result};
use crate::state::Sql;

#[derive(Clone, Debug)]
pub struct Mandate {
    pub actor: Actor,
    /// None where the actor is the one who gets the result.
    others: Option<Vec<i64>>,
}

impl Mandate {
    pub fn own(actor: &Actor) -> Self {
        Self { actor: actor.clone(), others: None }
    }

    pub fn lent_by(owner: Actor) -> Self {
        Self { actor: owner, others: Some(Vec::new()) }
    }

    pub fn is_lent(&self) -> bool {
        self.others.is_some()
    }

    #[must_use]
    pub fn involving(mut self, user: Option<i64>) -> Self {
        if let Some(others) = &mut self.others {
            others.extend(user.filter(|user| Some(*user) != self.actor.id() && !others.contains(user)));
        }
        self
    }

    /// Checks the others. The actor's own right is checked where the object is used.
    pub fn require(&self, db: &Connection, object: ObjectRef, level: Level) -> Result<()> {
        for id in self.others.iter().flatten() {
            let found = object.find(db)?.ok_or_else(|| object.missing())?;
            let user =
                db.find("SELECT id, name, role FROM users WHERE id = ?", [id], super::users::user_from)?;
            let user = user.ok_or_else(|| Error::not_found(format!("User {id}")))?;
            let standing =
                Rights::load(db, &Actor::User(user.clone())).ok().and_then(|rights| rights.on(&found));
            if standing.is_none_or(|standing| standing.level < level || standing.is_restricted()) {
                let message = format!(
                    "It runs with its owner's rights, but {}, who changed or started it, lacks the full right to a {} that it uses.",
                    user.name, object.kind
                );
                return Err(Error::new(Code::Forbidden, message)
                    .with_hint("Its owner can check it, and save or run it."));
            }
        }
        Ok(())
    }
}
