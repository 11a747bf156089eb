//! Who wrote the configuration, and what a stranger's may download.

use serde::Deserialize;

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
        todo!()
    }
}
