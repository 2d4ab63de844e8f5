//! The models that admins have added. A key is sealed in the vault, and goes only to the server that it
//! was entered for.

use std::time::Instant;

use reqwest::Url;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::protocol::{Prompt, Protocol, without_thoughts};
use super::wire::Endpoint;
use super::{Assistant, shortened};
use crate::actor::Actor;
use crate::audit;
use crate::error::{Code, Error, Result, bounded};
use crate::outbound::{Author, Security};
use crate::progress::Progress;
use crate::state::{Json, Sql, json};

/// The vault keeps the keys as the fields of a connection that can never exist, named by the models' ids.
const KEYS: i64 = i64::MAX;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelSettings {
    pub protocol: Protocol,
    /// As in `http://localhost:11434/v1`.
    pub url: String,
    /// The id that the server knows it by.
    pub model: String,
    /// Whether a few rows of each table are sent with its columns, for agents and descriptions.
    pub sample_rows: bool,
    /// The longest reply. Without one it is the server's own limit, or 8,192 for Anthropic.
    pub max_tokens: Option<u32>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Model {
    pub id: i64,
    pub name: String,
    /// It serves whatever names no model.
    pub is_default: bool,
    pub has_key: bool,
    /// Null for anyone but an admin.
    #[schema(required)]
    pub settings: Option<ModelSettings>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelDraft {
    /// The model to change. Without one, it is new.
    pub id: Option<i64>,
    pub name: String,
    pub settings: ModelSettings,
    /// Left out, the stored one stays. Empty removes it.
    pub key: Option<String>,
    #[serde(default)]
    pub make_default: bool,
}

#[derive(Serialize, ToSchema)]
pub struct ModelTest {
    pub reply: String,
    pub elapsed_ms: u64,
}

impl ModelSettings {
    fn address(&self) -> Result<Url> {
        let parsed = Url::parse(self.url.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let mut url =
            parsed.ok_or_else(|| Error::invalid("The address must start with http:// or https://."))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Error::invalid("The address cannot hold a login. Put the key in its own field."));
        }
        url.set_path(&self.protocol.path(url.path()));
        Ok(url)
    }

    fn checked(&self) -> Result<Self> {
        self.address()?;
        if self.max_tokens == Some(0) {
            return Err(Error::invalid("The limit of tokens is at least 1."));
        }
        let (url, model) =
            (bounded("address", &self.url, 1..=2_000)?, bounded("model's id", &self.model, 1..=500)?);
        Ok(Self { url: url.into(), model: model.into(), ..self.clone() })
    }
}

impl Assistant {
    /// The default first.
    fn stored_models(&self, db: &Connection) -> Result<Vec<Model>> {
        let keyed = self.vault.field_names(db, KEYS)?;
        let sql = "SELECT id, name, settings FROM models ORDER BY is_preferred DESC, id";
        let mut models = db.all(sql, [], |row| {
            let id: i64 = row.get(0)?;
            let has_key = keyed.contains(&id.to_string());
            Ok(Model { id, name: row.get(1)?, is_default: false, has_key, settings: json(row, 2)? })
        })?;
        models.iter_mut().take(1).for_each(|first| first.is_default = true);
        Ok(models)
    }

    fn stored_model(&self, db: &Connection, id: i64) -> Result<Model> {
        let found = self.stored_models(db)?.into_iter().find(|model| model.id == id);
        found.ok_or_else(|| Error::not_found(format!("The model with id {id}")))
    }

    pub fn models(&self, actor: &Actor) -> Result<Vec<Model>> {
        let mut models = self.queries.state.read(|db| self.stored_models(db))?;
        models.iter_mut().filter(|_| !actor.is_admin()).for_each(|model| model.settings = None);
        Ok(models)
    }

    /// An empty name means the default.
    pub fn model_named(&self, actor: &Actor, name: &str) -> Result<Model> {
        let name = name.trim();
        let found =
            self.models(actor)?.into_iter().find(|it| name.is_empty() || it.name.eq_ignore_ascii_case(name));
        found.ok_or_else(|| {
            let message = if name.is_empty() {
                "No model is set up.".into()
            } else {
                format!("There is no model {name:.100}.")
            };
            Error::new(Code::NoModel, message)
                .with_hint("An admin can add one under Admin, Models. `tarn model set` does so too.")
        })
    }

    fn key_of(&self, db: &Connection, model: &Model) -> Result<String> {
        if model.has_key { self.vault.field(db, KEYS, &model.id.to_string()) } else { Ok(String::new()) }
    }

    fn drafted_key(&self, db: &Connection, draft: &ModelDraft) -> Result<String> {
        let before = draft.id.map(|id| self.stored_model(db, id)).transpose()?;
        if let Some(key) = &draft.key {
            return Ok(bounded("key", key, 0..=8_000)?.into());
        }
        let Some(before) = before.filter(|before| before.has_key) else { return Ok(String::new()) };
        let origin = |settings: &ModelSettings| settings.address().map(|url| url.origin());
        if before.settings.as_ref().map(origin).transpose()? != Some(origin(&draft.settings)?) {
            return Err(Error::invalid("The address is another server's, so enter the key again."));
        }
        self.key_of(db, &before)
    }

    pub fn save_model(&self, actor: &Actor, draft: &ModelDraft) -> Result<Model> {
        actor.require_admin()?;
        let (name, settings) = (bounded("name", &draft.name, 1..=100)?, draft.settings.checked()?);
        self.queries.state.write(|db| {
            let key = self.drafted_key(db, draft)?;
            if db.exists("SELECT 1 FROM models WHERE name = ? AND id IS NOT ?", params![name, draft.id])? {
                return Err(Error::new(Code::Conflict, format!("The name {name} is taken.")));
            }
            if let Some(before) = draft.id.map(|id| self.stored_model(db, id)).transpose()?
                && !before.name.eq_ignore_ascii_case(name)
            {
                refuse_if_used(db, &before.name)?;
            }
            let sql = "INSERT INTO models (id, name, settings) VALUES (?1, ?2, ?3)
                       ON CONFLICT (id) DO UPDATE SET name = ?2, settings = ?3 RETURNING id";
            let id: i64 = db.value(sql, params![draft.id, name, Json(&settings)])?;
            if draft.make_default {
                db.run("UPDATE models SET is_preferred = (id = ?)", [id])?;
            }
            self.vault.set_field(db, KEYS, &id.to_string(), &key)?;
            let server = settings.address()?.origin().ascii_serialization();
            let samples = if settings.sample_rows { "with" } else { "without" };
            audit::record(
                db,
                actor,
                "model.save",
                name,
                format!("{} at {server}, {samples} sample rows", settings.model),
            )?;
            self.stored_model(db, id)
        })
    }

    pub fn delete_model(&self, actor: &Actor, id: i64) -> Result<()> {
        actor.require_admin()?;
        self.queries.state.write(|db| {
            let model = self.stored_model(db, id)?;
            // Otherwise tables' rows would start to go to a server that nobody chose for them.
            if model.is_default && self.stored_models(db)?.len() > 1 {
                return Err(Error::new(Code::HasDependents, format!("{} is the default model.", model.name))
                    .with_hint("Make another one the default first."));
            }
            db.run("DELETE FROM models WHERE id = ?", [id])?;
            self.vault.set_field(db, KEYS, &id.to_string(), "")?;
            audit::record(db, actor, "model.delete", model.name, "")
        })
    }

    pub fn test_model(&self, actor: &Actor, draft: &ModelDraft, progress: &Progress) -> Result<ModelTest> {
        actor.require_admin()?;
        let key = self.queries.state.read(|db| self.drafted_key(db, draft))?;
        let endpoint = self.reach(&draft.name, draft.settings.checked()?, key)?;
        let (prompt, started) = (Prompt::plain("Answer in one word.", "Say OK.".into()), Instant::now());
        let reply = self.in_time(progress, || endpoint.complete(&prompt, progress, &mut |_| ()))?;
        let elapsed_ms = started.elapsed().as_millis() as u64;
        Ok(ModelTest { reply: shortened(without_thoughts(&reply.text), 200), elapsed_ms })
    }

    fn reach(&self, name: &str, settings: ModelSettings, key: String) -> Result<Endpoint> {
        let url = settings.address()?;
        // A model on a CPU is silent for as long as it reads its prompt.
        let http = self.gate.access(Author::Admin).patient().http(&url, Security::Verified)?;
        Ok(Endpoint { name: name.into(), settings, url, key, http })
    }

    pub(super) fn endpoint(&self, name: &str) -> Result<Endpoint> {
        let model = self.model_named(&Actor::Operator, name)?;
        let key = self.queries.state.read(|db| self.key_of(db, &model))?;
        self.reach(
            &model.name,
            model.settings.ok_or_else(|| Error::internal("a model has no settings"))?,
            key,
        )
    }
}

/// Agents name their model, so a new name would strand them.
fn refuse_if_used(db: &Connection, name: &str) -> Result<()> {
    let sql = "SELECT name FROM saved JOIN revisions ON saved_id = id AND number = revision
               WHERE kind = 'agent' AND definition ->> 'model' = ? COLLATE NOCASE ORDER BY name LIMIT 10";
    match db.column::<String>(sql, [name])?.join(", ") {
        agents if agents.is_empty() => Ok(()),
        agents => {
            Err(Error::new(Code::HasDependents, format!("Agents use it by the name {name}: {agents}."))
                .with_hint("Keep the name, or give them another model first."))
        }
    }
}
