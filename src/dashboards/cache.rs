//! What widgets have computed. A key covers the SQL, its values and exactly the rows that its reader may see,
//! and is worked out with the reader's rights at each request, so nothing here needs to be invalidated.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::error::Result;
use crate::progress::Progress;

/// Each entry counts for at least this share of the budget, which bounds their number.
const LEAST_SHARE: u64 = 1 << 14;

struct Entry<T> {
    value: Arc<T>,
    bytes: u64,
    used_at: Instant,
}

/// Past its budget, it drops what was used longest ago.
pub struct Cache<T> {
    budget: u64,
    entries: Mutex<HashMap<String, Entry<T>>>,
    computing: Mutex<HashMap<String, Arc<Mutex<()>>>>,
}

impl<T> Cache<T> {
    pub fn new(budget: u64) -> Self {
        Self { budget, entries: Mutex::default(), computing: Mutex::default() }
    }

    pub fn get(&self, key: &str) -> Option<Arc<T>> {
        self.entries.lock().get_mut(key).map(|entry| {
            entry.used_at = Instant::now();
            entry.value.clone()
        })
    }

    /// The newest entry stays, whatever its size.
    pub fn insert(&self, key: &str, value: Arc<T>, bytes: u64) {
        let mut entries = self.entries.lock();
        let bytes = bytes.max(self.budget / LEAST_SHARE).max(1);
        entries.remove(key);
        let mut used = bytes + entries.values().map(|entry| entry.bytes).sum::<u64>();
        while used > self.budget
            && let Some(oldest) =
                entries.iter().min_by_key(|(_, entry)| entry.used_at).map(|(key, _)| key.clone())
        {
            used -= entries.remove(&oldest).map_or(0, |entry| entry.bytes);
        }
        entries.insert(key.into(), Entry { value, bytes, used_at: Instant::now() });
    }

    /// Callers with one key take turns, so that all but the first find the value.
    pub fn get_or(
        &self,
        key: &str,
        progress: &Progress,
        serves: impl Fn(&T) -> bool,
        make: impl FnOnce() -> Result<(T, u64)>,
    ) -> Result<Arc<T>> {
        let turn = {
            let mut computing = self.computing.lock();
            computing.retain(|_, turn| Arc::strong_count(turn) > 1);
            computing.entry(key.into()).or_default().clone()
        };
        let _turn = loop {
            match turn.try_lock_for(Duration::from_millis(50)) {
                Some(turn) => break turn,
                None => progress.check()?,
            }
        };
        if let Some(value) = self.get(key).filter(|value| serves(value)) {
            return Ok(value);
        }
        let (value, bytes) = make().map(|(value, bytes)| (Arc::new(value), bytes))?;
        self.insert(key, value.clone(), bytes);
        Ok(value)
    }

    pub fn forget_unused(&self, longer_than: Duration) {
        self.entries.lock().retain(|_, entry| entry.used_at.elapsed() < longer_than);
    }

    pub fn bytes(&self) -> u64 {
        self.entries.lock().values().map(|entry| entry.bytes).sum()
    }
}

#[test]
fn drops_what_was_used_longest_ago() {
    let cache = Cache::new(10);
    cache.insert("a", Arc::new(1), 4);
    cache.insert("b", Arc::new(2), 4);
    cache.get("a");
    cache.insert("c", Arc::new(3), 4);
    assert_eq!(["a", "b", "c"].map(|key| cache.get(key).map(|value| *value)), [Some(1), None, Some(3)]);
}
