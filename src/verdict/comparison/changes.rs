//! A planned change as the report gives it: with its place and its diff.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde_json::Value;

use super::traced_root::TracedRoot;
use super::values::{self, Export, Values};
use super::{ResourceChange, Unverified};
use crate::hcl::graph::{Symbol, without_indexes};
use crate::model::{Action, Change};

pub(crate) struct Describer<'a> {
    base: Option<&'a TracedRoot<'a>>,
    head: &'a TracedRoot<'a>,
    /// Without it, a move looks like a deletion.
    has_state: bool,
    /// The blocks that the plan changes.
    changing: BTreeSet<String>,
    replaced: BTreeSet<Symbol>,
    values: [Option<Values<'a>>; 2],
    /// The changes so far that the real plan may not have.
    pub(crate) unverified: Vec<Unverified>,
}

/// A replacement that destroys nothing is two changes: the old object is forgotten, and a new one is created.
pub(crate) fn in_two(replacement: ResourceChange) -> [ResourceChange; 2] {
    let created = ResourceChange {
        action: Action::Create,
        lost: Vec::new(),
        ..replacement
    };
    let forgotten = ResourceChange {
        action: Action::Forget,
        actions: Vec::new(),
        diff: Vec::new(),
        ..created.clone()
    };
    [forgotten, created]
}

impl<'a> Describer<'a> {
    pub(crate) fn new(
        base: Option<&'a TracedRoot<'a>>,
        head: &'a TracedRoot<'a>,
        has_state: bool,
        changes: &[Change],
    ) -> Self {
        let changing = changes
            .iter()
            .map(|it| without_indexes(&it.address))
            .collect();
        let replaced = changes
            .iter()
            .filter(|it| it.action == Action::Replace)
            .filter_map(|it| head.graph.find(&it.address))
            .collect();
        Self {
            base,
            head,
            has_state,
            unverified: Vec::new(),
            changing,
            replaced,
            values: [base, Some(head)].map(|it| it.map(Values::of)),
        }
    }

    /// It is only possible if it `rests_on` any guess.
    pub(crate) fn describe(&mut self, change: &Change, rests_on: Vec<String>) -> ResourceChange {
        let symbol = self.head.graph.find(&change.address);
        let import = symbol.as_ref().and_then(|it| self.head.graph.import_of(it));
        let is_left_out = import.is_some_and(|it| self.head.filled.made_up.contains_key(&it));
        let is_imported =
            change.action == Action::Import || (change.action == Action::Create && is_left_out);
        if is_imported
            && symbol.is_some_and(|it| is_left_out || self.head.provenance().is_imported(&it))
        {
            self.note(
                change,
                "the object to import is in the real account, so it was made up",
            );
            let created = Change {
                action: Action::Create,
                attributes: Vec::new(),
                ..change.clone()
            };
            return ResourceChange {
                action: Action::Import,
                unverified: true,
                ..self.describe_as(&created, false)
            };
        }
        if change.action == Action::Delete && !self.has_state && self.may_be_moved() {
            self.note(
                change,
                "with no state, a move cannot be told from a deletion",
            );
            return self.describe_possible(change);
        }
        if rests_on.is_empty() {
            return self.describe_as(change, true);
        }
        self.note(change, "its change rests on a placeholder");
        ResourceChange {
            depends_on: rests_on.into_iter().unique().collect(),
            ..self.describe_as(change, false)
        }
    }

    fn note(&mut self, change: &Change, reason: &str) {
        let (address, reason) = (change.address.clone(), reason.to_owned());
        self.unverified.push(Unverified { address, reason });
    }

    fn describe_as(&self, change: &Change, is_certain: bool) -> ResourceChange {
        // Deeper parts of a path can be the keys of a sensitive map.
        let names = |paths: Vec<&String>| -> Vec<String> {
            let names = paths.into_iter().filter_map(|path| path.split('.').next());
            names.unique().map(str::to_owned).collect()
        };
        let replaces = change.action == Action::Replace;
        let set = change
            .attributes
            .iter()
            .filter(|it| !(replaces && it.known_after_apply));
        let (idle, real): (Vec<_>, Vec<_>) = set.partition(|it| it.are_empty() == [true; 2]);
        let attributes = names(
            if real.is_empty() { idle } else { real }
                .into_iter()
                .map(|it| &it.path)
                .collect(),
        );
        let marked = values::marked_otherwise(change);
        let attributes = match attributes.is_empty() {
            true => marked.into_iter().map(str::to_owned).collect(),
            false => attributes,
        };
        let forced_by = names(change.forcing.iter().collect());
        let graph = &self.head.graph;
        let (file, line) = graph
            .find(&change.address)
            .and_then(|it| graph.place(&it))
            .unzip();
        let shown = forced_by
            .iter()
            .chain(&attributes)
            .unique()
            .map(String::as_str)
            .collect_vec();
        ResourceChange {
            diff: values::diff(&self.values, change, &shown, is_certain),
            lost: values::lost(self.values[0].as_ref(), change),
            edits: Vec::new(),
            actions: change.actions.clone(),
            caused_by: self.causes(change, if replaces { &forced_by } else { &attributes }),
            address: change.address.clone(),
            action: change.action,
            moved_from: change.moved_from.clone(),
            attributes,
            forced_by,
            unverified: !is_certain,
            depends_on: Vec::new(),
            when: None,
            file,
            line,
        }
    }

    pub(crate) fn describe_possible(&self, change: &Change) -> ResourceChange {
        ResourceChange {
            depends_on: self.unknowns(change),
            ..self.describe_as(change, false)
        }
    }

    /// `plan` is as `show -json` prints it. The other arguments are those of an [`Export`].
    pub(crate) fn export(
        &self,
        plan: &Value,
        is_changed: &dyn Fn(&str) -> bool,
        is_given: &dyn Fn(usize, &Symbol, &str) -> bool,
        created: &BTreeMap<String, Value>,
    ) -> Value {
        Export {
            sides: &self.values,
            is_changed,
            is_given,
            created,
        }
        .of(plan)
    }

    pub(crate) fn output_diff(&self, name: &str, values: &[Value; 2]) -> Vec<String> {
        values::output_diff(&self.values, name, values)
    }

    /// An `import` block that is new, for a resource that is not: only the real state says if it has one.
    pub(crate) fn possible_imports(&self) -> Vec<ResourceChange> {
        let graph = &self.head.graph;
        let is_new = |it: &&Symbol| {
            self.base
                .is_some_and(|base| base.graph.find(&graph.address(it)).is_none())
        };
        let targets = graph
            .symbols()
            .filter(is_new)
            .filter_map(|it| graph.imported_address(it));
        let unchanged = targets.filter(|it| !self.changing.contains(it));
        let described = unchanged.map(|address| ResourceChange {
            depends_on: vec![address.clone()],
            ..self.describe_as(&Change::bare(&address, Action::Import), false)
        });
        described.collect()
    }

    /// The replaced resources that these arguments refer to.
    fn causes(&self, change: &Change, arguments: &[String]) -> Vec<String> {
        let graph = &self.head.graph;
        let Some(symbol) = graph
            .find(&change.address)
            .filter(|_| !self.replaced.is_empty() && !arguments.is_empty())
        else {
            return Vec::new();
        };
        let start =
            graph.mentioned_by(&symbol, &arguments.iter().map(String::as_str).collect_vec());
        let behind = graph.upstream_until(start, |it| graph.is_resource(it));
        behind
            .intersection(&self.replaced)
            .filter(|it| **it != symbol)
            .map(|it| graph.address(it))
            .collect()
    }

    /// The look-ups and guesses behind what differs; failing those, the real values of the attributes themselves.
    fn unknowns(&self, change: &Change) -> Vec<String> {
        let differing = change
            .attributes
            .iter()
            .filter(|it| !it.known_after_apply)
            .map(|it| &it.path);
        let paths = if change.forcing.is_empty() {
            differing.collect_vec()
        } else {
            change.forcing.iter().collect()
        };
        let names = paths
            .into_iter()
            .filter_map(|it| it.split('.').next())
            .unique()
            .collect_vec();
        let behind = self.base.into_iter().chain([self.head]).flat_map(|side| {
            let symbols = side
                .graph
                .find(&change.address)
                .map(|it| side.graph.dependencies_of(&it, &names))
                .unwrap_or_default();
            let is_unknown =
                |it: &Symbol| side.filled.made_up.contains_key(it) || side.graph.is_look_up(it);
            symbols
                .into_iter()
                .filter(is_unknown)
                .map(|it| side.graph.address(&it))
                .collect_vec()
        });
        let behind = behind.unique().collect_vec();
        if behind.is_empty() {
            names
                .iter()
                .map(|it| format!("{}.{it}", change.address))
                .collect()
        } else {
            behind
        }
    }

    fn may_be_moved(&self) -> bool {
        let mut nodes = self
            .head
            .graph
            .modules
            .iter()
            .flat_map(|module| module.nodes());
        nodes.any(|(_, node)| matches!(node.name.as_str(), "moved" | "removed"))
    }
}
