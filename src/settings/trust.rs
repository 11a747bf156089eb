//! Who wrote the configuration, and what a stranger's may download.

use globset::GlobBuilder;
use serde::Deserialize;

use crate::pattern::pattern;
use crate::release::ProviderId;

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
    pub(crate) providers: Vec<String>,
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
