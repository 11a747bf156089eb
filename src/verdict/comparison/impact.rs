//! What a change can have an effect on, before anything is planned.

use std::collections::{BTreeMap, BTreeSet};

use super::traced_root::TracedRoot;
use crate::hcl::graph::{Graph, Symbol, Symbols};
use crate::hcl::modules::quoted;
use crate::hcl::terms::{DataFiles, Inlined, Inputs, Terms, Value, changed_files};
use crate::model::LinkedOutputs;
use crate::rewrite::values::typed;
use crate::verdict::snapshot::variables::takes_text;

pub(crate) enum Impact {
    Everything,
    /// The head's symbols that an edit is in, with all that depends on them.
    Only(Symbols),
}

impl Impact {
    pub(crate) fn between(base: &TracedRoot, head: &TracedRoot) -> Self {
        let mut edited = differing_values(base, head, &head.files_changed_since(base));
        edited.extend(head.upgraded_since(base).cloned());
        Self::Only(head.graph.downstream_until(edited, |_| false))
    }

    /// With all that it depends on, and its providers' settings.
    pub(crate) fn with_its_needs(&self, graph: &Graph) -> Symbols {
        let reached = graph.symbols().filter(|it| self.includes(it));
        graph.upstream(
            reached.flat_map(|it| graph.provider_block(it).into_iter().chain([it.clone()])),
        )
    }

    pub(crate) fn includes(&self, symbol: &Symbol) -> bool {
        match self {
            Self::Everything => true,
            Self::Only(reached) => reached.contains(symbol),
        }
    }
}

/// The head's symbols that come to something else than the base's.
pub(super) fn differing_values(
    base: &TracedRoot,
    head: &TracedRoot,
    files: &BTreeSet<String>,
) -> Symbols {
    let mut terms = Terms::default();
    let old = base.inlined(files, 0).add_all(&mut terms);
    let new = head.inlined(files, 1).add_all(&mut terms);
    let mut parts = |side: &Inlined, it: &Symbol| {
        let provider = side.provider_settings(&mut terms, it);
        (
            side.value(it),
            side.body(it),
            side.instances(&mut terms, it),
            provider,
        )
    };
    let differs = |symbol: &&Symbol| {
        let before = base.graph.find(&head.graph.address(symbol));
        before.map(|it| parts(&old, &it)) != Some(parts(&new, symbol))
    };
    head.graph.symbols().filter(differs).cloned().collect()
}

fn linked_values(linked: &LinkedOutputs) -> BTreeMap<String, Value> {
    let values = linked.values.iter().map(|(name, output)| {
        let value = match output {
            Some(it) => Value::Partial([&it.value, &it.varied].map(|value| typed(value, &it.kind))),
            None => Value::Unknown(format!("{} {name}", linked.producer)),
        };
        (name.clone(), value)
    });
    values.collect()
}

impl TracedRoot<'_> {
    pub(super) fn files_changed_since(&self, base: &TracedRoot) -> BTreeSet<String> {
        changed_files([base.side, self.side].map(|it| &it.configuration.files))
    }

    pub(super) fn upgraded_since(&self, base: &TracedRoot) -> impl Iterator<Item = &Symbol> {
        self.graph
            .symbols()
            .filter(|it| self.is_upgraded_since(base, it))
    }

    /// Whether another engine, or another release of its provider, plans it.
    pub(super) fn is_upgraded_since(&self, base: &TracedRoot, symbol: &Symbol) -> bool {
        let (old, new) = (&base.side.toolchain, &self.side.toolchain);
        let is_moved =
            |it| (old.providers.get(&it)).is_some_and(|old| new.providers.get(&it) != Some(old));
        old.engine_version != new.engine_version
            || self.graph.provider(symbol).is_some_and(is_moved)
    }

    /// With no symbol added yet. `side` is 0 for the base, and 1 for the head.
    pub(crate) fn inlined<'a>(&'a self, changed: &'a BTreeSet<String>, side: usize) -> Inlined<'a> {
        let configuration = &self.side.configuration;
        // A variable loses only its validations, and has a term of its own if it is guessed.
        let placeholders = self.filled.made_up.keys();
        let placeholders = placeholders.filter(|it| !it.name.starts_with("var."));
        let files = DataFiles {
            files: &configuration.files,
            changed,
            side,
        };
        let inputs = Inputs {
            files,
            workspace: configuration.workspace.as_deref(),
            values: self.variable_values(),
            links: (configuration.links.iter())
                .map(|(address, it)| (address.clone(), linked_values(it)))
                .collect(),
            placeholders: placeholders.cloned().collect(),
        };
        Inlined::new(&self.graph, inputs)
    }

    fn variable_values(&self) -> BTreeMap<String, Value> {
        let configuration = &self.side.configuration;
        let mut values = BTreeMap::new();
        for file in &self.variable_files {
            let value = |it| Value::Expression(file.native(it).to_owned());
            values.extend(file.nodes.iter().map(|it| (it.name.clone(), value(it))));
        }
        for (_, block) in self.graph.modules[0].blocks("variable") {
            let name = block.label(0);
            let given = configuration.variables.get(name);
            // A guess can still differ between the commits, as where its type does.
            let guess = self.filled.configuration.variables.get(name);
            let unknown = |origin: &str| Value::Unknown(format!("{name} {origin} {guess:?}"));
            let value = match (configuration.guessed.get(name), given) {
                (Some(guess), Some(text)) if guess.varied.starts_with('"') => {
                    Value::Partial([quoted(text), guess.varied.clone()])
                }
                (Some(guess), Some(text)) => Value::Partial([text.clone(), guess.varied.clone()]),
                (Some(guess), None) => unknown(&guess.varied),
                (None, Some(text)) if takes_text(&self.graph, name) => Value::Text(text.clone()),
                (None, Some(text)) => Value::Expression(text.clone()),
                _ => match (configuration.undecided.get(name), self.own_value(name)) {
                    (Some(given), own) => unknown(&format!(
                        "{:?} {:?} {own:?}",
                        given.literals, given.computed
                    )),
                    (None, None) => unknown(""),
                    (None, Some(_)) => continue,
                },
            };
            values.insert(name.to_owned(), value);
        }
        values
    }

    /// What a variable file or its default gives a root variable, as it is written.
    pub(super) fn own_value(&self, name: &str) -> Option<String> {
        let given = self
            .variable_files
            .iter()
            .rev()
            .find_map(|file| Some(file.bare(file.nodes.iter().find(|it| it.name == name)?)));
        let declarations = self
            .graph
            .declarations(&Symbol::new(0, format!("var.{name}")));
        let default = || {
            declarations
                .filter_map(|(file, it)| Some(file.bare(it.get("default")?)))
                .last()
        };
        given.or_else(default).map(str::to_owned)
    }
}
