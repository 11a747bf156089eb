//! Minimises a reproduction, and checks that the boundary holds for what is left.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::future::try_join_all;
use itertools::Itertools;

use super::bisection::Quarry;
use super::experiment::{Experiment, Finding};
use crate::config::{self, Grain, VENDORED};
use crate::failure::signature::{Symptom, errors, wording_of};
use crate::flow::Context;
use crate::probe::Observation;
use crate::release::{Subject, Version};
use crate::report::{Bisection, Outcome};

const MOST_RUNS: usize = 80;
const MOST_TIME: Duration = Duration::from_mins(2);

/// `None` if nothing could go.
pub(super) async fn minimise(
    context: &Context,
    quarry: &Quarry<'_>,
    subject: &Subject,
    bisection: &Bisection,
) -> Result<Option<Experiment>> {
    let _task = context.progress.task("Minimising");
    // A wrong value can become the right one when an argument goes, and look just the same.
    let grains = match quarry.signature.symptom {
        Symptom::Output(_) => &[Grain::Blocks][..],
        _ => &[Grain::Arguments, Grain::Blocks],
    };
    let deadline = Instant::now() + MOST_TIME;
    for grain in grains {
        let smaller = shrink(context, quarry, *grain, deadline).await?;
        if smaller == *quarry.experiment {
            break;
        }
        if holds(context, quarry, &smaller, subject, bisection).await? {
            return Ok(Some(smaller));
        }
    }
    Ok(None)
}

async fn shrink(
    context: &Context,
    quarry: &Quarry<'_>,
    grain: Grain,
    deadline: Instant,
) -> Result<Experiment> {
    let Quarry {
        experiment,
        signature,
        ..
    } = *quarry;
    let culprits = match &signature.symptom {
        Symptom::Output(output) => vec![format!("output.{}", output.name)],
        _ => quarry
            .sighting
            .resource
            .iter()
            .map(ToString::to_string)
            .collect(),
    };
    let with = |revisions| Experiment {
        revisions,
        ..experiment.clone()
    };
    let mut session = context.lab.session();
    let mut runs = 0;
    let revisions = config::minimise(&experiment.revisions, &culprits, grain, async |revisions| {
        runs += 1;
        if runs > MOST_RUNS || Instant::now() > deadline {
            return Ok(None);
        }
        let smaller = with(revisions);
        let observation = session.run(&smaller.scenario()).await?;
        let at_the_end = |step: usize| step + 1 == smaller.scenario().steps.len();
        let fails = matches!(smaller.read(signature, &observation), Finding::Fails(step, _) if at_the_end(step));
        Ok(Some(fails && !has_new_errors(&observation, quarry.observation)))
    })
    .await?;
    Ok(with(revisions))
}

/// The errors around a crash vary from run to run.
fn has_new_errors(observation: &Observation, original: &Observation) -> bool {
    let wordings = |observation: &Observation| {
        let steps = observation.steps.iter().filter(|step| step.panic.is_none());
        steps.flat_map(errors).map(wording_of).collect_vec()
    };
    let known = wordings(original);
    wordings(observation)
        .iter()
        .any(|new| !known.iter().any(|old| old.is(new)))
}

async fn holds(
    context: &Context,
    quarry: &Quarry<'_>,
    smaller: &Experiment,
    subject: &Subject,
    bisection: &Bisection,
) -> Result<bool> {
    let reported: Version = bisection.reported.parse()?;
    let sides = [
        &bisection.last_good,
        &bisection.first_bad,
        &bisection.last_bad,
        &bisection.fixed_in,
    ];
    let mut checks = Vec::new();
    for name in sides
        .into_iter()
        .flatten()
        .unique()
        .filter(|name| **name != bisection.reported)
    {
        let version: Version = name.parse()?;
        let is_good = [&bisection.last_good, &bisection.fixed_in].contains(&&Some(name.clone()));
        checks.push((smaller.on(subject, &version), version > reported, is_good));
    }
    if smaller.is_overlaid() {
        checks.push((smaller.without_conditions(), false, true));
    }
    let agreed = try_join_all(checks.iter().map(async |(experiment, is_later, is_good)| {
        let observation = context.lab.probe(&experiment.scenario(), 0).await?;
        anyhow::Ok(
            match experiment
                .judge(quarry.signature, &observation, *is_later)
                .outcome
            {
                Outcome::Passes => *is_good,
                Outcome::Fails | Outcome::Differs => !is_good,
                Outcome::Skipped => false,
            },
        )
    }));
    Ok(agreed.await?.into_iter().all(|agrees| agrees))
}

/// The files to show, without copies of remote modules.
pub(super) fn listing(experiment: &Experiment) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    for (index, revision) in experiment.revisions.iter().enumerate() {
        let folder = match experiment.revisions.len() {
            1 => String::new(),
            _ => format!("step-{}/", index + 1),
        };
        let own = revision
            .files
            .iter()
            .filter(|(path, _)| !path.starts_with(VENDORED));
        files.extend(
            own.map(|(path, content)| {
                (format!("{folder}{path}"), crate::encoding::decode(content))
            }),
        );
    }
    files
}
