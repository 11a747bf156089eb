//! Plans and applies the second side on what the first left.

use std::collections::BTreeSet;

use super::Run;
use crate::flow::compare::blame::{errors, is_emulated};
use crate::flow::compare::changes::Describer;
use crate::flow::compare::findings::excuse;
use crate::flow::compare::trial::{Attempt, waits_for_apply};
use crate::probe::{Action, Change, Step, StepKind, StepResult};
use crate::report::{Depth, Finding, FindingSeverity};

impl Run<'_> {
    /// The plan, and the changes in it that are the second side's doing.
    pub(super) async fn plan_second(&mut self) -> Attempt<Option<(StepResult, Vec<Change>)>> {
        let from_empty = !self.baseline.is_built;
        let mut plan = self.trial.plan(&mut self.second, from_empty).await?;
        let is_blocked =
            |error: &_| waits_for_apply(error) && (from_empty || !self.baseline.unbuilt.is_empty());
        plan.diagnostics.retain(|error| !is_blocked(error));
        let is_explained = !plan.failed || errors(&plan).next().is_some() || plan.panic.is_some();
        if is_explained && self.ledger.note_second(&self.second, StepKind::Plan, &plan) {
            self.result.depth = Depth::Plan;
            return Ok(None);
        }
        if plan.failed {
            let reason =
                errors(&plan).find_map(|error| excuse(&self.second, StepKind::Plan, error, &plan));
            let reason = reason
                .as_deref()
                .unwrap_or("a `count` or `for_each` needs resources that were not built");
            self.doubt(format!("It could not be planned here: {reason}"));
            return Ok(None);
        }
        if !self.trial.staged.is_empty() {
            let staged = self.trial.staged.join("`, `");
            self.result.notes.push(format!("It cannot be planned from empty until `{staged}` is applied, so that was done first."));
        }
        self.result.depth = Depth::Plan;
        let changes = self.real_changes(&plan);
        let describer = Describer::new(self.first.as_ref(), &self.second, self.baseline.is_built);
        self.result.changes = changes
            .iter()
            .map(|change| describer.describe(change, &mut self.ledger))
            .collect();
        if self.baseline.is_built {
            self.result.changed_outputs = self.baseline.noise.subtract_outputs(&plan);
        }
        if self.first.is_some() && self.baseline.planned.is_none() {
            self.result.changes.clear();
        }
        self.result.coverage.total =
            remaining(&plan).len() + self.second.skipped_resources().count();
        self.doubt_what_was_not_built();
        Ok(Some((plan, changes)))
    }

    fn real_changes(&self, plan: &StepResult) -> Vec<Change> {
        let bare = |address: &String, action| Change {
            address: address.clone(),
            action,
            moved_from: None,
            attributes: Vec::new(),
            forcing: Vec::new(),
        };
        let mut changes: Vec<_> = if self.baseline.is_built {
            let built = plan.changes.iter().filter(|it| {
                let is_unbuilt = |address: &String| self.baseline.unbuilt.contains(address);
                it.action == Action::Delete
                    || !is_unbuilt(it.moved_from.as_ref().unwrap_or(&it.address))
            });
            built
                .filter_map(|change| self.baseline.noise.subtract(change))
                .collect()
        } else {
            let before = self.baseline.planned.clone().unwrap_or_default();
            let after: BTreeSet<_> = plan.resources.iter().cloned().collect();
            let created = after.difference(&before).map(|it| bare(it, Action::Create));
            created
                .chain(before.difference(&after).map(|it| bare(it, Action::Delete)))
                .collect()
        };
        changes.retain(|change| !self.second.is_made_up(&change.address));
        changes
    }

    /// With no state for a resource, a change to it cannot be seen.
    fn doubt_what_was_not_built(&mut self) {
        let Some(first) = &self.first else { return };
        let skipped = first.skipped_resources().map(|it| first.graph.address(it));
        let is_touched = |address: &String| {
            self.second
                .graph
                .find(address)
                .is_none_or(|it| self.ledger.reach.includes(&it))
        };
        let late = self
            .second
            .skipped_resources()
            .map(|it| self.second.graph.address(it));
        let late = late.filter(|address| first.graph.find(address).is_some());
        let touched = self
            .baseline
            .unbuilt
            .iter()
            .cloned()
            .chain(skipped)
            .chain(late)
            .find(is_touched);
        if let Some(address) = touched {
            self.doubt(format!(
                "The change may affect `{address}`, which could not be built here."
            ));
        }
    }

    pub(super) async fn apply_second(
        &mut self,
        plan: &StepResult,
        changes: &[Change],
    ) -> Attempt<()> {
        let mut built: BTreeSet<_> = &remaining(plan) - &self.baseline.unbuilt;
        if !changes.is_empty() {
            let applied = self
                .trial
                .take(&self.second, &self.applying(changes))
                .await?;
            self.ledger
                .note_second(&self.second, StepKind::Apply, &applied);
            let failed: BTreeSet<_> = errors(&applied)
                .filter_map(|it| it.address.as_ref())
                .collect();
            built
                .retain(|address| applied.resources.contains(address) && !failed.contains(address));
            self.result.depth = Depth::Apply;
            self.count(plan, &built);
            if !applied.failed {
                self.plan_again().await?;
            }
        } else {
            self.result.depth = Depth::Apply;
            self.count(plan, &built);
        }
        Ok(())
    }

    /// Applying noise, or what is known not to build, only meets more of the environment's gaps.
    fn applying(&self, changes: &[Change]) -> Vec<Step> {
        if self.baseline.noise.is_silent() {
            return vec![Step::Apply];
        }
        let addresses = changes
            .iter()
            .flat_map(|it| it.moved_from.iter().chain([&it.address]));
        vec![Step::PlanTargets(addresses.cloned().collect()), Step::Apply]
    }

    fn count(&mut self, plan: &StepResult, built: &BTreeSet<String>) {
        self.result.coverage.exercised = built.len();
        for address in remaining(plan).difference(built) {
            self.ledger.doubt(
                address,
                "it was not built, or depends on something that was not",
            );
        }
        if built.is_empty() && self.result.coverage.total > 0 {
            self.doubt("None of its resources could be built here.".to_owned());
        }
    }

    /// An emulator's read-back of a new value cannot be told from a real difference.
    async fn plan_again(&mut self) -> Attempt<()> {
        let plan = self.trial.take(&self.second, &[Step::Plan]).await?;
        if plan.failed {
            self.ledger.note_second(&self.second, StepKind::Plan, &plan);
            return Ok(());
        }
        self.baseline.is_built = true;
        let describer = Describer::new(None, &self.second, true);
        for change in self.real_changes(&plan) {
            let symbol = self.second.graph.find(&change.address);
            let provider = symbol.and_then(|it| self.second.graph.provider(&it));
            if provider.is_some_and(|it| is_emulated(&it)) {
                self.ledger.doubt(&change.address, "the emulator reads it back differently, so a perpetual diff cannot be ruled out");
                continue;
            }
            let change = describer.describe(&change, &mut self.ledger);
            let attributes = if change.forced_by.is_empty() {
                change.attributes
            } else {
                change.forced_by
            };
            let because = Some(attributes.join(", "))
                .filter(|it| !it.is_empty())
                .map(|it| format!(" ({it})"));
            self.ledger.add(Finding {
                severity: FindingSeverity::Warning,
                step: "second-plan".to_owned(),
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
                new: true,
            });
        }
        Ok(())
    }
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
