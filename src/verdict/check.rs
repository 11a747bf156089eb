//! The verdict on one root of a change.

use super::comparison::{Comparison, Finding, Pair};
use crate::model::Action;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verdict {
    Passed,
    Inconclusive,
    Failed,
}

/// With the reason for any but a pass.
pub(crate) fn decide(comparison: &Comparison, deletions_fail: bool) -> (Verdict, Option<String>) {
    let failed = |why: &str| (Verdict::Failed, Some(why.to_owned()));
    if comparison.findings.iter().any(Finding::is_new_error) {
        failed("The change has a new error.")
    } else if deletions_fail && comparison.changes.iter().any(|it| it.certainly_destroys()) {
        failed("It deletes or replaces resources, and `check.deletions` is `fail`.")
    } else if comparison.doubt.is_some() {
        (Verdict::Inconclusive, comparison.doubt.clone())
    } else {
        (Verdict::Passed, None)
    }
}

/// From a plan of the root from empty: all that it would build is what goes with it.
pub(crate) fn as_removal(mut planned: Comparison) -> Comparison {
    if let Some(error) = planned.findings.iter().find(|it| it.is_new_error()) {
        planned.doubt = Some(format!(
            "The base has an error of its own: {}",
            error.text().0
        ));
    }
    planned.findings.clear();
    for change in &mut planned.changes {
        (change.action, change.unverified) = (Action::Delete, false);
        (change.file, change.line) = (None, None);
    }
    planned
        .notes
        .push("The root is removed. Its resources stay until someone destroys them.".to_owned());
    planned
}

/// A bump to a release that the source lacks was not tested, whatever ran in its place.
pub(crate) fn untested_bump(pair: &Pair) -> Option<String> {
    let before = &pair.base.as_ref()?.requirements.locked;
    let head = &pair.head;
    let (provider, version) = head
        .requirements
        .locked
        .iter()
        .find(|(provider, version)| {
            before.get(provider).is_some_and(|old| old != *version)
                && head.requirements.providers.contains_key(provider)
                && head.toolchain.providers.get(provider) != Some(version)
        })?;
    Some(format!(
        "The change locks {provider} at {version}, and that release could not be run."
    ))
}
