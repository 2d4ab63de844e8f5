//! Examines an install, and says how to fix what is wrong with it.

use std::path::Path;

use bytesize::ByteSize;
use parquet::file::metadata::ParquetMetaDataReader;
use rayon::prelude::*;
use serde::Serialize;

use crate::actor::Actor;
use crate::app::App;
use crate::config::Config;
use crate::datasets::count;
use crate::error::{Code, Error, Result};
use crate::query::Query;
use crate::query::output::Format;
use crate::state::{DATABASE, Sql, Timestamp, damaged, open_part};

const LOW_ON_SPACE: ByteSize = ByteSize::gib(1);
const MOST_LISTED: usize = 20;
const FROM_BACKUP: &str =
    "Stop the server, and use `tarn restore FILE --overwrite`, which keeps this data aside.";

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Warning,
    Problem,
}

#[derive(Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub status: Status,
    pub message: String,
    pub fix: Option<String>,
}

type Check = fn(&App) -> Result<Vec<Found>>;
type Found = (Status, String, Option<String>);

fn fine(message: impl Into<String>) -> Result<Vec<Found>> {
    Ok(vec![(Status::Ok, message.into(), None)])
}

fn amiss(status: Status, message: impl Into<String>, fix: &str) -> Result<Vec<Found>> {
    Ok(vec![(status, message.into(), Some(fix.into()))])
}

fn findings(check: &'static str, found: Result<Vec<Found>>) -> Vec<Finding> {
    let found = found.unwrap_or_else(|error| {
        let fix = error.hint.clone().or((error.code == Code::DamagedData).then(|| FROM_BACKUP.into()));
        vec![(Status::Problem, error.message.clone(), fix)]
    });
    found.into_iter().map(|(status, message, fix)| Finding { check, status, message, fix }).collect()
}

pub fn examine(config: Config) -> Vec<Finding> {
    let root = config.data_dir.clone();
    if !root.join(DATABASE).exists() && !root.join("parts").exists() {
        return findings(
            "data",
            amiss(
                Status::Problem,
                format!("There is no data in {}.", root.display()),
                "Give the server's own --data or --config.",
            ),
        );
    }
    let app = match App::open(config) {
        Ok(app) => app,
        Err(error) => {
            return [
                findings(if error.code == Code::InvalidConfig { "settings" } else { "data" }, Err(error)),
                findings("space", space(&root)),
            ]
            .into_iter()
            .flatten()
            .collect();
        }
    };
    let checks: [(_, Check); 8] = [
        ("settings", settings),
        ("key", |app| fine(format!("It opens {}.", count(app.vault.check()? as u64, "secret")))),
        ("state", state),
        ("parts", parts),
        ("engine", engine),
        ("space", |app| space(app.state.dir.root())),
        ("admins", admins),
        ("backups", backups),
    ];
    let found = checks.into_iter().flat_map(|(name, check)| findings(name, check(&app))).collect();
    app.close();
    found
}

fn settings(app: &App) -> Result<Vec<Found>> {
    let Config { listen, stores, .. } = &*app.config;
    let is_local = listen.starts_with("localhost:")
        || listen.parse::<std::net::SocketAddr>().is_ok_and(|address| address.ip().is_loopback());
    match stores.folder_roots.iter().find(|root| !Path::new(root).is_dir()) {
        Some(root) => amiss(
            Status::Warning,
            format!("{} is no folder.", Path::new(root).display()),
            "Mount it, or take it out of `stores.folder_roots`.",
        ),
        None if listen.rsplit_once(':').is_none_or(|(_, port)| port.parse::<u16>().is_err()) => amiss(
            Status::Problem,
            format!("`listen` is {listen}, which has no port."),
            "Write it like 127.0.0.1:7878.",
        ),
        None if !is_local && !app.config.base_url().starts_with("https://") => amiss(
            Status::Warning,
            format!("Passwords reach {listen} in plain HTTP."),
            "Turn TLS on, or put a proxy with TLS in front and set `public_url` to its address.",
        ),
        None => fine("They are valid."),
    }
}

fn state(app: &App) -> Result<Vec<Found>> {
    let (faults, strays) = app.state.read(|db| {
        Ok((
            db.column::<String>("PRAGMA integrity_check(5)", [])?,
            db.column::<String>("PRAGMA foreign_key_check", [])?,
        ))
    })?;
    match strays.first() {
        _ if faults != ["ok"] => amiss(
            Status::Problem,
            format!("{DATABASE} is damaged: {}", faults.join("; ").replace('\n', " ")),
            FROM_BACKUP,
        ),
        Some(table) => amiss(
            Status::Problem,
            format!("Rows of {table} in {DATABASE} refer to rows that are gone."),
            FROM_BACKUP,
        ),
        None => fine(format!("{DATABASE} is sound, in format {}.", crate::state::FORMAT_VERSION)),
    }
}

/// Reads every byte of every part that any version uses.
fn parts(app: &App) -> Result<Vec<Found>> {
    let sql = "SELECT path, parts.rows, parts.bytes, name, group_concat(number, ', ' ORDER BY number), max(number = version)
               FROM parts JOIN version_parts ON part_id = parts.id JOIN versions ON versions.id = version_id
               JOIN tables ON tables.id = table_id GROUP BY parts.id, tables.id ORDER BY 6 DESC, name";
    let parts: Vec<(String, i64, u64, String, String, bool)> =
        app.state.read(|db| db.all(sql, [], |row| row.try_into()))?;
    let check = |path: &Path, rows: i64, bytes: u64| {
        let file = open_part(path)?;
        let footer =
            ParquetMetaDataReader::new().parse_and_finish(&file).map_err(|cause| damaged(path, cause))?;
        let is_whole = footer.file_metadata().num_rows() == rows && file.metadata()?.len() == bytes;
        if is_whole {
            Ok(())
        } else {
            Err::<_, Error>(damaged(path, "it is another file than the one that was written."))
        }
    };
    let faults = parts.par_iter().filter_map(|(path, rows, bytes, table, versions, is_current)| {
        let error = check(&app.state.dir.parts().join(path), *rows, *bytes).err()?;
        let otherwise = if *is_current {
            "restore an earlier version of the table, or replace it"
        } else {
            "leave it: the current version is whole"
        };
        let fix = format!(
            "Put it back from a backup, with `unzip -o FILE parts/{path} -d {}`. Or {otherwise}.",
            app.state.dir.root().display()
        );
        Some((Status::Problem, format!("{table}, version {versions}: {error}"), Some(fix)))
    });
    let mut faults: Vec<_> = faults.collect();
    let more = faults.len().saturating_sub(MOST_LISTED) as u64;
    faults.truncate(MOST_LISTED);
    faults.extend((more > 0).then(|| {
        (
            Status::Problem,
            format!("{} more cannot be read either.", count(more, "file")),
            Some(FROM_BACKUP.into()),
        )
    }));
    let size = ByteSize(parts.iter().map(|part| part.2).sum());
    if faults.is_empty() {
        fine(format!("{} of {size}, all whole.", count(parts.len() as u64, "file")))
    } else {
        Ok(faults)
    }
}

fn engine(app: &App) -> Result<Vec<Found>> {
    app.queries.run(
        &Actor::Operator,
        &Query::all("SELECT current_date", Format::Json),
        &Default::default(),
        &mut std::io::sink(),
    )?;
    fine("It runs queries.")
}

fn space(root: &Path) -> Result<Vec<Found>> {
    let disk = rustix::fs::statvfs(root).map_err(std::io::Error::from)?;
    let (free, whole) = (disk.f_bavail * disk.f_frsize, disk.f_blocks * disk.f_frsize);
    let message = format!("{} of {} are free.", ByteSize(free), ByteSize(whole));
    let fix = "Empty the trash and run `tarn cleanup`, delete hot/ and cache/, or lower `storage.hot_copy_budget` and `storage.keep_versions`.";
    match free {
        _ if free < LOW_ON_SPACE.as_u64() / 16 => amiss(Status::Problem, message, fix),
        _ if free < LOW_ON_SPACE.as_u64().max(whole / 50) => amiss(Status::Warning, message, fix),
        _ => fine(message),
    }
}

fn admins(app: &App) -> Result<Vec<Found>> {
    match app
        .state
        .read(|db| db.value("SELECT count(*) FROM users WHERE role = 'admin' AND disabled_at IS NULL", []))?
    {
        0 => amiss(Status::Warning, "There is no admin.", "Run `tarn user add NAME --role admin`."),
        admins => fine(format!("{}.", count(admins, "admin"))),
    }
}

fn backups(app: &App) -> Result<Vec<Found>> {
    let sql = "SELECT max(finished_at) FROM runs WHERE kind = 'backup' AND status = 'succeeded'";
    let week_ago = Timestamp::ago(std::time::Duration::from_secs(8 * 24 * 60 * 60));
    match app.state.read(|db| db.value::<Option<Timestamp>>(sql, []))?.filter(|at| *at > week_ago) {
        Some(at) => fine(format!("The last was made at {at}.")),
        None => amiss(
            Status::Warning,
            "None was made in the last week.",
            "Run `tarn backup FILE`, or set `backup.schedule`.",
        ),
    }
}
