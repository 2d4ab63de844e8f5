//! Making, listing and revoking grants, and explaining who can read what. Only an object's owner and the
//! admins can share it or see whom it is shared with.

mod filter;

use std::sync::Arc;

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::{
    Access, Kind, Level, NamedObject, ObjectRef, Policy, Principal, PrincipalKind, Reason, Rights,
};
use crate::actor::{Actor, User};
use crate::audit;
use crate::datasets::{Dataset, Datasets};
use crate::engine::Engine;
use crate::error::{Code, Error, Result, bounded};
use crate::ingest::snake_case;
use crate::progress::Progress;
use crate::state::{Json, Sql, State, Timestamp, json};

pub struct Sharing {
    pub state: State,
    pub access: Arc<Access>,
    pub engine: Arc<Engine>,
    pub datasets: Arc<Datasets>,
}

#[derive(Debug, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewGrant {
    pub kind: Kind,
    pub id: i64,
    /// A user's or a group's name. It replaces their earlier grant on this object.
    pub to: String,
    /// `read` or `edit`.
    pub level: Level,
    /// Only the rows that meet this SQL condition. For reading a table.
    pub filter: Option<String>,
    /// For reading a table.
    #[serde(default)]
    pub hidden: Vec<String>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Grant {
    pub id: i64,
    pub object: NamedObject,
    pub to: Principal,
    pub level: Level,
    #[schema(required)]
    pub policy: Option<Policy>,
    #[schema(required)]
    pub granted_by: Option<String>,
    pub created_at: Timestamp,
}

/// Someone who can read an object, and why.
#[derive(Debug, Serialize, ToSchema)]
pub struct Audience {
    pub user: User,
    pub level: Level,
    pub restricted: bool,
    pub reasons: Vec<Reason>,
}

impl std::fmt::Display for Grant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} for {}", self.level, self.to.name)?;
        let Some(Policy { filter, hidden, .. }) = &self.policy else { return Ok(()) };
        filter.iter().try_for_each(|filter| write!(f, ", where {filter}"))?;
        if hidden.is_empty() { Ok(()) } else { write!(f, ", hiding {}", hidden.join(", ")) }
    }
}

/// Those that the actor may manage.
fn grants_where(
    db: &Connection,
    rights: &Rights,
    condition: &str,
    params: impl rusqlite::Params,
) -> Result<Vec<Grant>> {
    let sql = format!(
        "SELECT grants.id, kind, object_id, iif(user_id IS NULL, 'group', 'user'), coalesce(user_id, group_id),
             coalesce(holder.name, groups.name), level, policy, giver.name, grants.created_at
         FROM grants LEFT JOIN users AS holder ON holder.id = user_id LEFT JOIN groups ON groups.id = group_id
         LEFT JOIN users AS giver ON giver.id = granted_by WHERE {condition}"
    );
    let rows = db.all(&sql, params, |row| {
        let object = NamedObject { kind: row.get(1)?, id: row.get(2)?, name: String::new(), owner_id: None };
        let to = Principal { kind: row.get(3)?, id: row.get(4)?, name: row.get(5)? };
        Ok(Grant {
            id: row.get(0)?,
            object,
            to,
            level: row.get(6)?,
            policy: json(row, 7)?,
            granted_by: row.get(8)?,
            created_at: row.get(9)?,
        })
    })?;
    let mut grants = Vec::new();
    for grant in rows {
        let object = grant
            .object
            .reference()
            .find(db)?
            .filter(|object| rights.on(object).is_some_and(|right| right.level == Level::Own));
        grants.extend(object.map(|object| Grant { object, ..grant }));
    }
    grants.sort_by(|a, b| (&a.object.name, &a.to.name).cmp(&(&b.object.name, &b.to.name)));
    Ok(grants)
}

impl Sharing {
    /// The grants on one object, or on all that the actor owns.
    pub fn grants(&self, actor: &Actor, object: Option<ObjectRef>) -> Result<Vec<Grant>> {
        self.state.read_as(actor, |db, rights| match object {
            Some(object) => {
                rights.require(db, object, Level::Own)?;
                grants_where(db, rights, "kind = ? AND object_id = ?", params![object.kind, object.id])
            }
            None => grants_where(db, rights, "true", []),
        })
    }

    pub fn grant(&self, actor: &Actor, request: &NewGrant, progress: &Arc<Progress>) -> Result<Grant> {
        let object = request.kind.id(request.id);
        self.state.read_as(actor, |db, rights| rights.require(db, object, Level::Own))?;
        actor.require_writer()?;
        if request.level == Level::Own {
            return Err(Error::invalid("A grant is to read or to edit.")
                .with_hint("To hand an object over, change its owner."));
        }
        if (request.kind, request.level) == (Kind::Connection, Level::Edit) {
            return Err(Error::invalid("A connection is shared to read. Only its owner can change it."));
        }
        let policy = self.policy(actor, request, progress)?.map(Json);
        self.state.write_as(actor, |db, rights| {
            rights.require(db, object, Level::Own)?;
            let to = Principal::named(db, &request.to)?;
            let (user, group) = (to.id_if(PrincipalKind::User), to.id_if(PrincipalKind::Group));
            let sql =
                "DELETE FROM grants WHERE kind = ? AND object_id = ? AND user_id IS ? AND group_id IS ?";
            db.run(sql, params![object.kind, object.id, user, group])?;
            let sql = "INSERT INTO grants VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id";
            let id: i64 = db.value(
                sql,
                params![
                    object.kind,
                    object.id,
                    user,
                    group,
                    request.level,
                    policy,
                    actor.id(),
                    Timestamp::now()
                ],
            )?;
            let grant =
                grants_where(db, rights, "grants.id = ?", [id])?.pop().ok_or_else(|| object.missing())?;
            audit::record(db, actor, "grant.add", &grant.object, grant.to_string()).map(|()| grant)
        })
    }

    pub fn revoke(&self, actor: &Actor, id: i64) -> Result<()> {
        self.state.write_as(actor, |db, rights| {
            let grant = grants_where(db, rights, "grants.id = ?", [id])?
                .pop()
                .ok_or_else(|| Error::not_found(format!("Grant {id}")))?;
            db.run("DELETE FROM grants WHERE id = ?", [id])?;
            audit::record(db, actor, "grant.revoke", &grant.object, grant.to_string())
        })
    }

    /// Everyone who can read an object, by the same rules that admit them.
    pub fn audience(&self, actor: &Actor, object: ObjectRef) -> Result<Vec<Audience>> {
        let accounts = self.access.accounts(&Actor::Operator)?;
        self.state.read_as(actor, |db, rights| {
            let object = rights.require(db, object, Level::Own)?;
            let mut audience = Vec::new();
            for user in accounts.into_iter().filter(|account| !account.disabled).map(|account| account.user) {
                let theirs = Rights::load(db, &Actor::User(user.clone()))?;
                audience.extend(theirs.on(&object).map(|standing| Audience {
                    user,
                    level: standing.level,
                    restricted: standing.is_restricted(),
                    reasons: theirs.reasons(&object),
                }));
            }
            Ok(audience)
        })
    }

    pub fn set_owner(&self, actor: &Actor, object: ObjectRef, owner: &str) -> Result<()> {
        self.state.write_as(actor, |db, rights| {
            let object = rights.require(db, object, Level::Own)?;
            actor.require_writer()?;
            // It would read with the new owner's rights, which they have not agreed to lend.
            if object.kind == Kind::Table
                && !actor.is_admin()
                && Dataset::load(db, rights, object.id)?.upstream.is_some()
            {
                return Err(Error::new(
                    Code::Forbidden,
                    "Only an admin can hand over a table that comes from a connection.",
                ));
            }
            if object.kind.table() == "saved" && !actor.is_admin() {
                return Err(Error::new(
                    Code::Forbidden,
                    format!("Only an admin can hand over a {}.", object.kind),
                ));
            }
            db.run(
                &format!("UPDATE {} SET owner_id = ? WHERE id = ?", object.kind.table()),
                [Principal::user_named(db, owner)?, object.id],
            )?;
            audit::record(db, actor, "grant.owner", object, format!("to {owner}"))
        })
    }

    fn policy(&self, actor: &Actor, request: &NewGrant, progress: &Arc<Progress>) -> Result<Option<Policy>> {
        // An empty filter, as from an unset variable in a script, must not pass for no filter.
        let filter =
            request.filter.as_deref().map(|filter| bounded("row filter", filter, 1..=20_000)).transpose()?;
        if filter.is_none() && request.hidden.is_empty() {
            return Ok(None);
        }
        if (request.kind, request.level) != (Kind::Table, Level::Read) {
            return Err(Error::invalid("Only a grant to read a table can filter rows or hide columns."));
        }
        let (dataset, reading, granted) = self.state.read_as(actor, |db, rights| {
            let dataset = Dataset::load(db, rights, request.id)?;
            dataset.require_stored()?;
            let reading = self.datasets.reading(db, actor, &dataset.standing, dataset.id, dataset.version)?;
            let sql =
                "SELECT policy FROM grants WHERE kind = 'table' AND object_id = ? AND policy IS NOT NULL";
            let granted: Vec<Policy> = db.all(sql, [dataset.id], |row| json(row, 0))?;
            Ok((dataset, reading, granted))
        })?;
        let mut shown: Vec<_> = dataset.columns.iter().map(|column| column.name.clone()).collect();
        let mut gone = Vec::new();
        for name in &request.hidden {
            match dataset.column(name).or_else(|_| dataset.column(&snake_case(name))) {
                Ok(column) => shown.retain(|name| *name != column.name),
                // It was hidden and has since left the table, perhaps only to take another name.
                Err(unknown) => {
                    let earlier =
                        granted.iter().find(|policy| policy.hidden.contains(name)).ok_or(unknown)?;
                    shown.retain(|name| earlier.shown.contains(name) || earlier.hidden.contains(name));
                    gone.push(name.clone());
                }
            }
        }
        let present = dataset.columns.iter().map(|column| column.name.clone());
        let hidden = present.filter(|name| !shown.contains(name)).chain(gone).collect();
        if shown.is_empty() {
            return Err(Error::invalid("A grant cannot hide every column."));
        }
        if let Some(filter) = filter {
            let columns: Vec<_> = dataset.columns.iter().map(|column| column.name.as_str()).collect();
            self.check_filter(filter, &reading, &columns, progress)?;
        }
        Ok(Some(Policy { filter: filter.map(str::to_owned), hidden, shown }))
    }
}
