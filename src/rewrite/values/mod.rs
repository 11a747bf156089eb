//! The one generator of made-up values. The same need always gives the same values.

mod literal;
mod shape;
mod text;
mod unlike;

pub(crate) use self::literal::{expression, typed};
pub(crate) use self::unlike::{OTHER_ACCOUNT, unlike, unlike_text};

use std::collections::BTreeMap;

use hcl_edit::expr::{Expression, ObjectKey};
use itertools::Itertools;
use serde_json::{Value, json};

pub(crate) use self::shape::Encoding;
pub(crate) use self::text::{
    computed_list_length, computed_number, computed_text, is_guess, setting,
};
use self::text::{number, text};
use crate::failure::signature::MADE_UP;
use crate::hcl::references::{Access, Reference, Shape, Site};
use crate::model::BlockSchema;
use crate::model::{GOOGLE_PROJECT, Schemas};
use crate::text::pattern;

/// Enough for the usual one subnet in each of three zones.
const LIST_LENGTH: usize = 3;
const DEEPEST: usize = 8;

/// A value that is needed, as far as its uses show it.
#[derive(Clone, Debug, Default)]
pub(crate) struct ValueShape {
    pub(crate) shape: Option<Shape>,
    /// Where it first goes.
    site: Site,
    pub(crate) fields: BTreeMap<String, ValueShape>,
    element: Option<Box<ValueShape>>,
    /// Innermost first. The rest describes what it is once these are undone.
    encodings: Vec<Encoding>,
}

impl ValueShape {
    pub(crate) fn at(site: &Site, shape: Option<Shape>) -> Self {
        Self {
            shape,
            site: site.clone(),
            ..Self::default()
        }
    }

    /// Adds what a reference reads, after the first `skipped` of its accesses.
    pub(crate) fn add_use(&mut self, reference: &Reference, skipped: usize, schemas: &Schemas) {
        let mut need = self;
        for access in reference.accesses.iter().skip(skipped).take(DEEPEST) {
            need = match access {
                Access::Attribute(name) => need.fields.entry(name.clone()).or_default(),
                Access::Key | Access::Position | Access::Splat => {
                    need.shape.get_or_insert(if *access == Access::Key {
                        Shape::Map
                    } else {
                        Shape::List
                    });
                    need.element.get_or_insert_default()
                }
            };
        }
        need.shape = need.shape.or(shape_of_use(reference, schemas));
        if need.site.kind.is_empty() {
            need.site = reference.site.clone();
        }
    }

    /// As expressions, the likeliest first. `owner` is the type that `name` is an attribute of, or "".
    pub(crate) fn candidates(&self, owner: &str, name: &str) -> Vec<String> {
        let all = [
            Shape::Text,
            Shape::List,
            Shape::Map,
            Shape::Number,
            Shape::Flag,
        ];
        let others = all
            .into_iter()
            .filter(|_| self.shape.is_none() && self.fields.is_empty());
        let shapes = std::iter::once(self.likeliest(name)).chain(others);
        let values = shapes.flat_map(|shape| self.of_shape(shape, owner, name, 0));
        values.map(|value| expression(&value)).unique().collect()
    }

    /// `index` tells the elements of a list apart.
    pub(crate) fn value(&self, owner: &str, name: &str, index: usize) -> Value {
        let mut values = self.of_shape(self.likeliest(name), owner, name, index);
        self.encodings
            .iter()
            .fold(values.swap_remove(0), Encoding::apply)
    }

    fn likeliest(&self, name: &str) -> Shape {
        self.shape.unwrap_or_else(|| shape_by_name(name))
    }

    /// Never empty.
    fn of_shape(&self, shape: Shape, owner: &str, name: &str, index: usize) -> Vec<Value> {
        if !self.fields.is_empty() {
            let owner = if owner.is_empty() { name } else { owner };
            let fields = self
                .fields
                .keys()
                .map(|key| (key, self.part(Some(key)).value(owner, key, index)));
            return vec![fields.collect()];
        }
        let element = |index| {
            self.element()
                .value(owner, name.trim_end_matches('s'), index)
        };
        match shape {
            Shape::Text => vec![
                json!(text(owner, name, &self.site, index)),
                json!(MADE_UP),
                json!(MADE_UP.repeat(4)),
            ],
            Shape::Number => vec![json!(number(name)), json!(0), json!(30)],
            Shape::Flag => vec![json!(true), json!(false)],
            // Each level of lists would multiply the size.
            Shape::List if self.nesting() > 2 => vec![json!([element(0)])],
            Shape::List => vec![
                (0..LIST_LENGTH).map(element).collect(),
                json!([element(0)]),
                json!([]),
            ],
            Shape::Map => vec![json!({ MADE_UP: element(index) }), json!({})],
        }
    }

    fn element(&self) -> Self {
        let mut element = self
            .element
            .as_deref()
            .cloned()
            .unwrap_or_else(|| Self::at(&self.site, None));
        element.shape.get_or_insert(Shape::Text);
        element
    }

    /// A value of a variable's `type`.
    pub(crate) fn of_type(
        &self,
        kind: &Expression,
        name: &str,
        index: usize,
        depth: usize,
    ) -> Value {
        let (word, inner) = match kind {
            Expression::FuncCall(call) => (call.name.name.as_str(), call.args.get(0)),
            Expression::Variable(word) => (word.as_str(), None),
            _ => ("any", None),
        };
        let part = |kind: Option<&Expression>, name: &str, need: &Self, index| match kind {
            Some(kind) => need.of_type(kind, name, index, depth + 1),
            None => need.value("", name, index),
        };
        let (singular, element) = (name.trim_end_matches('s'), self.element());
        match (word, shape_of_type(word)) {
            ("optional", _) => Value::Null,
            ("string", _) if !self.encodings.is_empty() => self.value("", name, index),
            ("list" | "set", _) => {
                let length = if depth == 0 { LIST_LENGTH } else { 1 };
                (index..index + length)
                    .map(|at| part(inner, singular, &element, at))
                    .collect()
            }
            ("map", _) if self.fields.is_empty() => {
                json!({ MADE_UP: part(inner, singular, &element, index) })
            }
            ("map", _) => (self.fields.iter())
                .map(|(key, need)| (key, part(inner, singular, need, index)))
                .collect(),
            ("tuple", _) => (inner.and_then(Expression::as_array).into_iter().flatten())
                .map(|kind| part(Some(kind), singular, &element, index))
                .collect(),
            ("object", _) => (inner.and_then(Expression::as_object).into_iter().flatten())
                .filter_map(|(key, kind)| {
                    let key = match key {
                        ObjectKey::Ident(key) => key.as_str(),
                        ObjectKey::Expression(key) => key.as_str()?,
                    };
                    Some((
                        key,
                        part(
                            Some(kind.expr()),
                            key,
                            self.fields.get(key).unwrap_or(&element),
                            index,
                        ),
                    ))
                })
                .collect(),
            (_, Some(shape)) => Self::at(&self.site, Some(shape)).value("", name, index),
            (_, None) => self.value("", name, index),
        }
    }
}

fn shape_by_name(name: &str) -> Shape {
    let singular = pattern!(r"(?:ss|us|dns|alias|tls|https|kms|sns|sqs|eks|rds|aws)$");
    if pattern!(r"^(?:enable|is|has|use|create|allow)_|enabled?$").is_match(name) {
        Shape::Flag
    } else if pattern!(r"(?:^|_)(?:count|size|port|length|days|seconds|replicas)$").is_match(name) {
        Shape::Number
    } else if pattern!(r"(?:tags|labels|annotations|map|^outputs|values)$").is_match(name) {
        Shape::Map
    } else if name.ends_with("list") || (name.ends_with('s') && !singular.is_match(name)) {
        Shape::List
    } else {
        Shape::Text
    }
}

/// From the provider's schema.
pub(crate) fn shape_at(site: &Site, schemas: &Schemas) -> Option<Shape> {
    let (block, argument) = schema_around(site, schemas)?;
    match &block.attributes.get(argument)?.value_type {
        Value::Array(parts) => shape_of_type(parts.first()?.as_str()?),
        other => shape_of_type(other.as_str()?),
    }
}

pub(crate) fn is_block(site: &Site, schemas: &Schemas) -> bool {
    schema_around(site, schemas).is_some_and(|(block, name)| block.block_types.contains_key(name))
}

fn schema_around<'a>(site: &'a Site, schemas: &'a Schemas) -> Option<(&'a BlockSchema, &'a str)> {
    let types = match site.kind.as_str() {
        "resource" => &schemas.resources,
        "data" => &schemas.data_sources,
        "provider" => &schemas.providers,
        _ => return None,
    };
    let (argument, blocks) = site.path.split_last()?;
    let mut block = types.get(site.labels.first()?)?;
    for name in blocks {
        block = &block.block_types.get(name)?.block;
    }
    Some((block, argument))
}

/// From a type as a variable or a schema writes it.
pub(crate) fn shape_of_type(written: &str) -> Option<Shape> {
    Some(match written.split('(').next()?.trim() {
        "string" => Shape::Text,
        "number" => Shape::Number,
        "bool" => Shape::Flag,
        "list" | "set" | "tuple" => Shape::List,
        "map" | "object" => Shape::Map,
        _ => return None,
    })
}

pub(crate) fn shape_of_use(reference: &Reference, schemas: &Schemas) -> Option<Shape> {
    reference
        .shape
        .or_else(|| shape_at(&reference.site, schemas).filter(|_| reference.is_whole))
}

/// Shorter than any real name, so that an error which it draws too is not one of length.
pub(crate) const SHORT_WORD: &str = "a1";

/// The text of a guess, with another word in place of each that was made up.
pub(crate) fn with_word(text: &str, word: &str) -> String {
    let made_up = pattern!(&format!(r"{GOOGLE_PROJECT}|{MADE_UP}[a-z0-9]*?(\d?)\b"));
    let other = |found: &regex::Captures| {
        found.get(1).map_or(found[0].to_owned(), |number| {
            format!("{word}{}", number.as_str())
        })
    };
    made_up.replace_all(text, other).into_owned()
}

/// Another guess of the same form.
pub(crate) fn varied(value: Value) -> Value {
    match value {
        Value::String(text) => with_word(&text, SHORT_WORD).into(),
        Value::Number(number) => number
            .as_u64()
            .map_or(Value::Number(number), |it| json!(it + 1)),
        Value::Array(items) => items.into_iter().map(varied).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .map(|(key, it)| (with_word(&key, SHORT_WORD), varied(it)))
            .collect(),
        Value::Bool(flag) => json!(!flag),
        Value::Null => Value::Null,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_region_is_one_of_the_provider_that_takes_it() {
        for (kind, region) in [("google_x", "us-central1"), ("aws_x", "us-east-1")] {
            let site = Site {
                kind: "resource".into(),
                labels: vec![kind.into()],
                path: vec!["region".into()],
            };
            assert_eq!(ValueShape::at(&site, None).value("", "where", 0), region);
        }
    }
}
