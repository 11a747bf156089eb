//! The term of each symbol of one commit.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::Term;
use super::expression::{Reader, Scope};
use super::files::DataFiles;
use super::simplify::EVERY_ATTRIBUTE;
use super::store::{Operation, Source, Terms};
use crate::hcl::graph::{Graph, OUTPUT_ATTRIBUTES, Symbol};
use crate::model::ProviderFacts;

/// What a run gives a root variable, or finds of another root's output.
pub(crate) enum Value {
    Text(String),
    Expression(String),
    /// With all that is known of where it comes from.
    Unknown(String),
    /// Two expressions that are alike in what is known of it.
    Partial([String; 2]),
}

pub(crate) struct Inputs<'a> {
    pub(crate) files: DataFiles<'a>,
    pub(crate) workspace: Option<&'a str>,
    pub(crate) values: BTreeMap<String, Value>,
    /// By the address of a block that reads another root's state, the outputs that it finds.
    pub(crate) links: BTreeMap<String, BTreeMap<String, Value>>,
    /// Those that the run took out.
    pub(crate) placeholders: BTreeSet<Symbol>,
}

pub(crate) struct Inlined<'a> {
    graph: &'a Graph,
    inputs: Inputs<'a>,
    /// What a reference to each symbol gives.
    values: BTreeMap<Symbol, Term>,
    /// Each block's arguments; the value itself, where it has no block.
    bodies: BTreeMap<Symbol, Term>,
    /// The keys of each repeated block's instances, and what `each.value` is.
    repetitions: BTreeMap<Symbol, [Term; 2]>,
    /// The `enabled` of each block that has one.
    switches: BTreeMap<Symbol, Term>,
}

/// The block that an expression is written in.
struct Place<'a> {
    inlined: &'a Inlined<'a>,
    symbol: &'a Symbol,
}

impl Scope for Place<'_> {
    fn resolve(&self, terms: &mut Terms, name: &str) -> Term {
        let (Self { inlined, symbol }, graph) = (self, self.inlined.graph);
        let block = symbol.block();
        let repetition = inlined.repetitions.get(&Symbol::new(symbol.module, block));
        let folder = |module: usize| format!("/{}", graph.modules[module].folder);
        let target = Symbol::new(symbol.module, name);
        match (name, repetition) {
            ("each.key", Some([keys, _])) => terms.element(*keys),
            ("each.value", Some([_, value])) => *value,
            ("count.index", _) => terms.make(Operation::Position, &[]),
            ("path.module", _) => terms.text(&folder(symbol.module)),
            ("path.root" | "path.cwd", _) => terms.text(&folder(0)),
            ("terraform.workspace", _) => match inlined.inputs.workspace {
                Some(workspace) => terms.text(workspace),
                None => terms.unknown(Source::Workspace, name, &[]),
            },
            _ => match (graph.callee(&target), inlined.values.get(&target)) {
                (_, Some(value)) => *value,
                (Some(callee), _) => inlined.outputs(terms, &target, callee),
                _ => terms.make(Operation::Call(name.to_owned()), &[]),
            },
        }
    }
}

impl<'a> Inlined<'a> {
    pub(crate) fn new(graph: &'a Graph, inputs: Inputs<'a>) -> Self {
        Self {
            graph,
            inputs,
            values: BTreeMap::new(),
            bodies: BTreeMap::new(),
            repetitions: BTreeMap::new(),
            switches: BTreeMap::new(),
        }
    }

    pub(crate) fn add_all(mut self, terms: &mut Terms) -> Self {
        for symbol in self.graph.in_dependency_order() {
            self.add(terms, &symbol);
        }
        self
    }

    pub(crate) fn body(&self, symbol: &Symbol) -> Option<Term> {
        self.bodies.get(symbol).copied()
    }

    pub(crate) fn value(&self, symbol: &Symbol) -> Option<Term> {
        self.values.get(symbol).copied()
    }

    /// The keys of a block's instances, and those of each repeated call that leads to it.
    pub(crate) fn instances(&self, terms: &mut Terms, symbol: &Symbol) -> Term {
        let outward = self.graph.outward(symbol);
        let keys = outward.filter_map(|it| {
            let keys = self.repetitions.get(it).map(|[keys, _]| keys);
            keys.or(self.switches.get(it)).copied()
        });
        terms.make(Operation::List, &keys.collect_vec())
    }

    /// The settings of an object's provider block: those that say whose objects are meant, and the rest.
    pub(crate) fn provider_settings(&self, terms: &mut Terms, object: &Symbol) -> [Term; 2] {
        let block = self.graph.provider_block(object);
        let settings = block.and_then(|it| self.body(&it));
        let settings = settings.map(|it| terms.entries(it)).unwrap_or_default();
        let provider = self.graph.provider(object);
        let facts = provider.map_or(ProviderFacts::of(""), |it| it.facts());
        let (addressing, rest) = settings.into_iter().partition(|[name, value]| {
            facts.may_point_elsewhere(terms.literal(*name).unwrap_or_default())
                && !terms.is_unset(*value)
        });
        [addressing, rest].map(|it| terms.object(Operation::Block, it))
    }

    /// All that it refers to must have been added.
    pub(crate) fn add(&mut self, terms: &mut Terms, symbol: &Symbol) {
        let graph = self.graph;
        let Some((file, node)) = graph.declarations(symbol).last() else {
            return;
        };
        let kind = symbol.kind();
        let is_value = kind == "local" || symbol.name.contains(':');
        if !is_value {
            self.add_repetition(terms, symbol);
        }
        let value = match kind {
            _ if is_value => self.reading(terms, symbol, |it| it.value(file, node)),
            "module" if self.inputs.placeholders.contains(symbol) => {
                terms.text(&graph.address(symbol))
            }
            "module" => return,
            "var" => self.variable(terms, symbol),
            _ => self.block(terms, symbol),
        };
        self.bodies.insert(symbol.clone(), value);
        let value = match kind {
            "output" => terms.attribute(value, "value"),
            _ if graph.object(symbol).is_some() => {
                let unchanged = terms.object(Operation::Object, Vec::new());
                self.object(terms, symbol, &graph.address(symbol), unchanged)
            }
            _ => value,
        };
        self.set(terms, symbol, value);
        if kind == "var" {
            // Its validations refer to it.
            let body = self.block(terms, symbol);
            self.bodies.insert(symbol.clone(), body);
        }
    }

    /// Says what the plan does to a resource that has the address `before` in the base: it changes
    /// these attributes, or with none given all of them.
    pub(crate) fn mark(
        &mut self,
        terms: &mut Terms,
        symbol: &Symbol,
        before: &str,
        changed: Option<&BTreeSet<&str>>,
        is_certain: bool,
    ) {
        let address = self.graph.address(symbol);
        let cause = terms.text(&address);
        let cause = match is_certain {
            true => cause,
            false => terms.unknown(Source::Change, &address, &[cause]),
        };
        let names = changed.map_or(vec![EVERY_ATTRIBUTE], |it| it.iter().copied().collect());
        let entries = names.iter().map(|it| [terms.text(it), cause]).collect();
        let changed = terms.object(Operation::Object, entries);
        let value = self.object(terms, symbol, before, changed);
        self.set(terms, symbol, value);
    }

    fn set(&mut self, terms: &mut Terms, symbol: &Symbol, mut value: Term) {
        if self.inputs.placeholders.contains(symbol) && self.graph.object(symbol).is_none() {
            value = terms.unknown(Source::Placeholder, &self.graph.address(symbol), &[value]);
        }
        self.values.insert(symbol.clone(), value);
    }

    fn reading<T>(
        &self,
        terms: &mut Terms,
        symbol: &Symbol,
        read: impl FnOnce(&mut Reader) -> T,
    ) -> T {
        read(&mut Reader {
            terms,
            scope: &Place {
                inlined: self,
                symbol,
            },
            files: self.inputs.files,
            bound: Vec::new(),
            given: None,
        })
    }

    /// As the last declaration that has it sets it.
    fn argument(&self, terms: &mut Terms, symbol: &Symbol, name: &str) -> Option<Term> {
        let declarations = self.graph.declarations(symbol);
        let (file, node) = declarations
            .filter_map(|(file, it)| Some((file, it.get(name)?)))
            .last()?;
        Some(self.reading(terms, symbol, |it| it.value(file, node)))
    }

    fn add_repetition(&mut self, terms: &mut Terms, symbol: &Symbol) {
        let switches = self.graph.declarations(symbol);
        if let Some((file, node)) = switches
            .filter_map(|(file, it)| Some((file, it.switch()?)))
            .last()
        {
            let switch = self.reading(terms, symbol, |it| it.value(file, node));
            let count = [switch, terms.scalar(1), terms.scalar(0)];
            self.switches
                .insert(symbol.clone(), terms.conditional(count));
        }
        let repetition = if let Some(collection) = self.argument(terms, symbol, "for_each") {
            [terms.keys(collection), terms.element(collection)]
        } else if let Some(count) = self.argument(terms, symbol, "count") {
            [count, terms.absent()]
        } else {
            return;
        };
        self.repetitions.insert(symbol.clone(), repetition);
    }

    fn repeated(&self, terms: &mut Terms, symbol: &Symbol, instance: Term) -> Term {
        let absent = terms.absent();
        self.repetitions.get(symbol).map_or(instance, |[keys, _]| {
            terms.make(Operation::For, &[*keys, absent, instance, absent])
        })
    }

    fn outputs(&self, terms: &mut Terms, call: &Symbol, callee: usize) -> Term {
        let all = Symbol::new(callee, "output.")..Symbol::new(callee, "output/");
        let outputs = self.values.range(all);
        let entries = outputs.map(|(it, value)| [terms.text(&it.name["output.".len()..]), *value]);
        let entries = entries.collect();
        let instance = terms.object(Operation::Object, entries);
        self.repeated(terms, call, instance)
    }

    /// An override's arguments take the place of the original's.
    fn block(&self, terms: &mut Terms, symbol: &Symbol) -> Term {
        let declarations = self.graph.declarations(symbol);
        let bodies = declarations
            .map(|(file, node)| self.reading(terms, symbol, |it| it.body(file, node)))
            .collect_vec();
        // Several `import` blocks may name one resource.
        if symbol.name.starts_with("import.") {
            return terms.make(Operation::List, &bodies);
        }
        let entries = bodies.iter().flat_map(|it| terms.entries(*it)).collect();
        terms.object(Operation::Block, entries)
    }

    fn object(&self, terms: &mut Terms, symbol: &Symbol, address: &str, changed: Term) -> Term {
        let body = self.body(symbol).unwrap_or_else(|| terms.absent());
        let Some(block) = self.graph.object(symbol) else {
            return body;
        };
        let (kind, name) = (terms.text(block.label(0)), self.graph.address(symbol));
        let given = self.inputs.links.get(&name);
        if let Some(outputs) = given.filter(|_| symbol.reads_a_state()) {
            let instance = self.state(terms, symbol, body, outputs);
            return self.repeated(terms, symbol, instance);
        }
        let is_look_up = self.graph.is_look_up(symbol);
        let mut instance = if is_look_up {
            let [account, _] = self.provider_settings(terms, symbol);
            let is_neutral = ProviderFacts::is_account_neutral(block.label(0));
            let source = match is_neutral {
                true => Source::Account,
                false => Source::LookUp,
            };
            terms.unknown(source, &name, &[kind, body, account])
        } else if block.name == "resource" {
            terms.make(Operation::Resource(address.to_owned()), &[body, changed])
        } else {
            terms.call(&format!("data.{}", block.label(0)), &[body])
        };
        if self.inputs.placeholders.contains(symbol) {
            instance = terms.unknown(Source::Placeholder, &name, &[instance]);
        }
        if let Some(attributes) = given {
            let source = (Source::Placeholder, &*name);
            let entries = attributes
                .iter()
                .map(|(it, value)| [terms.text(it), self.given(terms, symbol, source, value)]);
            let entries = entries.collect();
            let given = terms.object(Operation::Object, entries);
            instance = terms.call("merge", &[instance, given]);
        }
        self.repeated(terms, symbol, instance)
    }

    fn state(
        &self,
        terms: &mut Terms,
        symbol: &Symbol,
        body: Term,
        outputs: &BTreeMap<String, Value>,
    ) -> Term {
        let address = self.graph.address(symbol);
        let entries = outputs.iter().map(|(name, value)| {
            let whole = format!("{address}.outputs.{name}");
            [
                terms.text(name),
                self.given(terms, symbol, (Source::Placeholder, &whole), value),
            ]
        });
        let entries = entries.collect();
        let mut outputs = terms.object(Operation::Object, entries);
        let defaults = terms.attribute(body, "defaults");
        if !terms.is_unset(defaults) {
            outputs = terms.call("merge", &[defaults, outputs]);
        }
        let entries = OUTPUT_ATTRIBUTES.map(|it| [terms.text(it), outputs]);
        terms.object(Operation::Object, entries.into())
    }

    /// `source` and `name` are those of whatever is unknown in it.
    fn given(
        &self,
        terms: &mut Terms,
        symbol: &Symbol,
        (source, name): (Source, &str),
        value: &Value,
    ) -> Term {
        self.reading(terms, symbol, |reader| match value {
            Value::Text(text) => reader.terms.text(text),
            Value::Expression(text) => reader.written(text),
            Value::Unknown(origin) => {
                let identity = reader.terms.text(origin);
                reader.terms.unknown(source, name, &[identity])
            }
            Value::Partial(texts) => {
                let [value, other] = texts.each_ref().map(|it| reader.written(it));
                reader.terms.where_alike(name, value, other)
            }
        })
    }

    fn variable(&self, terms: &mut Terms, symbol: &Symbol) -> Term {
        let name = &symbol.name["var.".len()..];
        let given = match self.graph.caller(symbol.module) {
            Some(call) => self.value(&Symbol::new(call.module, format!("{}:{name}", call.name))),
            None => (self.inputs.values.get(name))
                .map(|it| self.given(terms, symbol, (Source::Variable, &symbol.name), it)),
        };
        let nullable = self.argument(terms, symbol, "nullable");
        let refuses_null = nullable.is_some_and(|it| terms.literal(it) == Some("false"));
        let value = given
            .filter(|it| !(refuses_null && terms.is_unset(*it)))
            .or_else(|| self.argument(terms, symbol, "default"))
            .unwrap_or_else(|| terms.absent());
        match self.argument(terms, symbol, "type") {
            Some(kind) => terms.with_defaults(value, kind),
            None => value,
        }
    }
}
