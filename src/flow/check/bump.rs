//! Whether a provider that the change moves is what breaks it.

use anyhow::Result;

use crate::flow::Context;
use crate::flow::compare::{bisect, compare};
use crate::model::{Bisection, ProviderId, Subject, Version};
use crate::verdict::comparison::{Comparison, ComparisonInput};

/// Each with its old and its new release.
fn upgrades(pair: &ComparisonInput) -> Vec<(&ProviderId, &Version, &Version)> {
    let old = pair.base.iter().flat_map(|base| &base.toolchain.providers);
    old.filter_map(|(provider, old)| {
        let new = pair.head.toolchain.providers.get(provider)?;
        (new > old).then_some((provider, old, new))
    })
    .collect()
}

/// Bisects the first provider that breaks something by itself, with the others at their old releases.
pub(super) async fn blame(
    context: &Context,
    pair: &ComparisonInput,
    result: &Comparison,
) -> Result<Option<Bisection>> {
    let upgrades = upgrades(pair);
    if upgrades.is_empty() || result.breaks().is_empty() {
        return Ok(None);
    }
    let mut reverted = pair.clone();
    for (provider, old, _) in &upgrades {
        reverted = reverted.with(&Subject::Provider((*provider).clone()), old);
    }
    let anyway = compare(context, &reverted).await?.breaks();
    for &(provider, old, new) in &upgrades {
        let subject = Subject::Provider(provider.clone());
        let alone = reverted.with(&subject, new);
        let broken = compare(context, &alone).await?;
        if broken.breaks().iter().any(|it| !it.is_among(&anyway)) {
            let listed = context
                .versions(pair.head.toolchain.engine, &subject)
                .await?;
            let mut versions = listed.ready().unwrap_or_default();
            versions.retain(|it| it == old || (old < it && it < new && !it.is_prerelease()));
            return bisect(context, &alone, &subject, versions, old, &broken, &anyway)
                .await
                .map(Some);
        }
    }
    Ok(None)
}
