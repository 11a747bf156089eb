//! One way of running a claim, with how it ended.

use itertools::Itertools;

use super::experiment::Experiment;
use crate::failure::signature::{Sighting, Signature};
use crate::hcl::graph::Graph;
use crate::model::{Observation, Step, StepKind, StepResult, Subject, Untestable};
use crate::rewrite::adapt;
use crate::rewrite::repair::Draft;
use crate::text::redact;
use crate::verdict::attribution::Provenance;

/// One variation, run until no repair was left to make.
pub(crate) struct Attempt {
    pub(crate) experiment: Experiment,
    pub(crate) draft: Draft,
    pub(crate) observation: Observation,
    pub(crate) ending: Ending,
}

pub(crate) enum Ending {
    Reproduced(Box<Reproduction>),
    Passed,
    /// This step failed another way.
    Failed(usize),
    Untestable(String),
}

pub(crate) struct Reproduction {
    pub(crate) reported: Signature,
    pub(crate) sighting: Sighting,
    /// The step that showed it.
    pub(crate) result: StepResult,
    /// What the environment had to do, in sentences.
    pub(crate) conditions: Vec<String>,
    /// Nothing in the report shows that the conditions held.
    pub(crate) is_guess: bool,
    /// With the steps that follow the failing one.
    pub(crate) whole: Experiment,
}

impl Attempt {
    pub(crate) fn could_not_load(&self) -> bool {
        matches!(self.ending, Ending::Untestable(_))
            && matches!(self.observation.untestable, Some(Untestable::Unloadable(_)))
    }

    pub(crate) fn used_an_api(&self) -> bool {
        self.observation
            .steps
            .iter()
            .any(|step| !step.record.calls.is_empty())
    }

    /// Calls `judge` with the provenance of this step and its operation.
    pub(crate) fn with_provenance<T>(
        &self,
        step: usize,
        substitutes: Vec<Subject>,
        is_fragment: bool,
        judge: impl FnOnce(&Provenance, StepKind) -> T,
    ) -> T {
        let revisions = &self.experiment.revisions;
        let configuration = &revisions[self.experiment.revision_at(step).min(revisions.len() - 1)];
        let kind = self
            .experiment
            .scenario()
            .steps
            .get(step)
            .and_then(Step::kind);
        let provenance = Provenance {
            configuration,
            graph: &Graph::new(configuration),
            made_up: &self.draft.made_up(),
            substitutes,
            is_fragment,
        };
        judge(&provenance, kind.unwrap_or(StepKind::Plan))
    }

    pub(crate) fn last_step(&self) -> usize {
        self.experiment.scenario().steps.len() - 1
    }

    /// Whether a value ran as the mark of one that the reporter left out.
    pub(crate) fn ran_a_redaction(&self) -> bool {
        let mut files = self
            .experiment
            .revisions
            .iter()
            .flat_map(|it| it.files.iter());
        files.any(|(_, content)| String::from_utf8_lossy(content).contains(redact::MARK))
    }

    /// Every change made to the configuration, in sentences.
    pub(crate) fn repairs(&self) -> Vec<String> {
        let Experiment {
            revisions,
            conditions,
            ..
        } = &self.experiment;
        let adapted = revisions
            .iter()
            .flat_map(|it| adapt(&mut it.clone(), conditions));
        let redacted = self.ran_a_redaction().then(|| {
            format!(
                "Ran with {} in place of each value that the report leaves out",
                redact::MARK
            )
        });
        let is_completed = revisions
            .first()
            .is_some_and(|it| *it != self.experiment.scenario().configuration);
        let completed =
            is_completed.then(|| "Added the provider block that this release needs".to_owned());
        self.draft
            .repairs()
            .into_iter()
            .chain(adapted)
            .chain(completed)
            .chain(redacted)
            .unique()
            .collect()
    }
}
