//! Fetches what explains a boundary.

use std::collections::BTreeMap;

use itertools::Itertools as _;

use crate::flow::Context;
use crate::model::{
    Calls, Configuration, Edge, EngineKind, Explanation, ProviderId, RunMode, Scenario, Schemas,
    Step, Subject, Toolchain, Version,
};
use crate::release::compare_url;
use crate::verdict::explanation::{changelog_lines, schema_changes, shortened};
use crate::wire::difference::wire_difference;

/// Best effort: what cannot be had is left out. `toolchain` gives the engine.
pub(crate) async fn explain(
    context: &Context,
    toolchain: &Toolchain,
    subject: &Subject,
    Edge { good, bad, .. }: &Edge,
    types: &[String],
    calls: &BTreeMap<Version, Calls>,
) -> Explanation {
    let mut explanation = Explanation {
        compare_url: compare_url(subject, good, bad),
        ..Explanation::default()
    };
    if let Subject::Provider(provider) = subject
        && !types.is_empty()
    {
        let (changelog, before, after) = tokio::join!(
            context.releases.changelog(toolchain.engine, provider, bad),
            schemas(context, toolchain, provider, good, types),
            schemas(context, toolchain, provider, bad, types),
        );
        let changes = before
            .zip(after)
            .map(|(old, new)| schema_changes(&old, &new));
        let steps = |version| {
            let steps = calls.get(version).into_iter().flatten();
            steps
                .map(|(name, record)| (name.as_str(), record))
                .collect_vec()
        };
        explanation.changelog = shortened(changelog_lines(changelog.naming(types), good, bad));
        explanation.schema_changes = shortened(changes.unwrap_or_default());
        explanation.wire_changes = wire_difference((good, &steps(good)), (bad, &steps(bad)));
    }
    explanation
}

/// The releases whose changelog names one of `types`.
pub(super) async fn suspects(
    context: &Context,
    engine: EngineKind,
    subject: &Subject,
    reported: &Version,
    types: &[String],
) -> Vec<Version> {
    let Subject::Provider(provider) = subject else {
        return Vec::new();
    };
    let changelog = context.releases.changelog(engine, provider, reported).await;
    changelog.naming(types).map(|(it, _)| it.clone()).collect()
}

async fn schemas(
    context: &Context,
    toolchain: &Toolchain,
    provider: &ProviderId,
    version: &Version,
    types: &[String],
) -> Option<Schemas> {
    let scenario = Scenario {
        toolchain: Toolchain {
            providers: BTreeMap::from([(provider.clone(), version.clone())]),
            ..toolchain.clone()
        },
        configuration: Configuration::default(),
        conditions: RunMode::default(),
        steps: vec![Step::Schema(types.to_vec())],
    };
    let probe = tokio::time::timeout(context.time_left(), context.runner.probe(&scenario, 0));
    let mut observation = probe
        .await
        .ok()?
        .inspect_err(|error| tracing::debug!("no schema of {version}: {error:#}"))
        .ok()?;
    let step = observation
        .steps
        .pop()
        .filter(|_| observation.untestable.is_none())?;
    // With no provider at all, the engine could not tell; that must not read as "removed".
    (!step.failed && !step.schemas.providers.is_empty()).then_some(step.schemas)
}
