//! Takes configurations through one session, putting in placeholders until they plan.

use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use tokio::time::{Instant, timeout_at};

use crate::flow::Context;
use crate::hcl::graph::Graph;
use crate::model::{
    Configuration, Depth, Observation, RunMode, Scenario, Simulated, Step, StepKind, StepResult,
    Toolchain, Untestable, errors,
};
use crate::rewrite::placeholders::Placeholders;
use crate::rewrite::remove_action_triggers;
use crate::runner::Session;
use crate::verdict::attribution::SandboxGap;
use crate::verdict::comparison::ComparisonInput;
use crate::verdict::comparison::history::look_ups;
use crate::verdict::comparison::layers::Layer;
use crate::verdict::comparison::stages::{stage, waits_for_apply};
use crate::verdict::comparison::traced_root::TracedRoot;

/// Errors come in layers, and each round peels one.
const MOST_ROUNDS: usize = 16;

pub(super) struct PlanRun<'a> {
    pair: &'a ComparisonInput,
    session: Session,
    pub(super) placeholders: Placeholders,
    /// What the sandbox holds. `None` makes the next step start from empty.
    current: Option<(Toolchain, Configuration)>,
    started: Instant,
    time: Duration,
    deadline: Instant,
    /// What had to be applied before the rest could be planned.
    pub(super) staged: Vec<String>,
    conditions: RunMode,
    targets: Vec<String>,
    pub(super) simulated: Simulated,
}

impl<'a> PlanRun<'a> {
    /// Downloads first, since that is no part of a root's time.
    pub(super) async fn new(
        context: &Context,
        pair: &'a ComparisonInput,
        layer: &Layer,
        attempt: usize,
        is_varied: bool,
    ) -> Self {
        let (simulation, targets) = match layer {
            Layer::Simulation => {
                let mut reads = pair.reads();
                reads.is_everything = is_varied && pair.moves_a_release();
                (Some(reads), Vec::new())
            }
            Layer::RealApply(targets) => (None, targets.clone()),
        };
        let history = pair
            .history()
            .zip(pair.base.as_ref())
            .filter(|_| simulation.is_some());
        let look_ups = history.map(|(history, base)| {
            let answers = look_ups(history, &Graph::new(&base.configuration))
                .into_values()
                .flatten();
            answers
                .map(|(kind, it)| (kind.to_owned(), it.clone()))
                .into_group_map()
                .into_iter()
                .collect()
        });
        let conditions = RunMode {
            keeps_plans: look_ups.is_some() || (pair.exports && targets.is_empty()),
            look_ups,
            simulation,
            ..RunMode::default()
        };
        let mut session = context.runner.session_for(attempt);
        let sides = pair.base.iter().chain([&pair.head]).chain(&pair.setup);
        let mut placeholders = Placeholders::suiting(sides.map(|it| &it.configuration));
        placeholders.is_varied = is_varied;
        placeholders.is_simulated = conditions.simulation.is_some();
        for side in pair.setup.iter().chain(&pair.base).chain([&pair.head]) {
            session.expect(side.toolchain.clone());
            context.runner.prefetch(&side.toolchain).await;
            placeholders.modules.extend(side.missing_modules.clone());
            for (provider, why) in &side.absent {
                placeholders
                    .replace_provider(provider, &format!("its provider cannot be had: {why}"));
            }
        }
        if pair.depth > Depth::Validate {
            session.expect_services();
            context
                .runner
                .prefetch_services(&pair.head.toolchain, &pair.head.configuration, &conditions)
                .await;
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
            conditions,
            targets,
            simulated: Simulated::default(),
        }
    }

    /// From now on, stop at this share of the root's time.
    pub(super) fn allow(&mut self, percent: u32) {
        self.deadline = self.started + self.time / 100 * percent;
    }

    pub(super) fn is_simulated(&self) -> bool {
        self.conditions.simulation.is_some()
    }

    pub(super) fn is_targeted(&self) -> bool {
        !self.targets.is_empty()
    }

    pub(super) fn planning(&self) -> Step {
        if self.targets.is_empty() {
            Step::Plan
        } else {
            Step::PlanTargets(self.targets.clone())
        }
    }

    pub(super) fn start_over(&mut self) {
        self.current = None;
    }

    /// Swaps the root in, and returns the result of the last step to run.
    pub(super) async fn take(
        &mut self,
        root: &TracedRoot<'_>,
        steps: &[Step],
    ) -> Result<StepResult> {
        let mut toolchain = root.side.toolchain.clone();
        let mut configuration = root.filled.configuration.clone();
        if !self.is_simulated() && steps.iter().any(Step::reaches_services) {
            remove_action_triggers(&mut configuration);
        }
        let earlier = self.current.take();
        // The state may hold resources of a provider that this side no longer has.
        for (provider, version) in self.pair.base.iter().flat_map(|it| &it.toolchain.providers) {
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
                    conditions: self.conditions.clone(),
                    steps: steps.to_vec(),
                };
                return self.session.run(&scenario).await;
            };
            let upgrade = (old_toolchain != toolchain).then(|| Step::Upgrade(toolchain.clone()));
            let change = (old_configuration != configuration)
                .then(|| Step::Change(configuration.clone().into()));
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
                self.pair.time_limit
            };
            let seconds = self.time.as_secs();
            return Err(
                Untestable::Limit(format!("it did not fit in {seconds} s ({limit})")).into(),
            );
        };
        let result = last_result(observation?)?;
        for error in errors(&result).filter(|_| tracing::enabled!(tracing::Level::DEBUG)) {
            let error = root.concealed(error.clone());
            tracing::debug!("{:?}: {}: {}", error.address, error.summary, error.detail);
        }
        self.current = Some((toolchain, configuration));
        self.simulated = result.simulated.clone().unwrap_or_default();
        Ok(result)
    }

    pub(super) async fn validate(&mut self, root: &TracedRoot<'_>) -> Result<StepResult> {
        self.take(root, &[Step::Validate]).await
    }

    /// Leaves the objects of the set-up configuration in the environment, and no state.
    pub(super) async fn seed(&mut self) -> Result<()> {
        let Some(setup) = &self.pair.setup else {
            return Ok(());
        };
        let mut setup = TracedRoot::new(setup, &self.placeholders)?;
        setup.refill(&self.placeholders)?;
        let result = self.take(&setup, &[Step::Apply, Step::ForgetState]).await?;
        if result.failed {
            let error = errors(&result).next().map_or("", |error| &error.summary);
            return Err(Untestable::Environment(format!(
                "the set-up configuration failed: {error}"
            ))
            .into());
        }
        Ok(())
    }

    /// The first plan that works, or the one that no placeholder helps.
    /// `from_empty` allows applying in stages, as whoever first built the root had to.
    pub(super) async fn plan(
        &mut self,
        root: &mut TracedRoot<'_>,
        from_empty: bool,
    ) -> Result<StepResult> {
        let mut round = 0;
        self.staged.clear();
        loop {
            round += 1;
            root.refill(&self.placeholders)?;
            let result = self.take(root, &[self.planning()]).await?;
            let unusable = self.simulated.unusable.iter();
            let unusable = unusable.filter(|it| {
                let mut reason = SandboxGap::Provider((*it).clone()).reason();
                reason.extend((self.simulated.unconfigured.get(it)).map(|it| format!(" ({it})")));
                self.placeholders.replace_provider(it, &reason)
            });
            if unusable.count() > 0 || root.note_refusals(&result) {
                continue;
            }
            root.note_excused(StepKind::Plan, &result);
            if !result.failed || round >= MOST_ROUNDS {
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
            if root.learn(&others, &mut self.placeholders) {
                continue;
            }
            let mut targets = stage(root, &unknown);
            targets.retain(|target| !self.staged.contains(target));
            if from_empty && !targets.is_empty() {
                self.staged.extend(targets.iter().cloned());
                self.take(root, &[Step::PlanTargets(targets), Step::Apply])
                    .await?;
            } else if !root.learn(&result, &mut self.placeholders) {
                return Ok(result);
            }
        }
    }
}

/// A poll that was cut short leaves the state in place, so it counts as a gap in that step.
fn last_result(mut observation: Observation) -> Result<StepResult> {
    match (observation.steps.pop(), observation.untestable) {
        (Some(result), None) => Ok(result),
        (Some(mut result), Some(Untestable::Environment(why))) if !result.resources.is_empty() => {
            result.record.gaps.push(why);
            Ok(result)
        }
        (_, Some(reason)) => Err(reason.into()),
        (None, None) => Err(anyhow::anyhow!("a probe ran no step")),
    }
}
