//! What a provider's next release does to a corpus of configurations.

mod applying;
mod completion;
mod controls;
mod planning;
mod reproductions;
mod schemas;
mod selection;
mod sifting;
mod trial;

use std::path::PathBuf;
use std::pin::pin;
use std::time::Instant;

use anyhow::Result;
use futures_util::{StreamExt, stream};

use self::selection::Selection;
use self::trial::Trial;
use super::{Context, compare, without_secrets};
use crate::model::{Configuration, Fetched, ProviderId, Subject, Version, bad_input};
use crate::release::Build;
use crate::report::{CanaryVerdict, ReleaseCheck, ReleaseFinding, ReleaseFindingKind, Shard};
use crate::settings::Trust;
use crate::verdict::release::example::Example;
use crate::verdict::schema::PROVIDER;

/// No time that is set for applying is likely to reach more, and they are kept in memory until then.
const MOST_APPLIED: usize = 300;

pub(crate) struct Request {
    pub(crate) provider: ProviderId,
    pub(crate) old: Version,
    pub(crate) new: Candidate,
    /// Where the provider's repository is, if anywhere.
    pub(crate) directory: PathBuf,
    pub(crate) corpus: Vec<PathBuf>,
    /// The commit whose docs and examples are run too. With no corpus, the old release's tag is.
    pub(crate) documentation: Option<String>,
    /// The types whose files changed since this commit go first.
    pub(crate) base: Option<String>,
    pub(crate) shard: Option<Shard>,
    pub(crate) trust: Trust,
}

pub(crate) enum Candidate {
    Release(Version),
    Build(PathBuf),
}

impl Request {
    async fn offer_build(&self, context: &Context) -> Result<Option<Build>> {
        match &self.new {
            Candidate::Release(_) => Ok(None),
            Candidate::Build(path) => context
                .releases
                .add_binary(&self.provider, path)
                .await
                .map(Some),
        }
    }
}

/// A version that the source has, or `latest` for its newest release.
pub(crate) async fn release(
    context: &Context,
    provider: &ProviderId,
    written: &str,
) -> Result<Version> {
    let (engine, subject) = (
        context.engine(None).await?,
        Subject::Provider(provider.clone()),
    );
    let all = context
        .versions(engine, &subject)
        .await?
        .result()
        .map_err(bad_input)?;
    let found = if written.trim().eq_ignore_ascii_case("latest") {
        all.into_iter().rfind(|it| !it.is_prerelease())
    } else {
        let version: Version = written
            .parse()
            .map_err(|error| bad_input(format!("{error}")))?;
        all.contains(&version).then_some(version)
    };
    found.ok_or_else(|| bad_input(format!("the source has no release {written} of {provider}")))
}

pub(crate) async fn run(context: &Context, request: &Request) -> Result<ReleaseCheck> {
    let corpus = selection::corpus(context, request)?;
    let _build = request.offer_build(context).await?;
    let (provider, old) = (&request.provider, &request.old);
    let new = match &request.new {
        Candidate::Release(version) => version.clone(),
        Candidate::Build(_) => Version::of_build(None),
    };
    let empty = compare::prepare(context, Fetched::Ready(Configuration::default()), None);
    let toolchain = empty.await?.required()?.toolchain;
    if !(context.settings.provider_host && toolchain.is_at_least(1, 1, 0)) {
        return Err(bad_input(
            "release-check simulates its states, which needs the provider host and an engine from 1.1 on",
        ));
    }
    let mut trial = Trial {
        context,
        quiet: context.quiet(),
        provider,
        old,
        new: &new,
        toolchain: toolchain.with(&Subject::Provider(provider.clone()), old),
        schemas: Default::default(),
    };
    let task = context.progress.step("Comparing the schemas".to_owned());
    // Each in a sandbox of its own, so that a build has no say in what is learnt of the release.
    let (before, after) =
        tokio::try_join!(schemas::read(&trial, old), schemas::read(&trial, &new))?;
    drop(task);
    trial.schemas =
        before.map_err(|why| bad_input(format!("{provider} {old} does not run here: {why}")))?;
    let selection = Selection::of(&trial, request, corpus).await?;
    let mut report = ReleaseCheck {
        shard: request.shard,
        source: context.settings.source.to_string(),
        provider: provider.to_string(),
        old: old.to_string(),
        new: new.to_string(),
        touched_types: selection.touched_types.clone(),
        ..ReleaseCheck::default()
    };
    report.coverage.resource_types = trial.schemas.resources.len();
    match after {
        Ok(after) => {
            let is_for_all = request.corpus.is_empty() || new.is_build();
            let usage = Some(&selection.usage).filter(|_| !is_for_all);
            report.findings = schemas::findings(&trial.schemas, &after, usage);
            drop(after);
            report = report.with(run_corpus(&trial, request, selection).await?);
        }
        Err(why) => report.findings.push(ReleaseFinding {
            summary: Some("It does not start".to_owned()),
            detail: Some(why),
            ..ReleaseFinding::new(ReleaseFindingKind::Crash, CanaryVerdict::Breaks, PROVIDER)
        }),
    }
    let accepts = |id: &String| context.settings.release_check.accepts(id, old, &new);
    let breaks = report
        .findings
        .iter_mut()
        .filter(|it| !it.verdict.is_harmless());
    breaks
        .filter(|it| it.ids().iter().all(accepts))
        .for_each(ReleaseFinding::accept);
    without_secrets(report.concluded())
}

async fn run_corpus(
    trial: &Trial<'_>,
    request: &Request,
    selection: Selection,
) -> Result<ReleaseCheck> {
    let context = trial.context;
    let mut report = ReleaseCheck {
        failed_already: selection.unreadable,
        ..ReleaseCheck::default()
    };
    let total = selection.batches.iter().map(Vec::len).sum();
    report.coverage.examples = total;
    let (mut done, mut to_apply) = (0, Vec::new());
    let parts = selection
        .batches
        .into_iter()
        .enumerate()
        .map(async |(index, batch)| {
            let size = batch.len();
            (
                index,
                size,
                context
                    .in_time(Box::pin(planning::plan(trial, batch)))
                    .await,
            )
        });
    let mut parts = pin!(stream::iter(parts).buffer_unordered(context.settings.jobs));
    while let Some((index, size, part)) = parts.next().await {
        let Some((part, completed)) = part.transpose()? else {
            report.unreached += size;
            continue;
        };
        report = report.with(part);
        to_apply.extend(completed.into_iter().map(|it| (index, it)));
        to_apply.sort_by_key(|(index, _)| *index);
        to_apply.truncate(MOST_APPLIED);
        done += size;
        context
            .progress
            .note(format!("Planned {done} of {total} examples"));
    }
    for folder in &selection.reproductions {
        let _task = context
            .progress
            .step(format!("Running {}", folder.display()));
        match context
            .in_time(Box::pin(reproductions::rerun(trial, request, folder)))
            .await
        {
            Some(part) => report = report.with(part?),
            None => report.unreached += 1,
        }
    }
    let to_apply = to_apply.into_iter().map(|(_, it)| it);
    Ok(report.with(apply_in_time(trial, to_apply).await?))
}

/// In their order, for as long as `release_check.apply_time` lasts.
async fn apply_in_time(
    trial: &Trial<'_>,
    examples: impl Iterator<Item = Example>,
) -> Result<ReleaseCheck> {
    let (context, started) = (trial.context, Instant::now());
    let (time, mut report) = (
        context.settings.release_check.apply_time.0,
        ReleaseCheck::default(),
    );
    let is_served =
        context.settings.serves(trial.provider) || trial.provider.facts().has_slow_stand_in;
    if time.is_zero() || !is_served {
        return Ok(report);
    }
    let _task = context
        .progress
        .step("Applying examples with both releases".to_owned());
    let parts = examples.map(async |it| applying::apply(trial, &it).await);
    let mut parts = pin!(stream::iter(parts).buffer_unordered(context.settings.jobs));
    while let Some(Ok(Some(part))) = (context.in_time(tokio::time::timeout(
        time.saturating_sub(started.elapsed()),
        parts.next(),
    )))
    .await
    {
        report = report.with(part?);
    }
    Ok(report)
}
