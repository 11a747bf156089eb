//! The verdict on one root of a change.

use super::comparison::doubt::Doubt;
use super::comparison::values::most_telling;
use super::comparison::{Comparison, ComparisonInput, Finding, Side};
use crate::model::{Action, Configuration, PipelineValues, Subject};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verdict {
    Passed,
    Inconclusive,
    Failed,
}

/// Before the settings have had their say on deletions.
pub(crate) fn decide(comparison: &Comparison) -> Verdict {
    if comparison.findings.iter().any(Finding::is_new_error) {
        Verdict::Failed
    } else if comparison.all_doubts().is_empty() {
        Verdict::Passed
    } else {
        Verdict::Inconclusive
    }
}

/// A value that only one commit's pipeline shows may reach the other in a way that is not read here.
pub(crate) fn doubt_one_sided_values(base: &mut Configuration, head: &mut Configuration) {
    let unknown = PipelineValues {
        computed: [String::new()].into(),
        may_be_unset: true,
        ..PipelineValues::default()
    };
    let doubt = |side: &mut Configuration, other: &Configuration| {
        let lacking = other
            .variables
            .keys()
            .filter(|it| !side.variables.contains_key(*it));
        for name in lacking.filter(|_| other.terragrunt.is_none()) {
            side.undecided
                .entry(name.clone())
                .or_insert(unknown.clone());
        }
    };
    doubt(base, head);
    doubt(head, base);
}

/// From a plan of the root from empty: all that it would build is what goes with it.
pub(crate) fn as_removal(mut planned: Comparison) -> Comparison {
    if let Some(error) = planned.findings.iter().find(|it| it.is_new_error()) {
        let why = format!("The base has an error of its own: {}", error.text().0);
        planned.doubts.insert(0, Doubt::BaseError(why));
    }
    planned.findings.clear();
    for change in &mut planned.changes {
        (change.action, change.unverified) = (Action::Delete, false);
        (change.file, change.line) = (None, None);
        let created = change.diff.drain(..);
        change.lost =
            most_telling(created.filter_map(|it| Some(it.strip_prefix("+ ")?.to_owned())));
    }
    for object in &mut planned.whole_objects {
        object.action = Action::Delete;
        object.objects.reverse();
    }
    planned
        .notes
        .push("The root is removed. Its resources stay until someone destroys them.".to_owned());
    planned
}

/// A bump to a release that the source lacks was not tested, whatever ran in its place.
pub(crate) fn untested_bump(pair: &ComparisonInput) -> Option<Doubt> {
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
    Some(Doubt::Release(subject.clone()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Diagnostic;
    use crate::verdict::comparison::{ResourceChange, Stage};

    fn verdict(edit: impl Fn(&mut Comparison)) -> Verdict {
        let mut comparison = Comparison {
            unaccounted: Some(Vec::new()),
            ..Comparison::default()
        };
        edit(&mut comparison);
        decide(&comparison)
    }

    #[test]
    fn no_evidence_is_no_pass() {
        assert_eq!(decide(&Comparison::default()), Verdict::Inconclusive);
        assert_eq!(Comparison::default().all_doubts(), [Doubt::NoEvidence]);
        assert_eq!(verdict(|_| {}), Verdict::Passed);
    }

    #[test]
    fn a_doubt_keeps_a_change_from_passing_but_not_from_failing() {
        let doubt = || Doubt::Stopped("why".into());
        let error = |new| Finding {
            new,
            ..Finding::new(Stage::Init, Diagnostic::default())
        };
        assert_eq!(verdict(|it| it.doubts.push(doubt())), Verdict::Inconclusive);
        assert_eq!(
            verdict(|it| it.unaccounted = Some(vec![doubt()])),
            Verdict::Inconclusive
        );
        for (new, expected) in [(true, Verdict::Failed), (false, Verdict::Inconclusive)] {
            let both =
                |it: &mut Comparison| (it.doubts, it.findings) = (vec![doubt()], vec![error(new)]);
            assert_eq!(verdict(both), expected);
        }
    }

    #[test]
    fn a_possible_deletion_never_passes() {
        let deletion = |unverified| ResourceChange {
            caused_by: Vec::new(),
            edits: Vec::new(),
            lost: Vec::new(),
            diff: Vec::new(),
            address: "a.b".into(),
            action: Action::Delete,
            moved_from: None,
            actions: Vec::new(),
            attributes: vec![],
            forced_by: vec![],
            unverified,
            depends_on: vec![],
            when: None,
            file: None,
            line: None,
        };
        let certain = |it: &mut Comparison| it.changes.push(deletion(false));
        assert_eq!(verdict(certain), Verdict::Passed);
        let possible = |it: &mut Comparison| it.possible_changes.push(deletion(true));
        assert_eq!(verdict(possible), Verdict::Inconclusive);
    }
}
