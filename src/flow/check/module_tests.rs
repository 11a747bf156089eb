//! Runs a module's own tests on both sides of a change.

use anyhow::Result;
use tokio::time::timeout;

use crate::flow::Context;
use crate::model::{Api, RunMode, Scenario, Step, StepResult};
use crate::verdict::comparison::module_tests::{has_tests, judge};
use crate::verdict::comparison::{Comparison, ComparisonInput, Side};

pub(super) async fn run(
    context: &Context,
    pair: &ComparisonInput,
    comparison: &mut Comparison,
) -> Result<()> {
    if !has_tests(&pair.head) {
        return Ok(());
    }
    pair.require_modules()?;
    let head = test(context, pair, &pair.head).await?;
    // The base matters only where the head has something wrong.
    let is_clean = head
        .as_ref()
        .is_ok_and(|it| !it.failed && it.test_runs.iter().all(|it| it.passed == Some(true)));
    let base = match pair.base.as_ref().filter(|it| has_tests(it) && !is_clean) {
        Some(base) => test(context, pair, base).await?.ok(),
        None => None,
    };
    judge(pair, base.as_ref(), head, comparison)
}

/// Or why they did not run.
async fn test(
    context: &Context,
    pair: &ComparisonInput,
    side: &Side,
) -> Result<Result<StepResult, String>> {
    if let Some(why) = side
        .absent
        .values()
        .chain(side.missing_modules.values())
        .next()
    {
        return Ok(Err(why.clone()));
    }
    if !side.toolchain.is_at_least(1, 6, 0) {
        return Ok(Err("that needs an engine from 1.6 on".to_owned()));
    }
    let is_simulated = context.settings.provider_host
        && side
            .toolchain
            .providers
            .keys()
            .any(|it| it.facts().api == Api::Cloud);
    let conditions = RunMode {
        simulation: is_simulated.then(|| pair.reads()),
        ..RunMode::default()
    };
    let scenario = Scenario {
        toolchain: side.toolchain.clone(),
        configuration: side.configuration.clone(),
        conditions,
        steps: vec![Step::Test],
    };
    let Ok(observation) = timeout(
        pair.time.min(context.time_left()),
        context.runner.probe(&scenario, 0),
    )
    .await
    else {
        return Ok(Err(format!("they did not fit in {}", pair.time_limit)));
    };
    let mut observation = observation?;
    Ok(match observation.untestable {
        Some(why) => Err(why.to_string()),
        None => Ok(observation.steps.pop().unwrap_or_default()),
    })
}
