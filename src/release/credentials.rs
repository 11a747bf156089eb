//! The user's tokens for private registries, mirrors and repositories. Only fetching uses them.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use url::Url;

use crate::settings::Trust;

const GIT_TOKENS: [&str; 3] = ["TFSLEUTH_GIT_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"];

/// Holds the environment of a trusted run, and nothing for an untrusted one.
#[derive(Default)]
pub(super) struct Credentials(BTreeMap<String, String>);

/// What `terraform login` saves.
#[derive(Deserialize)]
struct LoginFile {
    credentials: BTreeMap<String, Login>,
}

#[derive(Deserialize)]
struct Login {
    token: String,
}

impl Credentials {
    pub(super) fn new(trust: Trust, variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let set = variables
            .into_iter()
            .filter(|(_, value)| !value.trim().is_empty());
        match trust {
            Trust::Trusted => Self(set.collect()),
            Trust::Untrusted => Self::default(),
        }
    }

    /// From `TF_TOKEN_*`, where `_` stands for a dot and `__` for a hyphen, or else from a login.
    pub(super) fn registry_token(&self, url: &Url) -> Option<String> {
        let host = url.host_str()?;
        let names = |name: &str| {
            name.strip_prefix("TF_TOKEN_").is_some_and(|rest| {
                rest.replace("__", "-")
                    .replace('_', ".")
                    .eq_ignore_ascii_case(host)
            })
        };
        let variable = self.0.iter().find(|(name, _)| names(name));
        variable
            .map(|(_, token)| token.trim().to_owned())
            .or_else(|| self.login(url.authority()))
    }

    /// The token for GitHub, if `host` is that server.
    pub(super) fn git_token(&self, host: &str, is_ssh: bool) -> Option<&str> {
        let server = self
            .0
            .get("GITHUB_SERVER_URL")
            .and_then(|url| Url::parse(url).ok());
        let github = server
            .as_ref()
            .and_then(Url::host_str)
            .unwrap_or("github.com");
        // The Action's token is there unasked, so it does not take an SSH agent's place.
        let of_action = self
            .0
            .get("INPUT_GITHUB_TOKEN")
            .filter(|_| !(is_ssh && self.0.contains_key("SSH_AUTH_SOCK")));
        let token = GIT_TOKENS
            .iter()
            .find_map(|name| self.0.get(*name))
            .or(of_action)?;
        host.eq_ignore_ascii_case(github).then(|| token.trim())
    }

    fn login(&self, host: &str) -> Option<String> {
        let saved = std::fs::read(
            Path::new(self.0.get("HOME")?).join(".terraform.d/credentials.tfrc.json"),
        )
        .ok()?;
        let mut file: LoginFile = serde_json::from_slice(&saved).ok()?;
        file.credentials.remove(host).map(|login| login.token)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn credentials(trust: Trust) -> Credentials {
        let variables = [
            ("TF_TOKEN_my__tf_Example_com", "registry\n"),
            ("TFSLEUTH_GIT_TOKEN", ""),
            ("GITHUB_TOKEN", "git"),
        ];
        Credentials::new(
            trust,
            variables.map(|(name, value)| (name.to_owned(), value.to_owned())),
        )
    }

    #[test]
    fn each_token_is_for_its_own_host() {
        let credentials = credentials(Trust::Trusted);
        let token = |url: &str| credentials.registry_token(&url.parse().unwrap());
        assert_eq!(
            token("https://my-tf.example.com/v1/").as_deref(),
            Some("registry")
        );
        assert_eq!(token("https://my.tf.example.com/"), None);
        assert_eq!(credentials.git_token("github.com", false), Some("git"));
        assert_eq!(credentials.git_token("github.com.example.com", false), None);
    }

    #[test]
    fn an_untrusted_run_has_no_tokens() {
        let credentials = credentials(Trust::Untrusted);
        assert_eq!(
            credentials.registry_token(&"https://my-tf.example.com/".parse().unwrap()),
            None
        );
        assert_eq!(credentials.git_token("github.com", false), None);
    }

    #[test]
    fn the_actions_token_fetches_modules_unless_an_agent_does() {
        let set = [("INPUT_GITHUB_TOKEN", "marker"), ("SSH_AUTH_SOCK", "agent")]
            .map(|(name, it)| (name.to_owned(), it.to_owned()));
        let (alone, with_agent) = (
            Credentials::new(Trust::Trusted, set[..1].to_vec()),
            Credentials::new(Trust::Trusted, set),
        );
        assert_eq!(
            [
                alone.git_token("github.com", true),
                with_agent.git_token("github.com", false),
                with_agent.git_token("github.com", true)
            ],
            [Some("marker"), Some("marker"), None]
        );
    }
}
