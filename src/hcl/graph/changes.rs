//! What differs between the graphs of two commits.

use super::{CALL_SETTINGS, Graph, Symbol, Symbols};
use crate::hcl::modules::Module;
use crate::hcl::scanner::without_layout;

impl Graph {
    /// The symbols that are new, gone or written differently since `before`.
    pub(crate) fn changed_since(&self, before: &Self) -> Symbols {
        let mut changed = Symbols::new();
        for (index, module) in self.modules.iter().enumerate() {
            let old = before.counterpart(module);
            let now = self.symbols().filter(|it| it.module == index);
            let gone = before.symbols().filter(|it| Some(it.module) == old);
            for Symbol { name, .. } in now.chain(gone) {
                let symbol = Symbol::new(index, name);
                let is_same = |old| self.is_same(&symbol, before, &Symbol::new(old, name));
                if !old.is_some_and(is_same) {
                    changed.insert(symbol);
                }
            }
        }
        changed
    }

    /// The module that the same call leads to here, or else the one in the same folder.
    fn counterpart(&self, other: &Module) -> Option<usize> {
        let mut calls = other.prefix.split('.').skip(1).step_by(2);
        let called = calls.try_fold(0, |module, name| {
            let call = Symbol::new(module, format!("module.{name}"));
            self.callees.get(&call).copied()
        });
        let called = called.filter(|it| *it < self.modules.len());
        called.or_else(|| self.modules.iter().position(|it| it.folder == other.folder))
    }

    /// A call's new source or version is no change in itself where its code is compared with the old one's.
    fn is_same(&self, symbol: &Symbol, before: &Self, old: &Symbol) -> bool {
        let (call, argument) = symbol.name.split_once(':').unwrap_or((&symbol.name, ""));
        let callee = self.callees.get(&Symbol::new(symbol.module, call));
        let old_callee = before.callees.get(&Symbol::new(old.module, call));
        let is_compared = callee.zip(old_callee).is_some_and(|(callee, old_callee)| {
            before.counterpart(&self.modules[*callee]) == Some(*old_callee)
        });
        match argument {
            "source" | "version" if is_compared => true,
            "" if is_compared => {
                let settings = CALL_SETTINGS.iter().filter(|it| **it != "source");
                settings.map(|it| format!("{call}:{it}")).all(|name| {
                    self.meaning(&Symbol::new(symbol.module, &name))
                        == before.meaning(&Symbol::new(old.module, &name))
                })
            }
            _ => self.meaning(symbol) == before.meaning(old),
        }
    }

    fn meaning(&self, symbol: &Symbol) -> Vec<Vec<u8>> {
        let parts = self.parts(symbol).into_iter();
        parts
            .map(|(file, span)| without_layout(file.slice(span)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Configuration, Files};

    #[test]
    fn a_new_source_changes_only_what_its_code_changes() {
        let graph = |b: &str| {
            let main = format!("module \"a\" {{ source = \"./v1\" }}\nmodule \"b\" {{\n{b}\n}}\n");
            let files = Files::of(&[
                ("main.tf", &main),
                ("v1/main.tf", "data \"x_y\" \"same\" {}\nlocals { n = 1 }\n"),
                ("v2/main.tf", "data \"x_y\" \"same\" {}\nlocals { n = 2 }\n"),
            ]);
            Graph::new(&Configuration {
                files,
                ..Configuration::default()
            })
        };
        let reached = |b| {
            let now = graph(b);
            let changed = now.changed_since(&graph("source = \"./v1\""));
            let reached = now.downstream_until(changed, |_| false);
            reached.iter().map(|it| now.address(it)).collect::<Vec<_>>()
        };
        assert_eq!(reached("source = \"./v2\""), ["module.b.local.n"]);
        let repeated = reached("source = \"./v2\"\ncount = 2");
        assert!(repeated.contains(&"module.b.data.x_y.same".to_owned()));
    }
}
