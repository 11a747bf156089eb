//! The result of `verify`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Flaky, Triage};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Verification {
    /// The worst of the cases'.
    pub(crate) verdict: VerifyVerdict,
    /// The pull request's commit, in the Action.
    pub(crate) commit: Option<String>,
    pub(crate) cases: Vec<VerifiedCase>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum VerifyVerdict {
    Fixed,
    #[default]
    Inconclusive,
    StillFails,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct VerifiedCase {
    /// The folder, file or address.
    pub(crate) name: String,
    /// The issue that a pull request says it fixes.
    pub(crate) issue: Option<u64>,
    pub(crate) verdict: VerifyVerdict,
    /// Why, in a sentence, where the verdict alone does not say.
    pub(crate) reason: Option<String>,
    /// The failing release of each provider that a build replaced.
    pub(crate) releases: BTreeMap<String, String>,
    /// How often the build ran.
    pub(crate) runs: usize,
    /// What the build showed, if that was neither the failure nor a pass.
    pub(crate) observed: Option<String>,
    pub(crate) flaky: Option<Flaky>,
    /// The run on the reported release.
    pub(crate) reproduction: Triage,
}

impl Verification {
    pub(crate) fn of(cases: Vec<VerifiedCase>) -> Self {
        Self {
            verdict: cases.iter().map(|it| it.verdict).max().unwrap_or_default(),
            commit: None,
            cases,
        }
    }
}
