//! Whose releases may explain a failure that has been seen.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use super::claim::Claim;
use super::experiment::Experiment;
use crate::failure::signature::{Sighting, Signature};
use crate::hcl::{self, Requirements};
use crate::model::{EngineKind, Observation, ProviderId, Subject, Version, bad_input};
use crate::text::pattern;

/// A failure that has been seen, ready to be looked for on other releases.
pub(crate) struct BisectTarget<'a> {
    pub(crate) experiment: &'a Experiment,
    pub(crate) signature: &'a Signature,
    pub(crate) sighting: &'a Sighting,
    pub(crate) observation: &'a Observation,
}

/// A crash or an error that is plainly one provider's leaves only those said to have changed.
pub(crate) fn ranked(
    claim: &Claim,
    suspects: &[Subject],
    reproduced: &BisectTarget,
) -> Vec<Subject> {
    if suspects.len() == 1 {
        return suspects.to_vec();
    }
    let types = types_in(reproduced.experiment);
    let sighting = reproduced.sighting;
    let expression = sighting
        .diagnostic
        .iter()
        .map(|error| {
            format!(
                "{} {}",
                error.values.join(" "),
                error.code.as_deref().unwrap_or_default()
            )
        })
        .join("");
    let has_type = |subject: &Subject, is_it: &dyn Fn(&str) -> bool| {
        types
            .iter()
            .any(|(name, owner)| Subject::Provider(owner.clone()) == *subject && is_it(name))
    };
    let is_owner = |subject: &Subject| match (&sighting.panic, subject) {
        (Some(panic), Subject::Provider(provider)) => {
            panic.provider.as_ref() == Some(&provider.name)
        }
        (Some(panic), Subject::Engine(_)) => panic.provider.is_none(),
        (None, _) => has_type(subject, &|name| {
            sighting
                .resource
                .as_ref()
                .is_some_and(|resource| resource.type_name == name)
        }),
    };
    let is_read =
        |subject: &Subject| has_type(subject, &|name| expression.contains(&format!("{name}.")));
    let has_moved = |subject: &Subject| {
        said_good(claim, subject).is_some() || floor(reproduced.experiment, subject).is_some()
    };
    // An error in an expression is the engine's, whichever resource holds the expression.
    let is_evaluation = sighting.diagnostic.as_ref().is_some_and(|error| {
        !error.values.is_empty()
            || pattern!(r"(?i)function|for_each|count argument|cycle|conditional|final plan")
                .is_match(&error.summary)
    });
    let is_plain = suspects.iter().any(is_owner) && !is_evaluation;
    let is_engine = |subject: &Subject| matches!(subject, Subject::Engine(_));
    (suspects.iter())
        .filter(|subject| !is_plain || is_owner(subject) || has_moved(subject))
        .sorted_by_key(|subject| {
            let is_likely = is_read(subject) || (is_plain && is_owner(subject));
            (
                !(has_moved(subject) && is_likely),
                !has_moved(subject),
                !is_likely,
                is_evaluation != is_engine(subject),
            )
        })
        .cloned()
        .collect()
}

fn types_in(experiment: &Experiment) -> BTreeMap<String, ProviderId> {
    (experiment.revisions.iter())
        .flat_map(|revision| hcl::requirements(revision).types)
        .collect()
}

pub(crate) fn said_good<'a>(claim: &'a Claim, subject: &Subject) -> Option<&'a Version> {
    match subject {
        Subject::Engine(_) => claim.engine_known_good.as_ref(),
        Subject::Provider(provider) => claim.known_good.get(provider),
    }
}

/// The release that last wrote the state: older ones cannot be expected to read it.
pub(crate) fn floor<'a>(experiment: &'a Experiment, subject: &Subject) -> Option<&'a Version> {
    let is_subject =
        |(writer, _): &&(ProviderId, Version)| Subject::Provider(writer.clone()) == *subject;
    experiment
        .history
        .iter()
        .rfind(is_subject)
        .map(|(_, version)| version)
}

/// The failing resource's type, or else all of this provider's that are in use.
pub(crate) fn relevant_types(reproduced: &BisectTarget, subject: &Subject) -> Vec<String> {
    let mut types = types_in(reproduced.experiment);
    types.retain(|_, owner| Subject::Provider(owner.clone()) == *subject);
    let failing = reproduced
        .sighting
        .resource
        .as_ref()
        .map(|resource| &resource.type_name);
    match failing.filter(|name| types.contains_key(*name)) {
        Some(name) => vec![name.clone()],
        None => types.into_keys().collect(),
    }
}

pub(crate) fn suspects(
    claim: &Claim,
    engine: EngineKind,
    required: &Requirements,
) -> Result<Vec<Subject>> {
    let options = &claim.options;
    let all = || required.providers.keys();
    if let Some(provider) = &options.provider {
        let used = all()
            .find(|used| *used == provider)
            .or_else(|| all().find(|used| used.name == provider.name));
        let used = used.ok_or_else(|| {
            bad_input(format!(
                "the configuration does not use the provider {provider}"
            ))
        })?;
        return Ok(vec![Subject::Provider(used.clone())]);
    }
    if options.core || required.providers.is_empty() {
        return Ok(vec![Subject::Engine(engine)]);
    }
    let owners = claim
        .culprits()
        .filter_map(|culprit| required.types.get(&culprit.type_name))
        .unique()
        .collect_vec();
    let names_releases =
        options.bad.is_some() || options.good.is_some() || !options.state_from.is_empty();
    if names_releases && required.providers.len() > 1 && owners.len() != 1 {
        return Err(bad_input(format!(
            "say whose releases are meant, with --provider or --core: the configuration uses {}",
            all().join(", ")
        )));
    }
    let providers = owners
        .into_iter()
        .chain(all())
        .unique()
        .cloned()
        .map(Subject::Provider);
    let engine = (!names_releases).then_some(Subject::Engine(engine));
    Ok(providers
        .chain(engine)
        .take(if names_releases { 1 } else { usize::MAX })
        .collect())
}
