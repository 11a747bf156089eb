//! Takes one scenario through its steps.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context as _, Result};

use super::engine::{Engine, WorkerState};
use super::host::Simulation;
use super::host::Types;
use super::process::Finished;
use super::workspace::Workspace;
use super::{log, read, standalone, untestable, workspace};
use crate::model::protocol::{Description, Round};
use crate::model::{
    Change, Configuration, EngineKind, Files, Observation, ProviderId, RunMode, SavedState, State,
    Step, StepKind, StepResult, Toolchain, Untestable,
};
use crate::system::process_group::Group;
use crate::{hcl, rewrite};

mod batches;
mod commands;

/// Waiting on a service dominates an apply, so far more than the engine's 10 pays.
const PARALLELISM: &str = "-parallelism=64";

/// A value that one plan takes to be unchanged may settle another resource in the next.
const MOST_RECONCILED_PLANS: usize = 4;

/// A larger one is built again, since a reply has its limits.
const LARGEST_SAVED_STATE: usize = 8 << 20;

pub(super) struct Run {
    workspace: Workspace,
    toolchain: Toolchain,
    /// Of every configuration so far, since the state may hold resources of any.
    mentioned: BTreeSet<String>,
    declared: BTreeMap<String, ProviderId>,
    /// Given a value, but not declared.
    undeclared: BTreeSet<String>,
    hosted: bool,
    installed: bool,
    has_plan: bool,
    keeps_plans: bool,
    /// The instances of the last plan, if that was of the whole configuration.
    planned: Vec<String>,
    /// Why the present step was cut short.
    stopped: Option<Untestable>,
    leftovers: Vec<Group>,
    /// The state that the set-up left.
    forgotten: Option<Vec<u8>>,
    simulation: Option<Arc<Simulation>>,
}

impl Run {
    pub(super) fn new(workspace: Workspace, toolchain: Toolchain, conditions: &RunMode) -> Self {
        Self {
            simulation: (conditions.simulation.clone())
                .map(|reads| Arc::new(Simulation::new(reads, conditions.look_ups.clone()))),
            keeps_plans: conditions.keeps_plans,
            workspace,
            toolchain,
            mentioned: BTreeSet::new(),
            declared: BTreeMap::new(),
            undeclared: BTreeSet::new(),
            hosted: false,
            installed: false,
            has_plan: false,
            planned: Vec::new(),
            stopped: None,
            leftovers: Vec::new(),
            forgotten: None,
        }
    }

    /// Returns what was not known before.
    pub(super) async fn describe_providers(
        &mut self,
        worker: &WorkerState,
        upgrades: &[Toolchain],
    ) -> BTreeMap<String, Description> {
        let launch = worker.launch(&self.workspace);
        let toolchains = std::iter::once(&self.toolchain).chain(upgrades);
        let learned = worker.host.describe(toolchains, &launch).await;
        self.hosted = worker.host.can_serve(&self.toolchain);
        learned
    }

    pub(super) fn change(
        &mut self,
        worker: &WorkerState,
        configuration: Configuration,
    ) -> Result<()> {
        self.mentioned
            .append(&mut workspace::words(&configuration.files));
        self.declared = hcl::requirements(&configuration).types;
        self.undeclared.clear();
        self.hosted = worker.host.can_serve(&self.toolchain);
        (self.installed, self.has_plan) = (false, false);
        self.workspace.change(configuration)
    }

    pub(super) async fn play(&mut self, worker: &WorkerState, round: Round) -> Observation {
        if round.steps.contains(&Step::Apply) && self.simulation.is_none() {
            worker.environment.warm_up();
        }
        let mut as_written = round.as_written.into_iter();
        let mut observation = Observation::default();
        for step in round.steps {
            let taken = self.take(worker, step, &mut as_written).await;
            let mut result = taken.unwrap_or_else(|error| {
                self.stopped.get_or_insert(untestable::of_error(error));
                StepResult::default()
            });
            result.record = worker.environment.take_record();
            result.simulated = self.simulation.as_ref().map(|it| it.report());
            let untestable = || result.failed.then(|| untestable::of_failure(&result))?;
            observation.untestable = self.stopped.take().or_else(untestable);
            result.failed |= observation.untestable.is_some();
            let failed = result.failed;
            observation.steps.push(result);
            if failed {
                break;
            }
        }
        observation
    }

    async fn take(
        &mut self,
        worker: &WorkerState,
        step: Step,
        as_written: &mut impl Iterator<Item = Files>,
    ) -> Result<StepResult> {
        if self.simulation.is_some() && step.reaches_services() {
            let mut configuration = self.workspace.configuration().clone();
            rewrite::remove_provisioners(&mut configuration);
            if configuration != *self.workspace.configuration() {
                self.change(worker, configuration)?;
            }
        }
        match step {
            Step::Format => {
                let files = as_written.next().context("nothing to format")?;
                return standalone::format(&self.engine(worker), &files).await;
            }
            Step::Schema(types) => {
                return standalone::schemas(&self.engine(worker), Some(&types)).await;
            }
            Step::WholeSchema => return standalone::schemas(&self.engine(worker), None).await,
            Step::Change(configuration) => self.change(worker, *configuration)?,
            Step::Upgrade(toolchain) => {
                self.toolchain = toolchain;
                (self.installed, self.has_plan) = (false, false);
                self.describe_providers(worker, &[]).await;
            }
            Step::ForgetState => {
                self.has_plan = false;
                self.forgotten = self.workspace.state()?;
                self.workspace.forget_state()?;
            }
            Step::State => {
                let stored = read::stored(self.workspace.state()?.as_deref())?;
                return Ok(StepResult {
                    stored,
                    ..StepResult::default()
                });
            }
            Step::Save => {
                return Ok(StepResult {
                    saved: self.saved()?,
                    ..StepResult::default()
                });
            }
            Step::Load(state) => {
                // The engine needs the schema of an object that no block declares any more.
                let resources = State::parse(&state)?.resources;
                self.mentioned
                    .extend(resources.into_iter().map(|it| it.kind));
                self.has_plan = false;
                self.workspace.set_state(state.as_bytes())?;
            }
            Step::Restore(saved) => {
                self.has_plan = false;
                self.workspace.set_state(saved.state.as_bytes())?;
                self.simulation
                    .as_ref()
                    .map(|it| it.restore(&saved.memory))
                    .transpose()?;
            }
            Step::Test => return self.test(worker).await,
            Step::Command(command) => return self.command(worker, command).await,
            Step::Validate => {
                return self
                    .run_with_fallback(worker, StepKind::Validate, &[])
                    .await;
            }
            Step::Plan => return self.run_with_fallback(worker, StepKind::Plan, &[]).await,
            Step::PlanTargets(only) => {
                let flags: Vec<_> = only.iter().map(|it| format!("-target={it}")).collect();
                return self.run_with_fallback(worker, StepKind::Plan, &flags).await;
            }
            Step::Apply if self.build_in_batches(worker).await? => {
                let state = read::state(self.workspace.state()?.as_deref())?;
                return Ok(StepResult {
                    resources: state.resources,
                    outputs: state.outputs,
                    ..StepResult::default()
                });
            }
            Step::Apply if self.stopped.is_some() => {}
            Step::Apply => return self.run_with_fallback(worker, StepKind::Apply, &[]).await,
            Step::Destroy => return self.run_with_fallback(worker, StepKind::Destroy, &[]).await,
        }
        Ok(StepResult::default())
    }

    fn saved(&self) -> Result<Option<SavedState>> {
        let state = self
            .workspace
            .state()?
            .and_then(|it| String::from_utf8(it).ok());
        let memory = self
            .simulation
            .as_ref()
            .map_or(Some(String::new()), |it| it.memory());
        let fits =
            |(state, memory): &(String, String)| state.len() + memory.len() <= LARGEST_SAVED_STATE;
        let both = state.zip(memory).filter(fits);
        Ok(both.map(|(state, memory)| SavedState { state, memory }))
    }

    /// Tries again after each refusal that is of our making. The engine makes those before it acts.
    async fn run_with_fallback(
        &mut self,
        worker: &WorkerState,
        step: StepKind,
        flags: &[String],
    ) -> Result<StepResult> {
        loop {
            let result = self.operate(worker, step, flags).await?;
            // What an apply has half done cannot be done again.
            let acts = matches!(step, StepKind::Apply | StepKind::Destroy);
            if self
                .stopped
                .take_if(|why| !acts && *why == untestable::host())
                .is_some()
            {
                self.fall_back();
                continue;
            }
            if !result.failed || self.stopped.is_some() {
                return Ok(result);
            }
            let known = self.undeclared.len();
            let given = &self.workspace.configuration().variables;
            let undeclared = read::undeclared_variables(&result.diagnostics);
            self.undeclared
                .extend(undeclared.filter(|name| given.contains_key(name)));
            if self.undeclared.len() > known {
                continue;
            }
            if !(self.hosted && self.host_is_to_blame(worker, &result)) {
                return Ok(result);
            }
            self.fall_back();
        }
    }

    fn fall_back(&mut self) {
        log::note("falling back to the ordinary way".to_owned());
        (self.hosted, self.installed) = (false, false);
    }

    fn host_is_to_blame(&self, worker: &WorkerState, result: &StepResult) -> bool {
        let was_trimmed = |name: String| {
            !self.mentioned.contains(&name) && worker.host.has_type(&self.toolchain, &name)
        };
        let diagnostics = &result.diagnostics;
        diagnostics.iter().any(untestable::wants_init)
            || read::unknown_types(diagnostics).any(was_trimmed)
    }

    /// Returns the failure, if there is one.
    async fn install(&mut self, worker: &WorkerState) -> Result<Option<StepResult>> {
        self.workspace.forget_installation()?;
        let mut finished = self.engine(worker).install().await?;
        self.installed = finished.succeeded;
        if self.installed {
            return Ok(None);
        }
        let mut failure = self.conclude(&mut finished);
        if self.stopped.is_none() && failure.panic.is_none() {
            let mistakes = self.engine(worker).mistakes_in_files().await?;
            if !mistakes.is_empty() {
                failure.diagnostics = mistakes;
            } else if self.hosted {
                self.fall_back();
                return Box::pin(self.install(worker)).await;
            }
        }
        Ok(Some(failure))
    }

    async fn operate(
        &mut self,
        worker: &WorkerState,
        step: StepKind,
        flags: &[String],
    ) -> Result<StepResult> {
        if self.simulation.is_some() && !self.hosted && step != StepKind::Validate {
            return Err(Untestable::Unloadable(
                "a provider cannot run under the provider host".to_owned(),
            )
            .into());
        }
        if !self.installed
            && let Some(failure) = self.install(worker).await?
        {
            return Ok(failure);
        }
        match step {
            StepKind::Plan => self.plan_until_certain(worker, flags).await,
            StepKind::Apply | StepKind::Destroy => self.apply(worker, step, flags).await,
            StepKind::Validate => {
                let variables = self.variable_arguments();
                let mut finished = self.engine(worker).validate(variables).await?;
                Ok(self.conclude(&mut finished))
            }
        }
    }

    /// In a simulation, plans again with each value that only the cloud knows taken to be the planned one.
    async fn plan_until_certain(
        &mut self,
        worker: &WorkerState,
        flags: &[String],
    ) -> Result<StepResult> {
        let Some(simulation) = self.simulation.clone() else {
            return self.plan(worker, flags).await;
        };
        let undecided = || {
            let why = "the plan's certain changes could not be told from its possible ones";
            anyhow::Error::from(Untestable::Environment(why.to_owned()))
        };
        simulation.be_strict();
        let mut result = self.plan(worker, flags).await?;
        let plan_json = result.plan_json.take();
        let (mut raw, mut reconciliations) = (result.changes.clone(), Vec::new());
        for _ in 0..MOST_RECONCILED_PLANS {
            let now = simulation.reconciliations();
            if result.failed || result.changes.is_empty() || now == reconciliations {
                break;
            }
            reconciliations = now;
            let reconciled = self.plan(worker, flags).await?;
            if reconciled.failed {
                return Err(undecided());
            }
            result = reconciled;
        }
        // A made-up value that happens to equal the written one proves nothing.
        if !result.failed && simulation.be_contrary() {
            let contrary = self.plan(worker, flags).await?;
            if contrary.failed {
                return Err(undecided());
            }
            simulation.be_strict();
            self.has_plan = false;
            let is_listed = |it: &Change| {
                raw.iter()
                    .any(|other| (&other.address, other.action) == (&it.address, it.action))
            };
            let more: Vec<_> = contrary
                .changes
                .into_iter()
                .filter(|it| !is_listed(it))
                .collect();
            raw.extend(more);
        }
        raw.retain(|it| {
            !result
                .changes
                .iter()
                .any(|other| (&other.address, other.action) == (&it.address, it.action))
        });
        Ok(StepResult {
            possible_changes: raw,
            plan_json,
            ..result
        })
    }

    async fn plan(&mut self, worker: &WorkerState, flags: &[String]) -> Result<StepResult> {
        self.has_plan = false;
        let mut arguments = self.arguments(worker, "plan");
        arguments.push(format!("-out={}", self.plan_file()));
        arguments.extend(self.variable_arguments());
        arguments.extend_from_slice(flags);
        let mut planned = self.engine(worker).run(&arguments).await?;
        let mut result = self.conclude(&mut planned);
        if result.failed {
            return Ok(result);
        }
        if self.toolchain.is_at_least(0, 12, 0) {
            let arguments = ["show", "-json", "-no-color", &self.plan_file()];
            let mut shown = self.engine(worker).run(&arguments).await?;
            if !shown.succeeded {
                return Ok(self.conclude(&mut shown));
            }
            read::plan(&shown.stdout, &mut result)?;
            read::printed_forcing(&planned.stdout, &mut result.changes);
            result.plan_json = self.keeps_plans.then_some(shown.stdout);
        } else {
            let state = read::state(self.workspace.state()?.as_deref())?;
            read::printed_plan(&planned.stdout, state.resources, &mut result);
        }
        self.has_plan = true;
        self.planned = result
            .resources
            .iter()
            .filter(|_| flags.is_empty())
            .cloned()
            .collect();
        Ok(result)
    }

    async fn apply(
        &mut self,
        worker: &WorkerState,
        step: StepKind,
        flags: &[String],
    ) -> Result<StepResult> {
        let mut arguments = self.arguments(worker, step.command());
        if std::mem::take(&mut self.has_plan) && step == StepKind::Apply {
            if self.has_ephemeral_variables() {
                arguments.extend(self.variable_arguments());
            }
            arguments.push(self.plan_file());
        } else {
            arguments.push("-auto-approve".to_owned());
            arguments.extend(self.variable_arguments());
            arguments.extend_from_slice(flags);
        }
        let mut finished = self.engine(worker).run(&arguments).await?;
        let mut result = self.conclude(&mut finished);
        self.workspace.restore_sources()?;
        match read::state(self.workspace.state()?.as_deref()) {
            Ok(state) => (result.resources, result.outputs) = (state.resources, state.outputs),
            // An engine that crashes can leave half a file.
            Err(_) if result.failed => {}
            Err(error) => return Err(error),
        }
        Ok(result)
    }

    /// A saved plan leaves those out, so `apply` needs them again.
    fn has_ephemeral_variables(&self) -> bool {
        let since = match self.toolchain.engine {
            EngineKind::Terraform => 10,
            EngineKind::OpenTofu => 11,
        };
        self.toolchain.is_at_least(1, since, 0) && self.mentioned.contains("ephemeral")
    }

    fn conclude(&mut self, finished: &mut Finished) -> StepResult {
        self.stopped = finished.stopped.take();
        self.leftovers.extend(finished.leftovers.take());
        read::result(finished)
    }

    fn arguments(&self, worker: &WorkerState, verb: &str) -> Vec<String> {
        let format = self.engine(worker).format_flag();
        [verb, format, "-input=false", "-lock=false", PARALLELISM]
            .map(str::to_owned)
            .into()
    }

    fn variable_arguments(&self) -> Vec<String> {
        let configuration = self.workspace.configuration();
        let files = configuration.variable_files.iter();
        let values = configuration.variables.iter();
        files
            .map(|file| format!("-var-file={file}"))
            .chain(
                values
                    .filter(|(name, _)| !self.undeclared.contains(*name))
                    .map(|(name, value)| format!("-var={name}={value}")),
            )
            .collect()
    }

    fn plan_file(&self) -> String {
        self.workspace.private("plan").display().to_string()
    }

    fn engine<'a>(&'a self, worker: &'a WorkerState) -> Engine<'a> {
        Engine {
            worker,
            toolchain: &self.toolchain,
            workspace: &self.workspace,
            folder: self.workspace.root(),
            data: self.workspace.private("data"),
            hosted: self.hosted.then_some(Types {
                mentioned: &self.mentioned,
                declared: &self.declared,
                simulation: self.simulation.as_ref(),
            }),
        }
    }
}
