//! What a run showed, and which of it the report tells of in its own words.

use itertools::Itertools;

use super::claim::shown_resources;
use super::experiment::Experiment;
use super::signatures::of_change;
use crate::failure::signature::{
    MADE_UP, Resource, Signature, Symptom, Wording, describe, describe_change, describe_panic,
    is_dead_plugin, without_indexes, wording_of,
};
use crate::model::{
    Action, Change, Diagnostic, Observation, ReportedChange, Step, StepResult, errors,
};
use crate::text::pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Crash,
    Error,
    /// A plan has it, though nothing was edited.
    Change,
    Request,
}

/// Each with the name of its step. Errors come first.
pub(crate) fn observed(
    experiment: &Experiment,
    observation: &Observation,
) -> Vec<(Kind, String, String)> {
    let names = experiment.step_names();
    let mut all = Vec::new();
    for (name, step) in names.iter().zip(&observation.steps) {
        let crash = step
            .panic
            .iter()
            .map(|it| (Kind::Crash, describe_panic(it)));
        let failures = errors(step).filter(|it| step.panic.is_none() || !is_dead_plugin(it));
        let writes = step.record.calls.iter().filter(|it| it.is_write);
        let found = crash
            .chain(failures.map(|it| (Kind::Error, describe(it))))
            .chain(writes.map(|it| (Kind::Request, format!("{} got {}", it.name, it.status))));
        all.extend(found.map(|(kind, text)| (kind, name.clone(), text)));
    }
    let changes = unprompted(experiment, observation);
    all.extend(changes.map(|it| (Kind::Change, "plan".to_owned(), describe_change(it))));
    all.into_iter()
        .unique()
        .sorted_by_key(|(kind, ..)| *kind as u8)
        .collect()
}

/// The changes of plans that follow an apply or an upgrade, with no edit between.
fn unprompted<'a>(
    experiment: &Experiment,
    observation: &'a Observation,
) -> impl Iterator<Item = &'a Change> {
    let steps = experiment
        .scenario()
        .steps
        .into_iter()
        .zip(&observation.steps);
    let plans = steps
        .tuple_windows()
        .filter_map(|(before, (step, result))| {
            (step == Step::Plan && matches!(before.0, Step::Apply | Step::Upgrade(_)))
                .then_some(result)
        });
    let changes = plans.flat_map(|it: &StepResult| &it.changes);
    changes.filter(|it| {
        matches!(it.action, Action::Update | Action::Replace) && !it.address.contains(MADE_UP)
    })
}

/// For a report with no error or plan of a known form. `words` is all of it but its code.
pub(crate) fn told_in(
    words: &str,
    experiment: &Experiment,
    observation: &Observation,
) -> Vec<Signature> {
    let paragraphs = words
        .split("\n\n")
        .flat_map(|it| it.lines().chain([it]))
        .map(Wording::of)
        .collect_vec();
    let failures = observation
        .steps
        .iter()
        .flat_map(errors)
        .filter_map(|error| {
            let wording = wording_of(error);
            let phrases = paragraphs
                .iter()
                .filter_map(|it| wording.telling_phrase_in(it));
            let reported = Diagnostic {
                summary: phrases.max_by_key(String::len)?,
                ..Diagnostic::default()
            };
            Some(Signature {
                resources: Resource::of(error).into_iter().collect(),
                ..Signature::anywhere(Symptom::Error(reported))
            })
        });
    let is_alone = shown_resources(&experiment.revisions).len() == 1;
    let changes = unprompted(experiment, observation);
    let changes = changes.filter_map(|it| change_told_in(words, it, is_alone));
    failures.chain(changes.map(|it| of_change(&it))).collect()
}

/// The words must name its action, and an argument that it is about. A replacement may go by its type
/// instead, or be of the only resource that there is.
fn change_told_in(words: &str, change: &Change, is_alone: bool) -> Option<ReportedChange> {
    let names: Vec<_> = pattern!(r"`(\w+)`|\b([a-z0-9]+_\w+)")
        .captures_iter(words)
        .map(|it| it.extract::<1>().1[0])
        .collect();
    let is_named = |path: &String| path.split('.').any(|it| names.contains(&it));
    let changed = change.attributes.iter().filter(|it| !it.known_after_apply);
    let [attributes, forcing] = [
        changed.map(|it| &it.path).collect_vec(),
        change.forcing.iter().collect(),
    ]
    .map(|paths| {
        paths
            .into_iter()
            .map(|it| without_indexes(it))
            .filter(is_named)
            .collect_vec()
    });
    let is_told = match change.action {
        Action::Replace => {
            pattern!(r"(?i)replac|re-?creat|forces? new").is_match(words)
                && (is_alone || !forcing.is_empty()
                    || Resource::at(&change.address).is_some_and(|it| is_named(&it.type_name)))
        }
        _ => {
            pattern!(r"(?i)\b(?:(?:perma)?diffs?|drifts?|in[- ]place|plans? (?:shows?|wants?)|(?:every|each) (?:plan|apply|run))\b")
                .is_match(words)
                && !attributes.is_empty()
        }
    };
    is_told.then(|| ReportedChange {
        address: change.address.clone(),
        action: change.action,
        attributes,
        forcing,
    })
}
