//! Running SQL.

use std::time::Instant;

use actix_web::http::header::ACCEPT;
use actix_web::web::{self, Json, Path};
use actix_web::{HttpRequest, HttpResponse};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::call::{Call, Caller};
use super::download::Download;
use crate::catalog::TableSchema;
use crate::connectors::sql::{ListedColumn, Param};
use crate::error::Result;
use crate::profiles::Profile;
use crate::query::output::{Extent, Format, JsonResult};
use crate::query::{Direct, Plan, Query};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct QueryRequest {
    /// One statement that only reads.
    sql: String,
    /// The most rows to return. `total_rows` counts them all.
    limit: Option<u64>,
    /// The name of the connection to run on, in its own dialect. Without one, the SQL runs on Tarn's tables.
    connection: Option<String>,
    /// For a connection: the values of the statement's placeholders, in order.
    #[serde(default)]
    params: Vec<Param>,
    /// Reads only the first 10,000 rows of each linked or mounted table, as a flow's preview does.
    #[serde(default)]
    snapshot: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DirectRequest {
    sql: String,
    connection: String,
    #[serde(default)]
    params: Vec<Param>,
}

#[derive(Serialize, ToSchema)]
pub struct RowCount {
    total_rows: u64,
}

impl DirectRequest {
    fn direct(&self) -> Direct<'_> {
        Direct { connection: &self.connection, sql: &self.sql, params: &self.params }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ExportRequest {
    sql: String,
    format: Format,
    connection: Option<String>,
    #[serde(default)]
    params: Vec<Param>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PlanRequest {
    sql: String,
    /// The page will run it on its own engine, unless the plan says that it cannot.
    #[serde(default)]
    for_browser: bool,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ProfileRequest {
    sql: String,
    /// The places of the columns, from 0. All of them by default.
    columns: Option<Vec<usize>>,
    /// As for a query.
    #[serde(default)]
    snapshot: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PlannedFile {
    version: u32,
    key: String,
}

/// Run a query. Closing the connection cancels it.
///
/// Answers with Arrow IPC when `Accept` asks for it. The headers `X-Total-Rows`, `X-Truncated` and
/// `X-Elapsed-Ms` come with either format. A truncated result from a connection has no total.
#[utoipa::path(post, path = "/query", request_body = QueryRequest, responses((status = 200, content(
    (JsonResult = "application/json"),
    ("application/vnd.apache.arrow.stream"),
))))]
pub async fn run_query(call: Call, request: HttpRequest, body: Json<QueryRequest>) -> Result<HttpResponse> {
    rows(call, &request, body.limit, move |c, format, limit| {
        let mut bytes = Vec::new();
        let query = Query {
            connection: body.connection.as_deref(),
            params: &body.params,
            limit: Some(limit),
            snapshot: body.snapshot,
            ..Query::all(&body.sql, format)
        };
        c.app.queries.run(&c.actor, &query, &c.progress, &mut bytes).map(|extent| (bytes.into(), extent))
    })
    .await
}

/// Answers with what `encode` makes of the format that was asked for and the cap on rows.
pub async fn rows(
    call: Call,
    request: &HttpRequest,
    limit: Option<u64>,
    encode: impl FnOnce(&Caller, Format, u64) -> Result<(bytes::Bytes, Extent)> + Send + 'static,
) -> Result<HttpResponse> {
    let accept = request.headers().get(ACCEPT).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let format = if accept.contains(Format::Arrow.media_type()) { Format::Arrow } else { Format::Json };
    let (limit, started) = (call.app.queries.limit(limit)?, Instant::now());
    let (bytes, extent) = call.run(move |c| encode(c, format, limit)).await?;
    let mut response = HttpResponse::Ok();
    if let Some(total) = extent.total_rows {
        response.insert_header(("X-Total-Rows", total));
    }
    Ok(response
        .content_type(format.media_type())
        .insert_header(("X-Truncated", extent.truncated.to_string()))
        .insert_header(("X-Elapsed-Ms", format!("{:.1}", started.elapsed().as_secs_f64() * 1000.0)))
        .body(bytes))
}

/// Count the rows of a query on a connection. The database runs it again for that.
#[utoipa::path(post, path = "/query/count", request_body = DirectRequest, responses((status = 200, body = RowCount)))]
pub async fn count_query(call: Call, body: Json<DirectRequest>) -> Result<HttpResponse> {
    call.json(move |c| {
        Ok(RowCount { total_rows: c.app.queries.count(&c.actor, &body.direct(), &c.progress)? })
    })
    .await
}

/// The columns that a query on a connection would have, without running it.
#[utoipa::path(post, path = "/query/describe", request_body = DirectRequest, responses((status = 200, body = Vec<ListedColumn>)))]
pub async fn describe_query(call: Call, body: Json<DirectRequest>) -> Result<HttpResponse> {
    call.json(move |c| c.app.queries.describe(&c.actor, &body.direct(), &c.progress)).await
}

/// Download every row of a query.
#[utoipa::path(post, path = "/query/export", request_body = ExportRequest,
    responses((status = 200, content_type = "application/octet-stream")))]
pub async fn export_query(call: Call, body: Json<ExportRequest>) -> Result<HttpResponse> {
    let format = body.format;
    let download = call.run(move |c| {
        let query = Query {
            connection: body.connection.as_deref(),
            params: &body.params,
            ..Query::all(&body.sql, format)
        };
        Download::written(c.app.state.dir.root(), format, |out| {
            c.app.queries.run(&c.actor, &query, &c.progress, out).map(drop)
        })
    });
    Ok(download.await?.send(format.media_type(), &format!("result.{}", format.extension())))
}

/// Check a statement, and learn its tables and whether a browser's engine can run it.
#[utoipa::path(post, path = "/query/plan", request_body = PlanRequest, responses((status = 200, body = Plan)))]
pub async fn plan_query(call: Call, body: Json<PlanRequest>) -> Result<HttpResponse> {
    call.json(move |c| c.app.queries.plan(&c.actor, &body.sql, body.for_browser, &c.progress)).await
}

/// Column profiles and totals of a query's whole result.
#[utoipa::path(post, path = "/query/profile", request_body = ProfileRequest, responses((status = 200, body = Profile)))]
pub async fn profile_query(call: Call, body: Json<ProfileRequest>) -> Result<HttpResponse> {
    call.json(move |c| {
        c.app.profiles.of_query(&c.actor, &body.sql, body.columns.as_deref(), body.snapshot, &c.progress)
    })
    .await
}

/// A planned table as a DuckDB file, whose one table is `data`. It holds only what you may read.
#[utoipa::path(get, path = "/datasets/{id}/file", params(("id" = i64, Path), PlannedFile),
    responses((status = 200, content_type = "application/octet-stream")))]
pub async fn get_table_file(
    call: Call,
    id: Path<i64>,
    file: web::Query<PlannedFile>,
) -> Result<HttpResponse> {
    let download = call.run(move |c| {
        Download::of(c.app.queries.table_file(&c.actor, *id, file.version, &file.key, &c.progress)?)
    });
    Ok(download.await?.send("application/octet-stream", "table.duckdb"))
}

/// Every table with its columns, for an editor.
#[utoipa::path(get, path = "/schema", responses((status = 200, body = Vec<TableSchema>)))]
pub async fn get_schema(call: Call) -> Result<HttpResponse> {
    call.json(|c| c.app.catalog.schema(&c.actor)).await
}
