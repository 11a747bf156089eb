//! The objects that a stand-in holds.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::wire::gap::Gap;

const MOST_BYTES: usize = 128 << 20;

pub(super) type Object = Map<String, Value>;

pub(super) trait Keyed {
    /// The parts of its path, each followed by a NUL.
    fn key(&self) -> String;
}

/// Objects are kept as text, whose size is known.
#[derive(Default)]
pub(super) struct Store {
    objects: BTreeMap<String, String>,
    bytes: usize,
    serial: u64,
}

impl Store {
    pub(super) fn get(&self, address: &impl Keyed) -> Option<Object> {
        serde_json::from_str(self.objects.get(&address.key())?).ok()
    }

    pub(super) fn put(&mut self, address: &impl Keyed, object: &Object) -> Result<(), Gap> {
        let (key, text) = (address.key(), Value::from(object.clone()).to_string());
        if self.bytes + key.len() + text.len() > MOST_BYTES {
            return Err(Gap("the stand-in is full".to_owned()));
        }
        self.bytes += key.len() + text.len();
        if let Some(old) = self.objects.insert(key.clone(), text) {
            self.bytes -= key.len() + old.len();
        }
        Ok(())
    }

    /// With everything under it.
    pub(super) fn remove(&mut self, address: &impl Keyed) {
        let doomed: Vec<_> = self
            .under(&address.key())
            .map(|(key, _)| key.clone())
            .collect();
        for key in doomed {
            self.bytes -= self
                .objects
                .remove(&key)
                .map_or(0, |text| key.len() + text.len());
        }
    }

    pub(super) fn list(&self, collection: &impl Keyed) -> Vec<Object> {
        let prefix = collection.key();
        self.under(&prefix)
            .filter(|(key, _)| key[prefix.len()..].matches('\0').count() == 1)
            .filter_map(|(_, text)| serde_json::from_str(text).ok())
            .collect()
    }

    fn under<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a String, &'a String)> {
        self.objects
            .range(prefix.to_owned()..)
            .take_while(move |(key, _)| key.starts_with(prefix))
    }

    /// At any depth.
    pub(super) fn all_under(&self, holder: &impl Keyed) -> Vec<Object> {
        self.under(&holder.key())
            .filter_map(|(_, text)| serde_json::from_str(text).ok())
            .collect()
    }

    /// A number that no object has.
    pub(super) fn next_id(&mut self) -> String {
        self.serial += 1;
        (1_000_000_000_000 + self.serial).to_string()
    }
}

pub(super) fn object(value: Value) -> Object {
    match value {
        Value::Object(members) => members,
        _ => Object::new(),
    }
}

/// "" if there is no such string.
pub(super) fn text<'a>(object: &'a Object, key: &str) -> &'a str {
    object.get(key).and_then(Value::as_str).unwrap_or_default()
}

/// Adds what the object lacks, at any depth. A list of one default applies to each element.
pub(super) fn fill(target: &mut Object, defaults: Value) {
    for (key, default) in object(defaults) {
        match (target.entry(key).or_insert(Value::Null), default) {
            (Value::Object(inner), default @ Value::Object(_)) => fill(inner, default),
            (Value::Array(items), Value::Array(template)) if template.len() == 1 => {
                for item in items.iter_mut().filter_map(Value::as_object_mut) {
                    fill(item, template[0].clone());
                }
            }
            (slot, default) if slot.is_null() || *slot == "" => *slot = default,
            _ => {}
        }
    }
}

/// A JSON merge patch: null removes, and objects merge.
pub(super) fn merge(target: &mut Object, patch: Object) {
    for (key, value) in patch {
        match (target.get_mut(&key), value) {
            (_, Value::Null) => drop(target.remove(&key)),
            (Some(Value::Object(inner)), Value::Object(patch)) => merge(inner, patch),
            (_, value) => drop(target.insert(key, value)),
        }
    }
}

/// Google leaves out nulls and empty lists, and providers count on that.
pub(super) fn drop_unset(object: &mut Object) {
    object.retain(|_, value| !value.is_null() && !value.as_array().is_some_and(Vec::is_empty));
    for value in object.values_mut() {
        match value {
            Value::Object(inner) => drop_unset(inner),
            Value::Array(items) => items
                .iter_mut()
                .filter_map(Value::as_object_mut)
                .for_each(drop_unset),
            _ => {}
        }
    }
}
