//! One commit of a repository as a tar file. Nothing is checked out, so no hook or filter runs.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use tokio::process::Command;
use url::Url;
use walkdir::WalkDir;

use super::address;
use crate::git::{self, Access};
use crate::model::{Fetched, ready};
use crate::release::archive::Unsafe;
use crate::release::http::Outage;
use crate::release::task::output_of;
use crate::settings::Trust;
use crate::text::pattern;

const LONGEST: Duration = Duration::from_mins(5);

/// Gives the token only when the server asks, and keeps it off the command line.
const TOKEN_HELPER: &str =
    r#"!f() { echo username=x-access-token; echo "password=$TFSLEUTH_GIT_TOKEN"; }; f"#;

pub(super) struct GitExport<'a> {
    pub(super) url: &'a Url,
    pub(super) trust: Trust,
    pub(super) token: Option<&'a str>,
    /// An empty folder to work in.
    pub(super) folder: &'a Path,
    pub(super) most_bytes: u64,
}

impl GitExport<'_> {
    pub(super) async fn export(&self, reference: Option<&str>) -> Result<Fetched<PathBuf>> {
        tokio::select! {
            exported = self.fetch_and_export(reference.unwrap_or("HEAD")) => exported,
            () = self.until_too_large() => bail!(Unsafe::TooLarge(self.most_bytes)),
            () = tokio::time::sleep(LONGEST) => bail!(Outage::new(self.url, "timed out")),
        }
    }

    async fn fetch_and_export(&self, reference: &str) -> Result<Fetched<PathBuf>> {
        ready!(self.run(&["init", "--bare", "--template="]).await?);
        // An export must hold what a clone would.
        fs_err::create_dir_all(self.folder.join("git/info"))?;
        fs_err::write(
            self.folder.join("git/info/attributes"),
            "* -export-ignore -export-subst -filter\n",
        )?;
        let fetch = |options: &[&'static str], wanted| {
            [
                &["fetch", "--no-recurse-submodules"],
                options,
                &["--", self.url.as_str(), wanted],
            ]
            .concat()
        };
        let commit = match self
            .run(&fetch(&["--depth=1", "--no-tags"], reference))
            .await?
        {
            Fetched::Ready(()) => "FETCH_HEAD",
            // A short commit id, or one that the server does not send alone.
            Fetched::Unavailable(_) if pattern!("^[0-9a-f]{4,64}$").is_match(reference) => {
                ready!(
                    self.run(&fetch(&["--tags"], "+refs/heads/*:refs/heads/*"))
                        .await?
                );
                reference
            }
            Fetched::Unavailable(why) if why.contains("shallow") => {
                ready!(self.run(&fetch(&["--no-tags"], reference)).await?);
                "FETCH_HEAD"
            }
            Fetched::Unavailable(why) => return Ok(Fetched::Unavailable(why)),
        };
        ready!(
            self.run(&["archive", "--format=tar", "--output=package.tar", commit])
                .await?
        );
        Ok(Fetched::Ready(self.folder.join("package.tar")))
    }

    async fn run(&self, arguments: &[&str]) -> Result<Fetched<()>> {
        let output = output_of(self.command().args(arguments))
            .await
            .context("fetching a module needs git on PATH")?;
        if output.status.success() {
            return Ok(Fetched::Ready(()));
        }
        let errors = String::from_utf8_lossy(&output.stderr);
        let first = errors
            .lines()
            .find(|line| !pattern!("^(?i:warning|hint):").is_match(line))
            .unwrap_or_default();
        let reason: String = address::shown(first.trim_start_matches("fatal: "))
            .chars()
            .take(300)
            .collect();
        if errors.contains("No space left on device") {
            bail!(std::io::Error::from(std::io::ErrorKind::StorageFull));
        }
        let outage = pattern!(
            r"(?i)could not resolve|(?:failed|unable) to connect|timed out|too slow|connection (?:refused|reset)|unreachable|early EOF|RPC failed|empty reply|error: (?:5\d\d|408|429)"
        );
        if outage.is_match(&errors) {
            bail!(Outage::new(self.url, reason));
        }
        Ok(Fetched::Unavailable(format!("git says: {reason}")))
    }

    fn command(&self) -> Command {
        let access = match self.trust {
            Trust::Trusted => Access::Credentials,
            Trust::Untrusted => Access::Anonymous,
        };
        let mut command = Command::from(git::command(self.folder, access));
        command.env("GIT_DIR", self.folder.join("git"));
        if let (Some(token), Trust::Trusted) = (self.token, self.trust) {
            let origin = self.url.origin().ascii_serialization();
            command
                .env("TFSLEUTH_GIT_TOKEN", token)
                .arg("-c")
                .arg(format!("credential.{origin}.helper={TOKEN_HELPER}"));
        }
        command
    }

    async fn until_too_large(&self) {
        loop {
            tokio::time::sleep(Duration::from_millis(100)).await;
            let files = WalkDir::new(self.folder).into_iter().flatten();
            let bytes: u64 = files
                .filter_map(|file| Some(file.path().metadata().ok()?.len()))
                .sum();
            if bytes > self.most_bytes {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::release::fixtures::{Reply, Site, repository};

    fn git<'a>(url: &'a Url, trust: Trust, folder: &'a Path) -> GitExport<'a> {
        GitExport {
            url,
            trust,
            token: None,
            folder,
            most_bytes: 1 << 20,
        }
    }

    #[tokio::test]
    async fn on_an_untrusted_run_git_itself_speaks_only_https() {
        let (source, folder) = (repository(&[("main.tf", "")]), tempfile::tempdir().unwrap());
        let url = Url::from_file_path(source.path()).unwrap();
        let fetched = git(&url, Trust::Untrusted, folder.path())
            .export(None)
            .await
            .unwrap();
        assert!(
            fetched
                .required()
                .unwrap_err()
                .to_string()
                .contains("transport 'file' not allowed")
        );
    }

    #[tokio::test]
    async fn a_fetch_is_stopped_once_its_folder_is_too_large() {
        let (site, folder) = (Site::start(), tempfile::tempdir().unwrap());
        site.replies("/m.git/info/refs", [Reply::Stalled(vec![b'0'; 64])]);
        let url = format!("{}/m.git", site.url).parse().unwrap();
        let git = git(&url, Trust::Trusted, folder.path());
        let so_far = std::fs::File::create(folder.path().join("pack")).unwrap();
        so_far.set_len(git.most_bytes + 1).unwrap();
        let error = git.export(None).await.unwrap_err();
        assert!(
            matches!(error.downcast_ref(), Some(Unsafe::TooLarge(_))),
            "{error:#}"
        );
    }

    #[tokio::test]
    async fn the_token_is_offered_to_its_own_server_alone() {
        let (url, folder) = (
            "https://example.com/a/b.git".parse().unwrap(),
            tempfile::tempdir().unwrap(),
        );
        let git = GitExport {
            token: Some("marker"),
            ..git(&url, Trust::Trusted, folder.path())
        };
        for (host, offered) in [("example.com", true), ("example.org", false)] {
            let ask = format!("alias.ask=!echo url=https://{host}/a | git credential fill");
            let mut command = git.command();
            command
                .env("GIT_CONFIG_GLOBAL", "/dev/null")
                .args(["-c", &ask, "ask"]);
            let answer = output_of(&mut command).await.unwrap().stdout;
            assert_eq!(
                String::from_utf8_lossy(&answer).contains("password=marker"),
                offered
            );
        }
    }
}
