//! What a change can have an effect on.

use std::collections::{BTreeMap, BTreeSet};

use super::traced_root::TracedRoot;
use crate::hcl::graph::{Symbol, Symbols, without_indexes};
use crate::hcl::references::Access;
use crate::hcl::scanner::without_layout;
use crate::model::{Action, Change, is_source, is_variable_file, name_of};
use crate::rewrite::placeholders::variable_files;
use crate::text::pattern;

pub(crate) enum Impact {
    Everything,
    Only {
        /// Those whose own text, value, files or provider differ.
        changed: Symbols,
        /// With all that depends on them.
        reached: Symbols,
    },
}

fn data_files<'a>(side: &'a TracedRoot) -> BTreeSet<(&'a str, &'a [u8])> {
    let files = side.side.configuration.files.iter();
    let data = files.filter(|(path, _)| {
        !is_source(path) && !is_variable_file(path) && !path.ends_with(".lock.hcl")
    });
    data.map(|(path, content)| (name_of(path), content))
        .collect()
}

fn values(side: &TracedRoot) -> BTreeMap<String, Vec<u8>> {
    let configuration = &side.side.configuration;
    let files = variable_files(configuration);
    let written = files.iter().flat_map(|file| {
        file.nodes
            .iter()
            .map(move |it| (it.name.clone(), without_layout(file.slice(&it.span))))
    });
    written
        .chain(
            configuration
                .variables
                .iter()
                .map(|(name, it)| (name.clone(), it.clone().into_bytes())),
        )
        .collect()
}

impl Impact {
    pub(crate) fn between(base: &TracedRoot, head: &TracedRoot) -> Self {
        let (old, new, graph) = (&base.side.toolchain, &head.side.toolchain, &head.graph);
        if old.engine_version != new.engine_version {
            return Self::Everything;
        }
        let (files, [before, now]) = (
            &data_files(base) ^ &data_files(head),
            [base, head].map(values),
        );
        let surroundings =
            &base.graph.provider_and_move_blocks() ^ &graph.provider_and_move_blocks();
        let is_changed = |symbol: &&Symbol| {
            let mut texts = graph
                .declarations(symbol)
                .map(|(file, node)| file.slice(&node.span));
            let may_read = |text: &str| {
                let computed = pattern!(
                    r#"file\w*\(\s*(?:[^"\s]|"(?:\$\{path\.\w+\})?[^"$]*\$)|fileset|_dir\s*=|\b(?:chart|context)\s*="#
                );
                !files.is_empty()
                    && (computed.is_match(text)
                        || files.iter().any(|(name, _)| text.contains(name)))
            };
            let variable = symbol
                .name
                .strip_prefix("var.")
                .filter(|_| symbol.module == 0);
            let provider = graph.provider(symbol);
            let is_surrounded = |(of, text): &(Option<_>, Vec<u8>)| match of {
                Some(_) => *of == provider,
                None => String::from_utf8_lossy(text).contains(&symbol.name),
            };
            variable.is_some_and(|it| before.get(it) != now.get(it))
                || provider.as_ref().is_some_and(|it| {
                    old.providers
                        .get(it)
                        .is_some_and(|old| new.providers.get(it) != Some(old))
                })
                || surroundings.iter().any(is_surrounded)
                || texts.any(may_read)
        };
        let mut changed = graph.changed_since(&base.graph);
        changed.extend(graph.symbols().filter(is_changed).cloned());
        Self::Only {
            reached: graph.downstream_until(changed.clone(), |_| false),
            changed,
        }
    }

    /// A change goes no further than a resource whose plan changes nothing that others read.
    pub(crate) fn narrow(&mut self, head: &TracedRoot, changes: &[Change]) {
        let Self::Only { changed, reached } = self else {
            return;
        };
        let stops = |symbol: &Symbol| {
            let address = head.graph.address(symbol);
            let references = head.graph.modules[symbol.module]
                .files
                .iter()
                .flat_map(|it| it.references());
            let references = references.filter(|it| it.target == symbol.name);
            let is_read = |path: &str| {
                references.clone().any(|it| {
                    let mut names = it
                        .accesses
                        .iter()
                        .filter_map(|it| match it {
                            Access::Attribute(name) => Some(name.as_str()),
                            _ => None,
                        })
                        .peekable();
                    names.peek().is_none() || names.any(|it| path.split('.').next() == Some(it))
                })
            };
            let mut own = changes
                .iter()
                .filter(|it| without_indexes(&it.address) == address);
            head.provenance().is_resource(symbol)
                && !head.filled.made_up.contains_key(symbol)
                && own.all(|it| {
                    it.action == Action::Update && !it.attributes.iter().any(|it| is_read(&it.path))
                })
        };
        *reached = head.graph.downstream_until(changed.clone(), stops);
    }

    pub(crate) fn includes(&self, symbol: &Symbol) -> bool {
        match self {
            Self::Everything => true,
            Self::Only { reached, .. } => reached.contains(symbol),
        }
    }
}
