//! Plans a batch of examples under both releases, and holds each finding to a control.

use anyhow::Result;
use itertools::Itertools;

use super::completion::complete;
use super::trial::Trial;
use crate::flow::compare::compare;
use crate::model::Fetched;
use crate::report::{ReleaseCheck, ReleaseFinding, Remark};
use crate::verdict::release::example::Example;
use crate::verdict::release::regression::{Judgement, Kind, Outcome, Regression, Way, outcomes};

/// Of one batch in one way. A release that fails everywhere would otherwise take two for each example.
const MOST_RUNS: usize = 40;

/// The batch's part of the report, and its examples as they were completed.
pub(super) async fn plan(
    trial: &Trial<'_>,
    examples: Vec<Example>,
) -> Result<(ReleaseCheck, Vec<Example>)> {
    let mut part = ReleaseCheck::default();
    let (judged, failures) = judge(trial, examples).await?;
    part.failed_already = failures;
    let (mut found, mut completed) = (Vec::new(), Vec::new());
    for (example, outcome) in judged {
        match outcome {
            Outcome::Judged(Judgement {
                regressions,
                mut types,
                unbuilt,
                skipped,
            }) => {
                let remark = |it: &String| Remark::new(&example.name, it);
                part.failed_already.extend(unbuilt.iter().map(remark));
                part.not_judged.extend(skipped.iter().map(remark));
                types.extend(regressions.iter().map(|it| it.subject.clone()));
                types.retain(|it| trial.schemas.resources.contains_key(it));
                part.coverage.covered_types.extend(types);
                part.coverage.judged += 1;
                found.extend(distinct(regressions).map(|it| (it, example.clone())));
                completed.push(example);
            }
            Outcome::FailsAlready(why) => {
                part.failed_already.push(Remark::new(&example.name, &why))
            }
            Outcome::NotJudged(why) => part.not_judged.push(Remark::new(&example.name, &why)),
        }
    }
    let is_sound = |it: &&Example| {
        it.is_fragment
            && found
                .iter()
                .all(|(regression, other)| other.name != it.name || regression.kind > Kind::Invalid)
    };
    let sound = completed.iter().filter(is_sound).collect_vec();
    found.extend(on_unknowns(trial, &sound).await?);
    part.findings = confirmed(trial, found).await?;
    Ok((part, completed))
}

pub(super) fn distinct(
    all: impl IntoIterator<Item = Regression>,
) -> impl Iterator<Item = Regression> {
    let mut kept: Vec<Regression> = Vec::new();
    for regression in all.into_iter().sorted_by_key(|it| it.is_possible) {
        if !kept.iter().any(|it| it.is(&regression)) {
            kept.push(regression);
        }
    }
    kept.into_iter()
}

/// Either any number of fragments, or one whole root.
async fn judge(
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

/// An example writes its values out, and a real configuration takes many from other resources.
async fn on_unknowns(
    trial: &Trial<'_>,
    examples: &[&Example],
) -> Result<Vec<(Regression, Example)>> {
    let others = examples.iter().map(|it| it.with_unknowns(trial.provider));
    let mut failing = Vec::new();
    sift(trial, others.collect(), Way::NewFromEmpty, &mut failing).await?;
    let controls = failing.iter().map(|(it, _)| it.clone()).collect();
    let passed = sift(trial, controls, Way::OldFromEmpty, &mut Vec::new()).await?;
    let found = failing
        .into_iter()
        .filter_map(|(example, outcome)| match outcome {
            Outcome::Judged(it) if passed.iter().any(|it| it.name == example.name) => {
                Some(distinct(it.regressions).map(move |it| (it, example.clone())))
            }
            _ => None,
        });
    Ok(found.flatten().collect())
}

/// Returns the examples that this way of running them does not settle.
async fn sift(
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

/// A finding is certain if it comes back under other guesses: on its own block and what that needs, or else on its whole example.
async fn confirmed(
    trial: &Trial<'_>,
    found: Vec<(Regression, Example)>,
) -> Result<Vec<ReleaseFinding>> {
    let engine = trial.toolchain.engine;
    let size = |it: &Example| it.listing().map_or(usize::MAX, |it| it.len());
    let found = found.into_iter().map(|(regression, example)| {
        let slice = example.control(regression.block.as_deref(), engine);
        (regression, example, slice)
    });
    let mut groups: Vec<Group> = Vec::new();
    for (regression, example, slice) in
        found.sorted_by_cached_key(|(it, _, slice)| (it.is_possible, size(slice)))
    {
        match groups.iter_mut().find(|it| it.regression.is(&regression)) {
            Some(group) => group.others.push(example.name),
            None => groups.push(Group {
                is_in_doubt: !regression.is_possible && regression.kind != Kind::Warning,
                shown: slice,
                whole: example.control(None, engine),
                regression,
                others: Vec::new(),
            }),
        }
    }
    for is_sliced in [true, false] {
        let mut doubted = groups.iter_mut().filter(|it| it.is_in_doubt).collect_vec();
        let controls = doubted.iter().enumerate().map(|(index, it)| Example {
            name: index.to_string(),
            ..if is_sliced { &it.shown } else { &it.whole }.clone()
        });
        // The controls of a whole root cannot share a run.
        let controls = controls.chunk_by(|it| it.is_fragment.then_some(()).ok_or(it.name.clone()));
        let batches = controls
            .into_iter()
            .map(|(_, it)| it.collect_vec())
            .collect_vec();
        for batch in batches {
            for (control, outcome) in Box::pin(judge(trial, batch)).await?.0 {
                let group = control
                    .name
                    .parse()
                    .ok()
                    .and_then(|it: usize| doubted.get_mut(it));
                if let (Some(group), Outcome::Judged(again)) = (group, outcome)
                    && again
                        .regressions
                        .iter()
                        .any(|it| !it.is_possible && it.is(&group.regression))
                {
                    group.is_in_doubt = false;
                    group.shown.configuration = control.configuration;
                }
            }
        }
    }
    Ok(groups.into_iter().flat_map(Group::findings).collect())
}

/// The examples of a batch that have one finding.
struct Group {
    regression: Regression,
    /// The smallest of them, cut down.
    shown: Example,
    whole: Example,
    others: Vec<String>,
    is_in_doubt: bool,
}

impl Group {
    fn findings(mut self) -> Vec<ReleaseFinding> {
        self.regression.is_possible |= self.is_in_doubt;
        let others = self.others.iter().map(|it| (it, None));
        let all = others.chain([(&self.shown.name, self.shown.listing())]);
        all.map(|(name, listing)| {
            ReleaseFinding::of_example(self.regression.clone(), name, listing)
        })
        .collect()
    }
}
