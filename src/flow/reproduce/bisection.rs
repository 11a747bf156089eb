//! Searches the releases of each suspect in turn.

use anyhow::Result;

use crate::flow::Context;
use crate::flow::bisect::{BisectRequest, bisect};
use crate::flow::probe::judge_run;
use crate::model::{Bisection, Fetched, Subject, Version};
use crate::verdict::reproduction::claim::Claim;
use crate::verdict::reproduction::suspects::{
    BisectTarget, floor, ranked, relevant_types, said_good,
};

/// Each further subject costs a search of its own.
const MOST_SUBJECTS: usize = 3;

/// The first search that finds a boundary, or else that of the likeliest subject.
pub(super) async fn search_suspects(
    context: &Context,
    claim: &Claim,
    suspects: &[Subject],
    reproduced: &BisectTarget<'_>,
) -> Result<Option<Bisection>> {
    let mut likeliest = None;
    for subject in ranked(claim, suspects, reproduced)
        .into_iter()
        .take(MOST_SUBJECTS)
    {
        let Some(bisection) = search(context, claim, &subject, reproduced).await? else {
            continue;
        };
        if bisection.cause.is_some() || bisection.fix.is_some() {
            return Ok(Some(bisection));
        }
        likeliest.get_or_insert(bisection);
    }
    Ok(likeliest)
}

async fn search(
    context: &Context,
    claim: &Claim,
    subject: &Subject,
    reproduced: &BisectTarget<'_>,
) -> Result<Option<Bisection>> {
    let BisectTarget {
        experiment,
        signature,
        ..
    } = *reproduced;
    let toolchain = &experiment.toolchain;
    let (Some(bad), Fetched::Ready(mut versions)) = (
        toolchain.version_of(subject),
        context.versions(toolchain.engine, subject).await?,
    ) else {
        return Ok(None);
    };
    let floor = floor(experiment, subject);
    // A build stands in for every release, so there are no others.
    if bad.is_build() {
        return Ok(None);
    }
    versions
        .retain(|version| !version.is_prerelease() && floor.is_none_or(|floor| version >= floor));
    let request = BisectRequest {
        failing: (toolchain, experiment.calls(reproduced.observation)),
        subject,
        versions,
        good: said_good(claim, subject),
        types: relevant_types(reproduced, subject),
    };
    let judge = async |version: Version, attempt| {
        judge_run(
            context,
            &experiment.on(subject, &version),
            signature,
            version > *bad,
            attempt,
        )
        .await
    };
    bisect(context, request, judge).await.map(Some)
}
