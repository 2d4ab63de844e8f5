//! User accounts. An account is disabled rather than deleted, so that history keeps its author.

use std::collections::BTreeMap;

use rusqlite::{Connection, Row, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Access;
use super::groups::{EVERYONE, free_name};
use crate::actor::{Actor, Role, User};
use crate::audit;
use crate::error::{Code, Error, Result, bounded};
use crate::state::{Json, Sql, Timestamp, json};

const MAX_ATTRIBUTES: usize = 100;

/// A user as an admin sees them.
#[derive(Debug, Serialize, ToSchema)]
pub struct Account {
    #[serde(flatten)]
    pub user: User,
    pub disabled: bool,
    /// False until an invited user has set a password.
    pub can_sign_in: bool,
    pub single_sign_on: bool,
    pub groups: Vec<String>,
    /// What row filters read through `user_attribute`.
    pub attributes: BTreeMap<String, String>,
    /// How many tables, folders and saved queries they own.
    pub owns: u64,
    pub created_at: Timestamp,
}

/// What is left out stays as it is.
#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AccountChange {
    pub role: Option<Role>,
    pub disabled: Option<bool>,
    /// Replaces all of them.
    pub attributes: Option<BTreeMap<String, String>>,
}

pub(super) fn user_from(row: &Row) -> rusqlite::Result<User> {
    Ok(User { id: row.get("id")?, name: row.get("name")?, role: row.get("role")? })
}

pub(super) fn insert_user(db: &Connection, actor: &Actor, name: &str, role: Role) -> Result<User> {
    let name = free_name(db, name)?;
    let sql = "INSERT INTO users (name, role, created_at) VALUES (?, ?, ?) RETURNING id";
    let id = db.value(sql, params![name, role, Timestamp::now()])?;
    db.run("INSERT INTO members VALUES (?, ?)", [id, EVERYONE])?;
    audit::record(db, actor, "user.add", name, role.to_string())?;
    Ok(User { id, name: name.to_owned(), role })
}

pub(super) fn has_admin(db: &Connection) -> Result<bool> {
    db.exists("SELECT 1 FROM users WHERE role = 'admin' AND disabled_at IS NULL", [])
}

fn accounts(db: &Connection, only: Option<i64>) -> Result<Vec<Account>> {
    let sql = "SELECT users.*, coalesce(owns, 0) AS owns,
                   (SELECT json_group_array(groups.name ORDER BY groups.name) FROM members JOIN groups ON groups.id = group_id
                    WHERE user_id = users.id) AS groups
               FROM users LEFT JOIN (SELECT owner_id, count(*) AS owns FROM objects GROUP BY 1) ON owner_id = users.id
               WHERE ?1 IS NULL OR id = ?1 ORDER BY name";
    db.all(sql, [only], |row| {
        let has = |column| Ok::<_, rusqlite::Error>(row.get_ref(column)? != rusqlite::types::ValueRef::Null);
        Ok(Account {
            user: user_from(row)?,
            disabled: has("disabled_at")?,
            can_sign_in: has("password_hash")? || has("identity")?,
            single_sign_on: has("identity")?,
            groups: json(row, "groups")?,
            attributes: json(row, "attributes")?,
            owns: row.get("owns")?,
            created_at: row.get("created_at")?,
        })
    })
}

pub(super) fn account(db: &Connection, id: i64) -> Result<Account> {
    accounts(db, Some(id))?.pop().ok_or_else(|| Error::not_found(format!("User {id}")))
}

pub(super) fn active(db: &Connection, id: i64) -> Result<User> {
    match account(db, id)? {
        Account { user, disabled: true, .. } => {
            Err(Error::new(Code::Conflict, format!("{} is disabled.", user.name)))
        }
        account => Ok(account.user),
    }
}

impl Access {
    /// The user cannot sign in before setting a password through `password_link`.
    pub fn add_user(&self, actor: &Actor, name: &str, role: Role) -> Result<User> {
        actor.require_admin()?;
        self.state.write(|db| insert_user(db, actor, name, role))
    }

    /// Disabled ones too.
    pub fn user(&self, name: &str) -> Result<User> {
        let user = self.state.read(|db| db.find("SELECT * FROM users WHERE name = ?", [name], user_from))?;
        user.ok_or_else(|| Error::not_found(format!("The user {name}")))
    }

    /// Lets an admin or the operator see and do exactly what a user can.
    pub fn act_as(&self, actor: &Actor, name: &str) -> Result<Actor> {
        actor.require_admin()?;
        let id = self.user(name)?.id;
        Ok(Actor::As {
            user: self.state.read(|db| active(db, id))?,
            by: actor.user().map(|admin| admin.name.clone()),
        })
    }

    pub fn accounts(&self, actor: &Actor) -> Result<Vec<Account>> {
        actor.require_admin()?;
        self.state.read(|db| accounts(db, None))
    }

    pub fn account(&self, actor: &Actor, id: i64) -> Result<Account> {
        actor.require_admin()?;
        self.state.read(|db| account(db, id))
    }

    pub fn has_users(&self) -> Result<bool> {
        self.state.read(|db| db.exists("SELECT 1 FROM users", []))
    }

    pub fn change_account(&self, actor: &Actor, id: i64, change: &AccountChange) -> Result<Account> {
        actor.require_admin()?;
        self.state.write(|db| {
            let (before, had_admin) = (account(db, id)?, has_admin(db)?);
            let record = |action, detail: String| audit::record(db, actor, action, &before.user.name, detail);
            if let Some(role) = change.role.filter(|role| *role != before.user.role) {
                db.run("UPDATE users SET role = ? WHERE id = ?", params![role, id])?;
                record("user.role", format!("{} to {role}", before.user.role))?;
            }
            if let Some(disabled) = change.disabled.filter(|disabled| *disabled != before.disabled) {
                db.run(
                    "UPDATE users SET disabled_at = ? WHERE id = ?",
                    params![disabled.then(Timestamp::now), id],
                )?;
                // Deleted, so that enabling the account again brings none of them back.
                for table in ["sessions", "api_tokens", "links"] {
                    db.run(&format!("DELETE FROM {table} WHERE user_id = ?"), [id])?;
                }
                record(if disabled { "user.disable" } else { "user.enable" }, String::new())?;
            }
            if let Some(attributes) =
                change.attributes.as_ref().filter(|attributes| **attributes != before.attributes)
            {
                if attributes.len() > MAX_ATTRIBUTES {
                    return Err(Error::invalid(format!("A user has at most {MAX_ATTRIBUTES} attributes.")));
                }
                let trimmed = attributes.iter().map(|(name, value)| {
                    Ok((
                        bounded("attribute's name", name, 1..=100)?,
                        bounded("attribute's value", value, 0..=10_000)?,
                    ))
                });
                let trimmed = trimmed.collect::<Result<BTreeMap<_, _>>>()?;
                db.run("UPDATE users SET attributes = ? WHERE id = ?", params![Json(&trimmed), id])?;
                record("user.attributes", serde_json::to_string(&trimmed)?)?;
            }
            if had_admin && !has_admin(db)? {
                return Err(Error::new(Code::Conflict, format!("{} is the last admin.", before.user.name))
                    .with_hint("Make someone else an admin first."));
            }
            account(db, id)
        })
    }

    /// Hands everything that one user owns, the trash included, to another. Returns how many objects.
    pub fn transfer(&self, actor: &Actor, from: i64, to: i64) -> Result<usize> {
        actor.require_admin()?;
        self.state.write(|db| {
            let (leaver, heir) = (account(db, from)?.user, active(db, to)?);
            let mut moved = 0;
            for table in super::Kind::TABLES.into_iter().chain(["terms"]) {
                moved +=
                    db.run(&format!("UPDATE {table} SET owner_id = ? WHERE owner_id = ?"), [to, from])?;
            }
            audit::record(
                db,
                actor,
                "user.transfer",
                leaver.name,
                format!("{moved} objects to {}", heir.name),
            )?;
            Ok(moved)
        })
    }
}
