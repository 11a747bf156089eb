//! The result of `canary`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Bisection, Shard, StateKind};
use crate::model::bad_input;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Canary {
    /// The worst verdict on the newest releases that the constraints allow, alone and together.
    pub(crate) verdict: CanaryVerdict,
    pub(crate) commit: Option<String>,
    pub(crate) shard: Option<Shard>,
    /// Where the providers came from: `registry`, `conda-forge` or `mirror`.
    pub(crate) source: String,
    pub(crate) upgrades: Vec<Upgrade>,
    /// For each root with several harmless upgrades, all of them at once.
    pub(crate) together: Vec<JointUpgrade>,
    /// Roots whose providers could not even be listed.
    pub(crate) untested: Vec<UntestedRoot>,
    /// Roots that the run had no time for. Any here makes the exit status 3.
    pub(crate) unreached: Vec<String>,
}

// From best to worst.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum CanaryVerdict {
    Safe,
    /// Resources are updated in place, or outputs change.
    Changes,
    #[default]
    Inconclusive,
    /// An error, a crash, a replacement or a deletion.
    Breaks,
}

/// One provider in one root.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Upgrade {
    pub(crate) root: String,
    /// `namespace/name`, or the engine.
    pub(crate) provider: String,
    /// The release that wrote the state. Null if none could be had.
    pub(crate) current: Option<String>,
    /// Whether `current` comes from the lock file.
    pub(crate) locked: bool,
    pub(crate) newest_allowed: Option<String>,
    /// Of `newest_allowed`.
    pub(crate) verdict: CanaryVerdict,
    /// The newest release, whatever the constraints say.
    pub(crate) latest: Option<String>,
    /// Of `latest`. It is advice, and never fails the run.
    pub(crate) latest_verdict: CanaryVerdict,
    /// The newest release that was seen to break nothing.
    pub(crate) newest_safe: Option<String>,
    /// Of the break within the constraints, or else of the one beyond them.
    pub(crate) bisection: Option<Bisection>,
    /// What `newest_allowed` does that `current` does not.
    pub(crate) findings: Vec<UpgradeFinding>,
    /// The same for `latest`, where that is another release.
    pub(crate) latest_findings: Vec<UpgradeFinding>,
    /// What the newer releases were planned on. Null if none was.
    #[serde(default)]
    pub(crate) state: Option<StateKind>,
    /// For each major version between `current` and `latest`, its upgrade guide or else its release notes.
    #[serde(default)]
    pub(crate) upgrade_guides: Vec<String>,
    /// Why a verdict is inconclusive, and what was not exercised.
    pub(crate) notes: Vec<String>,
    /// For the provider's own issue tracker. tfsleuth never files it.
    pub(crate) upstream: Option<UpstreamReport>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub(crate) struct UpgradeFinding {
    pub(crate) kind: FindingKind,
    /// The resource instance, or the output's name.
    pub(crate) address: Option<String>,
    /// The attributes that change, or that force a replacement. Never their values.
    pub(crate) attributes: Vec<String>,
    /// Of an error, a crash or a warning.
    pub(crate) summary: Option<String>,
    pub(crate) detail: Option<String>,
    pub(crate) file: Option<String>,
    pub(crate) line: Option<u32>,
}

// From worst to best.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum FindingKind {
    Crash,
    Error,
    Delete,
    Replace,
    Create,
    Update,
    Output,
    Warning,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct JointUpgrade {
    pub(crate) root: String,
    /// The release of each provider that was moved.
    pub(crate) providers: BTreeMap<String, String>,
    pub(crate) verdict: CanaryVerdict,
    pub(crate) findings: Vec<UpgradeFinding>,
    pub(crate) notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct UntestedRoot {
    pub(crate) root: String,
    pub(crate) reason: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct UpstreamReport {
    pub(crate) title: String,
    /// Markdown.
    pub(crate) body: String,
}

/// What one provider's issue keeps in its marker, since the cache may not last until the next run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct CanaryMemory {
    /// The roots that broke and have not been seen to recover. With none, the issue can close.
    pub(crate) affected: BTreeSet<String>,
    /// For each of those with no lock file, now or once, the release last found safe.
    pub(crate) baselines: BTreeMap<String, String>,
}

impl FindingKind {
    pub(crate) fn verdict(self) -> CanaryVerdict {
        match self {
            Self::Crash | Self::Error | Self::Delete | Self::Replace => CanaryVerdict::Breaks,
            Self::Create | Self::Update | Self::Output => CanaryVerdict::Changes,
            Self::Warning => CanaryVerdict::Safe,
        }
    }
}

impl CanaryVerdict {
    pub(crate) fn is_harmless(self) -> bool {
        matches!(self, Self::Safe | Self::Changes)
    }
}

impl Canary {
    /// Sorts the parts and works out the verdict from them.
    pub(crate) fn concluded(mut self) -> Self {
        self.upgrades
            .sort_by(|one, other| (&one.root, &one.provider).cmp(&(&other.root, &other.provider)));
        self.together
            .sort_by(|one, other| one.root.cmp(&other.root));
        self.untested
            .sort_by(|one, other| one.root.cmp(&other.root));
        self.unreached.sort();
        let has_gaps = !self.untested.is_empty() || !self.unreached.is_empty();
        self.verdict = (self.upgrades.iter().map(|upgrade| upgrade.verdict))
            .chain(self.together.iter().map(|joint| joint.verdict))
            .chain(has_gaps.then_some(CanaryVerdict::Inconclusive))
            .max()
            .unwrap_or(CanaryVerdict::Safe);
        self
    }

    /// Takes in what `other` says of its roots.
    pub(crate) fn with(mut self, other: Self) -> Self {
        self.upgrades.extend(other.upgrades);
        self.together.extend(other.together);
        self.untested.extend(other.untested);
        self.unreached.extend(other.unreached);
        self
    }

    /// Refuses a set that lacks a shard or a root, or that mixes commits.
    pub(crate) fn merge(shards: Vec<Self>) -> Result<Self> {
        Shard::require_all(shards.iter().map(|canary| canary.shard))?;
        if !shards.iter().map(|canary| &canary.commit).all_equal() {
            return Err(bad_input("the reports are of different commits"));
        }
        let mut whole = Self::default();
        for shard in shards {
            if let Some(reason) = shard.unfinished() {
                anyhow::bail!("the set is incomplete: {reason}");
            }
            (whole.commit, whole.source) = (shard.commit.clone(), shard.source.clone());
            whole = whole.with(shard);
        }
        Ok(whole.concluded())
    }

    pub(crate) fn failed(&self) -> bool {
        self.verdict == CanaryVerdict::Breaks
    }

    pub(crate) fn unfinished(&self) -> Option<String> {
        let roots = self.unreached.join(", ");
        (!roots.is_empty())
            .then(|| format!("limits.run_time passed before these roots were done: {roots}"))
    }

    /// The providers that break a root within its constraints. Each has an issue.
    pub(crate) fn breaking_providers(&self) -> BTreeSet<&str> {
        let breaks = self
            .upgrades
            .iter()
            .filter(|upgrade| upgrade.verdict == CanaryVerdict::Breaks);
        breaks.map(|upgrade| upgrade.provider.as_str()).collect()
    }

    /// A root that could not be judged keeps its place; one that is gone, or dropped the provider, loses it.
    pub(crate) fn memory(&self, provider: &str, before: &CanaryMemory) -> CanaryMemory {
        let upgrades = || {
            self.upgrades
                .iter()
                .filter(|upgrade| upgrade.provider == provider)
        };
        let unjudged = upgrades()
            .filter(|upgrade| upgrade.verdict == CanaryVerdict::Inconclusive)
            .map(|upgrade| &upgrade.root)
            .chain(self.untested.iter().map(|untested| &untested.root))
            .chain(&self.unreached);
        let mut memory = CanaryMemory::default();
        for root in unjudged {
            memory.affected.extend(before.affected.get(root).cloned());
            memory.baselines.extend(
                before
                    .baselines
                    .get(root)
                    .map(|release| (root.clone(), release.clone())),
            );
        }
        for upgrade in upgrades() {
            let baseline = match upgrade.verdict {
                CanaryVerdict::Breaks => {
                    memory.affected.insert(upgrade.root.clone());
                    &upgrade.current
                }
                _ if !before.baselines.contains_key(&upgrade.root) => continue,
                CanaryVerdict::Safe => &upgrade.newest_allowed,
                CanaryVerdict::Changes => &upgrade.current,
                CanaryVerdict::Inconclusive => continue,
            };
            if let Some(release) = baseline.clone().filter(|_| !upgrade.locked) {
                memory.baselines.insert(upgrade.root.clone(), release);
            }
        }
        memory
    }
}
