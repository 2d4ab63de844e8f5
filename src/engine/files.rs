//! The read-only file system of one DuckDB instance. It opens only what was listed for that instance.

use std::collections::{HashMap, VecDeque};
use std::ffi::{CStr, c_char};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::{Mutex, RwLock};

use super::duck::Fault;
use crate::error::{Code, Error, ErrorDetail, Result};

pub const PREFIX: &str = "tarn://files/";
const FOREIGN: &str = "tarn://files/foreign/";
const ENDING: &str = ".parquet";
/// How many of the files that were read last are named, where DuckDB's error names none.
const RECENT: usize = 3;

/// A Parquet file that is not one of Tarn's own. It never changes.
pub trait Foreign: Send + Sync {
    /// As its users know it.
    fn name(&self) -> &str;
    fn open(&self) -> Result<Content>;
    /// Only for `Content::Ranged`.
    fn read(&self, offset: u64, out: &mut [u8]) -> Result<()>;
}

pub enum Content {
    Local(PathBuf),
    /// With its size.
    Ranged(u64),
}

/// A query that Tarn wrote, over foreign files.
#[derive(Default)]
pub struct Scan {
    pub sql: String,
    files: Vec<(String, Arc<dyn Foreign>)>,
}

impl Scan {
    /// Returns its address, which is new and has `folders` in it.
    pub fn add(&mut self, folders: &str, file: Arc<dyn Foreign>) -> String {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let address = format!("{FOREIGN}{folders}{}{ENDING}", NEXT.fetch_add(1, Relaxed));
        self.files.push((address.clone(), file));
        address
    }
}

impl PartialEq for Scan {
    fn eq(&self, other: &Self) -> bool {
        self.sql == other.sql
    }
}

impl std::fmt::Debug for Scan {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Scan of {} files", self.files.len())
    }
}

#[derive(Default)]
struct Reads {
    /// DuckDB learns only that a read failed.
    failure: Mutex<Option<Error>>,
    recent: Mutex<VecDeque<Arc<dyn Foreign>>>,
}

#[derive(Default)]
pub struct Files {
    /// Real paths by their address, with the number of tables that use each.
    own: RwLock<HashMap<String, (PathBuf, usize)>>,
    foreign: RwLock<HashMap<String, Arc<dyn Foreign>>>,
    reads: Arc<Reads>,
}

enum Handle {
    Local(File),
    Ranged(Arc<dyn Foreign>, Arc<Reads>),
}

impl Reads {
    /// A panic must not unwind into DuckDB.
    fn attempt<T>(&self, file: &Arc<dyn Foreign>, work: impl FnOnce() -> Result<T>) -> Option<T> {
        let result = catch_unwind(AssertUnwindSafe(work))
            .unwrap_or_else(|_| Err(Error::internal(format!("Reading {} panicked.", file.name()))));
        let mut recent = self.recent.lock();
        recent.retain(|other| !Arc::ptr_eq(other, file));
        recent.push_front(file.clone());
        recent.truncate(RECENT);
        result.map_err(|error| _ = self.failure.lock().get_or_insert(error)).ok()
    }
}

impl Files {
    /// Lists a file and returns its address. Stored files have random names, so the name is enough.
    pub fn allow(&self, path: &Path) -> String {
        let address = address(path);
        self.own.write().entry(address.clone()).or_insert_with(|| (path.to_owned(), 0)).1 += 1;
        address
    }

    pub fn release(&self, path: &Path) {
        let (address, mut files) = (address(path), self.own.write());
        match files.get_mut(&address) {
            Some((_, users)) if *users > 1 => *users -= 1,
            _ => drop(files.remove(&address)),
        }
    }

    /// They stay for the life of the instance, which is one query's own.
    pub fn allow_scan(&self, scan: &Scan) {
        self.foreign.write().extend(scan.files.iter().cloned());
    }

    /// As `Fault::explain`, but a failure to read a foreign file is told as such, with that file's name.
    pub fn explain(&self, fault: Fault, sql: &str, shift: usize) -> Error {
        if let Some(failure) = self.reads.failure.lock().take() {
            return ErrorDetail { line: None, column: None, ..failure.into_detail() }.into();
        }
        let details: serde_json::Value = serde_json::from_str(&fault.text).unwrap_or_default();
        let message = details["exception_message"].as_str().unwrap_or(&fault.text).to_owned();
        let address = message.find(FOREIGN).and_then(|start| message[start..].split_inclusive(ENDING).next());
        if let Some((address, file)) =
            address.and_then(|address| Some((address, self.foreign.read().get(address)?.clone())))
        {
            let cause = message.split("\n\n").next().unwrap_or_default().replace(address, file.name());
            let code =
                if details["exception_type"] == "Conversion" { Code::QueryFailed } else { Code::BadFile };
            return Error::new(code, format!("{} cannot be read: {cause}", file.name()));
        }
        let (error, recent) = (fault.explain(sql, shift), self.reads.recent.lock());
        let names: Vec<_> = recent.iter().map(|file| file.name()).collect();
        match error.code {
            Code::QueryFailed | Code::DamagedData
                if !names.is_empty() && error.line.is_none() && !message.contains(PREFIX) =>
            {
                Error::new(
                    Code::QueryFailed,
                    format!(
                        "{} (while reading {})",
                        message.split("\n\n").next().unwrap_or_default(),
                        names.join(", ")
                    ),
                )
            }
            _ => error,
        }
    }

    fn open(&self, address: &str) -> Option<(Handle, u64)> {
        let local = |file: File| {
            let size = file.metadata()?.len();
            Ok((Handle::Local(file), size))
        };
        if !address.starts_with(FOREIGN) {
            let path = self.own.read().get(address)?.0.clone();
            return crate::state::open_part(&path).and_then(local).ok();
        }
        let file = self.foreign.read().get(address)?.clone();
        self.reads.attempt(&file, || match file.open()? {
            Content::Local(path) => local(File::open(path)?),
            Content::Ranged(size) => Ok((Handle::Ranged(file.clone(), self.reads.clone()), size)),
        })
    }
}

fn address(path: &Path) -> String {
    format!("{PREFIX}{}", path.file_name().unwrap_or_default().display())
}

#[repr(C)]
pub struct FileCalls {
    open: unsafe extern "C" fn(&Files, *const c_char, &mut u64) -> Option<Box<Handle>>,
    read: unsafe extern "C" fn(&Handle, *mut u8, u64, u64) -> bool,
    close: extern "C" fn(Box<Handle>),
}

pub const CALLS: FileCalls = FileCalls { open, read, close };

unsafe extern "C" fn open(files: &Files, address: *const c_char, size: &mut u64) -> Option<Box<Handle>> {
    // SAFETY: the bridge passes a C string.
    let (file, length) = files.open(unsafe { CStr::from_ptr(address) }.to_str().ok()?)?;
    *size = length;
    Some(Box::new(file))
}

unsafe extern "C" fn read(handle: &Handle, buffer: *mut u8, length: u64, offset: u64) -> bool {
    if length == 0 {
        return true;
    }
    // SAFETY: DuckDB passes a buffer of `length` bytes that nothing else uses during the call.
    let out = unsafe { std::slice::from_raw_parts_mut(buffer, length as usize) };
    match handle {
        Handle::Local(file) => file.read_exact_at(out, offset).is_ok(),
        Handle::Ranged(file, reads) => reads.attempt(file, || file.read(offset, out)).is_some(),
    }
}

extern "C" fn close(_file: Box<Handle>) {}
