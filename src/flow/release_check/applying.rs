//! Applies an example to a service with each release, for what no plan shows.

use anyhow::Result;
use itertools::Itertools;

use super::trial::Trial;
use crate::flow::compare::emulate;
use crate::hcl::graph::Graph;
use crate::model::{Api, Calls, Depth, Fetched};
use crate::report::{ReleaseCheck, ReleaseFinding, Remark};
use crate::verdict::comparison::{Comparison, Side, Stage};
use crate::verdict::release::example::Example;
use crate::verdict::release::regression::{Kind, Regression, Way, changes, distinct};
use crate::wire::difference::{asks_no_more, changed_calls};

/// The service may lack a part of it. That part can still fail under the new release before it asks the service.
pub(super) async fn apply(trial: &Trial<'_>, example: &Example) -> Result<ReleaseCheck> {
    let mut part = ReleaseCheck::default();
    let Fetched::Ready(side) = trial.side(trial.batch(&[example]).configuration).await? else {
        return Ok(part);
    };
    let old = run(trial, &side, Way::OldFromEmpty, 0).await?;
    let is_built = old.coverage.exercised == old.coverage.total && old.coverage.total > 0;
    if old.depth < Depth::Apply || old.findings.iter().any(|it| it.is_error()) {
        return Ok(part);
    }
    let (mut found, calls) = regressions(trial, &side, &old, is_built, 0).await?;
    // A service can fail by chance.
    if found.iter().any(|it| !it.is_possible) {
        let (again, _) = regressions(trial, &side, &old, is_built, 1).await?;
        found.retain(|it| again.iter().any(|other| other.is(it)));
    }
    for error in found.iter_mut().filter(|_| is_imitated(trial)) {
        if matches!(error.kind, Kind::Apply | Kind::State | Kind::Invalid) {
            error.is_possible = !precedes_its_requests(trial, example, error, &calls).await?;
        }
    }
    let finding = |it| ReleaseFinding {
        // Its plan may have counted it already.
        occurrences: 0,
        ..ReleaseFinding::of_example(it, &example.name, example.listing())
    };
    part.findings = found.into_iter().map(finding).collect();
    let requests = changed_calls((trial.old, &old.calls), (trial.new, &calls));
    part.requests = (requests.iter().filter(|_| is_built))
        .map(|it| Remark::new(&example.name, it))
        .collect();
    part.coverage.applied = usize::from(is_built);
    Ok(part)
}

/// An imitation answers less than the cloud does, and not always in its form.
fn is_imitated(trial: &Trial<'_>) -> bool {
    matches!(trial.provider.facts().api, Api::Cloud | Api::Any)
}

/// Whether the failing block adds no request to those of what it needs, so that no answer can be to blame.
async fn precedes_its_requests(
    trial: &Trial<'_>,
    example: &Example,
    error: &Regression,
    from_empty: &Calls,
) -> Result<bool> {
    let (engine, mut made) = (trial.toolchain.engine, Vec::new());
    let Some(slices) = error
        .block
        .as_ref()
        .and_then(|it| example.with_and_without(it, engine))
    else {
        return Ok(false);
    };
    let way = if error.kind == Kind::State {
        Way::Upgrade
    } else {
        Way::NewFromEmpty
    };
    for slice in &slices {
        let Fetched::Ready(side) = trial.side(trial.batch(&[slice]).configuration).await? else {
            return Ok(false);
        };
        made.push(run(trial, &side, way, 0).await?.calls);
    }
    // A provider signs in as it plans, but not if it has nothing to plan.
    let signing_in = from_empty
        .iter()
        .take(usize::from(error.kind != Kind::Invalid));
    let others = made[1].iter().chain(signing_in).cloned().collect();
    Ok(asks_no_more(&made[0], &others))
}

async fn run(trial: &Trial<'_>, side: &Side, way: Way, attempt: usize) -> Result<Comparison> {
    Box::pin(emulate(&trial.quiet, &trial.pair(side, way), attempt)).await
}

/// With the calls that the new release makes from empty.
async fn regressions(
    trial: &Trial<'_>,
    side: &Side,
    old: &Comparison,
    is_built: bool,
    attempt: usize,
) -> Result<(Vec<Regression>, Calls)> {
    let (graph, mut found) = (Graph::new(&side.configuration), Vec::new());
    let fresh = run(trial, side, Way::NewFromEmpty, attempt).await?;
    let upgraded = match is_built {
        true => run(trial, side, Way::Upgrade, attempt).await?,
        false => Comparison::default(),
    };
    for (comparison, way) in [(&fresh, Way::NewFromEmpty), (&upgraded, Way::Upgrade)] {
        let new = comparison.findings.iter().filter(|it| {
            let is_known = old.findings.iter().any(|other| other.reads_as(it));
            (it.is_error() || it.stage == Stage::SecondPlan) && it.new && !is_known
        });
        let new = new.filter(|_| comparison.baseline_works);
        found.extend(new.map(|it| Regression::of_message(it, &graph, way)));
    }
    let read = changes(&upgraded, &graph, |_| upgraded.has_state).collect_vec();
    found.extend(read.into_iter().map(|it| Regression {
        is_possible: it.is_possible || is_imitated(trial),
        ..it
    }));
    Ok((distinct(found).collect(), fresh.calls))
}
