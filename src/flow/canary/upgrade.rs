//! Tries newer releases over the state that the current ones wrote.

use anyhow::Result;

use crate::flow::compare::{bisect, compare};
use crate::flow::context::Context;
use crate::model::unless_unverifiable;
use crate::model::{Depth, Fetched, Listed, Subject, Version, ready};
use crate::settings::Settings;
use crate::verdict::canary::choices::Choices;
use crate::verdict::canary::judgement::{Safety, Tried, judge};
use crate::verdict::canary::upgrade::Upgrade;
use crate::verdict::comparison::{ComparisonInput, Side};

pub(super) async fn choices(
    context: &Context,
    side: &Side,
    subject: &Subject,
) -> Result<Fetched<Choices>> {
    let mut releases = ready!(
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
    let mut notes = Vec::new();
    if !canary.minimum_age.0.is_zero() {
        context
            .releases
            .date(side.toolchain.engine, subject, &mut releases)
            .await;
        if releases.last().is_some_and(|it| it.published.is_none()) {
            notes.push(format!("canary.minimum_age was not applied, since the source gives no date for the newest release of {subject}."));
        }
    }
    let is_offered = |it: &Listed| canary.offers(subject, it, jiff::Timestamp::now());
    loop {
        let mut choices = Choices::new(
            subject.clone(),
            &side.requirements,
            chosen,
            &releases,
            canary.prereleases,
            is_offered,
        );
        let Some((version, why)) = first_unverifiable(context, side, &choices).await? else {
            choices.notes = notes;
            return Ok(Fetched::Ready(choices));
        };
        notes.push(format!("{subject} {version} was skipped: {why}."));
        releases.retain(|it| it.version != version);
    }
}

/// Among the releases that will be tried. A locked one was asked for, so it stops the run when its turn comes.
async fn first_unverifiable(
    context: &Context,
    side: &Side,
    choices: &Choices,
) -> Result<Option<(Version, String)>> {
    for version in choices
        .newest_allowed()
        .into_iter()
        .chain(choices.latest())
        .filter(|it| Some(*it) > choices.locked.as_ref())
    {
        let fetched = context
            .releases
            .fetch(side.toolchain.engine, &choices.subject, version)
            .await;
        if let Fetched::Unavailable(why) = unless_unverifiable(fetched)? {
            return Ok(Some((version.clone(), why)));
        }
    }
    Ok(None)
}

/// Both sides of `pair` have the current releases.
pub(super) async fn try_newer(
    context: &Context,
    pair: &ComparisonInput,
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
        notes: [&pair.head.notes[..], &choices.notes].concat(),
    };
    // With nowhere to go within the constraints, a root is safe only if it plans at all.
    if allowed == current {
        let as_it_is = if latest == current {
            compare(
                context,
                &ComparisonInput {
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
