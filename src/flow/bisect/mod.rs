//! Runs the probes that a search asks for.

pub(crate) mod explain;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::task::Poll;

use anyhow::{Context as _, Result};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use super::Context;
use crate::model::{Bisection, Calls, EngineKind, Judgement, Outcome, Subject, Toolchain, Version};
use crate::model::{Fetched, unless_unverifiable};
use crate::search::{BisectState, Trial};
use crate::settings::{EngineSource, Source};
use crate::system::stop;

pub(super) struct BisectRequest<'a> {
    /// It has been seen to fail, and made these calls.
    pub(super) failing: (&'a Toolchain, Calls),
    pub(super) subject: &'a Subject,
    /// The releases that may be tried.
    pub(super) versions: Vec<Version>,
    /// Said to pass; it is checked.
    pub(super) good: Option<&'a Version>,
    /// The resource types whose changes may explain it.
    pub(super) types: Vec<String>,
}

/// Searches, and explains the boundary. `judge` gets a release and the number of the attempt.
pub(super) async fn bisect(
    context: &Context,
    request: BisectRequest<'_>,
    judge: impl AsyncFn(Version, usize) -> Result<(Judgement, Calls)>,
) -> Result<Bisection> {
    let BisectRequest {
        failing: (toolchain, calls),
        subject,
        versions,
        good,
        types,
    } = request;
    let bad = toolchain
        .version_of(subject)
        .with_context(|| format!("{subject} did not run"))?;
    let suspects = explain::suspects(context, toolchain.engine, subject, bad, &types).await;
    let mut state = BisectState::new(subject, versions, bad, good, &suspects);
    let calls = RefCell::new(BTreeMap::from([(bad.clone(), calls)]));
    let warnings = RefCell::new(BTreeMap::new());
    let announced = async |version: Version, attempt| {
        let _task = context.progress.task(format!("Trying {subject} {version}"));
        let (judgement, made) = match unless_unverifiable(judge(version.clone(), attempt).await)? {
            Fetched::Ready(judged) => judged,
            Fetched::Unavailable(why) => {
                warnings.borrow_mut().insert(
                    version.clone(),
                    format!("{subject} {version} was skipped: {why}."),
                );
                (
                    Judgement {
                        outcome: Outcome::Skipped,
                        note: Some(why),
                    },
                    Calls::default(),
                )
            }
        };
        context.progress.note(format!(
            "{subject} {version} {}",
            judgement.outcome.in_words()
        ));
        calls.borrow_mut().insert(version, made);
        Ok(judgement)
    };
    let search = follow(context, toolchain.engine, &mut state, &announced);
    let out_of_time = || {
        Ok(Some(
            if stop::is_asked() {
                "a signal to stop"
            } else {
                "the time limit for one run (limits.run_time)"
            }
            .to_owned(),
        ))
    };
    let stopped = context.in_time(search).await.unwrap_or_else(out_of_time)?;
    let lists_every_release = match subject {
        Subject::Engine(_) => context.settings.engine_source == EngineSource::Registry,
        // OpenTofu's registry lacks some.
        Subject::Provider(_) => {
            context.settings.source == Source::Registry && toolchain.engine == EngineKind::Terraform
        }
    };
    let mut found = state.conclude(lists_every_release, stopped);
    let counted = warnings
        .take()
        .into_iter()
        .filter(|(version, _)| found.outcomes.contains_key(version));
    found.warnings = counted.map(|(_, warning)| warning).collect();
    if let Some(cause) = found.cause.as_ref().filter(|_| !stop::is_asked()) {
        found.explanation =
            explain::explain(context, toolchain, subject, cause, &types, &calls.take()).await;
    }
    Ok(found)
}

/// Returns the limit that ended the search, if one did.
///
/// Spare cores run what may be wanted next. Those results count only once the search asks for
/// them, so that the number of cores cannot change the answer.
async fn follow(
    context: &Context,
    engine: EngineKind,
    state: &mut BisectState,
    judge: &impl AsyncFn(Version, usize) -> Result<Judgement>,
) -> Result<Option<String>> {
    let budget = context.settings.limits.search_probes;
    let mut running: Vec<(Trial, LocalBoxFuture<'_, Result<Judgement>>)> = Vec::new();
    let mut finished: BTreeMap<Trial, Result<Judgement>> = BTreeMap::new();
    let mut download: Option<(usize, LocalBoxFuture<'_, ()>)> = None;
    loop {
        let wanted = state.search.wanted();
        if wanted.is_empty() {
            return Ok(None);
        }
        if state.judged.len() >= budget {
            return Ok(Some(format!(
                "the limit of {budget} probes (limits.search_probes)"
            )));
        }
        if let Some((trial, result)) = wanted.iter().find_map(|trial| finished.remove_entry(trial))
        {
            let judgement = result?;
            state.search.record(trial.release, judgement.outcome);
            state.judged.insert(trial, judgement);
            continue;
        }

        let slots = context.runner.width().max(wanted.len());
        let seen = |trial: &Trial| Some(finished.get(trial)?.as_ref().ok()?.outcome);
        let mut forecast = state.search.forecast(seen);
        // What has begun goes on for as long as it may be wanted.
        forecast.sort_by_key(|trial| running.iter().all(|(other, _)| other != trial));
        let mut queue = [wanted, forecast].concat();
        queue.retain(|trial| !finished.contains_key(trial));
        let waiting = queue.split_off(slots.min(queue.len()));
        running.retain(|(trial, _)| queue.contains(trial));
        for trial in &queue {
            if running.iter().all(|(other, _)| other != trial) {
                let version = state.versions[trial.release].clone();
                let probe = judge(version, trial.attempt);
                running.push((*trial, probe.boxed_local()));
            }
        }

        // A download that a probe has come to need goes on, since the probe waits for the same one.
        download.take_if(|(release, _)| {
            !queue
                .iter()
                .chain(&waiting)
                .any(|trial| trial.release == *release)
        });
        // While the store has had all that was needed, a guess would only take a core from a probe.
        if download.is_none()
            && context.releases.store().has_installed()
            && let Some(next) = waiting.iter().find(|trial| trial.attempt == 0)
        {
            let in_turn = queue.iter().chain([next]);
            let versions = in_turn.map(|trial| state.versions[trial.release].clone());
            let fetch = prefetch(context, engine, &state.subject, versions.collect());
            download = Some((next.release, fetch.boxed_local()));
        }

        let next = std::future::poll_fn(|waker| {
            download.take_if(|(_, fetch)| fetch.poll_unpin(waker).is_ready());
            let mut polled = running
                .iter_mut()
                .map(|(_, probe)| probe.poll_unpin(waker))
                .enumerate();
            polled
                .find(|(_, poll)| poll.is_ready())
                .map_or(Poll::Pending, |(index, poll)| {
                    poll.map(|result| (index, result))
                })
        });
        let has_more = !waiting.is_empty() || queue.len() > context.runner.width();
        tokio::select! {
            (index, result) = next => drop(finished.insert(running.swap_remove(index).0, result)),
            () = context.runner.widen_when_idle(), if has_more => {}
        }
    }
}

/// One after another, so that a guess never slows the downloads that probes are waiting for.
/// A failure here is met again, and reported, by the probe that needs the release.
async fn prefetch(
    context: &Context,
    engine: EngineKind,
    subject: &Subject,
    versions: Vec<Version>,
) {
    for version in versions {
        let fetched = context.releases.fetch(engine, subject, &version);
        if let Err(error) = fetched.await {
            tracing::debug!("fetching {subject} {version} ahead: {error:#}");
        }
    }
}
