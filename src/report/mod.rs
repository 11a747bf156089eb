//! The published JSON, in types of its own, and one renderer a format.

mod bisection;
mod canary;
mod check;
mod convert;
pub(crate) mod document;
mod doubt;
mod gate;
pub(crate) mod json;
mod link;
mod markdown;
mod objection;
mod release;
mod release_finding;
pub(crate) mod render;
mod screen;
mod shard;
mod terminal;
#[cfg(test)]
mod tests;
mod triage;
mod verification;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use self::bisection::*;
pub(crate) use self::canary::*;
pub(crate) use self::check::*;
use self::document::Document;
pub(crate) use self::doubt::Doubt;
pub(crate) use self::gate::Rules;
pub(crate) use self::link::{Link, OutputChange, Transfer};
pub(crate) use self::objection::{Acceptance, Gate, Objection};
pub(crate) use self::release::*;
pub(crate) use self::release_finding::*;
pub(crate) use self::shard::Shard;
pub(crate) use self::triage::*;
pub(crate) use self::verification::*;

/// Written with `schema: 1` beside `command`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "command", rename_all = "lowercase")]
pub(crate) enum Report {
    Triage(Triage),
    Bisect(Triage),
    Check(Check),
    Canary(Canary),
    Verify(Verification),
    #[serde(rename = "release-check")]
    ReleaseCheck(ReleaseCheck),
}

/// Every renderer redacts first.
impl Report {
    /// Drops sections by priority until it fits in `budget` bytes.
    pub(crate) fn to_markdown(&self, budget: usize) -> String {
        self.document().to_markdown(budget)
    }

    pub(crate) fn document(&self) -> Document {
        match self {
            Self::Triage(triage) | Self::Bisect(triage) => triage.document(),
            Self::Check(check) => check.document(),
            Self::Canary(canary) => canary.document(),
            Self::Verify(verification) => verification.document(),
            Self::ReleaseCheck(check) => check.document(),
        }
    }

    /// Only a check has findings at a file and line.
    pub(crate) fn to_sarif(&self) -> Option<String> {
        match self {
            Self::Check(check) => Some(json::print(check.sarif())),
            _ => None,
        }
    }

    /// Whether a check failed, a release breaks something, or a build still fails.
    pub(crate) fn failed(&self) -> bool {
        match self {
            Self::Triage(_) | Self::Bisect(_) => false,
            Self::Check(check) => check.failed(),
            Self::Canary(canary) => canary.failed(),
            Self::Verify(it) => it.verdict == VerifyVerdict::StillFails,
            Self::ReleaseCheck(it) => it.verdict == CanaryVerdict::Breaks,
        }
    }

    /// Why the run did not reach every root.
    pub(crate) fn unfinished(&self) -> Option<String> {
        match self {
            Self::Triage(_) | Self::Bisect(_) | Self::Verify(_) => None,
            Self::Check(check) => check.unfinished(),
            Self::Canary(canary) => canary.unfinished(),
            Self::ReleaseCheck(check) => check.unfinished(),
        }
    }
}
