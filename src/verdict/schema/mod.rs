//! How two releases' schemas differ, and what that does to a configuration.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools as _;
use serde_json::Value;

use crate::model::{AttributeSchema, BlockSchema, Schemas};

/// What the provider's own block goes by, in place of a type.
pub(crate) const PROVIDER: &str = "provider";

/// A type, then the names that lead to one of its parts.
type Path = Vec<String>;
type Outline = BTreeMap<Path, Part>;

#[derive(Clone, Debug, Default, PartialEq)]
struct Part {
    form: Form,
    /// Of its value, without the names of an object's fields: `list(object)`.
    kind: String,
    is_required: bool,
    is_settable: bool,
    is_computed: bool,
    is_sensitive: bool,
    is_deprecated: bool,
    least: u64,
    most: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Form {
    #[default]
    Type,
    Block,
    /// If it holds objects, the engine takes blocks for it too.
    Attribute,
    /// One whose objects have a schema of their own. It takes no blocks.
    NestedAttribute,
    /// Of an attribute's object. It has no flags of its own.
    Field,
}

#[derive(Clone, Debug)]
pub(crate) struct SchemaChange {
    path: Path,
    before: Option<Part>,
    after: Option<Part>,
    /// Whether a configuration could write what holds it.
    is_within_reach: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// Some configuration that was valid no longer is.
    Breaks,
    /// It may plan or print otherwise.
    Alters,
    Warns,
}

/// A new or removed part is named once, without all that it holds.
pub(crate) fn differences(before: &Schemas, after: &Schemas) -> Vec<SchemaChange> {
    let (before, after) = (outline(before), outline(after));
    let paths = before.keys().merge(after.keys()).dedup();
    let changes = paths.filter_map(|path| {
        let (old, new, above) = (before.get(path), after.get(path), &path[..path.len() - 1]);
        let parent = before.get(above).filter(|_| after.contains_key(above));
        (old != new && (above.is_empty() || parent.is_some())).then(|| SchemaChange {
            path: path.clone(),
            before: old.cloned(),
            after: new.cloned(),
            is_within_reach: parent.is_some_and(|it| it.is_settable),
        })
    });
    changes.collect()
}

impl SchemaChange {
    /// `a_b`, `data.a_b`, `ephemeral.a_b` or [`PROVIDER`].
    pub(crate) fn subject(&self) -> &str {
        &self.path[0]
    }

    /// Dotted. Empty for the type itself.
    pub(crate) fn attribute(&self) -> String {
        self.path[1..].join(".")
    }

    /// All that differs, harmless or not. `None` if that is only how it is written down.
    pub(crate) fn describe(&self) -> Option<String> {
        let [old, new] = [&self.before, &self.after].map(|it| Some(it.as_ref()?.words(self)));
        let list = |words: BTreeSet<String>| words.into_iter().join(", ");
        let change = match (old, new) {
            (Some(old), Some(new)) if old == new => return None,
            (Some(old), Some(new)) if old.is_subset(&new) => format!("now {}", list(&new - &old)),
            (Some(old), Some(new)) if new.is_subset(&old) => {
                format!("no longer {}", list(&old - &new))
            }
            (Some(old), Some(new)) => {
                format!("was {}, now {}", list(&old - &new), list(&new - &old))
            }
            (None, Some(new)) => format!("added ({})", list(new)),
            (_, None) => "removed".to_owned(),
        };
        Some(format!("{}: {change}", self.path.join(".")))
    }

    /// What matters to a configuration that exists, each with the end of a sentence about the part.
    pub(crate) fn effects(&self) -> Vec<(Effect, String)> {
        let (old, new) = match (&self.before, &self.after) {
            (Some(old), Some(new)) => (old, new),
            (None, Some(new)) if new.is_required && self.is_within_reach => {
                return vec![(Effect::Breaks, "is new and required".to_owned())];
            }
            (None, _) => return Vec::new(),
            (_, None) => return vec![(Effect::Breaks, "is removed".to_owned())],
        };
        let mut effects = Vec::new();
        let mut note = |holds: bool, effect, words: &str| {
            effects.extend(holds.then(|| (effect, words.to_owned())));
        };
        let converts = |it: &Part| ["string", "number", "bool"].contains(&innermost(&it.kind));
        let is_alike = outermost(&old.kind) == outermost(&new.kind);
        let retyped = if new.kind == "dynamic" || (is_alike && converts(old) && converts(new)) {
            Effect::Alters
        } else {
            Effect::Breaks
        };
        let types = format!("was {}, and is now {}", old.kind, new.kind);
        note(old.kind != new.kind, retyped, &types);
        if [old.form, new.form].contains(&Form::Field) {
            return effects;
        }
        let stays_settable = old.is_settable && new.is_settable;
        note(
            stays_settable && old.form == Form::Block && new.form == Form::NestedAttribute,
            Effect::Breaks,
            "was a block, and is now an argument",
        );
        note(
            stays_settable && old.form != Form::Block && new.form == Form::Block,
            Effect::Breaks,
            "was an argument, and is now a block",
        );
        note(
            self.is_within_reach && new.is_required && !old.is_required,
            Effect::Breaks,
            "is now required",
        );
        // The older plugin SDK calls every `id` optional, and ignores what is written there.
        let is_id = self.path[1..] == ["id"];
        note(
            self.is_within_reach && old.is_settable && !new.is_settable && !is_id,
            Effect::Breaks,
            "can no longer be set",
        );
        note(
            stays_settable
                && old.form == Form::Block
                && new.most > 0
                && (old.most == 0 || new.most < old.most),
            Effect::Breaks,
            &format!("now takes at most {}", new.most),
        );
        if stays_settable && !new.is_required && ![old.form, new.form].contains(&Form::Block) {
            for (holds, words) in [
                (new.is_computed && !old.is_computed, "is now computed"),
                (old.is_computed && !new.is_computed, "is no longer computed"),
            ] {
                note(holds, Effect::Alters, words);
            }
        }
        for (holds, words) in [
            (new.is_sensitive && !old.is_sensitive, "is now sensitive"),
            (
                old.is_sensitive && !new.is_sensitive,
                "is no longer sensitive",
            ),
        ] {
            note(holds, Effect::Alters, words);
        }
        note(
            new.is_deprecated && !old.is_deprecated,
            Effect::Warns,
            "is deprecated",
        );
        effects
    }
}

/// The collections around a value: `list(` of `list(string)`.
fn outermost(kind: &str) -> &str {
    &kind[..kind.rfind('(').map_or(0, |it| it + 1)]
}

fn innermost(kind: &str) -> &str {
    kind[outermost(kind).len()..].trim_end_matches(')')
}

impl Part {
    fn words(&self, change: &SchemaChange) -> BTreeSet<String> {
        let is_attribute = matches!(self.form, Form::Attribute | Form::NestedAttribute);
        let kind = match self.form {
            Form::Type if change.subject().starts_with("data.") => "data source".to_owned(),
            Form::Type => "resource".to_owned(),
            Form::Block => match outermost(&self.kind).trim_end_matches('(') {
                "" => "single block".to_owned(),
                collection => format!("{collection} block"),
            },
            _ => self.kind.clone(),
        };
        let flags = [
            ("required", is_attribute && self.is_required),
            (
                "optional",
                is_attribute && self.is_settable && !self.is_required,
            ),
            ("computed", self.is_computed),
            ("sensitive", self.is_sensitive),
            ("deprecated", self.is_deprecated),
        ];
        let flags = flags.into_iter().filter(|(_, is_set)| *is_set);
        let counts = [("at least", self.least), ("at most", self.most)];
        let counts = counts.into_iter().filter(|(_, count)| *count > 0);
        (flags.map(|(word, _)| word.to_owned()))
            .chain(counts.map(|(bound, count)| format!("{bound} {count}")))
            .chain([kind])
            .collect()
    }
}

fn outline(schemas: &Schemas) -> Outline {
    let mut outline = Outline::new();
    let types = [
        ("", &schemas.resources),
        ("data.", &schemas.data_sources),
        ("ephemeral.", &schemas.ephemeral_resources),
    ];
    let types = types.into_iter().flat_map(|(prefix, types)| {
        (types.iter()).map(move |(name, block)| (format!("{prefix}{name}"), block))
    });
    let providers = schemas.providers.values();
    for (name, block) in types.chain(providers.map(|it| (PROVIDER.to_owned(), it))) {
        add_block(&mut outline, vec![name], Part::default(), block);
    }
    outline
}

fn below(parent: &[String], name: &str) -> Path {
    [parent, &[name.to_owned()]].concat()
}

/// Returns whether a configuration has anything to write in it.
fn add_block(outline: &mut Outline, path: Path, mut part: Part, block: &BlockSchema) -> bool {
    add_attributes(outline, &path, &block.attributes);
    part.is_deprecated = block.deprecated;
    part.is_settable = part.form == Form::Type
        || block.attributes.is_empty()
        || block.attributes.values().any(is_settable);
    for (name, nested) in &block.block_types {
        let inner = Part {
            form: Form::Block,
            kind: objects(&nested.nesting_mode),
            is_required: nested.min_items > 0,
            least: nested.min_items,
            most: nested.max_items,
            ..Part::default()
        };
        part.is_settable |= add_block(outline, below(&path, name), inner, &nested.block);
    }
    let is_settable = part.is_settable;
    outline.insert(path, part);
    is_settable
}

fn is_settable(attribute: &AttributeSchema) -> bool {
    attribute.required || attribute.optional
}

fn objects(nesting: &str) -> String {
    match nesting {
        "single" | "group" => "object".to_owned(),
        collection => format!("{collection}(object)"),
    }
}

fn add_attributes(
    outline: &mut Outline,
    parent: &[String],
    all: &BTreeMap<String, AttributeSchema>,
) {
    for (name, attribute) in all {
        let path = below(parent, name);
        let (form, kind) = match &attribute.nested_type {
            Some(nested) => {
                add_attributes(outline, &path, &nested.attributes);
                (Form::NestedAttribute, objects(&nested.nesting_mode))
            }
            None => (
                Form::Attribute,
                add_fields(outline, &path, &attribute.value_type),
            ),
        };
        let part = Part {
            form,
            kind,
            is_required: attribute.required,
            is_settable: is_settable(attribute),
            is_computed: attribute.computed,
            is_sensitive: attribute.sensitive,
            is_deprecated: attribute.deprecated,
            ..Part::default()
        };
        outline.insert(path, part);
    }
}

/// Returns the type's name: `list(number)` for `["list", "number"]`.
fn add_fields(outline: &mut Outline, path: &[String], value_type: &Value) -> String {
    match (value_type, value_type[0].as_str(), &value_type[1]) {
        (Value::String(name), ..) => name.clone(),
        (_, Some("object"), Value::Object(fields)) => {
            for (name, field) in fields {
                let path = below(path, name);
                let part = Part {
                    form: Form::Field,
                    kind: add_fields(outline, &path, field),
                    ..Part::default()
                };
                outline.insert(path, part);
            }
            "object".to_owned()
        }
        (_, Some("tuple"), _) => "tuple".to_owned(),
        (_, Some(collection), inner) => {
            format!("{collection}({})", add_fields(outline, path, inner))
        }
        _ => "dynamic".to_owned(),
    }
}

#[cfg(test)]
mod tests;
