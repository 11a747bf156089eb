//! Whether an error is the configuration's own, rests on a guess, or comes of a gap in the sandbox.

mod patterns;
mod provenance;
#[cfg(test)]
mod tests;

use itertools::Itertools;

use self::patterns::{ErrorPattern, text_of};
pub(crate) use self::provenance::{Part, Provenance, is_label};
use crate::failure::signature::{MADE_UP, is_schema_mismatch};
use crate::hcl::graph::{Symbol, Symbols};
use crate::model::{
    Api, Call, Diagnostic, ProviderId, StepKind, StepResult, Subject, errors, name_of,
};
use crate::text::pattern;
use crate::wire::gap::is_gap_message;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Own,
    Guess(Guess),
    Gap(SandboxGap),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Guess {
    /// The address of a placeholder, or of a look-up that only a stand-in answered.
    Value(String),
    Redaction,
    Release(Subject),
}

/// What the sandbox lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum SandboxGap {
    Provider(ProviderId),
    /// The gateway marked this very error as its own.
    Answer,
    /// A call went unanswered in the same step, and it may have been this resource's.
    SomeAnswer,
    Network,
    ReadBack,
    LookUp,
    Object,
    File,
    Program,
    Permission,
    /// No edit reaches the block, and the real base works. So this error comes of running it here.
    Bystander(String),
}

impl Cause {
    /// As a clause. `None` for the configuration's own.
    pub(crate) fn excuse(&self) -> Option<String> {
        Some(match self {
            Self::Own => return None,
            Self::Guess(Guess::Value(address)) => {
                format!("it rests on `{address}`, whose real value is not known here")
            }
            Self::Guess(Guess::Redaction) => "it rests on a value that was redacted".to_owned(),
            Self::Guess(Guess::Release(subject)) => format!(
                "it fails on the release of {subject} that ran in place of the one asked for"
            ),
            Self::Gap(lack) => lack.reason(),
        })
    }
}

impl SandboxGap {
    pub(crate) fn reason(&self) -> String {
        match self {
            Self::Provider(provider) => {
                return format!("{provider} cannot be configured without its real service");
            }
            Self::Bystander(error) => return format!("it fails here on the base too: {error}"),
            Self::Answer | Self::SomeAnswer => "the environment cannot answer a call that it makes",
            Self::Network => "it needs a host or credentials that the sandbox does not have",
            Self::ReadBack => "the stand-in for the API does not answer as the real one would",
            Self::LookUp => "its look-up needs the real account",
            Self::Object => "it needs an object that only the real account may have",
            Self::File => "it reads a file that is not here",
            Self::Program => "it runs a program that is not here",
            Self::Permission => "it writes where the sandbox does not allow",
        }
        .to_owned()
    }
}

/// `error` is one of `step`, whose record holds the gateway's side of it.
pub(crate) fn attribute(
    error: &Diagnostic,
    kind: StepKind,
    step: &StepResult,
    provenance: &Provenance,
) -> Cause {
    let lack = match kind {
        StepKind::Validate => lack_in_validation(error, provenance),
        StepKind::Plan | StepKind::Apply | StepKind::Destroy => lack(error, step, provenance),
    };
    let value = || guessed_value(error, kind, step, provenance);
    let guess = || value().or_else(|| substitute(error, provenance).map(Guess::Release));
    lack.map(Cause::Gap)
        .or_else(|| guess().map(Cause::Guess))
        .unwrap_or(Cause::Own)
}

/// The engine gives an address to what a provider says, and none to a mistake in an expression.
pub(crate) fn is_from_provider(error: &Diagnostic) -> bool {
    error.address.is_some() || error.file.is_none()
}

/// No service is asked, but providers and backends take settings from the real pipeline too.
fn lack_in_validation(error: &Diagnostic, provenance: &Provenance) -> Option<SandboxGap> {
    let text = text_of(error);
    if ErrorPattern::Unset.is_in(&text) {
        if let Some(provider) = provenance.unconfigured(error) {
            return Some(SandboxGap::Provider(provider));
        }
        if error
            .address
            .as_ref()
            .is_some_and(|it| it.contains("data.terraform_remote_state."))
        {
            return Some(SandboxGap::LookUp);
        }
    }
    lacks_file(&text, provenance).then_some(SandboxGap::File)
}

fn lack(error: &Diagnostic, step: &StepResult, provenance: &Provenance) -> Option<SandboxGap> {
    let text = text_of(error);
    if let Some(provider) = provenance.unconfigured(error) {
        return Some(SandboxGap::Provider(provider));
    }
    if is_gap_message(&text) {
        return Some(SandboxGap::Answer);
    }
    let of_machine = [
        (ErrorPattern::Network, SandboxGap::Network),
        (ErrorPattern::Credentials, SandboxGap::Network),
        (ErrorPattern::MissingProgram, SandboxGap::Program),
        (ErrorPattern::ReadOnly, SandboxGap::Permission),
    ];
    if let Some((_, lack)) = of_machine
        .into_iter()
        .find(|(pattern, _)| is_from_provider(error) && pattern.is_in(&text))
    {
        return Some(lack);
    }
    if lacks_file(&text, provenance) {
        return Some(SandboxGap::File);
    }
    let owner = provenance.owner(error);
    let is_answered = is_from_provider(error) || error.summary.contains("postcondition");
    // A plan validates first, so an argument may be refused before anything is asked.
    let is_unasked =
        step.simulated.is_none() && step.record.calls.is_empty() && step.record.gaps.is_empty();
    if is_answered
        && !is_about_form(error)
        && !(is_unasked && error.address.is_some() && provenance.argument(error).is_some())
        && owner
            .as_ref()
            .is_some_and(|it| provenance.graph.is_look_up(it))
    {
        return Some(SandboxGap::LookUp);
    }
    is_from_provider(error).then(|| lack_of_service(error, owner.as_ref(), step, provenance))?
}

fn lack_of_service(
    error: &Diagnostic,
    owner: Option<&Symbol>,
    step: &StepResult,
    provenance: &Provenance,
) -> Option<SandboxGap> {
    let text = text_of(error);
    let facts = owner
        .and_then(|it| provenance.graph.provider(it))
        .map(|it| it.facts());
    let runs_a_command = error.summary.contains("provisioner");
    if !runs_a_command && (facts.is_some_and(|it| it.api == Api::None) || is_about_form(error)) {
        return None;
    }
    let claimed = errors(step)
        .filter(|it| is_gap_message(&text_of(it)))
        .count();
    let is_unclaimed = step.record.gaps.iter().unique().count() > claimed;
    if is_unclaimed
        && (runs_a_command
            || (!ErrorPattern::Refused.is_in(&text) && provenance.argument(error).is_none()))
    {
        return Some(SandboxGap::SomeAnswer);
    }
    let (facts, owner) = facts.filter(|_| !runs_a_command).zip(owner)?;
    let is_misanswered = ErrorPattern::ReadBack.is_in(&text)
        || facts.false_refusals.iter().any(|it| text.contains(it));
    if facts.api != Api::Server && is_misanswered {
        return Some(SandboxGap::ReadBack);
    }
    // A simulation asks no cloud, so what was "not found" there is a part of a value.
    let was_asked = step.simulated.is_none()
        || facts.api != Api::Cloud
        || step.record.calls.iter().any(|it| it.status == 404);
    (was_asked
        && ErrorPattern::NotFound.is_in(&text)
        && !provenance.names_only_what_is_built(owner))
    .then_some(SandboxGap::Object)
}

/// A repository holds its templates, but not its keys and build products. A report may hold none.
fn lacks_file(text: &str, provenance: &Provenance) -> bool {
    let is_too_large = || {
        provenance
            .configuration
            .left_out
            .keys()
            .any(|it| text.contains(name_of(it)))
    };
    ErrorPattern::MissingFile.is_in(text)
        && (provenance.is_fragment || ErrorPattern::UncommittedFile.is_in(text) || is_too_large())
}

/// Whether it is about which arguments there are, so that no value matters.
fn is_about_form(error: &Diagnostic) -> bool {
    (is_schema_mismatch(error) && error.summary != "Unsupported attribute")
        || ErrorPattern::Combination.is_in(&text_of(error))
}

fn guessed_value(
    error: &Diagnostic,
    kind: StepKind,
    step: &StepResult,
    provenance: &Provenance,
) -> Option<Guess> {
    if error
        .file
        .as_ref()
        .is_some_and(|it| name_of(it).starts_with(MADE_UP))
    {
        return Some(Guess::Value("a placeholder".to_owned()));
    }
    if is_about_form(error) {
        return None;
    }
    let (behind, parts) = (provenance.behind(error), provenance.parts_at(error));
    let is_running = kind != StepKind::Validate;
    // A provider takes any account's id, but a map or a condition may know only the real one.
    let is_evaluation = is_running && !is_from_provider(error);
    let is_guess = |symbol: &&Symbol| {
        provenance.made_up.contains_key(symbol)
            || (is_evaluation && provenance.graph.is_look_up(symbol))
            || (is_evaluation && step.simulated.is_some() && provenance.is_in_the_cloud(symbol))
            || (is_running
                && (provenance.is_account_specific(symbol) || provenance.is_imported(symbol)))
    };
    if let Some(symbol) = behind.iter().find(is_guess) {
        return Some(Guess::Value(provenance.graph.address(symbol)));
    }
    if (!is_from_provider(error) || text_of(error).contains("default"))
        && provenance.reads_default_workspace(&parts, &behind)
    {
        return Some(Guess::Value("terraform.workspace".to_owned()));
    }
    provenance
        .reads_redaction(&parts, &behind)
        .then_some(Guess::Redaction)
}

/// The substitute release that gave the error, if one did.
pub(crate) fn substitute(error: &Diagnostic, provenance: &Provenance) -> Option<Subject> {
    let provider = provenance
        .owner(error)
        .and_then(|it| provenance.graph.provider(&it));
    let is_its = |subject: &&Subject| match subject {
        Subject::Provider(it) => {
            let is_read = || {
                let parts = provenance.parts_at(error).into_iter();
                let mut read = parts.flat_map(|it| provenance.mentioned(it));
                read.any(|read| provenance.graph.provider(&read).as_ref() == Some(it))
            };
            (provider.as_ref() == Some(it)
                && (is_from_provider(error) || is_schema_mismatch(error)))
                || (error.summary == "Unsupported attribute" && is_read())
        }
        Subject::Engine(_) => {
            is_schema_mismatch(error) && (provider.is_none() || error.summary.contains("function"))
        }
    };
    provenance.substitutes.iter().find(is_its).cloned()
}

/// Whether the error is about a guessed value itself. Every guess is made alike, so every guess may
/// draw such an error, and that it comes back under another one shows nothing.
pub(crate) fn concerns_a_guess(error: &Diagnostic, provenance: &Provenance) -> bool {
    let text = text_of(error).to_lowercase();
    let is_pointed_at = provenance.argument(error).is_some()
        || provenance
            .owner(error)
            .is_none_or(|it| provenance.graph.object(&it).is_none());
    let is_named = |argument: &str| {
        let words = argument
            .split('_')
            .filter(|word| word.len() > 2)
            .collect_vec();
        let said = words.iter().filter(|word| {
            pattern!("[a-z0-9]+")
                .find_iter(&text)
                .any(|it| it.as_str() == **word)
        });
        said.count() * 2 > words.len()
    };
    let carries_a_guess = |part: Part| {
        // What a real resource makes of a guess is no longer the guess.
        let is_opaque = |it: &Symbol| provenance.graph.is_resource(it);
        let mut behind: Symbols = provenance
            .graph
            .upstream_until(provenance.mentioned(part), is_opaque);
        let is_guess = behind
            .iter()
            .any(|it| provenance.made_up.contains_key(it) || provenance.graph.is_look_up(it));
        behind.retain(|it| !is_opaque(it));
        is_guess
            || provenance.reads_redaction(&[part], &behind)
            || provenance.reads_default_workspace(&[part], &behind)
    };
    let is_guess_itself = provenance
        .owner(error)
        .is_none_or(|it| provenance.made_up.contains_key(&it));
    let mut parts = provenance.parts_at(error).into_iter();
    is_guess_itself
        || parts.any(|part| {
            (is_pointed_at || text.contains(MADE_UP) || is_named(part.2.setting()))
                && carries_a_guess(part)
        })
}

/// Whether something is missing that a report may simply not show.
pub(crate) fn asks_for_more(error: &Diagnostic) -> bool {
    ErrorPattern::Unset.is_in(&text_of(error))
}

pub(crate) fn is_missing_file(error: &Diagnostic) -> bool {
    ErrorPattern::MissingFile.is_in(&text_of(error))
}

/// Whether an API's answer is what the error says.
pub(crate) fn is_refusal(error: &Diagnostic) -> bool {
    ErrorPattern::Refused.is_in(&text_of(error))
}

/// Whether the API was asked about a kind of object that the failing block names and that nothing
/// here builds. A release that does not mind its absence passes, and so is no control.
pub(crate) fn names_an_absent_object(
    error: &Diagnostic,
    step: &StepResult,
    provenance: &Provenance,
) -> bool {
    let needs = |call: &Call, noun: &str| {
        let name = call.name.to_lowercase();
        name.contains(&format!("/{noun}s/x")) || (call.status == 404 && name.contains(noun))
    };
    let own_type = provenance
        .owner(error)
        .and_then(|it| provenance.graph.object(&it))
        .map_or("", |it| it.label(0));
    provenance.parts_at(error).into_iter().any(|part| {
        let noun = part
            .2
            .name
            .split('_')
            .rfind(|word| !["id", "name", "arn"].contains(word));
        let is_built = provenance
            .graph
            .upstream(provenance.mentioned(part))
            .iter()
            .any(|it| provenance.graph.is_resource(it));
        let is_its_own = |noun: &str| {
            own_type.ends_with(noun) || ["project", "region", "zone", "location"].contains(&noun)
        };
        part.2.value.is_some()
            && !is_built
            && noun.is_some_and(|it| {
                !is_its_own(it) && step.record.calls.iter().any(|call| needs(call, it))
            })
    })
}
