//! The server's own state, for admins, and its manual.

use actix_web::HttpResponse;
use actix_web::web::Path;
use rust_embed::Embed;
use serde::Serialize;
use utoipa::ToSchema;

use super::call::Call;
use crate::error::Result;
use crate::system::{self, Activity, SystemStatus, TableSpace};

#[derive(Embed)]
#[folder = "docs"]
struct Docs;

#[derive(Serialize, ToSchema)]
struct ManualPage {
    name: String,
    /// Markdown that starts with the title.
    text: String,
}

/// The version, the disk, and what is stored and cached.
#[utoipa::path(get, path = "/system", responses((status = 200, body = SystemStatus)))]
pub async fn get_system(call: Call) -> Result<HttpResponse> {
    call.json(|c| system::status(&c.app, &c.actor)).await
}

/// The disk that each stored table takes, largest first.
#[utoipa::path(get, path = "/system/tables", responses((status = 200, body = Vec<TableSpace>)))]
pub async fn list_table_space(call: Call) -> Result<HttpResponse> {
    call.json(|c| system::tables(&c.app, &c.actor)).await
}

/// The server's queries that are under way, and every unfinished run.
#[utoipa::path(get, path = "/system/activity", responses((status = 200, body = Activity)))]
pub async fn get_activity(call: Call) -> Result<HttpResponse> {
    call.json(|c| system::activity(&c.app, &c.actor)).await
}

/// Stop anyone's query.
#[utoipa::path(delete, path = "/system/queries/{id}", params(("id" = u64, Path)), responses((status = 204)))]
pub async fn stop_query(call: Call, id: Path<u64>) -> Result<HttpResponse> {
    call.done(move |c| c.app.queries.stop(&c.actor, *id)).await
}

/// Every page of this version's manual.
#[utoipa::path(get, path = "/manual", responses((status = 200, body = Vec<ManualPage>)))]
pub async fn get_manual() -> HttpResponse {
    let page = |file: std::borrow::Cow<str>| {
        let name = file.strip_suffix(".md")?.to_owned();
        Some(ManualPage { name, text: String::from_utf8_lossy(&Docs::get(&file)?.data).into_owned() })
    };
    let settings = ManualPage {
        name: "settings".into(),
        text: format!("# Settings\n\n```toml\n{}```\n", include_str!("../../config.example.toml")),
    };
    HttpResponse::Ok().json(Docs::iter().filter_map(page).chain([settings]).collect::<Vec<_>>())
}
