//! The `[github]` table.

use serde::Deserialize;

/// An empty label name switches that label off.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct GithubSettings {
    /// Only issues that carry this label are run.
    pub(crate) require_label: String,
    /// On a pull request, this label accepts the deletions and replacements that were shown.
    pub(crate) accept_deletions_label: String,
    /// And this one the doubts.
    pub(crate) accept_inconclusive_label: String,
    pub(crate) labels: LabelNames,
}

/// The labels that tfsleuth adds and removes.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct LabelNames {
    pub(crate) reproduced: String,
    pub(crate) simulated: String,
    pub(crate) not_reproduced: String,
    pub(crate) different_failure: String,
    pub(crate) needs_info: String,
    pub(crate) cannot_run: String,
    pub(crate) regression: String,
    pub(crate) crash: String,
    pub(crate) canary: String,
}

impl Default for GithubSettings {
    fn default() -> Self {
        Self {
            require_label: String::new(),
            accept_deletions_label: "tfsleuth:accept-deletions".into(),
            accept_inconclusive_label: "tfsleuth:accept-inconclusive".into(),
            labels: LabelNames::default(),
        }
    }
}

/// The prefix keeps a repository's own `crash` or `regression` label from being removed as stale.
impl Default for LabelNames {
    fn default() -> Self {
        Self {
            reproduced: "tfsleuth:reproduced".into(),
            simulated: "tfsleuth:simulated".into(),
            not_reproduced: "tfsleuth:not-reproduced".into(),
            different_failure: "tfsleuth:different-failure".into(),
            needs_info: "tfsleuth:needs-info".into(),
            cannot_run: "tfsleuth:cannot-run".into(),
            regression: "tfsleuth:regression".into(),
            crash: "tfsleuth:crash".into(),
            canary: "tfsleuth:canary".into(),
        }
    }
}
