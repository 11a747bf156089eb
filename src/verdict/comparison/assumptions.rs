//! Runs under each of the values that matter, and what they add up to.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::breaks::Break;
use super::doubt::Doubt;
use super::judge::Candidates;
use super::{Comparison, ComparisonInput, Finding, ResourceChange};
use crate::failure::signature::MADE_UP;
use crate::hcl::graph::Graph;
use crate::hcl::modules::quoted;
use crate::rewrite::placeholders::unset_variables;

/// What one run takes a guessed variable, or the workspace, to be.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Assumption {
    of: Candidates,
    /// Which of those. `None` for any other value, which the guess stands for.
    index: Option<usize>,
}

impl Assumption {
    fn clause(&self) -> String {
        let name = self.of.name.trim_start_matches("var.");
        let value = |it: &Option<String>| {
            it.as_ref()
                .map_or("not set".to_owned(), |it| format!("`{it}`"))
        };
        match self.index {
            Some(index) if self.of.values[index].as_deref() == Some(MADE_UP) => {
                format!("`{name}` is anything else")
            }
            Some(index) => format!("`{name}` is {}", value(&self.of.values[index])),
            None => format!(
                "`{name}` is not {}",
                self.of.values.iter().map(value).join(" or ")
            ),
        }
    }
}

impl ComparisonInput {
    /// A commit that gives the variable a value itself keeps it.
    pub(crate) fn assuming(&self, assumptions: &[Assumption]) -> Self {
        let mut input = self.clone();
        for side in input.base.iter_mut().chain([&mut input.head]) {
            let configuration = &mut side.configuration;
            let unset = unset_variables(configuration, &Graph::new(configuration));
            for Assumption { of, index } in assumptions {
                let Some(value) = index.map(|it| of.values[it].clone()) else {
                    continue;
                };
                let Some(name) = of.name.strip_prefix("var.") else {
                    configuration.workspace = configuration.workspace.take().or(value);
                    continue;
                };
                if configuration.undecided.remove(name).is_some()
                    | configuration.guessed.remove(name).is_some()
                    | unset.contains(name)
                {
                    let value = value.map(|it| if of.takes_text { it } else { quoted(&it) });
                    configuration
                        .variables
                        .extend(value.map(|it| (name.to_owned(), it)));
                }
            }
        }
        input
    }
}

/// One run, which stands for all the real values that fit its assumptions.
pub(crate) struct Case {
    assumptions: Vec<Assumption>,
    comparison: Comparison,
}

/// The further runs that one made under `assumed` calls for, and the case that is left to itself.
/// There is none if the base does not work so, since the real one does.
pub(crate) fn branches(
    mut assumed: Vec<Assumption>,
    mut comparison: Comparison,
) -> (Vec<Vec<Assumption>>, Option<Case>) {
    let mut further = Vec::new();
    if let Some(untried) = comparison.untried.take() {
        for of in untried.candidates {
            if assumed.iter().any(|it| it.of.name == of.name) {
                continue;
            }
            let with = |index| {
                [
                    &assumed[..],
                    &[Assumption {
                        of: of.clone(),
                        index,
                    }],
                ]
                .concat()
            };
            further.extend((0..of.values.len()).map(Some).map(with));
            if of.is_closed {
                return (further, None);
            }
            assumed = with(None);
        }
        comparison.adopt(untried.judgement);
    }
    let case = Case {
        assumptions: assumed,
        comparison,
    };
    (
        further,
        Some(case).filter(|it| it.comparison.baseline_works),
    )
}

/// A clause that holds in `some` of the cases and in no others. `None` if that is all of them.
fn clause(cases: &[Case], some: &[usize]) -> Option<String> {
    let joined =
        |all: &mut dyn Iterator<Item = &Assumption>| all.map(Assumption::clause).join(" and ");
    let has = |case: usize, it: &Assumption| cases[case].assumptions.contains(it);
    let shared = cases[*some.first()?].assumptions.iter();
    let shared = shared
        .filter(|it| some.iter().all(|case| has(*case, it)))
        .collect_vec();
    let fitting = (0..cases.len()).filter(|case| shared.iter().all(|it| has(*case, it)));
    if some.len() == cases.len() {
        None
    } else if fitting.count() == some.len() {
        Some(joined(&mut shared.into_iter()))
    } else {
        let mut each = some
            .iter()
            .map(|it| joined(&mut cases[*it].assumptions.iter()));
        Some(each.join(", or where "))
    }
}

/// What holds in every case is certain. `None` if there is no case.
pub(crate) fn merged(cases: &[Case]) -> Option<Comparison> {
    let all = || cases.iter().map(|it| &it.comparison);
    let mut whole = all().max_by_key(|it| it.coverage.planned)?.clone();
    (whole.changes, whole.possible_changes) = changes(cases);
    (whole.doubts, whole.findings) = Default::default();
    let mut unaccounted = Vec::new();
    for comparison in all() {
        // Where the head fails, its error says all that there is to say.
        if !comparison.findings.iter().any(Finding::is_new_error) {
            unaccounted.extend(comparison.unaccounted.clone()?);
        }
        whole.doubts.extend(comparison.doubts.iter().cloned());
    }
    for finding in all().flat_map(|it| &it.findings) {
        let error = Break::Error(Box::new(finding.clone()));
        let some = all()
            .positions(|it| error.is_among(&it.breaks()))
            .collect_vec();
        let is_told =
            |it: &Finding| it.diagnostic.line == finding.diagnostic.line && it.reads_as(finding);
        match clause(cases, &some).filter(|_| finding.is_new_error()) {
            Some(when) => unaccounted.insert(
                0,
                Doubt::MayFail {
                    address: finding.diagnostic.address.clone(),
                    file: finding.diagnostic.file.clone(),
                    error: [finding.text().0, finding.text().1]
                        .iter()
                        .filter(|it| !it.is_empty())
                        .join(": "),
                    when,
                },
            ),
            None if whole.findings.iter().any(is_told) => {}
            None => whole.findings.push(finding.clone()),
        }
    }
    whole.changed_outputs = all()
        .flat_map(|it| &it.changed_outputs)
        .unique_by(|it| &it.name)
        .cloned()
        .collect();
    whole.has_state = all().all(|it| it.has_state);
    let tried = cases
        .iter()
        .map(|it| it.assumptions.iter().map(Assumption::clause).join(" and "));
    whole.notes.push(format!(
        "It was planned where {}.",
        tried.format("; where ")
    ));
    whole.unaccounted = Some(unaccounted);
    Some(whole)
}

/// The certain ones, and the possible ones.
fn changes(cases: &[Case]) -> (Vec<ResourceChange>, Vec<ResourceChange>) {
    let mut found: BTreeMap<_, (ResourceChange, Vec<usize>, bool)> = BTreeMap::new();
    for (index, case) in cases.iter().enumerate() {
        for (list, is_certain) in [
            (&case.comparison.changes, true),
            (&case.comparison.possible_changes, false),
        ] {
            for change in list {
                let (known, some, always) = found
                    .entry((&change.address, change.action))
                    .or_insert_with(|| (change.clone(), Vec::new(), true));
                some.push(index);
                *always &= is_certain;
                known.depends_on.extend(change.depends_on.iter().cloned());
                // The values are one case's own.
                known.lost.retain(|it| change.lost.contains(it));
                known.diff.retain(|it| change.diff.contains(it));
                if known.diff.len() != change.diff.len() {
                    known.diff.clear();
                }
            }
        }
    }
    let described = found.into_values().map(|(mut change, some, is_certain)| {
        change.when = clause(cases, &some);
        let assumed = some
            .iter()
            .flat_map(|it| &cases[*it].assumptions)
            .map(|it| &it.of.name);
        let deciding = change
            .depends_on
            .iter()
            .chain(assumed.filter(|_| change.when.is_some()));
        change.depends_on = deciding.unique().cloned().collect();
        let is_certain = is_certain && change.when.is_none();
        change.unverified |= !is_certain;
        (change, is_certain)
    });
    described.partition_map(|(change, is_certain)| match is_certain {
        true => itertools::Either::Left(change),
        false => itertools::Either::Right(change),
    })
}
