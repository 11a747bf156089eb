//! Minimises a failure, and checks that its boundaries hold for what is left.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::future::try_join_all;
use itertools::Itertools;
use tokio::sync::SetOnce;

use super::context::Context;
use crate::model::{Bisection, Configuration, Outcome, Version};
use crate::rewrite;
use crate::rewrite::Grain;

const MOST_RUNS: usize = 80;
const MOST_TIME: Duration = Duration::from_mins(2);

pub(super) struct MinimiseRequest<'a> {
    pub(super) revisions: &'a [Configuration],
    pub(super) culprits: Vec<String>,
    /// The next is tried if the boundaries do not hold for what this one leaves.
    pub(super) grains: &'a [Grain],
    /// The search may still be going on.
    pub(super) bisection: &'a SetOnce<Bisection>,
}

/// `None` if nothing could go. `judge` runs smaller revisions on another release.
/// It begins before the search ends if that leaves a core idle.
pub(super) async fn minimise(
    context: &Context,
    request: MinimiseRequest<'_>,
    mut still_fails: impl AsyncFnMut(Vec<Configuration>) -> Result<bool>,
    judge: impl AsyncFn(Vec<Configuration>, &Version) -> Result<Outcome>,
) -> Result<Option<Vec<Configuration>>> {
    tokio::select! {
        _ = request.bisection.wait() => {}
        () = context.runner.add_place_when_idle() => {}
    }
    let _task = context.progress.task("Minimising");
    let deadline = Instant::now() + MOST_TIME;
    let mut slowest = Duration::ZERO;
    for grain in request.grains {
        let mut runs = 0;
        let within_budget = async |smaller| {
            runs += 1;
            let start = Instant::now();
            if runs > MOST_RUNS || start + slowest > deadline {
                return Ok(None);
            }
            let fails = still_fails(smaller).await?;
            slowest = slowest.max(start.elapsed());
            Ok(Some(fails))
        };
        let smaller =
            rewrite::minimise(request.revisions, &request.culprits, *grain, within_budget).await?;
        if smaller == request.revisions {
            break;
        }
        let holds = edges(request.bisection.wait().await).map(async |(version, is_good)| {
            let outcome = judge(smaller.clone(), version).await?;
            anyhow::Ok(outcome != Outcome::Skipped && (outcome == Outcome::Passes) == is_good)
        });
        if !try_join_all(holds).await?.contains(&false) {
            return Ok(Some(smaller));
        }
    }
    Ok(None)
}

/// The releases on either side of each boundary, with whether they pass.
fn edges(bisection: &Bisection) -> impl Iterator<Item = (&Version, bool)> {
    let boundaries = bisection.cause.iter().chain(&bisection.fix);
    boundaries
        .flat_map(|it| [(&it.good, true), (&it.bad, false)])
        .filter(|(it, _)| **it != bisection.reported)
        .unique()
}
