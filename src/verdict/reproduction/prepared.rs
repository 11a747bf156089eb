//! What will run for a claim, and the repairs that need no run.

use itertools::Itertools;

use super::answer::Refusal;
use super::claim::{Claim, shown_resources};
use super::missing_info;
use crate::failure::signature::Symptom;
use crate::hcl::modules::{Module, local_source};
use crate::hcl::{self, Node, Requirements};
use crate::model::{Configuration, Fetched, ProviderId, Subject, Toolchain, Version, join};
use crate::rewrite::repair::Draft;
use crate::search::Basis;
use crate::search::select::{Choice, nearest};

pub(crate) struct Prepared {
    pub(crate) draft: Draft,
    pub(crate) toolchain: Toolchain,
    /// The claim's, as releases that can be had.
    pub(crate) history: Vec<(ProviderId, Version)>,
    /// The likeliest suspect's releases that people upgrade from: the one before, and the last of the minor version before.
    pub(crate) previous: Vec<(ProviderId, Version)>,
    /// Whose releases may explain the failure, likeliest first. Never empty.
    pub(crate) suspects: Vec<Subject>,
    /// Other releases that the claim may mean, of the first suspect and of the engine.
    pub(crate) fallbacks: Vec<(Subject, Version)>,
    /// Releases that are not the ones claimed, each with why another runs.
    pub(crate) substitutes: Vec<(Subject, String)>,
    /// Those of them for which the claim names no release.
    pub(crate) unnamed: Vec<Subject>,
    pub(crate) notes: Vec<String>,
}

impl Prepared {
    pub(crate) fn notes_for(&self, ran: &Toolchain) -> Vec<String> {
        let substitutes = self.substitutes.iter().filter_map(|(subject, why)| {
            Some(format!(
                "This ran on {subject} {}, since {why}.",
                ran.version_of(subject)?
            ))
        });
        substitutes.chain(self.notes.iter().cloned()).collect()
    }

    /// Those that run on another release than the one claimed.
    pub(crate) fn stand_ins(&self) -> Vec<Subject> {
        let subjects = self.substitutes.iter().map(|(it, _)| it);
        subjects
            .filter(|it| !self.unnamed.contains(it))
            .cloned()
            .collect()
    }

    pub(crate) fn lacks_the_suspects_release(&self) -> bool {
        self.stand_ins().contains(&self.suspects[0])
    }

    pub(crate) fn take(&mut self, subject: &Subject, choice: Choice, is_worth_a_note: bool) {
        if let Subject::Provider(provider) = subject {
            self.toolchain
                .providers
                .insert(provider.clone(), choice.version);
        }
        self.unnamed
            .extend((choice.basis == Basis::Allowed).then(|| subject.clone()));
        let why = match choice.basis {
            Basis::Exact => None,
            Basis::Allowed => {
                is_worth_a_note.then(|| "nothing says which release failed".to_owned())
            }
            Basis::InPlaceOf(wanted) => Some(format!("the source does not have {wanted}")),
            Basis::NotAllowed => Some("the source has none that the constraints allow".to_owned()),
        };
        self.substitutes
            .extend(why.map(|why| (subject.clone(), why)));
        if self.suspects[0] == *subject || matches!(subject, Subject::Engine(_)) {
            let others = choice
                .fallbacks
                .into_iter()
                .map(|version| (subject.clone(), version));
            self.fallbacks.splice(..0, others);
        }
    }

    /// Takes these releases, since the engine could not load the providers that were chosen.
    pub(crate) fn pair(&mut self, loadable: Toolchain) {
        let refused = std::mem::replace(&mut self.toolchain, loadable);
        let engine = Subject::Engine(refused.engine);
        let providers = refused.providers.keys().cloned().map(Subject::Provider);
        for subject in providers.chain([engine.clone()]) {
            let Some(was) = refused.version_of(&subject) else {
                continue;
            };
            if self.toolchain.version_of(&subject) == Some(was) {
                continue;
            }
            let why = if subject == engine {
                self.unnamed.retain(|it| *it != engine);
                self.draft = (self.draft.clone()).for_engine(&self.toolchain.engine_version);
                format!("{was} cannot load the providers")
            } else {
                self.previous.clear();
                format!("nothing says which release failed and the engine does not run with {was}")
            };
            self.fallbacks.retain(|(it, _)| *it != subject);
            self.substitutes.retain(|(it, _)| *it != subject);
            self.substitutes.push((subject, why));
        }
    }

    pub(crate) fn add_state_writer(
        &mut self,
        provider: &ProviderId,
        wanted: &Version,
        versions: &[Version],
    ) {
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

/// What all the revisions ask for; constraints and locks are those of the last.
pub(crate) fn requirements(revisions: &[Configuration]) -> Requirements {
    let mut all = revisions.last().map(hcl::requirements).unwrap_or_default();
    for earlier in revisions.iter().rev().skip(1).map(hcl::requirements) {
        all.types.extend(earlier.types);
        for provider in earlier.providers.into_keys() {
            all.providers.entry(provider).or_default();
        }
    }
    all
}

pub(crate) fn leave_out_absent_modules(
    claim: &Claim,
    draft: &mut Draft,
    unavailable: Vec<String>,
) -> Fetched<(), Refusal> {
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
    let shown = shown_resources(&draft.legible_configurations());
    let culprit_is_shown = claim
        .culprits()
        .any(|culprit| shown.iter().any(|resource| resource.same_type(culprit)));
    match unavailable.into_iter().next() {
        _ if culprit_is_shown => Fetched::Ready(()),
        Some(why) => Fetched::Unavailable(Refusal::CannotRun(why)),
        None if left_out => Fetched::Unavailable(Refusal::Needs(missing_info::module())),
        None => Fetched::Ready(()),
    }
}

/// Ties each signature to the resources that the configuration shows.
pub(crate) fn anchor_signatures(claim: &mut Claim, draft: &Draft) -> Fetched<(), Refusal> {
    let shown = shown_resources(&draft.legible_configurations());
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
        Some(resource) => Fetched::Unavailable(Refusal::Needs(missing_info::resource(&resource))),
        None => Fetched::Ready(()),
    }
}

pub(crate) fn name_sources(claim: &Claim, draft: &mut Draft) {
    let required = requirements(&draft.legible_configurations()).providers;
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

pub(crate) fn apply_options(claim: &mut Claim, subject: &Subject) {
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
