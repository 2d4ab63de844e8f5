//! Connections, and the tables that come from them.

use actix_web::HttpResponse;
use actix_web::web::{Json, Path, Query};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::call::Call;
use super::datasets::Force;
use crate::connections::{Connection, Draft, Health, RemoteSchema};
use crate::connectors::{self, Connector};
use crate::datasets::{Fetch, TableName, Upstream};
use crate::error::Result;
use crate::jobs::Run;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Changing {
    /// The connection that the draft would change, whose stored secrets it may keep.
    id: Option<i64>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Afresh {
    /// Ask the database again, and do not answer from the last listing.
    #[serde(default)]
    #[param(required = false)]
    afresh: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Full {
    /// Read every row, although the table has a cursor. Rows that were deleted at the source then go.
    #[serde(default)]
    #[param(required = false)]
    full: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FetchRequest {
    /// The table in Tarn. One that exists gets a new version, and this as its origin.
    name: String,
    from: Upstream,
    /// The columns that tell rows apart. It goes with a cursor.
    #[serde(default)]
    key: Vec<String>,
    /// Replace a table although saved work reads a column that would go. The run fails with `has_dependents` otherwise.
    #[serde(default)]
    force: bool,
}

/// The kinds of connection, each with the fields of its form.
#[utoipa::path(get, path = "/connectors", responses((status = 200, body = Vec<Connector>)))]
pub async fn list_connectors() -> HttpResponse {
    HttpResponse::Ok().json(connectors::ALL)
}

/// The connections that you may use.
#[utoipa::path(get, path = "/connections", responses((status = 200, body = Vec<Connection>)))]
pub async fn list_connections(call: Call) -> Result<HttpResponse> {
    call.json(|c| c.app.connections.list(&c.actor)).await
}

/// Save a new connection, without testing it.
#[utoipa::path(post, path = "/connections", request_body = Draft, responses((status = 200, body = Connection)))]
pub async fn add_connection(call: Call, body: Json<Draft>) -> Result<HttpResponse> {
    call.json(move |c| c.app.connections.save(&c.actor, None, &body)).await
}

/// Test a connection before it is saved. A failure is in the answer's `error`.
#[utoipa::path(post, path = "/connections/test", params(Changing), request_body = Draft, responses((status = 200, body = Health)))]
pub async fn test_draft(call: Call, of: Query<Changing>, body: Json<Draft>) -> Result<HttpResponse> {
    call.json(move |c| c.app.connections.test_draft(&c.actor, of.id, &body, &c.progress)).await
}

/// A connection, with its health.
#[utoipa::path(get, path = "/connections/{id}", params(("id" = i64, Path)), responses((status = 200, body = Connection)))]
pub async fn get_connection(call: Call, id: Path<i64>) -> Result<HttpResponse> {
    call.json(move |c| c.app.connections.get(&c.actor, *id)).await
}

/// Change a connection.
#[utoipa::path(put, path = "/connections/{id}", params(("id" = i64, Path)), request_body = Draft, responses((status = 200, body = Connection)))]
pub async fn change_connection(call: Call, id: Path<i64>, body: Json<Draft>) -> Result<HttpResponse> {
    call.json(move |c| c.app.connections.save(&c.actor, Some(*id), &body)).await
}

/// Delete a connection, with its secrets. Imported tables keep their rows.
#[utoipa::path(delete, path = "/connections/{id}", params(("id" = i64, Path), Force), responses((status = 204)))]
pub async fn delete_connection(call: Call, id: Path<i64>, force: Query<Force>) -> Result<HttpResponse> {
    call.done(move |c| c.app.connections.delete(&c.actor, *id, force.force)).await
}

/// Test a connection, and keep the result on it.
#[utoipa::path(post, path = "/connections/{id}/test", params(("id" = i64, Path)), responses((status = 200, body = Health)))]
pub async fn test_connection(call: Call, id: Path<i64>) -> Result<HttpResponse> {
    call.json(move |c| c.app.connections.test(&c.actor, *id, &c.progress)).await
}

/// A connection's tables and columns.
#[utoipa::path(get, path = "/connections/{id}/schema", params(("id" = i64, Path), Afresh), responses((status = 200, body = RemoteSchema)))]
pub async fn get_remote_schema(call: Call, id: Path<i64>, how: Query<Afresh>) -> Result<HttpResponse> {
    call.json(move |c| c.app.buckets.schema(&c.actor, *id, how.afresh, &c.progress)).await
}

/// Put each of a connection's tables in the catalog, and report what has changed.
#[utoipa::path(post, path = "/connections/{id}/crawl", params(("id" = i64, Path)), responses((status = 202, body = Run)))]
pub async fn crawl_connection(call: Call, id: Path<i64>) -> Result<HttpResponse> {
    call.submit(move |c| c.app.crawler.job(&c.actor, *id)).await
}

/// Import a connection's table or query, or link its table.
#[utoipa::path(post, path = "/fetches", request_body = FetchRequest, responses((status = 202, body = Run)))]
pub async fn start_fetch(call: Call, body: Json<FetchRequest>) -> Result<HttpResponse> {
    let FetchRequest { name, from, key, force } = body.into_inner();
    call.submit(move |c| {
        let job = Fetch { key, force, ..Fetch::new(TableName::parse(&name)?, from) };
        c.app.datasets.check_fetch(&c.actor, &job).map(|_| job)
    })
    .await
}

/// Read an imported table again, or a linked table's columns.
#[utoipa::path(post, path = "/datasets/{id}/refresh", params(("id" = i64, Path), Full, Force), responses((status = 202, body = Run)))]
pub async fn refresh_dataset(
    call: Call,
    id: Path<i64>,
    how: Query<Full>,
    force: Query<Force>,
) -> Result<HttpResponse> {
    call.submit(move |c| {
        Ok(Fetch { full: how.full, force: force.force, ..c.app.datasets.refresh_job(&c.actor, *id)? })
    })
    .await
}
