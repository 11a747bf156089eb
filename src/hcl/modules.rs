//! The modules of a configuration, and the calls between them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use itertools::Itertools;

use super::{Edit, Node, Outline};
use crate::model::{Configuration, Files, ProviderId, folder_of, is_source, join};

#[derive(Clone, Debug)]
pub(crate) struct Module {
    pub(crate) folder: String,
    /// What its resources' addresses start with, by the first call found: "" or `module.a.`.
    pub(crate) prefix: String,
    pub(crate) files: Arc<[Outline]>,
}

/// The call's `source`, if that is a local path.
pub(crate) fn local_source(call: &Node) -> Option<String> {
    let source = call.string("source")?.replace('\\', "/");
    let local = matches!(source.split('/').next(), Some("." | ".."));
    local.then_some(source)
}

/// The arguments of a call that say which module it is.
pub(crate) const ADDRESS_ARGUMENTS: [&str; 2] = ["source", "version"];

/// Whether such an argument refers to a value.
pub(crate) fn is_computed(file: &Outline, argument: &Node) -> bool {
    match &argument.literal {
        Some(text) => file.is_json() && text.contains("${"),
        None => !file.references_in(&argument.span).is_empty(),
    }
}

/// As a string in either syntax.
pub(crate) fn quoted(text: &str) -> String {
    let escaped = text.replace("${", "$${").replace("%{", "%%{");
    serde_json::Value::from(escaped).to_string()
}

/// The root, and then each local module that it reaches, once.
pub(crate) fn modules(configuration: &Configuration) -> Vec<Module> {
    let mut seen = BTreeSet::from([configuration.root.clone()]);
    let mut waiting = VecDeque::from([(configuration.root.clone(), String::new())]);
    let mut found = Vec::new();
    while let Some((folder, prefix)) = waiting.pop_front() {
        let module = Module {
            prefix,
            ..Module::read(&configuration.files, &folder)
        };
        for (call, child) in module.local_calls() {
            if seen.insert(child.clone()) {
                waiting.push_back((child, format!("{}module.{}.", module.prefix, call.label(0))));
            }
        }
        found.push(module);
    }
    found
}

/// Each step of a check asks for the same modules again, and parsing them is most of its own time.
fn parsed(sources: &[(&str, &[u8])]) -> Arc<[Outline]> {
    const MOST_BYTES: usize = 1 << 20;
    thread_local! {
        static RECENT: RefCell<VecDeque<Arc<[Outline]>>> = RefCell::default();
    }
    RECENT.with_borrow_mut(|recent| {
        let is_same = |files: &Arc<[Outline]>| {
            files
                .iter()
                .map(|it| (&*it.path, it.bytes()))
                .eq(sources.iter().copied())
        };
        let known = recent
            .iter()
            .position(is_same)
            .and_then(|it| recent.remove(it));
        let parse = || {
            sources
                .iter()
                .map(|(path, it)| Outline::new(path, it))
                .collect()
        };
        let files = known.unwrap_or_else(parse);
        recent.push_front(files.clone());
        let mut bytes = 0;
        recent.retain(|files| {
            bytes += files.iter().map(|it| it.text.len()).sum::<usize>() + 1_000;
            bytes <= MOST_BYTES
        });
        files
    })
}

impl Module {
    /// A `.tofu` file hides the `.tf` file of the same name.
    pub(crate) fn read(files: &Files, folder: &str) -> Self {
        let hidden = |path: &str| {
            let twin = path.rsplit_once(".tf");
            twin.is_some_and(|(stem, end)| files.get(&format!("{stem}.tofu{end}")).is_some())
        };
        let sources = (files.within(folder))
            .filter(|(path, _)| folder_of(path) == folder && is_source(path) && !hidden(path))
            .collect_vec();
        Self {
            folder: folder.to_owned(),
            prefix: String::new(),
            files: parsed(&sources),
        }
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = (&Outline, &Node)> {
        (self.files.iter()).flat_map(|file| file.nodes.iter().map(move |node| (file, node)))
    }

    pub(crate) fn blocks<'a>(
        &'a self,
        name: &'a str,
    ) -> impl Iterator<Item = (&'a Outline, &'a Node)> {
        self.nodes().filter(move |(_, node)| node.name == name)
    }

    /// What the `terraform` blocks hold under this name.
    pub(crate) fn settings<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Node> {
        (self.blocks("terraform")).flat_map(move |(_, block)| block.all(name))
    }

    /// Each with the folder that it calls.
    pub(crate) fn local_calls(&self) -> impl Iterator<Item = (&Node, String)> {
        self.blocks("module")
            .filter_map(|(_, call)| Some((call, join(&self.folder, &local_source(call)?)?)))
    }

    /// Resources, data sources and ephemeral resources, those of `check` blocks included.
    pub(crate) fn objects(&self) -> impl Iterator<Item = (&Outline, &Node)> {
        let scoped = (self.blocks("check"))
            .flat_map(|(file, check)| check.all("data").map(move |node| (file, node)));
        self.nodes().chain(scoped).filter(|(_, node)| {
            matches!(node.name.as_str(), "resource" | "data" | "ephemeral")
                && node.labels.len() == 2
        })
    }

    pub(crate) fn provider_names(&self) -> ProviderNames {
        let entries = (self.settings("required_providers")).flat_map(|block| &block.children);
        let sources = entries.filter_map(|it| Some((it.name.clone(), it.string("source")?.into())));
        ProviderNames(sources.collect())
    }

    /// Writes back the files for which `edits` gives any.
    pub(crate) fn rewrite(&self, files: &mut Files, mut edits: impl FnMut(&Outline) -> Vec<Edit>) {
        for file in self.files.iter() {
            let edits = edits(file);
            if !edits.is_empty() {
                files.replace(&file.path, file.edited(edits));
            }
        }
    }
}

/// What one module's local names for providers stand for.
pub(crate) struct ProviderNames(BTreeMap<String, String>);

impl ProviderNames {
    /// `None` for the built-in provider, and for a source that is not an address.
    pub(crate) fn named(&self, name: &str) -> Option<ProviderId> {
        let source = self.0.get(name).map_or(name, String::as_str);
        let built_in = source == "terraform" || source.contains("builtin/");
        source.parse().ok().filter(|_| !built_in)
    }

    pub(crate) fn of(&self, file: &Outline, object: &Node) -> Option<ProviderId> {
        let name = match object.get("provider") {
            Some(chosen) => file.bare(chosen).split(['.', '[']).next(),
            None => object.label(0).split('_').next(),
        };
        self.named(name?.trim())
    }
}
