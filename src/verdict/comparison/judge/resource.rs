//! The edits to one resource block, set against its part of the plan.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::guesses::Seen;
use super::{Judge, Planned};
use crate::hcl::graph::{Graph, Symbol, without_indexes};
use crate::hcl::scanner::without_layout;
use crate::hcl::terms::{Hunk, Term};
use crate::model::{Action, Change};
use crate::verdict::comparison::doubt::Doubt;

/// How a block differs between the commits.
struct Edits {
    arguments: Vec<Hunk>,
    /// In `count` and `for_each`, its own and those of the calls that lead to it.
    instances: Vec<Hunk>,
    /// The terms of those, on each commit that has the block.
    keys: Vec<Term>,
    /// The entries of `ignore_changes`, on the base and on the head.
    ignored: [Vec<String>; 2],
    /// The base has the real instances, with their history.
    is_real: bool,
}

/// Whether a path in a plan is in the hunk's argument, or holds it.
fn touches(hunk: &Hunk, path: &str) -> bool {
    let names = path.split('.').filter(|it| it.parse::<usize>().is_err());
    hunk.path
        .iter()
        .zip(names)
        .all(|(ours, theirs)| ours == theirs)
}

fn is_lifecycle(hunk: &Hunk) -> bool {
    hunk.path.first().is_some_and(|it| it == "lifecycle")
}

/// The entries of `ignore_changes`, as they are written.
fn ignored(graph: &Graph, symbol: &Symbol) -> Vec<String> {
    let lists = graph.declarations(symbol).filter_map(|(file, block)| {
        let list = block.get("lifecycle")?.get("ignore_changes")?;
        Some(without_layout(file.native(list)))
    });
    let list = String::from_utf8_lossy(&lists.last().unwrap_or_default()).into_owned();
    let entries = list.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
    let entries = entries
        .unwrap_or(&list)
        .split(',')
        .filter(|it| !it.is_empty());
    entries.map(|it| it.trim_matches('"').to_owned()).collect()
}

fn covers(ignored: &[String], argument: &str) -> bool {
    let holds = |it: &str| {
        argument
            .strip_prefix(it)
            .is_some_and(|it| it.is_empty() || it.starts_with(['.', '[']))
    };
    ignored.iter().any(|it| it == "all" || holds(it))
}

impl Planned<'_> {
    fn has(&self, action: Action) -> bool {
        self.changes.iter().any(|it| it.action == action)
    }

    /// Whether an instance of the base's is still the same object afterwards.
    fn keeps_an_object(&self) -> bool {
        let others = self
            .changes
            .iter()
            .filter(|it| !matches!(it.action, Action::Update | Action::Move));
        others.count() < self.instances.len()
    }

    fn shows(&self, hunk: &Hunk) -> bool {
        let all = self.changes.iter().chain(&self.possible);
        all.flat_map(|it| &it.attributes)
            .any(|it| touches(hunk, &it.path))
    }
}

impl<'a> Judge<'a> {
    pub(super) fn resource(&mut self, symbol: &Symbol) {
        let head = self.evidence.head;
        let address = head.graph.address(symbol);
        let planned = self.plan_of(&address);
        let moved_from = planned
            .changes
            .iter()
            .find_map(|it| it.moved_from.as_deref());
        let before = moved_from.map_or(address.clone(), without_indexes);
        let old = self.evidence.base.and_then(|it| it.graph.find(&before));
        let edits = self.edits(old.as_ref(), Some(symbol));
        let is_edited = !(edits.arguments.is_empty() && edits.instances.is_empty());
        let is_reconfigured = old
            .as_ref()
            .is_some_and(|it| self.provider(it, symbol, planned));
        let is_upgraded = (self.evidence.base).is_some_and(|it| head.is_upgraded_since(it, symbol));
        let is_moved = self.is_named_by_a_new_move(&address);
        let was_planned = (is_edited || is_reconfigured || is_upgraded || is_moved)
            && self.was_planned(old.as_ref(), Some(symbol), is_edited);
        if was_planned && is_edited && self.evidence.base.is_some() {
            self.account(&address, &edits, old.is_none());
            self.new_conditions(
                old.as_ref().filter(|_| !planned.instances.is_empty()),
                symbol,
            );
        }
        let [before_ignored, still] = &edits.ignored;
        let arguments = before_ignored
            .iter()
            .filter(|it| !covers(still, it))
            .cloned()
            .collect_vec();
        if !arguments.is_empty()
            && !edits.is_real
            && (!planned.instances.is_empty() || self.may_have_more(&edits))
        {
            self.doubts
                .push(Doubt::NoLongerIgnored { address, arguments });
        }
        self.mark(symbol, &before, planned);
    }

    /// Of one that only the base has.
    pub(super) fn removed_resource(&mut self, old: &Symbol, address: &str, is_moved: bool) {
        let edits = self.edits(Some(old), None);
        if self.was_planned(Some(old), None, true) {
            let guesses = self.instance_guesses(&edits, Seen::Instances);
            let changes = &self.plan_of(address).changes;
            self.rests_on
                .extend(changes.iter().map(|it| (&*it.address, guesses.clone())));
            if changes.is_empty() && !is_moved {
                let guesses = self.instance_guesses(&edits, Seen::Nothing);
                self.doubt_guesses(address, guesses);
            }
        }
    }

    fn edits(&mut self, old: Option<&Symbol>, new: Option<&Symbol>) -> Edits {
        let roots = [
            self.evidence.base.zip(old),
            new.map(|it| (self.evidence.head, it)),
        ];
        let ignored = roots.map(|it| {
            it.map(|(side, it)| ignored(&side.graph, it))
                .unwrap_or_default()
        });
        let sides = [self.old.as_ref().zip(old), new.map(|it| (&self.new, it))];
        let [old, new] = sides.map(|it| it.and_then(|(side, it)| side.body(it)));
        let keys = sides.map(|it| it.map(|(side, it)| side.instances(&mut self.terms, it)));

        Edits {
            arguments: self.terms.diff(old, new),
            instances: self.terms.diff(keys[0], keys[1]),
            keys: keys.into_iter().flatten().collect(),
            ignored,
            is_real: roots[0].is_some_and(|(side, it)| self.is_real(&side.graph.address(it))),
        }
    }

    /// The guesses that decide which instances there are.
    fn instance_guesses(&mut self, edits: &Edits, seen: Seen) -> Vec<String> {
        // With one term, the block is only on the base.
        if edits.is_real && (edits.instances.is_empty() || edits.keys.len() == 1) {
            return Vec::new();
        }
        let uses = edits.keys.iter().map(|it| self.terms.uses(*it));
        uses.flat_map(|it| self.guesses.against(&self.terms, &it, seen))
            .collect()
    }

    fn may_have_more(&mut self, edits: &Edits) -> bool {
        self.evidence.plan.is_none() || !self.instance_guesses(edits, Seen::Nothing).is_empty()
    }

    fn account(&mut self, address: &str, edits: &Edits, is_new: bool) {
        let planned = self.plan_of(address);
        let of_instances = self.instance_guesses(edits, Seen::Instances);
        let mut hidden = Vec::new();
        if planned.instances.is_empty() {
            hidden = self.instance_guesses(edits, Seen::Nothing);
        }
        let (terms, guesses) = (&self.terms, &mut self.guesses);

        let only_creates = planned.has(Action::Create) && !planned.has(Action::Delete);
        for hunk in edits.instances.iter().filter(|_| !is_new) {
            if !(hunk.only_adds() && only_creates) {
                hidden.extend(guesses.against(
                    terms,
                    &hunk.may_hide_it(&self.terms),
                    Seen::Nothing,
                ));
            }
        }
        for hunk in edits
            .arguments
            .iter()
            .filter(|_| !planned.instances.is_empty())
        {
            guesses.note(&hunk.uses(&self.terms));
            // That one instance is replaced does not show that the others are not.
            let is_shown = planned.shows(hunk) && !planned.has(Action::Replace);
            let is_idle = is_lifecycle(hunk) || covers(&edits.ignored[1], &hunk.path.join("."));
            if !(is_new || is_shown || is_idle) && planned.keeps_an_object() {
                hidden.extend(guesses.against(terms, &hunk.may_hide_it(terms), Seen::Nothing));
            }
        }
        self.doubt_guesses(address, hidden);
        let mut known = BTreeMap::new();
        for change in &planned.changes {
            let mut guesses =
                self.guesses_behind(change, edits, planned.instances.len() > 1, &mut known);
            guesses.extend(
                of_instances
                    .iter()
                    .filter(|_| change.action != Action::Move)
                    .cloned(),
            );
            self.rests_on.insert(&change.address, guesses);
        }
    }

    /// None, if an argument differs whatever is guessed. `known` has those of each hunk so far.
    fn guesses_behind(
        &mut self,
        change: &Change,
        edits: &Edits,
        is_repeated: bool,
        known: &mut BTreeMap<(usize, bool), Vec<String>>,
    ) -> Vec<String> {
        let paths = match change.action {
            Action::Replace if change.forcing.is_empty() => vec!["lifecycle.replace_triggered_by"],
            Action::Replace => change.forcing.iter().map(String::as_str).collect(),
            Action::Update => change.attributes.iter().map(|it| &*it.path).collect(),
            _ => Vec::new(),
        };
        let hunks = edits.arguments.iter().enumerate();
        let hunks = hunks.filter(|(_, hunk)| paths.iter().any(|it| touches(hunk, it)));

        let behind = hunks.map(|(index, hunk)| {
            let mut leaves = change
                .attributes
                .iter()
                .filter(|it| touches(hunk, &it.path));
            let has_no_default = leaves.any(|it| {
                let [before, after] = it.are_empty();
                before != after && !(it.before.is_boolean() || it.after.is_boolean())
            });
            let guesses = known.entry((index, has_no_default)).or_insert_with(|| {
                let uses = hunk.may_undo_it(&self.terms, has_no_default);
                self.guesses.against(&self.terms, &uses, Seen::Difference)
            });
            // What was ignored may never have been applied.
            let argument = hunk.path.join(".");
            let history = (!edits.is_real && covers(&edits.ignored[0], &argument))
                .then(|| format!("{}.{argument}", change.address));
            (&hunk.path, guesses.iter().cloned().chain(history).collect())
        });
        let by_argument = behind.into_group_map();
        // The hunks of a repeated block's argument may each belong to another instance.
        let is_certain = |hunks: &Vec<Vec<String>>| match is_repeated {
            true => hunks.iter().all(Vec::is_empty),
            false => hunks.iter().any(Vec::is_empty),
        };
        if by_argument.values().any(is_certain) {
            return Vec::new();
        }
        by_argument
            .into_values()
            .flatten()
            .flatten()
            .sorted()
            .collect()
    }

    /// Returns whether its provider is configured otherwise. A simulated read only echoes the state,
    /// so no plan shows what another account holds.
    fn provider(&mut self, old: &Symbol, new: &Symbol, planned: &Planned) -> bool {
        let Some([old_target, old_rest]) =
            (self.old.as_ref()).map(|it| it.provider_settings(&mut self.terms, old))
        else {
            return false;
        };
        let [target, rest] = self.new.provider_settings(&mut self.terms, new);
        if [old_target, old_rest] == [target, rest] {
            return false;
        }
        let graph = &self.evidence.head.graph;
        let block = graph.address(&graph.provider_block(new).unwrap_or(new.clone()));
        let hunks = self.terms.diff(Some(old_target), Some(target));
        let settings = hunks
            .iter()
            .filter_map(|it| it.path.first())
            .unique()
            .cloned()
            .collect_vec();
        let edits = self.edits(Some(old), None);
        let exists = planned.instances.len()
            > planned
                .changes
                .iter()
                .filter(|it| it.action == Action::Create)
                .count();
        let doubt = Doubt::Provider {
            address: block.clone(),
            settings,
        };
        if !hunks.is_empty()
            && !self.doubts.contains(&doubt)
            && (exists || self.may_have_more(&edits))
        {
            self.doubts.push(doubt);
        }
        if exists {
            let (_, shows) = self
                .behaviours
                .entry([old_rest, rest])
                .or_insert((block, false));
            *shows |= planned.has(Action::Update) || !planned.possible.is_empty();
        }
        true
    }

    pub(super) fn provider_behaviours(&mut self) {
        for ([old, new], (address, shows)) in std::mem::take(&mut self.behaviours) {
            let hunks = self.terms.diff(Some(old), Some(new));
            let uses = hunks.iter().map(|it| it.may_hide_it(&self.terms));
            let guesses = uses
                .flat_map(|it| self.guesses.against(&self.terms, &it, Seen::Nothing))
                .collect_vec();
            if !shows {
                self.doubt_guesses(&address, guesses);
            }
        }
    }

    /// Tells the blocks that read it what the plan does to it.
    fn mark(&mut self, symbol: &Symbol, before: &str, planned: &Planned) {
        let all = || planned.changes.iter().chain(&planned.possible);
        if all().next().is_none() {
            return;
        }
        let attributes = all().flat_map(|it| &it.attributes);
        let names: BTreeSet<_> = attributes
            .filter_map(|it| it.path.split('.').next())
            .collect();
        let is_replaced = all().any(|it| it.action == Action::Replace);
        let is_certain = |it: &&Change| self.rests_on.get(&*it.address).is_none_or(Vec::is_empty);
        // The worker's second plan has weighed what follows from its own possible changes.
        let is_certain = planned.changes.iter().all(is_certain);
        let changed = (!is_replaced).then_some(&names);
        self.new
            .mark(&mut self.terms, symbol, before, changed, is_certain);
    }
}
