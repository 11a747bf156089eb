//! For a report with no symptom to look for: compares its release with the one said to work.

use anyhow::Result;

use crate::flow::Context;
use crate::flow::bisect::{BisectRequest, bisect};
use crate::model::{Fetched, Step, Version};
use crate::report::{Triage, TriageVerdict};
use crate::search::select::nearest;
use crate::verdict::reproduction::attempt::Attempt;
use crate::verdict::reproduction::claim::Claim;
use crate::verdict::reproduction::difference::{Difference, behaviour};
use crate::verdict::reproduction::prepared::Prepared;
use crate::verdict::reproduction::suspects::said_good;

/// Never says "reproduced": nothing shows that the difference is what the reporter means.
pub(super) async fn search(
    context: &Context,
    claim: &Claim,
    prepared: &Prepared,
    attempt: &Attempt,
    mut triage: Triage,
) -> Result<Triage> {
    triage.verdict = TriageVerdict::NeedsInfo;
    let (experiment, toolchain) = (&attempt.experiment, &attempt.experiment.toolchain);
    let Some((subject, good, bad)) = prepared
        .suspects
        .iter()
        .find_map(|it| Some((it, said_good(claim, it)?, toolchain.version_of(it)?)))
    else {
        return Ok(triage);
    };
    let Fetched::Ready(mut versions) = context.versions(toolchain.engine, subject).await? else {
        return Ok(triage);
    };
    versions.retain(|it| !it.is_prerelease());
    let Some(good) = nearest(&versions, good).into_iter().find(|it| it != bad) else {
        return Ok(triage);
    };
    let run = async |version: &Version, attempt| {
        let experiment = experiment.on(subject, version);
        let mut scenario = experiment.scenario();
        scenario.steps.push(Step::State);
        let seen = context.runner.probe(&scenario, attempt).await?;
        anyhow::Ok((behaviour(&experiment, &seen), experiment.calls(&seen)))
    };
    let Some(runs) = context
        .in_time(async { tokio::try_join!(run(&good, 0), run(&good, 1), run(bad, 0), run(bad, 1)) })
        .await
    else {
        return Ok(triage);
    };
    let (
        (Some(good_once), _),
        (Some(good_again), _),
        (Some(bad_once), calls),
        (Some(bad_again), _),
    ) = runs?
    else {
        return Ok(triage);
    };
    let compared = bad_once.compared();
    let Some(difference) = Difference::between(&[good_once, good_again], &[bad_once, bad_again])
    else {
        triage.reason = Some(format!(
            "No difference between {subject} {good} and {bad} shows here in their {compared}."
        ));
        return Ok(triage);
    };
    triage.reason = Some(format!(
        "{subject} {good} and {bad} behave differently here, as shown. The report does not say enough to tell whether that is its problem."
    ));
    triage.observed = Some(difference.describe());
    let judge = async |version: Version, attempt| {
        run(&version, attempt)
            .await
            .map(|(seen, calls)| (difference.judge(seen.as_ref()), calls))
    };
    let request = BisectRequest {
        failing: (toolchain, calls),
        subject,
        versions,
        good: Some(&good),
        types: Vec::new(),
    };
    triage.bisection = Some(bisect(context, request, judge).await?.into());
    Ok(triage)
}
