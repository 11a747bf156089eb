//! What refers to what, across modules.

mod calls;
mod imports;
mod reach;
mod states;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use itertools::Itertools;

pub(crate) use self::reach::Reach;
pub(crate) use self::states::{OUTPUT_ATTRIBUTES, STATE_READERS};
use super::modules::{Module, ProviderNames};
use super::references::{Access, Reference};
use super::{Node, Outline};
use crate::model::{Configuration, ProviderId, VENDORED};
use crate::text::pattern;

/// Something with a name in one call of a module.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Symbol {
    pub(crate) module: usize,
    /// As a reference spells it; or `module.NAME:ARGUMENT`; or a block's kind and what tells it from
    /// others, such as `output.NAME`, `provider.NAME.ALIAS` and `import.ADDRESS`.
    pub(crate) name: String,
}

pub(crate) type Symbols = BTreeSet<Symbol>;

/// A file, a top-level block, and for a local value or a module's argument its place in that block.
type Position = (usize, usize, Option<usize>);

#[derive(Default)]
pub(crate) struct Graph {
    /// The root, and then one for each call.
    pub(crate) modules: Vec<Module>,
    declared: BTreeMap<Symbol, Vec<Position>>,
    needs: BTreeMap<Symbol, Symbols>,
    /// The module that each `module.NAME` calls.
    callees: BTreeMap<Symbol, usize>,
    /// By module, as the next is.
    callers: Vec<Vec<Symbol>>,
    provider_names: Vec<ProviderNames>,
    /// The readers of a state whose outputs are all known.
    pub(crate) answered: Symbols,
}

const CALL_SETTINGS: [&str; 5] = ["source", "count", "for_each", "lifecycle", "providers"];

impl Symbol {
    pub(crate) fn new(module: usize, name: impl Into<String>) -> Self {
        let name = name.into();
        Self { module, name }
    }

    /// Such as `var` or `module`; of a resource, its type.
    pub(crate) fn kind(&self) -> &str {
        self.name.split('.').next().unwrap_or_default()
    }

    /// The name of its block, which for a call's argument is the call.
    pub(crate) fn block(&self) -> &str {
        self.name.split(':').next().unwrap_or_default()
    }

    pub(crate) fn is_call(&self) -> bool {
        self.kind() == "module" && !self.name.contains(':')
    }
}

/// The name by which others refer to a block.
pub(crate) fn reference_to(block: &Node) -> Option<String> {
    let labels = block.labels.join(".");
    match block.name.as_str() {
        "resource" => Some(labels),
        "variable" => Some(format!("var.{labels}")),
        "data" | "ephemeral" | "output" | "module" => Some(format!("{}.{labels}", block.name)),
        _ => None,
    }
}

/// `None` for the blocks that only hold others.
pub(crate) fn symbol_name(file: &Outline, block: &Node) -> Option<String> {
    let argument = match block.name.as_str() {
        "locals" | "terraform" => return None,
        "provider" => block.get("alias"),
        "import" => block.get("to"),
        "moved" | "removed" => block.get("from"),
        _ => None,
    };
    let argument = argument.map(|it| without_indexes(file.bare(it)));
    let heading = [&block.name].into_iter().chain(&block.labels);
    let heading = || heading.chain(&argument).join(".").replace(':', "");
    Some(reference_to(block).unwrap_or_else(heading))
}

pub(crate) fn without_indexes(address: &str) -> String {
    (pattern!(r#"\[(?:"(?:[^"\\]|\\.)*"|[^\]]*)\]"#).replace_all(address, "")).into_owned()
}

impl Graph {
    pub(crate) fn new(configuration: &Configuration) -> Self {
        let mut graph = Self::default();
        graph.follow_calls(configuration);
        graph.provider_names = graph.modules.iter().map(Module::provider_names).collect();
        (0..graph.modules.len()).for_each(|module| graph.declare(module));
        let needs = graph
            .declared
            .keys()
            .map(|it| (it.clone(), graph.find_needs(it)));
        graph.needs = needs.collect();
        graph.answered = graph.answered_readers(configuration);
        graph
    }

    fn declare(&mut self, index: usize) {
        let module = &self.modules[index];
        for (file, outline) in module.files.iter().enumerate() {
            for (place, block) in outline.nodes.iter().enumerate() {
                let mut add = |name: String, child| {
                    let positions = self.declared.entry(Symbol::new(index, name)).or_default();
                    positions.push((file, place, child));
                };
                symbol_name(outline, block)
                    .into_iter()
                    .for_each(|name| add(name, None));
                for (child, node @ Node { name, .. }) in block.children.iter().enumerate() {
                    match block.name.as_str() {
                        "check" => reference_to(node)
                            .into_iter()
                            .for_each(|it| add(it, Some(child))),
                        "locals" => add(format!("local.{name}"), Some(child)),
                        "module" => add(format!("module.{}:{name}", block.label(0)), Some(child)),
                        _ => {}
                    }
                }
            }
        }
    }

    fn find_needs(&self, symbol: &Symbol) -> Symbols {
        let mut needs: Symbols = (self.parts(symbol).into_iter())
            .flat_map(|(file, span)| self.mentioned(symbol.module, file.references_in(span)))
            .collect();
        if let Some((call, _)) = symbol.name.split_once(':') {
            needs.insert(Symbol::new(symbol.module, call));
        }
        needs.extend(self.import_of(symbol));
        // Whether an import has a target rests on what decides the target's instances.
        let target = self.imported(symbol);
        needs.extend(target.iter().flat_map(|it| self.mentioned_by(it, &[])));
        for call in &self.callers[symbol.module] {
            needs.insert(match symbol.name.strip_prefix("var.") {
                Some(name) => Symbol::new(call.module, format!("{}:{name}", call.name)),
                None => call.clone(),
            });
        }
        needs
    }

    /// A call's arguments are symbols of their own, so they are no part of it.
    pub(crate) fn parts(&self, symbol: &Symbol) -> Vec<(&Outline, &Range<usize>)> {
        let mut parts = Vec::new();
        for (file, node) in self.declarations(symbol) {
            if symbol.is_call() {
                let settings = CALL_SETTINGS.iter().filter_map(|name| node.get(name));
                parts.extend(settings.map(|setting| (file, &setting.span)));
            } else if symbol.name.starts_with("import.") {
                let settings = node.children.iter().filter(|it| it.name != "to");
                parts.extend(settings.map(|setting| (file, &setting.span)));
            } else {
                parts.push((file, &node.span));
            }
        }
        parts
    }

    pub(crate) fn mentioned(&self, module: usize, references: &[Reference]) -> Symbols {
        let mut found = Symbols::new();
        for reference in references {
            let symbol = Symbol::new(module, &reference.target);
            if let Some(&callee) = self.callees.get(&symbol) {
                let is_repeated = self
                    .declarations(&symbol)
                    .any(|(_, call)| call.is_repeated());
                if let Some(Access::Attribute(name)) =
                    reference.accesses.get(usize::from(is_repeated))
                {
                    found.insert(Symbol::new(callee, format!("output.{name}")));
                } else {
                    let outputs = Symbol::new(callee, "output.")..Symbol::new(callee, "output/");
                    found.extend(self.declared.range(outputs).map(|(it, _)| it.clone()));
                }
            }
            found.insert(symbol);
        }
        found
    }

    pub(crate) fn symbols(&self) -> impl Iterator<Item = &Symbol> {
        self.declared.keys()
    }

    /// An override file makes it more than one.
    pub(crate) fn declarations(
        &self,
        symbol: &Symbol,
    ) -> impl Iterator<Item = (&Outline, &Node)> + use<'_> {
        let module = &self.modules[symbol.module];
        let positions = self.declared.get(symbol).into_iter().flatten();
        positions.map(move |&(file, block, child)| {
            let (file, block) = (&module.files[file], &module.files[file].nodes[block]);
            (file, child.map_or(block, |child| &block.children[child]))
        })
    }

    /// The block, if the symbol is a resource, a data source or an ephemeral resource.
    pub(crate) fn object(&self, symbol: &Symbol) -> Option<&Node> {
        let (_, block) = self.declarations(symbol).next()?;
        (block.labels.len() == 2 && reference_to(block).is_some()).then_some(block)
    }

    /// A data source that asks something outside the configuration.
    pub(crate) fn is_look_up(&self, symbol: &Symbol) -> bool {
        self.object(symbol).is_some_and(|block| {
            block.name != "resource"
                && !self.answered.contains(symbol)
                && (self.provider(symbol)).is_none_or(|it| it.facts().is_look_up(block.label(0)))
        })
    }

    pub(crate) fn is_resource(&self, symbol: &Symbol) -> bool {
        self.object(symbol).is_some_and(|it| it.name == "resource")
    }

    pub(crate) fn provider(&self, symbol: &Symbol) -> Option<ProviderId> {
        let (file, _) = self.declarations(symbol).next()?;
        self.provider_names[symbol.module].of(file, self.object(symbol)?)
    }

    pub(crate) fn address(&self, symbol: &Symbol) -> String {
        format!("{}{}", self.modules[symbol.module].prefix, symbol.name)
    }

    /// The symbol behind an instance's address.
    pub(crate) fn find(&self, address: &str) -> Option<Symbol> {
        let plain = without_indexes(address);
        let (mut module, mut rest) = (0, plain.as_str());
        while let Some((name, inner)) = rest
            .strip_prefix("module.")
            .and_then(|it| it.split_once('.'))
        {
            module = *self
                .callees
                .get(&Symbol::new(module, format!("module.{name}")))?;
            rest = inner;
        }
        Some(Symbol::new(module, rest)).filter(|symbol| self.declared.contains_key(symbol))
    }

    /// The variable that a call's argument sets.
    pub(crate) fn parameter(&self, argument: &Symbol) -> Option<Symbol> {
        let (call, name) = argument.name.split_once(':')?;
        let callee = self.callees.get(&Symbol::new(argument.module, call))?;
        Some(Symbol::new(*callee, format!("var.{name}")))
    }

    /// The symbol that a line belongs to, in the first call of its module, and the argument or inner
    /// block that it is in.
    pub(crate) fn at(&self, path: &str, line: u32) -> Option<(Symbol, Option<&Node>)> {
        let (module, file) = (self.modules.iter().enumerate())
            .find_map(|(index, it)| Some((index, it.files.iter().find(|it| it.path == path)?)))?;
        let mut lines = file.text.split_inclusive('\n').map(str::len);
        let start: usize = lines.by_ref().take((line as usize).checked_sub(1)?).sum();
        let end = start + lines.next()?;
        let touches = |span: &Range<usize>| span.start < end && start < span.end;
        let block = file.nodes.iter().find(|node| touches(&node.span))?;
        let part = block.children.iter().find(|node| touches(&node.span));
        match (block.name.as_str(), part) {
            ("locals", Some(part)) => {
                Some((Symbol::new(module, format!("local.{}", part.name)), None))
            }
            ("module", Some(part)) => {
                let name = format!("module.{}:{}", block.label(0), part.name);
                Some((Symbol::new(module, name), None))
            }
            ("import" | "check", _) => Some((Symbol::new(module, symbol_name(file, block)?), None)),
            _ => {
                let part = part.filter(|_| block.span.start < start);
                Some((Symbol::new(module, reference_to(block)?), part))
            }
        }
    }

    /// Where it is declared; for what a remote module declares, the user's own call of that module.
    pub(crate) fn place(&self, symbol: &Symbol) -> Option<(String, u32)> {
        let declarations = self
            .outward(symbol)
            .filter_map(|it| self.declarations(it).next());
        let mut own = declarations.filter(|(file, _)| !file.path.starts_with(VENDORED));
        own.next()
            .map(|(file, node)| (file.path.clone(), file.line_of(node.span.start)))
    }

    /// Everything that these arguments of a block depend on, with what decides its instances.
    pub(crate) fn dependencies_of(&self, symbol: &Symbol, arguments: &[&str]) -> Symbols {
        self.upstream(self.mentioned_by(symbol, arguments))
    }

    /// Only what they refer to themselves.
    pub(crate) fn mentioned_by(&self, symbol: &Symbol, arguments: &[&str]) -> Symbols {
        let mut start: Symbols = self.callers[symbol.module].iter().cloned().collect();
        for (file, block) in self.declarations(symbol) {
            for part in &block.children {
                let name = part.setting();
                if arguments.contains(&name) || matches!(name, "count" | "for_each") {
                    start.extend(self.mentioned(symbol.module, file.references_in(&part.span)));
                }
            }
            if let Some(switch) = block.switch() {
                start.extend(self.mentioned(symbol.module, file.references_in(&switch.span)));
            }
        }
        start
    }

    /// These, and everything that they depend on.
    pub(crate) fn upstream(&self, start: impl IntoIterator<Item = Symbol>) -> Symbols {
        self.upstream_until(start, |_| false)
    }

    /// The same, but not what lies behind a symbol that `stops`.
    pub(crate) fn upstream_until(
        &self,
        start: impl IntoIterator<Item = Symbol>,
        stops: impl Fn(&Symbol) -> bool,
    ) -> Symbols {
        closure(&self.needs, start, stops)
    }

    /// These, and everything that depends on them, but not through a symbol that `stops`.
    pub(crate) fn downstream_until(
        &self,
        start: Symbols,
        stops: impl Fn(&Symbol) -> bool,
    ) -> Symbols {
        let mut needed_by: BTreeMap<Symbol, Symbols> = BTreeMap::new();
        for (symbol, needs) in &self.needs {
            for need in needs {
                needed_by
                    .entry(need.clone())
                    .or_default()
                    .insert(symbol.clone());
            }
        }
        closure(&needed_by, start, stops)
    }

    /// Every symbol, each after those that it refers to and after its provider's block.
    pub(crate) fn in_dependency_order(&self) -> Vec<Symbol> {
        let (mut order, mut seen) = (Vec::new(), Symbols::new());
        let mut waiting = self.symbols().map(|it| (it.clone(), false)).collect_vec();
        waiting.reverse();
        while let Some((symbol, is_ready)) = waiting.pop() {
            if is_ready {
                order.push(symbol);
            } else if let Some(needs) = self.needs.get(&symbol)
                && seen.insert(symbol.clone())
            {
                let first = needs.iter().cloned().chain(self.provider_block(&symbol));
                waiting.push((symbol, true));
                waiting.extend(first.map(|it| (it, false)));
            }
        }
        order
    }
}

fn closure(
    edges: &BTreeMap<Symbol, Symbols>,
    start: impl IntoIterator<Item = Symbol>,
    stops: impl Fn(&Symbol) -> bool,
) -> Symbols {
    let mut waiting: Vec<_> = start.into_iter().collect();
    let mut found = Symbols::new();
    while let Some(symbol) = waiting.pop() {
        let next = edges.get(&symbol).filter(|_| !stops(&symbol));
        if found.insert(symbol) {
            waiting.extend(next.into_iter().flatten().cloned());
        }
    }
    found
}
