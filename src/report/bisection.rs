//! The result of a search.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Bisection {
    /// A provider as `namespace/name`, or the engine.
    pub(crate) subject: String,
    /// The failing release that the search began from.
    pub(crate) reported: String,
    /// The newest release before the reported one that passes. Null means that nothing shows a regression.
    pub(crate) last_good: Option<String>,
    /// The next release after `last_good` that could be tested.
    pub(crate) first_bad: Option<String>,
    /// The first later release that passes.
    pub(crate) fixed_in: Option<String>,
    /// The newest release before `fixed_in` that was seen not to pass.
    pub(crate) last_bad: Option<String>,
    /// Releases that were tried and could not be tested.
    pub(crate) skipped: Vec<String>,
    /// Untested releases may lie between `last_good` and `first_bad`, so the cause is a range.
    pub(crate) cause_is_range: bool,
    /// Untested releases may lie between `last_bad` and `fixed_in`.
    pub(crate) fix_is_range: bool,
    pub(crate) searched: Searched,
    /// Every run, by release, repeats included.
    pub(crate) probes: Vec<Probe>,
    /// Set when repeats of one release disagreed.
    pub(crate) flaky: Option<Flaky>,
    /// The limit that ended the search early.
    pub(crate) stopped: Option<String>,
    /// A constraint that avoids the bad releases.
    pub(crate) constraint: Option<String>,
    pub(crate) compare_url: Option<String>,
    pub(crate) explanation: Explanation,
    /// The full hash of the first commit that fails. Null unless the commits were searched and it is known exactly.
    pub(crate) first_bad_commit: Option<String>,
    /// The same for the first later commit that passes.
    pub(crate) fixed_in_commit: Option<String>,
    pub(crate) cause_commits: Option<CommitRange>,
    pub(crate) fix_commits: Option<CommitRange>,
    /// The repository's newest commit, if it passes and no release that was tried does.
    pub(crate) unreleased_fix: Option<String>,
    /// Releases that could not be verified, and what hindered the search of the commits.
    pub(crate) warnings: Vec<String>,
}

impl Bisection {
    /// Whether a release neither passed nor failed as reported.
    pub(crate) fn has_gaps(&self) -> bool {
        let is_clear = |it: &Probe| matches!(it.outcome, Outcome::Fails | Outcome::Passes);
        !self.probes.iter().all(is_clear)
    }
}

/// Where the outcome turns.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct CommitRange {
    /// The last commit seen with the old outcome.
    pub(crate) after: String,
    /// The first commit seen with the new one.
    pub(crate) commit: String,
    /// The first line of that commit's message.
    pub(crate) title: String,
    /// How many commits between the two could not be tested.
    pub(crate) untested: usize,
    pub(crate) url: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Searched {
    pub(crate) oldest: String,
    pub(crate) newest: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Probe {
    pub(crate) version: String,
    pub(crate) outcome: Outcome,
    /// Why it was skipped, or what it printed in place of the reported error.
    pub(crate) note: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Outcome {
    Fails,
    Passes,
    Differs,
    Skipped,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Flaky {
    /// Runs that failed, on the releases that ever failed.
    pub(crate) failures: usize,
    pub(crate) runs: usize,
}

/// What changed between `last_good` and `first_bad`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Explanation {
    pub(crate) changelog: Vec<String>,
    pub(crate) schema_changes: Vec<String>,
    pub(crate) wire_changes: Vec<String>,
}
