//! Schedules, and the inbox of notices.

use actix_web::HttpResponse;
use actix_web::web::{Json, Path, Query};

use super::call::Call;
use crate::access::ObjectRef;
use crate::error::Result;
use crate::jobs::{NewSchedule, Schedule};
use crate::notices::Notice;

/// The schedules of the objects that you can read.
#[utoipa::path(get, path = "/schedules", responses((status = 200, body = Vec<Schedule>)))]
pub async fn list_schedules(call: Call) -> Result<HttpResponse> {
    call.json(|c| c.app.schedules.list(&c.actor)).await
}

/// Set or pause the schedule of a table, a connection, a flow, a workflow or a dashboard.
#[utoipa::path(put, path = "/schedules", request_body = NewSchedule, responses((status = 200, body = Schedule)))]
pub async fn set_schedule(call: Call, body: Json<NewSchedule>) -> Result<HttpResponse> {
    call.json(move |c| c.app.schedules.set(&c.actor, &body)).await
}

/// Have an object run only on demand.
#[utoipa::path(delete, path = "/schedules", params(ObjectRef), responses((status = 204)))]
pub async fn remove_schedule(call: Call, object: Query<ObjectRef>) -> Result<HttpResponse> {
    call.done(move |c| c.app.schedules.remove(&c.actor, *object)).await
}

/// Your latest notices, newest first.
#[utoipa::path(get, path = "/notices", responses((status = 200, body = Vec<Notice>)))]
pub async fn list_notices(call: Call) -> Result<HttpResponse> {
    call.json(|c| c.app.notices.inbox(&c.actor)).await
}

/// Mark a notice as read, and all before it.
#[utoipa::path(post, path = "/notices/{id}/read", params(("id" = i64, Path)), responses((status = 204)))]
pub async fn read_notices(call: Call, id: Path<i64>) -> Result<HttpResponse> {
    call.done(move |c| c.app.notices.mark_read(&c.actor, *id)).await
}
