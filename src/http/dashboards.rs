//! Dashboards, their widgets, and metrics.

use actix_web::web::{Json, Path};
use actix_web::{HttpRequest, HttpResponse};
use serde::Deserialize;
use utoipa::ToSchema;

use super::call::{Call, Caller};
use super::download::Download;
use super::query::rows;
use crate::access::Mandate;
use crate::dashboards::{Dashboard, FilterOptions, OpenedWidget, WidgetRequest};
use crate::error::{Error, Result};
use crate::metrics::{MetricQuery, MetricSet, MetricSql};
use crate::query::Query;
use crate::query::output::{Format, JsonResult};
use crate::saved::{Draft, Saved, Shelf};

super::saved::shelf_routes!(
    dashboards.save,
    Dashboard,
    "/dashboards",
    "/dashboards/{id}",
    add_dashboard,
    get_dashboard,
    change_dashboard
);
super::saved::shelf_routes!(
    metrics.save,
    MetricSet,
    "/metrics",
    "/metrics/{id}",
    add_metrics,
    get_metrics,
    change_metrics
);

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WidgetQuery {
    request: WidgetRequest,
    /// Over the table `result`. All of that by default.
    sql: Option<String>,
    limit: Option<u64>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WidgetExport {
    request: WidgetRequest,
    format: Format,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OptionsRequest {
    request: WidgetRequest,
    filter: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MetricRequest {
    /// Of a saved set of metrics.
    id: Option<i64>,
    /// In its place, one that is being edited.
    definition: Option<MetricSet>,
    query: MetricQuery,
    limit: Option<u64>,
}

impl MetricRequest {
    fn compile(self, c: &Caller) -> Result<MetricSql> {
        let set = match (self.id, self.definition) {
            (Some(id), None) => c.app.metrics.get(&c.actor, id, None)?.definition,
            (None, Some(definition)) => definition,
            _ => return Err(Error::invalid("Give either `id` or `definition`.")),
        };
        c.app.metrics.compile(&Mandate::own(&c.actor), &set, &self.query, &c.progress)
    }
}

/// A widget's columns, and how old its data is.
#[utoipa::path(post, path = "/widgets/open", request_body = WidgetRequest, responses((status = 200, body = OpenedWidget)))]
pub async fn open_widget(call: Call, body: Json<WidgetRequest>) -> Result<HttpResponse> {
    call.json(move |c| c.app.dashboards.open(&c.actor, &body, &c.progress)).await
}

/// Run SQL over a widget's whole result, and answer as `/query` does.
#[utoipa::path(post, path = "/widgets/query", request_body = WidgetQuery, responses((status = 200, content(
    (JsonResult = "application/json"),
    ("application/vnd.apache.arrow.stream"),
))))]
pub async fn query_widget(call: Call, request: HttpRequest, body: Json<WidgetQuery>) -> Result<HttpResponse> {
    rows(call, &request, body.limit, move |c, format, limit| {
        c.app.dashboards.query(
            &c.actor,
            &body.request,
            body.sql.as_deref().unwrap_or("FROM result"),
            format,
            limit,
            &c.progress,
        )
    })
    .await
}

/// Download every row of a widget.
#[utoipa::path(post, path = "/widgets/export", request_body = WidgetExport, responses((status = 200, content_type = "application/octet-stream")))]
pub async fn export_widget(call: Call, body: Json<WidgetExport>) -> Result<HttpResponse> {
    let format = body.format;
    let download = call.run(move |c| {
        Download::written(c.app.state.dir.root(), format, |out| {
            c.app.dashboards.export(&c.actor, &body.request, format, &c.progress, out)
        })
    });
    Ok(download.await?.send(format.media_type(), &format!("result.{}", format.extension())))
}

/// The values that a filter offers from a column.
#[utoipa::path(post, path = "/widgets/options", request_body = OptionsRequest, responses((status = 200, body = FilterOptions)))]
pub async fn list_options(call: Call, body: Json<OptionsRequest>) -> Result<HttpResponse> {
    call.json(move |c| c.app.dashboards.options(&c.actor, &body.request, &body.filter, &c.progress)).await
}

/// The SQL that answers a question about metrics.
#[utoipa::path(post, path = "/metrics/sql", request_body = MetricRequest, responses((status = 200, body = MetricSql)))]
pub async fn compile_metrics(call: Call, body: Json<MetricRequest>) -> Result<HttpResponse> {
    call.json(move |c| body.into_inner().compile(c)).await
}

/// Run that SQL, and answer as `/query` does.
#[utoipa::path(post, path = "/metrics/query", request_body = MetricRequest, responses((status = 200, content(
    (JsonResult = "application/json"),
    ("application/vnd.apache.arrow.stream"),
))))]
pub async fn query_metrics(
    call: Call,
    request: HttpRequest,
    body: Json<MetricRequest>,
) -> Result<HttpResponse> {
    rows(call, &request, body.limit, move |c, format, limit| {
        let (sql, mut bytes) = (body.into_inner().compile(c)?.sql, Vec::new());
        let query = Query { limit: Some(limit), ..Query::all(&sql, format) };
        c.app.queries.run(&c.actor, &query, &c.progress, &mut bytes).map(|extent| (bytes.into(), extent))
    })
    .await
}
