//! Workflows.

use actix_web::web::{Json, Path};
use actix_web::{HttpRequest, HttpResponse};
use serde::Deserialize;
use utoipa::ToSchema;

use super::call::{Call, Caller};
use super::download::Download;
use super::query::rows;
use crate::access::Mandate;
use crate::dashboards::Changes;
use crate::error::{Error, Result};
use crate::jobs::Run;
use crate::query::output::{Extent, Format, JsonResult, Output};
use crate::saved::{Draft, Saved, Shelf};
use crate::workflows::{self, Arguments, Given, Goal, Publication, Published, Report, Workflow};

super::saved::shelf_routes!(
    workflows.save,
    Workflow,
    "/workflows",
    "/workflows/{id}",
    add_workflow,
    get_workflow,
    change_workflow
);

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkflowTrial {
    definition: Workflow,
    #[serde(default)]
    #[schema(value_type = HashMap<String, Given>)]
    parameters: Arguments,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkflowQueryRequest {
    /// Of a workflow, whose published revision runs.
    id: Option<i64>,
    /// In its place, one that is being edited.
    definition: Option<Workflow>,
    query: String,
    /// The place of one of its cells, from 0.
    cell: Option<usize>,
    #[serde(default)]
    #[schema(value_type = HashMap<String, Given>)]
    parameters: Arguments,
    /// For a query.
    limit: Option<u64>,
    /// For an export. CSV by default.
    format: Option<Format>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct QueryRenaming {
    definition: Workflow,
    from: String,
    to: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PublishRequest {
    revision: u32,
    #[serde(default)]
    note: String,
}

impl WorkflowQueryRequest {
    fn write(self, c: &Caller, format: Format, limit: Option<u64>, out: Output) -> Result<Extent> {
        let (workflows, mandate) = (&c.app.workflows, Mandate::own(&c.actor));
        let workflow = match (self.id, self.definition) {
            (Some(id), None) => workflows.published(&c.actor, id)?.definition,
            (None, Some(definition)) => definition,
            _ => return Err(Error::invalid("Give either `id` or `definition`.")),
        };
        let prepared =
            workflows.prepare(&mandate, &workflow, &self.parameters, Goal::One(&self.query, self.cell))?;
        workflows.write_result(&prepared, format, limit, &c.progress, out)
    }
}

/// Check every query and learn its columns, without running it. No procedure is called.
#[utoipa::path(post, path = "/workflows/validate", request_body = WorkflowTrial, responses((status = 200, body = Vec<Report>)))]
pub async fn validate_workflow(call: Call, body: Json<WorkflowTrial>) -> Result<HttpResponse> {
    call.json(move |c| c.app.workflows.try_out(&c.actor, &body.definition, None, &c.progress)).await
}

/// Run every query of a draft with your own rights, and store nothing.
#[utoipa::path(post, path = "/workflows/try", request_body = WorkflowTrial, responses((status = 200, body = Vec<Report>)))]
pub async fn try_workflow(call: Call, body: Json<WorkflowTrial>) -> Result<HttpResponse> {
    call.json(move |c| {
        c.app.workflows.try_out(&c.actor, &body.definition, Some(&body.parameters), &c.progress)
    })
    .await
}

/// The rows of one query, as `/query` gives them.
#[utoipa::path(post, path = "/workflows/query", request_body = WorkflowQueryRequest, responses((status = 200, content(
    (JsonResult = "application/json"),
    ("application/vnd.apache.arrow.stream"),
))))]
pub async fn query_workflow(
    call: Call,
    request: HttpRequest,
    body: Json<WorkflowQueryRequest>,
) -> Result<HttpResponse> {
    rows(call, &request, body.limit, move |c, format, limit| {
        let mut bytes = Vec::new();
        body.into_inner().write(c, format, Some(limit), &mut bytes).map(|extent| (bytes.into(), extent))
    })
    .await
}

/// Download every row of one query.
#[utoipa::path(post, path = "/workflows/export", request_body = WorkflowQueryRequest, responses((status = 200, content_type = "application/octet-stream")))]
pub async fn export_workflow(call: Call, body: Json<WorkflowQueryRequest>) -> Result<HttpResponse> {
    let format = body.format.unwrap_or(Format::Csv);
    let download = call.run(move |c| {
        Download::written(c.app.state.dir.root(), format, |out| {
            body.into_inner().write(c, format, None, out).map(drop)
        })
    });
    Ok(download.await?.send(format.media_type(), &format!("result.{}", format.extension())))
}

/// A draft with one query renamed, also in those that read it. Widgets follow when it is published.
#[utoipa::path(post, path = "/workflows/rename", request_body = QueryRenaming, responses((status = 200, body = Workflow)))]
pub async fn rename_query(call: Call, body: Json<QueryRenaming>) -> Result<HttpResponse> {
    let QueryRenaming { mut definition, from, to } = body.into_inner();
    call.json(move |c| {
        c.app.workflows.rename_query(&c.actor, &mut definition, &from, &to).map(|()| definition)
    })
    .await
}

/// What publishing a revision would change.
#[utoipa::path(post, path = "/workflows/{id}/changes", params(("id" = i64, Path)), request_body = PublishRequest, responses((status = 200, body = Changes)))]
pub async fn list_changes(call: Call, id: Path<i64>, body: Json<PublishRequest>) -> Result<HttpResponse> {
    call.json(move |c| c.app.dashboards.changes(&c.actor, *id, body.revision, &c.progress)).await
}

/// Publish a revision. An earlier one rolls back.
#[utoipa::path(post, path = "/workflows/{id}/publications", params(("id" = i64, Path)), request_body = PublishRequest, responses((status = 200, body = Publication)))]
pub async fn publish_workflow(call: Call, id: Path<i64>, body: Json<PublishRequest>) -> Result<HttpResponse> {
    call.json(move |c| {
        Ok(c.app.dashboards.publish(&c.actor, *id, body.revision, &body.note, true, &c.progress)?.0)
    })
    .await
}

/// Its publications, newest first. The first is in force.
#[utoipa::path(get, path = "/workflows/{id}/publications", params(("id" = i64, Path)), responses((status = 200, body = Vec<Publication>)))]
pub async fn list_publications(call: Call, id: Path<i64>) -> Result<HttpResponse> {
    call.json(move |c| c.app.workflows.publications(&c.actor, *id)).await
}

/// The revision that is in force.
#[utoipa::path(get, path = "/workflows/{id}/published", params(("id" = i64, Path)), responses((status = 200, body = Published)))]
pub async fn get_published(call: Call, id: Path<i64>) -> Result<HttpResponse> {
    call.json(move |c| c.app.workflows.published(&c.actor, *id)).await
}

/// Run all of the published revision.
#[utoipa::path(post, path = "/workflows/{id}/runs", params(("id" = i64, Path)), request_body = workflows::Options, responses((status = 202, body = Run)))]
pub async fn run_workflow(call: Call, id: Path<i64>, body: Json<workflows::Options>) -> Result<HttpResponse> {
    call.submit(move |c| c.app.workflows.job(&c.actor, *id, body.into_inner())).await
}

/// How each query of a workflow's run went.
#[utoipa::path(get, path = "/runs/{id}/queries", params(("id" = i64, Path)), responses((status = 200, body = Vec<Report>)))]
pub async fn list_run_queries(call: Call, id: Path<i64>) -> Result<HttpResponse> {
    call.json(move |c| c.app.workflows.reports_of(c.app.jobs.run(&c.actor, *id)?.id)).await
}
