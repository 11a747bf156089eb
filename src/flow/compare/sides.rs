//! Gets a root ready to run: its modules, its releases and its set-up configuration.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;

use crate::flow::context::Context;
use crate::model::{
    Configuration, Constraint, EngineKind, Fetched, Omission, Subject, Toolchain, Version,
    bad_input, ready,
};
use crate::project::Project;
use crate::search::{Basis, ReleaseRequest};
use crate::verdict::comparison::{ComparisonInput, Side, Substitute};
use crate::verdict::module_calls;
use crate::{hcl, release};

/// Where the configuration leaves a choice, takes the release that `like` has.
pub(in crate::flow) async fn prepare(
    context: &Context,
    configuration: Fetched<Configuration>,
    like: Option<&Toolchain>,
) -> Result<Fetched<Side>> {
    let mut configuration = ready!(configuration);
    let claimed = hcl::requirements(&configuration).engine_kind;
    let engine = context.engine(claimed.or(like.map(|it| it.engine))).await?;
    module_calls::write_out(&mut configuration);
    let uncopied = loop {
        let uncopied =
            release::vendor_modules(&mut configuration, engine, &context.releases).await?;
        // A copy may compute the sources of its own modules.
        if !module_calls::write_out(&mut configuration).has_any {
            break uncopied;
        }
    };
    let missing_modules = uncopied
        .missing
        .into_iter()
        .map(|(source, why)| (source, format!("a module cannot be had: {why}")));
    let missing_modules = missing_modules.collect();
    let requirements = hcl::requirements(&configuration);
    let too_large = configuration
        .left_out
        .iter()
        .filter(|(_, it)| **it == Omission::TooLarge)
        .collect_vec();
    let mut notes = Vec::new();
    if let Some((path, _)) = too_large.first() {
        notes.push(format!(
            "Files that do not fit in limits.config_size or limits.config_files were left out: {}, such as `{path}`.",
            too_large.len()
        ));
    }
    notes.extend(
        configuration
            .terragrunt
            .iter()
            .map(|it| format!("Terragrunt {it} rendered it.")),
    );
    let mut substitutes = BTreeMap::new();
    let mut choose = async |subject: Subject, locked: Option<&Version>, allowed: &Constraint| {
        let usual = like
            .filter(|it| it.engine == engine)
            .and_then(|it| it.version_of(&subject));
        let request = ReleaseRequest {
            named: None,
            locked,
            allowed,
            usual,
        };
        let choice = ready!(context.choose(engine, &subject, request).await?);
        notes.extend(choice.notes(&subject));
        if matches!(choice.basis, Basis::InPlaceOf(_) | Basis::NotAllowed) {
            substitutes.insert(
                subject,
                Substitute {
                    ran: choice.version.clone(),
                    other: choice.fallbacks.first().cloned(),
                },
            );
        }
        anyhow::Ok(Fetched::<_>::Ready(choice.version))
    };
    let pinned = requirements.engine_version.as_ref().filter(|it| {
        let allowed = requirements.engine_constraint(engine, it);
        claimed == Some(engine) && (it.is_prerelease() || allowed.allows(it))
    });
    let asked = context.settings.engine.as_ref();
    let engine_version = match asked.and_then(|it| it.version.clone()) {
        Some(version) => version,
        None => {
            let subject = Subject::Engine(engine);
            let releases = ready!(context.versions(engine, &subject).await?);
            let is_allowed = |it: &&Version| requirements.engine_constraint(engine, it).allows(it);
            let allowed = (pinned.or(releases.iter().rfind(is_allowed)))
                .map_or(&requirements.engine, |it| {
                    requirements.engine_constraint(engine, it)
                });
            ready!(choose(subject, pinned, allowed).await?)
        }
    };
    let (mut providers, mut absent) = (BTreeMap::new(), BTreeMap::new());
    for (provider, allowed) in &requirements.providers {
        let locked = requirements.locked.get(provider);
        match choose(Subject::Provider(provider.clone()), locked, allowed).await? {
            Fetched::Ready(version) => drop(providers.insert(provider.clone(), version)),
            Fetched::Unavailable(why) => drop(absent.insert(provider.clone(), why)),
        }
    }
    let toolchain = Toolchain {
        engine,
        engine_version,
        providers,
    };
    if engine == EngineKind::Terraform && toolchain.is_at_least(1, 15, 0) {
        module_calls::drop_const(&mut configuration);
    }
    Ok(Fetched::Ready(Side {
        configuration,
        toolchain,
        requirements,
        absent,
        missing_modules,
        outages: (uncopied.outages.into_iter())
            .map(|(source, it)| (source, format!("{it:#}")))
            .collect(),
        bystanders: BTreeSet::new(),
        unedited: BTreeSet::new(),
        substitutes,
        notes,
    }))
}

/// `head` is the root at `path`. It has no base yet.
pub(in crate::flow) async fn pair(
    context: &Context,
    project: &Project,
    path: &str,
    head: Fetched<Configuration>,
) -> Result<Fetched<ComparisonInput>> {
    let head = ready!(prepare(context, head, None).await?);
    let mut setup = None;
    if let Some((written, configuration)) = project.setup(path)? {
        let side = prepare(context, configuration, Some(&head.toolchain)).await?;
        let side = side
            .result()
            .and_then(|it| it.lacks_a_module().map_or(Ok(it), Err));
        let unusable = |why| {
            bad_input(format!(
                "the set-up configuration {written} cannot be used: {why}"
            ))
        };
        setup = Some(side.map_err(unusable)?);
    }
    Ok(Fetched::Ready(ComparisonInput {
        base: None,
        head,
        setup,
        depth: project.depth(path),
        time: context.settings.check.root_time.0,
        time_limit: "check.root_time",
        exports: false,
        names: ["The base", "The change"],
    }))
}
