//! Hot copies: one DuckDB file for a version of a table, or for the part of it that a policy shows.
//! They are a cache under a disk budget, and any of them can be deleted at any time.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::instance::HOT_TABLE;
use super::sql::literal;
use super::{Engine, Session};
use crate::error::Result;

/// What the key of a copy of files in a store starts with. No version owns it, so only the budget removes it.
pub const FOREIGN_COPY: &str = "files_";
/// Below this many bytes of Parquet, small blocks keep a copy from being mostly padding.
const SMALL_TABLE: u64 = 4 << 20;

impl Engine {
    fn hot_path(&self, key: &str) -> PathBuf {
        self.dir.hot().join(format!("{key}.duckdb"))
    }

    /// The copy with this key, if there is one. Asking counts as a use.
    pub fn hot_copy(&self, key: &str) -> Option<PathBuf> {
        let path = self.hot_path(key);
        let used_at = fs::metadata(&path).and_then(|metadata| metadata.modified()).ok()?;
        if used_at.elapsed().is_ok_and(|age| age > Duration::from_secs(60)) {
            let _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        }
        Some(path)
    }

    /// Whether a table with this much Parquet gets a copy. One is about twice that size.
    pub fn fits_hot_budget(&self, parquet_bytes: u64) -> bool {
        parquet_bytes.saturating_mul(3) < self.config.storage.hot_copy_budget.as_u64()
    }

    /// Stores the rows of `select`, which reads about `parquet_bytes`. The session must be a private one.
    pub fn build_hot_copy(
        &self,
        session: &Session,
        select: &str,
        key: &str,
        parquet_bytes: u64,
    ) -> Result<PathBuf> {
        let (staged, path) = (session.folder().join("copy.duckdb"), self.hot_path(key));
        let block_size = if parquet_bytes < SMALL_TABLE { 16 << 10 } else { 256 << 10 };
        let address = literal(&staged.display().to_string());
        session.execute(&format!(
            "ATTACH {address} AS copy (BLOCK_SIZE {block_size}, STORAGE_VERSION 'latest')"
        ))?;
        session.query(&format!("CREATE TABLE copy.{HOT_TABLE} AS {select}"))?.collect()?;
        session.execute("CHECKPOINT copy; DETACH copy")?;
        let file = File::open(&staged)?;
        file.sync_all()?;
        self.trim_hot_copies(file.metadata()?.len(), |_| true)?;
        fs::rename(staged, &path)?;
        Ok(path)
    }

    pub fn discard_hot_copy(&self, key: &str) {
        let _ = fs::remove_file(self.hot_path(key));
    }

    /// Deletes the copies that are not `wanted`, then the least recently used until `room` bytes are free.
    pub fn trim_hot_copies(&self, room: u64, wanted: impl Fn(&str) -> bool) -> Result<()> {
        let mut copies = Vec::new();
        for entry in fs::read_dir(self.dir.hot())? {
            let path = entry?.path();
            let Ok(metadata) = fs::metadata(&path) else { continue };
            let wanted = wanted(&path.file_stem().unwrap_or_default().to_string_lossy());
            copies.push((wanted, metadata.modified()?, metadata.len(), path));
        }
        copies.sort();
        let mut used = room + copies.iter().map(|(_, _, bytes, _)| bytes).sum::<u64>();
        for (wanted, _, bytes, path) in copies {
            if !wanted || used > self.config.storage.hot_copy_budget.as_u64() {
                let _ = fs::remove_file(path);
                used -= bytes;
            }
        }
        Ok(())
    }
}
