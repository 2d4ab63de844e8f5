//! Backups, for admins. Restoring is a command, since the server must be stopped for it.

use actix_web::HttpResponse;
use actix_web::web::Path;

use super::call::Call;
use super::download::Download;
use crate::backup::{Backup, BackupList};
use crate::error::Result;
use crate::jobs::Run;

/// The backups in `backup.folder`, and their schedule.
#[utoipa::path(get, path = "/backups", responses((status = 200, body = BackupList)))]
pub async fn list_backups(call: Call) -> Result<HttpResponse> {
    call.json(|c| c.app.backups.list(&c.actor)).await
}

/// Make one there now.
#[utoipa::path(post, path = "/backups", responses((status = 202, body = Run)))]
pub async fn start_backup(call: Call) -> Result<HttpResponse> {
    call.submit(|c| c.actor.require_admin().map(|()| Backup(None))).await
}

/// Download one.
#[utoipa::path(get, path = "/backups/{name}", params(("name" = String, Path)), responses((status = 200, content_type = "application/zip")))]
pub async fn get_backup(call: Call, name: Path<String>) -> Result<HttpResponse> {
    let (file, name) = call.run(move |c| c.app.backups.open(&c.actor, &name)).await?;
    Ok(Download::of(file)?.send("application/zip", &name))
}
