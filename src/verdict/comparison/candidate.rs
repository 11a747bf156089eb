//! One side, with its placeholders in and its references traced.

use anyhow::Result;

use super::Side;
use crate::hcl::graph::{Graph, Symbol, Symbols};
use crate::model::{Diagnostic, VENDORED, join};
use crate::rewrite::placeholders::{Filled, PLACEHOLDER_FILE, Placeholders};

pub(crate) struct Candidate<'a> {
    pub(crate) side: &'a Side,
    pub(crate) graph: Graph,
    /// As it last ran.
    pub(crate) filled: Filled,
}

impl<'a> Candidate<'a> {
    /// Ready to validate.
    pub(crate) fn new(side: &'a Side, placeholders: &Placeholders) -> Result<Self> {
        let graph = Graph::new(&side.configuration);
        let filled = placeholders.fill(&side.configuration, &graph, false)?;
        Ok(Self {
            side,
            graph,
            filled,
        })
    }

    pub(crate) fn refill(&mut self, placeholders: &Placeholders) -> Result<()> {
        self.filled = placeholders.fill(&self.side.configuration, &self.graph, true)?;
        Ok(())
    }

    pub(crate) fn file(&self, diagnostic: &Diagnostic) -> Option<String> {
        join(&self.side.configuration.root, diagnostic.file.as_ref()?)
    }

    pub(crate) fn is_in_placeholder(&self, diagnostic: &Diagnostic) -> bool {
        diagnostic
            .file
            .as_ref()
            .is_some_and(|file| file.ends_with(PLACEHOLDER_FILE))
    }

    /// What a diagnostic is about.
    pub(crate) fn owner(&self, diagnostic: &Diagnostic) -> Option<Symbol> {
        let by_line = || Some(self.graph.at(&self.file(diagnostic)?, diagnostic.line?)?.0);
        by_line().or_else(|| self.graph.find(diagnostic.address.as_ref()?))
    }

    /// What the argument that a diagnostic points at depends on; failing that, what its block does.
    pub(crate) fn behind(&self, diagnostic: &Diagnostic) -> Symbols {
        let place = self.file(diagnostic).zip(diagnostic.line);
        match place.and_then(|(file, line)| self.graph.at(&file, line)) {
            Some((symbol, Some(part))) if self.graph.object(&symbol).is_some() => {
                self.graph.behind(&symbol, &[part.setting()])
            }
            _ => self.graph.upstream(self.owner(diagnostic)),
        }
    }

    /// In the user's own files.
    pub(crate) fn place(&self, diagnostic: &Diagnostic) -> (Option<String>, Option<u32>) {
        match self
            .file(diagnostic)
            .filter(|file| !file.starts_with(VENDORED))
        {
            Some(file) if self.side.configuration.files.get(&file).is_some() => {
                (Some(file), diagnostic.line)
            }
            _ => self
                .owner(diagnostic)
                .and_then(|it| self.graph.place(&it))
                .unzip(),
        }
    }

    pub(crate) fn is_made_up(&self, address: &str) -> bool {
        self.graph
            .find(address)
            .is_some_and(|it| self.filled.made_up.contains_key(&it))
    }

    /// The resources that placeholders stand for.
    pub(crate) fn skipped_resources(&self) -> impl Iterator<Item = &Symbol> {
        let is_resource = |it: &&Symbol| {
            self.graph
                .object(it)
                .is_some_and(|it| it.name == "resource")
        };
        self.filled.made_up.keys().filter(is_resource)
    }
}
