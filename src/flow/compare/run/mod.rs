//! The steps of a comparison, in order, and what they add up to.

mod first;
mod second;

use std::collections::BTreeSet;

use anyhow::Result;

use super::candidate::Candidate;
use super::findings::{Ledger, Reach};
use super::noise::Noise;
use super::nomad::judge_pools;
use super::secrets::Secrets;
use super::trial::{Attempt, Halt, Trial};
use super::{Comparison, Pair};
use crate::config::graph::Graph;
use crate::flow::Context;
use crate::probe::StepKind;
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

    fn conclude(mut self) -> Comparison {
        if self.pair.depth > Depth::Validate {
            let setup = self
                .pair
                .setup
                .as_ref()
                .map(|it| Graph::new(&it.configuration));
            let has_applied = self.result.depth == Depth::Apply;
            judge_pools(
                self.first.as_ref(),
                &self.second,
                setup.as_ref(),
                has_applied,
                &mut self.ledger,
            );
        }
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
