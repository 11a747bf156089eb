//! Takes out of a state and its variables all that a pull request may not know.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::Result;
use serde_json::Value;

use super::stand_ins::StandIns;
use super::vocabulary;
use crate::hcl::graph::{Graph, Symbol};
use crate::model::{AttributeSchema, BlockSchema, Configuration, Schemas, Snapshot};
use crate::text::is_distinctive;
use crate::text::words::{decoded, words};
use crate::verdict::secrets::{self, is_secret, is_secret_name};

/// A size or a port. A longer number may be an account's.
const MOST_PLAIN_DIGITS: usize = 5;
const SHORTEST_SECRET: usize = 3;

/// What is known of a real snapshot before any of it is masked.
pub(crate) struct Masking {
    of_repository: HashSet<String>,
    secrets: AhoCorasick,
    secret_variables: BTreeSet<String>,
    /// By mode and type.
    names: BTreeMap<(bool, String), Names>,
}

/// The attributes of one type, at any depth.
#[derive(Default)]
struct Names {
    all: HashSet<String>,
    sensitive: HashSet<String>,
}

/// Gives the new text of each string, number and key, from the old one and whether it is sensitive.
type Rewrite<'a> = dyn FnMut(&str, bool) -> String + 'a;

impl Masking {
    pub(crate) fn new(
        real: &Snapshot,
        configuration: &Configuration,
        schemas: &Schemas,
    ) -> Result<Self> {
        let graph = Graph::new(configuration);
        let mut of_repository = vocabulary::of_configuration(configuration);
        for resource in &real.state.resources {
            let addresses = resource.instances.iter().map(|it| resource.address_of(it));
            addresses.for_each(|it| of_repository.extend(words(&it)));
        }
        of_repository.extend(words(&real.workspace));
        let of_kind = |is_managed, schemas: &BTreeMap<String, BlockSchema>| {
            let names = schemas
                .iter()
                .map(|(name, it)| ((is_managed, name.clone()), Names::of(it)));
            names.collect::<Vec<_>>()
        };
        let is_marked = |name: &&String| is_secret(&graph, &Symbol::new(0, format!("var.{name}")));
        let mut masking = Self {
            of_repository,
            secrets: AhoCorasick::new([""; 0])?,
            secret_variables: real.variables.keys().filter(is_marked).cloned().collect(),
            names: (of_kind(true, &schemas.resources).into_iter())
                .chain(of_kind(false, &schemas.data_sources))
                .collect(),
        };

        let written = secrets::redactor([configuration]);
        let mut found: BTreeSet<_> = written.secrets().map(str::to_owned).collect();
        masking.rewrite(&mut real.clone(), &mut |text, is_sensitive| {
            found.extend(is_sensitive.then(|| parts_of(text)).into_iter().flatten());
            text.to_owned()
        });
        // A gap wherever a common word was would give away that the secret is that word.
        let is_common = |secret: &str| {
            !is_distinctive(secret)
                && words(secret).all(|it| masking.of_repository.contains(&it))
                && configuration.mentions(secret)
        };
        found.retain(|it| it.len() >= SHORTEST_SECRET && !is_common(it));
        masking.secrets = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(found)?;
        Ok(masking)
    }

    /// Returns the words that would have stayed if a provider held them.
    pub(crate) fn mask(
        &self,
        snapshot: &mut Snapshot,
        of_providers: &HashSet<String>,
    ) -> BTreeSet<String> {
        let mut stand_ins = StandIns::new(&self.of_repository, of_providers);
        stand_ins.secrets = Some(self.secrets.clone());
        self.rewrite(snapshot, &mut |text, is_sensitive| {
            stand_ins.mask(text, is_sensitive)
        });
        snapshot.stand_ins = stand_ins.used;
        stand_ins.candidates
    }

    fn rewrite(&self, snapshot: &mut Snapshot, rewrite: &mut Rewrite) {
        let none = Names::default();
        for (name, variable) in &mut snapshot.variables {
            none.rewrite(
                &mut variable.value,
                &[],
                self.secret_variables.contains(name),
                rewrite,
            );
        }
        for (name, output) in &mut snapshot.state.outputs {
            none.rewrite(
                &mut output.value,
                &[],
                output.sensitive || is_secret_name(name),
                rewrite,
            );
            none.rewrite_type(&mut output.kind, rewrite);
        }
        for resource in &mut snapshot.state.resources {
            let names = self
                .names
                .get(&(resource.is_managed(), resource.kind.clone()));
            let names = names.unwrap_or(&none);
            for instance in &mut resource.instances {
                let marks = instance.sensitive_attributes.iter().map(Vec::as_slice);
                names.rewrite(
                    &mut instance.attributes,
                    &marks.collect::<Vec<_>>(),
                    false,
                    rewrite,
                );
                for step in instance.sensitive_attributes.iter_mut().flatten() {
                    if let Some(Value::String(key)) = step.pointer_mut(key_of(step)) {
                        *key = names.key(key, rewrite);
                    }
                }
            }
        }
    }
}

/// Where a step of a sensitive path has its attribute's name, its key or its index.
fn key_of(step: &Value) -> &'static str {
    if step["value"].is_object() {
        "/value/value"
    } else {
        "/value"
    }
}

/// Itself, and what a configuration may take out of it.
fn parts_of(secret: &str) -> Vec<String> {
    let mut parts = vec![secret.to_owned(), secret.trim().to_owned()];
    parts.extend(decoded(secret).iter().flat_map(|it| parts_of(it)));
    let may_be_a_document = secret.contains(':');
    let document = may_be_a_document.then(|| serde_norway::from_str::<Value>(secret).ok());
    let mut waiting = Vec::from_iter(document.flatten().filter(|it| !it.is_string()));
    while let Some(value) = waiting.pop() {
        match value {
            Value::Array(items) => waiting.extend(items),
            Value::Object(fields) => waiting.extend(fields.into_values()),
            Value::String(text) => parts.push(text),
            _ => {}
        }
    }
    parts
}

impl Names {
    fn of(schema: &BlockSchema) -> Self {
        let mut names = Self::default();
        names.add_block(schema);
        names
    }

    fn add_block(&mut self, block: &BlockSchema) {
        self.add_attributes(&block.attributes);
        for (name, nested) in &block.block_types {
            self.all.insert(name.clone());
            self.add_block(&nested.block);
        }
    }

    fn add_attributes(&mut self, attributes: &BTreeMap<String, AttributeSchema>) {
        for (name, attribute) in attributes {
            self.all.insert(name.clone());
            self.sensitive
                .extend(attribute.sensitive.then(|| name.clone()));
            let fields = attribute.value_type.to_string();
            self.all
                .extend(fields.split('"').skip(1).step_by(2).map(str::to_owned));
            if let Some(nested) = &attribute.nested_type {
                self.add_attributes(&nested.attributes);
            }
        }
    }

    fn key(&self, key: &str, rewrite: &mut Rewrite) -> String {
        match self.all.contains(key) {
            true => key.to_owned(),
            false => rewrite(key, false),
        }
    }

    /// `marks` are the sensitive paths from here on.
    fn rewrite(
        &self,
        value: &mut Value,
        marks: &[&[Value]],
        is_sensitive: bool,
        rewrite: &mut Rewrite,
    ) {
        let is_sensitive = is_sensitive || marks.iter().any(|it| it.is_empty());
        let below = |key: Value| -> Vec<&[Value]> {
            let paths = marks.iter().filter_map(|it| it.split_first());
            let leading_there = paths.filter(|(step, _)| step.pointer(key_of(step)) == Some(&key));
            leading_there.map(|(_, rest)| rest).collect()
        };
        match value {
            _ if is_dynamic(value) => {
                self.rewrite(&mut value["value"], marks, is_sensitive, rewrite);
                self.rewrite_type(&mut value["type"], rewrite);
            }
            Value::Object(fields) => {
                let names_a_secret = fields.iter().any(|(key, it)| {
                    ["name", "key"].contains(&key.as_str())
                        && it.as_str().is_some_and(is_secret_name)
                });
                let rewritten = std::mem::take(fields).into_iter().map(|(key, mut field)| {
                    let is_sensitive = is_sensitive
                        || (!field.is_null()
                            && (self.sensitive.contains(&key) || is_secret_name(&key)))
                        || (names_a_secret && key == "value");
                    self.rewrite(
                        &mut field,
                        &below(key.as_str().into()),
                        is_sensitive,
                        rewrite,
                    );
                    (self.key(&key, rewrite), field)
                });
                *fields = rewritten.collect();
            }
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.rewrite(item, &below(index.into()), is_sensitive, rewrite);
                }
            }
            Value::String(text) if !text.is_empty() => *text = rewrite(text, is_sensitive),
            Value::Number(number) => {
                let digits = number.to_string();
                if is_sensitive || digits.len() > MOST_PLAIN_DIGITS {
                    *number = rewrite(&digits, is_sensitive).parse().unwrap_or(0.into());
                }
            }
            _ => {}
        }
    }

    /// An object's type names its keys, which must still be those of its value.
    fn rewrite_type(&self, kind: &mut Value, rewrite: &mut Rewrite) {
        match kind {
            Value::Array(parts) => parts
                .iter_mut()
                .for_each(|it| self.rewrite_type(it, rewrite)),
            Value::Object(fields) => {
                let rewritten = std::mem::take(fields).into_iter().map(|(key, mut it)| {
                    self.rewrite_type(&mut it, rewrite);
                    (self.key(&key, rewrite), it)
                });
                *fields = rewritten.collect();
            }
            _ => {}
        }
    }
}

/// Whether it is how a state writes a value that may have any type.
pub(super) fn is_dynamic(value: &Value) -> bool {
    fn is_a_type(kind: &Value) -> bool {
        match (
            kind.as_str().or(kind[0].as_str()),
            kind.as_array().map(Vec::len),
            &kind[1],
        ) {
            (Some("string" | "number" | "bool" | "dynamic"), None, _) => true,
            (Some("list" | "map" | "set"), Some(2), inner) => is_a_type(inner),
            (Some("tuple"), Some(2), Value::Array(items)) => items.iter().all(is_a_type),
            (Some("object"), Some(2), Value::Object(fields)) => fields.values().all(is_a_type),
            _ => false,
        }
    }
    value
        .as_object()
        .is_some_and(|it| it.len() == 2 && it.contains_key("value"))
        && is_a_type(&value["type"])
}
