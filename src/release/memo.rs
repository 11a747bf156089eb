//! Answers that one run works out only once.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use tokio::sync::OnceCell;

use crate::system::lock;

/// Callers that ask at the same time share one answer. Errors are not remembered.
pub(super) struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceCell<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    pub(super) async fn get(&self, key: K, work: impl Future<Output = Result<V>>) -> Result<V> {
        let cell = {
            let mut cells = lock(&self.0);
            Arc::clone(cells.entry(key).or_default())
        };
        cell.get_or_try_init(|| work).await.cloned()
    }
}
