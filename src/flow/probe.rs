//! Judges one release, or one build, by a run of an experiment.

use crate::failure::signature::Signature;
use crate::flow::Context;
use crate::model::Calls;
use crate::model::Judgement;
use crate::model::Outcome;
use crate::verdict::reproduction::experiment::Experiment;
use anyhow::Result;
use std::time::Duration;
use tokio::time::timeout;

/// For the apply that shows whether a release only fails later.
const MOST_TIME_TO_APPLY: Duration = Duration::from_secs(30);

/// One run of one release or build. `is_later` than the release that was reported.
pub(super) async fn judge_run(
    context: &Context,
    experiment: &Experiment,
    signature: &Signature,
    is_later: bool,
    attempt: usize,
) -> Result<(Judgement, Calls)> {
    let seen = context
        .runner
        .probe(&experiment.scenario(), attempt)
        .await?;
    let mut judgement = experiment.judge(signature, &seen, is_later);
    if judgement.outcome == Outcome::Passes
        && let Some(whole) = experiment.applied()
    {
        let later = timeout(
            MOST_TIME_TO_APPLY,
            context.runner.probe(&whole.scenario(), 0),
        )
        .await;
        if let Ok(later) = later {
            judgement = whole.judge_later(signature, &later?).unwrap_or(judgement);
        }
    }
    Ok((judgement, experiment.calls(&seen)))
}
