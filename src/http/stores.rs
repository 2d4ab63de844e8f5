//! The tables of buckets, server folders and table catalogs.

use actix_web::HttpResponse;
use actix_web::web::{Json, Path, Query};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::call::Call;
use crate::buckets::{Grouping, StoreFiles, StoreListing, StoreTable};
use crate::error::Result;
use crate::ingest::ReadOptions;
use crate::jobs::Run;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct FilesOf {
    table: String,
    /// How many files to pass over.
    #[serde(default)]
    #[param(required = false)]
    offset: usize,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RegroupRequest {
    /// Below the source's own folder. Empty for that one itself.
    folder: String,
    grouping: Grouping,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct StoreReadRequest {
    table: String,
    /// They take the place of those that it had.
    options: ReadOptions,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MountRequest {
    /// A catalog folder, which is created if need be. Null takes its tables out of the catalog.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(required)]
    folder: Option<String>,
    /// Unmount it although saved work reads its tables.
    #[serde(default)]
    force: bool,
}

#[derive(Serialize, ToSchema)]
pub struct Mounted {
    /// One for each table that could not be mounted.
    remarks: Vec<String>,
}

/// The tables that the last crawl of a bucket, a folder or a table catalog found.
#[utoipa::path(get, path = "/connections/{id}/store", params(("id" = i64, Path)), responses((status = 200, body = StoreListing)))]
pub async fn get_store(call: Call, id: Path<i64>) -> Result<HttpResponse> {
    call.json(move |c| c.app.buckets.listing(&c.actor, *id)).await
}

/// The files that a table has now, each with its columns.
#[utoipa::path(get, path = "/connections/{id}/store/files", params(("id" = i64, Path), FilesOf), responses((status = 200, body = StoreFiles)))]
pub async fn list_store_files(call: Call, id: Path<i64>, of: Query<FilesOf>) -> Result<HttpResponse> {
    call.json(move |c| c.app.buckets.files(&c.actor, *id, &of.table, of.offset, &c.progress)).await
}

/// Choose how the files below a folder make tables, and crawl.
#[utoipa::path(post, path = "/connections/{id}/store/regroup", params(("id" = i64, Path)), request_body = RegroupRequest, responses((status = 202, body = Run)))]
pub async fn regroup_store(call: Call, id: Path<i64>, body: Json<RegroupRequest>) -> Result<HttpResponse> {
    call.submit(move |c| c.app.crawler.regrouping(&c.actor, *id, &body.folder, body.grouping)).await
}

/// Read every row of a table with these options, which it keeps if that works.
#[utoipa::path(post, path = "/connections/{id}/store/read", params(("id" = i64, Path)), request_body = StoreReadRequest, responses((status = 202, body = Run)))]
pub async fn read_store_table(
    call: Call,
    id: Path<i64>,
    body: Json<StoreReadRequest>,
) -> Result<HttpResponse> {
    call.submit(move |c| c.app.buckets.read_job(&c.actor, *id, &body.table, body.options.clone())).await
}

/// Mount a source's tables under a catalog folder, move them to another, or unmount them.
#[utoipa::path(put, path = "/connections/{id}/mount", params(("id" = i64, Path)), request_body = MountRequest, responses((status = 200, body = Mounted)))]
pub async fn mount_store(call: Call, id: Path<i64>, body: Json<MountRequest>) -> Result<HttpResponse> {
    call.json(move |c| {
        Ok(Mounted {
            remarks: c.app.buckets.mount(&c.actor, *id, body.folder.as_deref(), body.force, &c.progress)?,
        })
    })
    .await
}

/// What the crawl found behind a mounted table. Null for any other table.
#[utoipa::path(get, path = "/datasets/{id}/store", params(("id" = i64, Path)), responses((status = 200, body = Option<StoreTable>)))]
pub async fn get_store_table(call: Call, id: Path<i64>) -> Result<HttpResponse> {
    call.json(move |c| c.app.buckets.behind(&c.actor, *id)).await
}
