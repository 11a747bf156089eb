//! Listing, eviction, and the leftovers of killed runs.

use std::fs::File;
use std::io::{self, Read as _};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use sha2::{Digest as _, Sha256};

use super::entry::{MANIFEST, Manifest};
use super::{Layout, lock};
use crate::release::Store;

#[derive(Clone, Debug)]
pub(crate) struct StoredEntry {
    pub(crate) name: String,
    pub(crate) bytes: u64,
    pub(crate) last_used: SystemTime,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Freed {
    pub(crate) bytes: u64,
    /// Entries that had to stay because a run is using them.
    pub(crate) in_use: usize,
}

impl Store {
    /// Most recently used first. The small derived files count as one entry.
    pub(crate) fn entries(&self) -> Result<Vec<StoredEntry>> {
        let (folders, files): (Vec<_>, Vec<_>) = self
            .0
            .inventory()?
            .into_iter()
            .partition(|(path, _)| path.is_dir());
        let derived = files
            .into_iter()
            .map(|(_, file)| file)
            .reduce(|sum, file| StoredEntry {
                bytes: sum.bytes + file.bytes,
                ..file
            });
        let mut entries: Vec<_> = folders
            .into_iter()
            .map(|(_, entry)| entry)
            .chain(derived)
            .collect();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.last_used));
        Ok(entries)
    }

    /// Deletes the small derived files whose content has one of these starts.
    pub(crate) fn discard_files(&self, starts: &[&[u8]]) {
        for path in self.0.children("files").unwrap_or_default() {
            let mut head = Vec::new();
            let _ = File::open(&path).and_then(|it| it.take(128).read_to_end(&mut head));
            let content = head.get(Sha256::output_size()..).unwrap_or_default();
            if starts.iter().any(|it| content.starts_with(it))
                && let Err(error) = unless_gone(fs_err::remove_file(path))
            {
                tracing::warn!("an old result may hold a secret: {error}");
            }
        }
    }

    /// Evicts down to the limit, least recently used first.
    pub(crate) fn prune(&self) -> Result<Freed> {
        self.0.shrink_to(self.0.limit)
    }

    /// Evicts everything that no run is using.
    pub(crate) fn clear(&self) -> Result<Freed> {
        self.0.shrink_to(0)
    }
}

impl Layout {
    pub(super) fn shrink_to(&self, limit: u64) -> Result<Freed> {
        let inventory = self.inventory()?;
        let total: u64 = inventory.iter().map(|(_, entry)| entry.bytes).sum();
        let mut freed = Freed::default();
        for (path, entry) in inventory {
            if limit > 0 && total - freed.bytes <= limit {
                break;
            }
            if self.evict(&path)? {
                freed.bytes += entry.bytes;
            } else {
                freed.in_use += 1;
            }
        }
        self.sweep()?;
        Ok(freed)
    }

    /// Deletes the staged and discarded folders that no run holds.
    pub(super) fn sweep(&self) -> Result<()> {
        let folders = self.children("staging")?;
        if folders.is_empty() {
            return Ok(());
        }
        let sweeping = self.sweep_lock()?;
        sweeping.lock()?;
        for folder in folders {
            if let Some(manifest) = lock::open(&folder.join(MANIFEST))?
                && !lock::try_exclusive(&manifest)?
            {
                continue;
            }
            let _ = std::fs::remove_dir_all(folder);
        }
        Ok(())
    }

    pub(super) fn sweep_lock(&self) -> io::Result<File> {
        lock::create(&self.root.join("sweep.lock"))
    }

    pub(super) fn unused_staging_path(&self) -> io::Result<PathBuf> {
        Ok(self
            .folder("staging")?
            .join(uuid::Uuid::new_v4().to_string()))
    }

    /// Takes an entry out of sight in one step. A sweep deletes it once nobody uses it.
    pub(super) fn put_aside(&self, entry: &Path) -> io::Result<()> {
        unless_gone(fs_err::rename(entry, self.unused_staging_path()?))
    }

    /// False if it is in use.
    fn evict(&self, path: &Path) -> io::Result<bool> {
        let manifest = path.join(MANIFEST);
        match lock::open(&manifest)? {
            Some(file) if !lock::try_exclusive(&file)? || !lock::is_still_at(&file, &manifest) => {
                return Ok(false);
            }
            Some(_locked) => self.put_aside(path)?,
            None if path.is_file() => unless_gone(fs_err::remove_file(path))?,
            None if path.is_dir() && !manifest.exists() => self.put_aside(path)?,
            None => {}
        }
        Ok(true)
    }

    /// Least recently used first.
    fn inventory(&self) -> Result<Vec<(PathBuf, StoredEntry)>> {
        let mut inventory = Vec::new();
        for path in self.children("entries")? {
            let (name, bytes) = Manifest::read(&path).map_or_else(
                || ("a damaged entry".to_owned(), 0),
                |manifest| (manifest.label, manifest.bytes),
            );
            let used = path
                .join(MANIFEST)
                .metadata()
                .and_then(|file| file.modified());
            let last_used = used.unwrap_or(SystemTime::UNIX_EPOCH);
            inventory.push((
                path,
                StoredEntry {
                    name,
                    bytes,
                    last_used,
                },
            ));
        }
        for path in self.children("files")? {
            let Ok(file) = path.metadata() else { continue };
            let entry = StoredEntry {
                name: "indexes, schemas and remembered results".to_owned(),
                bytes: file.len(),
                last_used: file.modified()?,
            };
            inventory.push((path, entry));
        }
        inventory.sort_by_key(|(_, entry)| entry.last_used);
        Ok(inventory)
    }

    fn children(&self, folder: &str) -> io::Result<Vec<PathBuf>> {
        match fs_err::read_dir(self.root.join(folder)) {
            Ok(listing) => listing.map(|child| Ok(child?.path())).collect(),
            Err(error) => unless_gone(Err(error)).map(|()| Vec::new()),
        }
    }
}

/// Another run may have removed it first.
fn unless_gone(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}
