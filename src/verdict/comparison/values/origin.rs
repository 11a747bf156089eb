//! How much of a value may be shown, from where it comes.
//!
//! One that is computed from the repository alone is shown whole. Of any other, only the text that
//! the repository spells out on its way is shown.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::failure::signature::MADE_UP;
use crate::hcl::graph::{Symbol, Symbols};
use crate::model::{AFTER_APPLY, SENSITIVE, VENDORED, is_source, is_variable_file, name_of};
use crate::rewrite::placeholders::variable_files;
use crate::text::pattern;
use crate::verdict::comparison::traced_root::TracedRoot;
use crate::verdict::secrets::{holds_a_secret, is_secret, is_secret_name, reads_a_secret};

pub(super) const UNKNOWN: &str = "(unknown)";

/// What providers put in every policy document of their own accord.
const POLICY_WORDS: [&str; 2] = ["Allow", "2012-10-17"];

#[derive(Default)]
pub(super) struct Origin {
    is_secret: bool,
    is_set: bool,
    /// A guess, another resource, a file or a remote module may have a part in it.
    is_mixed: bool,
    /// The provider computes it from other arguments.
    is_derived: bool,
    /// A guess or a look-up has a part in it, and not only what other resources compute.
    has_guessed_flags: bool,
    /// Of a nested block, the names that it sets. The others are defaults, or made up.
    block_keys: Option<BTreeSet<String>>,
    written: BTreeSet<String>,
}

impl Origin {
    pub(super) fn of(side: &TracedRoot, symbol: &Symbol, name: &str) -> Self {
        let (graph, provenance, configuration) =
            (&side.graph, side.provenance(), &side.side.configuration);
        let mut parts = provenance.parts(symbol);
        parts.retain(|(.., it)| it.setting() == name);
        let is_set = !parts.is_empty();
        let is_derived = (graph.provider(symbol))
            .is_some_and(|it| it.facts().derived_attributes.contains(&name));
        if is_derived {
            parts.extend(
                graph.modules[0]
                    .blocks("provider")
                    .map(|(file, it)| (0, file, it)),
            );
        }
        let mut start: Symbols = parts
            .iter()
            .flat_map(|it| provenance.mentioned(*it))
            .collect();
        if parts
            .iter()
            .any(|(_, file, it)| pattern!(r"\b(?:each|count)\.").is_match(file.slice(&it.span)))
        {
            start.extend(graph.mentioned_by(symbol, &[]));
        }
        let is_outside = |it: &Symbol| {
            provenance.graph.is_resource(it)
                || provenance.graph.is_look_up(it)
                || side.filled.made_up.contains_key(it)
        };
        let near = graph.upstream_until(start.clone(), is_outside);
        let mut origin = Self {
            is_set,
            is_derived,
            has_guessed_flags: near
                .iter()
                .any(|it| is_outside(it) && !graph.is_resource(it)),
            is_secret: near.iter().any(|it| is_secret(graph, it)),
            // What a function makes of a secret field is not known by its value.
            is_mixed: !is_set
                || near
                    .iter()
                    .any(|it| is_outside(it) || holds_a_secret(graph, it))
                || parts.iter().any(|(_, file, it)| reads_a_secret(file, it)),
            ..Self::default()
        };
        if is_set
            && parts
                .iter()
                .all(|(_, file, it)| it.value.is_none() && !file.is_json())
        {
            let words = parts
                .iter()
                .flat_map(|(_, file, it)| pattern!(r"\w+").find_iter(file.slice(&it.span)));
            origin.block_keys = Some(words.map(|it| it.as_str().to_owned()).collect());
        }
        let mut far = graph.upstream_until(start, |it| is_secret(graph, it));
        let linked = far
            .iter()
            .filter_map(|it| configuration.links.get(&graph.address(it)));
        for output in linked.flat_map(|it| it.values.values().flatten()) {
            origin.add(&output.shown.to_string());
        }
        far.retain(|it| !is_secret(graph, it) && !side.filled.made_up.contains_key(it));
        let declared = far
            .iter()
            .flat_map(|it| graph.declarations(it))
            .chain(parts.iter().map(|(_, file, it)| (*file, *it)));
        let is_ours = |path: &str| {
            (!path.starts_with(VENDORED) || configuration.origins.contains_key(path))
                && !configuration.guessed.contains_key(path)
        };
        for (file, node) in declared {
            let text = file.slice(&node.span);
            let reads = pattern!(r"\b(?:\w*file\w*|timestamp|plantimestamp|uuid|bcrypt|abspath|pathexpand)\(|\bpath\.cwd").is_match(text);
            origin.is_mixed |= reads
                || !is_ours(&file.path)
                || (text.contains("terraform.workspace") && configuration.workspace.is_none());
            if is_ours(&file.path) {
                origin.add(text);
            }
            let data = configuration.files.iter().filter(|(path, _)| {
                reads
                    && is_ours(path)
                    && !is_source(path)
                    && !is_variable_file(path)
                    && text.contains(name_of(path))
            });
            data.filter_map(|(_, it)| str::from_utf8(it).ok())
                .for_each(|it| origin.add(it));
        }
        let given: BTreeSet<_> = far
            .iter()
            .filter(|it| it.module == 0)
            .filter_map(|it| it.name.strip_prefix("var."))
            .collect();
        if !given.is_empty() {
            for file in variable_files(configuration) {
                file.nodes
                    .iter()
                    .filter(|it| given.contains(it.name.as_str()))
                    .for_each(|it| origin.add(file.slice(&it.span)));
            }
        }
        given
            .iter()
            .filter_map(|it| configuration.variables.get(*it))
            .for_each(|it| origin.add(it));
        origin
    }

    /// Takes the text between quotes, interpolations and line ends, and the bare words.
    fn add(&mut self, text: &str) {
        let pieces = pattern!(r#"[$%]\{[^{}\n]*\}|["\r\n]|%[sdv]"#)
            .split(text)
            .flat_map(|it| [it, it.trim()]);
        let words = pattern!(r#"(?:^|[\s=:\[,(])([\w.-]+)"#)
            .captures_iter(text)
            .filter_map(|it| Some(it.get(1)?.as_str()));
        self.written.extend(
            pieces
                .chain(words)
                .filter(|it| !it.is_empty())
                .map(str::to_owned),
        );
    }

    pub(super) fn is_secret(&self) -> bool {
        self.is_secret
    }

    pub(super) fn is_set(&self) -> bool {
        self.is_set
    }

    /// Whether no secret and nothing from outside the repository has a part in it.
    pub(super) fn is_plain(&self) -> bool {
        !self.is_mixed
    }

    /// Whether no part of a string, a number or a flag is made up or hidden.
    pub(super) fn is_real(&self, leaf: &Value) -> bool {
        let is_default = !self.is_set && !self.is_derived;
        match leaf {
            Value::String(text) if is_default => !text.contains(MADE_UP),
            _ if is_default => true,
            // The provider's own default for what a nested block leaves out.
            Value::Bool(false) if !self.has_guessed_flags => true,
            Value::Bool(_) | Value::Number(_) if self.has_guessed_flags => false,
            _ => {
                let shown = self.screen(leaf, None).to_string();
                ![UNKNOWN, SENSITIVE].iter().any(|it| shown.contains(it))
            }
        }
    }

    /// Those of a nested block are the schema's.
    pub(super) fn has_real_keys(&self, object: &Value) -> bool {
        let mut keys = object.as_object().into_iter().flat_map(|it| it.keys());
        self.block_keys.is_some() || keys.all(|it| self.is_real(&it.as_str().into()))
    }

    /// `None` if there is nothing to show. The default of a certain change is the provider's own.
    pub(super) fn show(&self, name: &str, value: &Value, is_certain: bool) -> Option<Value> {
        match value {
            Value::Null => None,
            _ if self.is_secret || is_secret_name(name) => Some(SENSITIVE.into()),
            Value::Bool(_) | Value::Number(_) if is_certain && !self.is_set => Some(value.clone()),
            _ if !self.is_set && is_blank(value) => None,
            _ => Some(self.screen(value, self.block_keys.as_ref())),
        }
    }

    fn screen(&self, value: &Value, keys: Option<&BTreeSet<String>>) -> Value {
        match value {
            Value::Array(items) => items
                .iter()
                .map(|it| self.screen(it, keys.filter(|_| it.is_object())))
                .collect(),
            Value::Object(fields) => {
                let names_a_secret = fields.iter().any(|(key, it)| {
                    matches!(key.to_lowercase().as_str(), "name" | "key")
                        && it.as_str().is_some_and(is_secret_name)
                });
                let set = fields.iter().filter(|(key, it)| {
                    !it.is_null() && keys.is_none_or(|keys| keys.contains(*key) && !is_blank(it))
                });
                set.map(|(key, it)| {
                    let is_hidden = is_secret_name(key)
                        || (names_a_secret && key.eq_ignore_ascii_case("value"));
                    let is_structure = keys.is_some()
                        || pattern!(r"^[A-Za-z_]{1,24}$|^\w+:[A-Za-z]+$").is_match(key)
                            && !key.contains(MADE_UP);
                    (
                        if is_structure {
                            key.clone()
                        } else {
                            self.text(key)
                        },
                        if is_hidden {
                            SENSITIVE.into()
                        } else {
                            self.screen(it, keys.filter(|_| it.is_array()))
                        },
                    )
                })
                .collect()
            }
            Value::String(text) if [SENSITIVE, AFTER_APPLY].contains(&text.as_str()) => {
                value.clone()
            }
            Value::String(text) => match serde_json::from_str(text) {
                Ok(document @ (Value::Object(_) | Value::Array(_))) => self.screen(&document, None),
                _ => text
                    .split('\n')
                    .map(|it| self.text(it))
                    .collect::<Vec<_>>()
                    .join("\n")
                    .into(),
            },
            plain
                if self.is_mixed
                    && !plain.is_null()
                    && !self.written.contains(&plain.to_string()) =>
            {
                UNKNOWN.into()
            }
            plain => plain.clone(),
        }
    }

    /// Keeps what is written at its start and at its end.
    fn text(&self, text: &str) -> String {
        if (!self.is_mixed && !text.contains(MADE_UP))
            || self.written.contains(text.trim())
            || text.trim().is_empty()
            || POLICY_WORDS.contains(&text)
        {
            return text.to_owned();
        }
        let cuts: Vec<_> = pattern!(r"[\w.]+|\W")
            .find_iter(text)
            .take(256)
            .map(|it| it.start())
            .chain([text.len()])
            .collect();
        // A bare number could be a part of any made-up address.
        let is_written = |piece: &str| {
            self.written.contains(piece)
                && piece.contains(|c: char| !c.is_ascii_digit() && c != '.')
        };
        let (mut start, mut end) = (0, text.len());
        while let Some(&cut) = cuts
            .iter()
            .rev()
            .find(|it| **it > start && is_written(&text[start..**it]))
        {
            start = cut;
        }
        while let Some(&cut) = cuts
            .iter()
            .find(|it| (start..end).contains(*it) && is_written(&text[**it..end]))
        {
            end = cut;
        }
        format!(
            "{}{}{}",
            &text[..start],
            if start < end { UNKNOWN } else { "" },
            &text[end..]
        )
    }
}

fn is_blank(value: &Value) -> bool {
    value == ""
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(serde_json::Map::is_empty)
}
