//! What an admin or a monitor sees of the install as a whole: disk, caches, and work that is under way.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use serde::Serialize;
use utoipa::ToSchema;

use crate::actor::Actor;
use crate::app::App;
use crate::error::Result;
use crate::jobs::Run;
use crate::query::RunningQuery;
use crate::state::{Sql, Timestamp};

#[derive(Serialize, ToSchema)]
pub struct SystemStatus {
    pub version: String,
    pub data_dir: String,
    /// Of the file system that holds the data directory.
    pub disk_bytes: u64,
    pub disk_free_bytes: u64,
    pub stores: Vec<Area>,
    /// Tarn makes these again when it needs them.
    pub caches: Vec<Area>,
}

#[derive(Serialize, ToSchema)]
pub struct Area {
    pub name: AreaName,
    pub bytes: u64,
    /// A cache's budget.
    #[schema(required)]
    pub limit: Option<u64>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AreaName {
    Tables,
    State,
    Uploads,
    WorkInProgress,
    Backups,
    HotCopies,
    Buckets,
    DashboardAnswers,
    DashboardSnapshots,
}

#[derive(Serialize, ToSchema)]
pub struct TableSpace {
    id: i64,
    name: String,
    in_trash: bool,
    versions: u64,
    /// The files of the current version.
    current_bytes: u64,
    /// The files that only earlier versions use.
    history_bytes: u64,
    hot_copy_bytes: u64,
}

#[derive(Serialize, ToSchema)]
pub struct Activity {
    queries: Vec<RunningQuery>,
    runs: Vec<Run>,
}

pub struct Load {
    pub queries: usize,
    /// Kind, status and count.
    pub runs: Vec<(String, String, u64)>,
}

pub fn status(app: &App, actor: &Actor) -> Result<SystemStatus> {
    actor.require_admin()?;
    let (root, config) = (app.state.dir.root(), &app.config);
    let disk = rustix::fs::statvfs(root).map_err(std::io::Error::from)?;
    let size = |names: &[&str]| names.iter().map(|name| size_of_tree(&root.join(name))).sum::<u64>();
    let store = |name, bytes| Area { name, bytes, limit: None };
    let cache = |name, bytes, limit: bytesize::ByteSize| Area { name, bytes, limit: Some(limit.as_u64()) };
    let parts = app.state.read(|db| db.value("SELECT coalesce(sum(bytes), 0) FROM parts", []))?;
    // Their folder may be a share that is away, which should not hide the rest.
    let backups = app.backups.list(actor).map_or(0, |list| list.files.iter().map(|file| file.bytes).sum());
    let (answers, snapshots) = app.dashboards.cached_bytes();
    Ok(SystemStatus {
        version: env!("CARGO_PKG_VERSION").into(),
        data_dir: root.display().to_string(),
        disk_bytes: disk.f_blocks * disk.f_frsize,
        disk_free_bytes: disk.f_bavail * disk.f_frsize,
        stores: vec![
            store(AreaName::Tables, parts),
            store(AreaName::State, size(&["tarn.db", "tarn.db-wal"])),
            store(AreaName::Uploads, size(&["uploads", "rejects"])),
            // Dashboards keep their snapshots in staging folders.
            store(AreaName::WorkInProgress, size(&["staging"]).saturating_sub(snapshots)),
            store(AreaName::Backups, backups),
        ],
        caches: vec![
            cache(AreaName::HotCopies, size(&["hot"]), config.storage.hot_copy_budget),
            cache(AreaName::Buckets, size(&["cache"]), config.stores.cache_size),
            cache(AreaName::DashboardSnapshots, snapshots, config.dashboards.stored_size),
            cache(AreaName::DashboardAnswers, answers, config.dashboards.cache_size),
        ],
    })
}

/// Files come and go meanwhile, so one that cannot be read counts as nothing.
fn size_of_tree(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => {
            path.read_dir().into_iter().flatten().flatten().map(|entry| size_of_tree(&entry.path())).sum()
        }
        found => found.map_or(0, |file| file.len()),
    }
}

pub fn tables(app: &App, actor: &Actor) -> Result<Vec<TableSpace>> {
    actor.require_admin()?;
    // A part counts once, however many versions share it.
    let sql = "SELECT tables.id, name, deleted_at IS NOT NULL,
                      (SELECT count(*) FROM versions WHERE table_id = tables.id),
                      sum(bytes * is_current), sum(bytes * (NOT is_current))
               FROM (SELECT table_id, part_id, max(number = version) AS is_current
                     FROM tables JOIN versions ON table_id = tables.id JOIN version_parts ON version_id = versions.id
                     GROUP BY table_id, part_id) AS used
               JOIN tables ON tables.id = used.table_id JOIN parts ON parts.id = part_id GROUP BY tables.id";
    let (mut tables, owners) = app.state.read(|db| {
        let tables = db.all(sql, [], |row| {
            let (id, name, in_trash, versions, current_bytes, history_bytes) = row.try_into()?;
            Ok(TableSpace { id, name, in_trash, versions, current_bytes, history_bytes, hot_copy_bytes: 0 })
        })?;
        let owners: Vec<(String, i64)> =
            db.all("SELECT key, table_id FROM versions", [], |row| row.try_into())?;
        Ok((tables, owners.into_iter().collect::<HashMap<_, _>>()))
    })?;
    let mut hot = HashMap::<i64, u64>::new();
    for copy in app.state.dir.hot().read_dir().into_iter().flatten().flatten() {
        // A filtered copy's name starts with its version's key too.
        let name = copy.file_name().to_string_lossy().into_owned();
        if let Some(table) = name.split(['-', '.']).next().and_then(|key| owners.get(key)) {
            *hot.entry(*table).or_default() += size_of_tree(&copy.path());
        }
    }
    for table in &mut tables {
        table.hot_copy_bytes = hot.remove(&table.id).unwrap_or(0);
    }
    tables.sort_by_key(|it| std::cmp::Reverse(it.current_bytes + it.history_bytes + it.hot_copy_bytes));
    Ok(tables)
}

pub fn activity(app: &App, actor: &Actor) -> Result<Activity> {
    actor.require_admin()?;
    Ok(Activity { queries: app.queries.running.list(), runs: app.jobs.unfinished()? })
}

pub fn load(app: &App) -> Result<Load> {
    let sql =
        "SELECT kind, status, count(*) FROM runs WHERE finished_at IS NULL OR finished_at > ? GROUP BY 1, 2";
    let since = Timestamp::ago(Duration::from_hours(24));
    let runs = app.state.read(|db| db.all(sql, [since], |row| row.try_into()))?;
    Ok(Load { queries: app.queries.running.list().len(), runs })
}

/// Fails unless the state can be read, and a new engine instance can run a query.
pub fn probe(app: &App) -> Result<()> {
    app.access.has_users()?;
    app.queries.engine.probe()
}
