//! The git commands that get a pull request's commits.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine as _};

use crate::git::{self, Access};
use crate::github::api::Sha;
use crate::github::job::Job;

const TIMEOUT: Duration = Duration::from_mins(10);

pub(super) struct Workspace<'a> {
    pub(super) job: &'a Job,
    pub(super) folder: PathBuf,
}

pub(super) struct Commit {
    pub(super) sha: Sha,
    pub(super) parents: Vec<Sha>,
}

impl Workspace<'_> {
    pub(super) async fn run(&self, arguments: &[&str]) -> Result<String> {
        self.run_with(&[], arguments).await
    }

    /// Reads the commit itself, since a shallow clone hides its parents from `rev-parse`.
    pub(super) async fn commit(&self, name: &str) -> Result<Commit> {
        let sha = self.run(&["rev-parse", "--verify", name]).await?;
        let text = self.run(&["cat-file", "commit", sha.trim()]).await?;
        let parents = text
            .lines()
            .take_while(|line| !line.is_empty())
            .filter_map(|line| line.strip_prefix("parent "))
            .map(|parent| parent.to_owned().try_into());
        Ok(Commit {
            parents: parents.collect::<Result<_>>()?,
            sha: sha.trim().to_owned().try_into()?,
        })
    }

    /// Fetches the commit if the clone lacks it.
    pub(super) async fn have(&self, commit: &Sha) -> Result<()> {
        match self.run(&["cat-file", "-e", commit.as_str()]).await {
            Ok(_) => Ok(()),
            Err(_) => self.fetch(commit.as_str()).await,
        }
    }

    /// Into `FETCH_HEAD`. The token goes in the environment of this one command, and to one server.
    pub(super) async fn fetch(&self, name: &str) -> Result<()> {
        let runner = &self.job.runner;
        let key = format!("http.{}.extraheader", runner.server_url);
        let header = self.job.token().map(|token| {
            let pair = BASE64_STANDARD.encode(format!("x-access-token:{token}"));
            format!("Authorization: Basic {pair}")
        });
        // The empty value drops a header that the checkout step left behind.
        let headers = header
            .iter()
            .flat_map(|header| [(&*key, ""), (&*key, header)]);
        let url = format!("{}.git", runner.home());
        let mut arguments = vec!["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];
        if !self.has_whole_history().await? {
            arguments.push("--depth=1");
        }
        arguments.extend(["--", &url, name]);
        self.run_with(&headers.collect::<Vec<_>>(), &arguments)
            .await?;
        Ok(())
    }

    /// A shallow fetch would cut such a history short for the workflow's later steps.
    async fn has_whole_history(&self) -> Result<bool> {
        let shallow = self.run(&["rev-parse", "--is-shallow-repository"]).await?;
        Ok(shallow.trim() == "false" && self.commit("HEAD").await.is_ok())
    }

    async fn run_with(&self, settings: &[(&str, &str)], arguments: &[&str]) -> Result<String> {
        let mut command =
            tokio::process::Command::from(git::command(&self.folder, Access::Workspace));
        for (index, (key, value)) in settings.iter().enumerate() {
            command.env(format!("GIT_CONFIG_KEY_{index}"), key);
            command.env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        command
            .env("GIT_CONFIG_COUNT", settings.len().to_string())
            .args(arguments)
            .kill_on_drop(true);
        let doing = || format!("running git {}", arguments.join(" "));
        let output = tokio::time::timeout(TIMEOUT, command.output()).await;
        let output = output.with_context(doing)?.with_context(doing)?;
        ensure!(
            output.status.success(),
            "{}: {}",
            doing(),
            String::from_utf8_lossy(&output.stderr).trim()
        );
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
