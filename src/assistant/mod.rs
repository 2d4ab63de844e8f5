//! Language models at work on the catalog: SQL from questions, drafted descriptions, and agents.
//!
//! A model is never trusted. It is told only what its caller may read, and all that it asks for passes the
//! resolver and the sandbox. Nothing is sent anywhere until an admin has added a model.

mod agents;
mod ask;
mod briefing;
mod calculator;
mod chat;
mod conversations;
mod descriptions;
mod models;
mod outline;
mod protocol;
mod tools;
mod wire;

use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};

use serde::Serialize;
use utoipa::ToSchema;

pub use agents::Agent;
pub use ask::{Proposal, Question};
pub use chat::{ChatMessage, Step, Turn};
pub use conversations::{Conversation, ConversationSummary};
pub use descriptions::{Generated, Verdict};
pub use models::{Model, ModelDraft, ModelSettings, ModelTest};
pub use protocol::Protocol;
pub use tools::Toolbox;

use crate::error::{Code, Error, ErrorDetail, Result};
use crate::metrics::Metrics;
use crate::outbound::Gate;
use crate::progress::Progress;
use crate::query::Queries;
use crate::vault::Vault;

const MAX_QUESTION: usize = 20_000;

pub struct Assistant {
    pub queries: Arc<Queries>,
    pub metrics: Arc<Metrics>,
    pub vault: Arc<Vault>,
    pub gate: Arc<Gate>,
}

/// One line of a streamed answer. The last is a `proposal`, an `answer` or an `error`.
#[derive(Debug, Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[schema(as = AssistantEvent)]
pub enum Event {
    Started {
        #[schema(required)]
        conversation: Option<i64>,
    },
    /// More of what the model is writing.
    Text {
        text: String,
    },
    /// Its SQL failed the dry run, so it starts again.
    Repair {
        error: ErrorDetail,
    },
    /// A tool has been called, and `step` follows.
    Call {
        tool: String,
        arguments: String,
    },
    Step {
        step: Step,
    },
    Proposal {
        proposal: Proposal,
    },
    Answer {
        turn: Turn,
    },
    Error {
        error: ErrorDetail,
    },
}

pub type Emit<'a> = &'a mut dyn FnMut(Event);

impl Assistant {
    /// Cancels `progress` after `assistant.timeout`, which stops a model and a query alike.
    fn in_time<T>(&self, progress: &Progress, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let limit = self.queries.config.assistant.timeout;
        let (finished, watched) = channel::<()>();
        std::thread::scope(|scope| {
            let watch = scope.spawn(move || {
                let is_late = watched.recv_timeout(limit) == Err(RecvTimeoutError::Timeout);
                is_late.then(|| progress.cancel()).is_some()
            });
            let result = work();
            drop(finished);
            let is_late = watch.join().unwrap_or(false);
            result.map_err(|error| {
                if !is_late {
                    return error;
                }
                let limit = humantime_serde::re::humantime::format_duration(limit);
                Error::new(Code::QueryTimeout, format!("The model had not finished after {limit}."))
                    .with_hint("Ask something narrower, or have an operator raise `assistant.timeout`.")
            })
        })
    }
}

/// At most `most` characters, with a mark where it was cut.
fn shortened(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.to_owned(), |(at, _)| format!("{}…", &text[..at]))
}

/// An error as a model is told it.
fn explained(error: &Error) -> String {
    match (error.code, &error.hint) {
        (Code::Internal, _) => "Something went wrong inside Tarn.".into(),
        (_, Some(hint)) => format!("{} {hint}", shortened(&error.message, 2_000)),
        (_, None) => shortened(&error.message, 2_000),
    }
}

/// An error as it is streamed or kept. An internal one can name what its reader should not learn of.
pub fn shown(error: Error) -> ErrorDetail {
    if error.code != Code::Internal {
        return error.into_detail();
    }
    tracing::error!("Internal error in the assistant: {error}");
    Error::internal(explained(&error)).with_hint("The server's log has the cause.").into_detail()
}
