//! Which edits reached a change.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::Judge;
use crate::hcl::graph::{Symbol, without_indexes};
use crate::hcl::scanner::without_layout;
use crate::model::{Subject, VENDORED};
use crate::verdict::comparison::traced_root::TracedRoot;

/// Those of a block's settings that bear on all of it.
const ON_THE_WHOLE: [&str; 4] = ["count", "for_each", "lifecycle", "provider"];

/// As it is written: all of it, or only these arguments. `None` if the side lacks it.
fn text(side: &TracedRoot, address: &str, arguments: &[&str]) -> Option<Vec<u8>> {
    let symbol = side.graph.find(address)?;
    let mut spans = side.graph.parts(&symbol);
    if !arguments.is_empty() {
        let is_meant = |name: &str| arguments.contains(&name) || ON_THE_WHOLE.contains(&name);
        let parts = side.graph.declarations(&symbol).flat_map(|(file, block)| {
            let meant = block.children.iter().filter(|it| is_meant(it.setting()));
            meant.map(move |it| (file, &it.span))
        });
        spans = parts.collect();
    }
    let texts = spans.into_iter();
    let mut text = (texts.flat_map(|(file, it)| without_layout(file.slice(it)))).collect_vec();
    if let Some(name) = address.strip_prefix("var.") {
        let given = side.side.configuration.variables.get(name).cloned();
        text.extend(without_layout(
            &given.or_else(|| side.own_value(name)).unwrap_or_default(),
        ));
    }
    if let Some(linked) = side.side.configuration.links.get(address) {
        text.extend(format!("{:?}", linked.values).bytes());
    }
    Some(text)
}

/// A module that comes or goes whole is one edit, and so is all that differs in a remote one.
fn name(side: &TracedRoot, other: &TracedRoot, symbol: &Symbol) -> String {
    let graph = &side.graph;
    let is_remote = |it: &&Symbol| {
        let mut files = graph.declarations(it).map(|(file, _)| &file.path);
        files.any(|it| it.starts_with(VENDORED))
    };
    let own = graph.outward(symbol).skip_while(is_remote).collect_vec();
    let is_one_sided = |it: &&&Symbol| other.graph.find(&graph.address(it)).is_none();
    let named = own.iter().rfind(is_one_sided).or(own.first());
    graph.address(named.unwrap_or(&symbol)).replace(':', ".")
}

impl Judge<'_> {
    /// The edited blocks, values and files behind what differs; failing those, its provider's.
    pub(super) fn edits_behind<'a>(
        &mut self,
        instance: &str,
        arguments: impl IntoIterator<Item = &'a str>,
    ) -> Vec<String> {
        let (Some(base), head) = (self.evidence.base, self.evidence.head) else {
            return Vec::new();
        };
        let address = without_indexes(instance);
        let arguments = arguments.into_iter().chain(["lifecycle"]).collect_vec();
        let key = (address.clone(), arguments.join(" "));
        if let Some(known) = self.edits.get(&key) {
            return known.clone();
        }
        let (mut edits, mut files) = (Vec::new(), BTreeSet::new());
        let mut of_provider = Vec::new();
        for (side, other) in [(head, base), (base, head)] {
            let graph = &side.graph;
            let Some(symbol) = graph.find(&address) else {
                continue;
            };
            if text(side, &address, &arguments) != text(other, &address, &arguments) {
                edits.push(name(side, other, &symbol));
            }
            let is_still = |it: &Symbol| {
                graph.is_resource(it) && self.plan_of(&graph.address(it)).changes.is_empty()
            };
            let edited = |symbols: BTreeSet<Symbol>| {
                let differs = |it: &&Symbol| {
                    let address = graph.address(it);
                    !is_still(it) && text(side, &address, &[]) != text(other, &address, &[])
                };
                let differing = symbols.iter().filter(differs);
                differing.map(|it| name(side, other, it)).collect_vec()
            };
            let start = graph.mentioned_by(&symbol, &arguments);
            edits.extend(edited(graph.upstream_until(start, is_still)));
            of_provider.extend(edited(
                graph.upstream_until(graph.provider_block(&symbol), is_still),
            ));
        }
        if let Some(symbol) = head.graph.find(&address) {
            let body = self.new.body(&symbol);
            let mut terms = vec![self.new.instances(&mut self.terms, &symbol)];
            for (body, name) in body.iter().cartesian_product(&arguments) {
                terms.push(self.terms.attribute(*body, name));
            }
            files = self.terms.changed_files_in(terms);
            if head.is_upgraded_since(base, &symbol) {
                let toolchain = &head.side.toolchain;
                let was = |it: &_| base.side.toolchain.version_of(it);
                let provider = head.graph.provider(&symbol).map(Subject::Provider);
                let releases = toolchain.releases().filter(|(it, version)| {
                    let is_its_own =
                        matches!(it, Subject::Engine(_)) || Some(it) == provider.as_ref();
                    is_its_own && was(it) != Some(version)
                });
                of_provider.extend(releases.map(|(it, version)| format!("{it} {version}")));
            }
        }
        edits.extend(files);
        let edits = if edits.is_empty() { of_provider } else { edits };
        let edits = edits.into_iter().unique().collect_vec();
        self.edits.insert(key, edits.clone());
        edits
    }
}
