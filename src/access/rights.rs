//! What one actor may do with each object. Rights are read afresh for every call and every run, so a
//! revocation takes effect at once. Everything is private to its owner and the admins until it is shared.

use std::collections::{HashMap, HashSet};

use ring::digest::{SHA256, digest};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Kind, NamedObject, ObjectRef, Policy};
use crate::actor::{Actor, Role};
use crate::error::{Code, Error, Result};
use crate::state::{Sql, State, json, stored_by_name};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = AccessLevel)]
pub enum Level {
    Read,
    Edit,
    /// Also share, move and delete. It comes from ownership or the admin role, never from a grant.
    Own,
}
stored_by_name!(Level);

/// One source of a right.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = AccessReason)]
pub struct Reason {
    pub level: Level,
    /// Null where the right comes from ownership or the admin role.
    #[schema(required)]
    pub grant_id: Option<i64>,
    /// The group that the grant is for.
    #[schema(required)]
    pub group: Option<String>,
    /// The folder that the right is inherited from.
    #[schema(required)]
    pub folder: Option<String>,
    pub admin: bool,
    #[schema(required)]
    pub policy: Option<Policy>,
}

impl Reason {
    const OWNER: Self =
        Self { level: Level::Own, grant_id: None, group: None, folder: None, admin: false, policy: None };
}

/// An actor's right to an object, from all of its sources.
#[derive(Clone, Debug)]
pub struct Standing {
    pub level: Level,
    /// Empty when the actor may read all of it.
    pub policies: Vec<Policy>,
}

pub struct Rights {
    pub actor: Actor,
    direct: HashMap<ObjectRef, Vec<Reason>>,
    /// By the folder's name.
    inherited: HashMap<String, Vec<Reason>>,
    /// Where it is set, no table outside it can be read, whatever the grants say.
    pub only_tables: Option<HashSet<i64>>,
}

impl Rights {
    pub fn load(db: &Connection, actor: &Actor) -> Result<Self> {
        // A run can outlast the role or the account that started it.
        let current = "SELECT 1 FROM users WHERE id = ? AND role = ? AND disabled_at IS NULL";
        if let Some(user) = actor.user()
            && !db.exists(current, rusqlite::params![user.id, user.role])?
        {
            return Err(Error::new(
                Code::Forbidden,
                format!("{} has been disabled or given another role.", user.name),
            ));
        }
        let mut rights = Self {
            actor: actor.clone(),
            direct: HashMap::new(),
            inherited: HashMap::new(),
            only_tables: None,
        };
        let Some(user) = actor.id().filter(|_| !actor.is_admin()) else { return Ok(rights) };
        let sql = "SELECT kind, object_id, level, held.id, groups.name, folders.name, policy FROM (
                       SELECT * FROM grants WHERE user_id = ?1
                       UNION ALL SELECT grants.* FROM members JOIN grants USING (group_id) WHERE members.user_id = ?1
                   ) AS held LEFT JOIN groups ON groups.id = group_id
                   LEFT JOIN folders ON kind = 'folder' AND folders.id = object_id
                   UNION ALL SELECT 'folder', id, 'own', NULL, NULL, name, NULL FROM folders WHERE owner_id = ?1";
        let held = db.all(sql, [user], |row| {
            let (level, grant_id, group, folder) = (row.get(2)?, row.get(3)?, row.get(4)?, row.get(5)?);
            let object = ObjectRef { kind: row.get(0)?, id: row.get(1)? };
            Ok((object, Reason { level, grant_id, group, folder, admin: false, policy: json(row, 6)? }))
        })?;
        for (object, reason) in held {
            if let Some(folder) = &reason.folder {
                rights.inherited.entry(folder.clone()).or_default().push(reason.clone());
            }
            if reason.grant_id.is_some() {
                rights.direct.entry(object).or_default().push(Reason { folder: None, ..reason });
            }
        }
        Ok(rights)
    }

    /// Why the actor may read an object. Empty if they may not.
    pub fn reasons(&self, object: &NamedObject) -> Vec<Reason> {
        let admin = self.actor.is_admin().then_some(Reason { admin: true, ..Reason::OWNER });
        let owner =
            (object.owner_id.is_some() && object.owner_id == self.actor.id()).then_some(Reason::OWNER);
        let granted = self
            .direct
            .get(&object.reference())
            .into_iter()
            .chain(object.folders().filter_map(|name| self.inherited.get(name)));
        owner.into_iter().chain(admin).chain(granted.flatten().cloned()).collect()
    }

    pub fn on(&self, object: &NamedObject) -> Option<Standing> {
        if object.kind == Kind::Table
            && self.only_tables.as_ref().is_some_and(|only| !only.contains(&object.id))
        {
            return None;
        }
        let reasons = self.reasons(object);
        let level = reasons.iter().map(|reason| reason.level).max()?;
        // A viewer changes nothing, whatever they own or were granted, except their own saved queries.
        let is_own_query = object.kind == Kind::Query && level == Level::Own;
        let level = if self.actor.role() == Role::Viewer && !is_own_query { Level::Read } else { level };
        // One reason without a policy lifts them all.
        let policies =
            reasons.into_iter().map(|reason| reason.policy).collect::<Option<_>>().unwrap_or_default();
        Some(Standing { level, policies })
    }

    /// An object that the actor may not read looks exactly like one that does not exist.
    pub fn require(&self, db: &Connection, object: ObjectRef, level: Level) -> Result<NamedObject> {
        let found = object.find(db)?.and_then(|found| Some((self.on(&found)?, found)));
        let (standing, found) = found.ok_or_else(|| object.missing())?;
        standing.require(level, &found.name).map(|()| found)
    }

    /// Equal for actors who may read exactly the same rows.
    pub fn key(&self, db: &Connection) -> Result<String> {
        let Some(user) = self.actor.id().filter(|_| !self.actor.is_admin()) else { return Ok("all".into()) };
        let held: Vec<_> = self
            .direct
            .iter()
            .filter(|(object, _)| object.kind.is_filed())
            .flat_map(|(_, reasons)| reasons)
            .collect();
        let owns =
            "SELECT 1 FROM tables WHERE owner_id = ?1 UNION ALL SELECT 1 FROM folders WHERE owner_id = ?1";
        let personal = held.iter().any(|reason| reason.policy.as_ref().is_some_and(Policy::is_personal))
            || db.exists(owns, [user])?;
        let mut grants: Vec<_> = held.iter().map(|reason| reason.grant_id).collect();
        grants.sort_unstable();
        Ok(hex::encode(digest(&SHA256, format!("{:?} {grants:?}", personal.then_some(user)).as_bytes())))
    }
}

/// Transactions that begin by reading the actor's rights, so that check and work see one state.
impl State {
    pub fn read_as<T>(
        &self,
        actor: &Actor,
        work: impl FnOnce(&Connection, &Rights) -> Result<T>,
    ) -> Result<T> {
        self.read(|db| work(db, &Rights::load(db, actor)?))
    }

    pub fn write_as<T>(
        &self,
        actor: &Actor,
        work: impl FnOnce(&Connection, &Rights) -> Result<T>,
    ) -> Result<T> {
        self.write(|db| work(db, &Rights::load(db, actor)?))
    }
}

impl Standing {
    pub fn require(&self, level: Level, name: &str) -> Result<()> {
        match level {
            _ if self.level >= level => Ok(()),
            Level::Own => {
                Err(Error::new(Code::Forbidden, format!("Only the owner of {name} or an admin can do that.")))
            }
            _ => Err(Error::new(Code::Forbidden, format!("You can read {name}, but not change it."))),
        }
    }

    pub fn is_restricted(&self) -> bool {
        !self.policies.is_empty()
    }
}
