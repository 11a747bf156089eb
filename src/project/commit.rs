//! Commits and the working tree, read with git's plumbing. Nothing is checked out.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::tree::{Disk, Entry, Tree};
use crate::git::Repository;
use crate::model::{ancestors, folder_of, name_of};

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

#[derive(Default)]
pub(crate) struct Commit {
    listing: Listing,
    files: BTreeMap<String, (Arc<Repository>, String, Entry)>,
}

impl Commit {
    pub(crate) fn open(git: &Arc<Repository>, hash: &str) -> Result<Self> {
        let mut commit = Self::default();
        commit.add(git, hash, "")?;
        Ok(commit)
    }

    fn add(&mut self, git: &Arc<Repository>, hash: &str, prefix: &str) -> Result<()> {
        let listed = git.run(&["ls-tree", "-r", "-l", "-z", "--full-tree", hash])?;
        for (facts, name) in listed.split('\0').filter_map(|line| line.split_once('\t')) {
            let [mode, _, id, size] = facts.split_whitespace().collect::<Vec<_>>()[..] else {
                continue;
            };
            let (mut path, bytes) = (format!("{prefix}{name}"), size.parse().unwrap_or(0));
            let entry = match mode {
                "120000" if bytes <= 4096 => Entry::Link {
                    target: String::from_utf8_lossy(&git.blob(id)?).into_owned(),
                },
                "160000" => {
                    let checked_out = Disk(git.top.clone()).resolve(name);
                    let inner = Repository::at(&git.top.join(name)).filter(|_| {
                        checked_out == crate::project::tree::Resolved::Folder(name.to_owned())
                    });
                    if let Some(inner) = inner.filter(|inner| inner.commit(id).is_ok()) {
                        self.add(&inner, id, &format!("{path}/"))?;
                    }
                    // As on disk, this marks the folder as another repository.
                    path += "/.git";
                    Entry::Folder
                }
                _ => Entry::File { bytes },
            };
            self.listing.add(&path);
            self.files.insert(path, (git.clone(), id.to_owned(), entry));
        }
        Ok(())
    }
}

impl Tree for Commit {
    fn entry(&self, path: &str) -> Option<Entry> {
        let file = self.files.get(path).map(|(_, _, entry)| entry.clone());
        file.or_else(|| self.listing.0.get(path).map(|_| Entry::Folder))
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

    fn read(&self, path: &str) -> Result<Vec<u8>> {
        let (git, id, _) = self.files.get(path).context("no such file in the commit")?;
        git.blob(id)
    }
}

/// The files on disk, less those that git ignores: no commit has them, so they are not part of a change.
pub(crate) struct WorkingTree {
    disk: Disk,
    listing: Listing,
    base: Arc<Commit>,
}

impl WorkingTree {
    pub(crate) fn open(git: &Repository, base: Arc<Commit>) -> Result<Self> {
        let mut listing = Listing::default();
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
        let disk = Disk(git.top.clone());
        Ok(Self {
            disk,
            listing,
            base,
        })
    }

    /// A submodule is listed as one name, which stands for all that it holds.
    fn has(&self, path: &str) -> bool {
        let nearest = ancestors(path).find_map(|it| Some((self.listing.0.get(folder_of(it))?, it)));
        path.is_empty() || nearest.is_some_and(|(names, path)| names.contains(name_of(path)))
    }
}

impl Tree for WorkingTree {
    fn entry(&self, path: &str) -> Option<Entry> {
        self.disk.entry(path).filter(|_| self.has(path))
    }

    fn names(&self, folder: &str) -> Result<Vec<String>> {
        let mut names = self.disk.names(folder)?;
        names.retain(|name| {
            self.listing
                .0
                .get(folder)
                .is_none_or(|listed| listed.contains(name))
        });
        Ok(names)
    }

    /// Line ends that only the checkout converted are not a change.
    fn read(&self, path: &str) -> Result<Vec<u8>> {
        let content = self.disk.read(path)?;
        if let Ok(text) = str::from_utf8(&content)
            && text.contains("\r\n")
        {
            let plain = text.replace("\r\n", "\n").into_bytes();
            let bytes = plain.len() as u64;
            if self.base.entry(path) == Some(Entry::File { bytes })
                && self.base.read(path)? == plain
            {
                return Ok(plain);
            }
        }
        Ok(content)
    }
}
