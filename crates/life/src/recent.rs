//! What was compiled lately, so that many small jobs in one rule do not each pay for it.

use std::sync::{Mutex, PoisonError};

/// Enough for a loop that compares a few rules.
const KEPT: usize = 8;

/// The last few values that were made, with their keys.
pub struct Recent<K, V>(Mutex<Vec<(K, V)>>);

impl<K: PartialEq, V: Clone> Recent<K, V> {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    /// The value for `key`, which `make` makes unless it is still here.
    pub fn get<E>(&self, key: K, make: impl FnOnce() -> Result<V, E>) -> Result<V, E> {
        let kept = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, value)) = kept().iter().find(|(known, _)| *known == key) {
            return Ok(value.clone());
        }
        let value = make()?;
        let mut kept = kept();
        kept.truncate(KEPT - 1);
        kept.insert(0, (key, value.clone()));
        Ok(value)
    }
}
