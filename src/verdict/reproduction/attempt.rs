//! One way of running a claim, with how it ended.

use itertools::Itertools;

use super::experiment::Experiment;
use crate::failure::signature::{Sighting, Signature};
use crate::model::Observation;
use crate::rewrite::adapt;
use crate::rewrite::repair::Draft;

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
    /// What the environment had to do, in sentences.
    pub(crate) conditions: Vec<String>,
    /// Nothing in the report shows that the conditions held.
    pub(crate) is_guess: bool,
}

impl Attempt {
    pub(crate) fn used_an_api(&self) -> bool {
        self.observation
            .steps
            .iter()
            .any(|step| !step.record.calls.is_empty())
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
        self.draft
            .repairs()
            .into_iter()
            .chain(adapted)
            .unique()
            .collect()
    }
}
