//! The verdict on one root of a change.

use super::comparison::{Comparison, ComparisonInput, Finding};
use crate::model::{Action, Subject};
use crate::verdict::comparison::Side;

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
    } else if let Some(why) = comparison.doubt.as_ref().or(comparison.uncompared.as_ref()) {
        (Verdict::Inconclusive, Some(why.clone()))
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
        change.diff.clear();
    }
    planned
        .notes
        .push("The root is removed. Its resources stay until someone destroys them.".to_owned());
    planned
}

/// A bump to a release that the source lacks was not tested, whatever ran in its place.
pub(crate) fn untested_bump(pair: &ComparisonInput) -> Option<String> {
    let asked = |side: &Side, subject: &Subject| {
        let required = &side.requirements;
        match subject {
            Subject::Provider(it) => required
                .locked
                .get(it)
                .cloned()
                .ok_or(required.providers.get(it).cloned()),
            Subject::Engine(_) => required
                .engine_version
                .clone()
                .ok_or(Some(required.engine.clone())),
        }
    };
    let base = pair.base.as_ref()?;
    let subject = pair
        .head
        .substitutes
        .keys()
        .find(|it| asked(base, it) != asked(&pair.head, it))?;
    Some(format!(
        "The change asks for a release of {subject} that could not be run."
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Diagnostic;
    use crate::verdict::comparison::{ResourceChange, Stage};

    #[test]
    fn only_a_comparison_with_nothing_against_it_and_nothing_unseen_passes() {
        let verdict = |edit: &dyn Fn(&mut Comparison), deletions_fail| {
            let mut comparison = Comparison::default();
            edit(&mut comparison);
            decide(&comparison, deletions_fail).0
        };
        let error = |new| Finding {
            new,
            ..Finding::new(Stage::Init, Diagnostic::default())
        };
        let deletion = |unverified| ResourceChange {
            caused_by: Vec::new(),
            diff: Vec::new(),
            address: "a.b".into(),
            action: Action::Delete,
            moved_from: None,
            attributes: vec![],
            forced_by: vec![],
            unverified,
            depends_on: vec![],
            file: None,
            line: None,
        };
        assert_eq!(verdict(&|_| {}, true), Verdict::Passed);
        assert_eq!(
            verdict(&|it| it.doubt = Some("why".into()), false),
            Verdict::Inconclusive
        );
        assert_eq!(
            verdict(&|it| it.uncompared = Some("why".into()), false),
            Verdict::Inconclusive
        );
        assert_eq!(
            verdict(
                &|it| {
                    it.doubt = Some("why".into());
                    it.findings.push(error(true))
                },
                false
            ),
            Verdict::Failed
        );
        assert_ne!(
            verdict(&|it| it.findings.push(error(false)), false),
            Verdict::Failed
        );
        assert_eq!(
            verdict(&|it| it.changes.push(deletion(false)), false),
            Verdict::Passed
        );
        assert_eq!(
            verdict(&|it| it.changes.push(deletion(false)), true),
            Verdict::Failed
        );
        assert_ne!(
            verdict(&|it| it.changes.push(deletion(true)), true),
            Verdict::Failed
        );
    }
}
