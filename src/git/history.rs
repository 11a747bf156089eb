//! A provider's commits. Only a clone of the repository is ever written to.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::git::{Access, command};
use crate::model::{Version, bad_input};

#[derive(Debug)]
pub(crate) struct History {
    folder: PathBuf,
}

impl History {
    /// `folder` may be a bare repository, or any folder of a working tree.
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        let found = git(folder, &["rev-parse", "--absolute-git-dir"]);
        let found = found.map_err(|error| {
            bad_input(format!(
                "{} is not a git repository: {error:#}",
                folder.display()
            ))
        })?;
        Ok(Self {
            folder: found.into(),
        })
    }

    /// The full hash.
    pub(crate) fn commit(&self, name: &str) -> Option<String> {
        git(
            &self.folder,
            &[
                "rev-parse",
                "--verify",
                "--quiet",
                "--end-of-options",
                &format!("{name}^{{commit}}"),
            ],
        )
        .ok()
    }

    pub(crate) fn release(&self, version: &Version) -> Option<String> {
        self.commit(&format!("refs/tags/v{version}"))
    }

    pub(crate) fn is_shallow(&self) -> bool {
        git(&self.folder, &["rev-parse", "--is-shallow-repository"]).is_ok_and(|it| it == "true")
    }

    pub(crate) fn is_ancestor(&self, older: &str, newer: &str) -> bool {
        git(&self.folder, &["merge-base", "--is-ancestor", older, newer]).is_ok()
    }

    /// The first parents that lead to `tip` and that `known` lacks, oldest first, after the commit that they start from.
    pub(crate) fn line(&self, known: &str, tip: &str) -> Result<Vec<String>> {
        let listed = git(
            &self.folder,
            &[
                "rev-list",
                "--first-parent",
                "--reverse",
                tip,
                &format!("^{known}"),
                "--",
            ],
        )?;
        let start = listed
            .lines()
            .next()
            .and_then(|oldest| self.commit(&format!("{oldest}^")));
        Ok(start
            .into_iter()
            .chain(listed.lines().map(str::to_owned))
            .collect())
    }

    /// The branches that a merge brought in.
    pub(crate) fn merged(&self, commit: &str) -> Vec<String> {
        (2..)
            .map_while(|parent| self.commit(&format!("{commit}^{parent}")))
            .collect()
    }

    pub(crate) fn subject(&self, commit: &str) -> Result<String> {
        git(
            &self.folder,
            &[
                "log",
                "--max-count=1",
                "--no-show-signature",
                "--format=%s",
                commit,
                "--",
            ],
        )
    }

    /// Leaves exactly this commit's files in `clone`, an empty folder at first. It gets none of the repository's settings.
    pub(crate) fn check_out(&self, commit: &str, clone: &Path) -> Result<()> {
        if !clone.join(".git").exists() {
            git(
                clone,
                &[
                    "clone",
                    "--quiet",
                    "--shared",
                    "--no-checkout",
                    "--",
                    &self.folder.to_string_lossy(),
                    ".",
                ],
            )?;
        }
        git(
            clone,
            &["checkout", "--quiet", "--force", "--detach", commit],
        )?;
        git(clone, &["clean", "-ffdxq"]).map(drop)
    }
}

fn git(folder: &Path, arguments: &[&str]) -> Result<String> {
    let output = command(folder, Access::Workspace)
        .args(arguments)
        .output()
        .context("running git")?;
    ensure!(
        output.status.success(),
        "git {} failed: {}",
        arguments[0],
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(String::from_utf8_lossy(&output.stdout)
        .trim_end()
        .to_owned())
}
