//! Commits and the working tree, read with git's plumbing. Nothing is checked out.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::git::Repository;
use crate::model::{ancestors, folder_of, name_of};
use crate::project::tree::{Disk, Entry, Recent, Resolved, Tree};
use crate::system::names;

/// The names in each folder, from a list of files.
#[derive(Default)]
struct Listing(BTreeMap<String, BTreeSet<String>>);

impl Listing {
    fn add(&mut self, path: &str) {
        for path in ancestors(path).filter(|path| !path.is_empty()) {
            let names = self.0.entry(folder_of(path).to_owned()).or_default();
            if !names.insert(name_of(path).to_owned()) {
                break;
            }
        }
    }
}

struct Blob {
    git: Arc<Repository>,
    id: String,
    is_link: bool,
}

/// A blob is not touched until it is needed, since a partial clone fetches each one that is.
#[derive(Default)]
pub(crate) struct Commit {
    listing: Listing,
    files: BTreeMap<String, Blob>,
    recent: Recent,
}

impl Commit {
    pub(crate) fn open(git: &Arc<Repository>, hash: &str) -> Result<Self> {
        let mut commit = Self::default();
        commit.add_tree(git, hash, "")?;
        Ok(commit)
    }

    fn add_tree(&mut self, git: &Arc<Repository>, hash: &str, prefix: &str) -> Result<()> {
        let listed = git.run(&["ls-tree", "-r", "-z", "--full-tree", hash])?;
        for (facts, name) in listed.split('\0').filter_map(|line| line.split_once('\t')) {
            if let [mode, _, id] = facts.split_whitespace().collect::<Vec<_>>()[..] {
                self.add(git, mode, id, (prefix, name))?;
            }
        }
        Ok(())
    }

    fn add(
        &mut self,
        git: &Arc<Repository>,
        mode: &str,
        id: &str,
        (prefix, name): (&str, &str),
    ) -> Result<()> {
        let path = format!("{prefix}{name}");
        if mode == "160000" {
            let is_checked_out =
                Disk(git.top.clone()).resolve(name) == Resolved::Folder(name.to_owned());
            let inner = Repository::at(&git.top.join(name))
                .filter(|it| is_checked_out && it.commit(id).is_ok());
            inner
                .map(|it| self.add_tree(&it, id, &format!("{path}/")))
                .transpose()?;
            // As on disk, this marks the folder as another repository.
            self.listing.add(&format!("{path}/.git/HEAD"));
        } else {
            self.listing.add(&path);
            self.files.insert(
                path,
                Blob {
                    git: git.clone(),
                    id: id.to_owned(),
                    is_link: mode == "120000",
                },
            );
        }
        Ok(())
    }
}

impl Tree for Commit {
    fn entry(&self, path: &str) -> Option<Entry> {
        let Some(Blob { git, id, is_link }) = self.files.get(path) else {
            return self.is_folder(path).then_some(Entry::Folder);
        };
        // Reading a blob that cannot be had is what reports it.
        let bytes = git.size(id).unwrap_or_default();
        match (*is_link && bytes <= 4096).then(|| git.blob(id)) {
            Some(Ok(target)) => Some(Entry::Link {
                target: names::to_text(&target),
            }),
            _ => Some(Entry::File { bytes }),
        }
    }

    fn is_folder(&self, path: &str) -> bool {
        self.listing.0.contains_key(path)
    }

    fn object(&self, path: &str) -> Option<&str> {
        self.files
            .get(path)
            .filter(|it| !it.is_link)
            .map(|it| it.id.as_str())
    }

    fn names(&self, folder: &str) -> Result<Vec<String>> {
        Ok(self
            .listing
            .0
            .get(folder)
            .into_iter()
            .flatten()
            .cloned()
            .collect())
    }

    fn read(&self, path: &str) -> Result<Arc<[u8]>> {
        let Blob { git, id, .. } = self.files.get(path).context("no such file in the commit")?;
        self.recent.get(id, || Ok(git.blob(id)?.into()))
    }
}

/// The files on disk, less those that git ignores: no commit has them, so they are not part of a change.
pub(crate) struct WorkingTree {
    pub(super) disk: Disk,
    listing: Listing,
    /// What a sparse checkout leaves off the disk, as the index has it.
    outside_cone: Commit,
    base: Arc<Commit>,
    recent: Recent,
}

impl WorkingTree {
    pub(crate) fn open(git: &Arc<Repository>, base: Arc<Commit>) -> Result<Self> {
        let (disk, mut listing, mut outside_cone) =
            (Disk(git.top.clone()), Listing::default(), Commit::default());
        let listed = git.run(&[
            "ls-files",
            "-z",
            "--cached",
            "--others",
            "--exclude-standard",
        ])?;
        listed
            .split('\0')
            .for_each(|path| listing.add(path.trim_end_matches('/')));
        for (facts, name) in git
            .run(&["ls-files", "-z", "-t", "--stage"])?
            .split('\0')
            .filter_map(|line| line.split_once('\t'))
        {
            if let ["S", mode, id, _] = facts.split_whitespace().collect::<Vec<_>>()[..]
                && disk.entry(name).is_none()
            {
                outside_cone.add(git, mode, id, ("", name))?;
            }
        }
        Ok(Self {
            disk,
            listing,
            outside_cone,
            base,
            recent: Recent::default(),
        })
    }

    /// A submodule is listed as one name, which stands for all that it holds.
    fn has(&self, path: &str) -> bool {
        let nearest = ancestors(path).find_map(|it| Some((self.listing.0.get(folder_of(it))?, it)));
        path.is_empty() || nearest.is_some_and(|(names, path)| names.contains(name_of(path)))
    }

    /// Whether git lists no such path, be it on the disk or not.
    pub(super) fn ignores(&self, path: &str) -> bool {
        !self.has(path)
    }

    /// Line ends that only the checkout converted are not a change. Equal contents are shared.
    fn read_disk(&self, path: &str) -> Result<Arc<[u8]>> {
        let content = self.disk.read(path)?;
        let plain = str::from_utf8(&content)
            .ok()
            .filter(|it| it.contains("\r\n"))
            .map(|it| it.replace("\r\n", "\n"));
        for same in plain.iter().map(String::as_bytes).chain([&*content]) {
            if self.base.entry(path)
                == Some(Entry::File {
                    bytes: same.len() as u64,
                })
                && let Ok(old) = self.base.read(path)
                && *old == *same
            {
                return Ok(old);
            }
        }
        Ok(content)
    }
}

impl Tree for WorkingTree {
    fn entry(&self, path: &str) -> Option<Entry> {
        self.disk
            .entry(path)
            .filter(|_| self.has(path))
            .or_else(|| self.outside_cone.entry(path))
    }

    fn is_folder(&self, path: &str) -> bool {
        self.outside_cone.is_folder(path) || (self.has(path) && self.disk.is_folder(path))
    }

    fn object(&self, path: &str) -> Option<&str> {
        self.outside_cone.object(path)
    }

    fn names(&self, folder: &str) -> Result<Vec<String>> {
        let mut names = BTreeSet::from_iter(self.outside_cone.names(folder)?);
        if names.is_empty() || self.disk.is_folder(folder) {
            names.extend(self.disk.names(folder)?);
        }
        names.retain(|name| {
            self.listing
                .0
                .get(folder)
                .is_none_or(|listed| listed.contains(name))
        });
        Ok(names.into_iter().collect())
    }

    fn read(&self, path: &str) -> Result<Arc<[u8]>> {
        if self.outside_cone.files.contains_key(path) {
            return self.outside_cone.read(path);
        }
        self.recent.get(path, || self.read_disk(path))
    }
}
