//! Every type's schema under both releases.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::trial::Trial;
use crate::failure::signature::describe_failure;
use crate::model::{
    Configuration, RunMode, Scenario, Schemas, Step, Toolchain, Untestable, Version,
};
use crate::report::{CanaryVerdict, ReleaseFinding};
use crate::verdict::schema::{PROVIDER, differences};

/// `Err` within is what a release that does not start has to say.
pub(super) async fn read(trial: &Trial<'_>, release: &Version) -> Result<Result<Schemas, String>> {
    let (engine, engine_version) = trial.engine.clone();
    let scenario = Scenario {
        toolchain: Toolchain {
            engine,
            engine_version,
            providers: BTreeMap::from([(trial.provider.clone(), release.clone())]),
        },
        configuration: Configuration::default(),
        conditions: RunMode::default(),
        steps: vec![Step::WholeSchema],
    };
    let mut observation = trial.context.runner.probe(&scenario, 0).await?;
    let step = observation.steps.pop().unwrap_or_default();
    Ok(match observation.untestable {
        Some(Untestable::Unloadable(why)) => Err(why),
        Some(why) => anyhow::bail!("reading the schemas of {} {release}: {why}", trial.provider),
        None if step.failed || step.schemas.providers.is_empty() => Err(describe_failure(&step)),
        None => Ok(step.schemas),
    })
}

/// Given the types in use, it leaves the others out, and leaves it to the runs to say what breaks.
pub(super) fn findings(
    old: &Schemas,
    new: &Schemas,
    used: Option<&BTreeSet<String>>,
) -> Vec<ReleaseFinding> {
    let changes = differences(old, new);
    let all = changes.iter().flat_map(ReleaseFinding::of_schema);
    let Some(used) = used else {
        return all.collect();
    };
    let is_used = |it: &ReleaseFinding| {
        it.subject == PROVIDER
            || it
                .subject
                .rsplit('.')
                .next()
                .is_some_and(|it| used.contains(it))
    };
    let advice = all.filter(is_used).map(|it| ReleaseFinding {
        verdict: it.verdict.min(CanaryVerdict::Changes),
        ..it
    });
    advice.collect()
}
