//! Whether a block ran at all, and the edits to those that are not resources.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::Judge;
use super::guesses::Seen;
use crate::hcl::graph::{Graph, Symbol, without_indexes};
use crate::hcl::scanner::without_layout;
use crate::verdict::comparison::doubt::Doubt;

/// The kinds of symbol whose effect a plan shows.
const KNOWN: &str =
    "action check data ephemeral import language local module moved output provider removed var";
/// The settings of a `terraform` block that a run either keeps or checks in `init`'s place.
const KNOWN_SETTINGS: &str =
    "backend cloud experiments provider_meta required_providers required_version";

/// The text of each block that tfsleuth does not know or leaves out, by its address.
fn unknown_blocks(graph: &Graph) -> BTreeMap<String, Vec<u8>> {
    let is_among = |list: &str, name: &str| list.split_whitespace().any(|it| it == name);
    let mut found: BTreeMap<String, Vec<u8>> = BTreeMap::new();
    for symbol in graph
        .symbols()
        .filter(|it| !graph.is_resource(it) && !is_among(KNOWN, it.kind()))
    {
        let texts = graph
            .declarations(symbol)
            .flat_map(|(file, it)| without_layout(file.slice(&it.span)));
        found.insert(graph.address(symbol), texts.collect());
    }
    for (file, block) in graph.modules[0].blocks("terraform") {
        for setting in block
            .children
            .iter()
            .filter(|it| !is_among(KNOWN_SETTINGS, &it.name))
        {
            let text = found
                .entry(format!("terraform.{}", setting.name))
                .or_default();
            text.extend(without_layout(file.slice(&setting.span)));
        }
    }
    found
}

fn written_conditions(graph: &Graph, symbol: &Symbol) -> BTreeSet<Vec<u8>> {
    let conditions = graph.declarations(symbol).flat_map(|(file, block)| {
        let holders = block.all("lifecycle").chain([block]);
        let conditions = holders
            .flat_map(|it| &it.children)
            .filter_map(|it| it.get("condition"));
        conditions.map(|it| without_layout(file.slice(&it.span)))
    });
    conditions.collect()
}

/// What the `moved` and `removed` blocks name.
pub(super) fn moves(graph: &Graph) -> BTreeSet<String> {
    let blocks = graph
        .symbols()
        .filter(|it| ["moved", "removed"].contains(&it.kind()));
    let named = blocks.flat_map(|symbol| {
        graph.declarations(symbol).flat_map(|(file, block)| {
            let ends = ["from", "to"].into_iter().filter_map(|it| block.get(it));
            ends.map(|it| format!("{}{}", graph.modules[symbol.module].prefix, file.bare(it)))
        })
    });
    named.collect()
}

impl Judge<'_> {
    pub(super) fn is_named_by_a_new_move(&self, address: &str) -> bool {
        let holds = |it: &String| {
            address
                .strip_prefix(it)
                .is_some_and(|it| it.is_empty() || it.starts_with('.'))
        };
        self.new_moves.iter().any(holds)
    }

    /// Whether the plan can account for an edit to a resource. If not, that is a doubt.
    /// `is_edited` is false if only its provider or its address differs.
    pub(super) fn was_planned(
        &mut self,
        old: Option<&Symbol>,
        new: Option<&Symbol>,
        is_edited: bool,
    ) -> bool {
        let (base, state) = (self.evidence.base.zip(old), self.evidence.state);
        let Some((side, symbol)) = new.map(|it| (self.evidence.head, it)).or(base) else {
            return false;
        };
        let address = side.graph.address(symbol);
        let unbuilt = base.and_then(|(base, it)| {
            let is_unbuilt = self.unbuilt.contains(&base.graph.address(it));
            let reason = is_unbuilt.then(|| "it could not be built here".to_owned());
            base.filled.made_up.get(it).cloned().or(reason)
        });
        let replaced = new.and_then(|it| self.evidence.head.filled.made_up.get(it).cloned());
        let excuse = new
            .filter(|_| is_edited)
            .and_then(|_| self.excuse(&address));
        // A plan from empty does show what is gone.
        let is_gone = new.is_none() && self.evidence.plan.is_some() && state.planned.is_some();
        if base.is_some() && !state.is_built && !is_gone {
            self.doubts.push(Doubt::NoState { address });
        } else if let Some(doubt) = replaced
            .or(unbuilt)
            .map(|reason| Doubt::NotRun { address, reason })
            .or(excuse)
        {
            self.doubts.push(doubt);
        } else {
            return self.evidence.plan.is_some();
        }
        // It may well run with another value.
        for (side, symbol) in [self.old.as_ref().zip(old), new.map(|it| (&self.new, it))]
            .into_iter()
            .flatten()
        {
            for term in [
                side.body(symbol),
                Some(side.instances(&mut self.terms, symbol)),
            ]
            .into_iter()
            .flatten()
            {
                self.guesses.note(&self.terms.uses(term));
            }
        }
        false
    }

    /// An error of the head's that was set aside, and that may have been the edit's doing.
    fn excuse(&self, address: &str) -> Option<Doubt> {
        let mut errors = self
            .evidence
            .head
            .lasting_excuses()
            .filter(|it| it.address == address);
        let address = address.to_owned();
        let error = errors.find(|it| it.hides_a_mistake() || it.is_about_the_catalogue())?;
        Some(match error.is_about_the_catalogue() {
            true => Doubt::Catalogue {
                address,
                error: error.finding.text().0,
            },
            false => Doubt::NotRun {
                address,
                reason: error.cause.excuse()?,
            },
        })
    }

    pub(super) fn other_block(&mut self, symbol: &Symbol) {
        let (head, graph) = (self.evidence.head, &self.evidence.head.graph);
        let address = graph.address(symbol);
        let old = self.evidence.base.and_then(|it| it.graph.find(&address));
        let before = self.old.as_ref().zip(old.as_ref());
        let bodies = [
            before.and_then(|(side, it)| side.body(it)),
            self.new.body(symbol),
        ];
        let values = [
            before.and_then(|(side, it)| side.value(it)),
            self.new.value(symbol),
        ];
        // The slice doubts a module that cannot be had, once for its whole call.
        if (bodies[0], values[0]) == (bodies[1], values[1])
            || graph.missing_source(symbol).is_some()
        {
            return;
        }

        let hunks = self.terms.diff(bodies[0], bodies[1]);
        // An edit that no resource reads can still be an error under another value.
        hunks
            .iter()
            .for_each(|it| self.guesses.note(&it.uses(&self.terms)));
        let replaced = head.filled.made_up.get(symbol);
        let is_recorded =
            (head.side.configuration.links.get(&address)).is_some_and(|it| it.is_recorded);
        if graph.is_look_up(symbol) || is_recorded {
            // One that waits for a resource to change is read during the apply, and the plan shows that.
            let waits = || {
                let needs = graph.upstream([symbol.clone()]).into_iter();
                needs
                    .map(|it| self.plan_of(&graph.address(&it)))
                    .any(|it| !it.changes.is_empty())
            };
            let is_unknown = || {
                is_recorded
                    || replaced.is_some()
                    || (head.provenance().is_account_specific(symbol) && !waits())
            };
            let is_linked =
                (head.side.configuration.links.get(&address)).is_some_and(|it| !it.is_recorded);
            if old.is_some() && !hunks.is_empty() && !is_linked && is_unknown() {
                self.doubts.push(Doubt::LookUp { address });
            }
        } else if symbol.kind() == "var" && symbol.module == 0 {
            // The real value may not pass a new validation, or fit a new type.
            let limits = hunks.iter().any(|hunk| {
                let is_limit = hunk
                    .path
                    .first()
                    .is_some_and(|it| ["validation", "type"].contains(&it.as_str()));
                is_limit && !hunk.only_removes()
            });
            if let Some(value) = values[1].filter(|_| limits && old.is_some()) {
                let guesses = self.guesses.against(
                    &self.terms,
                    &self.terms.inspection(value),
                    Seen::Difference,
                );
                self.doubt_guesses(&address, guesses);
            }
        } else if symbol.kind() != "import" {
            let doubt = replaced.cloned().map(|reason| Doubt::NotRun {
                address: address.clone(),
                reason,
            });
            self.doubts.extend(doubt.or_else(|| self.excuse(&address)));
            self.new_conditions(old.as_ref(), symbol);
        }
    }

    /// A guess may meet a condition that the real value does not.
    pub(super) fn new_conditions(&mut self, old: Option<&Symbol>, new: &Symbol) {
        let (Some((base, old)), head) = (self.evidence.base.zip(old), self.evidence.head) else {
            return;
        };
        if written_conditions(&head.graph, new).is_subset(&written_conditions(&base.graph, old)) {
            return;
        }
        let bodies = [
            self.old.as_ref().and_then(|it| it.body(old)),
            self.new.body(new),
        ];
        let [before, now] =
            bodies.map(|it| it.map(|it| self.terms.conditions(it)).unwrap_or_default());
        let uses = now
            .iter()
            .filter(|it| !before.contains(it))
            .map(|it| self.terms.condition(*it));
        let guesses = uses
            .flat_map(|it| self.guesses.against(&self.terms, &it, Seen::Difference))
            .collect_vec();
        self.doubt_guesses(&head.graph.address(new), guesses);
    }

    pub(super) fn removed_blocks(&mut self) {
        let (Some(base), head) = (self.evidence.base, self.evidence.head) else {
            return;
        };
        let changes = self.planned.values().flat_map(|it| &it.changes);
        let moved: BTreeSet<_> = changes
            .filter_map(|it| it.moved_from.as_deref())
            .map(without_indexes)
            .collect();
        for symbol in base.graph.symbols().filter(|it| base.graph.is_resource(it)) {
            let address = base.graph.address(symbol);
            if head.graph.find(&address).is_none() {
                self.removed_resource(symbol, &address, moved.contains(&address));
            }
        }
        let [old, new] = [&base.graph, &head.graph].map(unknown_blocks);
        let differing = old
            .keys()
            .chain(new.keys())
            .unique()
            .filter(|it| old.get(*it) != new.get(*it));
        self.doubts.extend(
            differing
                .cloned()
                .map(|address| Doubt::UnknownBlock { address }),
        );
    }
}
