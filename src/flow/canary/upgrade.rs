//! Tries newer releases over the state that the current ones wrote.

use anyhow::Result;
use itertools::Itertools;

use super::choices::{Choices, parsed};
use super::judgement::judge;
use super::memo::Memo;
use super::upstream;
use crate::flow::Context;
use crate::flow::compare::{Comparison, Pair, bisect, compare};
use crate::release::{Subject, Version};
use crate::report::CanaryVerdict::{Breaks, Inconclusive, Safe};
use crate::report::{Bisection, CanaryVerdict, JointUpgrade, Outcome, Upgrade, UpgradeFinding};

/// One release, tried over the current state.
struct Tried {
    release: Version,
    verdict: CanaryVerdict,
    findings: Vec<UpgradeFinding>,
    comparison: Comparison,
}

/// Both sides of `pair` have the current releases.
struct Attempt<'a> {
    context: &'a Context,
    pair: &'a Pair,
    choices: &'a Choices,
    current: &'a Version,
    notes: Vec<String>,
}

pub(super) async fn try_newer(
    context: &Context,
    pair: &Pair,
    choices: &Choices,
) -> Result<Upgrade> {
    let Some(current) = pair.release(&choices.subject) else {
        return Ok(without_baseline(choices));
    };
    let memo = Memo::of_result(context, &(pair, choices.subject.to_string(), choices));
    if let Some(known) = memo.recall() {
        return Ok(known);
    }
    let notes = pair.second.notes.clone();
    let upgrade = Attempt {
        context,
        pair,
        choices,
        current,
        notes,
    }
    .run()
    .await?;
    // What a limit or a gap cut short may go better next time.
    let is_final = ![upgrade.verdict, upgrade.latest_verdict].contains(&Inconclusive)
        && upgrade
            .bisection
            .as_ref()
            .is_none_or(|search| search.stopped.is_none());
    if is_final && !context.time_left().is_zero() {
        memo.keep(&upgrade);
    }
    Ok(upgrade)
}

pub(super) fn without_baseline(choices: &Choices) -> Upgrade {
    Upgrade {
        provider: choices.subject.to_string(),
        newest_allowed: choices.newest_allowed().map(Version::to_string),
        latest: choices.latest().map(Version::to_string),
        notes: vec!["No release is locked, and the root works with none that was tried. `tfsleuth check` shows how it fails.".into()],
        ..Upgrade::default()
    }
}

pub(super) async fn try_together(
    context: &Context,
    root: &str,
    pair: &Pair,
    moves: &[(&Subject, Version)],
) -> Result<JointUpgrade> {
    let moved = moves.iter().fold(pair.clone(), |pair, (subject, version)| {
        pair.with(subject, version)
    });
    let memo = Memo::of_result(context, &("together", root, &moved));
    if let Some(known) = memo.recall() {
        return Ok(known);
    }
    let subjects = moves.iter().map(|(subject, _)| *subject).collect_vec();
    let judged = judge(&moved, &subjects, &compare(context, &moved).await?);
    let joint = JointUpgrade {
        root: root.to_owned(),
        providers: moves
            .iter()
            .map(|(subject, version)| (subject.to_string(), version.to_string()))
            .collect(),
        verdict: judged.verdict,
        findings: judged.findings,
        notes: judged.notes,
    };
    if joint.verdict != Inconclusive {
        memo.keep(&joint);
    }
    Ok(joint)
}

impl Attempt<'_> {
    async fn run(mut self) -> Result<Upgrade> {
        let (choices, current) = (self.choices, self.current);
        let newest_allowed = choices
            .newest_allowed()
            .map_or(current, |newest| newest.max(current));
        let latest = choices
            .latest()
            .map_or(current, |latest| latest.max(newest_allowed));
        let mut tried = vec![self.attempt(newest_allowed).await?];
        if latest != newest_allowed {
            tried.push(self.attempt(latest).await?);
        }
        let mut upgrade = Upgrade {
            provider: choices.subject.to_string(),
            current: Some(current.to_string()),
            locked: choices.locked.is_some(),
            newest_allowed: Some(newest_allowed.to_string()),
            latest: Some(latest.to_string()),
            ..Upgrade::default()
        };
        if let Some(broken) = tried.iter_mut().find(|one| one.verdict == Breaks) {
            let mut search = self.search(broken, latest).await?;
            if let Some(doubt) = self.doubt_of(&search) {
                self.notes.push(doubt);
                broken.verdict = Inconclusive;
            } else {
                if broken.release == *newest_allowed {
                    search.constraint = choices.tightened(&search);
                }
                let moved = self.pair.with(&choices.subject, &broken.release);
                let report = upstream::write(
                    self.context,
                    &moved,
                    &search,
                    &broken.comparison,
                    &broken.findings,
                );
                upgrade.upstream = Some(report.await?);
                upgrade.bisection = Some(search);
            }
        }
        upgrade.newest_safe = self.newest_safe(&tried, upgrade.bisection.as_ref());
        upgrade.verdict = tried[0].verdict;
        upgrade.latest_verdict = tried[tried.len() - 1].verdict;
        let mut findings = tried.into_iter().map(|one| one.findings);
        upgrade.findings = findings.next().unwrap_or_default();
        upgrade.latest_findings = findings.next().unwrap_or_default();
        upgrade.notes = self.notes.into_iter().unique().collect();
        Ok(upgrade)
    }

    async fn attempt(&mut self, release: &Version) -> Result<Tried> {
        let subject = &self.choices.subject;
        let mut tried = Tried {
            release: release.clone(),
            verdict: Safe,
            findings: Vec::new(),
            comparison: Comparison::default(),
        };
        if release != self.current {
            let root = &self.pair.second.configuration.root;
            let place = if root.is_empty() {
                "the top folder"
            } else {
                root
            };
            let note = format!("Trying {subject} {} to {release} in {place}", self.current);
            self.context.progress.note(note);
            let moved = self.pair.with(subject, release);
            tried.comparison = compare(self.context, &moved).await?;
            let judged = judge(&moved, &[subject], &tried.comparison);
            (tried.verdict, tried.findings) = (judged.verdict, judged.findings);
            self.notes.extend(judged.notes);
        }
        if let Some(locked) = self
            .choices
            .locked
            .as_ref()
            .filter(|locked| *locked < self.current)
            && tried.verdict.is_harmless()
        {
            tried.verdict = Inconclusive;
            self.notes.push(format!(
                "The upgrade from {locked} to {} was not tested.",
                self.current
            ));
        }
        if self.choices.lacks_allowed && tried.verdict.is_harmless() {
            tried.verdict = Inconclusive;
        }
        Ok(tried)
    }

    async fn search(&self, broken: &Tried, latest: &Version) -> Result<Bisection> {
        let subject = &self.choices.subject;
        let newer = self
            .choices
            .listed
            .iter()
            .filter(|version| self.current < *version && *version <= latest);
        let versions = [self.current].into_iter().chain(newer).cloned().collect();
        let moved = self.pair.with(subject, &broken.release);
        bisect(
            self.context,
            &moved,
            subject,
            versions,
            self.current,
            &broken.comparison,
            &[],
        )
        .await
    }

    /// Why the break cannot be laid on the upgrade.
    fn doubt_of(&self, search: &Bisection) -> Option<String> {
        if runs_of(search, self.current).contains(&Outcome::Fails) {
            return Some("The same happens with no upgrade at all.".into());
        }
        let locked = self.choices.locked.as_ref()?;
        let is_before_lock =
            self.current < locked && parsed(&search.last_good).is_none_or(|good| good < *locked);
        is_before_lock
            .then(|| format!("The break may be older than {locked}, which could not be run."))
    }

    fn newest_safe(&self, tried: &[Tried], search: Option<&Bisection>) -> Option<String> {
        let harmless = tried
            .iter()
            .filter(|one| one.verdict.is_harmless())
            .map(|one| one.release.clone());
        let passed = search.into_iter().flat_map(|search| {
            let releases = search
                .probes
                .iter()
                .filter_map(|probe| probe.version.parse().ok());
            releases.filter(|release| {
                runs_of(search, release).all(|outcome| outcome == Outcome::Passes)
            })
        });
        let seen = harmless
            .chain(passed)
            .filter(|release| self.choices.is_offered(release) || release == self.current);
        seen.max().map(|release| release.to_string())
    }
}

fn runs_of<'a>(
    search: &'a Bisection,
    release: &Version,
) -> impl Iterator<Item = Outcome> + use<'a> {
    let release = release.to_string();
    search
        .probes
        .iter()
        .filter(move |probe| probe.version == release)
        .map(|probe| probe.outcome)
}
