//! The parts of a change whose effect a run did not show.

use std::collections::BTreeSet;

use super::Comparison;
use super::traced_root::TracedRoot;
use crate::hcl::graph::{Symbol, Symbols, without_indexes};
use crate::hcl::scanner::without_layout;
use crate::model::Action;
use crate::text::pattern;
use crate::verdict::attribution::Part;
use crate::verdict::comparison::impact::Impact;

pub(crate) struct Evidence<'a> {
    pub(crate) base: Option<&'a TracedRoot<'a>>,
    pub(crate) head: &'a TracedRoot<'a>,
    pub(crate) impact: &'a Impact,
    /// Whether the head was planned on the base's state.
    pub(crate) has_state: bool,
    /// The instances in the head's plan, if it has one.
    pub(crate) planned: Option<&'a BTreeSet<String>>,
}

impl Evidence<'_> {
    /// The first one, as a sentence.
    pub(crate) fn uncompared(&self, comparison: &Comparison) -> Option<String> {
        let graph = &self.head.graph;
        let changed = match (self.base, self.impact) {
            (Some(base), Impact::Only { changed, .. }) => changed
                .iter()
                .filter(|it| it.name.starts_with("var.") || it.name.starts_with("local."))
                .cloned()
                .chain(graph.changed_since(&base.graph))
                .collect(),
            (Some(base), Impact::Everything) => graph.changed_since(&base.graph),
            (None, _) => graph.symbols().cloned().collect::<Symbols>(),
        };
        let mut edited = graph.downstream_until(changed.clone(), |_| false);
        edited.retain(|it| self.impact.includes(it));
        // A new call of a module changes nothing for the calls that there are.
        let bears_on_the_base = self.base.map_or(edited.clone(), |_| {
            let mut changed = changed;
            let is_in_new_call = |it: &Symbol| {
                let call = it.name.split(':').next().unwrap_or_default();
                call.starts_with("module.") && self.before(&Symbol::new(it.module, call)).is_none()
            };
            changed.retain(|it| !is_in_new_call(it));
            graph.downstream_until(changed, |_| false)
        });
        let unverified = comparison
            .possible_changes
            .iter()
            .find(|it| matches!(it.action, Action::Replace | Action::Delete));
        let unverified = unverified.map(|it| {
            (
                it.address.clone(),
                format!(
                    "whether it is {}d rests on what only the real account knows",
                    it.action.verb()
                ),
            )
        });
        let (address, why) = self.without_state().or(unverified).or_else(|| {
            let mut relevant = edited.iter().filter(|it| {
                self.head.provenance().is_resource(it) || bears_on_the_base.contains(it)
            });
            relevant.find_map(|symbol| {
                let why = self
                    .replaced(symbol, &edited)
                    .or_else(|| self.excused(symbol))
                    .or_else(|| self.chosen_by_a_guess(symbol, &bears_on_the_base))?;
                Some((graph.address(symbol), why))
            })
        })?;
        Some(format!(
            "What the change does to `{address}` was not seen: {why}."
        ))
    }

    fn before(&self, symbol: &Symbol) -> Option<(&TracedRoot<'_>, Symbol)> {
        let base = self.base?;
        Some((base, base.graph.find(&self.head.graph.address(symbol))?))
    }

    fn without_state(&self) -> Option<(String, String)> {
        let base = self.base.filter(|_| !self.has_state)?;
        let resources = base
            .graph
            .symbols()
            .filter(|it| base.provenance().is_resource(it));
        // A plan from empty does show what is gone.
        let is_unseen = |address: &String| {
            self.head
                .graph
                .find(address)
                .map_or(self.planned.is_none(), |it| self.impact.includes(&it))
        };
        let address = resources.map(|it| base.graph.address(it)).find(is_unseen)?;
        Some((
            address,
            "the base was not built, so there was no state to plan on".to_owned(),
        ))
    }

    /// Both sides get the same answer to a look-up here, however differently they ask.
    fn replaced(&self, symbol: &Symbol, edited: &Symbols) -> Option<String> {
        let provenance = self.head.provenance();
        let reason = provenance.made_up.get(symbol).cloned();
        if provenance.is_look_up(symbol) {
            // One that waits for a resource to change is read during the apply, and the plan shows that.
            let needs = self.head.graph.upstream([symbol.clone()]);
            let waits = needs
                .iter()
                .any(|it| provenance.is_resource(it) && edited.contains(it));
            let is_unknown = reason.is_some() || (provenance.is_account_specific(symbol) && !waits);
            return self
                .before(symbol)
                .filter(|_| is_unknown)
                .map(|_| "it looks up something else in the real account".to_owned());
        }
        reason.filter(|_| symbol.module > 0 || !symbol.name.starts_with("var."))
    }

    fn excused(&self, symbol: &Symbol) -> Option<String> {
        let address = self.head.graph.address(symbol);
        let mut excused = self
            .head
            .lasting_excuses()
            .filter(|it| it.address == address);
        let is_look_up = self.head.provenance().is_look_up(symbol);
        excused
            .find(|it| it.hides_a_mistake() && !is_look_up)?
            .cause
            .excuse()
    }

    /// An edit may lie in a branch that the guess does not take, or in a block that it gives no instance.
    fn chosen_by_a_guess(&self, symbol: &Symbol, edited: &Symbols) -> Option<String> {
        let (graph, provenance) = (&self.head.graph, self.head.provenance());
        let guess = |parts: &[Part], behind: Symbols| {
            let found = behind
                .iter()
                .find(|it| provenance.made_up.contains_key(it) || provenance.is_look_up(it));
            let workspace = || {
                provenance
                    .reads_default_workspace(parts, &behind)
                    .then(|| "terraform.workspace".to_owned())
            };
            found.map(|it| graph.address(it)).or_else(workspace)
        };
        let (address, mut parts) = (graph.address(symbol), provenance.parts(symbol));
        let has_none =
            |planned: &BTreeSet<String>| !planned.iter().any(|it| without_indexes(it) == address);
        if provenance.is_resource(symbol)
            && self.base.is_some()
            && edited.contains(symbol)
            && self.planned.is_some_and(has_none)
        {
            parts.retain(|(.., it)| matches!(it.name.as_str(), "count" | "for_each"));
            let behind = graph.dependencies_of(symbol, &["count", "for_each"]);
            let mut written = parts
                .iter()
                .map(|(_, file, node)| (*file, *node))
                .chain(behind.iter().flat_map(|it| graph.declarations(it)));
            if written.any(|(file, node)| file.slice(&node.span).contains("fileset(")) {
                return Some(
                    "it is made for each of some files, and none is in the repository".to_owned(),
                );
            }
            return guess(&parts, graph.dependencies_of(symbol, &[])).map(|it| {
                format!("whether it exists rests on `{it}`, whose real value is not known here")
            });
        }
        let (base, old) = self.before(symbol)?;
        let text = |(_, file, node): &Part| without_layout(file.slice(&node.span));
        let written: BTreeSet<_> = base.provenance().parts(&old).iter().map(text).collect();
        let is_touched = |part: &Part| {
            !written.contains(&text(part)) || !provenance.mentioned(*part).is_disjoint(edited)
        };
        let is_shown = !symbol.name.starts_with("output.") || symbol.module > 0;
        let mut touched = parts
            .into_iter()
            .filter(|part| is_shown && part.2.name != "validation" && is_touched(part));
        let choosing = pattern!(
            r#"[^\n=]*(?:[=!<>]=[^\n]*?)?\s\?\s|[\w)}\]]\[[^\]"\d*][^\]]*\]|\blookup\([^,]*,[^,)]*|\sif\s[^\n]*"#
        );
        let chooser = touched.find_map(|part @ (module, file, node)| {
            let mut choices = choosing.find_iter(file.slice(&node.span));
            choices.find_map(|choice| {
                // Of a look-up in a collection, only the key chooses.
                let skipped = choice
                    .as_str()
                    .strip_prefix("lookup(")
                    .and_then(|it| it.find(','))
                    .map_or(0, |it| it + "lookup(".len());
                let span =
                    node.span.start + choice.start() + skipped..node.span.start + choice.end();
                let behind = graph
                    .upstream_until(graph.mentioned(module, file.references_in(&span)), |it| {
                        provenance.is_resource(it)
                    });
                guess(
                    if choice.as_str().contains("terraform.workspace") {
                        std::slice::from_ref(&part)
                    } else {
                        &[]
                    },
                    behind,
                )
            })
        })?;
        Some(format!(
            "which value it takes rests on `{chooser}`, whose real value is not known here"
        ))
    }
}
