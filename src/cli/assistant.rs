//! `tarn model`, `tarn ask`, `tarn chat` and `tarn describe`

use std::sync::Arc;

use clap::{Args, Subcommand};
use serde_json::json;

use super::ActAs;
use super::secret::variable;
use super::terminal::{list, note, say, say_json};
use super::user::Listed;
use crate::access::Kind;
use crate::actor::Actor;
use crate::app::App;
use crate::assistant::{ChatMessage, Event, ModelDraft, ModelSettings, Protocol, Question, Verdict};
use crate::error::{Error, Result};

#[derive(Subcommand)]
pub enum ModelCommand {
    /// Add a model, or change what is given of one
    Set {
        name: String,
        /// As in http://localhost:11434/v1
        #[arg(long)]
        url: Option<String>,
        /// The id that the server knows it by [default: its name]
        #[arg(long, value_name = "ID")]
        model: Option<String>,
        /// [default: openai]
        #[arg(long)]
        protocol: Option<Protocol>,
        /// Take the key from this environment variable
        #[arg(long, value_name = "VARIABLE")]
        key_env: Option<String>,
        /// Whether a few rows of each table may be sent with its columns [default: true]
        #[arg(long, value_name = "BOOL")]
        sample_rows: Option<bool>,
        /// The longest reply
        #[arg(long, value_name = "N")]
        max_tokens: Option<u32>,
        /// Use it wherever no model is named
        #[arg(long)]
        default: bool,
    },
    /// Check that a model answers
    Test { name: Option<String> },
    /// Delete a model and its key
    Delete { name: String },
    /// List the models
    List(Listed),
}

#[derive(Args)]
pub struct Ask {
    question: String,
    /// Write this connection's own SQL
    #[arg(long, value_name = "NAME")]
    connection: Option<String>,
    /// Not the default model
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Print the whole proposal as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    act_as: ActAs,
}

#[derive(Args)]
pub struct Chat {
    agent: String,
    question: String,
    /// Print the answer with its steps as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    act_as: ActAs,
}

#[derive(Args)]
pub struct Describe {
    table: String,
    /// Accept the drafts, which otherwise stay marked as generated
    #[arg(long)]
    accept: bool,
    #[command(flatten)]
    listed: Listed,
    #[command(flatten)]
    act_as: ActAs,
}

impl ModelCommand {
    pub fn run(self, app: &App) -> Result<()> {
        let (assistant, actor) = (&app.assistant, &Actor::Operator);
        match self {
            Self::Set { name, url, model, protocol, key_env, sample_rows, max_tokens, default } => {
                let before =
                    assistant.models(actor)?.into_iter().find(|it| it.name.eq_ignore_ascii_case(name.trim()));
                let (id, old) = before.map_or((None, None), |before| (Some(before.id), before.settings));
                let old = old.as_ref();
                let settings = ModelSettings {
                    protocol: protocol.or(old.map(|it| it.protocol)).unwrap_or(Protocol::Openai),
                    url: url
                        .or(old.map(|it| it.url.clone()))
                        .ok_or_else(|| Error::invalid("A new model needs --url."))?,
                    model: model.or(old.map(|it| it.model.clone())).unwrap_or_else(|| name.clone()),
                    sample_rows: sample_rows.or(old.map(|it| it.sample_rows)).unwrap_or(true),
                    max_tokens: max_tokens.or(old.and_then(|it| it.max_tokens)),
                };
                let key = key_env.as_deref().map(variable).transpose()?;
                let saved = assistant
                    .save_model(actor, &ModelDraft { id, name, settings, key, make_default: default })?;
                say(&format!("Saved the model {}.", saved.name));
                Ok(())
            }
            Self::Test { name } => {
                let model = assistant.model_named(actor, &name.unwrap_or_default())?;
                let settings = model.settings.ok_or_else(|| Error::internal("a model has no settings"))?;
                let draft = ModelDraft {
                    id: Some(model.id),
                    name: model.name,
                    settings,
                    key: None,
                    make_default: false,
                };
                let test = assistant.test_model(actor, &draft, &Default::default())?;
                say(&format!("{} answered in {} ms: {}", draft.name, test.elapsed_ms, test.reply));
                Ok(())
            }
            Self::Delete { name } if name.trim().is_empty() => Err(Error::invalid("The name is empty.")),
            Self::Delete { name } => assistant.delete_model(actor, assistant.model_named(actor, &name)?.id),
            Self::List(Listed { format }) => {
                let rows = assistant.models(actor)?.into_iter().map(|model| {
                    let mut row = json!(model.settings);
                    (row["name"], row["is_default"]) = (model.name.into(), model.is_default.into());
                    row
                });
                list(
                    &rows.collect::<Vec<_>>(),
                    &["name", "protocol", "url", "model", "sample_rows", "is_default"],
                    format,
                )
            }
        }
    }
}

impl Ask {
    pub fn run(self, app: &App) -> Result<()> {
        let question = Question {
            question: self.question,
            connection: self.connection,
            model: self.model,
            ..Question::default()
        };
        let proposal =
            app.assistant.ask(&self.act_as.actor(app)?, &question, &Arc::default(), &mut |event| {
                if let Event::Repair { error } = event {
                    note(&format!("Repairing: {}", error.message));
                }
            })?;
        if self.json {
            return say_json(&proposal);
        }
        let sql = proposal
            .sql
            .ok_or_else(|| Error::invalid(format!("The model wrote no SQL: {}", proposal.message)))?;
        if let Some(error) = proposal.error {
            note(&sql);
            return Err(Error::from(error).unplaced().context("The model's SQL does not work"));
        }
        say(&sql);
        let outline = proposal.outline;
        for (label, items) in
            [("Tables", outline.tables), ("Joins", outline.joins), ("Filters", outline.filters)]
        {
            if !items.is_empty() {
                note(&format!("{label}: {}", items.join("; ")));
            }
        }
        if !outline.is_complete {
            note("Its joins and filters could not be listed, so read the SQL for them.");
        }
        if !proposal.message.is_empty() {
            note(&proposal.message);
        }
        Ok(())
    }
}

impl Chat {
    pub fn run(self, app: &App) -> Result<()> {
        let actor = &self.act_as.actor(app)?;
        let id = app.library.named(actor, &[Kind::Agent], &self.agent)?.id;
        let message = ChatMessage { question: self.question, conversation: None };
        let turn = app.assistant.chat(actor, id, &message, &Arc::default(), &mut |_| ())?;
        if self.json {
            say_json(&turn)?;
        } else if turn.error.is_none() {
            say(&turn.answer);
            let sources: Vec<_> = turn.steps.iter().flat_map(|step| &step.source).collect();
            if sources.is_empty() {
                note("No query was run for this answer.");
            }
            for source in sources {
                let tables = source
                    .tables
                    .iter()
                    .map(|it| it.version.map_or(it.name.clone(), |n| format!("{}@{n}", it.name)));
                note(&format!("Source ({}): {}", tables.collect::<Vec<_>>().join(", "), source.sql));
            }
        }
        turn.error.map_or(Ok(()), |error| Err(error.into()))
    }
}

impl Describe {
    pub fn run(self, app: &App) -> Result<()> {
        let actor = &self.act_as.actor(app)?;
        let id = app.catalog.id_of(actor, &self.table)?;
        let drafts = app.assistant.generate(actor, id, &Arc::default())?;
        if self.accept {
            app.assistant.judge(actor, id, &Verdict::accepting(&drafts))?;
        }
        list(&drafts, &["column", "text", "model"], self.listed.format)
    }
}
