//! What to ask a reporter for, and the command that prints it.

use super::claim::{Claim, shown_resources};
use crate::failure::signature::Resource;
use crate::hcl;
use crate::model::{EngineKind, Reading};
use crate::text::pattern;
use crate::verdict::reproduction::described;

#[derive(Clone, Debug)]
pub(crate) struct Missing {
    pub(crate) id: &'static str,
    pub(crate) what: String,
    pub(crate) command: Option<String>,
}

impl Missing {
    pub(crate) fn is_the_symptom(&self) -> bool {
        ["error", "result"].contains(&self.id)
    }

    pub(crate) fn is_the_version(&self) -> bool {
        self.id == PROVIDER_VERSION
    }
}

/// Without it, no release can be said not to have the failure.
const PROVIDER_VERSION: &str = "provider-version";

pub(crate) fn for_report(reading: &Reading, claim: &Claim) -> Vec<Missing> {
    let program = program(reading.engine);
    let uses_providers = claim.revisions.is_empty()
        || claim
            .revisions
            .iter()
            .any(|revision| !hcl::requirements(revision).providers.is_empty());
    let is_the_engines = reading.errors.iter().any(|error| {
        error
            .panic
            .as_ref()
            .is_some_and(|panic| panic.provider.is_none())
    });
    let mut missing = Vec::new();
    // `5.38` is near enough to run. The rest is asked for only if that run passes.
    let is_near = |it: &String| pattern!(r"~> \d+\.\d+\.0").is_match(it);
    let names_a_release =
        !reading.providers.is_empty() || reading.constraints.values().any(is_near);
    if uses_providers && !is_the_engines && !names_a_release {
        missing.push(versions(reading.engine));
    }
    if claim.revisions.is_empty() {
        let names = claim
            .culprits()
            .take(3)
            .map(ToString::to_string)
            .collect::<Vec<_>>();
        missing.push(match names.as_slice() {
            [] => configuration("The configuration that fails, without secrets"),
            names => resource(&names.join(", ")),
        });
    }
    if let Some(address) = unshown_in_the_outcome(reading, claim) {
        missing.push(resource(address));
    } else if claim.signatures.is_empty() && described::says_there_is_no_error(reading) {
        missing.push(request(
            "result",
            "The plan, state or output that is wrong, as text, and what it should be",
            Some(format!("{program} plan -no-color")),
        ));
    } else if claim.signatures.is_empty() {
        missing.push(request(
            "error",
            "The error, or the plan or output that is wrong, as text",
            Some(format!("{program} apply -no-color")),
        ));
    }
    missing
}

/// An outcome in no known form may still name the resource that failed. Without that, the error would not help.
fn unshown_in_the_outcome<'a>(reading: &'a Reading, claim: &Claim) -> Option<&'a str> {
    let shown = shown_resources(&claim.revisions);
    let is_unshown = |it: Resource| {
        let provider = |it: &Resource| it.type_name.split('_').next().map(str::to_owned);
        shown.iter().any(|own| provider(own) == provider(&it))
            && !shown.iter().any(|own| own.same_type(&it))
    };
    let mut words = reading.outcome.split_whitespace();
    words
        .find(|it| Resource::at(it).is_some_and(is_unshown))
        .filter(|_| claim.signatures.is_empty() && claim.tells_its_outcome)
}

pub(crate) fn whole_error() -> Missing {
    request("error", "The whole error, to its last line", None)
}

pub(crate) fn resource(names: &str) -> Missing {
    configuration(&format!(
        "The configuration of {names}, with the values that it uses, without secrets"
    ))
}

pub(crate) fn configuration(what: &str) -> Missing {
    request("configuration", what, Some("cat *.tf".to_owned()))
}

pub(crate) fn module() -> Missing {
    request(
        "module",
        "The code of the module that the configuration calls, or the failing resource on its own",
        None,
    )
}

pub(crate) fn versions(engine: Option<EngineKind>) -> Missing {
    request(
        PROVIDER_VERSION,
        "The exact version of each provider, from the folder where it fails",
        Some(format!("{} version", program(engine))),
    )
}

pub(crate) fn files() -> Missing {
    request(
        "files",
        "The files that the configuration reads, without secrets",
        None,
    )
}

pub(crate) fn debug_log(engine: EngineKind) -> Missing {
    request(
        "debug-log",
        "A debug log of the failing run, without secrets: the API's responses in it can be replayed",
        Some(format!(
            "TF_LOG=debug {} apply -no-color",
            program(Some(engine))
        )),
    )
}

fn program(engine: Option<EngineKind>) -> &'static str {
    match engine {
        Some(EngineKind::OpenTofu) => "tofu",
        _ => "terraform",
    }
}

fn request(id: &'static str, what: &str, command: Option<String>) -> Missing {
    Missing {
        id,
        what: what.to_owned(),
        command,
    }
}
