//! The verdict on a claim. Whatever may be tfsleuth's doing is owned up to.

use super::attempt::{Attempt, Ending};
use super::claim::Claim;
use super::missing_info;
use super::missing_info::Missing;
use crate::failure::signature::describe_failure;
use crate::model::{Bisection, errors};
use crate::rewrite::repair::Complaint;
use crate::text::pattern;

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
    fn of(verdict: Verdict, missing: Vec<Missing>) -> Self {
        Self {
            verdict,
            reason: None,
            observed: None,
            missing,
        }
    }

    fn because(self, reason: impl Into<String>) -> Self {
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

/// Failures of the reporter's own set-up. The sandbox has none of it, so no run could tell.
pub(crate) fn beyond_reach(claim: &Claim) -> Option<Refusal> {
    let set_up = pattern!(
        r"(?i)^error: (?:error )?(?:acquiring the state lock|releasing the state lock|locking state|loading state|failed to (?:query available provider packages|install provider|download module|get existing workspaces)|backend |inconsistent dependency lock file|incompatible provider version|unsupported \w+ core version|required plugins are not installed|no valid credential sources)"
    );
    let all_are = (claim.signatures.iter()).all(|signature| {
        signature
            .describe()
            .is_some_and(|text| set_up.is_match(&text))
    });
    (claim.is_report && all_are).then(|| {
        Refusal::CannotRun("the error comes from the backend, the credentials or the installing of providers and modules, and the sandbox replaces all of those".to_owned())
    })
}

pub(crate) fn conclude(claim: &Claim, attempt: &Attempt, missing: Vec<Missing>) -> Conclusion {
    match &attempt.ending {
        Ending::Reproduced(found) => {
            let log = missing_info::debug_log(attempt.experiment.toolchain.engine);
            let conclusion = if found.is_guess {
                Conclusion::of(Verdict::Simulated, vec![log])
            } else {
                Conclusion::of(Verdict::Reproduced, Vec::new())
            };
            Conclusion {
                observed: Some(found.sighting.text.clone()),
                ..conclusion
            }
        }
        Ending::Untestable(why) => Refusal::CannotRun(why.clone()).conclude(missing),
        Ending::Passed => passed(claim, attempt, missing),
        Ending::Failed(index) => Conclusion {
            observed: Some(describe_failure(&attempt.observation.steps[*index])),
            ..failed(attempt, *index, missing)
        },
    }
}

fn passed(claim: &Claim, attempt: &Attempt, mut missing: Vec<Missing>) -> Conclusion {
    let used_an_api = attempt.used_an_api() && claim.is_report;
    let lacks_version = missing
        .iter()
        .any(|it| it.id == missing_info::PROVIDER_VERSION);
    if used_an_api && claim.exchanges.is_empty() {
        missing.push(missing_info::debug_log(attempt.experiment.toolchain.engine));
    }
    if attempt.draft.has_guesses() {
        missing.push(missing_info::configuration(
            "The values that had to be guessed, since the failure may depend on one",
        ));
    }
    if lacks_version {
        Conclusion::of(Verdict::NeedsInfo, missing).because("The failure did not appear on the releases that were tried, and the report names none.")
    } else if used_an_api {
        Conclusion::of(Verdict::NotReproduced, missing).because("The run was against a stand-in for the API. It has no permissions or quotas and checks less than the real one, so this does not show that the report is wrong.")
    } else {
        Conclusion::of(Verdict::NotReproduced, missing)
    }
}

fn failed(attempt: &Attempt, index: usize, missing: Vec<Missing>) -> Conclusion {
    let step = &attempt.observation.steps[index];
    let complaint = Complaint {
        revision: attempt.experiment.revision_at(index),
        errors: errors(step).collect(),
    };

    let was_refused = step.record.calls.iter().any(|call| call.status >= 400)
        && from_an_api(&describe_failure(step));
    let found_nothing = pattern!(
        r"(?i)no matching|returned no results|no \w+(?: \w+)* found|empty result|couldn't find resource"
    );
    if !attempt.draft.parses() || attempt.draft.is_to_blame(&complaint) {
        Refusal::Needs(missing_info::configuration(
            "The whole configuration, with the values that it uses, without secrets",
        ))
        .conclude(missing)
        .because(
            "The configuration could not be completed far enough to reach the reported failure.",
        )
    } else if was_refused
        || (!step.record.calls.is_empty() && found_nothing.is_match(&describe_failure(step)))
    {
        Refusal::CannotRun(
            "the stand-in for the API stopped the run in another way, which the real one may not"
                .to_owned(),
        )
        .conclude(missing)
    } else {
        Conclusion::of(Verdict::DifferentFailure, missing)
    }
}

fn from_an_api(text: &str) -> bool {
    pattern!(
        r"(?i)status ?code|googleapi|api error|response code|operation error|not ?found|\bCode: \d"
    )
    .is_match(text)
}

/// What it means that no older release passes.
pub(crate) fn whose_doing(attempt: &Attempt, is_silent: bool, found: &Bisection) -> Option<String> {
    let oldest = found.tested().next()?;
    if found.cause.is_some() || found.stopped.is_some() {
        None
    } else if !attempt.experiment.conditions.replay.is_empty() && *oldest != found.reported {
        Some(format!(
            "This is the API's behaviour, not a provider regression: with the logged response no release tried back to {oldest} passes, and without it the run passes."
        ))
    } else {
        (is_silent && attempt.used_an_api() && found.fix.is_none()).then(|| {
            "No release passes, so the stand-in for the API may be what causes this here."
                .to_owned()
        })
    }
}
