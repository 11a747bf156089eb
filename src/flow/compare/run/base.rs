//! Builds the base, and measures what the environment makes of it.

use anyhow::Result;

use super::{BUILDING, EVERYTHING, Run};
use crate::model::{Action, Depth, Step, StepKind, Untestable, errors};
use crate::verdict::attribution::SandboxGap;
use crate::verdict::comparison::doubt::Doubt;
use crate::verdict::comparison::findings::unverified_reason;
use crate::verdict::comparison::noise::Noise;
use crate::verdict::comparison::state::BaseState;

impl Run<'_> {
    /// If that fails, it leaves the sandbox with no state.
    pub(super) async fn build_base(&mut self) -> Result<BaseState> {
        let mut state = BaseState::default();
        self.sandbox.allow(BUILDING);
        self.sandbox.seed().await?;
        let built = self.restore_or_apply_base(&mut state).await;
        self.sandbox.allow(EVERYTHING);
        let is_dirty = match built.map_err(anyhow::Error::downcast) {
            Ok(()) => !state.is_built && !self.sandbox.staged.is_empty(),
            Err(Err(error)) => return Err(error),
            Err(Ok(why @ Untestable::Unloadable(_))) => return Err(why.into()),
            Err(Ok(why)) => {
                let name = self.pair.names[0];
                self.doubt(Doubt::Stopped(format!("{name} was not built: {why}")));
                true
            }
        };
        if is_dirty {
            self.sandbox.start_over();
            self.sandbox.seed().await?;
        }
        Ok(state)
    }

    async fn restore_or_apply_base(&mut self, state: &mut BaseState) -> Result<()> {
        if let Some(history) = self.pair.history().filter(|_| self.sandbox.is_simulated())
            && let Some(restored) = Box::pin(self.restore_base(history)).await?
        {
            *state = restored;
            return Ok(());
        }
        let Some(base) = &mut self.base else {
            return Ok(());
        };
        let plan = self.sandbox.plan(base, true).await?;
        self.findings.note_base(base, StepKind::Plan, &plan);
        if plan.failed {
            let reason = errors(&plan)
                .find_map(|error| unverified_reason(base, StepKind::Plan, error, &plan));
            if let (Some(reason), None) = (reason, &self.findings.base_error) {
                let why = format!("{} could not be planned here: {reason}", self.pair.names[0]);
                self.doubt(Doubt::NotPlanned(why));
            }
            return Ok(());
        }
        state.planned = Some(plan.resources.iter().cloned().collect());
        let created = plan.changes.iter().filter(|_| self.pair.exports);
        state.created = created
            .map(|it| (it.address.clone(), it.objects[1].clone()))
            .collect();
        if self.pair.depth == Depth::Apply || self.sandbox.is_simulated() {
            self.apply_until_readable(state).await?;
        }
        Ok(())
    }

    /// A half-built resource that cannot be read back blocks every plan, so the root is built anew without it.
    async fn apply_until_readable(&mut self, state: &mut BaseState) -> Result<()> {
        let Some(error) = self.apply_base(state).await? else {
            return Ok(());
        };
        let halt = |error| {
            Untestable::Environment(format!("it cannot be planned again once applied: {error}"))
                .into()
        };
        let base = self.base.as_mut();
        let Some(base) = base.filter(|it| it.skipped_resources().next().is_some()) else {
            return Err(halt(error));
        };
        self.sandbox.allow(BUILDING);
        self.sandbox.start_over();
        self.sandbox.seed().await?;
        self.sandbox.plan(base, true).await?;
        let again = self.apply_base(state).await?;
        again.map_or(Ok(()), |error| Err(halt(error)))
    }

    /// What the plan afterwards still wants to create was not built, and all else in it is noise.
    /// Returns that plan's error, if it fails.
    async fn apply_base(&mut self, state: &mut BaseState) -> Result<Option<String>> {
        let Some(base) = &mut self.base else {
            return Ok(None);
        };
        let applied = self.sandbox.take(base, &[Step::Apply]).await?;
        self.findings.note_base(base, StepKind::Apply, &applied);
        base.note_excused(StepKind::Apply, &applied);
        for error in errors(&applied) {
            let Some(address) = error.address.as_ref() else {
                continue;
            };
            let reason = unverified_reason(base, StepKind::Apply, error, &applied);
            self.findings.mark_unverified(
                address,
                reason.as_deref().unwrap_or("the base fails to apply it"),
            );
            state.unbuilt.insert(address.clone());
        }
        self.sandbox.allow(EVERYTHING);
        let again = self.sandbox.plan(base, false).await?;
        if again.failed {
            let unreadable = errors(&again).filter_map(|error| error.address.as_ref());
            let half_built = unreadable.filter(|address| state.unbuilt.contains(*address));
            for symbol in half_built.filter_map(|address| base.graph.find(address)) {
                let reason = SandboxGap::ReadBack.reason();
                (self.sandbox.placeholders).replace(&base.graph, &symbol, &reason);
            }
            base.refill(&self.sandbox.placeholders)?;
            let error = errors(&again).next().map(|error| error.summary.clone());
            return Ok(Some(error.unwrap_or_default()));
        }
        let missing = again
            .changes
            .iter()
            .filter(|it| matches!(it.action, Action::Create | Action::Import));
        state.unbuilt.extend(missing.map(|it| it.address.clone()));
        state
            .unbuilt
            .retain(|address| again.resources.contains(address));
        let noisy = again
            .changes
            .iter()
            .chain(&again.possible_changes)
            .map(|it| {
                (
                    &it.address,
                    it.attributes.iter().map(|it| &it.path).collect::<Vec<_>>(),
                )
            });
        tracing::debug!(
            "the second plan of {:?} changes {:?}",
            base.side.configuration.root,
            noisy.collect::<Vec<_>>()
        );
        state.noise = Noise::of(&again);
        state.outputs.clone_from(&applied.outputs);
        state.is_built = true;
        if self.pair.lives_in_its_state(self.sandbox.is_simulated()) {
            self.sandbox.take(base, &[Step::Save]).await?;
        }
        // The head is not applied if it changes nothing, but it has these errors all the same.
        self.findings.note_inherited(base, &self.head, &applied);
        Ok(None)
    }
}
