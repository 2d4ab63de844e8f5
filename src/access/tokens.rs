//! API tokens. One is shown once, when it is made, and every one expires. One that is scoped to an
//! agent signs nobody in: only MCP takes it.

use std::time::Duration;

use rusqlite::params;
use serde::Serialize;
use utoipa::ToSchema;

use super::users::{active, user_from};
use super::{Access, Kind, Level, Rights, hash_secret, new_secret};
use crate::actor::{Actor, User};
use crate::audit;
use crate::error::{Code, Error, Result, bounded};
use crate::state::{Sql, Timestamp};

/// Recording every use would put a disk write into every request.
const USE_PRECISION: Duration = Duration::from_secs(10 * 60);
const LONGEST: Duration = Duration::from_secs(3_650 * 24 * 60 * 60);

#[derive(Debug, Serialize, ToSchema)]
pub struct ApiToken {
    pub id: i64,
    pub name: String,
    /// The name of the agent that it is scoped to.
    #[schema(required)]
    pub agent: Option<String>,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
    #[schema(required)]
    pub last_used_at: Option<Timestamp>,
}

impl Access {
    /// Without a `lifetime`, it gets `auth.token_lifetime`.
    pub fn create_token(
        &self,
        actor: &Actor,
        user_id: i64,
        name: &str,
        lifetime: Option<Duration>,
        agent: Option<i64>,
    ) -> Result<String> {
        let name = bounded("token's name", name, 1..=200)?;
        if lifetime.is_some_and(|lifetime| lifetime > LONGEST) {
            return Err(Error::invalid("A token lasts at most 3,650 days."));
        }
        let (token, now) = (format!("tarn_{}", new_secret()), Timestamp::now());
        let expires_at = now.plus(lifetime.unwrap_or(self.config.auth.token_lifetime));
        self.state.write(|db| {
            let agent_name = |id| Rights::load(db, actor)?.require(db, Kind::Agent.id(id), Level::Read).map(|it| it.name);
            let scope = agent.map(agent_name).transpose()?.map(|agent| format!(", for the agent {agent}"));
            audit::record(db, actor, "token.add", active(db, user_id)?.name, name.to_owned() + &scope.unwrap_or_default())?;
            let sql = "INSERT INTO api_tokens (token_hash, user_id, name, created_at, expires_at, agent_id) VALUES (?, ?, ?, ?, ?, ?)";
            db.run(sql, params![hash_secret(&token), user_id, name, now, expires_at, agent])
        })?;
        Ok(token)
    }

    /// Another user's only for an admin.
    pub fn tokens(&self, actor: &Actor, user_id: i64) -> Result<Vec<ApiToken>> {
        if actor.id() != Some(user_id) {
            actor.require_admin()?;
        }
        let sql = "SELECT id, name, created_at, expires_at, last_used_at, (SELECT name FROM saved WHERE id = agent_id)
                   FROM api_tokens WHERE user_id = ? ORDER BY id DESC";
        self.state.read(|db| {
            db.all(sql, [user_id], |row| {
                let (id, name, created_at, expires_at, last_used_at, agent) = row.try_into()?;
                Ok(ApiToken { id, name, agent, created_at, expires_at, last_used_at })
            })
        })
    }

    /// Another user's only for an admin.
    pub fn revoke_token(&self, actor: &Actor, id: i64) -> Result<()> {
        let sql = "DELETE FROM api_tokens WHERE id = ? AND (? OR user_id = ?)
                   RETURNING (SELECT name FROM users WHERE id = user_id), name";
        self.state.write(|db| {
            let revoked: Option<(String, String)> =
                db.find(sql, params![id, actor.is_admin(), actor.id()], |row| row.try_into())?;
            let (user, name) = revoked.ok_or_else(|| Error::not_found(format!("Token {id}")))?;
            audit::record(db, actor, "token.revoke", user, name)
        })
    }

    pub fn token_user(&self, token: &str) -> Result<Option<User>> {
        match self.token_holder(token)? {
            Some((_, Some(_))) => Err(Error::new(
                Code::Forbidden,
                "This token is scoped to an agent, so it works only at /mcp.",
            )),
            holder => Ok(holder.map(|(user, _)| user)),
        }
    }

    /// Its user, and the id of the agent that it is scoped to.
    pub fn token_holder(&self, token: &str) -> Result<Option<(User, Option<i64>)>> {
        let hash = hash_secret(token);
        let sql = "SELECT users.*, last_used_at, agent_id FROM api_tokens JOIN users ON users.id = user_id
                   WHERE token_hash = ? AND expires_at > ?";
        let with_use = |row: &rusqlite::Row| {
            Ok((user_from(row)?, row.get::<_, Option<Timestamp>>("last_used_at")?, row.get("agent_id")?))
        };
        let Some((user, last_used_at, agent)) =
            self.state.read(|db| db.find(sql, params![hash, Timestamp::now()], with_use))?
        else {
            return Ok(None);
        };
        if last_used_at < Some(Timestamp::ago(USE_PRECISION)) {
            let sql = "UPDATE api_tokens SET last_used_at = ? WHERE token_hash = ?";
            // A full disk must not stop anyone from reading.
            let _ = self.state.write(|db| db.run(sql, params![Timestamp::now(), hash]));
        }
        Ok(Some((user, agent)))
    }
}
