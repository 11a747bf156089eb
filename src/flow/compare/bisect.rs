//! Finds the release that a break came with.

use std::fmt;

use anyhow::Result;

use super::findings::steady;
use super::{Comparison, Pair, run};
use crate::flow::Context;
use crate::flow::explain::explain;
use crate::flow::hunt::{Hunt, Judgement, hunt};
use crate::release::{Subject, Version};
use crate::report::{Bisection, Depth, Outcome};

/// One way in which the second side is broken.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::flow) enum Symptom {
    Error {
        summary: String,
        place: Option<(String, u32)>,
    },
    Destroys {
        verb: &'static str,
        address: String,
    },
}

impl fmt::Display for Symptom {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Error { summary, .. } => formatter.write_str(summary),
            Self::Destroys { verb, address } => write!(formatter, "{address} is {verb}d"),
        }
    }
}

impl Symptom {
    /// Releases reword their errors, so one on the same line is the same.
    pub(in crate::flow) fn resembles(&self, other: &Self) -> bool {
        match (self, other) {
            (
                Self::Error { summary, place },
                Self::Error {
                    summary: wording,
                    place: at,
                },
            ) => steady(summary) == steady(wording) || (place.is_some() && place == at),
            _ => self == other,
        }
    }
}

impl Comparison {
    /// New errors, and the replacements and deletions that rest on no placeholder.
    pub(in crate::flow) fn breaks(&self) -> Vec<Symptom> {
        let errors = self
            .findings
            .iter()
            .filter(|it| it.is_new_error())
            .map(|error| Symptom::Error {
                summary: error.summary.clone(),
                place: error.file.clone().zip(error.line),
            });
        let destroyed = self
            .changes
            .iter()
            .filter(|it| it.destroys() && !it.unverified);
        let destroyed = destroyed.map(|change| Symptom::Destroys {
            verb: change.action.verb(),
            address: change.address.clone(),
        });
        errors.chain(destroyed).collect()
    }

    /// Only a break that is not among `tolerated` keeps a release from passing.
    fn judge(&self, sought: &[Symptom], tolerated: &[Symptom], depth: Depth) -> Judgement {
        let among = |all: &[Symptom], one: &Symptom| all.iter().any(|it| it.resembles(one));
        let mut breaks = self.breaks();
        breaks.retain(|it| !among(tolerated, it));
        let (outcome, note) = match (breaks.first(), &self.doubt) {
            _ if breaks.iter().any(|it| among(sought, it)) => (Outcome::Fails, None),
            (Some(other), _) => (Outcome::Differs, Some(other.to_string())),
            (None, Some(doubt))
                if self.depth < depth || !self.baseline_works || self.coverage.exercised == 0 =>
            {
                (Outcome::Skipped, Some(doubt.clone()))
            }
            (None, _) => (Outcome::Passes, None),
        };
        Judgement { outcome, note }
    }
}

impl Pair {
    pub(in crate::flow) fn release(&self, subject: &Subject) -> Option<&Version> {
        match subject {
            Subject::Engine(_) => Some(&self.second.toolchain.engine_version),
            Subject::Provider(provider) => self.second.toolchain.providers.get(provider),
        }
    }

    /// With this release on the second side.
    pub(in crate::flow) fn with(&self, subject: &Subject, version: &Version) -> Self {
        let mut pair = self.clone();
        match subject {
            Subject::Engine(_) => pair.second.toolchain.engine_version = version.clone(),
            Subject::Provider(provider) => pair.second = self.second.with(provider, version),
        }
        pair
    }
}

/// The releases from `oldest` to `newest`, with no prerelease between them.
pub(in crate::flow) async fn releases_between(
    context: &Context,
    pair: &Pair,
    subject: &Subject,
    oldest: &Version,
    newest: &Version,
) -> Result<Vec<Version>> {
    let listed = context
        .versions(pair.second.toolchain.engine, subject)
        .await?;
    let mut versions = listed.unwrap_or_default();
    versions.retain(|it| {
        it == oldest || it == newest || (oldest < it && it < newest && !it.is_prerelease())
    });
    Ok(versions)
}

/// Searches `versions` on the second side, whose own release gave `broken`.
/// `tolerated` are the breaks that `good` has too.
pub(in crate::flow) async fn bisect(
    context: &Context,
    pair: &Pair,
    subject: &Subject,
    versions: Vec<Version>,
    good: &Version,
    broken: &Comparison,
    tolerated: &[Symptom],
) -> Result<Bisection> {
    let search = Hunt {
        engine: pair.second.toolchain.engine,
        subject: subject.clone(),
        versions,
        bad: pair.release(subject).unwrap_or(good).clone(),
        good: Some(good.clone()),
    };
    let sought = broken.breaks();
    let judge = async |version: Version, attempt| {
        let comparison = run::run(context, &pair.with(subject, &version), attempt).await?;
        Ok(comparison.judge(&sought, tolerated, pair.depth))
    };
    let mut bisection = hunt(context, &search, judge).await?;
    let parsed = |text: &Option<String>| text.as_ref()?.parse::<Version>().ok();
    if let (Subject::Provider(provider), Some(last_good), Some(first_bad)) = (
        subject,
        parsed(&bisection.last_good),
        parsed(&bisection.first_bad),
    ) {
        let types = pair.second.requirements.types_of(provider);
        bisection.explanation = explain(
            context,
            &pair.second.toolchain,
            provider,
            &last_good,
            &first_bad,
            &types,
        )
        .await;
    }
    Ok(bisection)
}
