//! Runs the probes that a search asks for.

mod conclusion;

use std::collections::BTreeMap;
use std::task::Poll;

use anyhow::Result;
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use super::Context;
use crate::release::{EngineKind, Subject, Version};
use crate::report::{Bisection, Outcome};
use crate::search::{Search, Trial};

pub(super) struct Hunt {
    pub(super) engine: EngineKind,
    pub(super) subject: Subject,
    /// The releases that may be tried, oldest first.
    pub(super) versions: Vec<Version>,
    /// Seen to fail.
    pub(super) bad: Version,
    /// Said to pass; it is checked.
    pub(super) good: Option<Version>,
}

#[derive(Clone, Debug)]
pub(super) struct Judgement {
    pub(super) outcome: Outcome,
    /// Why it was skipped, or how it differs.
    pub(super) note: Option<String>,
}

/// `judge` gets a release and the attempt number to pass to [`crate::lab::Lab::probe`].
pub(super) async fn hunt(
    context: &Context,
    hunt: &Hunt,
    judge: impl AsyncFn(Version, usize) -> Result<Judgement>,
) -> Result<Bisection> {
    hunt_with_suspects(context, hunt, &[], judge).await
}

/// The same, trying first around releases in which something is known to have changed.
pub(super) async fn hunt_with_suspects(
    context: &Context,
    hunt: &Hunt,
    suspects: &[Version],
    judge: impl AsyncFn(Version, usize) -> Result<Judgement>,
) -> Result<Bisection> {
    let mut trail = Trail::new(hunt, suspects);
    let within_time =
        tokio::time::timeout(context.time_left(), follow(context, &mut trail, &judge)).await;
    let stopped = match within_time {
        Ok(followed) => followed?,
        Err(_) => Some("the time limit for one run (limits.run_time)".to_owned()),
    };
    Ok(conclusion::conclude(&trail, &context.settings, stopped))
}

/// A search, with the releases that its indexes stand for.
struct Trail<'a> {
    hunt: &'a Hunt,
    versions: Vec<Version>,
    search: Search,
    judged: BTreeMap<Trial, Judgement>,
}

impl<'a> Trail<'a> {
    fn new(hunt: &'a Hunt, suspects: &[Version]) -> Self {
        let mut versions = hunt.versions.clone();
        versions.push(hunt.bad.clone());
        versions.sort();
        versions.dedup();
        let reported = versions.partition_point(|version| *version < hunt.bad);
        let mut search = Search::new(versions.len(), reported);
        if let Some(good) = &hunt.good {
            let at_or_before = versions.partition_point(|version| version <= good);
            search.said_good(at_or_before.saturating_sub(1));
        }
        for (index, pair) in versions.windows(2).enumerate() {
            let named = |suspect: &Version| pair[0] < *suspect && *suspect <= pair[1];
            if pair[0].major != pair[1].major || suspects.iter().any(named) {
                search.suspect(index + 1);
            }
        }
        let first = Trial {
            release: reported,
            attempt: 0,
        };
        let failed = Judgement {
            outcome: Outcome::Fails,
            note: None,
        };
        Self {
            hunt,
            versions,
            search,
            judged: BTreeMap::from([(first, failed)]),
        }
    }
}

/// Returns the limit that ended the search, if one did.
///
/// Spare cores run what may be wanted next. Those results count only once the search asks for
/// them, so that the number of cores cannot change the answer.
async fn follow(
    context: &Context,
    trail: &mut Trail<'_>,
    judge: &impl AsyncFn(Version, usize) -> Result<Judgement>,
) -> Result<Option<String>> {
    let budget = context.settings.limits.search_probes;
    let mut running: Vec<(Trial, LocalBoxFuture<'_, Result<Judgement>>)> = Vec::new();
    let mut finished: BTreeMap<Trial, Result<Judgement>> = BTreeMap::new();
    let mut download: Option<(usize, LocalBoxFuture<'_, ()>)> = None;
    loop {
        let wanted = trail.search.wanted();
        if wanted.is_empty() {
            return Ok(None);
        }
        if trail.judged.len() >= budget {
            return Ok(Some(format!(
                "the limit of {budget} probes (limits.search_probes)"
            )));
        }
        if let Some((trial, result)) = wanted.iter().find_map(|trial| finished.remove_entry(trial))
        {
            let judgement = result?;
            trail.search.record(trial.release, judgement.outcome);
            trail.judged.insert(trial, judgement);
            continue;
        }

        let slots = context.settings.jobs.max(wanted.len());
        let mut queue = wanted;
        queue.extend(trail.search.forecast());
        queue.retain(|trial| !finished.contains_key(trial));
        let waiting = queue.split_off(slots.min(queue.len()));
        running.retain(|(trial, _)| queue.contains(trial));
        for trial in &queue {
            if running.iter().all(|(other, _)| other != trial) {
                let version = trail.versions[trial.release].clone();
                let probe = announced(context, trail.hunt, version, trial.attempt, judge);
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
        if download.is_none()
            && let Some(next) = waiting.iter().find(|trial| trial.attempt == 0)
        {
            let in_turn = queue.iter().chain([next]);
            let versions = in_turn.map(|trial| trail.versions[trial.release].clone());
            let fetch = prefetch(context, trail.hunt, versions.collect());
            download = Some((next.release, fetch.boxed_local()));
        }

        let (index, result) = std::future::poll_fn(|waker| {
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
        })
        .await;
        finished.insert(running.swap_remove(index).0, result);
    }
}

async fn announced(
    context: &Context,
    hunt: &Hunt,
    version: Version,
    attempt: usize,
    judge: &impl AsyncFn(Version, usize) -> Result<Judgement>,
) -> Result<Judgement> {
    let label = format!("{} {version}", hunt.subject);
    let _task = context.progress.task(format!("Trying {label}"));
    let judgement = judge(version, attempt).await?;
    let outcome = match judgement.outcome {
        Outcome::Fails => "fails",
        Outcome::Passes => "passes",
        Outcome::Differs => "fails another way",
        Outcome::Skipped => "cannot be tested",
    };
    context.progress.note(format!("{label} {outcome}"));
    Ok(judgement)
}

/// One after another, so that a guess never slows the downloads that probes are waiting for.
/// A failure here is met again, and reported, by the probe that needs the release.
async fn prefetch(context: &Context, hunt: &Hunt, versions: Vec<Version>) {
    for version in versions {
        let fetched = context.releases.fetch(hunt.engine, &hunt.subject, &version);
        if let Err(error) = fetched.await {
            tracing::debug!("fetching {} {version} ahead: {error:#}", hunt.subject);
        }
    }
}
