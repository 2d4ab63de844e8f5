//! Apps that are read through their HTTP APIs.

use super::Wait;
use crate::error::Result;

pub trait App: Send + Sync {
    fn ping(&self, wait: Wait) -> Result<()>;
}
