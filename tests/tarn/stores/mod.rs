//! Buckets, server folders and table catalogs. Rules that do not depend on the store are tested on a folder.

mod catalogs;
mod corpus;
mod folders;
mod mounts;
mod remote;
mod servers;

use std::path::Path;

use serde_json::{Value, json};

use crate::support::*;

/// An install with the folder `lake` as a source of that name.
struct Lake {
    tarn: Tarn,
    root: tempfile::TempDir,
}

/// The result of DuckDB's query as a Parquet file.
fn parquet(sql: &str) -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let copy = format!("COPY ({sql}) TO '{}' (FORMAT parquet)", file.path().display());
    duckdb::Connection::open_in_memory().unwrap().execute_batch(&copy).unwrap();
    std::fs::read(file.path()).unwrap()
}

fn connect(tarn: &Tarn, kind: &str, fields: &[String]) -> Result<String, String> {
    let fields: Vec<_> = fields.iter().map(|field| format!("--set={field}")).collect();
    let fields = fields.iter().map(String::as_str);
    tarn.try_run(&["connect", "lake", "--kind", kind].into_iter().chain(fields).collect::<Vec<_>>())
}

/// Its log, then its summary.
#[track_caller]
fn crawl(tarn: &Tarn) -> String {
    let output = tarn.command(&["crawl", "lake"]).output().unwrap();
    let text = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
    assert!(output.status.success(), "{text}");
    text
}

#[track_caller]
fn result(tarn: &Tarn, sql: &str) -> Value {
    tarn.json(&["query", "--connection", "lake", sql])
}

#[track_caller]
fn rows(tarn: &Tarn, sql: &str) -> Value {
    result(tarn, sql)["rows"].take()
}

#[track_caller]
fn fails(tarn: &Tarn, sql: &str) -> String {
    tarn.fails(&["query", "--connection", "lake", sql])
}

fn tables(tarn: &Tarn) -> Value {
    tarn.json(&["connection", "tables", "lake"])
}

fn names(tarn: &Tarn) -> Value {
    json!(pluck(&tables(tarn), "name"))
}

impl Lake {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let tarn = Tarn::with(&[&format!("stores.folder_roots={}", root.path().display())]);
        std::fs::create_dir(root.path().join("lake")).unwrap();
        connect(&tarn, "folder", &[format!("path={}/lake", root.path().display())]).unwrap();
        Self { tarn, root }
    }

    fn file(&self, key: &str) -> std::path::PathBuf {
        self.root.path().join("lake").join(key)
    }

    fn put(&self, key: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.file(key).parent().map_or(Path::new(""), |parent| parent)).unwrap();
        std::fs::write(self.file(key), content).unwrap();
    }
}

impl std::ops::Deref for Lake {
    type Target = Tarn;

    fn deref(&self) -> &Tarn {
        &self.tarn
    }
}
