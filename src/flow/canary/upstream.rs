//! A report of a break for the provider's maintainers, with the smallest configuration that shows it.

use std::collections::BTreeMap;

use anyhow::Result;
use tokio::sync::SetOnce;

use crate::flow::compare::compare;
use crate::flow::minimise::{MinimiseRequest, minimise};
use crate::flow::{Context, without_secrets};
use crate::hcl;
use crate::hcl::modules::modules;
use crate::model::{Bisection, Configuration, Outcome, Subject, VENDORED, Version};
use crate::report::{CanaryVerdict, Run, UpgradeFinding, UpstreamReport};
use crate::rewrite::{self, Grain};
use crate::verdict::canary::judgement::{Tried, culprits};
use crate::verdict::canary::upgrade::Upgrade;
use crate::verdict::comparison::{Comparison, ComparisonInput};

/// Both sides of `pair` have the current releases.
pub(super) async fn write(
    context: &Context,
    pair: &ComparisonInput,
    upgrade: &Upgrade,
) -> Result<Option<UpstreamReport>> {
    let (Some(search), Some(Tried { comparison, .. })) = (&upgrade.bisection, upgrade.broken())
    else {
        return Ok(None);
    };
    let smallest = smallest(context, pair, search, comparison).await?;
    let needed = hcl::requirements(smallest.as_ref().unwrap_or(&pair.head.configuration)).providers;
    let mut toolchain = pair.head.toolchain.clone();
    toolchain
        .providers
        .retain(|it, _| needed.contains_key(it) || Subject::Provider(it.clone()) == search.subject);
    let run = Run::new(&toolchain, context.settings.source.to_string(), Vec::new());
    let mut findings = UpgradeFinding::all(comparison);
    findings.retain(|it| it.kind.verdict() == CanaryVerdict::Breaks);
    let files = smallest.as_ref().map(own_sources).unwrap_or_default();
    // Escaping would disguise a secret, so they go before this becomes Markdown.
    let (search, findings, files) = without_secrets((search.clone().into(), findings, files))?;
    Ok(Some(UpstreamReport::new(&run, &search, &findings, &files)))
}

/// Other roots' verdicts matter more than this, so it never starts in the second half of the run's time.
async fn smallest(
    context: &Context,
    pair: &ComparisonInput,
    bisection: &Bisection,
    broken: &Comparison,
) -> Result<Option<Configuration>> {
    if !context.settings.minimise || context.time_left() < context.settings.limits.run_time / 2 {
        return Ok(None);
    }
    let (whole, sought) = (&pair.head.configuration, broken.breaks());
    let judge = async |smaller: Vec<Configuration>, release: &Version| {
        let mut pair = pair.with(&bisection.subject, release);
        for side in pair.base.iter_mut().chain([&mut pair.head]) {
            side.configuration = smaller[0].clone();
        }
        let seen = compare(context, &pair).await?;
        let outcome = seen.judge(&sought, &[]).outcome;
        Ok(if seen.baseline_works {
            outcome
        } else {
            Outcome::Skipped
        })
    };
    let still_fails =
        async |smaller| Ok(judge(smaller, &bisection.reported).await? == Outcome::Fails);
    let request = MinimiseRequest {
        revisions: std::slice::from_ref(whole),
        culprits: culprits(whole, broken),
        grains: &[Grain::Arguments],
        bisection: &SetOnce::from(bisection.clone()),
    };
    let smaller = minimise(context, request, still_fails, &judge).await?;
    Ok(Some(rewrite::detach(
        smaller.as_ref().map_or(whole, |it| &it[0]),
    )))
}

/// No variable file, and no copy of a remote module.
fn own_sources(configuration: &Configuration) -> BTreeMap<String, String> {
    let files = modules(configuration)
        .into_iter()
        .flat_map(|module| module.files.to_vec());
    let own = files.filter(|file| !file.path.contains(VENDORED) && !file.text.trim().is_empty());
    own.map(|file| (file.path, file.text.to_string())).collect()
}
