//! A deletion and a creation that are one object under a new address.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::hcl::graph::{Graph, without_indexes};
use crate::model::{AFTER_APPLY, Action, Change, Configuration};
use crate::text::pattern;
use crate::verdict::comparison::{Comparison, ResourceChange};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Move {
    pub(crate) from: String,
    pub(crate) to: String,
}

fn is_within(address: &str, outer: &str) -> bool {
    address
        .strip_prefix(outer)
        .is_some_and(|it| it.is_empty() || it.starts_with(['.', '[']))
}

impl Move {
    pub(crate) fn block(&self) -> String {
        format!(
            "moved {{\n  from = {}\n  to   = {}\n}}\n",
            self.from, self.to
        )
    }

    /// `after` is the comparison with this block in the head.
    pub(crate) fn is_proven_by(&self, after: &Comparison) -> bool {
        let touched = after
            .changes
            .iter()
            .chain(&after.possible_changes)
            .filter(|it| is_within(it.moved_from.as_ref().unwrap_or(&it.address), &self.from))
            .collect_vec();
        touched.iter().any(|it| it.moved_from.is_some())
            && touched
                .iter()
                .all(|it| !matches!(it.action, Action::Delete | Action::Replace))
    }
}

/// The instances whose arguments are more like each other's than like any others'.
pub(crate) fn renames(changes: &[Change]) -> Vec<Move> {
    let kind = |it: &&Change| {
        without_indexes(&it.address)
            .rsplit('.')
            .nth(1)
            .unwrap_or_default()
            .to_owned()
    };
    let [deleted, created] = [Action::Delete, Action::Create].map(|action| {
        changes
            .iter()
            .filter(|it| it.action == action)
            .into_group_map_by(kind)
    });
    let mut found = Vec::new();
    for (deleted, created) in deleted
        .iter()
        .filter_map(|(kind, it)| Some((it, created.get(kind)?)))
    {
        let mut best: BTreeMap<&str, Vec<(Likeness, &str)>> = BTreeMap::new();
        for old in deleted {
            let ranked = created
                .iter()
                .filter_map(|new| Some((likeness(old, new)?, &new.address)))
                .max_set_by_key(|(it, _)| *it);
            if let [(likeness, new)] = ranked[..] {
                best.entry(new).or_default().push((likeness, &old.address));
            }
        }
        for (to, rivals) in best {
            if let [(_, from)] = rivals.into_iter().max_set_by_key(|(it, _)| *it)[..] {
                found.push(Move {
                    from: from.to_owned(),
                    to: to.to_owned(),
                });
            }
        }
    }
    found.sort_by(|one, other| one.from.cmp(&other.from));
    found
}

/// How few arguments differ, then how long an end the addresses share.
type Likeness = (std::cmp::Reverse<usize>, usize);

/// How many arguments the new object is known to have, and those that the old one has otherwise.
pub(crate) fn differing_arguments<'a>(
    old: &Change,
    new: &'a Change,
) -> Option<(usize, Vec<&'a str>)> {
    let is_known = |it: &serde_json::Value| {
        !it.is_null() && *it != AFTER_APPLY && it.as_array().is_none_or(|it| !it.is_empty())
    };
    let arguments = new.objects[1]
        .as_object()?
        .iter()
        .filter(|(_, it)| is_known(it));
    let differing = arguments
        .clone()
        .filter(|(name, it)| old.objects[0][name] != **it);
    Some((
        arguments.count(),
        differing.map(|(name, _)| name.as_str()).collect(),
    ))
}

/// `None` if most arguments differ.
fn likeness(old: &Change, new: &Change) -> Option<Likeness> {
    let (all, differing) = differing_arguments(old, new).map(|(all, it)| (all, it.len()))?;
    let shared = old
        .address
        .bytes()
        .rev()
        .zip(new.address.bytes().rev())
        .take_while(|(one, other)| one == other)
        .count();
    (2 * differing <= all).then_some((std::cmp::Reverse(differing), shared))
}

/// With a whole module or resource in place of its instances, where all of those move alike.
pub(crate) fn likely_moves(
    renames: &[Move],
    changes: &[ResourceChange],
    head: &Configuration,
) -> Vec<Move> {
    if renames.is_empty() {
        return Vec::new();
    }
    let graph = Graph::new(head);
    let targets: BTreeMap<_, _> = renames
        .iter()
        .map(|it| (it.from.as_str(), it.to.as_str()))
        .collect();
    let is_module = |address: &str| without_indexes(address).rsplit('.').nth(1) == Some("module");
    let is_whole = |wider: &Move| {
        let mut deleted = changes
            .iter()
            .filter(|it| it.action == Action::Delete && is_within(&it.address, &wider.from));
        is_module(&wider.from) == is_module(&wider.to)
            && graph.find(&wider.from).is_none()
            && deleted.all(|it| {
                targets.get(it.address.as_str()).is_some_and(|to| {
                    to.strip_prefix(&wider.to) == Some(&it.address[wider.from.len()..])
                })
            })
    };
    let mut moves: Vec<Move> = Vec::new();
    for exact in renames {
        if moves.iter().any(|it| is_within(&exact.from, &it.from)) {
            continue;
        }
        let ends = pattern!(r#"[\w-]+\.[\w-]+|\["(?:[^"\\]|\\.)*"\]"#)
            .find_iter(&exact.from)
            .filter(|it| !it.as_str().starts_with('['))
            .map(|it| it.end());
        let mut wider = ends.filter_map(|end| {
            Some(Move {
                from: exact.from[..end].to_owned(),
                to: exact.to.strip_suffix(&exact.from[end..])?.to_owned(),
            })
        });
        moves.push(
            wider
                .find(|it| !it.to.is_empty() && is_whole(it))
                .unwrap_or_else(|| exact.clone()),
        );
    }
    moves
}
