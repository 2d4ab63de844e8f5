//! One piece of work's hold on a store: its listings and its bytes, with no secret in any error.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use super::cache::Cache;
use super::{Buckets, digest};
use crate::actor::Actor;
use crate::config::Config;
use crate::connections::Scrubber;
use crate::connectors::stores::{Described, Object, Store};
use crate::connectors::{Opened, Wait};
use crate::error::{Code, Error, Result};
use crate::progress::Progress;
use crate::state::Staging;

const DOWNLOAD_STEP: u64 = 32 << 20;
/// A larger file is only read to be converted, and its copy would crowd out what queries read.
const LARGEST_KEPT: u64 = 16 << 20;

pub(super) struct Lease {
    pub id: i64,
    pub name: String,
    pub config: Arc<Config>,
    pub cache: Arc<Cache>,
    pub progress: Arc<Progress>,
    pub scratch: Staging,
    opened: Arc<Opened>,
    scrubber: Scrubber,
}

impl Buckets {
    /// `holder` has the right to the connection, and the work counts against `actor`.
    pub(super) fn lease(
        &self,
        holder: &Actor,
        actor: &Actor,
        id: i64,
        progress: &Arc<Progress>,
    ) -> Result<Arc<Lease>> {
        self.connections.with_any(holder, actor, id, progress, |ready| {
            Ok(Arc::new(Lease {
                id,
                name: ready.name.to_owned(),
                config: self.config.clone(),
                cache: self.cache.clone(),
                progress: progress.clone(),
                scratch: self.state.dir.staging()?,
                opened: ready.opened.clone(),
                scrubber: ready.scrubber.clone(),
            }))
        })
    }
}

pub(super) fn bad_file(key: &str, problem: impl std::fmt::Display) -> Error {
    Error::new(Code::BadFile, format!("{key} {problem}."))
}

impl Lease {
    pub fn store(&self) -> Result<&dyn Store> {
        match &*self.opened {
            Opened::Store(store) => Ok(&**store),
            _ => Err(Error::invalid(format!("{} holds no files.", self.name))),
        }
    }

    /// None unless it is a table catalog.
    pub fn described(&self, wait: Wait) -> Result<Option<Vec<Described>>> {
        let Opened::Catalog(catalog) = &*self.opened else { return Ok(None) };
        let mut tables = catalog.tables(wait).map_err(|error| self.scrubber.scrub(error))?;
        for problem in tables.iter_mut().filter_map(|table| table.problem.as_mut()) {
            *problem = self.scrubber.scrub(Error::internal(&problem)).to_string();
        }
        Ok(Some(tables))
    }

    /// In the order of their keys, each once.
    pub fn list(&self, start: &str, wait: Wait) -> Result<Vec<Object>> {
        let mut objects = self.store()?.list(start, wait).map_err(|error| self.scrubber.scrub(error))?;
        objects.sort_by(|a, b| a.key.cmp(&b.key));
        objects.dedup_by(|a, b| a.key == b.key);
        Ok(objects)
    }

    /// The cache's name for something that is made from this version of the object.
    pub fn cache_name(&self, object: &Object, recipe: &str) -> String {
        digest(&(self.id, &object.key, &object.version, object.size, recipe))
    }

    fn fetch(&self, object: &Object, pieces: Vec<(u64, &mut [u8])>) -> Result<()> {
        let read = self.store()?.read(object, pieces, Wait::new(&self.progress, None));
        read.map_err(|error| self.scrubber.scrub(error))
    }

    pub fn read(&self, object: &Object, offset: u64, out: &mut [u8]) -> Result<()> {
        match offset.checked_add(out.len() as u64) {
            end if end.is_none_or(|end| end > object.size) => {
                Err(bad_file(&object.key, "is cut off or damaged"))
            }
            _ if out.is_empty() => Ok(()),
            _ if !self.store()?.is_remote() => self.fetch(object, vec![(offset, out)]),
            _ => self.cache.read(&self.cache_name(object, ""), object.size, offset, out, &|pieces| {
                self.fetch(object, pieces)
            }),
        }
    }

    /// As many of `length` bytes as there are.
    pub fn bytes(&self, object: &Object, offset: u64, length: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length.min(object.size.saturating_sub(offset)) as usize];
        self.read(object, offset.min(object.size), &mut bytes).map(|()| bytes)
    }

    pub fn download(&self, object: &Object, to: &Path) -> Result<()> {
        let limit = self.config.import.max_file_size;
        if object.size > limit.as_u64() {
            let message = format!("{} is too large: `import.max_file_size` is {limit}.", object.key);
            return Err(Error::new(Code::LimitExceeded, message));
        }
        let mut file = File::create_new(to)?;
        if object.size <= LARGEST_KEPT {
            return Ok(file.write_all(&self.bytes(object, 0, object.size)?)?);
        }
        let mut buffer = vec![0; DOWNLOAD_STEP as usize];
        for offset in (0..object.size).step_by(buffer.len()) {
            let piece = &mut buffer[..DOWNLOAD_STEP.min(object.size - offset) as usize];
            self.fetch(object, vec![(offset, &mut *piece)])?;
            file.write_all(piece)?;
        }
        Ok(())
    }
}
