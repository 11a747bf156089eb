//! One entry: building it, sealing it, and checking it before use.

use std::fs::File;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::tree::{Tree, make_readable};
use super::{Key, Layout, lock};
use crate::release::task::Wanted;
use crate::release::{Installed, Store};

pub(super) const MANIFEST: &str = "manifest.json";
const CONTENT: &str = "content";
const SCRATCH: &str = "scratch";
const STAMP: &str = "stamp";

/// What a source put in [`Staging::content`].
#[derive(Debug, Serialize, Deserialize)]
pub(in crate::release) struct Contents {
    pub(in crate::release) executable: PathBuf,
    /// The namespace that a rebuilt provider's own metadata names.
    pub(in crate::release) publisher: Option<String>,
}

impl Contents {
    pub(in crate::release) fn running(executable: impl Into<PathBuf>) -> Self {
        Self {
            executable: executable.into(),
            publisher: None,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    pub(super) label: String,
    pub(super) bytes: u64,
    digest: String,
    contents: Contents,
}

impl Manifest {
    pub(super) fn read(entry: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(entry.join(MANIFEST)).ok()?).ok()
    }
}

/// Keeps an entry from being evicted.
#[derive(Debug)]
pub(in crate::release) struct Lease {
    pub(in crate::release) publisher: Option<String>,
    _lock: File,
    /// After the lock, so that the store's last trim can take this entry too.
    _store: Store,
}

pub(in crate::release) struct Staging {
    folder: PathBuf,
    manifest: File,
}

impl Staging {
    pub(super) fn new(layout: &Layout) -> Result<Self> {
        let folder = layout.unused_staging_path()?;
        // No sweep may see the folder before its manifest is locked.
        let sweeping = layout.sweep_lock()?;
        sweeping.lock_shared()?;
        fs_err::create_dir(&folder)?;
        let manifest = lock::create(&folder.join(MANIFEST))?;
        manifest.lock_shared()?;
        let staging = Self { folder, manifest };
        fs_err::create_dir(staging.content())?;
        fs_err::create_dir(staging.scratch())?;
        Ok(staging)
    }

    /// Becomes the entry.
    pub(in crate::release) fn content(&self) -> PathBuf {
        self.folder.join(CONTENT)
    }

    /// Is thrown away.
    pub(in crate::release) fn scratch(&self) -> PathBuf {
        self.folder.join(SCRATCH)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.folder);
    }
}

impl Store {
    /// `None` if the entry is absent, or was damaged and has been put aside.
    pub(super) fn open(&self, key: &Key, wanted: &Wanted) -> Result<Option<Installed>> {
        let entry = self.0.entry(key);
        let path = entry.join(MANIFEST);
        if let Some(file) = lock::open(&path)? {
            file.lock_shared()?;
            if lock::is_still_at(&file, &path)
                && let Some(manifest) = Manifest::read(&entry)
                && is_intact(&entry, &manifest, wanted)
            {
                let _ = file.set_modified(SystemTime::now());
                return Ok(Some(self.installed(key, manifest, file)));
            }
        }
        // A check that was cut short has found no damage.
        wanted.check()?;
        if entry.exists() {
            tracing::warn!(
                "the stored copy of {} is damaged; fetching it again",
                key.label
            );
            self.0.put_aside(&entry)?;
        }
        Ok(None)
    }

    pub(super) fn seal(
        &self,
        key: &Key,
        staging: &Staging,
        contents: Contents,
        wanted: &Wanted,
    ) -> Result<Installed> {
        ensure!(
            staging
                .content()
                .join(&contents.executable)
                .symlink_metadata()
                .is_ok(),
            "{} has no {}",
            key.label,
            contents.executable.display()
        );
        fs_err::remove_dir_all(staging.scratch())?;
        make_readable(&staging.folder)?;
        let tree = Tree::read(&staging.content())?;
        let manifest = Manifest {
            label: key.label.clone(),
            bytes: tree.bytes(),
            digest: tree.digest(wanted)?,
            contents,
        };
        fs_err::write(staging.folder.join(STAMP), stamp(&tree))?;
        let mut file = staging.manifest.try_clone()?;
        file.write_all(&serde_json::to_vec(&manifest)?)?;
        self.0.folder("entries")?;
        wanted.check()?;
        fs_err::rename(&staging.folder, self.0.entry(key))?;
        Ok(self.installed(key, manifest, file))
    }

    fn installed(&self, key: &Key, manifest: Manifest, lock: File) -> Installed {
        Installed {
            directory: self.0.entry(key).join(CONTENT),
            mount_point: key.mount_point(),
            executable: manifest.contents.executable,
            digest: manifest.digest,
            lease: Some(Arc::new(Lease {
                publisher: manifest.contents.publisher,
                _lock: lock,
                _store: self.clone(),
            })),
        }
    }
}

/// Includes the boot, because a crash can lose content that was never flushed and keep its metadata.
fn stamp(tree: &Tree) -> String {
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    boot + &tree.stamp()
}

/// Hashes the content only if a file was touched since the last check, as by a restored cache.
fn is_intact(entry: &Path, manifest: &Manifest, wanted: &Wanted) -> bool {
    let Ok(tree) = Tree::read(&entry.join(CONTENT)) else {
        return false;
    };
    let current = stamp(&tree);
    if std::fs::read_to_string(entry.join(STAMP)).is_ok_and(|last| last == current) {
        return true;
    }
    let intact = tree
        .digest(wanted)
        .is_ok_and(|digest| digest == manifest.digest);
    if intact {
        let _ = std::fs::write(entry.join(STAMP), current);
    }
    intact
}
