//! The verdict when the failure did not appear. Whatever may be tfsleuth's doing is owned up to.

use super::claim::Claim;
use super::pursuit::{Attempt, Ending};
use super::{Refusal, requests};
use crate::config::repair::Complaint;
use crate::failure::signature::{describe_failure, errors};
use crate::pattern::pattern;
use crate::report::{Triage, TriageVerdict};

/// Failures of the reporter's own set-up. The sandbox has none of it, so no run could tell.
pub(super) fn beyond_reach(claim: &Claim) -> Option<Refusal> {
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

pub(super) fn conclude(claim: &Claim, attempt: &Attempt, triage: &mut Triage) {
    let steps = &attempt.observation.steps;
    match &attempt.ending {
        Ending::Reproduced(_) => {}
        Ending::Untestable(why) => Refusal::CannotRun(why.clone()).record(triage),
        Ending::Passed => passed(claim, attempt, triage),
        Ending::Failed(index) => {
            let step = &steps[*index];
            let complaint = Complaint {
                revision: attempt.experiment.revision_at(*index),
                errors: errors(step).collect(),
            };
            triage.observed = Some(describe_failure(step));
            let was_refused = step.record.calls.iter().any(|call| call.status >= 400)
                && from_an_api(&describe_failure(step));
            let found_nothing = pattern!(
                r"(?i)no matching|returned no results|no \w+(?: \w+)* found|empty result|couldn't find resource"
            );
            if !attempt.draft.parses() || attempt.draft.is_to_blame(&complaint) {
                Refusal::Needs(requests::configuration(
                    "The whole configuration, with the values that it uses, without secrets",
                ))
                .record(triage);
                triage.reason = Some("The configuration could not be completed far enough to reach the reported failure.".to_owned());
            } else if was_refused
                || (!step.record.calls.is_empty()
                    && found_nothing.is_match(&describe_failure(step)))
            {
                Refusal::CannotRun("the stand-in for the API stopped the run in another way, which the real one may not".to_owned()).record(triage);
            } else {
                triage.verdict = TriageVerdict::DifferentFailure;
            }
        }
    }
}

fn passed(claim: &Claim, attempt: &Attempt, triage: &mut Triage) {
    let used_an_api = attempt
        .observation
        .steps
        .iter()
        .any(|step| !step.record.calls.is_empty());
    let lacks_version = triage
        .missing
        .iter()
        .any(|missing| missing.id == "provider-version");
    triage.verdict = TriageVerdict::NotReproduced;
    if lacks_version {
        triage.verdict = TriageVerdict::NeedsInfo;
        triage.reason = Some("The failure did not appear on the releases that were tried, and the report names none.".to_owned());
    } else if used_an_api && claim.is_report {
        triage.reason = Some("The run was against a stand-in for the API. It has no permissions or quotas and checks less than the real one, so this does not show that the report is wrong.".to_owned());
    }
    if used_an_api && claim.is_report && claim.exchanges.is_empty() {
        triage
            .missing
            .push(requests::debug_log(attempt.experiment.toolchain.engine));
    }
    if attempt.draft.has_guesses() {
        triage.missing.push(requests::configuration(
            "The values that had to be guessed, since the failure may depend on one",
        ));
    }
}

fn from_an_api(text: &str) -> bool {
    pattern!(
        r"(?i)status ?code|googleapi|api error|response code|operation error|not ?found|\bCode: \d"
    )
    .is_match(text)
}
