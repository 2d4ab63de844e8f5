//! The streams of apps, and syncing them.

use actix_web::HttpResponse;
use actix_web::web::{Json, Path, Query};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::call::Call;
use crate::error::Result;
use crate::jobs::Run;
use crate::sync::{Choice, StreamColumn, StreamState};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SomeStreams {
    /// Ids or names. Empty means those that are chosen.
    #[serde(default)]
    streams: Vec<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct OneStream {
    /// Its id or name.
    stream: String,
}

/// An app's streams as last discovered, each with its mode, mark and last result.
#[utoipa::path(get, path = "/connections/{id}/streams", params(("id" = i64, Path)), responses((status = 200, body = Vec<StreamState>)))]
pub async fn list_streams(call: Call, id: Path<i64>) -> Result<HttpResponse> {
    call.json(move |c| c.app.syncs.streams(&c.actor, *id)).await
}

/// Ask an app which streams it has.
#[utoipa::path(post, path = "/connections/{id}/streams/discover", params(("id" = i64, Path)), responses((status = 200, body = Vec<StreamState>)))]
pub async fn discover_streams(call: Call, id: Path<i64>) -> Result<HttpResponse> {
    call.json(move |c| c.app.syncs.discover(&c.actor, *id, &c.progress)).await
}

/// Choose streams, and columns to leave out. Until the first choice, all streams are synced.
#[utoipa::path(patch, path = "/connections/{id}/streams", params(("id" = i64, Path)), request_body = Vec<Choice>, responses((status = 200, body = Vec<StreamState>)))]
pub async fn choose_streams(call: Call, id: Path<i64>, body: Json<Vec<Choice>>) -> Result<HttpResponse> {
    call.json(move |c| c.app.syncs.choose(&c.actor, *id, &body, false)).await
}

/// The columns that a stream has, going by its table and its first records.
#[utoipa::path(get, path = "/connections/{id}/streams/columns", params(("id" = i64, Path), OneStream), responses((status = 200, body = Vec<StreamColumn>)))]
pub async fn list_stream_columns(call: Call, id: Path<i64>, of: Query<OneStream>) -> Result<HttpResponse> {
    call.json(move |c| c.app.syncs.columns(&c.actor, *id, &of.stream, &c.progress)).await
}

/// Forget the marks of streams, so that the next sync reads everything and replaces their rows.
#[utoipa::path(post, path = "/connections/{id}/streams/start-over", params(("id" = i64, Path)), request_body = SomeStreams, responses((status = 204)))]
pub async fn start_over(call: Call, id: Path<i64>, body: Json<SomeStreams>) -> Result<HttpResponse> {
    call.done(move |c| c.app.syncs.start_over(&c.actor, *id, &body.streams)).await
}

/// Sync an app, as its owner. The run fails with `partial_sync` if only some streams do.
#[utoipa::path(post, path = "/connections/{id}/sync", params(("id" = i64, Path)), request_body = SomeStreams, responses((status = 202, body = Run)))]
pub async fn start_sync(call: Call, id: Path<i64>, body: Json<SomeStreams>) -> Result<HttpResponse> {
    call.submit(move |c| c.app.syncs.job(&c.actor, *id, body.into_inner().streams)).await
}
