//! A repository's objects, read with git's plumbing.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail};

use super::command::{Access, command};
use crate::model::bad_input;
use crate::system::lock;

pub(crate) struct Repository {
    pub(crate) top: PathBuf,
    /// One `cat-file` serves every read.
    reader: Mutex<Option<(Child, BufReader<ChildStdout>)>>,
}

impl Repository {
    /// `None` if the folder is not the top of a repository.
    pub(crate) fn at(top: &Path) -> Option<Arc<Self>> {
        let git = || Self {
            top: top.to_owned(),
            reader: Mutex::default(),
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

    pub(crate) fn blob(&self, id: &str) -> Result<Vec<u8>> {
        let mut reader = lock(&self.reader);
        let (child, output) = match &mut *reader {
            Some(started) => started,
            none => {
                let mut child = command(&self.top, Access::Objects)
                    .args(["cat-file", "--batch"])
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

impl Drop for Repository {
    fn drop(&mut self) {
        if let Ok(Some((child, _))) = self.reader.get_mut() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}
