//! The result of `release-check`.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CanaryVerdict, ReleaseFinding, ReleaseFindingKind, Shard};
use crate::model::bad_input;

const LONGEST_REMARK: usize = 300;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct ReleaseCheck {
    /// The worst of the findings'. It is `inconclusive` too if an example could not be judged, or no resource was planned.
    pub(crate) verdict: CanaryVerdict,
    /// The pull request's commit, in the Action.
    pub(crate) commit: Option<String>,
    pub(crate) shard: Option<Shard>,
    /// Where the releases came from: `registry`, `conda-forge` or `mirror`.
    pub(crate) source: String,
    pub(crate) provider: String,
    pub(crate) old: String,
    /// `0.0.0-build` for a local build.
    pub(crate) new: String,
    /// The worst first.
    pub(crate) findings: Vec<ReleaseFinding>,
    pub(crate) coverage: ReleaseCoverage,
    /// The resource types whose files changed since `--base`.
    pub(crate) touched_types: BTreeSet<String>,
    /// For each example that was applied with both releases, the kinds of request that only one of them sends.
    pub(crate) requests: Vec<Remark>,
    /// What fails under the old release already: a whole example, or a block that was then left out.
    pub(crate) failed_already: Vec<Remark>,
    /// What could not be judged under the new release.
    pub(crate) not_judged: Vec<Remark>,
    /// How many examples and reproductions the run had no time for. Any makes the exit status 3.
    pub(crate) unreached: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct ReleaseCoverage {
    /// Those of the corpus that use the provider, without repeats.
    pub(crate) examples: usize,
    /// Those of them that were judged under the new release, whole or in part.
    pub(crate) judged: usize,
    /// Those that were applied to a service too.
    pub(crate) applied: usize,
    /// The saved reproductions that pass under the old release and were run under the new one.
    pub(crate) reproductions: usize,
    /// How many resource types the old release has.
    pub(crate) resource_types: usize,
    /// Those that were planned on a state of the old release's, or that have an error.
    pub(crate) covered_types: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Remark {
    /// A page and a line, or a folder.
    pub(crate) example: String,
    pub(crate) text: String,
}

impl Remark {
    /// Only the start of a long text is kept, since a corpus can have thousands.
    pub(crate) fn new(example: &str, text: &str) -> Self {
        let text = crate::text::redact(text).split_whitespace().join(" ");
        Self {
            example: example.to_owned(),
            text: text[..text.floor_char_boundary(LONGEST_REMARK)].to_owned(),
        }
    }
}

impl ReleaseCheck {
    /// Takes in what `other` says of its examples, and groups equal findings.
    pub(crate) fn with(mut self, other: Self) -> Self {
        self.findings = ReleaseFinding::grouped(self.findings.into_iter().chain(other.findings));
        let (coverage, more) = (&mut self.coverage, other.coverage);
        coverage.examples += more.examples;
        coverage.judged += more.judged;
        coverage.applied += more.applied;
        coverage.reproductions += more.reproductions;
        coverage.covered_types.extend(more.covered_types);
        self.requests.extend(other.requests);
        self.failed_already.extend(other.failed_already);
        self.not_judged.extend(other.not_judged);
        self.unreached += other.unreached;
        self
    }

    /// Sorts the parts and works out the verdict from them.
    pub(crate) fn concluded(mut self) -> Self {
        let is_of_the_schema = |it: &&ReleaseFinding| it.kind == ReleaseFindingKind::Schema;
        let known = self.findings.iter().filter(is_of_the_schema);
        let known: BTreeSet<_> = known.map(ReleaseFinding::ids).collect();
        self.findings
            .retain(|it| it.kind != ReleaseFindingKind::Warning || !known.contains(&it.ids()));
        for finding in &mut self.findings {
            finding.occurrences = finding.occurrences.max(finding.examples.len());
        }
        self.findings.sort_by_cached_key(|it| {
            let is_untouched = !self.touched_types.contains(&it.subject);
            (std::cmp::Reverse(it.verdict), is_untouched, it.key())
        });
        for remarks in [
            &mut self.requests,
            &mut self.failed_already,
            &mut self.not_judged,
        ] {
            remarks.sort();
            remarks.dedup();
        }
        let ran_nothing =
            self.coverage.covered_types.is_empty() && self.coverage.reproductions == 0;
        let has_gaps = ran_nothing || self.unreached > 0 || !self.not_judged.is_empty();
        self.verdict = (self.findings.iter().map(|it| it.verdict))
            .chain(has_gaps.then_some(CanaryVerdict::Inconclusive))
            .max()
            .unwrap_or(CanaryVerdict::Safe);
        self
    }

    /// Refuses a set that lacks a shard, or that mixes runs.
    pub(crate) fn merge(shards: Vec<Self>) -> Result<Self> {
        Shard::require_all(shards.iter().map(|it| it.shard))?;
        let runs = shards
            .iter()
            .map(|it| (&it.commit, &it.provider, &it.old, &it.new));
        if !runs.into_iter().all_equal() {
            return Err(bad_input(
                "the reports are of different commits or releases",
            ));
        }
        let whole = shards.into_iter().reduce(Self::with).unwrap_or_default();
        Ok(Self {
            shard: None,
            ..whole
        }
        .concluded())
    }

    pub(crate) fn unfinished(&self) -> Option<String> {
        let left = self.unreached;
        (left > 0)
            .then(|| format!("limits.run_time passed with {left} of the examples still to do"))
    }
}
