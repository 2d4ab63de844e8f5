//! Puts a backup in place of a data directory's contents. It unpacks and checks aside, and only then swaps.
//! What was there is moved, never deleted.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use super::archive::{self, Manifest};
use crate::actor::Actor;
use crate::error::{Code, Error, Result};
use crate::jobs::PAUSED_BY_RESTORE;
use crate::progress::Progress;
use crate::state::{DATABASE, DataDir, RESTORING, Sql, Timestamp, sync_folder};

pub struct Restored {
    pub manifest: Manifest,
    pub paused_schedules: usize,
    /// Those that were already damaged when the backup was made.
    pub missing_files: usize,
    /// Where the data that was there has gone.
    pub replaced: Option<PathBuf>,
}

/// Nobody is signed in, and nothing that the original was about to do is done a second time.
/// Returns how many schedules it paused, and how many parts the backup lacks.
fn quieten(database: &Path, source: &Path, manifest: &Manifest) -> Result<(usize, usize)> {
    let mut connection = Connection::open(database)?;
    let db = connection.transaction()?;
    if db.value::<String>("PRAGMA quick_check", [])? != "ok" {
        return Err(Error::new(Code::DamagedData, format!("The state in {} is damaged.", source.display())));
    }
    let missing_files = super::parts_in(&db)?
        .iter()
        .filter(|(path, _)| !manifest.files.contains_key(&format!("parts/{path}")))
        .count();
    db.execute_batch(
        "DELETE FROM sessions; DELETE FROM links; DELETE FROM uploads; UPDATE notices SET send_at = NULL;
         DELETE FROM parts WHERE id NOT IN (SELECT part_id FROM version_parts)",
    )?;
    let paused = db.run("UPDATE schedules SET paused = ? WHERE NOT paused", [PAUSED_BY_RESTORE])?;
    crate::audit::record(
        &db,
        &Actor::Operator,
        "backup.restore",
        source.display(),
        format!("from {}", manifest.created_at),
    )?;
    db.commit()?;
    Ok((paused, missing_files))
}

pub fn verify(file: &Path, progress: &Progress) -> Result<Manifest> {
    archive::read(file, None, progress)
}

pub fn restore(file: &Path, root: &Path, overwrites: bool, progress: &Progress) -> Result<Restored> {
    let dir = DataDir::create(root)?;
    let in_use = || {
        Error::new(Code::Conflict, format!("Tarn is running on {}.", root.display()))
            .with_hint("Stop it first.")
    };
    let (_no_server, _no_new_process) = (dir.try_lock("server")?.ok_or_else(in_use)?, dir.lock("migrate")?);
    dir.sweep_staging()?;
    if root.join("staging").read_dir()?.next().is_some() {
        return Err(in_use());
    }
    let (unpacked, database) = (root.join(RESTORING), root.join(DATABASE));
    let has_data = database.exists() || dir.parts().read_dir()?.next().is_some();
    if has_data && !overwrites {
        return Err(Error::new(Code::Conflict, format!("{} already holds data.", root.display())).with_hint(
            "Restore into another folder with --data, or give --overwrite, which moves that data aside.",
        ));
    }

    let staging = dir.staging()?;
    let checked = staging.path().join(RESTORING);
    fs::create_dir_all(checked.join("parts"))?;
    let manifest = archive::read(file, Some(&checked), progress)?;
    let (paused_schedules, missing_files) = quieten(&checked.join(DATABASE), file, &manifest)?;
    sync_folder(&checked.join("parts"))?;
    progress.check()?;

    // While this folder is there, nothing opens the directory.
    if unpacked.exists() {
        fs::remove_dir_all(unpacked.join("parts")).or_else(|_| fs::create_dir_all(&unpacked))?;
        fs::rename(checked.join("parts"), unpacked.join("parts"))
            .and_then(|()| fs::rename(checked.join(DATABASE), unpacked.join(DATABASE)))?;
    } else {
        fs::rename(&checked, &unpacked)?;
    }
    sync_folder(root)?;
    let aside = root.join(format!("replaced-{}", super::compact(Timestamp::now())));
    let former = [
        DATABASE.into(),
        format!("{DATABASE}-wal"),
        format!("{DATABASE}-shm"),
        "parts".into(),
        "rejects".into(),
    ];
    for name in
        former.iter().filter(|name| root.join(name).exists() && (has_data || name.starts_with(DATABASE)))
    {
        fs::create_dir_all(&aside)?;
        fs::rename(root.join(name), aside.join(name))?;
    }
    for name in ["parts", DATABASE] {
        fs::rename(unpacked.join(name), root.join(name))?;
    }
    sync_folder(root)?;
    fs::remove_dir(&unpacked)?;
    sync_folder(root).map(|()| Restored {
        manifest,
        paused_schedules,
        missing_files,
        replaced: has_data.then_some(aside),
    })
}
