//! How two releases differ on one scenario, where a report says only that one of them works.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::failure::signature::{MADE_UP, describe_failure};
use crate::model::{Judgement, Observation, Outcome};
use crate::verdict::reproduction::experiment::Experiment;

/// What a run did, in sentences. Reads are left out: nearly every release changes those.
pub(crate) fn behaviour(
    experiment: &Experiment,
    observation: &Observation,
) -> Option<BTreeSet<String>> {
    if observation.untestable.is_some()
        || observation
            .steps
            .iter()
            .any(|it| !it.record.gaps.is_empty())
    {
        return None;
    }
    let mut found = BTreeSet::new();
    for (index, (name, step)) in experiment
        .step_names()
        .iter()
        .zip(&observation.steps)
        .enumerate()
    {
        let writes = step
            .record
            .calls
            .iter()
            .filter(|it| it.is_write)
            .map(|it| format!("calls {}", it.name));
        let changes = step
            .changes
            .iter()
            .filter(|it| !it.address.contains(MADE_UP))
            .map(|it| {
                let attributes = it
                    .attributes
                    .iter()
                    .filter(|it| !it.known_after_apply)
                    .map(|it| format!(" {}", it.path))
                    .join(",");
                format!("would {} {}{attributes}", it.action.verb(), it.address)
            });
        let outputs = step
            .outputs
            .iter()
            .filter(|(_, it)| !it.sensitive)
            .map(|(name, it)| format!("gives {name} = {}", it.value));
        let failure = step.failed.then(|| {
            format!(
                "fails with {}",
                describe_failure(step).lines().next().unwrap_or_default()
            )
        });
        found.extend(
            writes
                .chain(changes)
                .chain(outputs)
                .chain(failure)
                .map(|it| format!("step {} ({name}) {it}", index + 1)),
        );
    }
    Some(found)
}

pub(crate) struct Difference {
    only_bad: BTreeSet<String>,
    only_good: BTreeSet<String>,
}

impl Difference {
    /// From two runs of each, so that what varies anyway drops out.
    pub(crate) fn between(
        [good, good_again]: [BTreeSet<String>; 2],
        [bad, bad_again]: [BTreeSet<String>; 2],
    ) -> Option<Self> {
        let found = Self {
            only_bad: &(&bad & &bad_again) - &(&good | &good_again),
            only_good: &(&good & &good_again) - &(&bad | &bad_again),
        };
        (!found.only_bad.is_empty() || !found.only_good.is_empty()).then_some(found)
    }

    pub(crate) fn judge(&self, seen: Option<&BTreeSet<String>>) -> Judgement {
        let is_like =
            |has, lacks| seen.is_some_and(|it| it.is_superset(has) && it.is_disjoint(lacks));
        let outcome = match seen {
            None => Outcome::Skipped,
            _ if is_like(&self.only_bad, &self.only_good) => Outcome::Fails,
            _ if is_like(&self.only_good, &self.only_bad) => Outcome::Passes,
            _ => Outcome::Differs,
        };
        Judgement {
            outcome,
            note: None,
        }
    }

    /// As a diff from the good release to the reported one.
    pub(crate) fn describe(&self) -> String {
        self.only_good
            .iter()
            .map(|it| format!("- {it}"))
            .chain(self.only_bad.iter().map(|it| format!("+ {it}")))
            .join("\n")
    }
}
