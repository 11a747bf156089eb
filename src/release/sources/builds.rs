//! Local builds of a provider: a file that the user names, or what a command makes of a commit.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio::process::Command;

use super::Releases;
use crate::git::{History, REPOSITORY_VARIABLES};
use crate::model::{Fetched, ProviderId, Subject, Version, ready};
use crate::release::Installed;
use crate::release::archive::write_executable;
use crate::release::local::Local;
use crate::release::store::{Contents, Key, Staging};
use crate::release::task::{blocking, output_of};
use crate::system::lock;
use crate::text::pattern;

/// How a repository's commits become providers.
pub(crate) struct Builder<'a> {
    pub(crate) history: &'a History,
    /// For a shell. It writes the provider to `$TFSLEUTH_OUTPUT`.
    pub(crate) command: &'a str,
    /// One folder for every commit, so that the toolchain's own cache applies.
    pub(crate) clone: &'a Path,
    pub(crate) time_limit: Duration,
}

/// While this lives, its version can be fetched like a release.
pub(crate) struct Build {
    releases: Releases,
    provider: ProviderId,
    pub(crate) version: Version,
}

impl Drop for Build {
    fn drop(&mut self) {
        lock(&self.releases.0.builds).remove(&(self.provider.clone(), self.version.clone()));
    }
}

impl Releases {
    pub(crate) async fn add_binary(&self, provider: &ProviderId, path: &Path) -> Result<Build> {
        let version = Version::of_build(None);
        let installed = Local::Executable(path.to_owned())
            .install(self.store(), &Subject::Provider(provider.clone()), &version)
            .await?;
        Ok(self.offer(provider, version, installed))
    }

    /// A build is remembered. A failure is not: the toolchain or the network may have been at fault.
    pub(crate) async fn build(
        &self,
        provider: &ProviderId,
        builder: &Builder<'_>,
        commit: &str,
    ) -> Result<Fetched<Build>> {
        let key = Key::new(
            format!("{provider} built from {commit:.12}"),
            &format!("{commit} {}", builder.command),
        );
        let fill = async |staging: Arc<Staging>| {
            let progress = &self.0.context.progress;
            progress.note(format!("Building {commit:.12}"));
            let _task = progress.task(format!("Building {commit:.12}"));
            let (output, name) = (
                staging.scratch().join("provider"),
                format!("terraform-provider-{}", provider.name),
            );
            ready!(builder.run(commit, &output).await?);
            blocking(move |wanted| {
                write_executable(
                    fs_err::File::open(output)?,
                    &staging.content().join(&name),
                    wanted,
                )?;
                Ok(Fetched::Ready(Contents::running(name)))
            })
            .await
        };
        let installed = ready!(self.store().obtain(&key, fill).await?);
        Ok(Fetched::Ready(self.offer(
            provider,
            Version::of_build(Some(commit)),
            installed,
        )))
    }

    fn offer(&self, provider: &ProviderId, version: Version, installed: Installed) -> Build {
        lock(&self.0.builds).insert((provider.clone(), version.clone()), installed);
        Build {
            releases: self.clone(),
            provider: provider.clone(),
            version,
        }
    }

    /// `None` for what is no build.
    pub(super) async fn local_build(
        &self,
        subject: &Subject,
        version: &Version,
    ) -> Result<Option<Installed>> {
        let Subject::Provider(provider) = subject else {
            return Ok(None);
        };
        match self
            .0
            .settings
            .provider_binaries
            .get(provider)
            .filter(|_| version.is_build())
        {
            Some(path) => Local::Executable(path.clone())
                .install(self.store(), subject, version)
                .await
                .map(Some),
            None => Ok(lock(&self.0.builds)
                .get(&(provider.clone(), version.clone()))
                .cloned()),
        }
    }
}

impl Builder<'_> {
    async fn run(&self, commit: &str, output: &Path) -> Result<Fetched<()>> {
        if let Err(error) = self.history.check_out(commit, self.clone) {
            return Ok(Fetched::Unavailable(error.to_string()));
        }
        let mut shell = Command::new("sh");
        shell.args(["-c", self.command]).current_dir(self.clone);
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| is_withheld(&name.to_string_lossy()))
        {
            shell.env_remove(name);
        }
        let Ok(ended) = tokio::time::timeout(
            self.time_limit,
            output_of(shell.env("TFSLEUTH_OUTPUT", output)),
        )
        .await
        else {
            return Ok(Fetched::Unavailable(
                "the build took too long (limits.build_time)".to_owned(),
            ));
        };
        let ended = ended?;
        let complaint = String::from_utf8_lossy(&ended.stderr);
        tracing::debug!("the build of {commit} printed: {complaint}");
        Ok(match (ended.status.success(), output.is_file()) {
            (true, true) => Fetched::Ready(()),
            (true, false) => {
                Fetched::Unavailable("the build wrote no file to $TFSLEUTH_OUTPUT".to_owned())
            }
            (false, _) => Fetched::Unavailable(
                format!(
                    "the build ended with {} {:.200}",
                    ended.status,
                    complaint.trim().lines().next_back().unwrap_or_default()
                )
                .trim()
                .to_owned(),
            ),
        })
    }
}

/// Tokens, and the files through which a workflow's step instructs later ones.
fn is_withheld(name: &str) -> bool {
    pattern!("^(?:GITHUB|GH|ACTIONS|INPUT|TFSLEUTH|TF_TOKEN)_").is_match(name)
        || REPOSITORY_VARIABLES.split(' ').any(|it| it == name)
}
