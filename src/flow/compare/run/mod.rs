//! The steps of a comparison, in order, and what they add up to.

mod base;
mod head;

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

use super::plan_run::PlanRun;
use crate::flow::Context;
use crate::hcl::graph::{Graph, without_indexes};
use crate::model::{Depth, PROVIDERS, StepKind, Untestable};
use crate::verdict::comparison::findings::Findings;
use crate::verdict::comparison::impact::Impact;
use crate::verdict::comparison::layers::Layer;
use crate::verdict::comparison::noise::Noise;
use crate::verdict::comparison::traced_root::TracedRoot;
use crate::verdict::comparison::unattributed::{Control, UnattributedError};
use crate::verdict::comparison::uncompared::Evidence;
use crate::verdict::comparison::{Comparison, ComparisonInput, Finding};

/// The share of a root's time, in percent, by which it must be built. The rest is kept for planning.
const BUILDING: u32 = 70;
const EVERYTHING: u32 = 97;

/// What the base left for the head to be planned on.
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
    pair: &'a ComparisonInput,
    run: PlanRun<'a>,
    base: Option<TracedRoot<'a>>,
    head: TracedRoot<'a>,
    findings: Findings,
    baseline: Baseline,
    /// The instances in the head's plan.
    planned: Option<BTreeSet<String>>,
    result: Comparison,
}

pub(super) async fn run(
    context: &Context,
    pair: &ComparisonInput,
    layer: &Layer,
    attempt: usize,
    is_varied: bool,
) -> Result<Comparison> {
    let run = PlanRun::new(context, pair, layer, attempt, is_varied).await;
    let base = pair
        .base
        .as_ref()
        .map(|side| TracedRoot::new(side, &run.placeholders));
    let (base, head) = (
        base.transpose()?,
        TracedRoot::new(&pair.head, &run.placeholders)?,
    );
    let impact = base
        .as_ref()
        .map_or(Impact::Everything, |base| Impact::between(base, &head));
    let mut run = Run {
        pair,
        run,
        base,
        head,
        findings: Findings::new(impact),
        baseline: Baseline::default(),
        planned: None,
        result: Comparison::default(),
    };
    if let Err(error) = Box::pin(run.steps()).await {
        let why: Untestable = error.downcast()?;
        if run.run.is_simulated() && matches!(why, Untestable::Unloadable(_)) {
            return Err(why.into());
        }
        run.doubt(format!("The run stopped early: {why}"));
    }
    Ok(run.conclude())
}

impl Run<'_> {
    fn doubt(&mut self, why: String) {
        self.result.doubt.get_or_insert(why);
    }

    async fn steps(&mut self) -> Result<()> {
        self.run.allow(EVERYTHING);
        let validated = self.run.validate(&self.head).await?;
        // The base's plan validates it too, in time for all but what the head has printed here.
        if let Some(base) = self
            .base
            .as_mut()
            .filter(|_| !validated.diagnostics.is_empty() || self.pair.depth == Depth::Validate)
        {
            let result = self.run.validate(base).await?;
            self.findings.note_base(base, StepKind::Validate, &result);
            base.note_excused(StepKind::Validate, &result);
        }
        self.head.note_excused(StepKind::Validate, &validated);
        let is_invalid = self
            .findings
            .note_head(&self.head, StepKind::Validate, &validated);
        if is_invalid || self.pair.depth == Depth::Validate {
            return Ok(());
        }
        self.run.seed().await?;
        self.build_base().await?;
        let Some((plan, changes)) = self.plan_head().await? else {
            return Ok(());
        };
        if self.pair.depth == Depth::Apply
            && !self.run.is_simulated()
            && (self.baseline.is_built || self.baseline.planned.is_none())
        {
            self.apply_head(&plan, &changes).await?;
        }
        Ok(())
    }

    fn suspects(&self) -> Vec<(UnattributedError, Control)> {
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
            self.baseline.is_built
                && !self
                    .baseline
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

    fn conclude(mut self) -> Comparison {
        let simulated = &self.run.simulated;
        for symbol in self.head.graph.symbols() {
            if self.head.graph.object(symbol).is_some_and(|it| {
                it.name == "data" && simulated.made_up_look_ups.contains(it.label(0))
            }) {
                self.findings
                    .mark_unverified(&self.head.graph.address(symbol), "its answer is made up");
            }
        }
        self.result.notes.extend(
            simulated
                .unconfigured
                .difference(&simulated.unusable)
                .map(|it| format!("{it} could not sign in, so it planned without a client.")),
        );
        let evidence = Evidence {
            base: self.base.as_ref(),
            head: &self.head,
            impact: &self.findings.impact,
            has_state: self.baseline.is_built,
            planned: self.planned.as_ref(),
        };
        self.result.uncompared = evidence.uncompared(&self.result);
        self.result.suspects = self.suspects();
        if self.pair.depth > Depth::Validate {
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
        for (symbol, reason) in &self.head.filled.made_up {
            self.findings
                .mark_unverified(&self.head.graph.address(symbol), reason);
        }
        if let Some(error) = &self.findings.base_error {
            self.result.doubt = Some(format!(
                "{} has an error of its own: {error}",
                self.pair.names[0]
            ));
        }
        let is_old_error = |it: &Finding| !it.new && it.is_error();
        if self.findings.findings.iter().any(is_old_error) {
            self.doubt("It has an error that the change does not touch.".to_owned());
        }
        let mut result = Comparison {
            baseline_works: self.findings.base_error.is_none(),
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
