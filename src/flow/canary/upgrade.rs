//! Tries newer releases over the state that the current ones wrote.

use anyhow::Result;

use crate::flow::compare::{bisect, compare};
use crate::flow::context::Context;
use crate::model::{Depth, Fetched, Listed, Subject, Version, ready};
use crate::settings::Settings;
use crate::verdict::canary::choices::Choices;
use crate::verdict::canary::judgement::{Safety, Tried, judge};
use crate::verdict::canary::upgrade::Upgrade;
use crate::verdict::comparison::{Pair, Side};

pub(super) async fn choices(
    context: &Context,
    side: &Side,
    subject: &Subject,
) -> Result<Fetched<Choices>> {
    let releases = ready!(
        context
            .releases
            .list(side.toolchain.engine, subject)
            .await?
    );
    if let Subject::Provider(provider) = subject
        && let Some(why) = side.absent.get(provider)
    {
        return Ok(Fetched::Unavailable(why.clone()));
    }
    let Settings { canary, engine, .. } = &context.settings;
    let chosen = engine.as_ref().and_then(|it| it.version.as_ref());
    let is_offered = |it: &Listed| canary.offers(subject, it, jiff::Timestamp::now());
    Ok(Fetched::Ready(Choices::new(
        subject.clone(),
        &side.requirements,
        chosen,
        &releases,
        canary.prereleases,
        is_offered,
    )))
}

/// Both sides of `pair` have the current releases.
pub(super) async fn try_newer(
    context: &Context,
    pair: &Pair,
    choices: &Choices,
) -> Result<Upgrade> {
    let subject = &choices.subject;
    let Some(current) = pair.release(subject) else {
        return Ok(Upgrade::without_baseline(choices));
    };
    let attempt = async |release: &Version| {
        let mut tried = Tried {
            release: Some(release.clone()),
            verdict: Safety::Safe,
            ..Tried::default()
        };
        if release != current {
            let root = &pair.head.configuration.root;
            let place = if root.is_empty() {
                "the top folder"
            } else {
                root
            };
            context.progress.note(format!(
                "Trying {subject} {current} to {release} in {place}"
            ));
            let moved = pair.with(subject, release);
            tried = judge(&moved, &[subject], compare(context, &moved).await?);
        }
        anyhow::Ok(tried.discounted(choices, current))
    };
    let allowed = choices
        .newest_allowed()
        .map_or(current, |it| it.max(current));
    let latest = choices.latest().map_or(current, |it| it.max(allowed));
    let newest_allowed = attempt(allowed).await?;
    let mut upgrade = Upgrade {
        current: Some(current.clone()),
        latest: if latest == allowed {
            newest_allowed.clone()
        } else {
            attempt(latest).await?
        },
        newest_allowed,
        bisection: None,
        notes: pair.head.notes.clone(),
    };
    // With nowhere to go within the constraints, a root is safe only if it plans at all.
    if allowed == current {
        let as_it_is = if latest == current {
            compare(
                context,
                &Pair {
                    depth: pair.depth.min(Depth::Plan),
                    ..pair.clone()
                },
            )
            .await?
        } else {
            upgrade.latest.comparison.clone()
        };
        upgrade.doubt_unless_it_plans(&as_it_is);
    }
    if let Some(Tried {
        release: Some(release),
        comparison,
        ..
    }) = upgrade.broken()
    {
        let newer = choices
            .listed
            .iter()
            .filter(|it| current < *it && *it <= latest);
        let versions = [current].into_iter().chain(newer).cloned().collect();
        let moved = pair.with(subject, release);
        let search = bisect(context, &moved, subject, versions, current, comparison, &[]).await?;
        upgrade.weigh(search, choices);
    }
    Ok(upgrade)
}
