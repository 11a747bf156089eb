//! Fingerprints of a folder: a cheap one from metadata, and a sure one from content.

use std::fs::{Metadata, Permissions};
use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::fs::{MetadataExt as _, PermissionsExt as _};
use std::path::{Path, PathBuf};

use anyhow::Result;
use sha2::{Digest as _, Sha256};
use walkdir::WalkDir;

use crate::release::task::Wanted;

pub(super) struct Tree {
    root: PathBuf,
    /// Everything but folders, in order.
    files: Vec<(PathBuf, Metadata)>,
}

/// Changes with any write: a change time cannot be set back.
pub(in crate::release) fn file_stamp(file: &Metadata) -> String {
    format!(
        "{} {} {}.{};",
        file.ino(),
        file.len(),
        file.ctime(),
        file.ctime_nsec()
    )
}

/// Probes run as another user, whatever the umask was.
pub(super) fn make_readable(root: &Path) -> Result<()> {
    for entry in WalkDir::new(root) {
        let entry = entry?;
        let metadata = fs_err::symlink_metadata(entry.path())?;
        let mode = if metadata.is_dir() || metadata.mode() & 0o100 != 0 {
            0o755
        } else {
            0o644
        };
        if !metadata.is_symlink() && metadata.mode() & 0o7777 != mode {
            fs_err::set_permissions(entry.path(), Permissions::from_mode(mode))?;
        }
    }
    Ok(())
}

impl Tree {
    pub(super) fn read(root: &Path) -> Result<Self> {
        let mut files = Vec::new();
        for entry in WalkDir::new(root).sort_by_file_name() {
            let entry = entry?;
            if !entry.file_type().is_dir() {
                let metadata = fs_err::symlink_metadata(entry.path())?;
                files.push((entry.into_path(), metadata));
            }
        }
        Ok(Self {
            root: root.to_owned(),
            files,
        })
    }

    pub(super) fn bytes(&self) -> u64 {
        self.files.iter().map(|(_, file)| file.len()).sum()
    }

    pub(super) fn stamp(&self) -> String {
        crate::release::store::sha256(
            self.files
                .iter()
                .map(|(_, file)| file_stamp(file))
                .collect::<String>(),
        )
    }

    pub(super) fn digest(&self, wanted: &Wanted) -> Result<String> {
        let mut hasher = Sha256::new();
        for (path, file) in &self.files {
            hasher.update(path.strip_prefix(&self.root)?.as_os_str().as_bytes());
            if file.is_symlink() {
                hasher.update(fs_err::read_link(path)?.as_os_str().as_bytes());
                continue;
            }
            hasher.update(format!("\0{} {}\0", file.len(), file.mode() & 0o005));
            wanted.hash(fs_err::File::open(path)?, &mut hasher)?;
        }
        Ok(hex::encode(hasher.finalize()))
    }
}
