//! What a long piece of work shares with whoever watches it: how far it is, and whether to stop.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::error::{Error, Result};

#[derive(Debug, Default)]
pub struct Progress {
    stage: Mutex<String>,
    done: AtomicU64,
    total: AtomicU64,
    cancelled: AtomicBool,
    notes: Mutex<Vec<String>>,
}

impl Progress {
    /// Begins a stage of `total` units; 0 means that its length is unknown.
    pub fn stage(&self, name: impl Into<String>, total: u64) {
        *self.stage.lock() = name.into();
        self.done.store(0, Relaxed);
        self.total.store(total, Relaxed);
    }

    /// Counts finished units, and fails once the work has been cancelled.
    pub fn advance(&self, units: u64) -> Result<()> {
        self.done.fetch_add(units, Relaxed);
        self.check()
    }

    /// Something that whoever gets the result has to know.
    pub fn note(&self, note: String) {
        let mut notes = self.notes.lock();
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub fn notes(&self) -> Vec<String> {
        self.notes.lock().clone()
    }

    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::cancelled()) } else { Ok(()) }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    /// The current stage and, when its length is known, its finished share from 0 to 1.
    pub fn snapshot(&self) -> (String, Option<f64>) {
        let (done, total) = (self.done.load(Relaxed), self.total.load(Relaxed));
        (self.stage.lock().clone(), (total > 0).then(|| (done as f64 / total as f64).min(1.0)))
    }
}
