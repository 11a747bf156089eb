//! What earlier probes found, kept in the store.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard};

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest as _, Sha256};

use crate::release::Store;
use crate::settings::Trust;
use crate::system::lock;

const FORMAT: &str = "lab-v1";

/// Stands for everything that could change what is stored under it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Key(pub(crate) String);

impl Key {
    pub(crate) fn of(parts: &impl Serialize) -> Self {
        Self(hex::encode(Sha256::digest(json(parts))))
    }
}

fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("keys and entries are plain data")
}

/// It only saves time: an entry that cannot be read or written is simply absent.
pub(super) struct Cache {
    store: Store,
    trust: Trust,
    is_fresh: bool,
    of_this_run: Mutex<HashSet<Key>>,
}

impl Cache {
    pub(super) fn new(store: Store, trust: Trust, is_fresh: bool) -> Self {
        Self {
            store,
            trust,
            is_fresh,
            of_this_run: Mutex::default(),
        }
    }

    /// For what a probe saw. A fresh run recalls only its own.
    pub(super) fn recall_result<T: DeserializeOwned>(&self, key: &Key) -> Option<T> {
        let may_use = !self.is_fresh || self.of_this_run().contains(key);
        may_use.then(|| self.recall(key))?
    }

    /// For facts about a release, which are as good as the download.
    pub(super) fn recall<T: DeserializeOwned>(&self, key: &Key) -> Option<T> {
        serde_json::from_slice(&self.store.recall(&self.name(key))?).ok()
    }

    pub(super) fn remember(&self, key: &Key, value: &impl Serialize) {
        self.store.keep(&self.name(key), &json(value));
        self.of_this_run().insert(key.clone());
    }

    pub(super) fn forget(&self, key: &Key) {
        self.store.keep(&self.name(key), b"");
    }

    fn name(&self, key: &Key) -> String {
        format!("{FORMAT} {:?} {}", self.trust, key.0)
    }

    fn of_this_run(&self) -> MutexGuard<'_, HashSet<Key>> {
        lock(&self.of_this_run)
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::release::Releases;
    use crate::settings::Settings;
    use crate::system::progress::Progress;

    fn memory(cache: &Path, trust: Trust, is_fresh: bool) -> Cache {
        let settings = Settings::defaults(cache.to_owned());
        let releases = Releases::new(&settings, trust, Progress::default()).unwrap();
        Cache::new(releases.store().clone(), trust, is_fresh)
    }

    #[test]
    fn what_an_untrusted_run_stores_never_reaches_a_trusted_one() {
        let (cache, key) = (tempfile::tempdir().unwrap(), Key::of(&"a"));
        let memory = |trust| memory(cache.path(), trust, false);
        memory(Trust::Untrusted).remember(&key, &1);
        assert_eq!(memory(Trust::Untrusted).recall(&key), Some(1));
        assert_eq!(memory(Trust::Trusted).recall::<u8>(&key), None);
    }

    #[test]
    fn a_fresh_run_recalls_facts_and_only_its_own_results() {
        let (cache, key) = (tempfile::tempdir().unwrap(), Key::of(&"a"));
        memory(cache.path(), Trust::Trusted, false).remember(&key, &1);
        let fresh = memory(cache.path(), Trust::Trusted, true);
        assert_eq!(fresh.recall(&key), Some(1));
        assert_eq!(fresh.recall_result::<u8>(&key), None);
        fresh.remember(&key, &2);
        assert_eq!(fresh.recall_result(&key), Some(2));
        fresh.forget(&key);
        assert_eq!(fresh.recall_result::<u8>(&key), None);
    }
}
