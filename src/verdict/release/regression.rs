//! From a comparison of a batch to what the new release does to each of its examples.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::batch::{Batch, unwrapped};
use super::example::subject;
use crate::failure::signature::{Resource, without_indexes};
use crate::hcl::graph::{self, Graph, Symbol, symbol_name};
use crate::model::{Action, Diagnostic, StepKind};
use crate::verdict::comparison::{Comparison, Finding, ResourceChange, Side, Stage, Unverified};
use crate::verdict::schema::PROVIDER;

/// From worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
    Crash,
    Invalid,
    /// It plans from empty, and not on what the old release stored.
    State,
    Apply,
    Delete,
    Replace,
    Create,
    Update,
    Warning,
}

/// How a batch is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Way {
    OldFromEmpty,
    NewFromEmpty,
    /// The new release, on the old one's state.
    Upgrade,
}

#[derive(Clone, Debug)]
pub(crate) struct Regression {
    pub(crate) kind: Kind,
    /// As a schema change names it.
    pub(crate) subject: String,
    pub(crate) attributes: Vec<String>,
    pub(crate) summary: Option<String>,
    pub(crate) detail: Option<String>,
    /// Some real account, or some other guess, would not have it.
    pub(crate) is_possible: bool,
    /// Its address within its example.
    pub(crate) block: Option<String>,
}

/// How one example came out.
#[derive(Clone, Debug)]
pub(crate) enum Outcome {
    Judged(Judgement),
    FailsAlready(String),
    NotJudged(String),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Judgement {
    pub(crate) regressions: Vec<Regression>,
    /// The resource types that were planned on a state.
    pub(crate) types: BTreeSet<String>,
    /// The resources that got no state under the old release, each with the reason.
    pub(crate) unbuilt: Vec<String>,
    /// Those that did, and that the new release cannot plan here.
    pub(crate) skipped: Vec<String>,
}

impl Regression {
    /// A crash takes along whatever else the provider was doing, so its subject may be any of those.
    pub(crate) fn is(&self, other: &Self) -> bool {
        let is_placed_alike = match self.kind {
            Kind::Crash => self.detail == other.detail,
            _ => (&self.subject, &self.attributes) == (&other.subject, &other.attributes),
        };
        (self.kind, &self.summary) == (other.kind, &other.summary) && is_placed_alike
    }

    pub(crate) fn of_message(finding: &Finding, graph: &Graph, way: Way) -> Self {
        let kind = match finding.stage {
            _ if finding.panic.is_some() => Kind::Crash,
            Stage::SecondPlan => Kind::Update,
            _ if !finding.is_error() => Kind::Warning,
            Stage::Step(StepKind::Apply) => Kind::Apply,
            Stage::Step(StepKind::Plan) if way == Way::Upgrade => Kind::State,
            _ => Kind::Invalid,
        };
        let (summary, detail) = finding.text();
        let (symbol, argument) = place(&finding.diagnostic, graph).unzip();
        let argument = argument.filter(|it| !it.is_empty() && kind != Kind::Crash);
        Self {
            attributes: Vec::from_iter(argument),
            summary: Some(unwrapped(&summary)),
            detail: Some(unwrapped(&detail)).filter(|it| !it.is_empty()),
            ..Self::about(kind, symbol, graph)
        }
    }

    /// `None` for what only follows from another change.
    pub(crate) fn of_change(change: &ResourceChange, graph: &Graph) -> Option<Self> {
        let (kind, attributes) = match change.action {
            _ if !change.caused_by.is_empty() => return None,
            Action::Replace => (Kind::Replace, &change.forced_by[..]),
            Action::Update => (Kind::Update, &change.attributes[..]),
            Action::Delete => (Kind::Delete, &[][..]),
            Action::Create => (Kind::Create, &[][..]),
            Action::Move | Action::Import | Action::Forget => return None,
        };
        let attributes = attributes.iter().map(|it| without_indexes(it));
        Some(Self {
            attributes: attributes.sorted().dedup().collect(),
            is_possible: change.unverified,
            ..Self::about(kind, graph.find(&change.address), graph)
        })
    }

    fn about(kind: Kind, symbol: Option<Symbol>, graph: &Graph) -> Self {
        let subject = symbol.as_ref().map(|it| subject(graph, it));
        Self {
            kind,
            subject: subject.unwrap_or_else(|| PROVIDER.to_owned()),
            attributes: Vec::new(),
            summary: None,
            detail: None,
            is_possible: false,
            block: symbol.map(|it| unwrapped(&graph.address(&it))),
        }
    }
}

/// The block that a message is about, and the dotted path of the argument on its line.
fn place(message: &Diagnostic, graph: &Graph) -> Option<(Symbol, String)> {
    let at_its_line = || {
        let (path, line) = message.file.as_ref().zip(message.line)?;
        let (module, file) = (graph.modules.iter().enumerate())
            .find_map(|(index, it)| Some((index, it.files.iter().find(|it| it.path == *path)?)))?;
        let chain = file.nodes_at(line);
        let symbol = Symbol::new(module, symbol_name(file, chain.first()?)?);
        let inward = chain.iter().skip(1);
        let names = inward.map(|it| it.setting()).filter(|it| *it != "content");
        let path = names.collect_vec().join(".");
        Some((symbol, path))
    };
    at_its_line().or_else(|| Some((graph.find(message.address.as_ref()?)?, String::new())))
}

/// The examples that this run settles, by position: none if it cannot tell which is at fault.
/// `None` if it is a plan from empty that lets all of them through.
pub(crate) fn outcomes(
    batch: &Batch,
    side: &Side,
    comparison: &Comparison,
    way: Way,
) -> Option<BTreeMap<usize, Outcome>> {
    let graph = Graph::new(&side.configuration);
    let errors = comparison.findings.iter().filter(|it| it.is_error());
    let errors = errors.collect_vec();
    if !batch.is_alone() && errors.iter().any(|it| it.panic.is_some()) {
        return Some(BTreeMap::new());
    }
    let owned = |it: &&'_ Finding| batch.owner_of(&it.diagnostic);
    let alone = |outcome| BTreeMap::from_iter(batch.is_alone().then_some((0, outcome)));
    let is_old = |it: &&&Finding| !it.new || way == Way::OldFromEmpty;
    if !comparison.baseline_works || errors.iter().any(|it| is_old(&it)) {
        let old = errors
            .iter()
            .filter(is_old)
            .filter_map(|it| Some((owned(it)?, Outcome::FailsAlready(unwrapped(&it.text().0)))));
        let why = unwrapped(&comparison.obstacle().unwrap_or_default());
        return Some(
            alone(Outcome::FailsAlready(why))
                .into_iter()
                .chain(old)
                .collect(),
        );
    }
    if !errors.is_empty() {
        let new = (errors.iter())
            .filter_map(|it| Some((owned(it)?, Regression::of_message(it, &graph, way))));
        let new = new.into_group_map().into_iter();
        return Some(
            new.map(|(owner, regressions)| {
                (
                    owner,
                    Outcome::Judged(Judgement {
                        regressions,
                        ..Judgement::default()
                    }),
                )
            })
            .collect(),
        );
    }
    if way != Way::Upgrade {
        return None;
    }
    if !comparison.has_state {
        let why = comparison.obstacle();
        let why = why.unwrap_or_else(|| "It could not be given a state here.".to_owned());
        return Some(alone(match comparison.is_base_built {
            true => Outcome::NotJudged(unwrapped(&why)),
            false => Outcome::FailsAlready(unwrapped(&why)),
        }));
    }
    let judged = (0..batch.size).map(|position| {
        let is_its_own = |address: &str| batch.owner(address) == Some(position);
        let warnings = (comparison.findings.iter())
            .filter(|it| it.new && owned(it) == Some(position))
            .map(|it| Regression::of_message(it, &graph, way));
        let unplanned = unplanned(comparison, &graph).filter(|it| is_its_own(&it.address));
        let unplanned = unplanned.collect_vec();
        let is_unbuilt = |address: &str| {
            comparison
                .unbuilt
                .contains(&graph::without_indexes(address))
        };
        let planned = comparison.instances.iter().filter(|it| {
            is_its_own(it) && !is_unbuilt(it) && unplanned.iter().all(|other| other.address != **it)
        });
        let types = planned.filter_map(|it| Some(Resource::at(it)?.type_name));
        let reasons = |of_the_old: bool| {
            let chosen = unplanned
                .iter()
                .filter(|it| is_unbuilt(&it.address) == of_the_old);
            chosen
                .map(|it| unwrapped(&format!("`{}`: {}", it.address, it.reason)))
                .collect()
        };
        let judgement = Judgement {
            regressions: changes(comparison, &graph, is_its_own)
                .chain(warnings)
                .collect(),
            types: types.collect(),
            unbuilt: reasons(true),
            skipped: reasons(false),
        };
        (position, Outcome::Judged(judgement))
    });
    Some(judged.collect())
}

pub(crate) fn changes<'a>(
    comparison: &'a Comparison,
    graph: &'a Graph,
    is_wanted: impl Fn(&str) -> bool + 'a,
) -> impl Iterator<Item = Regression> + 'a {
    let certain = comparison.changes.iter().map(|it| (it, false));
    let possible = comparison.possible_changes.iter().map(|it| (it, true));
    let wanted = certain
        .chain(possible)
        .filter(move |(it, _)| is_wanted(&it.address));
    wanted.filter_map(|(change, is_possible)| {
        let mut regression = Regression::of_change(change, graph)?;
        regression.is_possible |= is_possible;
        Some(regression)
    })
}

/// The resources that were not built, or that the provider could not plan here.
fn unplanned<'a>(
    comparison: &'a Comparison,
    graph: &'a Graph,
) -> impl Iterator<Item = &'a Unverified> {
    comparison.unverified.iter().filter(|it| {
        let block = graph.find(&it.address).and_then(|it| graph.object(&it));
        block.is_some_and(|it| it.name == "resource")
            && (comparison.possible_changes.iter()).all(|other| other.address != it.address)
    })
}

/// One of each, and a certain one if there is any.
pub(crate) fn distinct(
    all: impl IntoIterator<Item = Regression>,
) -> impl Iterator<Item = Regression> {
    let mut kept: Vec<Regression> = Vec::new();
    for regression in all.into_iter().sorted_by_key(|it| it.is_possible) {
        if !kept.iter().any(|it| it.is(&regression)) {
            kept.push(regression);
        }
    }
    kept.into_iter()
}
