//! Minimises a reproduction.

use anyhow::Result;
use tokio::sync::SetOnce;

use crate::failure::signature::Symptom;
use crate::flow::Context;
use crate::flow::minimise::{MinimiseRequest, minimise};
use crate::model::{Bisection, Outcome, Version};
use crate::rewrite::Grain;
use crate::verdict::reproduction::experiment::{Experiment, Shown, has_new_errors};
use crate::verdict::reproduction::suspects::BisectTarget;

/// `None` if nothing could go.
pub(super) async fn smallest(
    context: &Context,
    reproduced: &BisectTarget<'_>,
    bisection: &SetOnce<Bisection>,
) -> Result<Option<Experiment>> {
    let BisectTarget {
        experiment,
        signature,
        sighting,
        observation,
    } = *reproduced;
    if experiment.has_setup || matches!(signature.symptom, Symptom::Ignored) {
        return Ok(None);
    }
    let (culprits, grains) = match &signature.symptom {
        // A wrong value can become the right one when an argument goes, and look just the same.
        Symptom::Output(output) => (
            vec![format!("output.{}", output.name)],
            &[Grain::Blocks][..],
        ),
        _ => (
            Vec::from_iter(sighting.resource.as_ref().map(ToString::to_string)),
            &[Grain::Arguments, Grain::Blocks][..],
        ),
    };
    let request = MinimiseRequest {
        revisions: &experiment.revisions,
        culprits,
        grains,
        bisection,
    };
    let with = |revisions| Experiment {
        revisions,
        ..experiment.clone()
    };
    let mut session = context.runner.session();
    let still_fails = async move |revisions| {
        let smaller = with(revisions);
        let seen = session.run(&smaller.scenario()).await?;
        let last = smaller.scenario().steps.len() - 1;
        let fails = matches!(smaller.read(signature, &seen), Shown::Fails(step, _) if step == last);
        Ok(fails && !has_new_errors(&seen, observation))
    };
    let outcome = async |experiment: Experiment, is_later| {
        let seen = context.runner.probe(&experiment.scenario(), 0).await?;
        anyhow::Ok(experiment.judge(signature, &seen, is_later).outcome)
    };
    let judge = async |revisions, version: &Version| {
        let bisection = bisection.wait().await;
        outcome(
            with(revisions).on(&bisection.subject, version),
            *version > bisection.reported,
        )
        .await
    };
    let smaller = minimise(context, request, still_fails, judge).await?;
    match smaller.map(with) {
        Some(it)
            if it.is_overlaid()
                && outcome(it.without_conditions(), false).await? != Outcome::Passes =>
        {
            Ok(None)
        }
        smaller => Ok(smaller),
    }
}
