//! Settles what will run: the engine, modules, providers, and the repairs that need no run.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

use super::claim::Claim;
use super::toolchain::{Choice, choose, nearest};
use super::{Refusal, requests};
use crate::bad_input::bad_input;
use crate::config::modules::{Module, join, local_source, modules};
use crate::config::repair::{Draft, Hints};
use crate::config::{self, Configuration, Node, Requirements};
use crate::failure::signature::{Resource, Symptom};
use crate::flow::Context;
use crate::probe::Toolchain;
use crate::release::{Constraint, EngineKind, ProviderId, Subject, Version};

pub(super) struct Prepared {
    pub(super) draft: Draft,
    pub(super) toolchain: Toolchain,
    /// The claim's, as releases that can be had.
    pub(super) history: Vec<(ProviderId, Version)>,
    /// Whose releases may explain the failure, likeliest first. Never empty.
    pub(super) suspects: Vec<Subject>,
    /// Other releases that the claim may mean, of the first suspect and of the engine.
    pub(super) fallbacks: Vec<(Subject, Version)>,
    /// Releases that are not the ones claimed, each with why another runs.
    substitutes: Vec<(Subject, String)>,
    notes: Vec<String>,
}

/// Ends the preparation with a refusal, which is an answer and not an error.
macro_rules! or_refuse {
    ($result:expr) => {
        match $result {
            Ok(value) => value,
            Err(refusal) => return Ok(Err(refusal)),
        }
    };
}

pub(super) async fn prepare(
    context: &Context,
    claim: &mut Claim,
) -> Result<Result<Prepared, Refusal>> {
    let (engine, engine_choice) = or_refuse!(choose_engine(context, claim).await?);
    let mut unavailable_modules = Vec::new();
    for revision in &mut claim.revisions {
        unavailable_modules
            .extend(config::vendor_modules(revision, engine, &context.releases).await?);
    }
    let hints = Hints {
        engine_version: engine_choice.version.clone(),
        stated: claim.stated_values.clone(),
        error: claim
            .signatures
            .iter()
            .filter_map(|signature| signature.describe())
            .join("\n"),
        plan_must_settle: claim
            .signatures
            .iter()
            .any(|signature| signature.is_silent()),
    };
    let mut draft = Draft::new(claim.revisions.clone(), hints);
    or_refuse!(leave_out_absent_modules(
        claim,
        &mut draft,
        unavailable_modules
    ));
    or_refuse!(anchor_signatures(claim));
    name_sources(claim, &mut draft);
    or_refuse!(make_do_with_providers(context, engine, claim, &mut draft).await?);

    let required = requirements(&draft.configurations());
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
        fallbacks: Vec::new(),
        substitutes: Vec::new(),
        notes: Vec::new(),
        suspects,
    };
    let engine_matters = claim.engine_version.is_some() || required.providers.is_empty();
    prepared.take(&Subject::Engine(engine), engine_choice, engine_matters);
    for (provider, allowed) in &required.providers {
        let subject = Subject::Provider(provider.clone());
        let versions = or_refuse!(
            context
                .versions(engine, &subject)
                .await?
                .map_err(Refusal::CannotRun)
        );
        let stated = claim
            .constraints
            .get(provider)
            .and_then(|text| Constraint::for_provider(text).ok());
        let allowed = allowed.clone().and(stated.unwrap_or_default());
        let wanted = claim
            .providers
            .get(provider)
            .or(required.locked.get(provider));
        if let Some(choice) = choose(&versions, wanted, &allowed) {
            prepared.take(&subject, choice, wanted.is_some() || claim.is_report);
        }
        for (_, wanted) in claim
            .state_written_by
            .iter()
            .filter(|(writer, _)| writer == provider)
        {
            prepared.add_state_writer(provider, wanted, &versions);
        }
    }
    Ok(Ok(prepared))
}

impl Prepared {
    pub(super) fn notes_for(&self, ran: &Toolchain) -> Vec<String> {
        let substitutes = self.substitutes.iter().filter_map(|(subject, why)| {
            Some(format!(
                "This ran on {subject} {}, since {why}.",
                ran.version_of(subject)?
            ))
        });
        substitutes.chain(self.notes.iter().cloned()).collect()
    }

    fn take(&mut self, subject: &Subject, choice: Choice, is_worth_a_note: bool) {
        if let Subject::Provider(provider) = subject {
            self.toolchain
                .providers
                .insert(provider.clone(), choice.version);
        }
        self.substitutes.extend(
            choice
                .why
                .filter(|_| is_worth_a_note)
                .map(|why| (subject.clone(), why)),
        );
        if self.suspects[0] == *subject || matches!(subject, Subject::Engine(_)) {
            let others = choice
                .fallbacks
                .into_iter()
                .map(|version| (subject.clone(), version));
            self.fallbacks.splice(..0, others);
        }
    }

    fn add_state_writer(&mut self, provider: &ProviderId, wanted: &Version, versions: &[Version]) {
        let current = self.toolchain.providers.get(provider);
        let Some(writer) = nearest(versions, wanted)
            .into_iter()
            .find(|near| Some(near) != current)
        else {
            return;
        };
        if writer != *wanted {
            self.notes.push(format!(
                "{provider} {wanted} is not to be had, so {writer} wrote the state in its place."
            ));
        }
        self.history.push((provider.clone(), writer));
    }
}

async fn choose_engine(
    context: &Context,
    claim: &mut Claim,
) -> Result<Result<(EngineKind, Choice), Refusal>> {
    let required = requirements(&claim.revisions);
    let asked = context.settings.engine.as_ref();
    let claimed = claim.engine.or(required.engine_kind);
    let engine = asked
        .map(|choice| choice.kind)
        .or(claimed)
        .unwrap_or_default();
    let bisects_engine =
        claim.options.core || (claim.options.provider.is_none() && required.providers.is_empty());
    let bad = claim.options.bad.clone().filter(|_| bisects_engine);
    claim.engine_version = (bad.or_else(|| asked?.version.clone()))
        .or(claim.engine_version.take())
        .or(required.engine_version);
    let subject = Subject::Engine(engine);
    let versions = or_refuse!(
        context
            .versions(engine, &subject)
            .await?
            .map_err(Refusal::CannotRun)
    );
    let choice = choose(&versions, claim.engine_version.as_ref(), &required.engine);
    let mut choice = or_refuse!(choice.ok_or_else(|| Refusal::CannotRun(format!(
        "the source has no stable release of {engine}"
    ))));
    if let Some(other) = claimed.filter(|claimed| *claimed != engine) {
        choice.why = Some(format!("the settings ask for it in place of {other}"));
    }
    Ok(Ok((engine, choice)))
}

/// What all the revisions ask for; constraints and locks are those of the last.
fn requirements(revisions: &[Configuration]) -> Requirements {
    let mut all = revisions
        .last()
        .map(config::requirements)
        .unwrap_or_default();
    for earlier in revisions.iter().rev().skip(1).map(config::requirements) {
        all.types.extend(earlier.types);
        for provider in earlier.providers.into_keys() {
            all.providers.entry(provider).or_default();
        }
    }
    all
}

fn shown_resources(revisions: &[Configuration]) -> BTreeSet<Resource> {
    let resource = |node: &Node| Resource {
        is_data: node.name == "data",
        type_name: node.label(0).to_owned(),
        name: node.label(1).to_owned(),
    };
    (revisions.iter().flat_map(modules))
        .flat_map(|module| {
            module
                .objects()
                .map(|(_, node)| resource(node))
                .collect_vec()
        })
        .collect()
}

fn leave_out_absent_modules(
    claim: &Claim,
    draft: &mut Draft,
    unavailable: Vec<String>,
) -> Result<(), Refusal> {
    let has_folder = |module: &Module, call: &Node| {
        let folder = local_source(call).and_then(|source| join(&module.folder, &source));
        folder.is_some_and(|folder| {
            claim
                .revisions
                .iter()
                .any(|revision| revision.files.within(&folder).next().is_some())
        })
    };
    let left_out = draft.leave_out("its code is not to be had", |module, _, node| {
        node.name == "module" && !has_folder(module, node)
    });
    let shown = shown_resources(&draft.configurations());
    let culprit_is_shown = claim
        .culprits()
        .any(|culprit| shown.iter().any(|resource| resource.same_type(culprit)));
    match unavailable.into_iter().next() {
        _ if culprit_is_shown => Ok(()),
        Some(why) => Err(Refusal::CannotRun(why)),
        None if left_out => Err(Refusal::Needs(requests::module())),
        None => Ok(()),
    }
}

/// Ties each signature to the resources that the configuration shows.
fn anchor_signatures(claim: &mut Claim) -> Result<(), Refusal> {
    let shown = shown_resources(&claim.revisions);
    let unshown = claim.culprits().next().map(ToString::to_string);
    claim.signatures.retain_mut(|signature| {
        signature.by_name = signature
            .resources
            .iter()
            .any(|resource| shown.contains(resource));
        let is_shown = signature
            .resources
            .iter()
            .any(|own| shown.iter().any(|resource| resource.same_type(own)));
        // The resources that a crash names may all be bystanders.
        if !is_shown && matches!(signature.symptom, Symptom::Panic(_)) {
            signature.resources.clear();
        }
        is_shown || signature.resources.is_empty()
    });
    match unshown.filter(|_| claim.signatures.is_empty()) {
        Some(resource) => Err(Refusal::Needs(requests::resource(&resource))),
        None => Ok(()),
    }
}

fn name_sources(claim: &Claim, draft: &mut Draft) {
    let required = requirements(&claim.revisions).providers;
    let named =
        (claim.providers.keys().chain(claim.constraints.keys())).chain(&claim.options.provider);
    let elsewhere = named.filter(|provider| {
        !required.contains_key(provider)
            && required.keys().any(|implied| implied.name == provider.name)
    });
    draft.name_sources(
        &elsewhere
            .unique_by(|provider| &provider.name)
            .cloned()
            .collect_vec(),
    );
}

/// A provider that cannot be had is replaced by its stable twin, or left out if it is a bystander.
async fn make_do_with_providers(
    context: &Context,
    engine: EngineKind,
    claim: &mut Claim,
    draft: &mut Draft,
) -> Result<Result<(), Refusal>> {
    let required = requirements(&draft.configurations());
    for provider in required.providers.keys() {
        let Err(why) = context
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
                .is_ok()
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
        if requirements(&draft.configurations())
            .providers
            .contains_key(provider)
        {
            return Ok(Err(Refusal::CannotRun(why)));
        }
    }
    Ok(Ok(()))
}

fn suspects(claim: &Claim, engine: EngineKind, required: &Requirements) -> Result<Vec<Subject>> {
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

fn apply_options(claim: &mut Claim, subject: &Subject) {
    let options = claim.options.clone();
    let Subject::Provider(provider) = subject else {
        claim.engine_known_good = options.good.or(claim.engine_known_good.take());
        return;
    };
    let with_provider = |version: Version| (provider.clone(), version);
    claim.providers.extend(options.bad.map(with_provider));
    claim.known_good.extend(options.good.map(with_provider));
    if !options.state_from.is_empty() {
        claim.state_written_by = options.state_from.into_iter().map(with_provider).collect();
    }
}
