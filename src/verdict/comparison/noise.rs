//! What a plan shows straight after an apply: the environment's doing, and no part of a change.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::model::{Action, AttributeChange, Change, StepResult};

#[derive(Debug, Default)]
pub(crate) struct Noise {
    changes: BTreeMap<String, Change>,
    outputs: Vec<String>,
    possible: Vec<Change>,
}

impl Noise {
    pub(crate) fn of(plan: &StepResult) -> Self {
        Self {
            changes: plan
                .changes
                .iter()
                .map(|it| (it.address.clone(), it.clone()))
                .collect(),
            outputs: plan.changed_outputs.keys().cloned().collect(),
            possible: plan.possible_changes.clone(),
        }
    }

    pub(crate) fn is_silent(&self) -> bool {
        self.changes.is_empty()
    }

    pub(crate) fn subtract_outputs(&self, plan: &StepResult) -> BTreeMap<String, [Value; 2]> {
        let mut changed = plan.changed_outputs.clone();
        changed.retain(|name, _| !self.outputs.contains(name));
        changed
    }

    pub(crate) fn subtract_possible(&self, change: &Change) -> Option<Change> {
        let changes = self
            .possible
            .iter()
            .filter(|it| it.address == change.address)
            .map(|it| (it.address.clone(), it.clone()));
        Self {
            changes: changes.collect(),
            ..Self::default()
        }
        .subtract(change)
        .and_then(|it| self.subtract(&it))
    }

    /// Real changes land on noisy resources too, so this goes attribute by attribute.
    pub(crate) fn subtract(&self, change: &Change) -> Option<Change> {
        let noise = self
            .changes
            .get(change.moved_from.as_ref().unwrap_or(&change.address));
        // An instance's key may rest on a guess that was made after it was built.
        if change.action == Action::Delete && noise.is_some_and(|it| it.action == Action::Delete) {
            return None;
        }
        let (Some(noise), Action::Update | Action::Replace) = (noise, change.action) else {
            return Some(change.clone());
        };
        let mut real = change.clone();
        real.attributes
            .retain(|it| !noise.attributes.iter().any(|known| is_same(it, known)));
        real.forcing.retain(|path| {
            !noise.forcing.contains(path)
                || real.attributes.iter().any(|it| is_within(&it.path, path))
        });
        if noise.action == Action::Replace && real.forcing.is_empty() {
            real.action = Action::Update;
        }
        if real.action == Action::Update && real.attributes.is_empty() {
            real.moved_from.as_ref()?;
            real.action = Action::Move;
        }
        Some(real)
    }
}

fn is_same(one: &AttributeChange, other: &AttributeChange) -> bool {
    (&one.path, &one.after, one.known_after_apply)
        == (&other.path, &other.after, other.known_after_apply)
}

fn is_within(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn change(forcing: &[&str], attributes: &[(&str, i32)]) -> Change {
        let attribute = |(path, after): &(&str, i32)| AttributeChange {
            path: (*path).to_owned(),
            before: json!(null),
            after: json!(after),
            known_after_apply: false,
        };
        Change {
            objects: Default::default(),
            address: "a.b".into(),
            action: if forcing.is_empty() {
                Action::Update
            } else {
                Action::Replace
            },
            moved_from: None,
            keeps_the_old: false,
            actions: Vec::new(),
            attributes: attributes.iter().map(attribute).collect(),
            forcing: forcing.iter().map(|it| (*it).to_owned()).collect(),
        }
    }

    fn noise(change: Change) -> Noise {
        Noise::of(&StepResult {
            changes: vec![change],
            ..StepResult::default()
        })
    }

    #[test]
    fn a_deletion_that_the_base_plans_too_is_noise() {
        let deletion = Change::bare("a.b", Action::Delete);
        assert_eq!(noise(deletion.clone()).subtract(&deletion), None);
        assert!(
            noise(change(&[], &[("tag", 2)]))
                .subtract(&deletion)
                .is_some()
        );
    }

    #[test]
    fn a_real_change_on_a_noisy_resource_is_kept() {
        let phantom = change(&["zone"], &[("zone.0", 1)]);
        let noise = noise(phantom.clone());
        assert_eq!(noise.subtract(&phantom), None);
        for (planned, real) in [
            (
                change(&["zone"], &[("zone.0", 1), ("tag", 2)]),
                change(&[], &[("tag", 2)]),
            ),
            (
                change(&["zone"], &[("zone.0", 2)]),
                change(&["zone"], &[("zone.0", 2)]),
            ),
            (
                change(&["zone", "name"], &[("zone.0", 1), ("name", 2)]),
                change(&["name"], &[("name", 2)]),
            ),
        ] {
            assert_eq!(noise.subtract(&planned), Some(real));
        }
    }

    #[test]
    fn noise_follows_a_move() {
        let mut moved = change(&[], &[("tag", 1)]);
        let noise = noise(moved.clone());
        moved.moved_from = Some(std::mem::replace(&mut moved.address, "a.c".into()));
        assert_eq!(noise.subtract(&moved).unwrap().action, Action::Move);
    }
}
