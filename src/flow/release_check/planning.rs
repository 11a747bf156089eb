//! Plans a batch of examples under both releases.

use anyhow::Result;
use itertools::Itertools;

use super::controls::confirmed;
use super::sifting::{judge, sift};
use super::trial::Trial;
use crate::report::{ReleaseCheck, Remark};
use crate::verdict::release::example::Example;
use crate::verdict::release::regression::{Judgement, Kind, Outcome, Regression, Way, distinct};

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
        it.is_documentation
            && it.is_fragment
            && found
                .iter()
                .all(|(regression, other)| other.name != it.name || regression.kind > Kind::Invalid)
    };
    let sound = completed.iter().filter(is_sound).collect_vec();
    found.extend(on_unknowns(trial, &sound).await?);
    part.findings = confirmed(trial, found).await?;
    Ok((part, completed))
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
