//! One way of running a claim, and what its observation shows.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::failure::signature::{
    MADE_UP, Resource, Sighting, Signature, Symptom, describe, describe_failure, is_dead_plugin,
    is_schema_mismatch, lacks_input, wording_of,
};
use crate::hcl::graph::Graph;
use crate::hcl::modules::Module;
use crate::hcl::references::declared_by;
use crate::model::Action;
use crate::model::{
    Api, Calls, Configuration, Diagnostic, Fault, Judgement, Observation, Outcome, ProviderId,
    RunMode, Scenario, Step, StepKind, StepResult, Subject, Toolchain, VENDORED, Version, errors,
};
use crate::rewrite::add_required_blocks;
use crate::verdict::attribution::{Cause, Provenance, attribute};
use crate::wire::gap::is_gap_message;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Experiment {
    pub(crate) toolchain: Toolchain,
    /// Older releases that apply the first revision before anything else, oldest first.
    pub(crate) history: Vec<(ProviderId, Version)>,
    /// Never empty. Each but the last is planned and applied.
    pub(crate) revisions: Vec<Configuration>,
    pub(crate) conditions: RunMode,
    /// What is done with the last revision.
    pub(crate) last_steps: Vec<Step>,
    /// The first revision only builds what the second one finds. There is then no history.
    pub(crate) has_setup: bool,
    /// Whether each provider gets the block that its release cannot do without.
    pub(crate) completes_providers: bool,
}

pub(crate) enum Shown {
    /// The symptom showed at this step.
    Fails(usize, Box<Sighting>),
    Passes,
    /// This step failed another way.
    Differs(usize),
    /// The environment could not answer a call in this step.
    Gap(usize, String),
    Untestable(String),
}

impl Experiment {
    pub(crate) fn scenario(&self) -> Scenario {
        let mut toolchains = self.state_writers();
        toolchains.push(self.toolchain.clone());
        let mut steps = Vec::new();
        for next in &toolchains[1..] {
            steps.extend([Step::Plan, Step::Apply, Step::Upgrade(next.clone())]);
        }
        for (index, next) in self.revisions.iter().enumerate().skip(1) {
            // The older releases have applied the first revision already.
            if index > 1 || self.history.is_empty() {
                steps.extend([Step::Plan, Step::Apply]);
            }
            steps.extend((self.has_setup && index == 1).then_some(Step::ForgetState));
            steps.push(Step::Change(self.completed(next).into()));
        }
        steps.extend_from_slice(&self.last_steps);
        Scenario {
            toolchain: toolchains.swap_remove(0),
            configuration: self
                .revisions
                .first()
                .map(|it| self.completed(it))
                .unwrap_or_default(),
            conditions: self.conditions.clone(),
            steps,
        }
    }

    fn completed(&self, revision: &Configuration) -> Configuration {
        let mut completed = revision.clone();
        if self.completes_providers {
            add_required_blocks(&mut completed, &self.toolchain);
        }
        completed
    }

    fn state_writers(&self) -> Vec<Toolchain> {
        let writer = |(provider, version): &(ProviderId, Version)| {
            self.toolchain
                .with(&Subject::Provider(provider.clone()), version)
        };
        self.history.iter().map(writer).collect()
    }

    pub(crate) fn on(&self, subject: &Subject, version: &Version) -> Self {
        Self {
            toolchain: self.toolchain.with(subject, version),
            ..self.clone()
        }
    }

    /// The files to show, without copies of remote modules.
    pub(crate) fn listing(&self) -> BTreeMap<String, String> {
        let mut files = BTreeMap::new();
        for (index, revision) in self.revisions.iter().enumerate() {
            let folder = match self.revisions.len() {
                1 => String::new(),
                _ => format!("step-{}/", index + 1),
            };
            let own = revision
                .files
                .iter()
                .filter(|(path, _)| !path.starts_with(VENDORED));
            files.extend(own.map(|(path, content)| {
                (
                    format!("{folder}{path}"),
                    String::from_utf8_lossy(content).into_owned(),
                )
            }));
        }
        files
    }

    /// The first run may have begun with a step that a search leaves out.
    pub(crate) fn calls(&self, observation: &Observation) -> Calls {
        let (names, steps) = (self.step_names(), &observation.steps);
        let records = steps[steps.len().saturating_sub(names.len())..]
            .iter()
            .map(|it| it.record.clone());
        names.into_iter().zip(records).collect()
    }

    pub(crate) fn without_conditions(&self) -> Self {
        Self {
            conditions: RunMode::default(),
            ..self.clone()
        }
    }

    /// Whether responses are replayed or injected, which counts only beside a control run.
    pub(crate) fn is_overlaid(&self) -> bool {
        !self.conditions.replay.is_empty()
            || matches!(self.conditions.fault, Some(Fault::StaleRead(_)))
    }

    pub(crate) fn revision_at(&self, step: usize) -> usize {
        let steps = self.scenario().steps;
        steps
            .iter()
            .take(step)
            .filter(|step| matches!(step, Step::Change(_)))
            .count()
    }

    /// The same, going no further than this step.
    pub(crate) fn up_to(&self, step: usize) -> Self {
        let steps = self.scenario().steps;
        let done = &steps[..=step.min(steps.len() - 1)];
        let is_turn = |step: &Step| matches!(step, Step::Change(_) | Step::Upgrade(_));
        let upgrades = done
            .iter()
            .filter(|step| matches!(step, Step::Upgrade(_)))
            .count();
        let mut shorter = self.clone();
        shorter.history.truncate(upgrades);
        shorter.revisions.truncate(self.revision_at(step) + 1);
        shorter.has_setup &= shorter.revisions.len() > 1;
        shorter.last_steps = done.rsplit(is_turn).next().unwrap_or_default().to_vec();
        // A plan validates too.
        if shorter.last_steps.len() > 1 {
            shorter.last_steps.retain(|step| *step != Step::Validate);
        }
        shorter
    }

    pub(crate) fn step_names(&self) -> Vec<String> {
        let name = |step: &Step| match step {
            Step::Test => "test".to_owned(),
            Step::Command(command) => command.to_string(),
            Step::Upgrade(toolchain) => {
                let moved = self
                    .history
                    .first()
                    .and_then(|(provider, _)| toolchain.providers.get(provider));
                moved.map_or("upgrade".to_owned(), |version| {
                    format!("upgrade to {version}")
                })
            }
            Step::Change(_) => "change the configuration".to_owned(),
            Step::Validate => "validate".to_owned(),
            Step::Plan | Step::PlanTargets(_) => "plan".to_owned(),
            Step::Apply => "apply".to_owned(),
            Step::Destroy => "destroy".to_owned(),
            Step::Format => "format".to_owned(),
            Step::Save | Step::Load(_) | Step::Restore(_) => "copy the state".to_owned(),
            Step::Schema(_) | Step::WholeSchema => "read the schemas".to_owned(),
            Step::State => "read the state".to_owned(),
            Step::ForgetState => "forget the state".to_owned(),
        };
        self.scenario().steps.iter().map(name).collect()
    }

    /// Looks for the symptom in any step that could show it.
    pub(crate) fn read(&self, signature: &Signature, observation: &Observation) -> Shown {
        let steps = self.scenario().steps;
        let first_on_the_release = steps
            .iter()
            .rposition(|step| matches!(step, Step::Upgrade(_) | Step::ForgetState))
            .unwrap_or(0);
        let last_stage = steps.len() - self.last_steps.len();
        for (index, result) in observation.steps.iter().enumerate().take(steps.len()) {
            if let Some(gap) = gap_in(result) {
                return Shown::Gap(index, gap);
            }
            let could_show = match signature.symptom {
                // On an empty state, only an import gives anything but a creation.
                Symptom::Change(ref change) => {
                    index >= last_stage
                        && (change.action != Action::Create
                            || steps[..index].contains(&Step::Apply))
                }
                Symptom::Output(_) => index >= last_stage,
                _ => index >= first_on_the_release,
            };
            if matches!(signature.symptom, Symptom::Ignored)
                && index >= last_stage
                && index + 1 == steps.len()
                && sends_nothing(&observation.steps[..=index])
            {
                return Shown::Fails(index, Box::new(Sighting::of_ignored_edit()));
            }
            // A simulation runs none of the provider's code for creating, reading or deleting.
            let could_show = could_show
                && (self.conditions.simulation.is_none()
                    || steps[index].kind() <= Some(StepKind::Plan));
            let cut_short = result.failed && observation.untestable.is_some();
            if let Some(sighting) = signature.find(result).filter(|_| could_show && !cut_short) {
                return Shown::Fails(index, Box::new(sighting));
            }
        }
        match (
            &observation.untestable,
            observation.steps.iter().position(|step| step.failed),
        ) {
            (Some(why), _) => Shown::Untestable(why.to_string()),
            _ if observation.steps.len() > steps.len() => {
                Shown::Untestable("the run gave too many results".into())
            }
            (None, Some(failed)) => Shown::Differs(failed),
            (None, None) if observation.steps.len() == steps.len() => Shown::Passes,
            (None, None) => Shown::Untestable("the run ended early".into()),
        }
    }

    /// The outcome of one release in a search. `is_later` than the release that was reported.
    pub(crate) fn judge(
        &self,
        signature: &Signature,
        observation: &Observation,
        is_later: bool,
    ) -> Judgement {
        let last_stage = self.scenario().steps.len() - self.last_steps.len();
        let (outcome, note) = match self.read(signature, observation) {
            Shown::Fails(..) => (Outcome::Fails, None),
            Shown::Gap(_, why) | Shown::Untestable(why) => (Outcome::Skipped, Some(why)),
            Shown::Passes => self.judge_success(signature, observation),
            Shown::Differs(index) => {
                let step = &observation.steps[index];
                let outcome = if index >= last_stage && knows_the_argument(signature, step) {
                    Outcome::Passes
                } else if index < last_stage || lacks_something(step) {
                    Outcome::Skipped
                } else if is_later && replaces_the_crash(signature, step) {
                    Outcome::Passes
                } else {
                    Outcome::Differs
                };
                (outcome, Some(describe_failure(step)))
            }
        };
        Judgement { outcome, note }
    }

    /// The same, going on to apply, if it stops short of that and real programs would answer.
    pub(crate) fn applied(&self) -> Option<Self> {
        let is_emulated = self
            .toolchain
            .providers
            .keys()
            .any(|it| it.facts().api == Api::Cloud);
        (!is_emulated
            && self
                .last_steps
                .iter()
                .all(|it| matches!(it, Step::Validate | Step::Plan)))
        .then(|| Self {
            last_steps: vec![Step::Plan, Step::Apply],
            ..self.clone()
        })
    }

    /// For a release that gets past the reported step: whether it only fails later.
    pub(crate) fn judge_later(
        &self,
        signature: &Signature,
        observation: &Observation,
    ) -> Option<Judgement> {
        let (Shown::Fails(index, _) | Shown::Differs(index)) = self.read(signature, observation)
        else {
            return None;
        };
        let (step, configuration) = (&observation.steps[index], self.revisions.last()?);
        if knows_the_argument(signature, step) {
            return None;
        }
        let provenance = Provenance {
            configuration,
            graph: &Graph::new(configuration),
            made_up: &BTreeMap::new(),
            substitutes: Vec::new(),
            is_fragment: true,
        };
        let root = Module::read(&configuration.files, &configuration.root);
        let has_a_guess = |resource: Resource| {
            root.nodes().any(|(file, it)| {
                declared_by(it).contains(&resource.to_string())
                    && file.slice(&it.span).contains(MADE_UP)
            })
        };
        let is_own = |error: &Diagnostic| {
            !describe(error).contains(MADE_UP)
                && !Resource::of(error).is_some_and(has_a_guess)
                && !lacks_input(error)
                && attribute(error, StepKind::Apply, step, &provenance) == Cause::Own
        };
        (step.panic.is_some() || errors(step).any(is_own)).then(|| Judgement {
            outcome: Outcome::Differs,
            note: Some(describe_failure(step)),
        })
    }

    fn judge_success(
        &self,
        signature: &Signature,
        observation: &Observation,
    ) -> (Outcome, Option<String>) {
        let injects = matches!(self.conditions.fault, Some(Fault::StaleRead(_)));
        if injects && overlaid(observation) == 0 {
            return (
                Outcome::Skipped,
                Some("this release does not make the read that would be stale".into()),
            );
        }
        match observation
            .steps
            .last()
            .and_then(|step| signature.other_wrong_result(step))
        {
            Some(wrong) => (Outcome::Differs, Some(wrong)),
            None => (Outcome::Passes, None),
        }
    }
}

pub(crate) fn overlaid(observation: &Observation) -> usize {
    observation
        .steps
        .iter()
        .fold(0, |sum, step| sum.saturating_add(step.record.overlaid))
}

fn gap_in(step: &StepResult) -> Option<String> {
    let named = step
        .record
        .gaps
        .first()
        .map(|gap| format!("the environment cannot answer {gap}"));
    named.or_else(|| errors(step).map(describe).find(|text| is_gap_message(text)))
}

fn lacks_something(step: &StepResult) -> bool {
    step.panic.is_none() && errors(step).any(is_schema_mismatch)
}

/// The engine names every unknown argument of a block before it looks for a missing one or asks the provider.
fn knows_the_argument(signature: &Signature, step: &StepResult) -> bool {
    let is_unknown = |it: &Diagnostic| {
        ["Unsupported argument", "Unsupported block type"].contains(&it.summary.as_str())
    };
    let comes_later = |it: &Diagnostic| {
        Resource::of(it).is_some_and(|it| signature.resources.iter().any(|own| own.same_type(&it)))
            && (it.address.is_some() || it.summary == "Missing required argument")
    };
    matches!(&signature.symptom, Symptom::Error(it) if is_unknown(it))
        && step.panic.is_none()
        && errors(step).any(comes_later)
        && errors(step).all(|it| comes_later(it) && !is_unknown(it))
}

/// An ordinary error on the same resource is how many crashes are fixed.
fn replaces_the_crash(signature: &Signature, step: &StepResult) -> bool {
    let on_the_resource = |resource: Resource| signature.covers(Some(&resource));
    matches!(signature.symptom, Symptom::Panic(_))
        && step.panic.is_none()
        && !signature.resources.is_empty()
        && !errors(step).any(is_dead_plugin)
        && errors(step).filter_map(Resource::of).any(on_the_resource)
}

/// The errors around a crash vary from run to run.
pub(crate) fn has_new_errors(observation: &Observation, original: &Observation) -> bool {
    let wordings = |observation: &Observation| {
        let steps = observation.steps.iter().filter(|step| step.panic.is_none());
        steps.flat_map(errors).map(wording_of).collect_vec()
    };
    let known = wordings(original);
    wordings(observation)
        .iter()
        .any(|new| !known.iter().any(|old| old.is(new)))
}

/// Whether the last of these, an apply, changed nothing. With no API to watch, its plan must say so.
fn sends_nothing(steps: &[StepResult]) -> bool {
    let writes = |step: &StepResult| step.record.calls.iter().any(|it| it.is_write);
    let [earlier @ .., plan, apply] = steps else {
        return false;
    };
    !apply.failed
        && if earlier.iter().any(writes) {
            !writes(apply)
        } else {
            plan.changes.is_empty()
        }
}
