//! The result of `release-check`.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CanaryVerdict, Shard};
use crate::model::bad_input;
use crate::verdict::release::regression::{Kind, Regression};
use crate::verdict::schema::{Effect, SchemaChange};

const LONGEST_REMARK: usize = 300;
const MOST_EXAMPLES_NAMED: usize = 5;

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

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct ReleaseFinding {
    pub(crate) kind: ReleaseFindingKind,
    /// What it alone makes of the release.
    pub(crate) verdict: CanaryVerdict,
    /// A resource type, `data.TYPE`, `ephemeral.TYPE`, `provider`, or a saved reproduction's folder.
    pub(crate) subject: String,
    /// Dotted, with no indexes. Never their values.
    pub(crate) attributes: Vec<String>,
    /// Of an error, a crash or a warning. Of a schema change, the end of a sentence: "is removed".
    pub(crate) summary: Option<String>,
    pub(crate) detail: Option<String>,
    /// It depends on what a real account holds, or did not come back under other guesses.
    pub(crate) possible: bool,
    /// `[release_check.accept]` names it.
    pub(crate) accepted: bool,
    /// A schema change of a type that the corpus does not have. It does not count.
    pub(crate) advice: bool,
    /// How many examples have it.
    pub(crate) occurrences: usize,
    /// The first few of those.
    pub(crate) examples: Vec<String>,
    /// The smallest configuration that has it.
    pub(crate) configuration: Option<String>,
}

// From worst to best.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ReleaseFindingKind {
    Crash,
    /// A saved reproduction fails again.
    BugIsBack,
    Delete,
    Replace,
    /// It plans from empty, and not on the old release's state.
    State,
    /// It no longer validates or plans.
    Invalid,
    /// It no longer applies.
    Apply,
    Schema,
    Create,
    Update,
    Warning,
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

impl ReleaseFinding {
    pub(crate) fn new(kind: ReleaseFindingKind, verdict: CanaryVerdict, subject: &str) -> Self {
        Self {
            kind,
            verdict,
            subject: subject.to_owned(),
            attributes: Vec::new(),
            summary: None,
            detail: None,
            possible: false,
            accepted: false,
            advice: false,
            occurrences: 0,
            examples: Vec::new(),
            configuration: None,
        }
    }

    pub(crate) fn of_example(it: Regression, example: &str, configuration: Option<String>) -> Self {
        let (kind, verdict) = match it.kind {
            Kind::Crash => (ReleaseFindingKind::Crash, CanaryVerdict::Breaks),
            Kind::Invalid => (ReleaseFindingKind::Invalid, CanaryVerdict::Breaks),
            Kind::State => (ReleaseFindingKind::State, CanaryVerdict::Breaks),
            Kind::Apply => (ReleaseFindingKind::Apply, CanaryVerdict::Breaks),
            Kind::Delete => (ReleaseFindingKind::Delete, CanaryVerdict::Breaks),
            Kind::Replace => (ReleaseFindingKind::Replace, CanaryVerdict::Breaks),
            Kind::Create => (ReleaseFindingKind::Create, CanaryVerdict::Changes),
            Kind::Update => (ReleaseFindingKind::Update, CanaryVerdict::Changes),
            Kind::Warning => (ReleaseFindingKind::Warning, CanaryVerdict::Safe),
        };
        let verdict = match verdict {
            CanaryVerdict::Breaks if it.is_possible => CanaryVerdict::Inconclusive,
            _ if it.is_possible => CanaryVerdict::Safe,
            certain => certain,
        };
        Self {
            attributes: it.attributes,
            summary: it.summary,
            detail: it.detail,
            possible: it.is_possible,
            occurrences: 1,
            examples: vec![example.to_owned()],
            configuration,
            ..Self::new(kind, verdict, &it.subject)
        }
    }

    pub(crate) fn of_schema(change: &SchemaChange) -> impl Iterator<Item = Self> {
        change.effects().into_iter().map(|(effect, summary)| {
            let verdict = match effect {
                Effect::Breaks => CanaryVerdict::Breaks,
                Effect::Alters => CanaryVerdict::Changes,
                Effect::Warns => CanaryVerdict::Safe,
            };
            Self {
                attributes: Vec::from_iter(Some(change.attribute()).filter(|it| !it.is_empty())),
                summary: Some(summary),
                ..Self::new(ReleaseFindingKind::Schema, verdict, change.subject())
            }
        })
    }

    /// What accepts it: its subject with each of its attributes.
    pub(crate) fn ids(&self) -> Vec<String> {
        let subject = &self.subject;
        match &self.attributes[..] {
            [] => vec![subject.clone()],
            all => all.iter().map(|it| format!("{subject}.{it}")).collect(),
        }
    }

    pub(crate) fn accept(&mut self) {
        (self.accepted, self.verdict) = (true, self.verdict.min(CanaryVerdict::Changes));
    }

    fn key(&self) -> impl Ord + Clone + use<> {
        let Self {
            kind,
            subject,
            attributes,
            summary,
            ..
        } = self.clone();
        (kind, subject, attributes, summary)
    }

    /// The certain one with the smallest configuration speaks for both.
    fn with(self, other: Self) -> Self {
        let occurrences = self.occurrences + other.occurrences;
        let size = |it: &Self| it.configuration.as_ref().map_or(usize::MAX, String::len);
        let mut both = [self, other];
        both.sort_by_key(|it| (it.possible, size(it), it.examples.clone()));
        let [mut first, second] = both;
        first.examples.extend(second.examples);
        first.examples.get_mut(1..).unwrap_or_default().sort();
        first.examples = first.examples.into_iter().unique().collect();
        first.examples.truncate(MOST_EXAMPLES_NAMED);
        Self {
            occurrences,
            ..first
        }
    }
}

impl ReleaseCheck {
    /// Takes in what `other` says of its examples, and groups equal findings.
    pub(crate) fn with(mut self, other: Self) -> Self {
        let all = self.findings.into_iter().chain(other.findings);
        let grouped =
            all.sorted_by_cached_key(ReleaseFinding::key)
                .coalesce(|one, other| match one.key() == other.key() {
                    true => Ok(one.with(other)),
                    false => Err((one, other)),
                });
        self.findings = grouped.collect();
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
