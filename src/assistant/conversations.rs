//! Conversations with agents. Each is its user's alone: no admin reads it, even while viewing as them.

use rusqlite::params;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Assistant, Turn, shortened};
use crate::actor::Actor;
use crate::error::{Error, Result};
use crate::saved::Shelf;
use crate::state::{Json, Sql, Timestamp, json};

#[derive(Debug, Serialize, ToSchema)]
pub struct ConversationSummary {
    pub id: i64,
    pub title: String,
    pub updated_at: Timestamp,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Conversation {
    pub id: i64,
    pub agent_id: i64,
    pub turns: Vec<Turn>,
}

fn in_person(actor: &Actor) -> Option<i64> {
    actor.id().filter(|_| matches!(actor, Actor::User(_)))
}

fn missing(id: i64) -> Error {
    Error::not_found(format!("The conversation with id {id}"))
}

impl Assistant {
    /// The latest first.
    pub fn conversations(&self, actor: &Actor, agent: i64) -> Result<Vec<ConversationSummary>> {
        self.get(actor, agent, None)?;
        let sql = "SELECT id, title, updated_at FROM conversations WHERE user_id = ? AND agent_id = ?
                   ORDER BY updated_at DESC, id DESC LIMIT 500";
        self.state().read(|db| {
            db.all(sql, params![in_person(actor), agent], |row| {
                Ok(ConversationSummary { id: row.get(0)?, title: row.get(1)?, updated_at: row.get(2)? })
            })
        })
    }

    pub fn conversation(&self, actor: &Actor, id: i64) -> Result<Conversation> {
        self.state().read(|db| {
            let sql = "SELECT agent_id FROM conversations WHERE id = ? AND user_id = ?";
            let agent_id =
                db.find(sql, params![id, in_person(actor)], |row| row.get(0))?.ok_or_else(|| missing(id))?;
            let sql = "SELECT turn FROM turns WHERE conversation_id = ? ORDER BY id";
            Ok(Conversation { id, agent_id, turns: db.all(sql, [id], |row| json(row, 0))? })
        })
    }

    pub fn delete_conversation(&self, actor: &Actor, id: i64) -> Result<()> {
        let sql = "DELETE FROM conversations WHERE id = ? AND user_id = ?";
        match self.state().write(|db| db.run(sql, params![id, in_person(actor)]))? {
            0 => Err(missing(id)),
            _ => Ok(()),
        }
    }

    /// Its id and its turns so far. What is said on the command line is not kept.
    pub(super) fn open_conversation(
        &self,
        actor: &Actor,
        agent: i64,
        id: Option<i64>,
        question: &str,
    ) -> Result<(Option<i64>, Vec<Turn>)> {
        if let Some(id) = id {
            let found = self.conversation(actor, id)?;
            return if found.agent_id == agent { Ok((Some(id), found.turns)) } else { Err(missing(id)) };
        }
        let sql = "INSERT INTO conversations (user_id, agent_id, title, updated_at) VALUES (?, ?, ?, ?) RETURNING id";
        let add = |user: i64| {
            self.state()
                .write(|db| db.value(sql, params![user, agent, shortened(question, 100), Timestamp::now()]))
        };
        Ok((in_person(actor).map(add).transpose()?, Vec::new()))
    }

    /// Does nothing if the conversation was deleted meanwhile.
    pub(super) fn add_turn(&self, id: i64, turn: &Turn) -> Result<()> {
        self.state().write(|db| {
            db.run("UPDATE conversations SET updated_at = ? WHERE id = ?", params![Timestamp::now(), id])?;
            let sql =
                "INSERT INTO turns (conversation_id, turn) SELECT id, ? FROM conversations WHERE id = ?";
            db.run(sql, params![Json(turn), id]).map(drop)
        })
    }
}
