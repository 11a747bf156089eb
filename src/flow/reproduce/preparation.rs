//! Settles what will run: the engine, modules, providers, and the repairs that need no run.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;

use crate::flow::Context;
use crate::model::{Constraint, EngineKind, Fetched, ProviderId, Subject, Toolchain, ready};
use crate::model::{Observation, Untestable, Version, unless_unverifiable};
use crate::release;
use crate::rewrite::repair::{Draft, Hints};
use crate::search::ReleaseRequest;
use crate::search::select::Choice;
use crate::verdict::reproduction::answer::Refusal;
use crate::verdict::reproduction::claim::Claim;
use crate::verdict::reproduction::experiment::Experiment;
use crate::verdict::reproduction::pairing;
use crate::verdict::reproduction::prepared::{
    Prepared, anchor_signatures, apply_options, leave_out_absent_modules, name_sources,
    requirements,
};
use crate::verdict::reproduction::suspects::suspects;

pub(super) async fn prepare(
    context: &Context,
    claim: &mut Claim,
) -> Result<Fetched<Prepared, Refusal>> {
    let (engine, engine_choice) = ready!(choose_engine(context, claim).await?);
    let mut unavailable_modules = Vec::new();
    for revision in &mut claim.revisions {
        let uncopied = release::vendor_modules(revision, engine, &context.releases).await?;
        uncopied.outages.into_values().next().map_or(Ok(()), Err)?;
        unavailable_modules.extend(uncopied.missing.into_values());
    }
    let hints = Hints {
        engine_version: engine_choice.version.clone(),
        stated: claim.stated_values.clone(),
        error: claim
            .signatures
            .iter()
            .filter_map(|signature| signature.describe())
            .join("\n"),
        plan_must_settle: claim.signatures.is_empty()
            || claim
                .signatures
                .iter()
                .any(|signature| signature.is_silent()),
    };
    let mut draft =
        Draft::new(claim.revisions.clone(), hints).with_examples(claim.documented.clone());
    ready!(leave_out_absent_modules(
        claim,
        &mut draft,
        unavailable_modules
    ));
    ready!(anchor_signatures(claim, &draft));
    name_sources(claim, &mut draft);
    ready!(make_do_with_providers(context, engine, claim, &mut draft).await?);

    let required = requirements(&draft.legible_configurations());
    let suspects = suspects(claim, engine, &required)?;
    apply_options(claim, &suspects[0]);
    let mut prepared = Prepared {
        draft,
        toolchain: Toolchain {
            engine,
            engine_version: engine_choice.version.clone(),
            providers: Default::default(),
        },
        history: Vec::new(),
        previous: Vec::new(),
        fallbacks: Vec::new(),
        substitutes: Vec::new(),
        unnamed: Vec::new(),
        notes: Vec::new(),
        suspects,
    };
    let engine_matters = claim.engine_version.is_some() || required.providers.is_empty();
    prepared.take(&Subject::Engine(engine), engine_choice, engine_matters);
    if let Some(other) = claim
        .engine
        .or(required.engine_kind)
        .filter(|it| *it != engine)
    {
        prepared.substitutes.push((
            Subject::Engine(engine),
            format!("the settings ask for it in place of {other}"),
        ));
    }
    for (provider, allowed) in &required.providers {
        let subject = Subject::Provider(provider.clone());
        let versions = ready!(context.versions(engine, &subject).await?);
        let allowed = with_stated(claim, provider, allowed);
        let named = claim.providers.get(provider);
        let of_the_day = match claim.filed.filter(|_| named.is_none()) {
            Some(filed) => newest_when(context, (engine, &subject), &allowed, filed).await?,
            None => None,
        };
        let request = ReleaseRequest {
            named,
            locked: required.locked.get(provider),
            allowed: &allowed,
            usual: of_the_day.as_ref(),
        };
        prepared.take(
            &subject,
            ready!(context.choose(engine, &subject, request).await?),
            claim.is_report,
        );
        if prepared.suspects[0] == subject {
            let running = &prepared.toolchain.providers[provider];
            let before = |bound: &Version| {
                versions
                    .iter()
                    .rfind(|it| !it.is_prerelease() && *it < bound)
            };
            let earlier = [
                before(running),
                before(&Version::new(running.major, running.minor, 0)),
            ]
            .into_iter()
            .flatten()
            .dedup();
            prepared.previous = earlier.map(|it| (provider.clone(), it.clone())).collect();
        }
        for (_, wanted) in claim
            .state_written_by
            .iter()
            .filter(|(writer, _)| writer == provider)
        {
            prepared.add_state_writer(provider, wanted, &versions);
        }
    }
    Ok(Fetched::Ready(prepared))
}

fn with_stated(claim: &Claim, provider: &ProviderId, required: &Constraint) -> Constraint {
    let stated = claim.constraints.get(provider);
    let stated = stated.and_then(|text| Constraint::for_provider(text).ok());
    required.clone().and(stated.unwrap_or_default())
}

/// Releases with which `refused` gets as far as loading its providers. An engine that the settings name stays.
pub(super) async fn loadable_pair(
    context: &Context,
    claim: &Claim,
    prepared: &Prepared,
    refused: &Experiment,
) -> Result<Option<Toolchain>> {
    let engine = refused.toolchain.engine;
    let listed = async |subject: &Subject| {
        let versions = context.versions(engine, subject).await?;
        anyhow::Ok(versions.ready().unwrap_or_default())
    };
    let mut free = BTreeMap::new();
    for (provider, required) in requirements(&refused.revisions).providers {
        let subject = Subject::Provider(provider.clone());
        if prepared.unnamed.contains(&subject) {
            let allowed = with_stated(claim, &provider, &required);
            let mut versions = listed(&subject).await?;
            versions.retain(|it| allowed.allows(it));
            free.insert(provider, versions);
        }
    }
    let asked = context.settings.engine.as_ref();
    let engines = match asked.and_then(|it| it.version.as_ref()) {
        Some(_) => Vec::new(),
        None => listed(&Subject::Engine(engine)).await?,
    };
    for toolchain in pairing::others(&refused.toolchain, &free, &engines) {
        let experiment = Experiment {
            toolchain,
            ..refused.clone()
        };
        let seen = context.runner.probe(&experiment.scenario(), 0).await;
        let seen = unless_unverifiable(seen)?.ready();
        if seen.is_some_and(|it| !never_loaded(&it)) {
            return Ok(Some(experiment.toolchain));
        }
    }
    Ok(None)
}

fn never_loaded(seen: &Observation) -> bool {
    matches!(
        seen.untestable,
        Some(Untestable::Unloadable(_) | Untestable::Unavailable(_))
    )
}

/// What `init` would have chosen at that time, where the source has dates.
async fn newest_when(
    context: &Context,
    (engine, subject): (EngineKind, &Subject),
    allowed: &Constraint,
    time: Timestamp,
) -> Result<Option<Version>> {
    let mut releases = context
        .releases
        .list(engine, subject)
        .await?
        .ready()
        .unwrap_or_default();
    context.releases.date(engine, subject, &mut releases).await;
    releases.retain(|it| allowed.allows(&it.version) && it.published.is_some_and(|it| it <= time));
    Ok(releases.pop().map(|it| it.version))
}

async fn choose_engine(
    context: &Context,
    claim: &mut Claim,
) -> Result<Fetched<(EngineKind, Choice)>> {
    let required = requirements(&claim.revisions);
    let asked = context.settings.engine.as_ref();
    let engine = context
        .engine(claim.engine.or(required.engine_kind))
        .await?;
    let bisects_engine =
        claim.options.core || (claim.options.provider.is_none() && required.providers.is_empty());
    let bad = claim.options.bad.clone().filter(|_| bisects_engine);
    claim.engine_version = (bad.or_else(|| asked?.version.clone()))
        .or(claim.engine_version.take())
        .or(required.engine_version);
    let stated = claim.engine_constraint.as_deref();
    let stated = stated.and_then(|it| Constraint::for_provider(it).ok());
    let request = ReleaseRequest {
        named: claim.engine_version.as_ref(),
        locked: None,
        allowed: &required.engine.and(stated.unwrap_or_default()),
        usual: None,
    };
    let choice = ready!(
        context
            .choose(engine, &Subject::Engine(engine), request)
            .await?
    );
    Ok(Fetched::Ready((engine, choice)))
}

/// A provider that cannot be had is replaced by its stable twin, or left out if it is a bystander.
async fn make_do_with_providers(
    context: &Context,
    engine: EngineKind,
    claim: &mut Claim,
    draft: &mut Draft,
) -> Result<Fetched<()>> {
    let required = requirements(&draft.legible_configurations());
    for provider in required.providers.keys() {
        let Fetched::Unavailable(why) = context
            .versions(engine, &Subject::Provider(provider.clone()))
            .await?
        else {
            continue;
        };
        let twin = provider.name.strip_suffix("-beta").map(|name| ProviderId {
            name: name.to_owned(),
            ..provider.clone()
        });
        if let Some(twin) = twin
            && context
                .versions(engine, &Subject::Provider(twin.clone()))
                .await?
                .ready()
                .is_some()
        {
            draft.substitute_provider(provider, &twin);
            claim.rename_provider(provider, &twin);
            continue;
        }
        let owners = claim
            .culprits()
            .filter_map(|culprit| required.types.get(&culprit.type_name))
            .collect_vec();
        let is_unused = !required.types.values().contains(provider);
        let is_bystander = is_unused || (!owners.is_empty() && !owners.contains(&provider));
        if is_bystander {
            draft.leave_out_provider(provider);
        }
        if requirements(&draft.legible_configurations())
            .providers
            .contains_key(provider)
        {
            return Ok(Fetched::Unavailable(why));
        }
    }
    Ok(Fetched::Ready(()))
}
