//! One way of running a claim, and what its observation shows.

use crate::config::Configuration;
use crate::environment::{Conditions, Fault, is_gap_message};
use crate::failure::signature::{
    Resource, Sighting, Signature, Symptom, describe, describe_failure, errors, is_dead_plugin,
    is_schema_mismatch,
};
use crate::flow::hunt::Judgement;
use crate::probe::{Observation, Scenario, Step, StepResult, Toolchain};
use crate::release::{ProviderId, Subject, Version};
use crate::report::Outcome;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Experiment {
    pub(super) toolchain: Toolchain,
    /// Older releases that apply the first revision before anything else, oldest first.
    pub(super) history: Vec<(ProviderId, Version)>,
    /// Never empty. Each but the last is planned and applied.
    pub(super) revisions: Vec<Configuration>,
    pub(super) conditions: Conditions,
    /// What is done with the last revision.
    pub(super) last_steps: Vec<Step>,
}

pub(super) enum Finding {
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
    pub(super) fn scenario(&self) -> Scenario {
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
            steps.push(Step::Change(next.clone()));
        }
        steps.extend_from_slice(&self.last_steps);
        Scenario {
            toolchain: toolchains.swap_remove(0),
            configuration: self.revisions.first().cloned().unwrap_or_default(),
            conditions: self.conditions.clone(),
            steps,
        }
    }

    fn state_writers(&self) -> Vec<Toolchain> {
        let writer = |(provider, version): &(ProviderId, Version)| {
            let mut toolchain = self.toolchain.clone();
            toolchain
                .providers
                .insert(provider.clone(), version.clone());
            toolchain
        };
        self.history.iter().map(writer).collect()
    }

    pub(super) fn on(&self, subject: &Subject, version: &Version) -> Self {
        let mut other = self.clone();
        match subject {
            Subject::Engine(_) => other.toolchain.engine_version = version.clone(),
            Subject::Provider(provider) => drop(
                other
                    .toolchain
                    .providers
                    .insert(provider.clone(), version.clone()),
            ),
        }
        other
    }

    pub(super) fn without_conditions(&self) -> Self {
        Self {
            conditions: Conditions::default(),
            ..self.clone()
        }
    }

    /// Whether responses are replayed or injected, which counts only beside a control run.
    pub(super) fn is_overlaid(&self) -> bool {
        !self.conditions.replay.is_empty()
            || matches!(self.conditions.fault, Some(Fault::StaleRead(_)))
    }

    pub(super) fn revision_at(&self, step: usize) -> usize {
        let steps = self.scenario().steps;
        steps
            .iter()
            .take(step)
            .filter(|step| matches!(step, Step::Change(_)))
            .count()
    }

    /// The same, going no further than this step.
    pub(super) fn up_to(&self, step: usize) -> Self {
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
        shorter.last_steps = done.rsplit(is_turn).next().unwrap_or_default().to_vec();
        // A plan validates too.
        if shorter.last_steps.len() > 1 {
            shorter.last_steps.retain(|step| *step != Step::Validate);
        }
        shorter
    }

    pub(super) fn step_names(&self) -> Vec<String> {
        let name = |step: &Step| match step {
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
            Step::Apply => "apply".to_owned(),
            Step::Destroy => "destroy".to_owned(),
            _ => "plan".to_owned(),
        };
        self.scenario().steps.iter().map(name).collect()
    }

    /// Looks for the symptom in any step that could show it.
    pub(super) fn read(&self, signature: &Signature, observation: &Observation) -> Finding {
        let steps = self.scenario().steps;
        let first_on_the_release = steps
            .iter()
            .rposition(|step| matches!(step, Step::Upgrade(_)))
            .unwrap_or(0);
        let last_stage = steps.len() - self.last_steps.len();
        for (index, result) in observation.steps.iter().enumerate().take(steps.len()) {
            if let Some(gap) = gap_in(result) {
                return Finding::Gap(index, gap);
            }
            let could_show = match signature.symptom {
                Symptom::Change(_) => index >= last_stage && steps[..index].contains(&Step::Apply),
                Symptom::Output(_) => index >= last_stage,
                _ => index >= first_on_the_release,
            };
            let cut_short = result.failed && observation.untestable.is_some();
            if let Some(sighting) = signature.find(result).filter(|_| could_show && !cut_short) {
                return Finding::Fails(index, Box::new(sighting));
            }
        }
        match (
            &observation.untestable,
            observation.steps.iter().position(|step| step.failed),
        ) {
            (Some(why), _) => Finding::Untestable(why.to_string()),
            _ if observation.steps.len() > steps.len() => {
                Finding::Untestable("the run gave too many results".into())
            }
            (None, Some(failed)) => Finding::Differs(failed),
            (None, None) if observation.steps.len() == steps.len() => Finding::Passes,
            (None, None) => Finding::Untestable("the run ended early".into()),
        }
    }

    /// The outcome of one release in a search. `is_later` than the release that was reported.
    pub(super) fn judge(
        &self,
        signature: &Signature,
        observation: &Observation,
        is_later: bool,
    ) -> Judgement {
        let last_stage = self.scenario().steps.len() - self.last_steps.len();
        let (outcome, note) = match self.read(signature, observation) {
            Finding::Fails(..) => (Outcome::Fails, None),
            Finding::Gap(_, why) | Finding::Untestable(why) => (Outcome::Skipped, Some(why)),
            Finding::Passes => self.judge_success(signature, observation),
            Finding::Differs(index) => {
                let step = &observation.steps[index];
                let outcome = if index < last_stage || lacks_something(step) {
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

pub(super) fn overlaid(observation: &Observation) -> usize {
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

/// An ordinary error on the same resource is how many crashes are fixed.
fn replaces_the_crash(signature: &Signature, step: &StepResult) -> bool {
    let on_the_resource = |resource: Resource| signature.covers(Some(&resource));
    matches!(signature.symptom, Symptom::Panic(_))
        && step.panic.is_none()
        && !signature.resources.is_empty()
        && !errors(step).any(is_dead_plugin)
        && errors(step).filter_map(Resource::of).any(on_the_resource)
}

#[cfg(test)]
mod tests;
