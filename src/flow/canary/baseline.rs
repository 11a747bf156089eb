//! Which releases write the state when no lock file says.

use std::cell::Cell;

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Request;
use crate::flow::Context;
use crate::flow::compare::compare;
use crate::model::{Depth, Version};
use crate::model::{Fetched, unless_unverifiable};
use crate::runner::Key;
use crate::verdict::canary::choices::Choices;
use crate::verdict::canary::judgement::Safety;
use crate::verdict::canary::upgrade::Upgrade;
use crate::verdict::comparison::ComparisonInput;

/// What earlier runs found safe in one root.
pub(super) struct History<'a> {
    context: &'a Context,
    request: &'a Request<'a>,
    pub(super) root: &'a str,
}

#[derive(Serialize, Deserialize)]
struct LastRun {
    baseline: Version,
    safe: Version,
    newest_allowed: Option<Version>,
    latest: Option<Version>,
}

impl<'a> History<'a> {
    pub(super) fn of(context: &'a Context, request: &'a Request<'a>, root: &'a str) -> Self {
        Self {
            context,
            request,
            root,
        }
    }

    /// Its name in the store.
    fn name(&self, choices: &Choices) -> String {
        let directory = self.request.directory.canonicalize().unwrap_or_default();
        let key = Key::of(&(
            directory.to_string_lossy(),
            self.root,
            choices.subject.to_string(),
        ));
        format!("canary-v1 {}", key.0)
    }

    /// The baseline moves up only once there is a new release, or the same question would be probed twice.
    fn last_safe(&self, choices: &Choices) -> Option<Version> {
        let issue = self.request.remembered.get(&choices.subject.to_string());
        let in_issue = issue.and_then(|memory| memory.baselines.get(self.root)?.parse().ok());
        let stored = self.context.releases.store().recall(&self.name(choices));
        let stored = stored.filter(|_| !self.context.settings.fresh);
        let found = match stored.and_then(|it| serde_json::from_slice::<LastRun>(&it).ok()) {
            Some(last)
                if (last.newest_allowed.as_ref(), last.latest.as_ref())
                    == (choices.newest_allowed(), choices.latest()) =>
            {
                Some(last.baseline)
            }
            last => last.map(|last| last.safe).max(in_issue),
        };
        found.filter(|version| choices.allowed.contains(version))
    }

    pub(super) fn record(&self, choices: &Choices, upgrade: &Upgrade) {
        let safe = match upgrade.newest_allowed.verdict {
            Safety::Safe => &upgrade.newest_allowed.release,
            _ => &upgrade.current,
        };
        if let (None, Some(baseline), Some(safe)) =
            (&choices.locked, upgrade.current.clone(), safe.clone())
        {
            let last = json!(LastRun {
                baseline,
                safe,
                newest_allowed: choices.newest_allowed().cloned(),
                latest: choices.latest().cloned()
            });
            self.context
                .releases
                .store()
                .keep(&self.name(choices), last.to_string().as_bytes());
        }
    }
}

/// `newest` with each provider that is not locked moved back to its baseline. `None` if nothing works.
pub(super) async fn find(
    context: &Context,
    newest: &ComparisonInput,
    subjects: &[Choices],
    history: &History<'_>,
) -> Result<Option<ComparisonInput>> {
    let mut likely = newest.clone();
    let unlocked = subjects.iter().filter(|choices| choices.locked.is_none());
    for (choices, version) in
        unlocked.filter_map(|choices| Some((choices, choices.newest_allowed()?)))
    {
        likely = likely.with(&choices.subject, version);
    }
    let mut pair = likely.clone();
    let floating = subjects.iter().filter(|choices| choices.floats());
    let floating = floating
        .map(|choices| (choices, history.last_safe(choices)))
        .collect_vec();
    for (choices, last_safe) in &floating {
        let oldest = majors(&choices.allowed).next().and_then(<[Version]>::first);
        if let Some(version) = last_safe.as_ref().or(oldest) {
            likely = likely.with(&choices.subject, version);
        }
    }
    let budget = Cell::new(context.settings.limits.search_probes);
    if floating.is_empty() || works(context, &likely, &budget).await? {
        return Ok(Some(likely));
    }
    // One provider may be what stops all the others, so those before the first success go again.
    let mut settled = 0;
    for (turn, (choices, last_safe)) in floating.iter().chain(&floating).enumerate() {
        if settled == floating.len() || (settled == 0 && turn == floating.len()) {
            break;
        }
        let with = async |version: &Version| {
            works(context, &pair.with(&choices.subject, version), &budget).await
        };
        let found = match last_safe {
            Some(version) if with(version).await? => Some(version),
            _ => oldest_working(&choices.allowed, with).await?,
        };
        if let Some(version) = found {
            pair = pair.with(&choices.subject, version);
            settled += 1;
        }
    }
    Ok((settled == floating.len()).then_some(pair))
}

async fn works(context: &Context, pair: &ComparisonInput, budget: &Cell<usize>) -> Result<bool> {
    let Some(left) = budget
        .get()
        .checked_sub(1)
        .filter(|_| !context.time_left().is_zero())
    else {
        return Ok(false);
    };
    budget.set(left);

    let Fetched::Ready(built) = unless_unverifiable(compare(context, pair).await)? else {
        return Ok(false);
    };
    let is_broken = !built.breaks().is_empty();

    Ok(!is_broken && (built.obstacle().is_none() || built.depth > Depth::Validate))
}

/// Newest first.
fn majors(versions: &[Version]) -> impl Iterator<Item = &[Version]> {
    versions
        .chunk_by(|one, other| one.major == other.major)
        .rev()
}

/// In the newest major version that has one. A configuration that needs a recent feature fails on
/// the oldest, and one that a recent release broke fails on the newest; with both, the middle is tried.
async fn oldest_working(
    allowed: &[Version],
    works: impl AsyncFn(&Version) -> Result<bool>,
) -> Result<Option<&Version>> {
    for major in majors(allowed) {
        for mut working in [0, major.len() - 1, major.len() / 2].into_iter().unique() {
            if !works(&major[working]).await? {
                continue;
            }
            let mut failing = 0;
            while failing + 1 < working {
                let middle = failing.midpoint(working);
                *(if works(&major[middle]).await? {
                    &mut working
                } else {
                    &mut failing
                }) = middle;
            }
            return Ok(Some(&major[working]));
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_baseline_is_the_oldest_release_that_works_in_the_newest_major_that_does() {
        let allowed =
            (1..=2).flat_map(|major| (0..40).map(move |minor| Version::new(major, minor, 0)));
        let allowed = allowed.collect_vec();
        for (from, until, expected) in [
            ("1.0.0", "9.0.0", Some("2.0.0")),
            ("2.13.0", "9.0.0", Some("2.13.0")),
            ("2.7.0", "2.30.0", Some("2.7.0")),
            ("1.39.0", "2.0.0", Some("1.39.0")),
            ("9.0.0", "9.0.0", None),
        ] {
            let (working, tries) = (
                from.parse::<Version>().unwrap()..until.parse().unwrap(),
                Cell::new(0),
            );
            let works = async |version: &Version| {
                tries.set(tries.get() + 1);
                Ok(working.contains(version))
            };
            let found = oldest_working(&allowed, works).await.unwrap();
            assert_eq!(found.map(Version::to_string).as_deref(), expected);
            assert!(tries.get() <= 11);
        }
    }
}
