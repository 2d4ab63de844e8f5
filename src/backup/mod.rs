//! Backups: one consistent file, written while Tarn is busy. The key that opens its secrets is never in it.

mod archive;
mod restore;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;
use chrono::{DateTime, NaiveDateTime};
use parking_lot::Mutex;
use rusqlite::Connection;
use serde::Serialize;
use utoipa::ToSchema;

pub use archive::is_backup;
pub use restore::{restore, verify};

use crate::actor::Actor;
use crate::config::Config;
use crate::error::{Code, Error, Result};
use crate::jobs::{Context, Job, Jobs, Outcome, Timing};
use crate::state::{DATABASE, Sql, State, Timestamp, open_part, sync_folder};
use crate::{audit, notices};

const STAMP: &str = "%Y%m%dT%H%M%S%.3fZ";
const RETRY_AFTER: Duration = Duration::from_secs(15 * 60);
const UNFINISHED: &str = ".tarn-backup-";
const WITHOUT_KEY: &str = "The key that opens stored passwords is not in it. Keep a copy of that apart.";

pub struct Backups {
    config: Arc<Config>,
    state: State,
    /// When the schedule last failed, in a row of failures.
    failed_at: Mutex<Option<Timestamp>>,
}

#[derive(Serialize, ToSchema)]
pub struct BackupList {
    pub folder: String,
    /// A cron expression. Empty if there is no schedule.
    pub schedule: String,
    #[schema(required)]
    pub next_at: Option<Timestamp>,
    pub keep: usize,
    /// Newest first.
    pub files: Vec<BackupFile>,
}

#[derive(Serialize, ToSchema)]
pub struct BackupFile {
    pub name: String,
    pub bytes: u64,
    pub created_at: Timestamp,
}

/// Without a path it goes to `backup.folder`, where the oldest then make way.
pub struct Backup(pub Option<PathBuf>);

impl Job for Backup {
    const KIND: &str = "backup";

    fn target(&self) -> String {
        "backup".into()
    }

    fn title(&self) -> String {
        "Back up".into()
    }
}

fn compact(time: Timestamp) -> String {
    DateTime::from_timestamp_millis(time.0).unwrap_or_default().format(STAMP).to_string()
}

/// Each part that any version uses, with its size.
fn parts_in(db: &Connection) -> Result<Vec<(String, u64)>> {
    db.all(
        "SELECT path, bytes FROM parts WHERE id IN (SELECT part_id FROM version_parts) ORDER BY id",
        [],
        |row| row.try_into(),
    )
}

impl Backups {
    pub fn new(config: Arc<Config>, state: State, jobs: &Jobs) -> Result<Arc<Self>> {
        let backups = Arc::new(Self { config, state, failed_at: Mutex::default() });
        backups
            .after(Timestamp::now())
            .map_err(|error| Error::new(Code::InvalidConfig, format!("`backup.schedule`: {error}")))?;
        jobs.register(&backups, Self::back_up);
        Ok(backups)
    }

    fn folder(&self) -> PathBuf {
        self.state.dir.root().join(&self.config.backup.folder)
    }

    fn after(&self, time: Timestamp) -> Result<Option<Timestamp>> {
        let expression = self.config.backup.schedule.clone();
        if expression.is_empty() {
            Ok(None)
        } else {
            Timing::Cron { expression }.next(self.config.time_zone, time)
        }
    }

    fn files(&self) -> Result<Vec<BackupFile>> {
        let entries = match self.folder().read_dir() {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?.collect::<Result<Vec<_>, _>>()?,
        };
        let file = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            let time =
                NaiveDateTime::parse_from_str(name.strip_prefix("tarn-")?.strip_suffix(".backup")?, STAMP)
                    .ok()?;
            Some(BackupFile {
                name,
                bytes: entry.metadata().ok()?.len(),
                created_at: Timestamp(time.and_utc().timestamp_millis()),
            })
        };
        let mut files: Vec<_> = entries.into_iter().filter_map(file).collect();
        files.sort_by_key(|file| std::cmp::Reverse(file.created_at));
        Ok(files)
    }

    pub fn list(&self, actor: &Actor) -> Result<BackupList> {
        actor.require_admin()?;
        let (files, settings) = (self.files()?, &self.config.backup);
        // The first one is due at once.
        let next_at = self
            .after(files.first().map_or(Timestamp(0), |file| file.created_at))?
            .map(|due| due.max(Timestamp::now()));
        Ok(BackupList {
            folder: self.folder().display().to_string(),
            schedule: settings.schedule.clone(),
            next_at,
            keep: settings.keep,
            files,
        })
    }

    pub fn open(&self, actor: &Actor, name: &str) -> Result<(File, String)> {
        let found = self
            .list(actor)?
            .files
            .into_iter()
            .find(|file| file.name == name)
            .ok_or_else(|| Error::not_found("That backup"))?;
        self.state.write(|db| audit::record(db, actor, "backup.download", &found.name, ""))?;
        Ok((File::open(self.folder().join(&found.name))?, found.name))
    }

    /// Makes one if the schedule says so. The admins hear of the first failure in a row, and of the recovery.
    pub fn tick(&self, jobs: &Arc<Jobs>) -> Result<()> {
        let mut failed_at = self.failed_at.lock();
        if self.config.backup.schedule.is_empty() || *failed_at > Some(Timestamp::ago(RETRY_AFTER)) {
            return Ok(());
        }
        let made = match self.list(&Actor::Operator) {
            Ok(list) if list.next_at.is_none_or(|due| due > Timestamp::now()) => return Ok(()),
            listed => listed.and_then(|_| jobs.submit(&Actor::Operator, Backup(None))?.wait()),
        };
        let was_failing = std::mem::replace(&mut *failed_at, made.is_err().then(Timestamp::now)).is_some();
        match made {
            Err(error) if !was_failing && error.code != Code::Cancelled => {
                self.state.write(|db| notices::tell_admins(db, true, "The backup failed", &error.message))
            }
            Ok(_) if was_failing => {
                self.state.write(|db| notices::tell_admins(db, false, "Backups work again", ""))
            }
            _ => Ok(()),
        }
    }

    fn back_up(&self, run: &Context, Backup(chosen): Backup) -> Result<Outcome> {
        run.actor.require_admin()?;
        // Only clean-up removes parts.
        let _no_clean_up = self.state.dir.wait_for_lock("target cleanup", &run.progress)?;
        let (created_at, snapshot) = (Timestamp::now(), run.staging.path().join(DATABASE));
        run.progress.stage("Copying the state", 0);
        self.state.copy_to(&snapshot)?;
        let mut copy = Connection::open(&snapshot)?;
        let parts = parts_in(&copy)?;
        // Otherwise the restored copy would take this run for one that was cut off.
        let db = copy.transaction()?;
        run.record(&db, &Outcome::new("Made the backup that this install was restored from."))?;
        db.commit()?;
        drop(copy);

        let path = std::path::absolute(
            chosen
                .clone()
                .unwrap_or_else(|| self.folder().join(format!("tarn-{}.backup", compact(created_at)))),
        )?;
        let folder = path.parent().unwrap_or(&path);
        let unwritable = |cause: std::io::Error| match Error::from(cause) {
            error if error.code == Code::Internal => {
                Error::invalid(format!("Cannot write {}: {error}.", path.display()))
            }
            error => error,
        };
        fs::create_dir_all(folder).map_err(unwritable)?;
        let unfinished =
            tempfile::Builder::new().prefix(UNFINISHED).tempfile_in(folder).map_err(unwritable)?;
        unfinished.as_file().lock()?;
        sweep(folder, unfinished.path());
        run.progress
            .stage("Writing", parts.iter().map(|(_, bytes)| bytes).sum::<u64>() + snapshot.metadata()?.len());
        // A failing disk is no time to refuse a backup of all the rest.
        let mut faults = Vec::new();
        let stored = parts.iter().filter_map(|(part, _)| {
            let path = self.state.dir.parts().join(part);
            let file = open_part(&path);
            file.map_err(|error| faults.push(error)).ok().map(|file| Ok((format!("parts/{part}"), file)))
        });
        archive::write(
            unfinished.as_file(),
            created_at,
            std::iter::once(Ok((DATABASE.into(), File::open(&snapshot)?))).chain(stored),
            &run.progress,
        )?;
        let size = unfinished.persist(&path).map_err(|failure| unwritable(failure.error))?.metadata()?.len();
        sync_folder(folder)?;
        // The older ones may hold what this one lacks, so they stay.
        if let Some(first) = faults.first() {
            let message = format!(
                "Wrote {} without {} that cannot be read. {first}",
                path.display(),
                crate::datasets::count(faults.len() as u64, "file")
            );
            return Err(Error::new(Code::DamagedData, message)
                .with_hint("`tarn doctor` says which tables and versions they belong to."));
        }
        if chosen.is_none() {
            self.files()?
                .iter()
                .skip(self.config.backup.keep.max(1))
                .try_for_each(|old| fs::remove_file(folder.join(&old.name)))?;
        }
        Ok(Outcome::new(format!("Wrote {} ({}). {WITHOUT_KEY}", path.display(), ByteSize(size))))
    }
}

/// Removes what killed backups left. One that is under way holds its file locked.
fn sweep(folder: &Path, own: &Path) {
    let left = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(UNFINISHED));
    for path in left.map(|entry| entry.path()).filter(|path| path != own) {
        if File::open(&path).is_ok_and(|file| file.try_lock().is_ok()) {
            let _ = fs::remove_file(path);
        }
    }
}
