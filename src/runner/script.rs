//! A scenario and the rounds of steps that have followed it, in the form that a worker takes.

use itertools::Itertools as _;

use super::cache::Key;
use super::mounts::Need;
use super::service_plan::service_plan;
use crate::model::protocol::{Begin, Round};
use crate::model::{
    Configuration, CustomService, Files, Observation, RunMode, SavedState, Scenario, ServicePlan,
    Step, Toolchain,
};
use crate::rewrite;

pub(super) struct Script {
    toolchain: Toolchain,
    configuration: Configuration,
    conditions: RunMode,
    /// The latest configuration's files, before they were prepared.
    as_written: Files,
    /// Those that have been answered, and perhaps one more.
    pub(super) rounds: Vec<Round>,
    pub(super) answers: Vec<Answered>,
}

pub(super) struct Answered {
    pub(super) key: Key,
    pub(super) outline: Key,
    pub(super) saved: Option<SavedState>,
}

impl Script {
    pub(super) fn new(scenario: &Scenario) -> Self {
        Self {
            toolchain: scenario.toolchain.clone(),
            configuration: prepared(&scenario.configuration, &scenario.conditions),
            conditions: scenario.conditions.clone(),
            as_written: scenario.configuration.files.clone(),
            rounds: Vec::new(),
            answers: Vec::new(),
        }
    }

    /// Takes the place of a round that got no answer.
    pub(super) fn add(&mut self, steps: &[Step]) {
        self.rounds.truncate(self.answers.len());
        let mut round = Round {
            steps: steps.to_vec(),
            as_written: Vec::new(),
        };
        for step in &mut round.steps {
            if let Step::Change(configuration) = step {
                self.as_written = configuration.files.clone();
                **configuration = prepared(configuration, &self.conditions);
            } else if *step == Step::Format {
                round.as_written.push(self.as_written.clone());
            }
        }
        self.rounds.push(round);
    }

    fn steps(&self) -> impl Iterator<Item = &Step> {
        self.rounds.iter().flat_map(|round| &round.steps)
    }

    pub(super) fn toolchains(&self) -> impl Iterator<Item = &Toolchain> {
        let upgrades = self.steps().filter_map(|step| {
            let Step::Upgrade(toolchain) = step else {
                return None;
            };
            Some(toolchain)
        });
        std::iter::once(&self.toolchain).chain(upgrades)
    }

    pub(super) fn service_plan(
        &self,
        expected: &[Toolchain],
        custom: &[CustomService],
    ) -> ServicePlan {
        let toolchains = self.toolchains().chain(expected);
        let providers = toolchains.flat_map(|toolchain| toolchain.providers.keys());
        let providers: Vec<_> = providers.cloned().sorted().dedup().collect();
        let changes = self.steps().filter_map(|step| {
            let Step::Change(configuration) = step else {
                return None;
            };
            Some(&**configuration)
        });
        let configurations: Vec<_> = std::iter::once(&self.configuration)
            .chain(changes)
            .collect();
        service_plan(&providers, &configurations, &self.conditions, custom)
    }

    pub(super) fn needs(&self, service_plan: &ServicePlan) -> Vec<Need> {
        let mut needs = Vec::new();
        add_needs(&mut needs, self.toolchains().flat_map(Need::of));
        if self.steps().any(Step::reaches_services) {
            add_needs(&mut needs, Need::of_services(service_plan));
        }
        needs
    }

    pub(super) fn begin(&self, service_plan: &ServicePlan, expects_services: bool) -> Begin {
        Begin {
            toolchain: self.toolchain.clone(),
            upgrades: self.toolchains().skip(1).cloned().collect(),
            configuration: self.configuration.clone(),
            service_plan: service_plan.clone(),
            start_services: self.conditions.simulation.is_none()
                && (expects_services || self.steps().contains(&Step::Apply)),
        }
    }

    /// One round that takes the place of the first few, and how many those are.
    pub(super) fn shortcut(&self) -> Option<(Round, usize)> {
        let mut answers = self.answers.iter().enumerate().rev();
        let (last, saved) = answers.find_map(|(index, it)| Some((index, it.saved.clone()?)))?;
        let steps = self.rounds[..=last].iter().flat_map(|it| &it.steps);
        let swaps = steps.filter(|it| matches!(it, Step::Change(_) | Step::Upgrade(_)));
        let round = Round {
            steps: swaps
                .cloned()
                .chain([Step::Restore(saved.into())])
                .collect(),
            as_written: Vec::new(),
        };
        Some((round, last + 1))
    }

    /// What the last round adds to those before it.
    pub(super) fn news(&self) -> Key {
        let start = (&self.toolchain, &self.configuration, &self.conditions);
        Key::of(&(self.answers.is_empty().then_some(start), self.rounds.last()))
    }

    pub(super) fn label(&self) -> String {
        let toolchain = self.toolchains().last().unwrap_or(&self.toolchain);
        let releases = toolchain.releases();
        let mut releases = releases.map(|(subject, version)| format!("{subject} {version}"));
        format!("Running {}", releases.join(", "))
    }
}

pub(super) fn add_needs(needs: &mut Vec<Need>, more: impl Iterator<Item = Need>) {
    for need in more {
        if !needs.contains(&need) {
            needs.push(need);
        }
    }
}

/// The course that a round took, less the ids and times that differ in every run.
pub(super) fn outline(observation: &Observation) -> Key {
    let steps = observation.steps.iter();
    let steps: Vec<_> = steps.map(|step| (step.failed, &step.resources)).collect();
    Key::of(&(steps, observation.untestable.is_some()))
}

fn prepared(configuration: &Configuration, conditions: &RunMode) -> Configuration {
    let mut prepared = rewrite::detach(configuration);
    rewrite::adapt(&mut prepared, conditions);
    prepared
}
