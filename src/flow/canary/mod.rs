//! Whether newer providers are safe.

mod baseline;
mod choices;
mod judgement;
mod memo;
mod upgrade;
mod upstream;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use futures_util::{StreamExt, TryStreamExt, stream};

use self::baseline::History;
use self::choices::Choices;
use super::Context;
use super::compare::{Pair, Project, Side, shown};
use crate::bad_input::bad_input;
use crate::release::Subject;
use crate::report::{Canary, CanaryMemory, Shard, UntestedRoot, Upgrade};

#[derive(Debug, Default)]
pub(crate) struct Request {
    pub(crate) directory: PathBuf,
    pub(crate) shard: Option<Shard>,
    /// From each provider's issue, open or closed.
    pub(crate) remembered: BTreeMap<String, CanaryMemory>,
}

pub(crate) async fn run(context: &Context, request: &Request) -> Result<Canary> {
    let project = Project::open(context, &request.directory)?;
    project.refuse_stray_settings(context, &[])?;
    let roots = project.roots(context, request.shard)?;
    if roots.is_empty() && project.roots(context, None)?.is_empty() {
        let directory = request.directory.display();
        return Err(bad_input(format!("there is no root module in {directory}")));
    }
    let examined = roots.iter().map(async |path| {
        let part = Box::pin(examine(context, request, &project, path)).await;
        part.with_context(|| format!("trying the upgrades of {}", shown(path)))
    });
    let parts: Vec<Canary> = stream::iter(examined)
        .buffer_unordered(context.settings.jobs)
        .try_collect()
        .await?;
    let whole = Canary {
        commit: project.commit,
        shard: request.shard,
        source: context.settings.source.to_string(),
        ..Canary::default()
    };
    Ok(parts.into_iter().fold(whole, Canary::with).concluded())
}

/// One root's part of the report.
async fn examine(
    context: &Context,
    request: &Request,
    project: &Project,
    path: &str,
) -> Result<Canary> {
    let root = shown(path);
    let _task = context.progress.task(format!("Trying upgrades in {root}"));
    let mut part = Canary::default();
    if !context.time_left().is_zero() {
        match project.side(context, path).await? {
            Ok(side) => {
                let pair = project.pair(context, path, None, side).await?;
                part = try_upgrades(context, &History::of(context, request, &root), pair).await?;
            }
            Err(reason) => part.untested.push(UntestedRoot {
                root: root.clone(),
                reason,
            }),
        }
    }
    if context.time_left().is_zero() {
        part.unreached.push(root);
    }
    Ok(part)
}

async fn try_upgrades(context: &Context, history: &History<'_>, mut pair: Pair) -> Result<Canary> {
    let mut part = Canary::default();
    let mut subjects = Vec::new();
    for subject in watched(context, &pair.second) {
        match Choices::list(context, &pair.second, &subject).await? {
            Ok(choices) => subjects.push(choices),
            Err(why) => part.upgrades.push(Upgrade {
                root: history.root.to_owned(),
                provider: subject.to_string(),
                notes: vec![why],
                ..Upgrade::default()
            }),
        }
    }
    let found = baseline::find(context, &pair, &subjects, history).await?;
    let has_baseline = found.is_some();
    pair = found.unwrap_or(pair);
    pair.first = Some(pair.second.clone());
    let mut moves = Vec::new();
    for choices in &subjects {
        let mut upgrade = if has_baseline || !choices.floats() {
            upgrade::try_newer(context, &pair, choices).await?
        } else {
            upgrade::without_baseline(choices)
        };
        upgrade.root = history.root.to_owned();
        history.record(choices, &upgrade);
        moves.extend(
            choices
                .harmless_move(&upgrade)
                .map(|version| (&choices.subject, version)),
        );
        part.upgrades.push(upgrade);
    }
    if moves.len() > 1 {
        part.together
            .push(upgrade::try_together(context, history.root, &pair, &moves).await?);
    }
    Ok(part)
}

fn watched(context: &Context, side: &Side) -> Vec<Subject> {
    let settings = &context.settings.canary;
    let providers = side.requirements.providers.keys();
    let providers = providers.filter(|provider| !settings.ignore_providers.contains(provider));
    let engine = settings
        .engine
        .then_some(Subject::Engine(side.toolchain.engine));
    providers
        .cloned()
        .map(Subject::Provider)
        .chain(engine)
        .collect()
}
