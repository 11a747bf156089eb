//! An object that one root deletes and another creates.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::hcl::graph::without_indexes;
use crate::model::{Action, Change};
use crate::verdict::comparison::moves::differing_arguments;

/// A creation or a deletion, and the root that has it.
pub(crate) type Placed<'a> = (usize, &'a Change);

/// Each deletion with its creation, where neither has a rival.
pub(crate) fn transfers<'a>(changes: &[Placed<'a>]) -> Vec<[Placed<'a>; 2]> {
    let of = |action| {
        let all = changes
            .iter()
            .copied()
            .filter(move |(_, it)| it.action == action);
        all.into_group_map_by(|(_, it)| resource_type(&it.address))
    };
    let created = of(Action::Create);
    let mut pairs = Vec::new();
    for (kind, deleted) in of(Action::Delete) {
        let all = deleted
            .iter()
            .cartesian_product(created.get(&kind).into_iter().flatten());
        let alike = all.filter(|(old, new)| old.0 != new.0 && is_one_object(old.1, new.1));
        pairs.extend(alike.map(|(old, new)| [*old, *new]));
    }
    let ends = pairs
        .iter()
        .flatten()
        .map(|(root, it)| (*root, it.address.as_str()));
    let contested: BTreeSet<_> = ends.duplicates().collect();
    pairs.retain(|ends| {
        !ends
            .iter()
            .any(|(root, it)| contested.contains(&(*root, &*it.address)))
    });
    pairs.sort_by_key(|[(root, it), _]| (*root, &it.address));
    pairs
}

pub(crate) fn resource_type(address: &str) -> String {
    without_indexes(address)
        .rsplit('.')
        .nth(1)
        .unwrap_or_default()
        .to_owned()
}

/// An argument that is made up in each root may differ, so those with a name of their own decide.
fn is_one_object(old: &Change, new: &Change) -> bool {
    let Some((all, differing)) = differing_arguments(old, new) else {
        return false;
    };
    let label = |it: &Change| {
        without_indexes(&it.address)
            .rsplit('.')
            .next()
            .map(str::to_owned)
    };
    let is_a_reference = |it: &&str| {
        ["_id", "_ids", "_arn", "_arns"]
            .iter()
            .any(|end| it.ends_with(end))
    };
    match label(old) == label(new) {
        true => differing.iter().all(is_a_reference),
        false => differing.is_empty() && all > 0,
    }
}
