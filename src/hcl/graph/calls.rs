//! One module for each call, and the provider blocks that calls hand down.

use std::collections::BTreeMap;

use super::{Graph, Symbol};
use crate::hcl::modules::{Module, modules};
use crate::model::{Configuration, EngineKind};

/// Calls multiply at each level. Those beyond this many share the symbols of an earlier one.
const MOST_CALLS: usize = 2_000;

impl Graph {
    /// Fills `modules`, `callees` and `callers`.
    pub(super) fn follow_calls(&mut self, configuration: &Configuration) {
        let mut folders = modules(configuration).into_iter();
        self.modules.extend(folders.next());
        self.callers.push(Vec::new());
        let folders: BTreeMap<_, _> = folders.map(|it| (it.folder.clone(), it)).collect();
        let mut index = 0;
        while let Some(caller) = self.modules.get(index).cloned() {
            for (call, folder) in caller.local_calls() {
                let call = Symbol::new(index, format!("module.{}", call.label(0)));
                let is_recursive =
                    (self.outward(&call)).any(|it| self.modules[it.module].folder == folder);
                let earlier = (is_recursive || self.modules.len() >= MOST_CALLS)
                    .then(|| self.modules.iter().position(|it| it.folder == folder));
                let callee = earlier.flatten().or_else(|| {
                    self.modules.push(Module {
                        prefix: format!("{}{}.", caller.prefix, call.name),
                        ..folders.get(&folder)?.clone()
                    });
                    self.callers.push(Vec::new());
                    Some(self.modules.len() - 1)
                });
                if let Some(callee) = callee {
                    self.callers[callee].extend((callee > 0).then(|| call.clone()));
                    self.callees.insert(call, callee);
                }
            }
            index += 1;
        }
    }

    pub(crate) fn callee(&self, call: &Symbol) -> Option<usize> {
        self.callees.get(call).copied()
    }

    /// Whether it has all that the engine will read, with symbols of their own for each call.
    pub(crate) fn can_be_cut(&self, engine: EngineKind) -> bool {
        let mut files = self.modules.iter().flat_map(|it| it.files.iter());
        self.callees.len() == self.modules.len() - 1
            && files.all(|it| {
                it.parses() && (engine == EngineKind::OpenTofu || !it.path.contains(".tofu"))
            })
    }

    /// The `source` of a call, or of an argument's call, if the configuration lacks that module.
    pub(crate) fn missing_source(&self, symbol: &Symbol) -> Option<&str> {
        let call = Symbol::new(symbol.module, symbol.block());
        let is_there = self
            .callee(&call)
            .is_some_and(|it| !self.modules[it].files.is_empty());
        let calls = self
            .declarations(&call)
            .filter(|_| call.is_call() && !is_there);
        calls
            .filter_map(|(file, it)| Some(file.bare(it.get("source")?)))
            .last()
    }

    pub(crate) fn caller(&self, module: usize) -> Option<&Symbol> {
        self.callers[module].first()
    }

    /// A symbol, and then each call that leads to it, up to the root's.
    pub(crate) fn outward<'a>(&'a self, symbol: &'a Symbol) -> impl Iterator<Item = &'a Symbol> {
        std::iter::successors(Some(symbol), |it| self.caller(it.module))
    }

    /// The same symbol in every call of its module.
    pub(crate) fn in_every_call<'a>(&'a self, symbol: &'a Symbol) -> impl Iterator<Item = Symbol> {
        let folder = &self.modules[symbol.module].folder;
        let modules = self.modules.iter().enumerate();
        let calls = modules.filter(move |(_, it)| it.folder == *folder);
        calls.map(|(index, _)| Symbol::new(index, &symbol.name))
    }

    /// The block that configures an object's provider, if one does.
    pub(crate) fn provider_block(&self, object: &Symbol) -> Option<Symbol> {
        let (file, _) = self.declarations(object).next()?;
        let block = self.object(object)?;
        let mut name = match block.get("provider") {
            Some(chosen) => file.bare(chosen).split('[').next()?,
            None => block.label(0).split('_').next()?,
        };
        let mut module = object.module;
        loop {
            let symbol = Symbol::new(module, format!("provider.{name}"));
            // One with no settings only stands for what the call passes.
            let has_settings = (self.declarations(&symbol))
                .any(|(_, it)| it.children.iter().any(|it| it.name != "alias"));
            let Some(call) = self.caller(module).filter(|_| !has_settings) else {
                return Some(symbol);
            };
            let passed = (self.declarations(call))
                .find_map(|(file, it)| Some(file.bare(it.get("providers")?.get(name)?)));
            (module, name) = (call.module, passed.unwrap_or(name).split('[').next()?);
        }
    }
}
