//! Runs examples together, and tells what each of them did.

use anyhow::Result;
use itertools::Itertools;

use super::completion::complete;
use super::trial::Trial;
use crate::flow::compare::compare;
use crate::model::Fetched;
use crate::report::Remark;
use crate::verdict::release::example::Example;
use crate::verdict::release::regression::{Outcome, Way, outcomes};

/// Of one batch in one way. A release that fails everywhere would otherwise take two for each example.
const MOST_RUNS: usize = 40;

/// Either any number of fragments, or one whole root.
pub(super) async fn judge(
    trial: &Trial<'_>,
    mut examples: Vec<Example>,
) -> Result<(Vec<(Example, Outcome)>, Vec<Remark>)> {
    let (mut judged, mut failures) = (Vec::new(), Vec::new());
    let mut ways = vec![Way::OldFromEmpty, Way::NewFromEmpty, Way::Upgrade];
    if examples.iter().all(|it| it.is_fragment) {
        (examples, failures) = complete(trial, examples).await?;
        ways.remove(0);
    }
    for way in ways {
        examples = sift(trial, examples, way, &mut judged).await?;
    }
    Ok((judged, failures))
}

/// Returns the examples that this way of running them does not settle.
pub(super) async fn sift(
    trial: &Trial<'_>,
    examples: Vec<Example>,
    way: Way,
    judged: &mut Vec<(Example, Outcome)>,
) -> Result<Vec<Example>> {
    let (mut waiting, mut passed, mut runs) = (vec![examples], Vec::new(), 0);
    while let Some(mut group) = waiting.pop() {
        if group.is_empty() {
            continue;
        }
        runs += 1;
        let batch = trial.batch(&group.iter().collect_vec());
        let side = match runs > MOST_RUNS {
            true => Fetched::Unavailable("Too many examples beside it fail.".to_owned()),
            false => trial.side(batch.configuration.clone()).await?,
        };
        let side = match side {
            Fetched::Ready(side) => side,
            Fetched::Unavailable(why) => {
                let outcome = match way {
                    Way::OldFromEmpty => Outcome::FailsAlready(why),
                    _ => Outcome::NotJudged(why),
                };
                judged.extend(group.into_iter().map(|it| (it, outcome.clone())));
                continue;
            }
        };
        let comparison = Box::pin(compare(&trial.quiet, &trial.pair(&side, way))).await?;
        match outcomes(&batch, &side, &comparison, way) {
            None => passed.extend(group),
            Some(settled) if settled.is_empty() => {
                waiting.extend([group.split_off(group.len() / 2), group]);
            }
            Some(mut settled) => {
                let mut rest = Vec::new();
                for (position, example) in group.into_iter().enumerate() {
                    match settled.remove(&position) {
                        Some(outcome) => judged.push((example, outcome)),
                        None => rest.push(example),
                    }
                }
                waiting.push(rest);
            }
        }
    }
    Ok(passed)
}
