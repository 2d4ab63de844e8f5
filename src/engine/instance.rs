//! One locked-down DuckDB instance, and the views through which it sees tables.
//! A view never changes while a query uses it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use super::duck::{Connection, Database, Fault};
use super::files::{PREFIX, Scan};
use super::marks::Marks;
use super::sql::{literal, quote, quote_all};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::state::Staging;

/// The name of the one table inside a hot copy.
pub const HOT_TABLE: &str = "data";

/// The rows of one version of a table.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    /// Equal keys mean equal rows.
    pub key: String,
    pub storage: Storage,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Storage {
    /// Parquet files, each without its marked rows.
    Parts(Vec<(PathBuf, Option<Marks>)>),
    /// A hot copy.
    Copy(PathBuf),
    /// Names and SQL types without rows, for a table that is only listed.
    Shape(Vec<(String, String)>),
    /// Files in a store. It is only for an instance that no other query shares.
    Scan(Arc<Scan>),
}

/// A source under the name that the SQL calls it.
#[derive(Clone, Debug)]
pub struct Binding {
    pub name: Vec<String>,
    pub source: Source,
}

struct View {
    source: Source,
    queries: usize,
}

#[derive(Default)]
struct Tables {
    views: HashMap<Vec<String>, View>,
    /// Each attached hot copy's alias and how many views read it, by its source's key.
    attached: HashMap<String, (String, usize)>,
    attachments: u64,
}

pub struct Instance {
    database: Arc<Database>,
    tables: Mutex<Tables>,
    memory_limit: AtomicU64,
    /// The only place on disk that it can write to. Declared last, so that it outlives the spill files.
    pub folder: Staging,
}

impl Instance {
    pub fn open(config: &Config, folder: Staging, memory_limit: u64) -> Result<Self> {
        let threads = match config.query.threads {
            0 => std::thread::available_parallelism().map_or(1, usize::from),
            threads => threads,
        };
        let off = || "false".to_owned();
        let database = Database::open(&[
            ("autoinstall_known_extensions", off()),
            ("autoload_known_extensions", off()),
            ("allow_community_extensions", off()),
            ("allow_persistent_secrets", off()),
            ("threads", threads.to_string()),
            ("memory_limit", format!("{memory_limit}B")),
            ("temp_directory", folder.path().join("spill").display().to_string()),
            ("max_temp_directory_size", format!("{}B", config.query.max_spill.as_u64())),
        ])?;
        database.connect()?.execute(&format!(
            "SET GLOBAL TimeZone = {zone};
             SET GLOBAL Calendar = 'gregorian';
             SET GLOBAL parquet_metadata_cache = true;
             SET allowed_directories = [{files}, {folder}];
             SET allowed_configs = ['memory_limit', 'errors_as_json'];
             SET enable_external_access = false;
             SET lock_configuration = true",
            zone = literal(config.time_zone.name()),
            files = literal(PREFIX),
            folder = literal(&folder.path().display().to_string()),
        ))?;
        Ok(Self { database, tables: Mutex::default(), memory_limit: memory_limit.into(), folder })
    }

    pub fn connect(&self) -> Result<Connection> {
        Ok(self.database.connect()?)
    }

    pub fn explain(&self, fault: Fault, sql: &str, shift: usize) -> Error {
        self.database.files.explain(fault, sql, shift)
    }

    pub fn memory_limit(&self) -> u64 {
        self.memory_limit.load(Relaxed)
    }

    /// Lowering the limit fails while running queries hold more; the caller tries again later.
    pub fn limit_memory(&self, bytes: u64) {
        let set = || Ok::<_, Error>(self.connect()?.execute(&format!("SET memory_limit = '{bytes}B'"))?);
        if self.memory_limit.load(Relaxed) != bytes && set().is_ok() {
            self.memory_limit.store(bytes, Relaxed);
        }
    }

    /// Points each name at its source and holds it there until `unbind`. Returns false, holding nothing,
    /// when a running query has one of the names on other rows.
    pub fn bind(&self, bindings: &[Binding]) -> Result<bool> {
        let mut tables = self.tables.lock();
        let blocked = |binding: &Binding| {
            tables
                .views
                .get(&binding.name)
                .is_some_and(|view| view.queries > 0 && view.source.key != binding.source.key)
        };
        if bindings.iter().any(blocked) {
            return Ok(false);
        }
        for Binding { name, source } in bindings {
            let current = tables.views.get(name).is_some_and(|view| {
                // The same rows can move into a hot copy, or into fewer parts.
                let moved = matches!(view.source.storage, Storage::Parts(_)) && view.source != *source;
                view.source.key == source.key && !(moved && view.queries == 0)
            });
            if !current {
                self.create_view(&mut tables, name, source.clone())?;
            }
        }
        for binding in bindings {
            tables.views.entry(binding.name.clone()).and_modify(|view| view.queries += 1);
        }
        Ok(true)
    }

    pub fn unbind(&self, names: &[Vec<String>]) {
        let mut tables = self.tables.lock();
        for name in names {
            tables.views.entry(name.clone()).and_modify(|view| view.queries -= 1);
        }
    }

    fn create_view(&self, tables: &mut Tables, name: &[String], source: Source) -> Result<()> {
        let connection = self.database.connect()?;
        let rows = match &source.storage {
            Storage::Copy(path) => {
                // EXPLAIN shows the alias. No folder can have it as its name, since it holds a space.
                tables.attachments += 1;
                let fresh = quote(&format!("{} #{}", name.join("."), tables.attachments));
                let (alias, views) = tables.attached.entry(source.key.clone()).or_insert((fresh, 0));
                let address = self.database.files.allow(path);
                // Not IF NOT EXISTS, which can take a closed instance's attachment for this one's, and wait for ever.
                if *views == 0 {
                    connection.execute(&format!(
                        "ATTACH {} AS {alias} (TYPE duckdb, READ_ONLY)",
                        literal(&address)
                    ))?;
                }
                *views += 1;
                format!("{alias}.main.{HOT_TABLE}")
            }
            Storage::Scan(scan) => {
                self.database.files.allow_scan(scan);
                format!("({})", scan.sql)
            }
            Storage::Shape(columns) => {
                let columns: Vec<_> =
                    columns.iter().map(|(name, kind)| format!("NULL::{kind} AS {}", quote(name))).collect();
                format!("(SELECT {} WHERE false)", columns.join(", "))
            }
            Storage::Parts(parts) => {
                let scan = |parts: &[(PathBuf, Option<Marks>)]| {
                    let files: Vec<_> =
                        parts.iter().map(|(path, _)| literal(&self.database.files.allow(path))).collect();
                    let remaining = parts[0].1.as_ref().map_or(Ok("true".into()), Marks::condition)?;
                    Ok(format!(
                        "FROM read_parquet([{}], hive_partitioning = false) WHERE {remaining}",
                        files.join(", ")
                    ))
                };
                let scans = parts.chunk_by(|a, b| a.1.is_none() && b.1.is_none()).map(scan);
                format!("({})", scans.collect::<Result<Vec<_>>>()?.join(" UNION ALL "))
            }
        };
        let mut sql = String::new();
        for depth in 1..name.len() {
            sql += &format!("CREATE SCHEMA IF NOT EXISTS memory.{};", quote_all(&name[..depth], "."));
        }
        let schema = if name.len() == 1 { "main." } else { "" };
        connection
            .execute(&format!(
                "{sql} CREATE OR REPLACE VIEW memory.{schema}{} AS FROM {rows}",
                quote_all(name, ".")
            ))
            .map_err(|fault| self.explain(fault, "", usize::MAX))?;
        match tables.views.insert(name.to_vec(), View { source, queries: 0 }) {
            Some(replaced) => self.release(&connection, tables, &replaced.source),
            None => Ok(()),
        }
    }

    fn release(&self, connection: &Connection, tables: &mut Tables, source: &Source) -> Result<()> {
        match &source.storage {
            Storage::Copy(path) => self.database.files.release(path),
            Storage::Parts(parts) => {
                parts.iter().for_each(|(path, _)| self.database.files.release(path));
                return Ok(());
            }
            Storage::Shape(_) | Storage::Scan(_) => return Ok(()),
        }
        tables.attached.entry(source.key.clone()).and_modify(|(_, views)| *views -= 1);
        for (_, (alias, _)) in tables.attached.extract_if(|_, (_, views)| *views == 0) {
            connection.execute(&format!("DETACH {alias}"))?;
        }
        Ok(())
    }
}
