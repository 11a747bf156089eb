//! Takes the base's state from its snapshot, and tells a change from a difference with a stand-in.

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};

use super::Run;
use crate::model::{Action, History, State, Step, StepResult, errors};
use crate::verdict::comparison::history::{Guessed, RealState, sliced};
use crate::verdict::comparison::noise::Noise;
use crate::verdict::comparison::state::BaseState;
use crate::verdict::snapshot::settle::settle;

/// A value that one plan settles may settle another resource in the next.
const MOST_PLANS: usize = 5;

fn load(state: &State) -> Result<Step> {
    let mut file = serde_json::to_value(state)?;
    (file["serial"], file["lineage"]) = (json!(1), json!("tfsleuth"));
    Ok(Step::Load(file.to_string()))
}

fn as_json(plan: &StepResult) -> Value {
    serde_json::from_str(plan.plan_json.as_deref().unwrap_or_default()).unwrap_or_default()
}

impl Run<'_> {
    /// If that fails, it leaves a note, and the sandbox with no state.
    pub(super) async fn restore_base(&mut self, history: &History) -> Result<Option<BaseState>> {
        match self.plan_on(history).await? {
            Ok(state) => Ok(Some(state)),
            Err(why) => {
                (self.result.notes).push(format!("Its snapshot was not used, since {why}."));
                self.sandbox.start_over();
                Ok(None)
            }
        }
    }

    /// The inner error is a clause.
    async fn plan_on(&mut self, history: &History) -> Result<Result<BaseState, String>> {
        let Some(base) = &mut self.base else {
            return Ok(Err("there is no base".to_owned()));
        };
        base.refill(&self.sandbox.placeholders)?;
        let mut state = sliced(history, base, &self.head);
        let mut plan = StepResult::default();
        for round in 1..=MOST_PLANS {
            let made_up = base.filled.made_up.len();
            self.sandbox.take(base, &[load(&state)?]).await?;
            plan = self.sandbox.plan(base, false).await?;
            if base.filled.made_up.len() != made_up {
                state = sliced(history, base, &self.head);
                continue;
            }
            let guessed = Guessed::new(history, base, &self.sandbox.simulated);
            let is_guessed =
                |address: &str, name: &str, it: &Value| guessed.is_behind(address, name, it);
            if plan.failed
                || round == MOST_PLANS
                || !settle(&mut state, &as_json(&plan), history, &is_guessed)
            {
                break;
            }
        }
        let failure = |step: &StepResult, base: &super::TracedRoot| {
            let error = errors(step)
                .next()
                .map(|it| base.concealed(it.clone()).summary);
            Err(format!(
                "the base cannot be planned on it: {}",
                error.unwrap_or_default()
            ))
        };
        if plan.failed {
            return Ok(failure(&plan, base));
        }
        let mut real = RealState::new(history, state, base, &plan);

        let lacking = plan
            .changes
            .iter()
            .filter(|it| matches!(it.action, Action::Create | Action::Import));
        let lacking = lacking.map(|it| it.address.clone()).collect_vec();
        let is_whole = lacking.is_empty();
        if !is_whole {
            let moves = plan
                .changes
                .iter()
                .filter_map(|it| Some([it.moved_from.clone()?, it.address.clone()]));
            let targets = lacking.into_iter().chain(moves.flatten()).collect();
            let built = self
                .sandbox
                .take(base, &[Step::PlanTargets(targets), Step::Apply])
                .await?;
            plan = if built.failed {
                built
            } else {
                self.sandbox.plan(base, false).await?
            };
            if plan.failed {
                return Ok(failure(&plan, base));
            }
        }
        let saved = self.sandbox.take(base, &[Step::Save]).await?.saved;
        match saved.and_then(|it| State::parse(&it.state).ok()) {
            _ if is_whole => {}
            Some(state) => real.state = state,
            None => return Ok(Err("it is too large to complete".to_owned())),
        }
        self.findings
            .note_base(base, crate::model::StepKind::Plan, &plan);
        Ok(Ok(BaseState {
            is_built: true,
            planned: Some(plan.resources.iter().cloned().collect()),
            noise: Noise::of(&plan),
            real: Some(real),
            ..BaseState::default()
        }))
    }

    /// A newly written value may be the very one that a stand-in hides. A change that goes away if it is, is only possible.
    pub(super) async fn weigh_stand_ins(
        &mut self,
        real: &RealState,
        first: StepResult,
    ) -> Result<StepResult> {
        let (mut state, mut plan) = (real.state.clone(), None::<StepResult>);
        for _ in 0..MOST_PLANS {
            if !settle(
                &mut state,
                &as_json(plan.as_ref().unwrap_or(&first)),
                &real.history,
                &|_, _, _| false,
            ) {
                break;
            }
            let again = self
                .sandbox
                .take(&self.head, &[load(&state)?, Step::Plan])
                .await?;
            if again.failed {
                let why = "the plan's certain changes could not be told from its possible ones";
                return Err(crate::model::Untestable::Environment(why.to_owned()).into());
            }
            plan = Some(again);
        }
        let Some(certain) = plan else {
            return Ok(first);
        };
        let mut possible = [first.changes, first.possible_changes].concat();
        possible.retain(|it| {
            !(certain.changes.iter())
                .any(|other| (&other.address, other.action) == (&it.address, it.action))
        });
        Ok(StepResult {
            possible_changes: possible,
            plan_json: first.plan_json,
            ..certain
        })
    }
}
