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
use crate::verdict::release::regression::{Regression, Way, changes, distinct};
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
    // The service may refuse a request that the old release never got to make.
    if !is_built && !asks_no_more(&calls, &old.calls) {
        return Ok(part);
    }
    // A service can fail by chance.
    if found.iter().any(|it| !it.is_possible) {
        let (again, _) = regressions(trial, &side, &old, is_built, 1).await?;
        found.retain(|it| again.iter().any(|other| other.is(it)));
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
    // An imitation reads back less than the cloud does.
    let is_imitated = matches!(trial.provider.facts().api, Api::Cloud | Api::Any);
    let read = changes(&upgraded, &graph, |_| upgraded.has_state).collect_vec();
    found.extend(read.into_iter().map(|it| Regression {
        is_possible: it.is_possible || is_imitated,
        ..it
    }));
    Ok((distinct(found).collect(), fresh.calls))
}
