//! The verdict on a claim. Whatever may be tfsleuth's doing is owned up to.

use itertools::Itertools;
use std::collections::BTreeSet;

use super::answer::{Conclusion, Refusal, Verdict};
use super::attempt::{Attempt, Ending};
use super::claim::{Claim, shown_resources};
use super::control::unfounded;
use super::missing_info;
use super::missing_info::Missing;
use super::prepared::Prepared;
use crate::failure::signature::Resource;
use crate::failure::signature::Sighting;
use crate::failure::signature::Symptom;
use crate::failure::signature::describe_failure;
use crate::failure::signature::is_schema_mismatch;
use crate::model::Edge;
use crate::model::ProviderFacts;
use crate::model::{Bisection, errors};
use crate::model::{Step, Subject};
use crate::text::pattern;
use crate::verdict::attribution::{Cause, asks_for_more, attribute, is_refusal};

/// Failures of the reporter's own set-up. The sandbox has none of it, so no run could tell.
pub(crate) fn beyond_reach(claim: &Claim) -> Option<Refusal> {
    let set_up = pattern!(
        r"(?i)^error: (?:error )?(?:acquiring the state lock|releasing the state lock|locking state|installing provider|loading state|failed to (?:query available provider packages|install provider|download module|get existing workspaces)|backend |inconsistent dependency lock file|incompatible provider version|unsupported \w+ core version|required plugins are not installed|no valid credential sources)"
    );
    let all_are = !claim.signatures.is_empty()
        && (claim.signatures.iter()).all(|signature| {
            signature
                .describe()
                .is_some_and(|text| set_up.is_match(&text))
        });
    (claim.is_report && all_are).then(|| {
        Refusal::CannotRun("the error comes from the backend, the credentials or the installing of providers and modules, and the sandbox replaces all of those".to_owned())
    })
}

pub(crate) fn conclude(
    claim: &Claim,
    prepared: &Prepared,
    attempt: &Attempt,
    missing: Vec<Missing>,
) -> Conclusion {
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
        Ending::Passed => passed(claim, prepared, attempt, missing),
        Ending::Failed(index) => Conclusion {
            observed: Some(describe_failure(&attempt.observation.steps[*index])),
            ..failed(claim, prepared, attempt, *index, missing)
        },
    }
}

/// For a claim with no signature. Where the run could not have shown what it tells of, more words would not help.
pub(crate) fn out_of_sight(
    claim: &Claim,
    prepared: &Prepared,
    attempt: &Attempt,
    mut missing: Vec<Missing>,
) -> Option<Conclusion> {
    let suspect = &prepared.suspects[0];
    let why = match &attempt.ending {
        Ending::Untestable(why) => why.clone(),
        _ if claim.tells_its_outcome && prepared.lacks_the_suspects_release() => format!(
            "the run showed nothing that the report tells of, but the reported release of {suspect} is not the one that ran"
        ),
        _ => return None,
    };
    missing.retain(|it| !(claim.tells_its_outcome && it.is_the_symptom()));
    Some(Refusal::CannotRun(why).conclude(missing))
}

/// How the run differs from the reported one, so that its outcome cannot speak against the report.
fn unlike_the_claim(
    claim: &Claim,
    prepared: &Prepared,
    attempt: &Attempt,
) -> Option<(Refusal, String)> {
    let cannot = |why: String| Some((Refusal::CannotRun(why.clone()), why));
    let shown = shown_resources(&attempt.experiment.revisions);
    let has_culprit = claim
        .culprits()
        .any(|culprit| shown.iter().any(|it| it.same_type(culprit)));
    if let Some(subject) = prepared.stand_ins().last() {
        cannot(format!(
            "the reported release of {subject} is not the one that ran"
        ))
    } else if attempt.draft.has_other_provider() {
        cannot("the reported provider is not the one that ran".to_owned())
    } else if let Some(step) = &claim.other_step {
        cannot(format!(
            "the report's steps include {step}, which was not done"
        ))
    } else if claim.is_report && reads_an_absent_object(claim, &shown) {
        Some((
            Refusal::Needs(missing_info::configuration(
                "The configuration of the object that the data source reads",
            )),
            "the object that it reads is the reporter's own".to_owned(),
        ))
    } else if let Some(name) = guess_in_the_failing_line(claim, attempt) {
        Some((
            Refusal::Needs(missing_info::configuration(&format!(
                "The declaration of {name} and its value, without secrets"
            ))),
            format!("the line that fails reads {name}, which was guessed"),
        ))
    } else if let Some(block) = &claim.repeated_block {
        Some((
            Refusal::Needs(missing_info::configuration(
                "The configuration exactly as it ran",
            )),
            format!("it declares {block} twice, and only one ran"),
        ))
    } else if claim.has_unshown_values {
        Some((
            Refusal::Needs(missing_info::files()),
            "the file of values that its steps name is not shown".to_owned(),
        ))
    } else if attempt.draft.has_made_up_file() {
        Some((
            Refusal::Needs(missing_info::files()),
            "a file that it reads was made up".to_owned(),
        ))
    } else if attempt.draft.has_left_out() && !has_culprit {
        Some((
            Refusal::Needs(missing_info::module()),
            "a block that it may come from was left out".to_owned(),
        ))
    } else {
        None
    }
}

fn guess_in_the_failing_line(claim: &Claim, attempt: &Attempt) -> Option<String> {
    let lines = claim.signatures.iter().filter_map(|it| match &it.symptom {
        Symptom::Error(error) => error.code.as_deref(),
        _ => None,
    });
    let mut read = lines.flat_map(|it| pattern!(r"\b(?:var|local)\.[\w-]+").find_iter(it));
    let guessed = attempt.draft.made_up();
    read.find(|it| guessed.keys().any(|symbol| symbol.name == it.as_str()))
        .map(|it| it.as_str().to_owned())
}

/// Whether the release was guessed, so that the run cannot speak against the report. It is then asked for.
fn ask_for_the_release(claim: &Claim, prepared: &Prepared, missing: &mut Vec<Missing>) -> bool {
    let is_asked = missing.iter().any(Missing::is_the_version);
    // A failure that names no resource may be any provider's.
    let is_a_suspect = |it: &Subject| {
        *it == prepared.suspects[0]
            || (matches!(it, Subject::Provider(_)) && claim.culprits().next().is_none())
    };
    let is_guessed = claim.is_report && prepared.unnamed.iter().any(is_a_suspect);
    missing.extend((is_guessed && !is_asked).then(|| missing_info::versions(claim.engine)));
    is_asked || is_guessed
}

fn passed(
    claim: &Claim,
    prepared: &Prepared,
    attempt: &Attempt,
    mut missing: Vec<Missing>,
) -> Conclusion {
    let used_an_api = attempt.used_an_api() && claim.is_report;
    let wanted_log = (used_an_api && claim.exchanges.is_empty())
        .then(|| missing_info::debug_log(attempt.experiment.toolchain.engine));
    if let Some((refusal, why)) = unlike_the_claim(claim, prepared, attempt) {
        let reason = format!("The failure did not appear, but {why}.");
        // The right release or step alone might change nothing.
        let api =
            used_an_api.then_some("It may also need the real API, for which a stand-in answered.");
        missing.extend(wanted_log);
        return refusal
            .conclude(missing)
            .because([reason.as_str()].into_iter().chain(api).join(" "));
    }
    let lacks_version = ask_for_the_release(claim, prepared, &mut missing);
    missing.extend(wanted_log);
    if attempt.draft.has_guesses() || attempt.ran_a_redaction() {
        missing.push(missing_info::configuration(
            "The values that had to be guessed, since the failure may depend on one",
        ));
    }
    if lacks_version {
        Conclusion::of(Verdict::NeedsInfo, missing).because("The failure did not appear on the releases that were tried, and the report names no exact one.")
    } else if used_an_api {
        Conclusion::of(Verdict::NotReproduced, missing).because("The run was against a stand-in for the API. It has no permissions or quotas and checks less than the real one, so this does not show that the report is wrong.")
    } else {
        Conclusion::of(Verdict::NotReproduced, missing)
    }
}

fn failed(
    claim: &Claim,
    prepared: &Prepared,
    attempt: &Attempt,
    index: usize,
    mut missing: Vec<Missing>,
) -> Conclusion {
    let step = &attempt.observation.steps[index];
    let causes = attempt.with_provenance(index, Vec::new(), claim.is_report, |provenance, kind| {
        errors(step)
            .map(|it| attribute(it, kind, step, provenance))
            .collect_vec()
    });
    let was_refused =
        step.record.calls.iter().any(|call| call.status >= 400) && errors(step).any(is_refusal);
    let is_guess = |it: &Cause| matches!(it, Cause::Guess(_));
    let is_incomplete = claim.is_report && errors(step).any(asks_for_more);
    if !attempt.draft.parses() || is_incomplete || causes.iter().any(is_guess) {
        Refusal::Needs(missing_info::configuration(
            "The whole configuration, with the values that it uses, without secrets",
        ))
        .conclude(missing)
        .because(
            "The configuration could not be completed far enough to reach the reported failure.",
        )
    } else if let Some(cause) = causes.iter().find(|it| **it != Cause::Own) {
        let own = unfounded("The run stopped in another way", cause, missing.clone());
        // More from the reporter would still not run on their release.
        if prepared.lacks_the_suspects_release() {
            Conclusion::of(Verdict::CannotRun, missing).because(own.reason.unwrap_or_default())
        } else {
            own
        }
    } else if let Some(Step::Command(command)) = attempt
        .experiment
        .scenario()
        .steps
        .get(index)
        .filter(|_| claim.is_report)
    {
        Refusal::CannotRun(format!("the step `{command}` stopped in another way, perhaps for want of a state or an object that the reporter had")).conclude(missing)
    } else if was_refused {
        Refusal::CannotRun(
            "the stand-in for the API stopped the run in another way, which the real one may not"
                .to_owned(),
        )
        .conclude(missing)
    } else if let Some((refusal, why)) = unlike_the_claim(claim, prepared, attempt) {
        refusal
            .conclude(missing)
            .because(format!("The run stopped in another way, but {why}."))
    } else if ask_for_the_release(claim, prepared, &mut missing) {
        Conclusion::of(Verdict::NeedsInfo, missing).because(
            "The run stopped in another way, but the report does not say which release failed.",
        )
    } else {
        Conclusion::of(Verdict::DifferentFailure, missing)
    }
}

/// What the search says of the failure's cause, beyond its releases.
pub(crate) fn whose_doing(
    attempt: &Attempt,
    sighting: &Sighting,
    found: &Bisection,
) -> Option<String> {
    let named = pattern!(
        r#"(?:argument named|Blocks of type|support (?:resource type|data source)) "([\w-]+)""#
    );
    let mismatch = sighting
        .diagnostic
        .as_ref()
        .filter(|it| is_schema_mismatch(it));
    let unknown = mismatch.and_then(|it| Some(named.captures(&it.detail)?[1].to_owned()));
    if let Some(name) = unknown {
        let by = |edge: &Edge| if edge.is_range { "by" } else { "in" };
        let added = found
            .fix
            .as_ref()
            .map(|it| format!("`{name}` was added {} {}.", by(it), it.good));
        return added.or(found
            .cause
            .as_ref()
            .map(|it| format!("`{name}` was removed {} {}.", by(it), it.bad)));
    }
    let oldest = found.tested().next().filter(|it| **it != found.reported)?;
    let is_the_apis = found.cause.is_none()
        && found.stopped.is_none()
        && !attempt.experiment.conditions.replay.is_empty();
    is_the_apis.then(|| format!("This is the API's behaviour, not a provider regression: with the logged response no release tried back to {oldest} passes, and without it the run passes."))
}

/// Whether the failure may be in a look-up, with nothing in the report to build what it finds.
fn reads_an_absent_object(claim: &Claim, shown: &BTreeSet<Resource>) -> bool {
    let facts = |it: &Resource| ProviderFacts::of(&it.type_name);
    let look_ups = shown.iter().filter(|it| {
        it.is_data
            && facts(it).is_look_up(&it.type_name)
            && !facts(it).account_neutral.contains(&it.type_name.as_str())
    });
    let mut suspects = look_ups.filter(|it| {
        claim
            .signatures
            .iter()
            .any(|signature| signature.covers(Some(it)))
    });
    suspects.any(|it| {
        !shown
            .iter()
            .any(|built| !built.is_data && built.type_name == it.type_name)
    })
}
