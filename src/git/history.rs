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

    pub(crate) fn file(&self, commit: &str, path: &str) -> Result<String> {
        git(
            &self.folder,
            &["cat-file", "blob", &format!("{commit}:{path}")],
        )
    }

    pub(crate) fn paths(&self, commit: &str) -> Result<Vec<String>> {
        let listed = git(
            &self.folder,
            &["ls-tree", "-r", "-z", "--name-only", commit],
        )?;
        Ok(listed.split_terminator('\0').map(str::to_owned).collect())
    }

    /// The path, number and text of each line of the provider's own Go code that holds one of the phrases.
    pub(crate) fn search_go(
        &self,
        commit: &str,
        phrases: &[String],
    ) -> Result<Vec<(String, usize, String)>> {
        if phrases.is_empty() {
            return Ok(Vec::new());
        }
        let mut grep = command(&self.folder, Access::Workspace);
        grep.args(["grep", "--no-color", "--no-column", "-I", "-n", "-z", "-F"])
            .args(phrases.iter().flat_map(|it| ["-e", it]));
        // It exits with 1 if it finds nothing.
        let found = grep
            .args([commit, "--", "*.go", ":!vendor", ":!*_test.go"])
            .output()
            .context("running git")?;
        let line = |line: &str| {
            let mut fields = line
                .strip_prefix(commit)?
                .strip_prefix(':')?
                .splitn(3, '\0');
            Some((
                fields.next()?.to_owned(),
                fields.next()?.parse().ok()?,
                fields.next()?.to_owned(),
            ))
        };
        Ok(String::from_utf8_lossy(&found.stdout)
            .lines()
            .filter_map(line)
            .collect())
    }

    /// The hash and subject of each commit after `known` that changes one of the files, newest first.
    pub(crate) fn touching(
        &self,
        files: &[&String],
        known: &str,
        tip: &str,
    ) -> Result<Vec<(String, String)>> {
        let range = format!("{known}..{tip}");
        let mut arguments = vec![
            "log",
            "--no-merges",
            "--no-show-signature",
            "--format=%H %s",
            &range,
            "--",
        ];
        arguments.extend(files.iter().map(|it| it.as_str()));
        let listed = git(&self.folder, &arguments)?;
        let commits = listed.lines().filter_map(|it| it.split_once(' '));
        Ok(commits
            .map(|(hash, subject)| (hash.to_owned(), subject.to_owned()))
            .collect())
    }

    pub(crate) fn first_release_with(&self, commit: &str) -> Option<String> {
        let tags = git(&self.folder, &["tag", "--contains", commit]).ok()?;
        let releases = tags
            .lines()
            .filter_map(|it| it.strip_prefix('v')?.parse::<Version>().ok());
        releases
            .filter(|it| !it.is_prerelease())
            .min()
            .map(|it| it.to_string())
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
