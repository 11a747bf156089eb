//! Whether a failure that looks like the reported one appeared for the reporter's reason.

use super::answer::{Conclusion, Refusal};
use super::attempt::{Attempt, Reproduction};
use super::claim::Claim;
use super::missing_info;
use super::prepared::Prepared;
use crate::failure::signature::Symptom;
use crate::failure::signature::{describe, is_schema_mismatch, wording_of};
use crate::hcl::modules::modules;
use crate::model::{Api, Diagnostic, Fault, ProviderFacts, name_of};
use crate::verdict::attribution::{
    Cause, Guess, SandboxGap, attribute, concerns_a_guess, names_an_absent_object,
};
use crate::verdict::reproduction::experiment::Experiment;

/// What must be seen before the failure counts. A release that passes is always enough, but for `Impossible`.
#[derive(Debug)]
pub(crate) enum Control {
    None,
    /// The failure comes back under other guesses.
    OtherGuesses(Cause),
    PassingRelease(Cause),
    /// It comes of the sandbox, on whatever release.
    Impossible(Cause),
}

pub(crate) fn needed(
    claim: &Claim,
    prepared: &Prepared,
    attempt: &Attempt,
    found: &Reproduction,
) -> Control {
    // These have had their control: the same run without the replayed or injected response.
    if attempt.experiment.is_overlaid()
        || attempt.experiment.conditions.fault == Some(Fault::NoServer)
    {
        return Control::None;
    }
    let is_simulated = attempt.experiment.conditions.simulation.is_some();
    let Some(error) = &found.sighting.diagnostic else {
        let is_emulated = found
            .sighting
            .resource
            .as_ref()
            .is_some_and(|it| ProviderFacts::of(&it.type_name).api == Api::Cloud);
        return match attempt.draft.made_up().into_keys().next() {
            // With no trace to compare, the crash may be one that a stand-in's answer or a guess caused.
            _ if claim.is_report
                && matches!(found.reported.symptom, Symptom::Text(_))
                && (attempt.used_an_api() || is_simulated) =>
            {
                Control::PassingRelease(Cause::Gap(SandboxGap::ReadBack))
            }
            Some(guess)
                if claim.is_report && matches!(found.reported.symptom, Symptom::Text(_)) =>
            {
                Control::OtherGuesses(Cause::Guess(Guess::Value(guess.name)))
            }
            _ if found.sighting.panic.is_some() => Control::None,
            _ if is_simulated
                || (claim.is_report && matches!(found.reported.symptom, Symptom::Ignored)) =>
            {
                Control::PassingRelease(Cause::Gap(SandboxGap::ReadBack))
            }
            _ if is_emulated && attempt.used_an_api() => {
                Control::PassingRelease(Cause::Gap(SandboxGap::ReadBack))
            }
            Some(guess) => Control::OtherGuesses(Cause::Guess(Guess::Value(guess.name))),
            None => Control::None,
        };
    };
    attempt.with_provenance(
        attempt.last_step(),
        prepared.stand_ins(),
        claim.is_report,
        |provenance, kind| {
            let cause = attribute(error, kind, &found.result, provenance);
            match &cause {
                Cause::Own if is_simulated && attempt.last_step() > 0 => {
                    Control::PassingRelease(Cause::Gap(SandboxGap::ReadBack))
                }
                // Another release may have changed just the words that the report lacks.
                Cause::Own | Cause::Guess(Guess::Release(_))
                    if prepared.lacks_the_suspects_release() && lacks_the_end(found, error) =>
                {
                    Control::PassingRelease(Cause::Guess(Guess::Release(
                        prepared.suspects[0].clone(),
                    )))
                }
                Cause::Own => Control::None,
                Cause::Guess(Guess::Release(_)) if !is_schema_mismatch(error) => Control::None,
                Cause::Guess(Guess::Release(_)) => Control::PassingRelease(cause),
                Cause::Guess(_) if concerns_a_guess(error, provenance) => {
                    Control::PassingRelease(cause)
                }
                Cause::Guess(_) => Control::OtherGuesses(cause),
                Cause::Gap(SandboxGap::ReadBack | SandboxGap::Object)
                    if !attempt.experiment.has_setup
                        && names_an_absent_object(error, &found.result, provenance) =>
                {
                    Control::Impossible(Cause::Gap(SandboxGap::Object))
                }
                Cause::Gap(
                    SandboxGap::Answer
                    | SandboxGap::SomeAnswer
                    | SandboxGap::Network
                    | SandboxGap::Program
                    | SandboxGap::Permission
                    | SandboxGap::Bystander(_),
                ) => Control::Impossible(cause),
                Cause::Gap(
                    SandboxGap::Provider(_)
                    | SandboxGap::ReadBack
                    | SandboxGap::LookUp
                    | SandboxGap::Object
                    | SandboxGap::File,
                ) => Control::PassingRelease(cause),
            }
        },
    )
}

fn lacks_the_end(found: &Reproduction, seen: &Diagnostic) -> bool {
    matches!(&found.reported.symptom, Symptom::Error(it) if wording_of(it).lacks_the_end_of(&wording_of(seen)))
}

/// Whether the report has only the start of an error that a service or a command gave. Their errors all start alike.
pub(crate) fn is_only_an_opening(claim: &Claim, attempt: &Attempt, found: &Reproduction) -> bool {
    let (Symptom::Error(reported), Some(seen)) =
        (&found.reported.symptom, &found.sighting.diagnostic)
    else {
        return false;
    };
    claim.is_report
        && !attempt.experiment.is_overlaid()
        && (found.result.record.calls.iter().any(|it| it.status >= 400)
            || seen.summary.contains("provisioner"))
        && wording_of(reported).only_opens(&wording_of(seen))
}

pub(crate) fn with_too_little_pasted(
    found: &Reproduction,
    missing: Vec<missing_info::Missing>,
) -> Conclusion {
    let why = "The run's error starts as the reported one does, but so do others, and the report lacks the cause.";
    Conclusion {
        observed: Some(found.sighting.text.clone()),
        ..Refusal::Needs(missing_info::whole_error())
            .conclude(missing)
            .because(why)
    }
}

/// The verdict where the control is lacking. `what` says how the run failed.
pub(crate) fn unfounded(
    what: &str,
    cause: &Cause,
    missing: Vec<missing_info::Missing>,
) -> Conclusion {
    let reason = format!(
        "{what}, but that shows nothing: {}.",
        cause.excuse().unwrap_or_default()
    );
    let refusal = match cause {
        Cause::Guess(Guess::Value(_) | Guess::Redaction) => {
            Refusal::Needs(missing_info::configuration(
                "The values that the failing block uses; for a secret, a throw-away value that fails the same way",
            ))
        }
        Cause::Gap(SandboxGap::File) => Refusal::Needs(missing_info::files()),
        Cause::Gap(SandboxGap::Object | SandboxGap::LookUp) => {
            Refusal::Needs(missing_info::configuration(
                "The configuration of the objects that the failing block names",
            ))
        }
        Cause::Own | Cause::Guess(Guess::Release(_)) | Cause::Gap(_) => {
            Refusal::CannotRun(String::new())
        }
    };
    refusal.conclude(missing).because(reason)
}

/// Whether the file that an error names is one that the configuration itself is to write.
pub(crate) fn is_written_by_a_resource(error: &Diagnostic, experiment: &Experiment) -> bool {
    let text = describe(error);
    let mut modules = experiment.revisions.iter().flat_map(modules);
    modules.any(|module| {
        module.objects().any(|(file, block)| {
            let target = block.get(
                if block.label(0).starts_with("local_") && block.name == "resource" {
                    "filename"
                } else {
                    "output_path"
                },
            );
            target.is_some_and(|it| text.contains(name_of(file.bare(it)).trim_matches('"')))
        })
    })
}
