//! Listing, saving and deleting connections. Secret fields are sealed in the vault.

use rusqlite::{Connection as Db, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Connections, Health};
use crate::access::{Kind, Level, NamedObject, Rights};
use crate::actor::Actor;
use crate::connectors::{self, Connector, Family, Values};
use crate::error::{Code, Error, Result};
use crate::state::{Json, Sql, Timestamp, json};
use crate::{audit, lineage};

const REFERENCE: &str = "{{secret:";

#[derive(Debug, Serialize, ToSchema)]
pub struct Connection {
    pub id: i64,
    pub name: String,
    pub kind: String,
    pub family: Family,
    #[schema(required)]
    pub owner: Option<String>,
    pub access: Level,
    /// The fields that are not secret. Null for anyone but its owner and the admins.
    #[schema(required, value_type = Option<HashMap<String, String>>)]
    pub fields: Option<Values>,
    /// The names of the secret fields that have a value.
    pub secrets: Vec<String>,
    /// Null until it has been tested.
    #[schema(required)]
    pub health: Option<Health>,
    /// When its oldest credential was entered.
    #[schema(required)]
    pub credentials_at: Option<Timestamp>,
    /// Whether that is longer ago than `connections.credential_age`.
    pub credentials_are_old: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = ConnectionDraft)]
pub struct Draft {
    pub name: String,
    pub kind: String,
    /// Any value may hold `{{secret:NAME}}`. A secret field that is left out keeps its stored value,
    /// unless an address field changes.
    #[schema(value_type = HashMap<String, String>)]
    pub fields: Values,
}

/// All that it takes to open a connection, with its references still unresolved.
pub(super) struct Recipe {
    pub connector: &'static Connector,
    pub values: Values,
    pub owner: Option<i64>,
    /// Whose vault the references were written for.
    pub secrets_of: Option<i64>,
    pub by_admin: bool,
}

fn valid_name(name: &str) -> Result<String> {
    let name = name.trim().to_ascii_lowercase();
    if (1..=60).contains(&name.len()) && name.bytes().all(|c| c.is_ascii_alphanumeric() || b"_-".contains(&c))
    {
        return Ok(name);
    }
    Err(Error::new(
        Code::InvalidName,
        "A connection's name has 1 to 60 letters, digits, hyphens or underscores.",
    ))
}

impl Recipe {
    pub fn has_references(&self) -> bool {
        self.values.values().any(|value| value.contains(REFERENCE))
    }
}

impl Connections {
    fn connections_where(&self, db: &Db, rights: &Rights, only: Option<i64>) -> Result<Vec<Connection>> {
        let sql = "SELECT 'connection', connections.id, connections.name, owner_id, kind, users.name, fields, health,
                       (SELECT json_group_array(name) FROM secrets WHERE owner_id = -connections.id),
                       (SELECT min(updated_at) FROM secrets
                        WHERE (owner_id = -connections.id AND name NOT IN (SELECT value FROM json_each(referring)))
                            OR (owner_id = coalesce(connections.owner_id, 0) AND name IN (SELECT value FROM json_each(referred))))
                   FROM connections LEFT JOIN users ON users.id = owner_id
                   WHERE ?1 IS NULL OR connections.id = ?1 ORDER BY 3";

        let rows = db.all(sql, [only], |row| {
            let object = NamedObject::from_row(row)?;
            let Some(standing) = rights.on(&object) else { return Ok(None) };
            let (owns, credentials_at): (_, Option<Timestamp>) = (standing.level == Level::Own, row.get(9)?);
            let kind: String = row.get(4)?;
            Ok(Some(Connection {
                id: object.id,
                name: object.name,
                family: connectors::find(&kind).map_or(Family::Database, |found| found.driver.family()),
                kind,
                owner: row.get(5)?,
                access: standing.level,
                fields: Some(json(row, 6)?).filter(|_| owns),
                secrets: if owns { json(row, 8)? } else { Vec::new() },
                health: json(row, 7)?,
                credentials_at,
                credentials_are_old: credentials_at
                    .is_some_and(|at| at <= Timestamp::ago(self.config.connections.credential_age)),
            }))
        })?;
        Ok(rows.into_iter().flatten().collect())
    }

    pub fn list(&self, actor: &Actor) -> Result<Vec<Connection>> {
        self.state.read_as(actor, |db, rights| self.connections_where(db, rights, None))
    }

    pub fn get(&self, actor: &Actor, id: i64) -> Result<Connection> {
        self.state
            .read_as(actor, |db, rights| self.connections_where(db, rights, Some(id)))?
            .pop()
            .ok_or_else(|| Kind::Connection.id(id).missing())
    }

    pub fn named(&self, actor: &Actor, name: &str) -> Result<Connection> {
        let found = self
            .list(actor)?
            .into_iter()
            .find(|connection| connection.name.eq_ignore_ascii_case(name.trim()));
        found.ok_or_else(|| Error::not_found(format!("The connection {name}")))
    }

    /// Whoever may use it. None if there is no such connection.
    pub fn family(&self, id: i64) -> Result<Option<Family>> {
        let kind: Option<String> = self
            .state
            .read(|db| db.find("SELECT kind FROM connections WHERE id = ?", [id], |row| row.get(0)))?;
        kind.map(|kind| Ok(connectors::find(&kind)?.driver.family())).transpose()
    }

    /// Without its secret fields.
    fn stored(&self, db: &Db, id: i64) -> Result<Recipe> {
        let sql = "SELECT kind, fields, owner_id, secrets_of, by_admin FROM connections WHERE id = ?";
        let row = db.find(sql, [id], |row| {
            Ok((row.get::<_, String>(0)?, json(row, 1)?, row.get(2)?, row.get(3)?, row.get(4)?))
        })?;
        let (kind, values, owner, secrets_of, by_admin) =
            row.ok_or_else(|| Kind::Connection.id(id).missing())?;
        Ok(Recipe { connector: connectors::find(&kind)?, values, owner, secrets_of, by_admin })
    }

    pub(super) fn recipe(&self, db: &Db, id: i64) -> Result<Recipe> {
        let mut recipe = self.stored(db, id)?;
        for name in self.vault.field_names(db, id)? {
            recipe.values.insert(name.clone(), self.vault.field(db, id, &name)?);
        }
        Ok(recipe)
    }

    /// What a draft comes to, over the connection `id` if it changes one.
    pub(super) fn drafted(&self, db: &Db, rights: &Rights, id: Option<i64>, draft: &Draft) -> Result<Recipe> {
        let actor = &rights.actor;
        actor.require_writer()?;
        let connector = connectors::find(&draft.kind)?;
        draft.fields.keys().try_for_each(|name| connector.field(name).map(drop))?;
        let mut recipe = Recipe {
            connector,
            values: draft.fields.clone(),
            owner: actor.id(),
            secrets_of: actor.id(),
            by_admin: actor.is_admin(),
        };
        let Some(id) = id else { return Ok(recipe) };

        rights.require(db, Kind::Connection.id(id), Level::Own)?;
        let before = self.stored(db, id)?;
        if before.connector.kind != connector.kind {
            return Err(
                Error::invalid("A connection's kind cannot change.").with_hint("Add another connection.")
            );
        }
        let shown = |values: &Values, field: &connectors::Field| {
            values
                .get(field.name)
                .map(|value| value.trim())
                .filter(|value| !value.is_empty())
                .unwrap_or(field.default)
                .to_owned()
        };
        let mut addresses = connector.fields.iter().filter(|field| field.address && !field.secret);
        let moved = addresses.find(|field| shown(&before.values, field) != shown(&draft.fields, field));
        for name in
            self.vault.field_names(db, id)?.into_iter().filter(|name| !draft.fields.contains_key(name))
        {
            if let Some(field) = moved {
                return Err(Error::invalid(format!("Changing {} means entering {name} again.", field.name)));
            }
            recipe.values.insert(name.clone(), self.vault.field(db, id, &name)?);
        }
        (recipe.owner, recipe.secrets_of) = (before.owner, before.owner);
        // An admin could otherwise send another user's secrets anywhere.
        if recipe.has_references() && actor.id() != before.owner {
            return Err(Error::new(
                Code::Forbidden,
                "Only its owner can save a connection that refers to their secrets.",
            ));
        }
        Ok(recipe)
    }

    /// Adds a connection, or with `id` changes one. It is checked, but not tested.
    pub fn save(&self, actor: &Actor, id: Option<i64>, draft: &Draft) -> Result<Connection> {
        let name = valid_name(&draft.name)?;
        let id = self.state.write_as(actor, |db, rights| {
            let recipe = self.drafted(db, rights, id, draft)?;
            let referred = self.check(&recipe)?;
            if db.exists("SELECT 1 FROM connections WHERE name = ? AND id IS NOT ?", params![name, id])? {
                return Err(Error::new(Code::Conflict, format!("The name {name} is taken.")));
            }
            let is_secret = |name: &String| recipe.connector.field(name).is_ok_and(|field| field.secret);
            let open: Values = recipe.values.iter().filter(|(name, _)| !is_secret(name)).map(|(k, v)| (k.clone(), v.clone())).collect();
            let referring: Vec<_> = recipe.values.iter().filter(|(_, value)| value.contains(REFERENCE)).map(|(name, _)| name).collect();
            let sql = "INSERT INTO connections (id, name, kind, fields, owner_id, secrets_of, by_admin, referring, referred)
                       VALUES (?1, ?2, ?3, ?4, ?5, ?5, ?6, ?7, ?8) ON CONFLICT (id) DO UPDATE
                       SET name = ?2, fields = ?4, secrets_of = ?5, by_admin = ?6, referring = ?7, referred = ?8, health = NULL, listing = NULL
                       RETURNING id";
            let saved = db.value(sql, params![id, name, draft.kind, Json(&open), recipe.owner, recipe.by_admin, Json(referring), Json(referred)])?;
            for (field, value) in draft.fields.iter().filter(|(name, _)| is_secret(name)) {
                self.vault.set_field(db, saved, field, value)?;
            }
            let fields: Vec<_> = draft.fields.keys().map(String::as_str).collect();
            audit::record(db, actor, if id.is_some() { "connection.change" } else { "connection.add" }, &name, fields.join(", "))?;
            Ok(saved)
        })?;
        self.get(actor, id)
    }

    /// `force` confirms that its linked tables stop working, and its imported ones stop being refreshed.
    pub fn delete(&self, actor: &Actor, id: i64, force: bool) -> Result<()> {
        self.state.write_as(actor, |db, rights| {
            let connection = rights.require(db, Kind::Connection.id(id), Level::Own)?;
            if !force {
                lineage::dependents(db, rights, connection.reference(), None)?
                    .refuse(&connection.name, "Use --force to delete it anyway.")?;
            }
            db.run("DELETE FROM connections WHERE id = ?", [id])?;
            audit::record(db, actor, "connection.delete", connection.name, "")
        })
    }
}
