//! Buckets, folders and table catalogs. A store lists and reads only below its own prefix, with only the
//! credentials in its form, and a read gives the version that was listed or fails.

pub mod azure;
mod bucket;
pub mod folder;
pub mod iceberg;
pub mod s3;
mod types;
pub mod unity;

use serde::{Deserialize, Serialize};

pub use types::Type;

use super::Wait;
use crate::error::{Code, Error, Result};

/// One version of a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    /// Its path below the store's prefix.
    pub key: String,
    pub size: u64,
    /// Its ETag, or whatever else changes with its content.
    pub version: String,
}

pub trait Store: Send + Sync {
    fn ping(&self, wait: Wait) -> Result<()>;

    /// The name of the folder that its prefix ends in. None for a whole bucket.
    fn folder_name(&self) -> Option<&str>;

    /// Whether a copy of its bytes on Tarn's disk would be any nearer.
    fn is_remote(&self) -> bool;

    /// Every file whose key starts with `start`, in any order.
    fn list(&self, start: &str, wait: Wait) -> Result<Vec<Object>>;

    /// Fills each buffer from its offset in the object.
    fn read(&self, object: &Object, pieces: Vec<(u64, &mut [u8])>, wait: Wait) -> Result<()>;
}

/// A service that describes tables, and gives none of their rows.
pub trait Catalog: Send + Sync {
    fn ping(&self, wait: Wait) -> Result<()>;

    /// Every table. A listing that fails is an error; one table that fails has a `problem`.
    fn tables(&self, wait: Wait) -> Result<Vec<Described>>;
}

#[derive(Clone, Debug, Default)]
pub struct Described {
    /// Its namespaces, then its name.
    pub path: Vec<String>,
    pub format: String,
    pub comment: String,
    pub columns: Vec<DescribedColumn>,
    pub partitioned_by: Vec<String>,
    pub problem: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DescribedColumn {
    pub name: String,
    pub kind: Type,
    pub comment: String,
}

fn changed(object: &Object) -> Error {
    Error::new(Code::Conflict, format!("{} was changed or removed while it was being read.", object.key))
        .with_hint("Try again.")
}

/// A service that hands out the same token again would be asked for ever.
fn next_page(seen: &mut std::collections::HashSet<String>, token: Option<String>) -> Result<Option<String>> {
    match token.filter(|token| !token.is_empty()) {
        Some(token) if !seen.insert(token.clone()) => {
            Err(Error::remote(Code::RemoteFailed, "The listing goes round in a circle"))
        }
        token => Ok(token),
    }
}
