//! The blocks that read another root's state, and which of its outputs are read of each.

use super::{Graph, Symbol, Symbols};
use crate::hcl::references::Access;
use crate::model::{Configuration, OutputNames};

/// The types of those blocks.
pub(crate) const STATE_READERS: [&str; 2] = ["terraform_remote_state", "tfe_outputs"];
/// Where they keep the outputs.
pub(crate) const OUTPUT_ATTRIBUTES: [&str; 3] = ["outputs", "values", "nonsensitive_values"];

impl Symbol {
    pub(crate) fn reads_a_state(&self) -> bool {
        let kind = self
            .name
            .strip_prefix("data.")
            .and_then(|it| it.split('.').next());
        kind.is_some_and(|it| STATE_READERS.contains(&it))
    }
}

impl Graph {
    pub(crate) fn outputs_read(&self, reader: &Symbol) -> OutputNames {
        let is_repeated = self.object(reader).is_some_and(|it| it.is_repeated());
        let files = self.modules[reader.module].files.iter();
        let mut names = OutputNames::default();
        for reference in files.flat_map(|it| it.references()) {
            if reference.target != reader.name || reference.site.path == ["depends_on"] {
                continue;
            }
            match reference.accesses.get(usize::from(is_repeated)..) {
                Some([Access::Attribute(it), ..]) if !OUTPUT_ATTRIBUTES.contains(&&**it) => {}
                Some([Access::Attribute(_), Access::Attribute(name), ..]) => names.add(Some(name)),
                _ => names.add(None),
            }
        }
        names
    }

    /// The readers that are given a plain value for all that is read of them. They look nothing up.
    pub(super) fn answered_readers(&self, configuration: &Configuration) -> Symbols {
        let answered = configuration.links.iter().filter_map(|(address, linked)| {
            let reader = self.find(address).filter(Symbol::reads_a_state)?;
            let read = self.outputs_read(&reader);
            let mut values = linked.values.iter().filter(|(it, _)| read.includes(it));
            let is_plain = values.all(|(_, it)| it.as_ref().is_some_and(|it| it.is_plain()));
            is_plain.then_some(reader)
        });
        answered.collect()
    }
}
