//! A repository's objects, read with git's plumbing.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail};

use super::command::{Access, command};
use crate::model::bad_input;
use crate::system::{lock, names};

pub(crate) struct Repository {
    pub(crate) top: PathBuf,
    contents: CatFile,
    sizes: CatFile,
}

impl Repository {
    /// `None` if the folder is not the top of a repository.
    pub(crate) fn at(top: &Path) -> Option<Arc<Self>> {
        let git = || Self {
            top: top.to_owned(),
            contents: CatFile::default(),
            sizes: CatFile::default(),
        };
        top.join(".git").exists().then(|| Arc::new(git()))
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Result<String> {
        let output = command(&self.top, Access::Objects)
            .args(arguments)
            .output()
            .context("running git")?;
        if !output.status.success() {
            let complaint = String::from_utf8_lossy(&output.stderr);
            bail!("git {} failed: {}", arguments[0], complaint.trim());
        }
        Ok(names::to_text(output.stdout.trim_ascii_end()))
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

    /// The files that `HEAD` has changed since it left the base.
    pub(crate) fn changed_since(&self, base: &str) -> Result<Vec<String>> {
        let base = self.fork_point(base)?;
        let listed = self.run(&["diff-tree", "-r", "-z", "--name-only", &base, "HEAD", "--"])?;
        Ok(listed.split_terminator('\0').map(str::to_owned).collect())
    }

    pub(crate) fn blob(&self, id: &str) -> Result<Vec<u8>> {
        self.contents.ask(&self.top, "--batch", id, |output, size| {
            let mut content = vec![0; size];
            output.read_exact(&mut content)?;
            output.read_exact(&mut [0])?;
            Ok(content)
        })
    }

    pub(crate) fn size(&self, id: &str) -> Result<u64> {
        self.sizes
            .ask(&self.top, "--batch-check", id, |_, size| Ok(size as u64))
    }
}

/// One process that serves every request of a kind.
#[derive(Default)]
struct CatFile(Mutex<Option<(Child, BufReader<ChildStdout>)>>);

impl CatFile {
    fn ask<T>(
        &self,
        top: &Path,
        mode: &str,
        id: &str,
        read: impl FnOnce(&mut dyn Read, usize) -> Result<T>,
    ) -> Result<T> {
        let mut process = lock(&self.0);
        let (child, output) = match &mut *process {
            Some(started) => started,
            none => {
                let mut child = command(top, Access::Objects)
                    .args(["cat-file", mode])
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
        read(
            output,
            size.with_context(|| format!("git lacks the object {id}"))?,
        )
    }
}

impl Drop for CatFile {
    fn drop(&mut self) {
        if let Ok(Some((child, _))) = self.0.get_mut() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}
