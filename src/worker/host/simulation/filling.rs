//! Values for what only the cloud knows.

use base64::prelude::{BASE64_STANDARD, Engine};
use std::collections::{BTreeMap, BTreeSet};

use rmpv::Value;
use sha2::{Digest, Sha256};

use super::schema::Type;
use crate::model::{ProviderFacts, ReferencedAttributes};
use crate::rewrite::values::{computed_list_length, computed_number, computed_text};

/// The names of attributes from the top of an object, without indexes or keys.
pub(super) type Path = Vec<String>;

pub(super) fn unknown() -> Value {
    Value::Ext(0, vec![0])
}

pub(super) fn is_known(value: &Value) -> bool {
    match value {
        Value::Ext(..) => false,
        Value::Array(items) => items.iter().all(is_known),
        Value::Map(fields) => fields.iter().all(|(_, it)| is_known(it)),
        _ => true,
    }
}

/// Twelve digits. Some providers need ids that are numbers, and some change the case of letters.
pub(super) fn serial(parts: &[&[u8]]) -> u64 {
    let digest = parts
        .iter()
        .fold(Sha256::new(), Digest::chain_update)
        .finalize();
    700_000_000_000
        + digest
            .iter()
            .take(7)
            .fold(0, |sum, byte| sum << 8 | u64::from(*byte))
            % 99_000_000_000
}

/// Fills the unknowns of one object.
pub(super) struct Filling<'a> {
    pub(super) type_name: &'a str,
    pub(super) serial: u64,
    pub(super) reads: &'a ReferencedAttributes,
    /// The older plugin SDK stores an empty value where the newer one stores null.
    pub(super) is_legacy: bool,
    /// In the form that the provider expects, if that is known.
    pub(super) id: Option<String>,
    pub(super) paths: BTreeSet<Path>,
    pub(super) texts: Vec<String>,
}

impl Filling<'_> {
    pub(super) fn fill(&mut self, value: &mut Value, kind: &Type, path: &mut Path) {
        match value {
            Value::Ext(..) => {
                self.paths.insert(path.clone());
                *value = self.made_up(kind, path, 0);
            }
            Value::Array(parts)
                if *kind == Type::Dynamic && matches!(parts[..], [Value::Binary(_), _]) =>
            {
                let written = serde_json::from_slice(parts[0].as_slice().unwrap_or_default());
                self.fill(
                    &mut parts[1],
                    &Type::of_json(&written.unwrap_or_default()),
                    path,
                );
            }
            Value::Array(items) => items
                .iter_mut()
                .for_each(|it| self.fill(it, kind.part(""), path)),
            Value::Map(fields) => {
                for (name, field) in fields {
                    let (name, depth) = (name.as_str().unwrap_or_default(), path.len());
                    path.extend(matches!(kind, Type::Object(_)).then(|| name.to_owned()));
                    self.fill(field, kind.part(name), path);
                    path.truncate(depth);
                }
            }
            _ => {}
        }
    }

    fn made_up(&mut self, kind: &Type, path: &mut Path, index: usize) -> Value {
        let name = path.last().cloned().unwrap_or_default();
        let is_id = path[..] == ["id"];
        if !(is_id || self.reads.is_everything || self.reads.attributes.contains(&name)) {
            return if self.is_legacy {
                empty(kind)
            } else {
                Value::Nil
            };
        }
        let keys = |of: &BTreeMap<String, BTreeSet<String>>| of.get(&name).cloned();
        match kind {
            Type::String if is_id && let Some(id) = self.id.clone() => {
                self.texts.push(id.clone());
                id.into()
            }
            Type::String if let Some(link) = self.link().filter(|_| path[..] == ["self_link"]) => {
                self.texts.push(link.clone());
                link.into()
            }
            Type::String => {
                let text = match keys(&self.reads.decoded_keys).filter(|_| !is_id) {
                    Some(keys) => {
                        let fields = keys
                            .into_iter()
                            .map(|key| (key.clone(), self.text(&key, path, index)));
                        serde_json::Value::from_iter(fields).to_string()
                    }
                    None => self.text(&name, path, index),
                };
                if self.reads.encoded.contains(&name) {
                    BASE64_STANDARD.encode(text).into()
                } else {
                    text.into()
                }
            }
            Type::Number => {
                let number = computed_number(&name, self.serial);
                self.texts.push(number.to_string());
                number.into()
            }
            Type::Bool => false.into(),
            Type::List(inner) | Type::Set(inner) => {
                let length = if **inner == Type::String {
                    computed_list_length(&name)
                } else {
                    1
                };
                Value::Array(
                    (0..length)
                        .map(|index| self.made_up(inner, path, index))
                        .collect(),
                )
            }
            Type::Map(inner) if **inner == Type::String => {
                let keys = keys(&self.reads.keys).into_iter().flatten();
                Value::Map(
                    keys.map(|key| (key.as_str().into(), self.text(&key, path, index).into()))
                        .collect(),
                )
            }
            Type::Map(_) => Value::Map(Vec::new()),
            Type::Object(attributes) => {
                let fields = attributes.iter().map(|(name, attribute)| {
                    path.push(name.clone());
                    let value = self.made_up(&attribute.kind, path, index);
                    path.pop();
                    let is_repeated = matches!(attribute.kind, Type::List(_) | Type::Set(_));
                    (
                        name.as_str().into(),
                        if value.is_nil() && attribute.is_block && is_repeated {
                            Value::Array(Vec::new())
                        } else {
                            value
                        },
                    )
                });
                Value::Map(fields.collect())
            }
            Type::Dynamic => Value::Nil,
        }
    }

    fn link(&self) -> Option<String> {
        let (_, start) = ProviderFacts::of(self.type_name)
            .links
            .filter(|(types, _)| self.type_name.starts_with(types))?;
        Some(format!("{start}{}", self.id.as_ref()?))
    }

    fn text(&mut self, name: &str, path: &Path, index: usize) -> String {
        let serial = serial(&[
            &self.serial.to_be_bytes(),
            path.concat().as_bytes(),
            name.as_bytes(),
            &index.to_be_bytes(),
        ]);
        let text = computed_text(
            self.type_name,
            &name.to_lowercase().replace('-', "_"),
            serial,
            index,
        );
        self.texts.push(text.clone());
        text
    }
}

pub(super) fn empty(kind: &Type) -> Value {
    match kind {
        Type::String => "".into(),
        Type::Number => 0.into(),
        Type::Bool => false.into(),
        Type::List(_) | Type::Set(_) => Value::Array(Vec::new()),
        Type::Map(_) => Value::Map(Vec::new()),
        Type::Object(_) | Type::Dynamic => Value::Nil,
    }
}

/// An object of which nothing is set.
pub(super) fn blank(kind: &Type) -> Value {
    let Type::Object(attributes) = kind else {
        return Value::Nil;
    };
    let fields = attributes.iter().map(|(name, it)| {
        let value = match it.kind {
            Type::List(_) | Type::Set(_) if it.is_block => Value::Array(Vec::new()),
            Type::Map(_) if it.is_block => Value::Map(Vec::new()),
            _ => Value::Nil,
        };
        (name.as_str().into(), value)
    });
    Value::Map(fields.collect())
}

/// A data source's arguments, with an unknown wherever its answer could hold a value.
pub(super) fn open_answers(config: &mut Value, kind: &Type, mentioned: &BTreeSet<String>) {
    let (Value::Map(fields), Type::Object(attributes)) = (config, kind) else {
        return;
    };
    for (name, value) in fields {
        let name = name.as_str().unwrap_or_default();
        let Some(attribute) = attributes.get(name) else {
            continue;
        };
        let is_unset =
            value.is_nil() || (attribute.is_block && value.as_array().is_some_and(Vec::is_empty));
        let is_read =
            mentioned.contains(name) && (attribute.is_block || attribute.kind == Type::String);
        if is_unset && ((attribute.is_computed && !attribute.is_block) || is_read) {
            *value = unknown();
        }
    }
}

/// Makes unknown each string that passes the test. Returns whether there was one.
pub(super) fn mask(value: &mut Value, is_made_up: &impl Fn(&str) -> bool) -> bool {
    let parts: Vec<_> = match value {
        Value::String(text) if text.as_str().is_some_and(is_made_up) => {
            *value = unknown();
            return true;
        }
        Value::Array(items) => items.iter_mut().collect(),
        Value::Map(fields) => fields.iter_mut().map(|(_, it)| it).collect(),
        _ => Vec::new(),
    };
    parts
        .into_iter()
        .filter_map(|it| mask(it, is_made_up).then_some(()))
        .count()
        > 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_read_is_made_up_and_each_unknown_is_recorded() {
        let kind = Type::of_json(
            &serde_json::json!(["object", {"id": "string", "arn": "string", "other": "string", "name": "string"}]),
        );
        for (is_legacy, empty) in [(true, Value::from("")), (false, Value::Nil)] {
            let fields = [
                ("id", unknown()),
                ("arn", unknown()),
                ("other", unknown()),
                ("name", "given".into()),
            ];
            let mut value = Value::Map(fields.map(|(name, it)| (name.into(), it)).into());
            let reads = &ReferencedAttributes {
                attributes: ["arn".to_owned(), "name".to_owned()].into(),
                ..ReferencedAttributes::default()
            };
            let mut filling = Filling {
                type_name: "aws_iam_role",
                serial: 1,
                reads,
                is_legacy,
                id: None,
                paths: BTreeSet::new(),
                texts: Vec::new(),
            };
            filling.fill(&mut value, &kind, &mut Vec::new());
            assert!(value["id"].as_str().unwrap().parse::<u64>().is_ok());
            assert!(value["arn"].as_str().unwrap().starts_with("arn:aws:iam::"));
            assert_eq!([&value["other"], &value["name"]], [&empty, &"given".into()]);
            assert_eq!((filling.paths.len(), filling.texts.len()), (3, 2));
        }
    }
}
