//! Objects that a resource names inside a document and that nothing creates. A plan accepts them.
//!
//! The real server refuses such a resource when it is applied. This reads the documents themselves,
//! to tell a new need from one that the base already relies on, and for runs that cannot apply.

use itertools::Itertools;
use regex::Regex;

use super::findings::Findings;
use super::traced_root::TracedRoot;
use super::{Finding, Stage};
use crate::failure::signature::describe;
use crate::hcl::graph::{Graph, Symbol};
use crate::model::{Diagnostic, Prerequisite, StepKind, join};
use crate::text::pattern;

impl Prerequisite {
    /// `setup` is the set-up configuration, and `has_applied` says that the server has had its say.
    pub(crate) fn judge(
        &self,
        base: Option<&TracedRoot>,
        head: &TracedRoot,
        setup: Option<&Graph>,
        has_applied: bool,
        findings: &mut Findings,
    ) {
        let before = base.map(|it| self.orphans(it, setup)).unwrap_or_default();
        let relied_on = |name: &str| before.iter().any(|(_, it)| it == name);
        for finding in &mut findings.findings {
            finding.new &= !first_group(self.refusal, &describe(&finding.diagnostic))
                .is_some_and(|it| relied_on(&it));
        }
        for (symbol, name) in self.orphans(head, setup) {
            let was_submitted = has_applied && !head.filled.made_up.contains_key(&symbol);
            if was_submitted || relied_on(&name) {
                continue;
            }
            let (noun, (file, line)) = (self.noun, head.graph.place(&symbol).unzip());
            let diagnostic = Diagnostic {
                summary: format!("It needs the {noun} \"{name}\", which nothing creates"),
                detail: format!(
                    "The server refuses it. If the {noun} is made elsewhere, create it in the root's set-up configuration."
                ),
                address: Some(head.graph.address(&symbol)),
                file,
                line,
                ..Diagnostic::default()
            };
            findings.add(Finding::new(Stage::Step(StepKind::Plan), diagnostic));
        }
    }

    /// Each resource with what it lacks. None at all if a name is computed, since that could be any.
    fn orphans(&self, root: &TracedRoot, setup: Option<&Graph>) -> Vec<(Symbol, String)> {
        let graphs = setup.into_iter().chain([&root.graph]);
        let blocks = graphs.flat_map(|graph| graph.symbols().filter_map(|it| graph.object(it)));
        let declared = blocks
            .filter(|it| it.label(0) == self.declared_by)
            .map(|it| it.string("name"));
        let Some(declared) = declared.collect::<Option<Vec<_>>>() else {
            return Vec::new();
        };
        let needs = root
            .graph
            .symbols()
            .filter_map(|it| Some((it.clone(), self.needed_by(root, it)?)));
        needs
            .filter(|(_, name)| {
                !declared
                    .iter()
                    .chain(self.built_in)
                    .contains(&name.as_str())
            })
            .collect()
    }

    /// From the document, written in place or in a file that the block names.
    fn needed_by(&self, root: &TracedRoot, symbol: &Symbol) -> Option<String> {
        let (file, block) = root.graph.declarations(symbol).next()?;
        let argument = block
            .get(self.needed_by.1)
            .filter(|_| block.label(0) == self.needed_by.0)?;
        let written = file.slice(argument.value.as_ref()?);
        let configuration = &root.side.configuration;
        let path = pattern!(r#"^(?:template)?file\(\s*"(\$\{path\.module\}/)?([^"$]+)""#);
        let Some(path) = path.captures(written) else {
            return first_group(self.mention, written);
        };
        let module = &root.graph.modules[symbol.module].folder;
        let folder = path.get(1).map_or(&configuration.root, |_| module);
        first_group(
            self.mention,
            &configuration.files.text(&join(folder, &path[2])?)?,
        )
    }
}

fn first_group(pattern: &str, text: &str) -> Option<String> {
    Some(Regex::new(pattern).ok()?.captures(text)?[1].to_owned())
}
