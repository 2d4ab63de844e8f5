//! What flows, workflows, metrics and dashboards have in common, and their definitions as files.

use actix_web::HttpResponse;
use actix_web::web::{Json, Path, Query};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::call::Call;
use crate::access::Kind;
use crate::definitions::{Applied, File};
use crate::error::Result;
use crate::jobs::Run;
use crate::saved::{Revision, SavedSummary};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct SavedSearch {
    kind: Option<Kind>,
    /// Every word must occur in the name, the description, the folder or the names inside.
    q: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct WhichRevision {
    /// The latest by default.
    pub revision: Option<u32>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Forced {
    /// Confirms that whatever reads it may break.
    force: Option<bool>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ApplyRequest {
    files: Vec<File>,
    #[serde(default)]
    dry_run: bool,
}

/// The handlers that add, get and change one kind of saved work. `$save` is a method like `Shelf::save`.
macro_rules! shelf_routes {
    ($service:ident.$save:ident, $definition:ident, $all:literal, $one:literal, $add:ident, $get:ident, $change:ident) => {
        /// Save a new one.
        #[utoipa::path(post, path = $all, request_body = Draft<$definition>, responses((status = 200, body = Saved<$definition>)))]
        pub async fn $add(call: Call, body: Json<Draft<$definition>>) -> Result<HttpResponse> {
            call.json(move |c| c.app.$service.$save(&c.actor, None, body.into_inner())).await
        }

        /// One with its definition.
        #[utoipa::path(get, path = $one, params(("id" = i64, Path), super::saved::WhichRevision), responses((status = 200, body = Saved<$definition>)))]
        pub async fn $get(call: Call, id: Path<i64>, which: actix_web::web::Query<super::saved::WhichRevision>) -> Result<HttpResponse> {
            call.json(move |c| c.app.$service.get(&c.actor, *id, which.revision)).await
        }

        /// Save a new revision.
        #[utoipa::path(put, path = $one, params(("id" = i64, Path)), request_body = Draft<$definition>, responses((status = 200, body = Saved<$definition>)))]
        pub async fn $change(call: Call, id: Path<i64>, body: Json<Draft<$definition>>) -> Result<HttpResponse> {
            call.json(move |c| c.app.$service.$save(&c.actor, Some(*id), body.into_inner())).await
        }
    };
}
pub(super) use shelf_routes;

/// The flows, workflows, metrics and dashboards that you can read.
#[utoipa::path(get, path = "/saved", params(SavedSearch), responses((status = 200, body = Vec<SavedSummary>)))]
pub async fn list_saved(call: Call, search: Query<SavedSearch>) -> Result<HttpResponse> {
    call.json(move |c| c.app.library.search(&c.actor, search.kind, search.q.as_deref().unwrap_or_default()))
        .await
}

/// Delete one. The tables that it made stay.
#[utoipa::path(delete, path = "/saved/{id}", params(("id" = i64, Path), Forced), responses((status = 204)))]
pub async fn delete_saved(call: Call, id: Path<i64>, forced: Query<Forced>) -> Result<HttpResponse> {
    call.done(move |c| c.app.library.delete(&c.actor, *id, forced.force == Some(true))).await
}

/// Its revisions, newest first.
#[utoipa::path(get, path = "/saved/{id}/revisions", params(("id" = i64, Path)), responses((status = 200, body = Vec<Revision>)))]
pub async fn list_revisions(call: Call, id: Path<i64>) -> Result<HttpResponse> {
    call.json(move |c| c.app.library.revisions(&c.actor, *id)).await
}

/// Its latest runs, of those that you may see.
#[utoipa::path(get, path = "/saved/{id}/runs", params(("id" = i64, Path)), responses((status = 200, body = Vec<Run>)))]
pub async fn list_saved_runs(call: Call, id: Path<i64>) -> Result<HttpResponse> {
    call.json(move |c| c.app.jobs.runs_of(&c.actor, c.app.library.get(&c.actor, *id)?.reference())).await
}

/// All the saved work that you can read, as TOML files.
#[utoipa::path(get, path = "/definitions", responses((status = 200, body = Vec<File>)))]
pub async fn export_definitions(call: Call) -> Result<HttpResponse> {
    call.json(|c| c.app.definitions.export(&c.actor)).await
}

/// Create or update saved work from TOML files: all of them, or none.
#[utoipa::path(post, path = "/definitions", request_body = ApplyRequest, responses((status = 200, body = Vec<Applied>)))]
pub async fn apply_definitions(call: Call, body: Json<ApplyRequest>) -> Result<HttpResponse> {
    call.json(move |c| c.app.definitions.apply(&c.actor, &body.files, body.dry_run)).await
}
