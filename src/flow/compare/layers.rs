//! Takes a comparison through its layers. Each one's result stands if the next one fails.

use std::time::{Duration, Instant};

use anyhow::Result;
use itertools::Itertools;

use super::run::run;
use crate::flow::Context;
use crate::model::{Depth, ProviderId, Untestable};
use crate::verdict::comparison::assumptions::{branches, merged};
use crate::verdict::comparison::layers::Layer;
use crate::verdict::comparison::unattributed::Control;
use crate::verdict::comparison::{Comparison, ComparisonInput, Finding};

/// For applying what a plan changes, and for applying a whole root that is new or under a new release.
const EMULATION_TIME: Duration = Duration::from_secs(30);
const WHOLE_ROOT_TIME: Duration = Duration::from_mins(1);
/// Under the values that matter, besides the first run.
const MOST_CASES: usize = 8;

pub(super) async fn compare(
    context: &Context,
    pair: &ComparisonInput,
    attempt: usize,
) -> Result<Comparison> {
    let everything = Layer::RealApply(Vec::new());
    if pair.is_better_applied() || pair.depth == Depth::Validate {
        return in_every_case(context, pair, &everything, attempt).await;
    }
    let simulated = if context.settings.provider_host && pair.can_be_hosted() {
        in_every_case(context, pair, &Layer::Simulation, attempt).await
    } else {
        Err(Untestable::Unloadable(
            "that needs the provider host, and an engine from 1.1 on".to_owned(),
        )
        .into())
    };
    let mut comparison = match simulated {
        Ok(comparison) => comparison,
        Err(error) => {
            let why: Untestable = error.downcast()?;
            let mut applied = in_every_case(context, pair, &everything, attempt).await?;
            applied.notes.push(format!("It was not simulated: {why}."));
            return Ok(applied);
        }
    };
    let is_served = |provider: &ProviderId| context.settings.serves(provider);
    comparison.breaks_in_simulation = pair.moves_a_release() && !comparison.breaks().is_empty();
    let goes_on = !comparison.breaks_in_simulation
        && pair.depth == Depth::Apply
        && comparison.depth == Depth::Plan
        && !comparison.findings.iter().any(Finding::is_new_error);
    if let Some(layer) = pair.emulation(&comparison, is_served).filter(|_| goes_on) {
        let time = pair
            .time
            .min(if pair.moves_a_release() || pair.base.is_none() {
                WHOLE_ROOT_TIME
            } else {
                EMULATION_TIME
            });
        let applied = confirmed(
            context,
            &ComparisonInput {
                time,
                time_limit: "the time for emulation",
                ..pair.clone()
            },
            &layer,
            attempt,
        )
        .await?;
        comparison.add_emulation(pair, applied);
    }
    Ok(comparison)
}

/// Really applies the whole of it, with no simulation first.
pub(in crate::flow) async fn emulate(
    context: &Context,
    pair: &ComparisonInput,
    attempt: usize,
) -> Result<Comparison> {
    let pair = ComparisonInput {
        depth: Depth::Apply,
        time: pair.time.min(WHOLE_ROOT_TIME),
        time_limit: "the time for emulation",
        ..pair.clone()
    };
    confirmed(context, &pair, &Layer::RealApply(Vec::new()), attempt).await
}

/// Tries the values that the edits depend on. If they are too many, the first run stands with its doubts.
async fn in_every_case(
    context: &Context,
    pair: &ComparisonInput,
    layer: &Layer,
    attempt: usize,
) -> Result<Comparison> {
    let started = Instant::now();
    let first = confirmed(context, pair, layer, attempt).await?;
    if first.untried.is_none() || first.findings.iter().any(Finding::is_new_error) {
        return Ok(first);
    }
    let (mut waiting, case) = branches(Vec::new(), first.clone());
    let (mut cases, mut runs) = (Vec::from_iter(case), 0);
    while !waiting.is_empty() {
        let time = pair.time.saturating_sub(started.elapsed());
        if runs + waiting.len() > MOST_CASES || time.is_zero() {
            return Ok(first);
        }
        let assumptions = waiting.remove(0);
        let input = ComparisonInput {
            time,
            ..pair.assuming(&assumptions)
        };
        let (further, case) = branches(
            assumptions,
            confirmed(context, &input, layer, attempt).await?,
        );
        waiting.extend(further);
        cases.extend(case);
        runs += 1;
    }
    // In the first run's plan, what the cases assume is unknown.
    let plan = first.plan.clone();
    Ok(Comparison {
        plan,
        ..merged(&cases).unwrap_or(first)
    })
}

/// An error that rests on a guess counts once a second run, and a control if need be, bear it out.
async fn confirmed(
    context: &Context,
    pair: &ComparisonInput,
    layer: &Layer,
    attempt: usize,
) -> Result<Comparison> {
    let mut comparison = run(context, pair, layer, attempt, false).await?;
    if matches!(layer, Layer::Simulation) && comparison.may_fail_on_a_sparse_state(pair) {
        let fuller = run(context, pair, layer, attempt, true).await?;
        comparison = comparison.held_to(fuller);
    }
    let mut suspects = std::mem::take(&mut comparison.suspects);
    if suspects.is_empty() {
        return Ok(comparison);
    }
    let again = run(
        context,
        &pair.on_other_releases(&suspects),
        layer,
        attempt,
        true,
    )
    .await?;
    suspects.retain(|(it, _)| again.suspects.iter().any(|(other, _)| it.is(other)));
    let in_templates = suspects
        .iter()
        .filter(|(_, control)| *control == Control::BareTemplate)
        .map(|(it, _)| it)
        .collect_vec();
    if !in_templates.is_empty() {
        let bare = run(
            context,
            &pair.without_text(in_templates.into_iter()),
            layer,
            attempt,
            false,
        )
        .await?;
        suspects.retain(|(it, control)| {
            *control == Control::ComesBack || bare.clears(&it.address, comparison.depth)
        });
    }
    suspects
        .into_iter()
        .for_each(|(it, _)| comparison.confirm(it));
    Ok(comparison)
}
