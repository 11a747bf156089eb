//! The runner's `GITHUB_*` variables and the Action's inputs.

use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::Result;
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use url::Url;

use crate::github::api::RepositoryName;
use crate::model::bad_input;
use crate::report::Shard;
use crate::settings::Switch;
use crate::text::pattern;

/// Has no `Debug`, since it holds a token.
#[derive(Deserialize)]
pub(in crate::github) struct Runner {
    pub(super) event_name: String,
    pub(super) event_path: PathBuf,
    pub(in crate::github) repository: RepositoryName,
    #[serde(default = "public_api", deserialize_with = "parsed")]
    pub(super) api_url: Url,
    #[serde(default = "public_server", deserialize_with = "parsed")]
    pub(in crate::github) server_url: Url,
    #[serde(default = "here")]
    pub(in crate::github) workspace: PathBuf,
    pub(super) output: Option<PathBuf>,
    pub(super) step_summary: Option<PathBuf>,
    pub(super) token: Option<String>,
    pub(in crate::github) sha: Option<String>,
    run_id: Option<u64>,
}

/// Those that are not also flags. Has no `Debug`, since it holds secrets.
#[derive(Deserialize)]
pub(in crate::github) struct Inputs {
    pub(super) github_token: Option<String>,
    pub(super) app_id: Option<String>,
    pub(super) app_private_key: Option<String>,
    #[serde(default)]
    pub(super) directory: PathBuf,
    #[serde(default, deserialize_with = "optional")]
    pub(in crate::github) shard: Option<Shard>,
    post: Option<Switch>,
    #[serde(default)]
    reports: String,
    #[serde(default, deserialize_with = "parsed")]
    pub(in crate::github) on_schedule: Scheduled,
    provider_binary: Option<String>,
    pub(in crate::github) reproductions: Option<String>,
    pub(in crate::github) release_check: Option<String>,
    #[serde(default)]
    pub(in crate::github) corpus: String,
    pub(in crate::github) build: Option<String>,
    pub(in crate::github) snapshot: Option<String>,
    #[serde(default)]
    pub(in crate::github) variables: String,
    #[serde(default)]
    pub(in crate::github) var_files: String,
    pub(in crate::github) workspace: Option<String>,
    pub(in crate::github) snapshots: Option<PathBuf>,
    pub(in crate::github) plans: Option<PathBuf>,
    /// What an earlier step of the Action left for the step that builds.
    pub(in crate::github) handover: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(in crate::github) enum Scheduled {
    #[default]
    Both,
    Canary,
    Recheck,
}

impl FromStr for Scheduled {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_lowercase().as_str() {
            "both" => Ok(Self::Both),
            "canary" => Ok(Self::Canary),
            "recheck" => Ok(Self::Recheck),
            _ => Err("expected both, canary or recheck"),
        }
    }
}

fn public_api() -> Url {
    Url::parse("https://api.github.com").expect("the address is valid")
}

fn public_server() -> Url {
    Url::parse("https://github.com").expect("the address is valid")
}

fn here() -> PathBuf {
    std::env::current_dir().unwrap_or_default()
}

fn parsed<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(from: D) -> Result<T, D::Error> {
    let text = String::deserialize(from)?;
    text.parse()
        .map_err(|error| D::Error::custom(format!("{text:?}: {error}")))
}

fn optional<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
    from: D,
) -> Result<Option<T>, D::Error> {
    parsed(from).map(Some)
}

/// The runner passes an input that was left out as an empty variable.
fn variables(prefix: &str) -> Vec<(String, String)> {
    std::env::vars_os()
        .filter_map(|(name, value)| {
            let name = name.to_str()?.strip_prefix(prefix)?;
            let value = value.to_str()?.trim();
            (!value.is_empty()).then(|| (name.to_owned(), value.to_owned()))
        })
        .collect()
}

fn read<T: DeserializeOwned>(prefix: &str) -> Result<T> {
    let all = variables(prefix);
    envy::from_iter(all.clone()).map_err(|error| match error {
        envy::Error::MissingValue(name) => bad_input(format!(
            "{prefix}{} is not set: this command runs in a GitHub Actions workflow",
            name.to_uppercase()
        )),
        // envy does not say which variable is at fault, so each is tried alone.
        envy::Error::Custom(message) => {
            let spoils = |pair: &&(String, String)| {
                matches!(envy::from_iter::<_, T>([(*pair).clone()]), Err(envy::Error::Custom(alone)) if alone == message)
            };
            let name = all.iter().find(spoils).map_or("*", |(name, _)| name);
            bad_input(format!("{prefix}{name} is wrong: {message}"))
        }
    })
}

impl Runner {
    pub(super) fn read() -> Result<Self> {
        read("GITHUB_")
    }

    /// The repository's page.
    pub(in crate::github) fn home(&self) -> String {
        let server = self.server_url.as_str().trim_end_matches('/');
        format!("{server}/{}", self.repository)
    }

    pub(in crate::github) fn run_url(&self) -> Option<String> {
        Some(format!("{}/actions/runs/{}", self.home(), self.run_id?))
    }

    /// Both registries publish `OWNER/terraform-provider-NAME` as `OWNER/NAME`.
    pub(in crate::github) fn own_provider(&self) -> Option<String> {
        let name = self.repository.to_string().to_lowercase();
        let parts = pattern!("^(.+)/terraform-provider-([a-z0-9_-]+)$").captures(&name)?;
        Some(format!("{}/{}", &parts[1], &parts[2]))
    }
}

impl Inputs {
    pub(super) fn read() -> Result<Self> {
        read("INPUT_")
    }

    pub(in crate::github) fn tries_a_build(&self) -> bool {
        self.provider_binary.is_some() || self.release_check.is_some()
    }

    pub(in crate::github) fn has_secrets(&self) -> bool {
        self.github_token.is_some() || self.app_private_key.is_some()
    }

    /// A shard knows only part of the result.
    pub(in crate::github) fn posts(&self) -> bool {
        self.shard.is_none() && self.post.is_none_or(|post| post.0)
    }

    pub(in crate::github) fn reports(&self) -> Vec<PathBuf> {
        let lines = self.reports.lines().map(str::trim);
        lines
            .filter(|line| !line.is_empty())
            .map(Into::into)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_providers_repository_names_its_provider() {
        let provider = |repository: &str| {
            let given = [
                ("EVENT_NAME", "issues"),
                ("EVENT_PATH", "e"),
                ("REPOSITORY", repository),
            ];
            let given = given.map(|(name, value)| (name.to_owned(), value.to_owned()));
            envy::from_iter::<_, Runner>(given).unwrap().own_provider()
        };
        assert_eq!(
            provider("DataDog/terraform-provider-datadog").unwrap(),
            "datadog/datadog"
        );
        assert_eq!(provider("acme/terraform-aws-vpc"), None);
    }
}
