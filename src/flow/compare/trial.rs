//! Takes configurations through one session, putting in placeholders until they plan.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::Pair;
use super::blame::errors;
use super::candidate::Candidate;
use crate::config::Configuration;
use crate::config::graph::Symbol;
use crate::config::placeholders::Placeholders;
use crate::environment::{Blueprint, Conditions};
use crate::failure::Diagnostic;
use crate::flow::Context;
use crate::lab::Session;
use crate::probe::{Observation, Scenario, Step, StepResult, Toolchain, Untestable};
use crate::report::Depth;

/// Errors come in layers, and each round peels one.
const MOST_ROUNDS: usize = 16;

pub(super) enum Halt {
    /// The state is lost, for a reason that says nothing about the configuration.
    Untestable(String),
    Broken(anyhow::Error),
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        Self::Broken(error)
    }
}

pub(super) type Attempt<T> = Result<T, Halt>;

pub(super) struct Trial<'a> {
    pair: &'a Pair,
    session: Session,
    pub(super) placeholders: Placeholders,
    /// What the sandbox holds. `None` makes the next step start from empty.
    current: Option<(Toolchain, Configuration)>,
    started: Instant,
    time: Duration,
    deadline: Instant,
    /// What had to be applied before the rest could be planned.
    pub(super) staged: Vec<String>,
}

impl<'a> Trial<'a> {
    /// Downloads first, since that is no part of a root's time.
    pub(super) async fn new(context: &Context, pair: &'a Pair, attempt: usize) -> Self {
        let mut session = context.lab.session_for(attempt);
        let mut placeholders = Placeholders::default();
        for side in pair.setup.iter().chain(&pair.first).chain([&pair.second]) {
            session.expect(side.toolchain.clone());
            context.lab.prefetch(&side.toolchain).await;
            for (provider, why) in &side.absent {
                placeholders
                    .replace_provider(provider, &format!("its provider cannot be had: {why}"));
            }
        }
        if pair.depth > Depth::Validate {
            session.expect_services();
            let providers: Vec<_> = pair.second.toolchain.providers.keys().cloned().collect();
            let configurations = [&pair.second.configuration];
            let blueprint = Blueprint::new(
                &providers,
                &configurations,
                &Conditions::default(),
                &context.settings.services,
            );
            for program in blueprint.programs() {
                // The session meets the same failure, and reports it.
                let _ = context.releases.program(&program).await;
            }
        }
        let (started, time) = (Instant::now(), pair.time.min(context.time_left()));
        let deadline = started + time;
        Self {
            pair,
            session,
            placeholders,
            current: None,
            started,
            time,
            deadline,
            staged: Vec::new(),
        }
    }

    /// From now on, stop at this share of the root's time.
    pub(super) fn allow(&mut self, percent: u32) {
        self.deadline = self.started + self.time / 100 * percent;
    }

    pub(super) fn start_over(&mut self) {
        self.current = None;
    }

    /// Swaps the candidate in, and returns the result of the last step to run.
    pub(super) async fn take(
        &mut self,
        candidate: &Candidate<'_>,
        steps: &[Step],
    ) -> Attempt<StepResult> {
        let mut toolchain = candidate.side.toolchain.clone();
        let configuration = candidate.filled.configuration.clone();
        let earlier = self.current.take();
        // The state may hold resources of a provider that this side no longer has.
        for (provider, version) in self
            .pair
            .first
            .iter()
            .flat_map(|it| &it.toolchain.providers)
        {
            toolchain
                .providers
                .entry(provider.clone())
                .or_insert(version.clone());
        }
        let observe = async {
            let Some((old_toolchain, old_configuration)) = earlier else {
                let scenario = Scenario {
                    toolchain: toolchain.clone(),
                    configuration: configuration.clone(),
                    conditions: Conditions::default(),
                    steps: steps.to_vec(),
                };
                return self.session.run(&scenario).await;
            };
            let upgrade = (old_toolchain != toolchain).then(|| Step::Upgrade(toolchain.clone()));
            let change =
                (old_configuration != configuration).then(|| Step::Change(configuration.clone()));
            let all: Vec<_> = upgrade
                .into_iter()
                .chain(change)
                .chain(steps.iter().cloned())
                .collect();
            self.session.resume(&all).await
        };
        let Ok(observation) = timeout_at(self.deadline, observe).await else {
            let limit = if self.time < self.pair.time {
                "limits.run_time"
            } else {
                "check.root_time"
            };
            let seconds = self.time.as_secs();
            return Err(Halt::Untestable(format!(
                "it did not fit in the root's {seconds} s ({limit})"
            )));
        };
        let result = last_result(observation?)?;
        for error in errors(&result) {
            tracing::debug!("{:?}: {}: {}", error.address, error.summary, error.detail);
        }
        self.current = Some((toolchain, configuration));
        Ok(result)
    }

    pub(super) async fn validate(&mut self, candidate: &Candidate<'_>) -> Attempt<StepResult> {
        self.start_over();
        self.take(candidate, &[Step::Validate]).await
    }

    /// Leaves the objects of the set-up configuration in the environment, and no state.
    pub(super) async fn seed(&mut self) -> Attempt<()> {
        let Some(setup) = &self.pair.setup else {
            return Ok(());
        };
        let mut setup = Candidate::new(setup, &self.placeholders)?;
        setup.refill(&self.placeholders)?;
        let result = self.take(&setup, &[Step::Apply, Step::ForgetState]).await?;
        if result.failed {
            let error = errors(&result).next().map_or("", |error| &error.summary);
            return Err(Halt::Untestable(format!(
                "the set-up configuration failed: {error}"
            )));
        }
        Ok(())
    }

    /// The first plan that works, or the one that no placeholder helps.
    /// `from_empty` allows applying in stages, as whoever first built the root had to.
    pub(super) async fn plan(
        &mut self,
        candidate: &mut Candidate<'_>,
        from_empty: bool,
    ) -> Attempt<StepResult> {
        let mut round = 0;
        self.staged.clear();
        loop {
            round += 1;
            candidate.refill(&self.placeholders)?;
            let result = self.take(candidate, &[Step::Plan]).await?;
            if !result.failed || round == MOST_ROUNDS {
                return Ok(result);
            }
            let (unknown, other): (Vec<_>, Vec<_>) = result
                .diagnostics
                .iter()
                .cloned()
                .partition(waits_for_apply);
            let others = StepResult {
                diagnostics: other,
                ..result.clone()
            };
            if candidate.learn(&others, &mut self.placeholders) {
                continue;
            }
            let mut targets = stage(candidate, &unknown);
            targets.retain(|target| !self.staged.contains(target));
            if from_empty && !targets.is_empty() {
                self.staged.extend(targets.iter().cloned());
                self.take(candidate, &[Step::PlanTargets(targets), Step::Apply])
                    .await?;
            } else if !candidate.learn(&result, &mut self.placeholders) {
                return Ok(result);
            }
        }
    }
}

/// A poll that was cut short leaves the state in place, so it counts as a gap in that step.
fn last_result(mut observation: Observation) -> Attempt<StepResult> {
    match (observation.steps.pop(), observation.untestable) {
        (Some(result), None) => Ok(result),
        (Some(mut result), Some(Untestable::Environment(why))) if !result.resources.is_empty() => {
            result.record.gaps.push(why);
            Ok(result)
        }
        (_, Some(reason)) => Err(Halt::Untestable(reason.to_string())),
        (None, None) => Err(anyhow::anyhow!("a probe ran no step").into()),
    }
}

pub(super) fn waits_for_apply(error: &Diagnostic) -> bool {
    ["Invalid for_each argument", "Invalid count argument"].contains(&error.summary.as_str())
        && error.detail.contains("until apply")
}

/// The resources that the unknown `count` and `for_each` values come from.
fn stage(candidate: &Candidate, errors: &[Diagnostic]) -> Vec<String> {
    let graph = &candidate.graph;
    let blocked: Vec<_> = errors
        .iter()
        .filter_map(|error| candidate.owner(error))
        .collect();
    let sources = graph.upstream(errors.iter().flat_map(|error| candidate.behind(error)));
    let can_be_built = |symbol: &&Symbol| {
        graph
            .object(symbol)
            .is_some_and(|block| block.name == "resource")
            && !candidate.filled.made_up.contains_key(symbol)
            && !blocked.contains(symbol)
    };
    sources
        .iter()
        .filter(can_be_built)
        .map(|symbol| graph.address(symbol))
        .collect()
}
