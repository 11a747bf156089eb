//! What earlier probes found, kept in the cache folder.

use std::collections::HashSet;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::SystemTime;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest as _, Sha256};

use crate::settings::Trust;

pub(crate) const FOLDER: &str = "memory-v1";
const MOST_BYTES: u64 = 256 << 20;

/// Stands for everything that could change what is stored under it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub(super) struct Key(String);

impl Key {
    pub(super) fn of(parts: &impl Serialize) -> Self {
        let text = serde_json::to_vec(parts).expect("the parts of a key are plain data");
        Self(hex::encode(Sha256::digest(text)))
    }

    /// Ties an entry to its key, so that neither damage nor a renamed file goes unseen.
    fn seal(&self, body: &[u8]) -> Vec<u8> {
        Sha256::new()
            .chain_update(&self.0)
            .chain_update(body)
            .finalize()
            .to_vec()
    }
}

/// It only saves time: an entry that cannot be read or written is simply absent.
pub(super) struct Memory {
    folder: PathBuf,
    is_fresh: bool,
    of_this_run: Mutex<HashSet<Key>>,
    pruned: Once,
}

impl Memory {
    pub(super) fn new(cache: &Path, trust: Trust, is_fresh: bool) -> Self {
        let part = match trust {
            Trust::Trusted => "trusted",
            Trust::Untrusted => "untrusted",
        };
        Self {
            folder: cache.join(FOLDER).join(part),
            is_fresh,
            of_this_run: Mutex::default(),
            pruned: Once::new(),
        }
    }

    /// For what a probe saw. A fresh run recalls only its own.
    pub(super) fn recall_result<T: DeserializeOwned>(&self, key: &Key) -> Option<T> {
        let may_use = !self.is_fresh || self.of_this_run().contains(key);
        may_use.then(|| self.recall(key))?
    }

    /// For facts about a release, which are as good as the download.
    pub(super) fn recall<T: DeserializeOwned>(&self, key: &Key) -> Option<T> {
        let path = self.folder.join(&key.0);
        let entry = std::fs::read(&path).ok()?;
        let (seal, body) = entry.split_at_checked(Sha256::output_size())?;
        let value = (seal == key.seal(body)).then(|| serde_json::from_slice(body).ok())??;
        // Pruning goes by this time; in a cache that is read-only, nothing is pruned either.
        let _ = std::fs::File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
        Some(value)
    }

    pub(super) fn remember(&self, key: &Key, value: &impl Serialize) {
        self.pruned.call_once(|| prune(&self.folder, MOST_BYTES));
        match self.write(key, value) {
            Ok(()) => drop(self.of_this_run().insert(key.clone())),
            Err(error) => tracing::debug!("a result was not remembered: {error:#}"),
        }
    }

    pub(super) fn forget(&self, key: &Key) {
        let _ = std::fs::remove_file(self.folder.join(&key.0));
    }

    fn write(&self, key: &Key, value: &impl Serialize) -> Result<()> {
        let body = serde_json::to_vec(value)?;
        fs_err::create_dir_all(&self.folder)?;
        // A temporary file is its owner's alone, which suits the values in a plan.
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&key.seal(&body))?;
        file.write_all(&body)?;
        file.persist(self.folder.join(&key.0))?;
        Ok(())
    }

    fn of_this_run(&self) -> MutexGuard<'_, HashSet<Key>> {
        self.of_this_run
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

/// Removes the entries used longest ago.
fn prune(folder: &Path, most_bytes: u64) {
    const BLOCK: u64 = 4096;
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut entries: Vec<_> = entries
        .filter_map(|entry| {
            let facts = entry.metadata().ok()?;
            Some((facts.modified().ok()?, facts.len().max(BLOCK), entry.path()))
        })
        .collect();
    entries.sort();
    let mut bytes = 0;
    for (_, length, path) in entries.iter().rev() {
        bytes += length;
        if bytes > most_bytes {
            let _ = std::fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn what_an_untrusted_run_stores_never_reaches_a_trusted_one() {
        let (cache, key) = (tempfile::tempdir().unwrap(), Key::of(&"a"));
        let memory = |trust| Memory::new(cache.path(), trust, false);
        memory(Trust::Untrusted).remember(&key, &1);
        assert_eq!(memory(Trust::Untrusted).recall(&key), Some(1));
        assert_eq!(memory(Trust::Trusted).recall::<u8>(&key), None);
    }

    #[test]
    fn a_fresh_run_recalls_facts_and_only_its_own_results() {
        let (cache, key) = (tempfile::tempdir().unwrap(), Key::of(&"a"));
        Memory::new(cache.path(), Trust::Trusted, false).remember(&key, &1);
        let fresh = Memory::new(cache.path(), Trust::Trusted, true);
        assert_eq!(
            (fresh.recall(&key), fresh.recall_result::<u8>(&key)),
            (Some(1), None)
        );
        fresh.remember(&key, &2);
        assert_eq!(fresh.recall_result(&key), Some(2));
    }

    #[test]
    fn a_damaged_or_misplaced_entry_is_absent() {
        let cache = tempfile::tempdir().unwrap();
        let memory = Memory::new(cache.path(), Trust::Trusted, false);
        let (key, other) = (Key::of(&"a"), Key::of(&"b"));
        memory.remember(&key, &1);
        let mut entry = std::fs::read(memory.folder.join(&key.0)).unwrap();
        std::fs::write(memory.folder.join(&other.0), &entry).unwrap();
        *entry.last_mut().unwrap() = b'2';
        std::fs::write(memory.folder.join(&key.0), &entry).unwrap();
        assert_eq!(
            [key, other].map(|key| memory.recall::<u8>(&key)),
            [None, None]
        );
    }

    #[test]
    fn pruning_keeps_the_entries_used_last() {
        let folder = tempfile::tempdir().unwrap();
        for (name, seconds) in [("old", 1), ("new", 3), ("middle", 2)] {
            let file = std::fs::File::create(folder.path().join(name)).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds))
                .unwrap();
        }
        prune(folder.path(), 8192);
        let kept = ["old", "middle", "new"].map(|name| folder.path().join(name).exists());
        assert_eq!(kept, [false, true, true]);
    }
}
