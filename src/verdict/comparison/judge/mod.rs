//! Accounts for every edit, or doubts it.
//!
//! An edit is a hunk in what a block's arguments come to once all that they refer to is inlined.
//! A planned difference accounts for it. So does an empty plan, if no guess can have hidden it.

mod blocks;
mod edits;
mod guesses;
mod outputs;
mod resource;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde_json::Value;

pub(crate) use self::guesses::Candidates;
use self::guesses::Guesses;
pub(crate) use self::outputs::{Applied, Outputs};
use super::changes::{Describer, in_two};
use super::doubt::Doubt;
use super::history::masked_inputs;
use super::state::BaseState;
use super::traced_root::TracedRoot;
use super::{OutputChange, ResourceChange, Unverified};
use crate::hcl::graph::{Symbol, without_indexes};
use crate::hcl::terms::{Inlined, Term, Terms};
use crate::model::{Action, Change, StepResult};

#[derive(Clone, Copy)]
pub(crate) struct Evidence<'a> {
    pub(crate) base: Option<&'a TracedRoot<'a>>,
    pub(crate) state: &'a BaseState,
    pub(crate) head: &'a TracedRoot<'a>,
    /// The head's, if it has one.
    pub(crate) plan: Option<&'a StepResult>,
    /// If other roots wait for its outputs.
    pub(crate) applied: Option<Applied<'a>>,
    /// Whether the plan itself is wanted.
    pub(crate) exports: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Judgement {
    pub(crate) changes: Vec<ResourceChange>,
    pub(crate) possible_changes: Vec<ResourceChange>,
    pub(crate) changed_outputs: Vec<OutputChange>,
    /// Of the base and of the head, if the evidence has them.
    pub(crate) outputs: [Outputs; 2],
    pub(crate) doubts: Vec<Doubt>,
    pub(crate) unverified: Vec<Unverified>,
    /// As `show -json` prints it, if that is wanted.
    pub(crate) plan: Option<Value>,
}

/// The values that matter to the edits, and what the run shows once each has had a run of its own.
#[derive(Clone, Debug)]
pub(crate) struct Untried {
    pub(crate) candidates: Vec<Candidates>,
    pub(crate) judgement: Judgement,
}

pub(crate) fn judge(evidence: Evidence) -> (Judgement, Option<Untried>) {
    let (judgement, candidates) = judge_with(evidence, &[]);
    let untried = (!candidates.is_empty()).then(|| Untried {
        judgement: judge_with(evidence, &candidates).0,
        candidates,
    });
    (judgement, untried)
}

/// One block's part of the plan.
#[derive(Default)]
struct Planned<'a> {
    instances: Vec<&'a str>,
    changes: Vec<&'a Change>,
    possible: Vec<&'a Change>,
}

struct Judge<'a> {
    evidence: Evidence<'a>,
    terms: Terms,
    old: Option<Inlined<'a>>,
    new: Inlined<'a>,
    /// By the block's address.
    planned: &'a BTreeMap<String, Planned<'a>>,
    /// The blocks with an instance that the base could not build.
    unbuilt: BTreeSet<String>,
    /// What the head's new `moved` and `removed` blocks name.
    new_moves: Vec<String>,
    guesses: Guesses<'a>,
    /// By instance, the guesses that a change rests on.
    rests_on: BTreeMap<&'a str, Vec<String>>,
    /// For each edit of how a provider behaves: its block, and whether any of its resources changes.
    behaviours: BTreeMap<[Term; 2], (String, bool)>,
    /// By block and changed arguments, since many instances have the same.
    edits: BTreeMap<(String, String), Vec<String>>,
    doubts: Vec<Doubt>,
}

fn judge_with(evidence: Evidence, tried: &[Candidates]) -> (Judgement, Vec<Candidates>) {
    let Evidence {
        base,
        state,
        head,
        plan,
        applied,
        ..
    } = evidence;
    // Without the base's instances, every one of the head's would look new.
    let comparable = plan.filter(|_| base.is_none() || state.planned.is_some());
    let mut changes = comparable
        .map(|it| state.changes_in(it))
        .unwrap_or_default();
    changes.retain(|it| !head.is_made_up(&it.address));
    let possible = comparable
        .map(|it| state.possible_changes_in(it))
        .unwrap_or_default();
    let planned = by_block(plan, &changes, &possible);

    let files = base.map_or_else(BTreeSet::new, |it| head.files_changed_since(it));
    let old_moves = base.map(|it| blocks::moves(&it.graph)).unwrap_or_default();
    let mut terms = Terms::default();
    let mut judge = Judge {
        evidence,
        old: base.map(|it| it.inlined(&files, 0).add_all(&mut terms)),
        new: head.inlined(&files, 1),
        terms,
        planned: &planned,
        unbuilt: state.unbuilt.iter().map(|it| without_indexes(it)).collect(),
        new_moves: (blocks::moves(&head.graph).difference(&old_moves))
            .map(|it| without_indexes(it))
            .collect(),
        guesses: Guesses::new(tried, real_values(evidence)),
        rests_on: BTreeMap::new(),
        behaviours: BTreeMap::new(),
        edits: BTreeMap::new(),
        doubts: Vec::new(),
    };
    for symbol in head.graph.in_dependency_order() {
        judge.new.add(&mut judge.terms, &symbol);
        if head.graph.is_resource(&symbol) {
            judge.resource(&symbol);
        } else {
            judge.other_block(&symbol);
        }
    }
    judge.removed_blocks();
    judge.provider_behaviours();
    let real = state.real.iter();
    for (block, object) in real.flat_map(|it| it.keyed_by_the_unbuilt(&changes, &head.graph)) {
        judge.doubt_guesses(&block, [object]);
    }
    let candidates = judge.candidates();

    let unknown = plan.iter().flat_map(|it| it.unknown_actions.clone());
    (judge.doubts)
        .extend(unknown.map(|(address, actions)| Doubt::UnknownAction { address, actions }));

    let kept = changes
        .iter()
        .chain(&possible)
        .filter(|it| it.keeps_the_old);
    let kept: BTreeSet<_> = kept.map(|it| it.address.clone()).collect();
    let mut describer = Describer::new(base, head, state.is_built, &changes);
    let pending = (state.real.as_ref())
        .map(|it| it.waiting_for_the_base(&changes, &head.graph))
        .unwrap_or_default();
    let described = changes.iter().map(|it| {
        let rests_on = judge.rests_on.remove(it.address.as_str());
        let mut described = describer.describe(it, rests_on.unwrap_or_default());
        let waits_for = pending.get(it.address.as_str()).map(|it| (*it).to_owned());
        described.unverified |= waits_for.is_some();
        described.depends_on.extend(waits_for);
        described
    });
    let (mut possible_changes, mut changes): (Vec<_>, Vec<_>) =
        described.partition(|it| it.unverified && it.action != Action::Import);
    possible_changes.extend(possible.iter().map(|it| describer.describe_possible(it)));
    possible_changes.extend(comparable.iter().flat_map(|_| describer.possible_imports()));
    for change in changes.iter_mut().chain(&mut possible_changes) {
        let arguments = change.forced_by.iter().chain(&change.attributes);
        change.edits = judge.edits_behind(&change.address, arguments.map(String::as_str));
    }
    for list in [&mut changes, &mut possible_changes] {
        let forgets =
            |it: &mut ResourceChange| it.action == Action::Replace && kept.contains(&it.address);
        let replacements = list.extract_if(.., forgets).collect_vec();
        list.extend(replacements.into_iter().flat_map(in_two));
    }
    let outputs = plan.filter(|_| state.is_built);
    let outputs = outputs
        .into_iter()
        .flat_map(|it| state.noise.subtract_outputs(it));
    let changed_outputs = outputs.map(|(name, values)| OutputChange {
        edits: judge.edits_behind(&format!("output.{name}"), ["value"]),
        diff: describer.output_diff(&name, &values),
        name,
    });
    let changed_outputs = changed_outputs.collect();
    let exported = comparable
        .filter(|_| evidence.exports)
        .and_then(|it| it.plan_json.as_deref());
    let exported = exported
        .and_then(|it| serde_json::from_str(it).ok())
        .map(|plan| {
            let changed: BTreeSet<_> = changes
                .iter()
                .chain(&possible_changes)
                .map(|it| it.address.as_str())
                .collect();
            let terms = RefCell::new(&mut judge.terms);
            let is_given = |side: usize, symbol: &Symbol, name: &str| {
                let body =
                    [judge.old.as_ref(), Some(&judge.new)][side].and_then(|it| it.body(symbol));
                let mut terms = terms.borrow_mut();
                let argument = body.map(|it| terms.attribute(it, name));
                argument.is_some_and(|it| terms.is_given(it))
            };
            describer.export(&plan, &|it| changed.contains(it), &is_given, &state.created)
        });
    let judgement = Judgement {
        plan: exported,
        changed_outputs,
        outputs: applied.map(|it| judge.outputs(it)).unwrap_or_default(),
        changes,
        possible_changes,
        doubts: judge.doubts.into_iter().dedup().collect(),
        unverified: describer.unverified,
    };
    (judgement, candidates)
}

/// By the name of its unknown, whether each value that is the real one holds a stand-in.
fn real_values(
    Evidence {
        base,
        state,
        head,
        plan,
        ..
    }: Evidence,
) -> BTreeMap<String, bool> {
    let simulated = plan.and_then(|it| it.simulated.as_ref());
    let recorded = state.real.as_ref().zip(base).zip(simulated);
    let mut values = recorded
        .map(|((real, base), it)| real.values(base, it))
        .unwrap_or_default();
    let inputs = masked_inputs(head).into_iter();
    let of_base = base.map(masked_inputs).unwrap_or_default();
    values.extend(
        inputs
            .filter(|it| of_base.contains(it))
            .map(|it| (it, true)),
    );
    values
}

fn by_block<'a>(
    plan: Option<&'a StepResult>,
    changes: &'a [Change],
    possible: &'a [Change],
) -> BTreeMap<String, Planned<'a>> {
    let mut blocks: BTreeMap<String, Planned> = BTreeMap::new();
    for address in plan.iter().flat_map(|it| &it.resources) {
        blocks
            .entry(without_indexes(address))
            .or_default()
            .instances
            .push(address);
    }
    for change in changes {
        blocks
            .entry(without_indexes(&change.address))
            .or_default()
            .changes
            .push(change);
    }
    for change in possible {
        blocks
            .entry(without_indexes(&change.address))
            .or_default()
            .possible
            .push(change);
    }
    blocks
}

impl<'a> Judge<'a> {
    fn plan_of(&self, address: &str) -> &'a Planned<'a> {
        static NOTHING: Planned = Planned {
            instances: Vec::new(),
            changes: Vec::new(),
            possible: Vec::new(),
        };
        self.planned.get(address).unwrap_or(&NOTHING)
    }

    /// Whether the base's instances of a block are those of the real state.
    fn is_real(&self, address: &str) -> bool {
        (self.evidence.state.real.as_ref()).is_some_and(|it| it.blocks.contains(address))
    }

    /// Nothing, if there are no guesses.
    fn doubt_guesses(&mut self, address: &str, guesses: impl IntoIterator<Item = String>) {
        let guesses = guesses.into_iter().unique().collect_vec();
        if !guesses.is_empty() {
            let address = address.to_owned();
            self.doubts.push(Doubt::Guess { address, guesses });
        }
    }
}
