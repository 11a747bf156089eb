//! How two releases differ on one scenario, where a report says only that one of them works.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::failure::signature::{MADE_UP, describe_failure};
use crate::model::{Judgement, Observation, Outcome};
use crate::verdict::reproduction::experiment::Experiment;

pub(crate) struct Behaviour {
    /// In sentences. Reads are left out: nearly every release changes those.
    acts: BTreeSet<String>,
    /// The last state's values, by path.
    stored: BTreeMap<String, String>,
}

impl Behaviour {
    /// A run that fails early has no state, and that of the oldest engines is not read.
    pub(crate) fn compared(&self) -> &'static str {
        if self.stored.is_empty() {
            "errors, plans, outputs or writes"
        } else {
            "errors, plans, outputs, writes or state"
        }
    }

    fn sentences(&self) -> BTreeSet<String> {
        let stored = self.stored.iter().map(|(path, value)| stores(path, value));
        self.acts.iter().cloned().chain(stored).collect()
    }
}

fn stores(path: &str, value: &str) -> String {
    format!("stores {path} = {value}")
}

pub(crate) fn behaviour(experiment: &Experiment, observation: &Observation) -> Option<Behaviour> {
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
    let mut stored = observation.steps.last()?.stored.clone();
    stored.retain(|path, _| !path.contains(MADE_UP));
    Some(Behaviour {
        acts: found,
        stored,
    })
}

pub(crate) struct Difference {
    only_bad: BTreeSet<String>,
    only_good: BTreeSet<String>,
}

impl Difference {
    /// From two runs of each, so that what varies anyway drops out.
    /// The state comes last, since it often differs in ways that nobody sees.
    pub(crate) fn between(good: &[Behaviour; 2], bad: &[Behaviour; 2]) -> Option<Self> {
        [Self::in_acts(good, bad), Self::in_state(good, bad)]
            .into_iter()
            .find(|it| !it.only_bad.is_empty() || !it.only_good.is_empty())
    }

    fn in_acts(good: &[Behaviour; 2], bad: &[Behaviour; 2]) -> Self {
        let only = |[a, b]: &[Behaviour; 2], [c, d]: &[Behaviour; 2]| {
            &(&a.acts & &b.acts) - &(&c.acts | &d.acts)
        };
        Self {
            only_bad: only(bad, good),
            only_good: only(good, bad),
        }
    }

    /// An attribute that only one release has is no difference.
    fn in_state(good: &[Behaviour; 2], bad: &[Behaviour; 2]) -> Self {
        let steady = |[once, again]: &[Behaviour; 2], path: &String| {
            once.stored
                .get(path)
                .filter(|it| again.stored.get(path) == Some(it))
                .cloned()
        };
        let changed = good[0].stored.keys().filter_map(|path| {
            let (before, after) = (steady(good, path)?, steady(bad, path)?);
            (before != after).then(|| (stores(path, &before), stores(path, &after)))
        });
        let (only_good, only_bad) = changed.unzip();
        Self {
            only_bad,
            only_good,
        }
    }

    pub(crate) fn judge(&self, seen: Option<&Behaviour>) -> Judgement {
        let seen = seen.map(Behaviour::sentences);
        let is_like = |has, lacks| {
            seen.as_ref()
                .is_some_and(|it| it.is_superset(has) && it.is_disjoint(lacks))
        };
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

#[cfg(test)]
mod tests {
    use super::*;

    fn run(act: &str, stored: &[(&str, &str)]) -> Behaviour {
        Behaviour {
            acts: [act.to_owned()].into(),
            stored: stored
                .iter()
                .map(|(path, value)| (path.to_string(), value.to_string()))
                .collect(),
        }
    }

    #[test]
    fn a_state_that_was_not_read_is_not_said_to_be_compared() {
        assert!(!run("fails", &[]).compared().contains("state"));
        assert!(run("calls A", &[("id", "1")]).compared().contains("state"));
    }

    #[test]
    fn only_a_steady_value_that_both_releases_store_can_differ() {
        let good = ["1", "2"].map(|id| run("calls A", &[("id", id), ("ttl", "60")]));
        let bad =
            |act, ttl| ["3", "3"].map(|id| run(act, &[("id", id), ("ttl", ttl), ("new", "1")]));
        assert!(Difference::between(&good, &bad("calls A", "60")).is_none());

        let stored = Difference::between(&good, &bad("calls A", "0")).unwrap();
        assert_eq!(stored.describe(), "- stores ttl = 60\n+ stores ttl = 0");
        let outcomes =
            ["60", "0", "5"].map(|ttl| stored.judge(Some(&run("", &[("ttl", ttl)]))).outcome);
        assert_eq!(
            outcomes,
            [Outcome::Passes, Outcome::Fails, Outcome::Differs]
        );

        let acted = Difference::between(&good, &bad("calls B", "0")).unwrap();
        assert_eq!(acted.describe(), "- calls A\n+ calls B");
    }
}
