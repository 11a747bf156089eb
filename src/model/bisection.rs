//! What a search is asked, and what it finds.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::subject::Subject;
use super::{ProviderId, StepKind, Version};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct BisectSettings {
    /// `--provider`
    pub(crate) provider: Option<ProviderId>,
    /// `--core`
    pub(crate) core: bool,
    /// `--good`
    pub(crate) good: Option<Version>,
    /// `--bad`
    pub(crate) bad: Option<Version>,
    /// `--expect`: text that the error or panic contains.
    pub(crate) expect: Option<String>,
    /// `--expect-change ADDRESS`: the plan after applying still changes this resource.
    pub(crate) expect_change: Option<String>,
    /// `--expect-replace ADDRESS`: the plan after applying replaces this resource.
    pub(crate) expect_replace: Option<String>,
    /// `--expect-output NAME=VALUE`: the output has this wrong value.
    pub(crate) expect_output: Option<String>,
    /// `--expect-ignored`: applying the last configuration sends nothing.
    pub(crate) expect_ignored: bool,
    /// `--step COMMAND`: what is run on the last configuration, in place of a plan and an apply.
    pub(crate) steps: Vec<crate::model::EngineCommand>,
    /// The first configuration only builds what the next one finds: its state is forgotten.
    pub(crate) first_is_setup: bool,
    /// Apply and read are simulated.
    pub(crate) simulate: bool,
    /// `--then DIR`: further configurations, applied in turn after the first.
    pub(crate) then: Vec<PathBuf>,
    /// `--state-from VERSION`: releases that write the state first, oldest first.
    pub(crate) state_from: Vec<Version>,
    /// `--until STEP`: go no further than this.
    pub(crate) until: Option<StepKind>,
    /// `--var NAME=VALUE`, as the engine's own `-var`.
    pub(crate) variables: BTreeMap<String, String>,
    /// The attributes whose change is the failure; empty means any.
    pub(crate) expect_attributes: Vec<String>,
    /// The release of each provider, in place of the locked or the newest one.
    pub(crate) releases: BTreeMap<ProviderId, Version>,
    /// This read of each new object, counted from 1, is answered "not found".
    pub(crate) stale_read: Option<std::num::NonZeroU8>,
    /// No server listens.
    pub(crate) no_server: bool,
    /// Responses that are laid over the environment's.
    pub(crate) replay: Vec<crate::model::Exchange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Fails,
    Passes,
    Differs,
    Skipped,
}

/// What one run of one release showed.
#[derive(Clone, Debug)]
pub(crate) struct Judgement {
    pub(crate) outcome: Outcome,
    /// Why it was skipped, or how it differs.
    pub(crate) note: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Flaky {
    pub(crate) failures: usize,
    pub(crate) runs: usize,
}

/// A release seen to pass, and the nearest one towards the report that was seen not to.
#[derive(Clone, Debug)]
pub(crate) struct Edge {
    pub(crate) good: Version,
    pub(crate) bad: Version,
    /// Untested releases may lie between them.
    pub(crate) is_range: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Bisection {
    pub(crate) subject: Subject,
    pub(crate) reported: Version,
    pub(crate) cause: Option<Edge>,
    pub(crate) fix: Option<Edge>,
    /// What the runs of each release that was tried add up to.
    pub(crate) outcomes: BTreeMap<Version, Outcome>,
    pub(crate) probes: Vec<(Version, Judgement)>,
    pub(crate) flaky: Option<Flaky>,
    /// The limit that ended the search early.
    pub(crate) stopped: Option<String>,
    pub(crate) constraint: Option<String>,
    pub(crate) explanation: Explanation,
    /// Why each release that could not be verified was skipped.
    pub(crate) warnings: Vec<String>,
}

/// What the commits between releases show.
#[derive(Clone, Debug, Default)]
pub(crate) struct CommitSearch {
    pub(crate) cause: Option<CommitRange>,
    pub(crate) fix: Option<CommitRange>,
    /// The newest commit, if it passes and no release does.
    pub(crate) unreleased_fix: Option<String>,
    pub(crate) notes: Vec<String>,
}

/// Where the outcome turns.
#[derive(Clone, Debug)]
pub(crate) struct CommitRange {
    /// The last commit seen with the old outcome.
    pub(crate) after: String,
    /// The first commit seen with the new one.
    pub(crate) commit: String,
    pub(crate) title: String,
    /// How many commits between the two could not be tested.
    pub(crate) untested: usize,
    pub(crate) url: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Explanation {
    pub(crate) compare_url: Option<String>,
    pub(crate) changelog: Vec<String>,
    pub(crate) schema_changes: Vec<String>,
    pub(crate) wire_changes: Vec<String>,
}

impl Bisection {
    pub(crate) fn last_good(&self) -> Option<&Version> {
        Some(&self.cause.as_ref()?.good)
    }

    /// Oldest first.
    pub(crate) fn tested(&self) -> impl DoubleEndedIterator<Item = &Version> {
        let tested = self
            .outcomes
            .iter()
            .filter(|(_, it)| **it != Outcome::Skipped);
        tested.map(|(version, _)| version)
    }
}

impl Outcome {
    pub(crate) fn in_words(self) -> &'static str {
        match self {
            Self::Fails => "fails",
            Self::Passes => "passes",
            Self::Differs => "fails another way",
            Self::Skipped => "cannot be tested",
        }
    }
}
