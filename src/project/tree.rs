//! A folder of files, on disk or in a commit, that nothing can lead out of.

use crate::model::Files;
use crate::model::join;
use crate::model::{VENDORED, is_source};
use crate::system::{lock, names};
use itertools::Itertools;
use std::collections::BTreeSet;
use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt as _;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::Mutex;

use anyhow::Context as _;
use anyhow::Result;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Entry {
    File { bytes: u64 },
    Folder,
    Link { target: String },
}

/// Paths are relative to the top. Only `resolve` follows links.
pub(crate) trait Tree {
    fn entry(&self, path: &str) -> Option<Entry>;
    fn names(&self, folder: &str) -> Result<Vec<String>>;
    fn read(&self, path: &str) -> Result<Arc<[u8]>>;

    /// Unlike `entry`, it needs nothing of a file's content, which a partial clone would have to fetch.
    fn is_folder(&self, path: &str) -> bool {
        self.entry(path) == Some(Entry::Folder)
    }

    /// The git object that a file is known to equal.
    fn object(&self, _path: &str) -> Option<&str> {
        None
    }

    fn resolve(&self, path: &str) -> Resolved {
        let reversed = |path: &str| path.rsplit('/').map(str::to_owned).collect::<Vec<_>>();
        let (mut real, mut rest, mut links) = (Vec::new(), reversed(path), 0);
        while let Some(part) = rest.pop() {
            match part.as_str() {
                "" | "." => continue,
                ".." if real.pop().is_some() => continue,
                // A checkout keeps its token in `.git`.
                ".." | ".git" => return Resolved::Outside,
                _ => real.push(part),
            }
            match self.entry(&real.join("/")) {
                Some(Entry::Link { target }) if target.starts_with('/') => {
                    return Resolved::Outside;
                }
                Some(Entry::Link { target }) if links < 40 => {
                    links += 1;
                    real.pop();
                    rest.extend(reversed(&target));
                }
                Some(Entry::Link { .. }) | None => return Resolved::Missing,
                Some(_) => {}
            }
        }
        let real = real.join("/");
        match self.entry(&real) {
            Some(Entry::File { bytes }) => Resolved::File(real, bytes),
            _ => Resolved::Folder(real),
        }
    }
}

#[derive(Debug, PartialEq)]
pub(crate) enum Resolved {
    File(String, u64),
    Folder(String),
    Missing,
    Outside,
}

pub(crate) struct Disk(pub(crate) PathBuf);

impl Disk {
    /// The git repository that holds the folder, or else the folder itself; and the folder's path in it.
    pub(crate) fn around(directory: &Path) -> Result<(Self, String)> {
        let directory = (directory.canonicalize().ok())
            .filter(|directory| directory.is_dir())
            .ok_or_else(|| {
                crate::model::bad_input(format!("{} is not a folder", directory.display()))
            })?;
        let top = (directory.ancestors())
            .find(|folder| folder.join(".git").exists())
            .unwrap_or(&directory);
        let inside = names::to_text(directory.strip_prefix(top)?.as_os_str().as_bytes());
        Ok((Self(top.to_owned()), inside))
    }
}

impl Tree for Disk {
    /// Pipes and devices are not there.
    fn entry(&self, path: &str) -> Option<Entry> {
        let path = self.0.join(names::from_text(path));
        let metadata = path.symlink_metadata().ok()?;
        if metadata.is_symlink() {
            let target = names::to_text(path.read_link().ok()?.as_os_str().as_bytes());
            Some(Entry::Link { target })
        } else if metadata.is_dir() {
            Some(Entry::Folder)
        } else {
            let bytes = metadata.len();
            metadata.is_file().then_some(Entry::File { bytes })
        }
    }

    fn names(&self, folder: &str) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in fs_err::read_dir(self.0.join(names::from_text(folder)))? {
            names.push(names::to_text(entry?.file_name().as_bytes()));
        }
        names.sort();
        Ok(names)
    }

    fn read(&self, path: &str) -> Result<Arc<[u8]>> {
        Ok(fs_err::read(self.0.join(names::from_text(path)))?.into())
    }
}

/// Whether a path leads to different content in the two.
pub(super) fn differs(one: &dyn Tree, other: &dyn Tree, path: &str) -> Result<bool> {
    if one.object(path).is_some() && one.object(path) == other.object(path) {
        return Ok(false);
    }
    Ok(match (one.resolve(path), other.resolve(path)) {
        (Resolved::File(old, size), Resolved::File(new, bytes)) => {
            size != bytes || one.read(&old)? != other.read(&new)?
        }
        (old, new) => old != new,
    })
}

impl Tree for Files {
    fn entry(&self, path: &str) -> Option<Entry> {
        let file = self.get(path).map(|it| Entry::File {
            bytes: it.len() as u64,
        });
        file.or_else(|| self.within(path).next().map(|_| Entry::Folder))
    }

    fn names(&self, folder: &str) -> Result<Vec<String>> {
        let names = self.within(folder).filter_map(|(path, _)| {
            path[folder.len()..]
                .trim_start_matches('/')
                .split('/')
                .next()
        });
        Ok(names.unique().map(str::to_owned).collect())
    }

    fn read(&self, path: &str) -> Result<Arc<[u8]>> {
        Ok(self.get(path).context("no such file")?.into())
    }
}

/// Contents that were read before, since many roots read the files of one module.
#[derive(Default)]
pub(super) struct Recent(Mutex<(Contents, usize)>);

type Contents = HashMap<String, Arc<[u8]>>;

impl Recent {
    const MOST_BYTES: usize = 64 << 20;

    pub(super) fn get(
        &self,
        name: &str,
        read: impl FnOnce() -> Result<Arc<[u8]>>,
    ) -> Result<Arc<[u8]>> {
        let (contents, bytes) = &mut *lock(&self.0);
        if let Some(content) = contents.get(name) {
            return Ok(content.clone());
        }
        let content = read()?;
        if *bytes > Self::MOST_BYTES {
            (*contents, *bytes) = Default::default();
        }
        *bytes += content.len();
        contents.insert(name.to_owned(), content.clone());
        Ok(content)
    }
}

/// Every file in or under a folder, but for those in caches and in other repositories' `.git`.
pub(super) fn all_files(tree: &dyn Tree, top: &str) -> Result<BTreeSet<String>> {
    let (mut files, mut waiting) = (BTreeSet::new(), vec![top.to_owned()]);
    while let Some(folder) = waiting.pop() {
        for path in tree
            .names(&folder)?
            .iter()
            .filter(|it| !is_cache(it))
            .filter_map(|it| join(&folder, it))
        {
            if tree.is_folder(&path) {
                waiting.push(path);
            } else {
                files.insert(path);
            }
        }
    }
    Ok(files)
}

/// A folder that tools fill with other people's code.
pub(super) fn is_cache(name: &str) -> bool {
    let caches = [
        ".git",
        ".terraform",
        ".terraform.d",
        ".terragrunt-cache",
        ".terragrunt-stack",
        ".external_modules",
        ".infracost",
        ".cache",
        ".venv",
        "node_modules",
        VENDORED,
    ];
    caches.contains(&name)
}

/// Whether the folder holds any configuration.
pub(crate) fn is_module(tree: &dyn Tree, folder: &str) -> bool {
    tree.resolve(folder) == Resolved::Folder(folder.to_owned())
        && (tree.names(folder)).is_ok_and(|names| names.iter().any(|name| is_source(name)))
}
