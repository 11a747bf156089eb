//! Plans and applies the head on what the base left.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Run;
use crate::model::{
    Action, Api, Change, Depth, Diagnostic, Severity, Step, StepKind, StepResult, errors,
};
use crate::verdict::comparison::changes::Describer;
use crate::verdict::comparison::findings::unverified_reason;
use crate::verdict::comparison::moves;
use crate::verdict::comparison::stages::waits_for_apply;
use crate::verdict::comparison::{Finding, Stage};

impl Run<'_> {
    /// The plan, and the changes in it that are the head's doing.
    pub(super) async fn plan_head(&mut self) -> Result<Option<(StepResult, Vec<Change>)>> {
        let from_empty = !self.baseline.is_built;
        let mut plan = self.run.plan(&mut self.head, from_empty).await?;
        self.result
            .calls
            .push(("plan".to_owned(), plan.record.clone()));
        let is_blocked =
            |error: &_| waits_for_apply(error) && (from_empty || !self.baseline.unbuilt.is_empty());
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
            self.doubt(format!("It could not be planned here: {reason}"));
            return Ok(None);
        }
        if !self.run.staged.is_empty() {
            let staged = self.run.staged.join("`, `");
            self.result.notes.push(format!("It cannot be planned from empty until `{staged}` is applied, so that was done first."));
        }
        self.result.depth = Depth::Plan;
        self.planned = Some(remaining(&plan));
        let changes = self.real_changes(&plan);
        let describer = Describer::new(
            self.base.as_ref(),
            &self.head,
            self.baseline.is_built,
            &changes,
        );
        let described = changes
            .iter()
            .map(|change| describer.describe(change, &mut self.findings));
        (self.result.possible_changes, self.result.changes) =
            described.partition(|it| it.unverified && it.action != Action::Import);
        let possible = plan
            .possible_changes
            .iter()
            .filter_map(|it| self.baseline.noise.subtract_possible(it));
        self.result
            .possible_changes
            .extend(possible.map(|it| describer.describe_possible(&it)));
        self.result
            .possible_changes
            .extend(describer.possible_imports());
        self.result.has_state = self.baseline.is_built;
        self.result.renames = moves::renames(&changes);
        self.result.coverage.planned = remaining(&plan).len();
        if self.baseline.is_built {
            self.result.changed_outputs = self.baseline.noise.subtract_outputs(&plan);
        }
        if self.base.is_some() && self.baseline.planned.is_none() {
            self.result.changes.clear();
            self.result.possible_changes.clear();
        }
        self.result.coverage.total = remaining(&plan).len() + self.head.skipped_resources().count();
        if self.baseline.is_built && self.baseline.unbuilt.is_empty() {
            self.findings
                .impact
                .narrow(&self.head, &[&changes[..], &plan.possible_changes].concat());
        }
        self.doubt_what_was_not_built();
        if self.result.coverage.planned == 0 && self.result.coverage.total > 0 {
            self.doubt("None of its resources could be planned here.".to_owned());
        }
        Ok(Some((plan, changes)))
    }

    fn real_changes(&self, plan: &StepResult) -> Vec<Change> {
        let bare = |address: &String, action| Change {
            objects: Default::default(),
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
        changes.retain(|change| !self.head.is_made_up(&change.address));
        changes
    }

    /// With no state for a resource, a change to it cannot be seen.
    fn doubt_what_was_not_built(&mut self) {
        let Some(base) = &self.base else { return };
        let skipped = base.skipped_resources().map(|it| base.graph.address(it));
        let is_touched = |address: &String| {
            self.head
                .graph
                .find(address)
                .is_none_or(|it| self.findings.impact.includes(&it))
        };
        let late = self
            .head
            .skipped_resources()
            .map(|it| self.head.graph.address(it));
        let late = late.filter(|address| base.graph.find(address).is_some());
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
                "{} may affect `{address}`, which could not be built here.",
                self.pair.names[1]
            ));
        }
    }

    pub(super) async fn apply_head(&mut self, plan: &StepResult, changes: &[Change]) -> Result<()> {
        let mut built: BTreeSet<_> = &remaining(plan) - &self.baseline.unbuilt;
        if !changes.is_empty() {
            let applied = self.run.take(&self.head, &self.applying(changes)).await?;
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
            self.findings.mark_unverified(
                address,
                "it was not built, or depends on something that was not",
            );
        }
        if built.is_empty() && self.result.coverage.total > 0 {
            self.doubt("None of its resources could be built here.".to_owned());
        }
    }

    /// An emulator's read-back of a new value cannot be told from a real difference.
    async fn plan_again(&mut self) -> Result<()> {
        let plan = self.run.take(&self.head, &[self.run.planning()]).await?;
        if plan.failed {
            self.findings.note_head(&self.head, StepKind::Plan, &plan);
            return Ok(());
        }
        self.baseline.is_built = true;
        let describer = Describer::new(None, &self.head, true, &[]);
        for change in self.real_changes(&plan) {
            let symbol = self.head.graph.find(&change.address);
            let provider = symbol.and_then(|it| self.head.graph.provider(&it));
            if provider.is_some_and(|it| matches!(it.facts().api, Api::Cloud | Api::Any)) {
                self.findings.mark_unverified(&change.address, "the emulator reads it back differently, so a perpetual diff cannot be ruled out");
                continue;
            }
            let change = describer.describe(&change, &mut self.findings);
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
