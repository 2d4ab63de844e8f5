//! Prep flows.

use actix_web::HttpResponse;
use actix_web::web::{Json, Path};
use serde::Deserialize;
use utoipa::ToSchema;

use super::call::Call;
use crate::error::Result;
use crate::jobs::Run;
use crate::prep::{self, Flow, FlowColumn, FlowPlan, JoinCounts};
use crate::saved::{Draft, Saved, Shelf};

super::saved::shelf_routes!(
    flows.save_reviewed,
    Flow,
    "/flows",
    "/flows/{id}",
    add_flow,
    get_flow,
    change_flow
);

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FlowStepRequest {
    definition: Flow,
    /// 0 is the base. The last by default.
    step: Option<usize>,
}

/// Compile a flow without saving it: each step's columns, and the SQL of one.
#[utoipa::path(post, path = "/flows/plan", request_body = FlowStepRequest, responses((status = 200, body = FlowPlan)))]
pub async fn plan_flow(call: Call, body: Json<FlowStepRequest>) -> Result<HttpResponse> {
    call.json(move |c| c.app.flows.plan(&c.actor, &body.definition, body.step, &c.progress)).await
}

/// How many rows on each side of a join have a match.
#[utoipa::path(post, path = "/flows/join", request_body = FlowStepRequest, responses((status = 200, body = JoinCounts)))]
pub async fn count_join(call: Call, body: Json<FlowStepRequest>) -> Result<HttpResponse> {
    call.json(move |c| {
        c.app.flows.count_join(
            &c.actor,
            &body.definition,
            body.step.unwrap_or(body.definition.steps.len()),
            &c.progress,
        )
    })
    .await
}

/// Run a flow, with its owner's rights.
#[utoipa::path(post, path = "/flows/{id}/runs", params(("id" = i64, Path)), request_body = prep::Options, responses((status = 202, body = Run)))]
pub async fn run_flow(call: Call, id: Path<i64>, body: Json<prep::Options>) -> Result<HttpResponse> {
    call.submit(move |c| c.app.flows.job(&c.actor, *id, *body)).await
}

/// The columns of a flow's table, each with those that it is computed from.
#[utoipa::path(get, path = "/flows/{id}/columns", params(("id" = i64, Path)), responses((status = 200, body = Vec<FlowColumn>)))]
pub async fn list_flow_columns(call: Call, id: Path<i64>) -> Result<HttpResponse> {
    call.json(move |c| c.app.flows.columns(&c.actor, *id)).await
}
