//! What building the base left for the head to be planned on.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::history::RealState;
use super::noise::Noise;
use crate::model::{Action, Change, Output, StepResult};

#[derive(Default)]
pub(crate) struct BaseState {
    /// Its state is in the sandbox.
    pub(crate) is_built: bool,
    /// Every instance that it has, if it could be planned.
    pub(crate) planned: Option<BTreeSet<String>>,
    pub(crate) unbuilt: BTreeSet<String>,
    pub(crate) noise: Noise,
    pub(crate) outputs: BTreeMap<String, Output>,
    /// Set if it comes of a snapshot.
    pub(crate) real: Option<RealState>,
    /// If its plan is exported, each object as it was planned from empty.
    pub(crate) created: BTreeMap<String, Value>,
}

impl BaseState {
    /// Of a plan on a state, the changes that are neither noise nor for want of what was not built.
    pub(crate) fn left_over_in(&self, plan: &StepResult) -> Vec<Change> {
        let built = plan.changes.iter().filter(|it| {
            let before = it.moved_from.as_ref().unwrap_or(&it.address);
            it.action == Action::Delete || !self.unbuilt.contains(before)
        });
        built.filter_map(|it| self.noise.subtract(it)).collect()
    }

    /// Those that are the head's doing.
    pub(crate) fn changes_in(&self, plan: &StepResult) -> Vec<Change> {
        if self.is_built {
            return self.left_over_in(plan);
        }
        let before = self.planned.clone().unwrap_or_default();
        let after: BTreeSet<_> = plan.resources.iter().cloned().collect();
        let planned: BTreeMap<_, _> = plan.changes.iter().map(|it| (&it.address, it)).collect();
        let created = after.difference(&before).map(|address| {
            let planned = planned.get(address).copied();
            planned.map_or_else(|| Change::bare(address, Action::Create), Change::clone)
        });
        let deleted = before.difference(&after);
        created
            .chain(deleted.map(|it| Change::bare(it, Action::Delete)))
            .collect()
    }

    pub(crate) fn possible_changes_in(&self, plan: &StepResult) -> Vec<Change> {
        let possible = plan.possible_changes.iter();
        possible
            .filter_map(|it| self.noise.subtract_possible(it))
            .collect()
    }
}
