//! What earlier probes found, kept in the store.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard};

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest as _, Sha256};

use crate::release::Store;
use crate::settings::Trust;
use crate::system::lock;

const FORMAT: &str = "lab-v2";
/// How the results and renders start that earlier releases kept in clear.
const IN_CLEAR: [&[u8]; 2] = [b"{\"steps\":", b"{\"version\":"];

/// Stands for everything that could change what is stored under it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Key(pub(crate) String);

impl Key {
    pub(crate) fn of(parts: &impl Serialize) -> Self {
        Self(hex::encode(Sha256::digest(json(parts))))
    }

    fn cipher(&self) -> Option<RandomizedNonceKey> {
        RandomizedNonceKey::new(&AES_256_GCM, &Sha256::digest(format!("seal {}", self.0))).ok()
    }
}

fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("keys and entries are plain data")
}

/// It only saves time: an entry that cannot be read or written is simply absent.
///
/// A result may hold a secret that its run was given, and the folder may be shared. So each entry is
/// sealed with its key, which only someone who has all of that run's input can work out.
pub(super) struct Cache {
    store: Store,
    trust: Trust,
    is_fresh: bool,
    of_this_run: Mutex<HashSet<Key>>,
}

impl Cache {
    pub(super) fn new(store: Store, trust: Trust, is_fresh: bool) -> Self {
        store.discard_files(&IN_CLEAR);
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
        let mut entry = self.store.recall(&self.name(key))?;
        let (nonce, sealed) = entry.split_first_chunk_mut::<NONCE_LEN>()?;
        let cipher = key.cipher()?;
        serde_json::from_slice(
            cipher
                .open_in_place(Nonce::from(&*nonce), Aad::empty(), sealed)
                .ok()?,
        )
        .ok()
    }

    pub(super) fn remember(&self, key: &Key, value: &impl Serialize) {
        let mut sealed = json(value);
        let nonce = key
            .cipher()
            .and_then(|it| it.seal_in_place_append_tag(Aad::empty(), &mut sealed).ok());
        if let Some(nonce) = nonce {
            self.store
                .keep(&self.name(key), &[&nonce.as_ref()[..], &sealed].concat());
        }
        self.of_this_run().insert(key.clone());
    }

    pub(super) fn forget(&self, key: &Key) {
        self.store.keep(&self.name(key), b"");
    }

    fn name(&self, key: &Key) -> String {
        format!("{FORMAT} {:?} {}", self.trust, Key::of(key).0)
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

    #[test]
    fn no_result_is_left_in_clear_and_other_files_stay() {
        let (folder, key) = (tempfile::tempdir().unwrap(), Key::of(&"a"));
        let cache = memory(folder.path(), Trust::Trusted, false);
        cache
            .store
            .keep("an earlier release's", br#"{"steps":["marmalade"]}"#);
        cache.store.keep("an index", b"{}");
        cache.remember(&key, &"marmalade");
        let later = memory(folder.path(), Trust::Trusted, false);
        assert_eq!(later.recall::<String>(&key).unwrap(), "marmalade");
        assert!(later.store.recall("an index").is_some());
        let files = walkdir::WalkDir::new(folder.path()).into_iter().flatten();
        for content in files.filter_map(|it| std::fs::read(it.path()).ok()) {
            assert!(!String::from_utf8_lossy(&content).contains("marmalade"));
        }
    }
}
