//! The verified, size-bounded store, shared by concurrent runs.
//!
//! An entry is a folder with `content/` and a manifest. It is built under `staging/` and renamed
//! into `entries/`. Whoever builds or uses one holds a shared lock on its manifest, and nothing is
//! deleted without the exclusive lock, which the system frees when a run is killed.

mod entry;
mod lock;
#[cfg(test)]
mod tests;
mod tree;
mod upkeep;

use std::io::{self, Write as _};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use anyhow::Result;
use sha2::{Digest as _, Sha256};

pub(super) use self::entry::{Contents, Lease, Staging};
use self::lock::Claim;
pub(super) use self::tree::file_stamp;
pub(crate) use self::upkeep::{Freed, StoredEntry};
use super::Installed;
use super::task::blocking;
use crate::model::{Fetched, ready};

const LAYOUT: &str = "store-v1";
const MOUNTS: &str = "/store";

#[derive(Clone, Debug)]
pub(crate) struct Store(Arc<Layout>);

#[derive(Debug)]
struct Layout {
    root: PathBuf,
    limit: u64,
    /// This run added something, so it trims the store once it has let go of its entries.
    grown: AtomicBool,
    has_installed: AtomicBool,
}

/// Names an entry. It is known without the network, so a warm run downloads nothing.
#[derive(Clone, Debug)]
pub(super) struct Key {
    name: String,
    label: String,
}

impl Key {
    /// `origin` tells apart whatever shares a label.
    pub(super) fn new(label: String, origin: &str) -> Self {
        let readable: String = label
            .chars()
            .map(|c| {
                if c.is_ascii_alphanumeric() || c == '.' {
                    c
                } else {
                    '-'
                }
            })
            .take(60)
            .collect();
        let hash = sha256(format!("{label}\0{origin}\0{}", std::env::consts::ARCH));
        Self {
            name: format!("{readable}-{}", &hash[..20]),
            label,
        }
    }

    pub(super) fn label(&self) -> &str {
        &self.label
    }

    pub(super) fn mount_point(&self) -> PathBuf {
        Path::new(MOUNTS).join(&self.name)
    }
}

impl Store {
    pub(super) fn new(cache_dir: &Path, limit: u64) -> Result<Self> {
        Ok(Self(Arc::new(Layout {
            root: std::path::absolute(cache_dir.join(LAYOUT))?,
            limit,
            grown: AtomicBool::new(false),
            has_installed: AtomicBool::new(false),
        })))
    }

    /// Whether this run has had to add a release or a program.
    pub(crate) fn has_installed(&self) -> bool {
        self.0.has_installed.load(Ordering::Relaxed)
    }

    pub(super) fn holds(&self, key: &Key) -> bool {
        self.0.entry(key).exists()
    }

    /// The entry, built by `fill` if it is absent or damaged. Concurrent callers share one filling.
    pub(super) async fn obtain<F: Future<Output = Result<Fetched<Contents>>>>(
        &self,
        key: &Key,
        fill: impl FnOnce(Arc<Staging>) -> F,
    ) -> Result<Fetched<Installed>> {
        let obtained = async {
            let _claim = Claim::wait_for(self.0.folder("claims")?.join(&key.name)).await?;
            let (store, sought) = (self.clone(), key.clone());
            if let Some(found) = blocking(move |wanted| store.open(&sought, wanted)).await? {
                return Ok(Fetched::Ready(found));
            }
            let staging = self.staging().await?;
            let contents = ready!(fill(Arc::clone(&staging)).await?);
            let (store, key) = (self.clone(), key.clone());
            blocking(move |wanted| {
                let installed = store.seal(&key, &staging, contents, wanted)?;
                store.0.grown.store(true, Ordering::Relaxed);
                store.0.has_installed.store(true, Ordering::Relaxed);
                store.prune()?;
                Ok(Fetched::Ready(installed))
            })
            .await
        };
        obtained.await.map_err(|error| self.explain(error))
    }

    /// A working folder, removed when dropped or, after a kill, by a later run.
    pub(super) async fn staging(&self) -> Result<Arc<Staging>> {
        let store = self.clone();
        blocking(move |_| {
            store.0.sweep()?;
            Staging::new(&store.0).map(Arc::new)
        })
        .await
    }

    /// Keeps a small derived file, within the size bound. Best effort: it can be worked out again.
    pub(crate) fn keep(&self, name: &str, content: &[u8]) {
        let write = || -> Result<()> {
            let mut file = tempfile::NamedTempFile::new_in(self.0.folder("files")?)?;
            file.write_all(&Sha256::digest(content))?;
            file.write_all(content)?;
            file.persist(self.0.file(name))?;
            Ok(())
        };
        match write() {
            Ok(()) => self.0.grown.store(true, Ordering::Relaxed),
            Err(error) => tracing::debug!("could not keep {name}: {error:#}"),
        }
    }

    /// What [`Self::keep`] kept, unless it has been evicted or damaged.
    pub(crate) fn recall(&self, name: &str) -> Option<Vec<u8>> {
        let path = self.0.file(name);
        let bytes = fs_err::read(&path).ok()?;
        let (checksum, content) = bytes.split_at_checked(Sha256::output_size())?;
        let _ = std::fs::File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        (Sha256::digest(content)[..] == *checksum).then(|| content.to_vec())
    }

    /// Adds what to do about a full or unwritable disk.
    pub(super) fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        use io::ErrorKind::{PermissionDenied, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
        let root = self.0.root.display();
        let advice = error.chain().find_map(|cause| match cause.downcast_ref::<io::Error>()?.kind() {
            StorageFull | QuotaExceeded => Some(format!(
                "the disk that holds {root} is full: free some space, lower --cache-limit or choose another --cache-dir"
            )),
            PermissionDenied | ReadOnlyFilesystem if !self.0.is_writable() => {
                Some(format!("cannot write to {root}: choose another --cache-dir"))
            }
            _ => None,
        });
        match advice {
            Some(advice) => error.context(advice),
            None => error,
        }
    }
}

impl Layout {
    fn folder(&self, name: &str) -> io::Result<PathBuf> {
        let folder = self.root.join(name);
        fs_err::create_dir_all(&folder)?;
        Ok(folder)
    }

    fn entry(&self, key: &Key) -> PathBuf {
        self.root.join("entries").join(&key.name)
    }

    fn file(&self, name: &str) -> PathBuf {
        self.root.join("files").join(sha256(name))
    }

    fn is_writable(&self) -> bool {
        self.folder("staging")
            .and_then(tempfile::tempfile_in)
            .is_ok()
    }
}

impl Drop for Layout {
    fn drop(&mut self) {
        if *self.grown.get_mut()
            && let Err(error) = self.shrink_to(self.limit)
        {
            tracing::debug!("could not trim the store: {error:#}");
        }
    }
}

pub(super) fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}
