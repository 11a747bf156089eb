//! Plans and applies the head on what the base left.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Run;
use crate::model::{
    Action, Api, Change, Depth, Diagnostic, Severity, Step, StepKind, StepResult, errors,
};
use crate::verdict::comparison::changes::Describer;
use crate::verdict::comparison::doubt::Doubt;
use crate::verdict::comparison::findings::unverified_reason;
use crate::verdict::comparison::moves;
use crate::verdict::comparison::stages::waits_for_apply;
use crate::verdict::comparison::state::BaseState;
use crate::verdict::comparison::{Finding, Stage};

impl Run<'_> {
    /// `None` if it cannot be planned.
    pub(super) async fn plan_head(&mut self, state: &BaseState) -> Result<Option<StepResult>> {
        let from_empty = !state.is_built;
        let mut plan = self.sandbox.plan(&mut self.head, from_empty).await?;
        self.result
            .calls
            .push(("plan".to_owned(), plan.record.clone()));
        let is_blocked =
            |error: &_| waits_for_apply(error) && (from_empty || !state.unbuilt.is_empty());
        plan.diagnostics.retain(|error| !is_blocked(error));
        let is_explained = !plan.failed || errors(&plan).next().is_some() || plan.panic.is_some();
        if is_explained && self.findings.note_head(&self.head, StepKind::Plan, &plan) {
            self.result.depth = Depth::Plan;
            return Ok(None);
        }
        if plan.failed {
            let reason = errors(&plan)
                .find_map(|error| unverified_reason(&self.head, StepKind::Plan, error, &plan));
            let reason = reason
                .as_deref()
                .unwrap_or("a `count` or `for_each` needs resources that were not built");
            self.doubt(Doubt::NotPlanned(format!(
                "It could not be planned here: {reason}"
            )));
            return Ok(None);
        }
        if let Some(real) = &state.real {
            plan = Box::pin(self.weigh_stand_ins(real, plan)).await?;
        }
        if !self.sandbox.staged.is_empty() {
            let staged = self.sandbox.staged.join("`, `");
            self.result.notes.push(format!("It cannot be planned from empty until `{staged}` is applied, so that was done first."));
        }
        self.result.depth = Depth::Plan;
        self.result.instances.clone_from(&plan.resources);
        self.result.has_state = state.is_built;
        let mut changes = state.changes_in(&plan);
        self.result.renames = moves::renames(&changes);
        changes.retain(|it| matches!(it.action, Action::Create | Action::Delete));
        self.result.whole_objects = changes;
        let coverage = &mut self.result.coverage;
        coverage.planned = remaining(&plan).len();
        coverage.total = coverage.planned + self.head.skipped_resources().count();
        if coverage.planned == 0 && coverage.total > 0 {
            let why = "None of its resources could be planned here.";
            self.doubt(Doubt::NotPlanned(why.to_owned()));
        }
        Ok(Some(plan))
    }

    pub(super) async fn apply_head(&mut self, state: &BaseState, plan: &StepResult) -> Result<()> {
        let mut changes = state.changes_in(plan);
        changes.retain(|it| !self.head.is_made_up(&it.address));
        let mut built: BTreeSet<_> = &remaining(plan) - &state.unbuilt;
        if !changes.is_empty() {
            let applied = self
                .sandbox
                .take(&self.head, &applying(state, &changes))
                .await?;
            self.result
                .calls
                .push(("apply".to_owned(), applied.record.clone()));
            self.findings
                .note_head(&self.head, StepKind::Apply, &applied);
            self.head.note_excused(StepKind::Apply, &applied);
            let failed: BTreeSet<_> = errors(&applied)
                .filter_map(|it| it.address.as_ref())
                .collect();
            built
                .retain(|address| applied.resources.contains(address) && !failed.contains(address));
            self.result.depth = Depth::Apply;
            self.count(plan, &built);
            if !applied.failed {
                self.plan_again(state).await?;
            }
        } else {
            self.result.depth = Depth::Apply;
            self.count(plan, &built);
        }
        Ok(())
    }

    fn count(&mut self, plan: &StepResult, built: &BTreeSet<String>) {
        self.result.coverage.exercised = built.len();
        for address in remaining(plan).difference(built) {
            self.findings.mark_unverified(
                address,
                "it was not built, or depends on something that was not",
            );
        }
        if built.is_empty() && self.result.coverage.total > 0 {
            self.doubt(Doubt::NotPlanned(
                "None of its resources could be built here.".to_owned(),
            ));
        }
    }

    /// An emulator's read-back of a new value cannot be told from a real difference.
    async fn plan_again(&mut self, state: &BaseState) -> Result<()> {
        let plan = self
            .sandbox
            .take(&self.head, &[self.sandbox.planning()])
            .await?;
        if plan.failed {
            self.findings.note_head(&self.head, StepKind::Plan, &plan);
            return Ok(());
        }
        let mut describer = Describer::new(None, &self.head, true, &[]);
        for change in state.left_over_in(&plan) {
            let symbol = self.head.graph.find(&change.address);
            let provider = symbol.and_then(|it| self.head.graph.provider(&it));
            if provider.is_some_and(|it| matches!(it.facts().api, Api::Cloud | Api::Any)) {
                self.findings.mark_unverified(&change.address, "the emulator reads it back differently, so a perpetual diff cannot be ruled out");
                continue;
            }
            let change = describer.describe(&change, Vec::new());
            let attributes = if change.forced_by.is_empty() {
                change.attributes
            } else {
                change.forced_by
            };
            let because = Some(attributes.join(", "))
                .filter(|it| !it.is_empty())
                .map(|it| format!(" ({it})"));
            self.findings.add(Finding::new(
                Stage::SecondPlan,
                Diagnostic {
                    severity: Severity::Warning,
                    summary: "The plan after applying is not empty".to_owned(),
                    detail: format!(
                        "Every plan will {} {}{}.",
                        change.action.verb(),
                        change.address,
                        because.unwrap_or_default()
                    ),
                    file: change.file,
                    line: change.line,
                    address: Some(change.address),
                    ..Diagnostic::default()
                },
            ));
        }
        Ok(())
    }
}

/// Applying noise, or what is known not to build, only meets more of the environment's gaps.
fn applying(state: &BaseState, changes: &[Change]) -> Vec<Step> {
    if state.noise.is_silent() {
        return vec![Step::Apply];
    }
    let addresses = changes
        .iter()
        .flat_map(|it| it.moved_from.iter().chain([&it.address]));
    vec![Step::PlanTargets(addresses.cloned().collect()), Step::Apply]
}

/// The instances that are there once the plan is applied.
fn remaining(plan: &StepResult) -> BTreeSet<String> {
    let mut all: BTreeSet<_> = plan.resources.iter().cloned().collect();
    for change in plan
        .changes
        .iter()
        .filter(|it| matches!(it.action, Action::Delete | Action::Forget))
    {
        all.remove(&change.address);
    }
    all
}
