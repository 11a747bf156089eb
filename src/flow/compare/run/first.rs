//! Builds the first side, and measures what the environment makes of it.

use super::{BUILDING, EVERYTHING, Run};
use crate::flow::compare::blame::{Excuse, errors};
use crate::flow::compare::findings::excuse;
use crate::flow::compare::noise::Noise;
use crate::flow::compare::trial::{Attempt, Halt};
use crate::probe::{Action, Step, StepKind};
use crate::report::Depth;

impl Run<'_> {
    pub(super) async fn build_first(&mut self) -> Attempt<()> {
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
                let applied = self.apply_until_readable().await;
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

    /// A half-built resource that cannot be read back blocks every plan, so the root is built anew without it.
    async fn apply_until_readable(&mut self) -> Attempt<()> {
        self.trial.allow(BUILDING);
        let Some(error) = self.apply_first().await? else {
            return Ok(());
        };
        let halt =
            |error| Halt::Untestable(format!("it cannot be planned again once applied: {error}"));
        let first = self.first.as_mut();
        let Some(first) = first.filter(|it| it.skipped_resources().next().is_some()) else {
            return Err(halt(error));
        };
        self.trial.allow(BUILDING);
        self.trial.start_over();
        self.trial.seed().await?;
        self.trial.plan(first, true).await?;
        let again = self.apply_first().await?;
        again.map_or(Ok(()), |error| Err(halt(error)))
    }

    /// What the plan afterwards still wants to create was not built, and all else in it is noise.
    /// Returns that plan's error, if it fails.
    async fn apply_first(&mut self) -> Attempt<Option<String>> {
        let Some(first) = &mut self.first else {
            return Ok(None);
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
            let unreadable = errors(&again).filter_map(|error| error.address.as_ref());
            let half_built = unreadable.filter(|address| self.baseline.unbuilt.contains(*address));
            for symbol in half_built.filter_map(|address| first.graph.find(address)) {
                let reason = Excuse::Gap.reason();
                (self.trial.placeholders).replace(&first.graph, &symbol, &reason);
            }
            first.refill(&self.trial.placeholders)?;
            let error = errors(&again).next().map(|error| error.summary.clone());
            return Ok(Some(error.unwrap_or_default()));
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
        Ok(None)
    }
}
