//! Who wrote the configuration, and what a stranger's may download.

use globset::GlobBuilder;
use regex::Regex;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::model::ProviderId;
use crate::text::pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trust {
    /// The repository's own code: any provider or module, fetched with the user's credentials.
    Trusted,
    /// An issue or a fork's pull request: only the allow-list, and no credentials.
    Untrusted,
}

/// The `[allow]` table: patterns that add to the defaults.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct AllowList {
    #[serde(deserialize_with = "provider_patterns")]
    pub(crate) providers: Vec<String>,
    #[serde(deserialize_with = "module_patterns")]
    pub(crate) modules: Vec<String>,
}

impl AllowList {
    pub(crate) fn allows_provider(&self, provider: &ProviderId) -> bool {
        provider.is_official() || matches_any(&self.providers, &provider.to_string())
    }

    /// `address` is a URL without its query, or a private registry's module.
    pub(crate) fn allows_module(&self, address: &str) -> bool {
        // A pattern also covers what lies under it, such as a repository's archives.
        let ends = address.match_indices('/').map(|(index, _)| index);
        ends.chain([address.len()])
            .any(|end| matches_any(&self.modules, &address[..end]))
    }
}

fn provider_patterns<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let shape = pattern!(r"^(?:[a-z0-9*.:-]+/)?[\w*-]+/[\w*-]+$");
    patterns(
        deserializer,
        shape,
        "a provider pattern such as \"acme/dns\" or \"acme/*\"",
    )
}

fn module_patterns<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let shape = pattern!(r"^(?:http://)?(?:[a-z0-9*-]*[.*:][a-z0-9*.:-]*)(?:/[\w*.~%+@-]+)*$");
    patterns(
        deserializer,
        shape,
        "a module pattern, which is a host and a path such as \"github.com/acme/*\"",
    )
}

/// Refuses a pattern that could match nothing.
fn patterns<'de, D: Deserializer<'de>>(
    deserializer: D,
    shape: &Regex,
    expected: &str,
) -> Result<Vec<String>, D::Error> {
    let patterns = Vec::<String>::deserialize(deserializer)?;
    match patterns
        .iter()
        .find(|pattern| !shape.is_match(&plain(pattern)))
    {
        Some(pattern) => Err(D::Error::custom(format!("{pattern:?} is not {expected}"))),
        None => Ok(patterns),
    }
}

/// `*` stands for any text within one part of an address.
fn matches_any(patterns: &[String], address: &str) -> bool {
    patterns.iter().any(|pattern| {
        GlobBuilder::new(&plain(pattern))
            .literal_separator(true)
            .build()
            .is_ok_and(|glob| glob.compile_matcher().is_match(plain(address)))
    })
}

/// An address without what does not tell it from another.
fn plain(address: &str) -> String {
    let lowered = address.trim().to_ascii_lowercase();
    pattern!(r"^(?:git::)?https://|^registry\.(?:terraform\.io|opentofu\.org)/|(?:\.git)?/?$")
        .replace_all(&lowered, "")
        .into_owned()
}

#[cfg(test)]
mod tests {
    use super::AllowList;

    #[test]
    fn patterns_match_whole_parts_in_any_case() {
        let list: AllowList = toml::from_str(
            r#"
            providers = [" Acme/* ", "*/dns"]
            modules = ["https://GitHub.com/acme/net.git", "example.com/*/public/"]
            "#,
        )
        .unwrap();
        for (address, allowed) in [
            ("aws", true),
            ("acme/a", true),
            ("b/dns", true),
            ("acme2/a", false),
            ("example.com/b/dns", false),
            ("example.com/hashicorp/aws", false),
        ] {
            assert_eq!(
                list.allows_provider(&address.parse().unwrap()),
                allowed,
                "{address}"
            );
        }
        for (address, allowed) in [
            ("https://github.com/Acme/net.git/info/refs", true),
            ("https://example.com/a/public/m.zip", true),
            ("https://example.com/a/b/public/m.zip", false),
            ("https://github.com/acme/network", false),
            ("http://github.com/acme/net", false),
        ] {
            assert_eq!(list.allows_module(address), allowed, "{address}");
        }
    }

    #[test]
    fn a_pattern_that_could_match_nothing_is_refused() {
        for text in [
            "providers = ['acme']",
            "providers = ['']",
            "modules = ['acme/vpc/aws']",
            "modules = ['git@github.com:acme/*']",
        ] {
            let error = toml::from_str::<AllowList>(text).unwrap_err();
            assert!(error.to_string().contains("pattern"), "{error}");
        }
    }
}
