//! One configuration of a corpus.

use itertools::Itertools;

use crate::hcl::graph::{Graph, Reach, Symbol};
use crate::hcl::modules::Module;
use crate::hcl::requirements::{LOCK_FILE, VERSION_FILES};
use crate::model::{Configuration, EngineKind, Files, ProviderId, folder_of, is_source, name_of};
use crate::rewrite::{detach, keep_only, make_unknown};
use crate::text::pattern;

/// A longer one is of no use in a report.
const LONGEST_LISTING: usize = 6_000;

#[derive(Clone, Debug)]
pub(crate) struct Example {
    pub(crate) name: String,
    pub(crate) configuration: Configuration,
    /// The same under other guesses, if completing it took any.
    pub(crate) varied: Option<Configuration>,
    /// One folder of blocks and nothing else. It is completed, and shares a run with others.
    pub(crate) is_fragment: bool,
    /// It stands for all that users write of its types, and not only for itself.
    pub(crate) is_documentation: bool,
}

/// As a schema change names it: `a_b`, `data.a_b` or `provider`. Of any other block, its kind.
pub(super) fn subject(graph: &Graph, symbol: &Symbol) -> String {
    match graph.object(symbol) {
        Some(block) if block.name == "resource" => block.label(0).to_owned(),
        Some(block) => format!("{}.{}", block.name, block.label(0)),
        None => symbol.kind().to_owned(),
    }
}

impl Example {
    pub(crate) fn new(
        name: String,
        mut configuration: Configuration,
        is_documentation: bool,
    ) -> Self {
        let root = configuration.root.clone();
        let is_pin =
            |path: &str| VERSION_FILES.contains(&name_of(path)) || name_of(path) == LOCK_FILE;
        let is_own = |path: &str| is_source(path) && folder_of(path) == root;
        let module = Module::read(&configuration.files, &root);
        let is_fragment = (configuration.files.iter()).all(|(it, _)| is_pin(it) || is_own(it))
            && configuration.variables.is_empty()
            && configuration.workspace.is_none()
            && (is_documentation || module.blocks("module").next().is_none());
        if is_fragment {
            let mut files = Files::default();
            for (path, content) in detach(&configuration)
                .files
                .iter()
                .filter(|(it, _)| is_own(it))
            {
                files.put(name_of(path), content);
            }
            configuration = Configuration {
                files,
                ..Configuration::default()
            };
        }
        Self {
            name,
            configuration,
            varied: None,
            is_fragment,
            is_documentation,
        }
    }

    /// Its types and `provider`, as far as it declares them.
    pub(crate) fn subjects(&self) -> Vec<String> {
        let graph = Graph::new(&self.configuration);
        graph.symbols().map(|it| subject(&graph, it)).collect()
    }

    /// Under other guesses, and with only this block and what it needs, if one is named.
    pub(crate) fn control(&self, block: Option<&str>, engine: EngineKind) -> Self {
        let mut configuration = self.varied.as_ref().unwrap_or(&self.configuration).clone();
        let graph = Graph::new(&configuration);
        if let Some(symbol) = block.and_then(|it| graph.find(it))
            && graph.can_be_cut(engine)
        {
            let kept = Reach::new(&graph).completed([symbol]);
            keep_only(&mut configuration, &graph, &kept);
        }
        Self {
            name: self.name.clone(),
            configuration,
            varied: None,
            ..*self
        }
    }

    /// A block with what it needs, and what it needs alone. `None` if it cannot be cut so.
    pub(crate) fn with_and_without(&self, block: &str, engine: EngineKind) -> Option<[Self; 2]> {
        let graph = Graph::new(&self.configuration);
        let symbol = graph.find(block).filter(|_| graph.can_be_cut(engine))?;
        let with = Reach::new(&graph).completed([symbol.clone()]);
        let without = with.iter().filter(|it| **it != symbol).cloned().collect();
        Some([with, without].map(|kept| {
            let mut slice = self.clone();
            keep_only(&mut slice.configuration, &graph, &kept);
            slice
        }))
    }

    /// With values that are unknown until apply in place of those that it writes out.
    pub(crate) fn with_unknowns(&self, provider: &ProviderId) -> Self {
        let mut other = self.clone();
        for configuration in other.varied.iter_mut().chain([&mut other.configuration]) {
            make_unknown(configuration, provider);
        }
        other
    }

    /// Its blocks as one file. A whole root has none, since its files are the reader's own.
    pub(crate) fn listing(&self) -> Option<String> {
        let sources = self
            .configuration
            .files
            .iter()
            .filter(|(it, _)| is_source(it));
        let text = sources
            .map(|(_, it)| String::from_utf8_lossy(it))
            .join("\n");
        let text = pattern!(r"\n\s*\n").replace_all(text.trim(), "\n\n");
        (self.is_fragment && text.len() <= LONGEST_LISTING).then(|| text.into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_pages_example_may_lose_its_modules() {
        let configuration = Configuration {
            files: Files::of(&[("main.tf", "module \"a\" {\n  source = \"acme/a/b\"\n}\n")]),
            ..Configuration::default()
        };
        let is_fragment =
            |of_a_page| Example::new(String::new(), configuration.clone(), of_a_page).is_fragment;
        assert_eq!([true, false].map(is_fragment), [true, false]);
    }
}
