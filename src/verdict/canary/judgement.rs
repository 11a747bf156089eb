//! From a comparison of two sets of releases to the canary's verdict.

use itertools::Itertools;

use crate::hcl::graph::{Graph, without_indexes};
use crate::model::{Action, Configuration, Depth, Diagnostic, Subject, Version};
use crate::verdict::comparison::breaks::Break;
use crate::verdict::comparison::{Comparison, ComparisonInput, ResourceChange};

const MOST_NAMED: usize = 5;

/// From best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Safety {
    Safe,
    Changes,
    #[default]
    Inconclusive,
    Breaks,
}

impl Safety {
    pub(crate) fn is_harmless(self) -> bool {
        self <= Self::Changes
    }
}

/// One release, tried over the current state.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tried {
    pub(crate) release: Option<Version>,
    pub(crate) verdict: Safety,
    pub(crate) comparison: Comparison,
    pub(crate) notes: Vec<String>,
}

/// `moved` are the subjects whose releases differ between the sides.
pub(crate) fn judge(pair: &ComparisonInput, moved: &[&Subject], comparison: Comparison) -> Tried {
    // A root that fails already may fail in new words, and that is no break.
    let is_broken = comparison.baseline_works && !comparison.breaks().is_empty();
    let alters = |it: &ResourceChange| {
        matches!(it.action, Action::Create | Action::Update) && !it.unverified
    };
    let has_changes =
        comparison.changes.iter().any(alters) || !comparison.changed_outputs.is_empty();
    let is_shallow = comparison.is_shallow();
    let unexercised = moved
        .iter()
        .find(|subject| is_unexercised(pair, subject, &comparison));
    let possible = comparison
        .possible_changes
        .iter()
        .find(|it| it.action == Action::Replace);
    let verdict = match comparison.obstacle() {
        _ if is_broken => Safety::Breaks,
        _ if !comparison.baseline_works || unexercised.is_some() => Safety::Inconclusive,
        Some(_) if is_shallow => Safety::Inconclusive,
        _ if !comparison.has_state || possible.is_some() => Safety::Inconclusive,
        _ if has_changes => Safety::Changes,
        _ => Safety::Safe,
    };
    let mut notes = comparison.notes.clone();
    notes.extend(comparison.snapshot.iter().map(|it| {
        format!(
            "It was planned on the snapshot of commit {:.7}, made on {}.",
            it.commit,
            it.made_at.strftime("%Y-%m-%d")
        )
    }));
    if verdict == Safety::Inconclusive {
        let nothing = unexercised
            .map(|subject| format!("Nothing that uses {subject} could be exercised here."));
        let possible = possible.map(|it| {
            format!(
                "`{}` may be replaced, depending on what the real account holds.",
                it.address
            )
        });
        notes.extend(comparison.obstacle().or(nothing).or(possible));
    }
    if pair.depth == Depth::Validate {
        notes.push(
            "The root's `depth` is `validate`, so no state was written and none was upgraded."
                .into(),
        );
    }
    notes.extend(coverage(&comparison).filter(|_| verdict != Safety::Breaks));
    Tried {
        release: moved.first().and_then(|it| pair.release(it)).cloned(),
        verdict,
        comparison,
        notes,
    }
}

/// Whether every type that the root takes from this provider has an instance that went unverified.
/// Other providers' resources would otherwise vouch for it.
fn is_unexercised(pair: &ComparisonInput, subject: &Subject, comparison: &Comparison) -> bool {
    let Subject::Provider(provider) = subject else {
        return false;
    };
    let addresses = comparison
        .unverified
        .iter()
        .map(|one| without_indexes(&one.address))
        .collect_vec();
    let is_unverified = |name: &String| {
        addresses
            .iter()
            .any(|address| address.rsplit('.').nth(1) == Some(name))
    };
    let types = pair.head.requirements.types_of(provider);
    types
        .iter()
        .map(is_unverified)
        .all_equal_value()
        .is_ok_and(|unverified| unverified)
}

fn coverage(comparison: &Comparison) -> Option<String> {
    let named = comparison.unverified.iter().take(MOST_NAMED);
    let named = named
        .map(|one| format!("`{}` ({})", one.address, one.reason))
        .join("; ");
    let more = match comparison.unverified.len().saturating_sub(MOST_NAMED) {
        0 => String::new(),
        more => format!("; and {more} more"),
    };
    let (planned, total) = (comparison.coverage.planned, comparison.coverage.total);
    (!named.is_empty()).then(|| {
        format!("{planned} of {total} resources were planned. Not verified: {named}{more}.")
    })
}

/// The top-level block of the worst finding: a resource, or the call of the module that holds it.
pub(crate) fn culprits(configuration: &Configuration, broken: &Comparison) -> Vec<String> {
    let graph = Graph::new(configuration);
    let symbol = broken.breaks().into_iter().find_map(|it| match it {
        Break::Destroys(_, address) => graph.find(&address),
        Break::Error(error) => {
            let Diagnostic {
                address,
                file,
                line,
                ..
            } = error.diagnostic;
            let by_place = || Some(graph.at(&file?, line?)?.0);
            address.and_then(|it| graph.find(&it)).or_else(by_place)
        }
    });
    let outermost = |address: String| {
        let parts = if address.starts_with("data.") { 3 } else { 2 };
        Vec::from_iter(address.split('.').take(parts)).join(".")
    };
    symbol
        .map(|symbol| outermost(graph.address(&symbol)))
        .into_iter()
        .collect()
}
