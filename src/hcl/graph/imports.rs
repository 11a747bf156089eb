//! Which resource an `import` block brings in. From Terraform 1.16, any module may hold one.

use super::{Graph, Symbol};

impl Graph {
    /// From the root, the address that it names. `None` for any other kind of symbol.
    pub(crate) fn imported_address(&self, import: &Symbol) -> Option<String> {
        let inner = import.name.strip_prefix("import.")?;
        Some(format!("{}{inner}", self.modules[import.module].prefix))
    }

    pub(crate) fn imported(&self, import: &Symbol) -> Option<Symbol> {
        self.find(&self.imported_address(import)?)
    }

    /// The `import` blocks that bring in a resource, in its own module or in one that calls it.
    pub(crate) fn import_of(&self, resource: &Symbol) -> Option<Symbol> {
        let address = self.address(resource);
        self.outward(resource).find_map(|Symbol { module, .. }| {
            let inner = address.strip_prefix(&self.modules[*module].prefix)?;
            Some(Symbol::new(*module, format!("import.{inner}")))
                .filter(|it| self.declared.contains_key(it))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Configuration;

    #[test]
    fn an_import_names_its_target_from_its_own_module() {
        let import = |to: &str| format!("import {{\n  to = {to}\n  id = \"1\"\n}}\n");
        let resources =
            ["own", "outer", "new"].map(|it| format!("resource \"a_b\" \"{it}\" {{}}\n"));
        let mut configuration = Configuration::default();
        let call = "module \"m\" {\n  source = \"./m\"\n}\nresource \"a_b\" \"own\" {}\n";
        (configuration.files).put("main.tf", import("module.m.a_b.outer[0]") + call);
        (configuration.files).put("m/main.tf", import("a_b.own") + &resources.concat());
        let graph = Graph::new(&configuration);
        let is_imported = |address: &str| {
            let resource = graph.find(address).unwrap();
            graph
                .import_of(&resource)
                .is_some_and(|it| graph.imported(&it) == Some(resource))
        };
        let addresses = [
            "module.m.a_b.own",
            "module.m.a_b.outer",
            "module.m.a_b.new",
            "a_b.own",
        ];
        assert_eq!(addresses.map(is_imported), [true, true, false, false]);
    }
}
