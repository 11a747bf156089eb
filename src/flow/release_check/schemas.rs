//! Every type's schema under both releases.

use anyhow::Result;

use super::selection::Usage;
use super::trial::Trial;
use crate::failure::signature::describe_failure;
use crate::model::{Configuration, RunMode, Scenario, Schemas, Step, Subject, Untestable, Version};
use crate::report::{CanaryVerdict, ReleaseFinding};
use crate::verdict::schema::differences;

/// `Err` within is what a release that does not start has to say.
pub(super) async fn read(trial: &Trial<'_>, release: &Version) -> Result<Result<Schemas, String>> {
    let scenario = Scenario {
        toolchain: (trial.toolchain).with(&Subject::Provider(trial.provider.clone()), release),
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

/// Without `usage`, the release answers for every type.
pub(super) fn findings(old: &Schemas, new: &Schemas, usage: Option<&Usage>) -> Vec<ReleaseFinding> {
    let changes = differences(old, new);
    let weighed = changes
        .iter()
        .flat_map(ReleaseFinding::of_schema)
        .map(|it| {
            let worst = match usage {
                Some(usage) if !usage.shown.contains(&it.subject) => {
                    match usage.used.contains(&it.subject) {
                        true => CanaryVerdict::Changes,
                        false => CanaryVerdict::Safe,
                    }
                }
                _ => CanaryVerdict::Breaks,
            };
            ReleaseFinding {
                advice: worst == CanaryVerdict::Safe,
                verdict: it.verdict.min(worst),
                ..it
            }
        });
    weighed.collect()
}
