//! Works out whose releases to search, searches them, and explains the boundary.

use std::cell::RefCell;
use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use super::claim::Claim;
use super::experiment::Experiment;
use crate::config;
use crate::environment::wire_difference;
use crate::failure::signature::{Sighting, Signature};
use crate::flow::Context;
use crate::flow::explain::{explain, releases_naming};
use crate::flow::hunt::{Hunt, hunt_with_suspects};
use crate::probe::Observation;
use crate::release::{ProviderId, Subject, Version};
use crate::report::Bisection;

/// Each further subject costs a search of its own.
const MOST_SUBJECTS: usize = 3;

/// A failure that has been seen, ready to be looked for on other releases.
pub(super) struct Quarry<'a> {
    pub(super) experiment: &'a Experiment,
    pub(super) signature: &'a Signature,
    pub(super) sighting: &'a Sighting,
    pub(super) observation: &'a Observation,
}

/// The first search that finds a boundary, or else that of the likeliest subject.
pub(super) async fn bisect(
    context: &Context,
    claim: &Claim,
    suspects: &[Subject],
    quarry: &Quarry<'_>,
) -> Result<Option<(Subject, Bisection)>> {
    let mut likeliest = None;
    for subject in ranked(claim, suspects, quarry)
        .into_iter()
        .take(MOST_SUBJECTS)
    {
        let Some(bisection) = search(context, claim, &subject, quarry).await? else {
            continue;
        };
        if bisection.last_good.is_some() || bisection.fixed_in.is_some() {
            return Ok(Some((subject, bisection)));
        }
        likeliest.get_or_insert((subject, bisection));
    }
    Ok(likeliest)
}

/// A crash or an error that is plainly one provider's leaves only those said to have changed.
fn ranked(claim: &Claim, suspects: &[Subject], quarry: &Quarry) -> Vec<Subject> {
    if suspects.len() == 1 {
        return suspects.to_vec();
    }
    let types = types_in(quarry.experiment);
    let sighting = quarry.sighting;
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
        said_good(claim, subject).is_some() || floor(quarry.experiment, subject).is_some()
    };
    // An error in an expression is the engine's, whichever resource holds the expression.
    let is_evaluation = sighting.diagnostic.as_ref().is_some_and(|error| {
        !error.values.is_empty()
            || crate::pattern::pattern!(
                r"(?i)function|for_each|count argument|cycle|conditional|final plan"
            )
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
        .flat_map(|revision| config::requirements(revision).types)
        .collect()
}

fn said_good<'a>(claim: &'a Claim, subject: &Subject) -> Option<&'a Version> {
    match subject {
        Subject::Engine(_) => claim.engine_known_good.as_ref(),
        Subject::Provider(provider) => claim.known_good.get(provider),
    }
}

/// The release that last wrote the state: older ones cannot be expected to read it.
fn floor<'a>(experiment: &'a Experiment, subject: &Subject) -> Option<&'a Version> {
    let is_subject =
        |(writer, _): &&(ProviderId, Version)| Subject::Provider(writer.clone()) == *subject;
    experiment
        .history
        .iter()
        .rfind(is_subject)
        .map(|(_, version)| version)
}

async fn search(
    context: &Context,
    claim: &Claim,
    subject: &Subject,
    quarry: &Quarry<'_>,
) -> Result<Option<Bisection>> {
    let Quarry {
        experiment,
        signature,
        ..
    } = *quarry;
    let toolchain = &experiment.toolchain;
    let (Some(bad), Ok(mut versions)) = (
        toolchain.version_of(subject),
        context.versions(toolchain.engine, subject).await?,
    ) else {
        return Ok(None);
    };
    let floor = floor(experiment, subject);
    versions
        .retain(|version| !version.is_prerelease() && floor.is_none_or(|floor| version >= floor));
    let request = Hunt {
        engine: toolchain.engine,
        subject: subject.clone(),
        versions,
        bad: bad.clone(),
        good: said_good(claim, subject).cloned(),
    };
    let records = |observation: &Observation| {
        observation
            .steps
            .iter()
            .map(|step| step.record.clone())
            .collect_vec()
    };
    let calls = RefCell::new(BTreeMap::from([(bad.clone(), records(quarry.observation))]));
    let (types, suspects) = match subject {
        Subject::Engine(_) => Default::default(),
        Subject::Provider(provider) => {
            let types = telling_types(quarry, provider);
            let naming = releases_naming(context, toolchain.engine, provider, bad, &types).await;
            (types, naming)
        }
    };
    let mut bisection =
        hunt_with_suspects(context, &request, &suspects, async |version, attempt| {
            let experiment = experiment.on(subject, &version);
            let observation = context.lab.probe(&experiment.scenario(), attempt).await?;
            let judgement = experiment.judge(signature, &observation, version > *bad);
            calls.borrow_mut().insert(version, records(&observation));
            Ok(judgement)
        })
        .await?;

    let parsed = |version: &Option<String>| version.as_ref()?.parse::<Version>().ok();
    if let (Subject::Provider(provider), Some(good), Some(first_bad)) = (
        subject,
        parsed(&bisection.last_good),
        parsed(&bisection.first_bad),
    ) {
        bisection.explanation =
            explain(context, toolchain, provider, &good, &first_bad, &types).await;

        let (calls, names) = (calls.into_inner(), experiment.step_names());
        let steps = |version| {
            // The first run may have begun with a step that the search leaves out.
            let records = calls.get(version).map_or(&[][..], |records| {
                &records[records.len().saturating_sub(names.len())..]
            });
            names.iter().map(String::as_str).zip(records).collect_vec()
        };
        bisection.explanation.wire_changes =
            wire_difference((&good, &steps(&good)), (&first_bad, &steps(&first_bad)));
    }
    Ok(Some(bisection))
}

/// The failing resource's type, or else all of this provider's that are in use.
fn telling_types(quarry: &Quarry, provider: &ProviderId) -> Vec<String> {
    let mut types = types_in(quarry.experiment);
    types.retain(|_, owner| owner == provider);
    let failing = quarry
        .sighting
        .resource
        .as_ref()
        .map(|resource| &resource.type_name);
    match failing.filter(|name| types.contains_key(*name)) {
        Some(name) => vec![name.clone()],
        None => types.into_keys().collect(),
    }
}
