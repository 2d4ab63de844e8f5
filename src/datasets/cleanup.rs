//! Frees disk space. A current version is never removed, and a file goes only after nothing has referred
//! to it for the grace period, so a query that started earlier still finds it.

use std::collections::HashSet;
use std::fs;
use std::time::Duration;

use rusqlite::params;

use super::{Datasets, count};
use crate::error::Result;
use crate::jobs::{Context, Job, Outcome};
use crate::state::{Sql, Timestamp};

pub struct Cleanup;

impl Job for Cleanup {
    const KIND: &str = "cleanup";
    const UPKEEP: bool = true;

    fn target(&self) -> String {
        "cleanup".into()
    }

    fn title(&self) -> String {
        "Clean up".into()
    }
}

impl Datasets {
    pub(super) fn clean_up(&self, run: &Context, _: Cleanup) -> Result<Outcome> {
        let storage = &self.config.storage;
        let grace = storage.grace_period.max(self.config.query.timeout.saturating_mul(2));
        run.progress.stage("Applying retention", 0);
        let (tables, versions, expired) = self.state.write(|db| {
            let tables =
                db.run("DELETE FROM tables WHERE deleted_at <= ?", [Timestamp::ago(storage.keep_trash_for)])?;
            // A version's age counts from when the next one took over. Otherwise replacing a table that
            // had stood for a year would put its last contents out of reach at once.
            let versions = db.run(
                "DELETE FROM versions WHERE id IN (
                     SELECT old.id FROM versions AS old JOIN tables ON tables.id = old.table_id
                     JOIN versions AS next ON next.table_id = old.table_id AND next.number = old.number + 1
                     WHERE deleted_at IS NULL AND old.number <= version - ? AND next.created_at <= ?)",
                params![storage.keep_versions, Timestamp::ago(storage.keep_versions_for)],
            )?;
            let unused = "id NOT IN (SELECT part_id FROM version_parts)";
            db.run(
                &format!("UPDATE parts SET released_at = ? WHERE released_at IS NULL AND {unused}"),
                [Timestamp::now()],
            )?;
            let sql = format!("DELETE FROM parts WHERE released_at <= ? AND {unused} RETURNING path");
            Ok((tables as u64, versions as u64, db.column::<String>(&sql, [Timestamp::ago(grace)])?))
        })?;
        for path in &expired {
            // What is left behind here is found by the sweep.
            let _ = fs::remove_file(self.state.dir.parts().join(path));
        }
        let files = expired.len() as u64 + self.sweep_parts(grace)?;
        self.sweep_uploads()?;
        self.state.dir.sweep_staging()?;

        let sql = "SELECT key FROM tables JOIN versions ON table_id = tables.id AND number = version WHERE deleted_at IS NULL";
        let current: HashSet<String> = self.state.read(|db| db.column(sql, []))?.into_iter().collect();
        self.engine.trim_hot_copies(0, |key| {
            key.starts_with(crate::engine::FOREIGN_COPY)
                || current.contains(key.split('-').next().unwrap_or(key))
        })?;

        run.progress.stage("Compacting", 0);
        let compacted = self.compact_all(run, grace)?;
        Ok(Outcome::new(format!(
            "Removed {} from the trash, {} and {}; compacted {}.",
            count(tables, "table"),
            count(versions, "old version"),
            count(files, "file"),
            count(compacted, "table"),
        )))
    }

    /// Removes files that a crash left between moving them into place and committing.
    fn sweep_parts(&self, grace: Duration) -> Result<u64> {
        let mut removed = 0;
        for folder in self.state.dir.parts().read_dir()? {
            let folder = folder?;
            let id = folder.file_name().to_string_lossy().into_owned();
            // In this order: once its writer has let go, all that it committed is visible.
            if !folder.file_type()?.is_dir() || self.state.dir.is_staging(&id)? {
                continue;
            }
            let sql = "SELECT path FROM parts WHERE path > ?1 || '/' AND path < ?1 || '0'";
            let listed: HashSet<String> = self.state.read(|db| db.column(sql, [&id]))?.into_iter().collect();
            for file in folder.path().read_dir()? {
                let file = file?;
                let old = file.metadata()?.modified()?.elapsed().is_ok_and(|age| age >= grace);
                if old && !listed.contains(&format!("{id}/{}", file.file_name().display())) {
                    fs::remove_file(file.path())?;
                    removed += 1;
                }
            }
            // Fails unless it is empty.
            let _ = fs::remove_dir(folder.path());
        }
        Ok(removed)
    }
}
