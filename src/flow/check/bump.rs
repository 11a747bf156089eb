//! Whether a provider that the change moves is what breaks it.

use anyhow::Result;

use crate::flow::Context;
use crate::flow::compare::{Comparison, Pair, bisect, compare, releases_between};
use crate::release::{ProviderId, Subject, Version};
use crate::report::Bisection;

/// Each with its old and its new release.
fn upgrades(pair: &Pair) -> Vec<(&ProviderId, &Version, &Version)> {
    let old = pair
        .first
        .iter()
        .flat_map(|first| &first.toolchain.providers);
    old.filter_map(|(provider, old)| {
        let new = pair.second.toolchain.providers.get(provider)?;
        (new > old).then_some((provider, old, new))
    })
    .collect()
}

/// Bisects the first provider that breaks something by itself, with the others at their old releases.
pub(super) async fn blame(
    context: &Context,
    pair: &Pair,
    result: &Comparison,
) -> Result<Option<Bisection>> {
    let upgrades = upgrades(pair);
    if upgrades.is_empty() || result.breaks().is_empty() {
        return Ok(None);
    }
    let mut reverted = pair.clone();
    for (provider, old, _) in &upgrades {
        reverted.second = reverted.second.with(provider, old);
    }
    let anyway = compare(context, &reverted).await?.breaks();
    for &(provider, old, new) in &upgrades {
        let subject = Subject::Provider(provider.clone());
        let alone = reverted.with(&subject, new);
        let broken = compare(context, &alone).await?;
        if broken
            .breaks()
            .iter()
            .any(|it| !anyway.iter().any(|known| known.resembles(it)))
        {
            let versions = releases_between(context, pair, &subject, old, new).await?;
            return bisect(context, &alone, &subject, versions, old, &broken, &anyway)
                .await
                .map(Some);
        }
    }
    Ok(None)
}

/// A bump to a release that the source lacks was not tested, whatever ran in its place.
pub(super) fn untested(pair: &Pair) -> Option<String> {
    let before = &pair.first.as_ref()?.requirements.locked;
    let second = &pair.second;
    let (provider, version) = second
        .requirements
        .locked
        .iter()
        .find(|(provider, version)| {
            before.get(provider).is_some_and(|old| old != *version)
                && second.requirements.providers.contains_key(provider)
                && second.toolchain.providers.get(provider) != Some(version)
        })?;
    Some(format!(
        "The change locks {provider} at {version}, and that release could not be run."
    ))
}
