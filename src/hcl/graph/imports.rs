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
