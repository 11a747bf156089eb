//! What an edit can affect, and what the engine must have to plan that.
//!
//! References are not all of it: there are providers, `depends_on`, and calls that take all their
//! arguments or none. Where it is unsure, it takes more.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::{Graph, Symbol, Symbols, closure};
use crate::text::pattern;

/// The kinds of symbol that a module can do without. Any other stays as long as its module does.
const OPTIONAL: [&str; 6] = ["check", "import", "local", "module", "output", "provider"];
/// After a call's name, it stands for all that the call holds.
const CONTENTS: &str = "*";

pub(crate) struct Reach<'a> {
    graph: &'a Graph,
    affects: BTreeMap<Symbol, Symbols>,
    needs: BTreeMap<Symbol, Symbols>,
}

impl<'a> Reach<'a> {
    pub(crate) fn new(graph: &'a Graph) -> Self {
        let mut needs = graph.needs.clone();
        for symbol in graph.symbols() {
            let more = graph.provider_block(symbol).into_iter();
            let more = more.chain(awaited(graph, symbol));
            needs.entry(symbol.clone()).or_default().extend(more);
            if let Some(call) = graph.caller(symbol.module) {
                let inner = graph.callee(symbol).map(|_| contents(symbol));
                let held = needs.entry(contents(call)).or_default();
                held.extend(inner.into_iter().chain([symbol.clone()]));
            }
        }
        let mut affects: BTreeMap<Symbol, Symbols> = BTreeMap::new();
        for (symbol, needs) in &needs {
            for need in needs {
                affects
                    .entry(need.clone())
                    .or_default()
                    .insert(symbol.clone());
            }
        }
        for symbol in graph.symbols() {
            let named = named_in(graph, symbol);
            for provider in named.iter().filter(|it| it.kind() == "provider") {
                let arguments = [symbol]
                    .into_iter()
                    .filter(|it| it.name.ends_with(":providers"));
                affects
                    .entry(provider.clone())
                    .or_default()
                    .extend(arguments.cloned());
            }
            needs.entry(symbol.clone()).or_default().extend(named);
        }
        Self {
            graph,
            affects,
            needs,
        }
    }

    /// These, and all that they can affect.
    pub(crate) fn downstream(&self, edited: impl IntoIterator<Item = Symbol>) -> Symbols {
        closure(&self.affects, edited, |_| false)
    }

    /// The least that holds these, and that the engine takes for a whole configuration.
    pub(crate) fn completed(&self, wanted: impl IntoIterator<Item = Symbol>) -> Symbols {
        let graph = self.graph;
        let mut kept = Symbols::new();
        let mut waiting = wanted.into_iter().collect_vec();
        // The calls of a module share its files, so what one of them keeps all of them have.
        let mut folders: BTreeMap<&str, (BTreeSet<usize>, BTreeSet<String>)> = BTreeMap::new();
        let mut entered = vec![0];
        loop {
            if let Some(module) = entered.pop() {
                let (calls, names) = folders.entry(&graph.modules[module].folder).or_default();
                if calls.insert(module) {
                    waiting.extend(names.iter().map(|it| Symbol::new(module, it)));
                    waiting.extend(fixtures(graph, module));
                }
            } else if let Some(symbol) = waiting.pop() {
                if kept.contains(&symbol) {
                    continue;
                }
                let (calls, names) = folders
                    .entry(&graph.modules[symbol.module].folder)
                    .or_default();
                if names.insert(symbol.name.clone()) {
                    waiting.extend(calls.iter().map(|it| Symbol::new(*it, &symbol.name)));
                }
                entered.extend(graph.callee(&symbol));
                waiting.extend(graph.caller(symbol.module).cloned());
                // A `moved` or `removed` block may name what is not there.
                let needs = self.needs.get(&symbol);
                let needs = needs.filter(|_| !["moved", "removed"].contains(&symbol.kind()));
                waiting.extend(needs.into_iter().flatten().cloned());
                kept.insert(symbol);
            } else {
                return kept;
            }
        }
    }
}

fn contents(call: &Symbol) -> Symbol {
    Symbol::new(call.module, format!("{}:{CONTENTS}", call.name))
}

/// What `depends_on` makes it wait for. A data source that waits for a change is unknown in the plan.
fn awaited(graph: &Graph, symbol: &Symbol) -> Symbols {
    let lists = graph.declarations(symbol).filter_map(|(file, node)| {
        let list = match symbol.name.split_once(':') {
            Some((_, argument)) => Some(node).filter(|_| argument == "depends_on"),
            None => node.get("depends_on").filter(|_| symbol.kind() != "module"),
        };
        Some(file.references_in(&list?.span))
    });
    let calls = lists
        .flatten()
        .map(|it| Symbol::new(symbol.module, &it.target));
    let mut awaited: Symbols = calls.map(|it| contents(&it)).collect();
    if ["data", "ephemeral"].contains(&symbol.kind()) {
        let calls = graph.outward(symbol).skip(1);
        awaited.extend(calls.map(|it| Symbol::new(it.module, format!("{}:depends_on", it.name))));
    }
    awaited
}

/// What must be declared for the engine to accept its block, though no value may come from there.
fn named_in(graph: &Graph, symbol: &Symbol) -> Symbols {
    let mut named = Symbols::new();
    for (file, node) in graph.declarations(symbol) {
        if symbol.is_call() {
            let arguments = node
                .children
                .iter()
                .map(|it| format!("{}:{}", symbol.name, it.name));
            named.extend(arguments.map(|it| Symbol::new(symbol.module, it)));
            continue;
        }
        let is_choice = symbol.name.ends_with(":providers") || symbol.kind() == "import";
        let choices = [node]
            .into_iter()
            .filter(|_| is_choice)
            .chain(node.get("provider"));
        for text in choices.map(|it| file.slice(&it.span)) {
            let names = pattern!(r"[\w-]+(?:\.[\w-]+)?")
                .find_iter(text)
                .map(|it| it.as_str());
            let names = names.flat_map(|it| [it.to_owned(), format!("provider.{it}")]);
            named.extend(names.map(|it| Symbol::new(symbol.module, it)));
        }
    }
    named.extend(graph.imported(symbol));
    if symbol.kind() == "data" {
        let checks = graph.modules[symbol.module].blocks("check");
        let mut checks = checks.filter(|(_, it)| {
            it.all("data")
                .any(|it| super::reference_to(it).as_ref() == Some(&symbol.name))
        });
        named.extend(
            checks
                .next()
                .map(|(_, it)| Symbol::new(symbol.module, format!("check.{}", it.label(0)))),
        );
    }
    named.retain(|it| graph.declared.contains_key(it));
    named
}

/// What a module cannot run without, and what a kind of block that is not known here may need.
fn fixtures(graph: &Graph, module: usize) -> Symbols {
    let all = Symbol::new(module, "")..Symbol::new(module + 1, "");
    let is_fixture = |it: &&Symbol| match it.kind() {
        // In a module it may stand for what the call passes.
        "provider" => module > 0,
        kind => !OPTIONAL.contains(&kind) && graph.object(it).is_none(),
    };
    let declared = graph.declared.range(all).map(|(it, _)| it);
    let settings = graph.modules[module].blocks("terraform");
    let settings =
        settings.flat_map(|(file, it)| graph.mentioned(module, file.references_in(&it.span)));
    declared
        .filter(is_fixture)
        .cloned()
        .chain(settings)
        .collect()
}
