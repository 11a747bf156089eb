//! Commits and the working tree, read with git's plumbing. Nothing is checked out.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, bail};

use super::modules::{ancestors, folder_of, name_of};
use super::tree::{Disk, Entry, Tree};
use crate::bad_input::bad_input;

pub(crate) struct Git {
    top: PathBuf,
    /// One `cat-file` serves every read.
    reader: Mutex<Option<(Child, BufReader<ChildStdout>)>>,
}

impl Git {
    /// `None` if the folder is not the top of a repository.
    pub(crate) fn at(top: &Path) -> Option<Arc<Self>> {
        let git = || Self {
            top: top.to_owned(),
            reader: Mutex::default(),
        };
        top.join(".git").exists().then(|| Arc::new(git()))
    }

    /// No setting of the repository can make this start a program, so its owner need not be trusted.
    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        for setting in [
            "core.hooksPath=/dev/null",
            "core.fsmonitor=false",
            "core.askPass=",
            "credential.helper=",
            "gc.auto=0",
            "maintenance.auto=false",
            &format!("safe.directory={}", self.top.display()),
        ] {
            command.args(["-c", setting]);
        }
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            command.env_remove(name);
        }
        command
            .args(["--no-pager", "--no-replace-objects", "--no-optional-locks"])
            .args(arguments)
            .current_dir(&self.top)
            // A partial clone fetches files as they are read.
            .envs([
                ("GIT_ALLOW_PROTOCOL", "https"),
                ("GIT_TERMINAL_PROMPT", "0"),
            ]);
        command
    }

    fn run(&self, arguments: &[&str]) -> Result<String> {
        let output = self.command(arguments).output().context("running git")?;
        if !output.status.success() {
            let complaint = String::from_utf8_lossy(&output.stderr);
            bail!("git {} failed: {}", arguments[0], complaint.trim());
        }
        Ok(String::from_utf8_lossy(&output.stdout)
            .trim_end()
            .to_owned())
    }

    /// The full hash. A branch that only `origin` has counts, as in a runner's checkout.
    pub(crate) fn commit(&self, reference: &str) -> Result<String> {
        self.run(&["version"])?;
        let found = ["", "origin/"].iter().find_map(|remote| {
            let name = format!("{remote}{reference}^{{commit}}");
            (self.run(&[
                "rev-parse",
                "--verify",
                "--quiet",
                "--end-of-options",
                &name,
            ]))
            .ok()
        });
        found.filter(|hash| !hash.starts_with('^')).ok_or_else(|| {
            bad_input(format!(
                "this clone has no commit {reference:?}; if it is shallow, `git fetch --depth=1 origin` that branch or commit first"
            ))
        })
    }

    /// Where `HEAD` left the base, so that what the base gained since is not taken for a deletion.
    /// A shallow clone may not know, and then it is the base itself.
    pub(crate) fn fork_point(&self, base: &str) -> Result<String> {
        let base = self.commit(base)?;
        Ok(self.run(&["merge-base", &base, "HEAD"]).unwrap_or(base))
    }

    fn blob(&self, id: &str) -> Result<Vec<u8>> {
        let mut reader = self.reader.lock().unwrap_or_else(PoisonError::into_inner);
        let (child, output) = match &mut *reader {
            Some(started) => started,
            none => {
                let mut command = self.command(&["cat-file", "--batch"]);
                let mut child = command
                    .stdin(Stdio::piped())
                    .stdout(Stdio::piped())
                    .spawn()?;
                let output = child.stdout.take().context("reading from git")?;
                none.insert((child, BufReader::new(output)))
            }
        };
        writeln!(child.stdin.as_mut().context("writing to git")?, "{id}")?;
        let mut heading = String::new();
        output.read_line(&mut heading)?;
        let size = heading
            .split_whitespace()
            .nth(2)
            .and_then(|it| it.parse().ok());
        let mut content = vec![0; size.with_context(|| format!("git lacks the object {id}"))?];
        output.read_exact(&mut content)?;
        output.read_exact(&mut [0])?;
        Ok(content)
    }
}

impl Drop for Git {
    fn drop(&mut self) {
        if let Ok(Some((child, _))) = self.reader.get_mut() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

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
    files: BTreeMap<String, (Arc<Git>, String, Entry)>,
}

impl Commit {
    pub(crate) fn open(git: &Arc<Git>, hash: &str) -> Result<Self> {
        let mut commit = Self::default();
        commit.add(git, hash, "")?;
        Ok(commit)
    }

    fn add(&mut self, git: &Arc<Git>, hash: &str, prefix: &str) -> Result<()> {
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
                    let inner = Git::at(&git.top.join(name))
                        .filter(|_| checked_out == super::Resolved::Folder(name.to_owned()));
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
    pub(crate) fn open(git: &Git, base: Arc<Commit>) -> Result<Self> {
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
