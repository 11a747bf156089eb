//! Whether newer providers are safe.

mod baseline;
mod upgrade;
mod upstream;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;

use self::baseline::History;
use super::snapshot::Snapshots;
use super::{Context, without_secrets};
use crate::flow::compare::{self, compare};
use crate::flow::terragrunt;
use crate::model::{Fetched, Subject, bad_input, shown};
use crate::project::Project;
use crate::release::upgrade_guides;
use crate::report;
use crate::report::{Canary, CanaryMemory, JointUpgrade, Shard, UntestedRoot};
use crate::system::secrets;
use crate::verdict::canary::judgement::judge;
use crate::verdict::canary::upgrade::Upgrade;
use crate::verdict::comparison::{ComparisonInput, Side};
use crate::verdict::snapshot::attach::add_written_answers;

#[derive(Default)]
pub(crate) struct Request<'a> {
    pub(crate) snapshots: Snapshots<'a>,
    pub(crate) directory: PathBuf,
    pub(crate) shard: Option<Shard>,
    /// From each provider's issue, open or closed.
    pub(crate) remembered: BTreeMap<String, CanaryMemory>,
}

pub(crate) async fn run(context: &Context, request: &Request<'_>) -> Result<Canary> {
    let project = Project::open(&context.settings, &request.directory)?;
    let project = super::stacks::generate(context, project).await?;
    project.refuse_stray_settings(&[])?;
    let roots = project.roots()?;
    if roots.is_empty() {
        let directory = request.directory.display();
        return Err(bad_input(format!("there is no root module in {directory}")));
    }
    let roots = Shard::share(request.shard, roots);
    let examined = roots.iter().map(async |path| {
        let part = Box::pin(examine(context, request, &project, path)).await;
        part.with_context(|| format!("trying the upgrades of {}", shown(path)))
    });
    let parts: Vec<Canary> = stream::iter(examined)
        .buffer_unordered(context.settings.jobs)
        .try_collect()
        .await?;
    let whole = Canary {
        commit: project.commit.clone(),
        shard: request.shard,
        source: context.settings.source.to_string(),
        untested: Shard::share(request.shard, &project.generated.lost)
            .into_iter()
            .map(|(folder, lost)| UntestedRoot {
                root: shown(folder),
                reason: lost.cause.why.clone(),
            })
            .collect(),
        ..Canary::default()
    };
    without_secrets(parts.into_iter().fold(whole, Canary::with).concluded())
}

/// One root's part of the report.
async fn examine(
    context: &Context,
    request: &Request<'_>,
    project: &Project,
    path: &str,
) -> Result<Canary> {
    let root = shown(path);
    let _task = context.progress.step(format!("Trying upgrades in {root}"));
    let mut part = Canary::default();
    if !context.time_left().is_zero() {
        let chosen = project.production(path)?;
        let mut head = terragrunt::render(context, project.load_strictly(&chosen)?)
            .await?
            .or_reason();
        if let Some(head) = head.as_ready_mut() {
            add_written_answers(head, &project.look_ups(path));
            request
                .snapshots
                .attach(context, &chosen, head, None)
                .await?;
        }
        let pair = compare::pair(context, project, path, head).await?.result();
        match pair.and_then(|it| it.head.lacks_a_module().map_or(Ok(it), Err)) {
            Ok(mut pair) => {
                pair.names = ["With its current releases, the root", "The upgrade"];
                secrets::declare(pair.redactor());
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

async fn try_upgrades(
    context: &Context,
    history: &History<'_>,
    mut pair: ComparisonInput,
) -> Result<Canary> {
    let mut part = Canary::default();
    let mut subjects = Vec::new();
    for subject in watched(context, &pair.head) {
        match upgrade::choices(context, &pair.head, &subject).await? {
            Fetched::Ready(choices) => subjects.push(choices),
            Fetched::Unavailable(why) => part.upgrades.push(report::Upgrade {
                root: history.root.to_owned(),
                provider: subject.to_string(),
                notes: vec![why],
                ..Default::default()
            }),
        }
    }
    let found = baseline::find(context, &pair, &subjects, history).await?;
    let has_baseline = found.is_some();
    pair = found.unwrap_or(pair);
    pair.base = Some(pair.head.clone());
    let mut moves = Vec::new();
    for choices in &subjects {
        let upgrade = if has_baseline || !choices.floats() {
            upgrade::try_newer(context, &pair, choices).await?
        } else {
            Upgrade::without_baseline(choices)
        };

        history.record(choices, &upgrade);
        moves.extend(
            upgrade
                .harmless_move(choices)
                .map(|version| (&choices.subject, version)),
        );
        let upstream = upstream::write(context, &pair, &upgrade).await?;
        let crossed = upgrade
            .current
            .as_ref()
            .zip(upgrade.latest.release.as_ref());
        let guides = crossed.map(|(from, to)| upgrade_guides(&choices.subject, from, to));
        part.upgrades.push(report::Upgrade::new(
            history.root,
            choices,
            upgrade,
            upstream,
            guides.unwrap_or_default(),
        ));
    }
    if moves.len() > 1 {
        let moved = moves
            .iter()
            .fold(pair, |pair, (subject, it)| pair.with(subject, it));
        let subjects = moves.iter().map(|(subject, _)| *subject).collect_vec();
        let tried = judge(&moved, &subjects, compare(context, &moved).await?);
        part.together
            .push(JointUpgrade::new(history.root, &moves, tried));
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
