//! What a provider needs to be configured with no account.

use std::ops::Range;

use super::{Pairs, ProviderFacts, is_listed};
use crate::model::Version;

/// Later than any release. A local build counts as this.
const NEWEST: [u64; 3] = [u64::MAX, 0, 0];

pub(crate) struct SignIn {
    pub(super) releases: Range<[u64; 3]>,
    /// Only this provider sees them.
    pub(crate) variables: Pairs,
    /// Flags and texts. In a simulation they take the place of the block's own.
    pub(crate) settings: Pairs,
}

/// What the gateway says to a call that a provider makes before it can plan.
pub(crate) struct CannedReply {
    /// A list, as those of a row are.
    pub(super) hosts: &'static str,
    /// Apart by spaces. `*` is any one segment.
    pub(super) paths: &'static str,
    pub(crate) status: u16,
    pub(crate) body: &'static str,
    /// It passes over a check of the server's, which may be what a report is about.
    pub(crate) is_only_simulated: bool,
}

impl SignIn {
    pub(super) const fn variables(variables: Pairs) -> Self {
        Self {
            releases: [0; 3]..[u64::MAX; 3],
            variables,
            settings: &[],
        }
    }
}

impl CannedReply {
    pub(super) const fn new(hosts: &'static str, paths: &'static str, body: &'static str) -> Self {
        Self {
            hosts,
            paths,
            status: 200,
            body,
            is_only_simulated: false,
        }
    }

    pub(crate) fn is_for_host(&self, host: &str) -> bool {
        is_listed(self.hosts, host)
    }

    pub(crate) fn is_for_path(&self, path: &str) -> bool {
        self.paths.split_whitespace().any(|form| {
            let mut segments = form.split('/').zip(path.split('/'));
            form.matches('/').count() == path.matches('/').count()
                && segments.all(|(wanted, it)| wanted == "*" || wanted == it)
        })
    }
}

impl ProviderFacts {
    /// A prerelease needs what its release does. `None` is the newest.
    pub(crate) fn sign_in_of(
        &self,
        release: Option<&Version>,
    ) -> impl Iterator<Item = &'static SignIn> + use<> {
        let number = release.filter(|it| !it.is_build());
        let number = number.map_or(NEWEST, |it| [it.major, it.minor, it.patch]);
        (self.sign_in.iter()).filter(move |it| it.releases.contains(&number))
    }
}
