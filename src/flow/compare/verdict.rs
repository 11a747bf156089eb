//! The steps of a comparison, in order, and what they add up to.

use std::collections::BTreeSet;

use anyhow::Result;

use super::blame::{errors, is_emulated};
use super::candidate::Candidate;
use super::changes::Describer;
use super::findings::{Ledger, Reach, excuse};
use super::noise::Noise;
use super::secrets::Secrets;
use super::trial::{Attempt, Halt, Trial, waits_for_apply};
use super::{Comparison, Pair};
use crate::flow::Context;
use crate::probe::{Action, Change, Step, StepKind, StepResult};
use crate::report::{Depth, Finding, FindingSeverity};

/// The share of a root's time, in percent, by which it must be built. The rest is kept for planning.
const BUILDING: u32 = 70;
const EVERYTHING: u32 = 97;

/// What the first side left for the second to be planned on.
#[derive(Default)]
struct Baseline {
    /// Its state is in the sandbox.
    is_built: bool,
    /// Every instance that it has, if it could be planned.
    planned: Option<BTreeSet<String>>,
    unbuilt: BTreeSet<String>,
    noise: Noise,
}

struct Run<'a> {
    pair: &'a Pair,
    trial: Trial<'a>,
    first: Option<Candidate<'a>>,
    second: Candidate<'a>,
    ledger: Ledger,
    baseline: Baseline,
    result: Comparison,
}

pub(super) async fn run(context: &Context, pair: &Pair, attempt: usize) -> Result<Comparison> {
    let trial = Trial::new(context, pair, attempt).await;
    let first = pair
        .first
        .as_ref()
        .map(|side| Candidate::new(side, &trial.placeholders));
    let (first, second) = (
        first.transpose()?,
        Candidate::new(&pair.second, &trial.placeholders)?,
    );
    let reach = first
        .as_ref()
        .map_or(Reach::Everything, |first| Reach::between(first, &second));
    let mut run = Run {
        pair,
        trial,
        first,
        second,
        ledger: Ledger::new(reach),
        baseline: Baseline::default(),
        result: Comparison::default(),
    };
    match Box::pin(run.steps()).await {
        Ok(()) => {}
        Err(Halt::Untestable(why)) => run.doubt(format!("The run stopped early: {why}")),
        Err(Halt::Broken(error)) => return Err(error),
    }
    Ok(run.conclude())
}

impl Run<'_> {
    fn doubt(&mut self, why: String) {
        self.result.doubt.get_or_insert(why);
    }

    async fn steps(&mut self) -> Attempt<()> {
        self.trial.allow(EVERYTHING);
        let validated = self.trial.validate(&self.second).await?;
        if let Some(first) = &self.first {
            let result = self.trial.validate(first).await?;
            self.ledger.note_first(first, StepKind::Validate, &result);
        }
        let is_invalid = self
            .ledger
            .note_second(&self.second, StepKind::Validate, &validated);
        if is_invalid || self.pair.depth == Depth::Validate {
            return Ok(());
        }
        self.trial.seed().await?;
        self.build_first().await?;
        let Some((plan, changes)) = self.plan_second().await? else {
            return Ok(());
        };
        if self.pair.depth == Depth::Apply
            && (self.baseline.is_built || self.baseline.planned.is_none())
        {
            self.apply_second(&plan, &changes).await?;
        }
        Ok(())
    }

    async fn build_first(&mut self) -> Attempt<()> {
        let Some(first) = self
            .first
            .as_mut()
            .filter(|_| self.ledger.first_stopped_at.is_none())
        else {
            return Ok(());
        };
        let plan = self.trial.plan(first, true).await?;
        self.ledger.note_first(first, StepKind::Plan, &plan);
        let mut is_dirty = !self.trial.staged.is_empty();
        if plan.failed {
            let reason =
                errors(&plan).find_map(|error| excuse(first, StepKind::Plan, error, &plan));
            if let (Some(reason), None) = (reason, &self.ledger.first_error) {
                self.doubt(format!("The base could not be planned here: {reason}"));
            }
        } else {
            self.baseline.planned = Some(plan.resources.iter().cloned().collect());
            if self.pair.depth == Depth::Apply {
                self.trial.allow(BUILDING);
                let applied = self.apply_first().await;
                self.trial.allow(EVERYTHING);
                match applied {
                    Err(Halt::Untestable(why)) => {
                        self.doubt(format!("The base was not built: {why}"))
                    }
                    other => return other,
                }
                is_dirty = true;
            }
        }
        if is_dirty {
            self.trial.start_over();
            self.trial.seed().await?;
        }
        Ok(())
    }

    /// What the plan afterwards still wants to create was not built, and all else in it is noise.
    async fn apply_first(&mut self) -> Attempt<()> {
        let Some(first) = &mut self.first else {
            return Ok(());
        };
        let applied = self.trial.take(first, &[Step::Apply]).await?;
        self.ledger.note_first(first, StepKind::Apply, &applied);
        for error in errors(&applied) {
            let Some(address) = error.address.as_ref() else {
                continue;
            };
            let reason = excuse(first, StepKind::Apply, error, &applied);
            self.ledger.doubt(
                address,
                reason.as_deref().unwrap_or("the base fails to apply it"),
            );
            self.baseline.unbuilt.insert(address.clone());
        }
        self.trial.allow(EVERYTHING);
        let again = self.trial.plan(first, false).await?;
        if again.failed {
            let error = errors(&again).next().map_or("", |error| &error.summary);
            self.ledger.note_first(first, StepKind::Plan, &again);
            return Err(Halt::Untestable(format!(
                "it cannot be planned again once applied: {error}"
            )));
        }
        let missing = again
            .changes
            .iter()
            .filter(|it| it.action == Action::Create);
        self.baseline
            .unbuilt
            .extend(missing.map(|it| it.address.clone()));
        self.baseline
            .unbuilt
            .retain(|address| again.resources.contains(address));
        self.baseline.noise = Noise::of(&again);
        self.baseline.is_built = true;
        // The second side is not applied if it changes nothing, but it has these errors all the same.
        self.ledger.note_inherited(first, &self.second, &applied);
        Ok(())
    }

    /// The plan, and the changes in it that are the second side's doing.
    async fn plan_second(&mut self) -> Attempt<Option<(StepResult, Vec<Change>)>> {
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

    async fn apply_second(&mut self, plan: &StepResult, changes: &[Change]) -> Attempt<()> {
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

    fn conclude(mut self) -> Comparison {
        for (symbol, reason) in &self.second.filled.made_up {
            self.ledger
                .doubt(&self.second.graph.address(symbol), reason);
        }
        if let Some(error) = &self.ledger.first_error {
            self.result.doubt = Some(format!("The base has an error of its own: {error}"));
        }
        let is_old_error = |it: &Finding| !it.new && it.severity == FindingSeverity::Error;
        if self.ledger.findings.iter().any(is_old_error) {
            self.doubt("It has an error that the change does not touch.".to_owned());
        }
        let mut result = Comparison {
            baseline_works: self.ledger.first_error.is_none(),
            findings: self.ledger.findings,
            unverified: self.ledger.unverified,
            ..self.result
        };
        result
            .notes
            .splice(..0, self.pair.second.notes.iter().cloned());
        let mut secrets = Secrets::default();
        self.first
            .iter()
            .chain([&self.second])
            .for_each(|it| secrets.collect(it));
        let printed = result
            .findings
            .iter_mut()
            .flat_map(|it| [&mut it.summary, &mut it.detail]);
        printed
            .chain(&mut result.doubt)
            .for_each(|text| secrets.hide(text));
        result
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
