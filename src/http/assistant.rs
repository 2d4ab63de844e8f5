//! Models, Ask, generated descriptions, agents and their conversations.

use std::convert::Infallible;

use actix_web::HttpResponse;
use actix_web::web::{Bytes, Json, Path};
use futures_util::{StreamExt, stream};

use super::call::{Call, Caller};
use super::saved::shelf_routes;
use crate::assistant::{
    Agent, ChatMessage, Conversation, ConversationSummary, Emit, Event, Generated, Model, ModelDraft,
    ModelTest, Question, Verdict, shown,
};
use crate::error::{Error, Result};
use crate::saved::{Draft, Saved, Shelf};

/// Answers with a line of JSON for each event. A failure before the first is an ordinary error.
async fn events(
    call: Call,
    work: impl FnOnce(&Caller, Emit) -> Result<Event> + Send + 'static,
) -> Result<HttpResponse> {
    let (sender, mut receiver) = tokio::sync::mpsc::unbounded_channel();
    call.start(move |c| {
        let last = work(c, &mut |event| drop(sender.send(Ok(event))));
        drop(sender.send(last));
    });
    let first = receiver.recv().await.ok_or_else(|| Error::internal("an answer ended before it began"))??;
    // The stream owns the call, so a closed connection cancels the work.
    let rest = stream::unfold((receiver, call), |(mut receiver, call)| async move {
        let event = receiver.recv().await?.unwrap_or_else(|error| Event::Error { error: shown(error) });
        Some((event, (receiver, call)))
    });
    let line = |event: Event| Ok::<_, Infallible>(Bytes::from(format!("{}\n", serde_json::json!(event))));
    Ok(HttpResponse::Ok()
        .content_type("application/x-ndjson")
        .insert_header(("X-Accel-Buffering", "no"))
        .streaming(stream::iter([first]).chain(rest).map(line)))
}

/// The models, the default first.
#[utoipa::path(get, path = "/models", responses((status = 200, body = Vec<Model>)))]
pub async fn list_models(call: Call) -> Result<HttpResponse> {
    call.json(|c| c.app.assistant.models(&c.actor)).await
}

/// Add a model, or with `id` change one.
#[utoipa::path(post, path = "/models", request_body = ModelDraft, responses((status = 200, body = Model)))]
pub async fn save_model(call: Call, body: Json<ModelDraft>) -> Result<HttpResponse> {
    call.json(move |c| c.app.assistant.save_model(&c.actor, &body)).await
}

/// Send a model a greeting, without saving it.
#[utoipa::path(post, path = "/models/test", request_body = ModelDraft, responses((status = 200, body = ModelTest)))]
pub async fn test_model(call: Call, body: Json<ModelDraft>) -> Result<HttpResponse> {
    call.json(move |c| c.app.assistant.test_model(&c.actor, &body, &c.progress)).await
}

/// Delete a model and its key.
#[utoipa::path(delete, path = "/models/{id}", params(("id" = i64, Path)), responses((status = 204)))]
pub async fn delete_model(call: Call, id: Path<i64>) -> Result<HttpResponse> {
    call.done(move |c| c.app.assistant.delete_model(&c.actor, *id)).await
}

/// Have SQL written for a question, and not run. Closing the connection cancels it.
#[utoipa::path(post, path = "/ask", request_body = Question,
    responses((status = 200, body = Event, content_type = "application/x-ndjson")))]
pub async fn ask(call: Call, body: Json<Question>) -> Result<HttpResponse> {
    events(call, move |c, emit| {
        Ok(Event::Proposal { proposal: c.app.assistant.ask(&c.actor, &body, &c.progress, emit)? })
    })
    .await
}

/// The generated descriptions that nobody has accepted yet.
#[utoipa::path(get, path = "/datasets/{id}/generated", params(("id" = i64, Path)), responses((status = 200, body = Vec<Generated>)))]
pub async fn list_generated(call: Call, id: Path<i64>) -> Result<HttpResponse> {
    call.json(move |c| c.app.assistant.generated(&c.actor, *id)).await
}

/// Have the missing descriptions drafted.
#[utoipa::path(post, path = "/datasets/{id}/generated", params(("id" = i64, Path)), responses((status = 200, body = Vec<Generated>)))]
pub async fn generate_descriptions(call: Call, id: Path<i64>) -> Result<HttpResponse> {
    call.json(move |c| c.app.assistant.generate(&c.actor, *id, &c.progress)).await
}

/// Accept or discard drafts, and get those that are left.
#[utoipa::path(patch, path = "/datasets/{id}/generated", params(("id" = i64, Path)), request_body = Verdict,
    responses((status = 200, body = Vec<Generated>)))]
pub async fn judge_descriptions(call: Call, id: Path<i64>, body: Json<Verdict>) -> Result<HttpResponse> {
    call.json(move |c| c.app.assistant.judge(&c.actor, *id, &body)).await
}

shelf_routes!(assistant.save, Agent, "/agents", "/agents/{id}", add_agent, get_agent, change_agent);

/// Put a question to an agent. Closing the connection cancels it.
#[utoipa::path(post, path = "/agents/{id}/chat", params(("id" = i64, Path)), request_body = ChatMessage,
    responses((status = 200, body = Event, content_type = "application/x-ndjson")))]
pub async fn chat(call: Call, id: Path<i64>, body: Json<ChatMessage>) -> Result<HttpResponse> {
    events(call, move |c, emit| {
        Ok(Event::Answer { turn: c.app.assistant.chat(&c.actor, *id, &body, &c.progress, emit)? })
    })
    .await
}

/// Your conversations with an agent, the latest first.
#[utoipa::path(get, path = "/agents/{id}/conversations", params(("id" = i64, Path)),
    responses((status = 200, body = Vec<ConversationSummary>)))]
pub async fn list_conversations(call: Call, id: Path<i64>) -> Result<HttpResponse> {
    call.json(move |c| c.app.assistant.conversations(&c.actor, *id)).await
}

/// One of your conversations.
#[utoipa::path(get, path = "/conversations/{id}", params(("id" = i64, Path)), responses((status = 200, body = Conversation)))]
pub async fn get_conversation(call: Call, id: Path<i64>) -> Result<HttpResponse> {
    call.json(move |c| c.app.assistant.conversation(&c.actor, *id)).await
}

/// Delete one of your conversations.
#[utoipa::path(delete, path = "/conversations/{id}", params(("id" = i64, Path)), responses((status = 204)))]
pub async fn delete_conversation(call: Call, id: Path<i64>) -> Result<HttpResponse> {
    call.done(move |c| c.app.assistant.delete_conversation(&c.actor, *id)).await
}
