//! One thing that a release does, in however many examples.

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::CanaryVerdict;
use crate::verdict::release::regression::{Kind, Regression};
use crate::verdict::schema::{Effect, SchemaChange};

const MOST_EXAMPLES_NAMED: usize = 5;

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

    /// Equal for equal findings.
    pub(super) fn key(&self) -> impl Ord + use<> {
        (
            self.kind,
            self.subject.clone(),
            self.attributes.clone(),
            self.summary.clone(),
        )
    }

    pub(super) fn grouped(all: impl Iterator<Item = Self>) -> Vec<Self> {
        let groups = all.sorted_by_cached_key(Self::key).chunk_by(Self::key);
        groups
            .into_iter()
            .filter_map(|(_, equal)| equal.reduce(Self::with))
            .collect()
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
