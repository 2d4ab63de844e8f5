//! Buckets, folders and table catalogs.

use super::Wait;
use crate::error::Result;

pub trait Store: Send + Sync {
    fn ping(&self, wait: Wait) -> Result<()>;
}
