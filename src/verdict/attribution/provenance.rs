//! Where the values of one run come from, followed through the reference graph.

use crate::failure::signature::Resource;
use std::collections::BTreeMap;

use crate::hcl::graph::{Graph, Symbol, Symbols};
use crate::hcl::{Node, Outline};
use crate::model::{Api, Configuration, Diagnostic, ProviderFacts, ProviderId, Subject, join};
use crate::rewrite::placeholders::{needs_an_account, variable_files};
use crate::text::pattern;

pub(crate) struct Provenance<'a> {
    pub(crate) configuration: &'a Configuration,
    pub(crate) graph: &'a Graph,
    /// Guesses and placeholders, each with why it was needed.
    pub(crate) made_up: &'a BTreeMap<Symbol, String>,
    /// Those whose release runs in place of another.
    pub(crate) substitutes: Vec<Subject>,
    /// From a report, which shows only some of the reporter's files and values.
    pub(crate) is_fragment: bool,
}

/// An argument or inner block, with the module that it is written in.
pub(crate) type Part<'a> = (usize, &'a Outline, &'a Node);

/// Whether an argument only names or describes its own object.
pub(crate) fn is_label(argument: &str) -> bool {
    matches!(
        argument,
        "name" | "name_prefix" | "display_name" | "description" | "comment" | "tags" | "labels"
    )
}

impl<'a> Provenance<'a> {
    pub(crate) fn file(&self, diagnostic: &Diagnostic) -> Option<String> {
        join(&self.configuration.root, diagnostic.file.as_ref()?)
    }

    fn at(&self, diagnostic: &Diagnostic) -> Option<(Symbol, Option<&'a Node>)> {
        self.graph.at(&self.file(diagnostic)?, diagnostic.line?)
    }

    /// What a diagnostic is about.
    pub(crate) fn owner(&self, diagnostic: &Diagnostic) -> Option<Symbol> {
        self.owners(diagnostic).into_iter().next()
    }

    /// More than one where it has a line in a module that is called twice, and no address.
    fn owners(&self, diagnostic: &Diagnostic) -> Vec<Symbol> {
        let address = diagnostic.address.as_deref();
        let address = address.or(Resource::address_in_text(diagnostic));
        let named = address.and_then(|it| self.graph.find(it));
        let Some((symbol, _)) = self.at(diagnostic) else {
            return Vec::from_iter(named);
        };
        let all: Vec<_> = self.graph.in_every_call(&symbol).collect();
        named
            .filter(|it| all.contains(it))
            .map_or(all, |it| vec![it])
    }

    /// The one argument of a resource or data source that a diagnostic points at.
    pub(crate) fn argument(&self, diagnostic: &Diagnostic) -> Option<&'a Node> {
        let (symbol, part) = self.at(diagnostic)?;
        self.graph.object(&symbol).and(part)
    }

    /// What the argument that a diagnostic points at depends on; failing that, what its block does.
    pub(crate) fn behind(&self, diagnostic: &Diagnostic) -> Symbols {
        let mut owners = self.owners(diagnostic);
        // The engine gives no place to what an importer says of an id.
        if diagnostic.file.is_none() && diagnostic.address.is_none() && owners.is_empty() {
            owners.extend(
                self.graph
                    .symbols()
                    .filter(|it| it.name.starts_with("import."))
                    .cloned(),
            );
        }
        let owners = owners.into_iter();
        match self.argument(diagnostic) {
            Some(part) => owners
                .flat_map(|it| self.graph.dependencies_of(&it, &[part.setting()]))
                .collect(),
            None => self.graph.upstream(owners),
        }
    }

    /// A block's arguments and inner blocks; a local value or a call's argument is its own one part.
    pub(crate) fn parts(&self, symbol: &Symbol) -> Vec<Part<'a>> {
        let declarations = self.graph.declarations(symbol);
        let parts = declarations.flat_map(|(file, node)| {
            let parts = if node.labels.is_empty() {
                std::slice::from_ref(node)
            } else {
                &node.children
            };
            parts.iter().map(move |part| (symbol.module, file, part))
        });
        parts.collect()
    }

    /// The argument that a diagnostic points at, or else all those of its owner.
    pub(crate) fn parts_at(&self, diagnostic: &Diagnostic) -> Vec<Part<'a>> {
        let mut parts = self
            .owner(diagnostic)
            .map(|it| self.parts(&it))
            .unwrap_or_default();
        let argument = self.argument(diagnostic);
        parts.retain(|(.., part)| argument.is_none_or(|it| it.setting() == part.setting()));
        parts
    }

    pub(crate) fn mentioned(&self, (module, file, part): Part) -> Symbols {
        self.graph.mentioned(module, file.references_in(&part.span))
    }

    /// Whether the text of these parts, or of what they depend on, passes the test.
    fn is_written_behind(
        &self,
        parts: &[Part],
        behind: &Symbols,
        test: impl Fn(&str) -> bool,
    ) -> bool {
        let declarations = behind.iter().flat_map(|it| self.graph.declarations(it));
        let own = parts.iter().map(|&(_, file, part)| (file, part));
        own.chain(declarations)
            .any(|(file, node)| test(file.slice(&node.span)))
    }

    pub(crate) fn reads_default_workspace(&self, parts: &[Part], behind: &Symbols) -> bool {
        self.configuration.workspace.is_none()
            && self.is_written_behind(parts, behind, |it| it.contains("terraform.workspace"))
    }

    /// By the reporter, or by tfsleuth as it read the report.
    pub(crate) fn reads_redaction(&self, parts: &[Part], behind: &Symbols) -> bool {
        let mark = pattern!(
            r#"(?i)redacted|x{4}|\*{3}|"(?:<[^<>"]+>|x{3}|\.{3}|change[ _-]?me)"|\n\s*\.{3}\s*-----END"#
        );
        let is_given = |symbol: &Symbol| {
            let files = variable_files(self.configuration);
            let mut values = files
                .iter()
                .flat_map(|file| file.nodes.iter().map(move |it| (file, it)));
            values.any(|(file, it)| {
                symbol.name.strip_prefix("var.") == Some(&it.name)
                    && mark.is_match(file.slice(&it.span))
            })
        };
        self.is_fragment
            && (self.is_written_behind(parts, behind, |it| mark.is_match(it))
                || behind.iter().any(is_given))
    }

    /// One whose answer here may be unlike the real one in more than its digits.
    pub(crate) fn is_account_specific(&self, symbol: &Symbol) -> bool {
        let kind = self.graph.object(symbol).map_or("", |block| block.label(0));
        self.graph.is_look_up(symbol) && !ProviderFacts::is_account_neutral(kind)
    }

    /// An object whose computed attributes a simulation makes up.
    pub(crate) fn is_in_the_cloud(&self, symbol: &Symbol) -> bool {
        self.graph.is_resource(symbol) && needs_an_account(self.graph, symbol)
    }

    /// From the real account.
    pub(crate) fn is_imported(&self, symbol: &Symbol) -> bool {
        self.graph.import_of(symbol).is_some() && self.is_in_the_cloud(symbol)
    }

    /// Whether every object that a resource names is one that this run builds.
    pub(super) fn names_only_what_is_built(&self, symbol: &Symbol) -> bool {
        let is_built = |it: &Symbol| {
            self.graph.is_resource(it) && !self.made_up.contains_key(it) && !self.is_imported(it)
        };
        let mut parts = self.parts(symbol);
        parts.retain(|(.., it)| {
            !is_label(&it.name)
                && !matches!(
                    it.name.as_str(),
                    "depends_on" | "lifecycle" | "timeouts" | "provider"
                )
        });
        let has_text = parts
            .iter()
            .any(|(_, file, it)| file.slice(&it.span).contains(['"', '<']));
        let named: Symbols = parts
            .into_iter()
            .flat_map(|it| self.mentioned(it))
            .collect();
        !has_text && !named.is_empty() && named.iter().all(is_built)
    }

    /// The provider whose own block the error is about.
    pub(super) fn unconfigured(&self, diagnostic: &Diagnostic) -> Option<ProviderId> {
        let in_address = pattern!(r#"provider\["([^"]+)"\]"#);
        let named = |text: &str| in_address.captures(text)?[1].parse().ok();
        let by_block = || {
            let name = diagnostic
                .context
                .as_ref()?
                .strip_prefix("provider \"")?
                .split('"')
                .next()?;
            self.graph.modules.iter().find_map(|module| {
                let file = self.file(diagnostic)?;
                module.files.iter().find(|it| it.path == file)?;
                module.provider_names().named(name)
            })
        };
        let by_text = || {
            let implied = pattern!(r#"Provider "([^"]+)" requires explicit configuration"#);
            implied.captures(&diagnostic.detail)?[1].parse().ok()
        };
        let provider = diagnostic
            .address
            .as_deref()
            .and_then(named)
            .or_else(by_block)
            .or_else(by_text);
        provider.filter(|provider| provider.facts().api != Api::None)
    }
}
