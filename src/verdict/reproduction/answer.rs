//! What a triage answers, with a result or in place of one.

use super::missing_info::Missing;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verdict {
    Reproduced,
    Simulated,
    NotReproduced,
    DifferentFailure,
    NeedsInfo,
    CannotRun,
}

#[derive(Debug)]
pub(crate) struct Conclusion {
    pub(crate) verdict: Verdict,
    pub(crate) reason: Option<String>,
    pub(crate) observed: Option<String>,
    pub(crate) missing: Vec<Missing>,
}

/// An answer given in place of a result.
pub(crate) enum Refusal {
    /// Why, as a clause.
    CannotRun(String),
    Needs(Missing),
}

impl From<String> for Refusal {
    fn from(why: String) -> Self {
        Self::CannotRun(why)
    }
}

impl Conclusion {
    pub(super) fn of(verdict: Verdict, missing: Vec<Missing>) -> Self {
        Self {
            verdict,
            reason: None,
            observed: None,
            missing,
        }
    }

    pub(super) fn because(self, reason: impl Into<String>) -> Self {
        Self {
            reason: Some(reason.into()),
            ..self
        }
    }
}

impl Refusal {
    /// `missing` is what the report is known to lack already.
    pub(crate) fn conclude(self, mut missing: Vec<Missing>) -> Conclusion {
        match self {
            Self::CannotRun(why) => Conclusion::of(Verdict::CannotRun, missing)
                .because(format!("The reason: {}.", why.trim_end_matches('.'))),
            Self::Needs(more) => {
                missing.push(more);
                Conclusion::of(Verdict::NeedsInfo, missing)
            }
        }
    }
}
