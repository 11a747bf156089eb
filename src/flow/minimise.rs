//! Minimises a failure, and checks that its boundaries hold for what is left.

use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::future::try_join_all;
use itertools::Itertools;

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
    pub(super) bisection: &'a Bisection,
}

/// `None` if nothing could go. `judge` runs smaller revisions on another release.
pub(super) async fn minimise(
    context: &Context,
    request: MinimiseRequest<'_>,
    mut still_fails: impl AsyncFnMut(Vec<Configuration>) -> Result<bool>,
    judge: impl AsyncFn(Vec<Configuration>, &Version) -> Result<Outcome>,
) -> Result<Option<Vec<Configuration>>> {
    let _task = context.progress.task("Minimising");
    let Bisection {
        cause,
        fix,
        reported,
        ..
    } = request.bisection;
    let edges = cause
        .iter()
        .chain(fix)
        .flat_map(|it| [(&it.good, true), (&it.bad, false)]);
    let edges = edges
        .filter(|(it, _)| *it != reported)
        .unique()
        .collect_vec();
    let deadline = Instant::now() + MOST_TIME;
    for grain in request.grains {
        let mut runs = 0;
        let within_budget = async |smaller| {
            runs += 1;
            if runs > MOST_RUNS || Instant::now() > deadline {
                return Ok(None);
            }
            still_fails(smaller).await.map(Some)
        };
        let smaller =
            rewrite::minimise(request.revisions, &request.culprits, *grain, within_budget).await?;
        if smaller == request.revisions {
            break;
        }
        let holds = edges.iter().map(async |(version, is_good)| {
            let outcome = judge(smaller.clone(), version).await?;
            anyhow::Ok(outcome != Outcome::Skipped && (outcome == Outcome::Passes) == *is_good)
        });
        if !try_join_all(holds).await?.contains(&false) {
            return Ok(Some(smaller));
        }
    }
    Ok(None)
}
