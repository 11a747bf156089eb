//! The steps of a comparison, in order, and what they add up to.

mod base;
mod head;
mod outputs;
mod snapshot;

use anyhow::Result;
use itertools::Itertools;

pub(in crate::flow) use self::outputs::outputs;
use super::plan_run::PlanRun;
use crate::flow::Context;
use crate::hcl::graph::{Graph, without_indexes};
use crate::model::{Depth, PROVIDERS, StepKind, StepResult, Untestable, shown};
use crate::system::progress::{Progress, Task};
use crate::verdict::comparison::doubt::Doubt;
use crate::verdict::comparison::findings::Findings;
use crate::verdict::comparison::impact::Impact;
use crate::verdict::comparison::judge::{Evidence, judge};
use crate::verdict::comparison::layers::Layer;
use crate::verdict::comparison::state::BaseState;
use crate::verdict::comparison::traced_root::TracedRoot;
use crate::verdict::comparison::unattributed::{Control, UnattributedError};
use crate::verdict::comparison::{Comparison, ComparisonInput, Finding, ResourceChange};

/// The share of a root's time, in percent, by which it must be built. The rest is kept for planning.
const BUILDING: u32 = 70;
const EVERYTHING: u32 = 97;

struct Run<'a> {
    pair: &'a ComparisonInput,
    progress: &'a Progress,
    sandbox: PlanRun<'a>,
    base: Option<TracedRoot<'a>>,
    head: TracedRoot<'a>,
    findings: Findings,
    result: Comparison,
}

pub(super) async fn run(
    context: &Context,
    pair: &ComparisonInput,
    layer: &Layer,
    attempt: usize,
    is_varied: bool,
) -> Result<Comparison> {
    let mut run = Run::new(context, pair, layer, attempt, is_varied).await?;
    let mut state = BaseState::default();
    if let Err(error) = Box::pin(run.steps(&mut state)).await {
        let why: Untestable = error.downcast()?;
        if run.sandbox.is_simulated() && matches!(why, Untestable::Unloadable(_)) {
            return Err(why.into());
        }
        run.doubt(Doubt::Stopped(format!("The run stopped early: {why}")));
    }
    let has_failed = run.findings.findings.iter().any(Finding::is_new_error);
    if run.result.unaccounted.is_none() && !has_failed {
        run.judge(&state, None);
    }
    if pair.depth > Depth::Validate {
        run.check_prerequisites();
    }
    Ok(run.conclude(&state))
}

impl<'a> Run<'a> {
    async fn new(
        context: &'a Context,
        pair: &'a ComparisonInput,
        layer: &Layer,
        attempt: usize,
        is_varied: bool,
    ) -> Result<Self> {
        let sandbox = PlanRun::new(context, pair, layer, attempt, is_varied).await;
        let base = pair
            .base
            .as_ref()
            .map(|side| TracedRoot::new(side, &sandbox.placeholders));
        let (base, head) = (
            base.transpose()?,
            TracedRoot::new(&pair.head, &sandbox.placeholders)?,
        );
        let impact = base
            .as_ref()
            .map_or(Impact::Everything, |base| Impact::between(base, &head));
        Ok(Self {
            pair,
            progress: &context.progress,
            sandbox,
            base,
            head,
            findings: Findings::new(impact),
            result: Comparison::default(),
        })
    }

    fn doubt(&mut self, doubt: Doubt) {
        self.result.doubts.push(doubt);
    }

    fn step(&self, doing: &str) -> Task {
        let root = shown(&self.pair.head.configuration.root);
        let layer = if self.sandbox.is_simulated() {
            "simulation"
        } else {
            "sandbox"
        };
        self.progress
            .step(format!("{root}: {doing} in the {layer}"))
    }

    /// Leaves the base's state in `state`, however far the rest gets.
    async fn steps(&mut self, state: &mut BaseState) -> Result<()> {
        let as_written = self
            .pair
            .base
            .as_ref()
            .map(|it| TracedRoot::new(it, &self.sandbox.placeholders));
        // The base comes first, so that what is remembered of it serves any head.
        if self.pair.depth > Depth::Validate {
            let _step = self.step("building the base");
            *state = self.build_base().await?;
            // The simulation has planned the head already, and there is nothing to apply it to.
            if self.base.is_some() && !state.is_built && self.sandbox.is_targeted() {
                return Ok(());
            }
        }
        self.sandbox.allow(EVERYTHING);
        let step = self.step("planning the change");
        let validated = self.sandbox.validate(&self.head).await?;
        // The base's plan has validated it, but without what placeholders stand for.
        let is_needed = !validated.diagnostics.is_empty() || self.pair.depth == Depth::Validate;
        if let (Some(base), Some(as_written)) = (
            &mut self.base,
            as_written.transpose()?.filter(|_| is_needed),
        ) {
            let result = self.sandbox.validate(&as_written).await?;
            self.findings
                .note_base(&as_written, StepKind::Validate, &result);
            base.note_excused(StepKind::Validate, &result);
        }
        // The head has that excuse only where the base has needed it.
        let excused = self.base.iter().flat_map(|it| &it.excused);
        self.head.bystanders =
            &self.head.bystanders & &excused.map(|it| it.address.clone()).collect();
        self.head.note_excused(StepKind::Validate, &validated);
        let is_invalid = self
            .findings
            .note_head(&self.head, StepKind::Validate, &validated);
        if is_invalid || self.pair.depth == Depth::Validate {
            return Ok(());
        }
        let Some(plan) = self.plan_head(state).await? else {
            return Ok(());
        };
        self.judge(state, Some(&plan));
        drop(step);
        let is_refused = self
            .findings
            .note_refusals(&self.head, &self.result.changes);
        if self.pair.depth == Depth::Apply
            && !(self.sandbox.is_simulated() || is_refused)
            && (state.is_built || state.planned.is_none())
        {
            let _step = self.step("applying the change");
            self.apply_head(state, &plan).await?;
            // An error of the apply may leave an edit unaccounted for.
            self.judge(state, Some(&plan));
        }
        Ok(())
    }

    fn judge(&mut self, state: &BaseState, plan: Option<&StepResult>) {
        let (mut judgement, untried) = judge(Evidence {
            base: self.base.as_ref(),
            state,
            head: &self.head,
            plan,
            applied: None,
            exports: self.pair.exports,
        });
        // With no state, the plan has all of the root to create or import.
        let is_reached = |it: &ResourceChange| {
            let symbol = self.head.graph.find(&it.address);
            state.is_built || symbol.is_none_or(|it| self.findings.impact.includes(&it))
        };
        judgement.changes.retain(is_reached);
        self.result.adopt(judgement);
        self.result.untried = untried;
    }

    fn suspects(&self, state: &BaseState) -> Vec<(UnattributedError, Control)> {
        let known = self.base.iter().flat_map(|it| &it.excused).collect_vec();
        let is_new = |it: &&UnattributedError| {
            let is_reached = self
                .head
                .graph
                .find(&it.address)
                .is_some_and(|it| self.findings.impact.includes(&it));
            is_reached && !known.iter().any(|old| old.is(it))
        };
        let was_built = |address: &str| {
            state.is_built
                && !state
                    .unbuilt
                    .iter()
                    .any(|it| without_indexes(it) == address)
        };
        let new = self
            .head
            .lasting_excuses()
            .filter(is_new)
            .unique_by(|it| (&it.address, it.finding.diagnostic.line));
        new.filter_map(|it| {
            Some((
                it.clone(),
                it.control(
                    self.pair,
                    self.base.as_ref().filter(|_| was_built(&it.address)),
                )?,
            ))
        })
        .collect()
    }

    /// What a resource names inside a document, and no plan misses.
    fn check_prerequisites(&mut self) {
        let setup = self
            .pair
            .setup
            .as_ref()
            .map(|it| Graph::new(&it.configuration));
        let has_applied = self.result.depth == Depth::Apply;
        for prerequisite in PROVIDERS.iter().filter_map(|it| it.prerequisite.as_ref()) {
            prerequisite.judge(
                self.base.as_ref(),
                &self.head,
                setup.as_ref(),
                has_applied,
                &mut self.findings,
            );
        }
    }

    fn conclude(mut self, state: &BaseState) -> Comparison {
        let simulated = &self.sandbox.simulated;
        let needed = self.findings.impact.with_its_needs(&self.head.graph);
        for symbol in &needed {
            if self.head.graph.object(symbol).is_some_and(|it| {
                it.name != "resource" && simulated.made_up_look_ups.contains(it.label(0))
            }) {
                self.findings
                    .mark_unverified(&self.head.graph.address(symbol), "its answer is made up");
            }
        }
        for (provider, complaint) in &simulated.unconfigured {
            let outcome = match simulated.unusable.contains(provider) {
                true => "it could not plan",
                false => "it planned without a client",
            };
            (self.result.notes).push(format!(
                "{provider} could not sign in, so {outcome}. It said: {complaint}."
            ));
        }
        if !self.sandbox.is_simulated()
            && self.pair.depth > Depth::Validate
            && self.pair.has_actions()
        {
            let note = "It was not simulated, so the actions that it triggers are not listed.";
            self.result.notes.push(note.to_owned());
        }
        self.result.snapshot = state.real.as_ref().map(|it| it.planned_on.clone());
        self.result.suspects = self.suspects(state);
        let made_up = self.head.filled.made_up.iter();
        for (symbol, reason) in made_up.filter(|(it, _)| needed.contains(it)) {
            self.findings
                .mark_unverified(&self.head.graph.address(symbol), reason);
        }
        for it in std::mem::take(&mut self.result.unverified) {
            self.findings.mark_unverified(&it.address, &it.reason);
        }
        let is_old_error = |it: &Finding| !it.new && it.is_error();
        if let Some(error) = &self.findings.base_error {
            let why = format!("{} has an error of its own: {error}", self.pair.names[0]);
            self.result.doubts.insert(0, Doubt::BaseError(why));
        } else if self.findings.findings.iter().any(is_old_error) {
            let why = "It has an error that the change does not touch.";
            self.doubt(Doubt::BaseError(why.to_owned()));
        }
        let skipped = (self.base.iter())
            .flat_map(|base| base.skipped_resources().map(|it| base.graph.address(it)));
        let unbuilt = state.unbuilt.iter().map(|it| without_indexes(it));
        let mut result = Comparison {
            unbuilt: unbuilt.chain(skipped).collect(),
            baseline_works: self.findings.base_error.is_none(),
            is_base_built: state.is_built,
            findings: self.findings.findings,
            unverified: self.findings.unverified,
            ..self.result
        };
        result
            .notes
            .splice(..0, self.pair.head.notes.iter().cloned());

        result
    }
}
