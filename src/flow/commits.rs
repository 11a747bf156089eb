//! Goes on from a boundary between releases, through the commits between their tags.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use tempfile::TempDir;

use crate::flow::Context;
use crate::flow::probe::judge_run;
use crate::git::History;
use crate::model::{
    Bisection, CommitRange, CommitSearch, Fetched, Judgement, Outcome, ProviderId, Subject,
    Version, bad_input, ready,
};
use crate::release::{Builder, commit_url};
use crate::search::Search;
use crate::verdict::reproduction::suspects::BisectTarget;

#[derive(Debug)]
pub(crate) struct Commits {
    history: History,
    build: String,
    /// The commit that may hold a fix that no release has.
    tip: Option<String>,
    /// Nothing but the tip is built.
    pub(crate) is_tip_only: bool,
    /// Whose repository it is, if that is known.
    pub(crate) provider: Option<ProviderId>,
}

impl Commits {
    pub(crate) fn new(repository: &Path, build: &str, tip: &str) -> Result<Self> {
        if build.trim().is_empty() {
            return Err(bad_input("the build command is empty"));
        }
        let history = History::open(repository)?;
        Ok(Self {
            tip: history.commit(tip),
            history,
            build: build.to_owned(),
            is_tip_only: false,
            provider: None,
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Turn {
    Cause,
    Fix,
}

struct Walk<'a> {
    context: &'a Context,
    builder: Builder<'a>,
    reproduced: &'a BisectTarget<'a>,
    subject: &'a Subject,
    provider: &'a ProviderId,
    /// By commit. A release speaks for its own tag if that no longer builds.
    releases: BTreeMap<String, Version>,
    /// Each with why.
    unbuildable: BTreeMap<String, String>,
    notes: Vec<String>,
}

pub(super) async fn search(
    context: &Context,
    commits: &Commits,
    reproduced: &BisectTarget<'_>,
    found: &Bisection,
) -> Result<CommitSearch> {
    let mut answer = CommitSearch::default();
    let provider = match &found.subject {
        Subject::Provider(it)
            if commits
                .provider
                .as_ref()
                .is_none_or(|own| own.name == it.name) =>
        {
            it
        }
        other => {
            answer.notes.extend((!commits.is_tip_only).then(|| format!("No commit was tried, since the releases that were searched are those of {other}.")));
            return Ok(answer);
        }
    };
    let clone = TempDir::with_prefix("tfsleuth-build-")?;
    let builder = Builder {
        history: &commits.history,
        command: &commits.build,
        clone: clone.path(),
        time_limit: context.settings.limits.build_time,
    };
    let mut walk = Walk {
        context,
        builder,
        reproduced,
        subject: &found.subject,
        provider,
        releases: BTreeMap::new(),
        unbuildable: BTreeMap::new(),
        notes: Vec::new(),
    };
    if !commits.is_tip_only {
        if let Some(cause) = &found.cause {
            let range = walk
                .between_releases(&cause.good, &cause.bad, Turn::Cause)
                .await?;
            answer.cause = walk.or_note("cause", range);
        }
        if let Some(fix) = &found.fix {
            let range = walk
                .between_releases(&fix.bad, &fix.good, Turn::Fix)
                .await?;
            answer.fix = walk.or_note("fix", range);
        }
    }
    if let (None, None, Some(tip), Some(newest)) = (
        &found.fix,
        &found.stopped,
        &commits.tip,
        found.tested().next_back(),
    ) {
        let tried = walk.fix_since(newest, tip).await?;
        if let Some(Some(tag)) = walk.or_note("fix", tried) {
            answer.unreleased_fix = Some(tip.clone());
            if !commits.is_tip_only {
                let range = walk.narrow(&tag, tip, Turn::Fix).await?;
                answer.fix = walk.or_note("fix", range);
            }
        }
    }
    answer.notes = walk.notes;
    if let Some((commit, why)) = walk.unbuildable.first_key_value() {
        answer.notes.push(format!(
            "Commits that did not build: {}. For `{commit:.12}`, {why}.",
            walk.unbuildable.len()
        ));
    }
    Ok(answer)
}

impl Walk<'_> {
    fn or_note<T>(&mut self, sought: &str, found: Fetched<T>) -> Option<T> {
        found
            .result()
            .map_err(|why| {
                self.notes.push(format!(
                    "The commit with the {sought} was not found: {why}."
                ))
            })
            .ok()
    }

    fn tag(&mut self, release: &Version) -> Fetched<String> {
        let history = self.builder.history;
        if history.is_shallow() {
            return Fetched::Unavailable(
                "the clone is shallow; fetch its whole history and its tags".to_owned(),
            );
        }
        let commit = history
            .release(release)
            .ok_or_else(|| format!("the repository has no tag v{release}"));
        self.releases
            .extend(commit.iter().map(|it| (it.clone(), release.clone())));
        commit.into()
    }

    async fn between_releases(
        &mut self,
        older: &Version,
        newer: &Version,
        turn: Turn,
    ) -> Result<Fetched<CommitRange>> {
        let (older, newer) = (ready!(self.tag(older)), ready!(self.tag(newer)));
        self.narrow(&older, &newer, turn).await
    }

    /// The release's commit, if the tip follows it and passes where its build does not.
    async fn fix_since(&mut self, release: &Version, tip: &str) -> Result<Fetched<Option<String>>> {
        let tag = ready!(self.tag(release));
        if tag == tip || !self.builder.history.is_ancestor(&tag, tip) {
            return Ok(Fetched::Ready(None));
        }
        let mut search = match self.ends(tip, &tag, Turn::Fix).await? {
            Fetched::Ready(()) => Search::between(2),
            Fetched::Unavailable(_) => return Ok(Fetched::Ready(None)),
        };
        self.follow(&mut search, &[tag.clone(), tip.to_owned()], Turn::Fix)
            .await?;
        Ok(Fetched::Ready(search.fix().map(|_| tag)))
    }

    /// Along the first parents that lead from `older` to `newer`, and then inside a merge.
    async fn narrow(
        &mut self,
        older: &str,
        newer: &str,
        turn: Turn,
    ) -> Result<Fetched<CommitRange>> {
        let history = self.builder.history;
        let mut range = ready!(self.along(history.line(older, newer)?, turn).await?);
        let mut branches = history.merged(&range.commit);
        while range.untested == 0
            && let Some(branch) = branches.pop()
        {
            let line = [
                history.line(&range.after, &branch)?,
                vec![range.commit.clone()],
            ]
            .concat();
            match self.along(line, turn).await? {
                Fetched::Ready(inside) if inside.commit != range.commit || inside.untested > 0 => {
                    branches = history.merged(&inside.commit);
                    range = inside;
                }
                // The branch alone does not show the turn, so the merge made it.
                Fetched::Ready(_) => {}
                Fetched::Unavailable(why) => self.notes.push(format!(
                    "The branch that `{:.12}` merges was not searched: {why}.",
                    range.commit
                )),
            }
        }
        Ok(Fetched::Ready(range))
    }

    /// `line` is oldest first.
    async fn along(&mut self, mut line: Vec<String>, turn: Turn) -> Result<Fetched<CommitRange>> {
        // A search starts from the failing end.
        if turn == Turn::Cause {
            line.reverse();
        }
        let [failing, .., passing] = &line[..] else {
            return Ok(Fetched::Unavailable("the range holds no commit".to_owned()));
        };
        ready!(self.ends(passing, failing, turn).await?);
        let mut search = Search::between(line.len());
        self.follow(&mut search, &line, turn).await?;
        let Some(boundary) = search.fix() else {
            return Ok(Fetched::Unavailable(
                "repeated runs of one commit disagreed".to_owned(),
            ));
        };
        let (good, bad) = (&line[boundary.good], &line[boundary.bad]);
        let (after, commit) = if turn == Turn::Cause {
            (good, bad)
        } else {
            (bad, good)
        };
        let untested = boundary.good - boundary.bad - 1;

        if turn == Turn::Cause && search.outcome(boundary.bad) == Some(Outcome::Differs) {
            self.notes.push(format!("`{commit:.12}` fails in another way than the report, so the cause there may be another."));
        }
        Ok(Fetched::Ready(CommitRange {
            after: after.clone(),
            commit: commit.clone(),
            title: self.builder.history.subject(commit)?,
            untested,
            url: commit_url(self.subject, commit),
        }))
    }

    /// The control: the builds at both ends must behave as the releases do.
    async fn ends(&mut self, passing: &str, failing: &str, turn: Turn) -> Result<Fetched<()>> {
        for (commit, expected) in [
            (passing, &[Outcome::Passes][..]),
            (failing, &[Outcome::Fails, Outcome::Differs]),
        ] {
            let Some(Judgement { outcome, .. }) = self.judge(commit, 0, turn).await? else {
                return Ok(Fetched::Unavailable(
                    "the time for one run (limits.run_time) ran out".to_owned(),
                ));
            };
            if !expected.contains(&outcome) {
                return Ok(Fetched::Unavailable(format!(
                    "`{commit:.12}`, at one end of the range, {}",
                    outcome.in_words()
                )));
            }
        }
        Ok(Fetched::Ready(()))
    }

    /// One build at a time, until the search or the run's time is over.
    async fn follow(&mut self, search: &mut Search, line: &[String], turn: Turn) -> Result<()> {
        for _ in 0..self.context.settings.limits.search_probes {
            let Some(trial) = search.wanted().first().copied() else {
                return Ok(());
            };
            let Some(judgement) = self
                .judge(&line[trial.release], trial.attempt, turn)
                .await?
            else {
                break;
            };
            search.record(trial.release, judgement.outcome);
        }
        self.notes.push(
            "The search of the commits stopped early, at limits.run_time or limits.search_probes."
                .to_owned(),
        );
        Ok(())
    }

    /// `None` once the run's time is up.
    async fn judge(
        &mut self,
        commit: &str,
        attempt: usize,
        turn: Turn,
    ) -> Result<Option<Judgement>> {
        let context = self.context;
        let judged = context.in_time(async {
            let built = match self.unbuildable.get(commit) {
                Some(why) => Fetched::Unavailable(why.clone()),
                None => {
                    context
                        .releases
                        .build(self.provider, &self.builder, commit)
                        .await?
                }
            };
            if let Fetched::Unavailable(why) = &built {
                self.unbuildable.insert(commit.to_owned(), why.clone());
            }
            let Some(version) = built
                .as_ready()
                .map(|it| &it.version)
                .or(self.releases.get(commit))
            else {
                return Ok(Judgement {
                    outcome: Outcome::Skipped,
                    note: None,
                });
            };
            let BisectTarget {
                experiment,
                signature,
                ..
            } = self.reproduced;
            anyhow::Ok(
                judge_run(
                    context,
                    &experiment.on(self.subject, version),
                    signature,
                    turn == Turn::Fix,
                    attempt,
                )
                .await?
                .0,
            )
        });
        let judgement = judged.await.transpose()?;
        judgement.iter().for_each(|it| {
            context
                .progress
                .note(format!("{commit:.12} {}", it.outcome.in_words()))
        });
        Ok(judgement)
    }
}
