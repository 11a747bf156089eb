//! A plan for policy and cost tools: what is made up is unknown in it, and what is secret is gone.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::Values;
use super::origin::Origin;
use crate::hcl::graph::Symbol;
use crate::model::{AFTER_APPLY, SENSITIVE};
use crate::text::Redactor;
use crate::text::words::decoded;
use crate::verdict::secrets::is_secret_name;

/// What a plan's export needs beside its values.
pub(in crate::verdict::comparison) struct Export<'a> {
    pub(in crate::verdict::comparison) sides: &'a [Option<Values<'a>>; 2],
    /// Whether the change is the head's doing, by instance.
    pub(in crate::verdict::comparison) is_changed: &'a dyn Fn(&str) -> bool,
    /// Whether the text alone decides an argument of a block, on the base (0) or the head.
    pub(in crate::verdict::comparison) is_given: &'a dyn Fn(usize, &Symbol, &str) -> bool,
    /// Each object as the base planned it from empty. What was unknown then is made up now.
    pub(in crate::verdict::comparison) created: &'a BTreeMap<String, Value>,
}

/// A value with the marks that go beside it in a plan.
#[derive(Default)]
struct Marked {
    value: Value,
    unknown: Value,
    sensitive: Value,
}

impl Marked {
    fn known(value: Value) -> Self {
        Self {
            value,
            unknown: false.into(),
            sensitive: false.into(),
        }
    }

    fn unknown() -> Self {
        Self {
            unknown: true.into(),
            ..Self::known(Value::Null)
        }
    }

    fn secret() -> Self {
        Self {
            sensitive: true.into(),
            ..Self::unknown()
        }
    }

    /// As the engine has it, an unknown field is absent, and so is a mark that says nothing.
    fn object(fields: impl IntoIterator<Item = (String, Self)>) -> Self {
        let [mut value, mut unknown, mut sensitive] = [const { Vec::new() }; 3];
        for (name, field) in fields {
            value.extend((field.unknown != true).then(|| (name.clone(), field.value)));
            unknown.extend((field.unknown != false).then(|| (name.clone(), field.unknown)));
            sensitive.extend((field.sensitive != false).then_some((name, field.sensitive)));
        }
        let [value, unknown, sensitive] = [value, unknown, sensitive].map(Value::from_iter);
        Self {
            value,
            unknown,
            sensitive,
        }
    }

    fn list(items: impl IntoIterator<Item = Self>) -> Self {
        let (value, unknown, sensitive): (Vec<_>, Vec<_>, Vec<_>) = items
            .into_iter()
            .map(|it| (it.value, it.unknown, it.sensitive))
            .collect();
        Self {
            value: value.into(),
            unknown: unknown.into(),
            sensitive: sensitive.into(),
        }
    }
}

/// One part of an object, and what lies beside it.
#[derive(Clone, Copy)]
struct Part<'a> {
    value: &'a Value,
    unknown: &'a Value,
    sensitive: &'a Value,
    before: &'a Value,
    created: &'a Value,
}

impl<'a> Part<'a> {
    fn at(self, key: impl serde_json::value::Index + Copy) -> Self {
        Self {
            value: &self.value[key],
            unknown: &self.unknown[key],
            sensitive: &self.sensitive[key],
            before: &self.before[key],
            created: &self.created[key],
        }
    }

    fn keys(self) -> impl Iterator<Item = &'a String> {
        [self.value, self.unknown]
            .into_iter()
            .filter_map(Value::as_object)
            .flat_map(Map::keys)
    }

    /// `origin` is `None` if the text alone decides it.
    fn screened(self, origin: Option<&Origin>) -> Marked {
        match self.value {
            _ if *self.unknown == true => Marked::unknown(),
            _ if self.created == AFTER_APPLY && self.value == self.before => Marked::unknown(),
            Value::Null => Marked::known(Value::Null),
            _ if *self.sensitive == true
                || self.created == SENSITIVE && self.value == self.before =>
            {
                Marked::secret()
            }
            Value::Array(items) => {
                Marked::list((0..items.len()).map(|it| self.at(it).screened(origin)))
            }
            Value::Object(_) if origin.is_some_and(|it| !it.has_real_keys(self.value)) => {
                Marked::unknown()
            }
            Value::Object(fields) => {
                let mut names = ["name", "key"]
                    .into_iter()
                    .filter_map(|it| fields.get(it)?.as_str());
                let names_a_secret = names.any(is_secret_name);
                Marked::object(self.keys().map(|key| {
                    let is_secret = is_secret_name(key) || (names_a_secret && key == "value");
                    (key.clone(), self.at(key.as_str()).unless(is_secret, origin))
                }))
            }
            leaf if origin.is_some_and(|it| !it.is_real(leaf)) => Marked::unknown(),
            leaf => Marked::known(leaf.clone()),
        }
    }

    /// A flag is no secret, whatever it is called.
    fn unless(self, is_secret: bool, origin: Option<&Origin>) -> Marked {
        match self.value {
            Value::Null | Value::Bool(_) => self.screened(origin),
            _ if is_secret => Marked::secret(),
            _ => self.screened(origin),
        }
    }
}

impl Export<'_> {
    /// `plan` is as `show -json` prints it. Its parts that are not named here are left out.
    pub(in crate::verdict::comparison) fn of(&self, plan: &Value) -> Value {
        let planned = plan["resource_changes"].as_array().into_iter().flatten();
        let changes: Vec<_> = planned
            .filter(|it| it["mode"] == "managed")
            .filter_map(|it| self.change(it))
            .collect();
        let mut module = plan["planned_values"]["root_module"].clone();
        put_values(&mut module, &by_address(&changes));
        let outputs = plan["output_changes"].as_object().into_iter().flatten();
        let outputs = outputs.map(|(name, it)| {
            (
                name,
                json!({"actions": it["actions"], "before": null, "after_unknown": true}),
            )
        });
        let mut configuration = plan["configuration"].clone();
        drop_literals(&mut configuration);
        json!({
            "format_version": plan["format_version"],
            "terraform_version": plan["terraform_version"],
            "planned_values": {"root_module": module},
            "resource_changes": changes,
            "output_changes": Value::from_iter(outputs),
            "configuration": configuration,
            "errored": false,
        })
    }

    fn change(&self, planned: &Value) -> Option<Value> {
        let (address, change) = (planned["address"].as_str()?, &planned["change"]);
        let old_address = planned["previous_address"].as_str().unwrap_or(address);
        let is_changed = (self.is_changed)(address);
        let created = self.created.get(old_address).unwrap_or(&Value::Null);
        let side =
            |side: usize, address: &str, value: &Value, unknown: &Value, sensitive: &Value| {
                let part = Part {
                    value,
                    unknown,
                    sensitive,
                    before: &change["before"],
                    created,
                };
                self.object(side, address, part)
            };
        let mut before = side(
            0,
            old_address,
            &change["before"],
            &Value::Null,
            &change["before_sensitive"],
        );
        let mut after = side(
            1,
            address,
            &change["after"],
            &change["after_unknown"],
            &change["after_sensitive"],
        );
        let mut exported = planned.clone();
        exported["change"] = json!({"actions": change["actions"], "replace_paths": []});
        if is_changed {
            let paths = change["replace_paths"].as_array().into_iter().flatten();
            exported["change"]["replace_paths"] = paths.map(|it| json!([it[0]])).collect();
        } else if change["after"].is_null() {
            return None;
        } else {
            exported["change"]["actions"] = json!(["no-op"]);
            exported.as_object_mut()?.remove("action_reason");
        }
        hide_alike(&mut before, &mut after);
        for (name, value) in [
            ("before", before.value),
            ("before_sensitive", before.sensitive),
            ("after", after.value),
            ("after_unknown", after.unknown),
            ("after_sensitive", after.sensitive),
        ] {
            exported["change"][name] = value;
        }
        Some(exported)
    }

    fn object(&self, side: usize, address: &str, object: Part) -> Marked {
        let values = self.sides[side].as_ref();
        let block = values.and_then(|it| Some((it, it.side.graph.find(address)?)));
        let (Some((values, symbol)), true) = (block, object.value.is_object()) else {
            return Marked::known(if object.value.is_object() {
                json!({})
            } else {
                Value::Null
            });
        };
        Marked::object(object.keys().map(|name| {
            let (origin, part) = (values.origin(&symbol, name), object.at(name.as_str()));
            let is_secret = origin.is_secret() || is_secret_name(name);
            let is_given = (self.is_given)(side, &symbol, name);
            let field = match part.value {
                Value::Bool(_) | Value::Number(_) if !is_given && origin.is_set() => {
                    Marked::unknown()
                }
                _ => part.unless(
                    is_secret,
                    Some(&*origin).filter(|it| !(is_given && it.is_plain())),
                ),
            };
            (name.clone(), field)
        }))
    }
}

/// The old value is live until the apply, so an argument that either commit hides is hidden on both.
fn hide_alike(before: &mut Marked, after: &mut Marked) {
    let hidden = [&before.sensitive, &after.sensitive]
        .into_iter()
        .filter_map(Value::as_object)
        .flatten();
    let hidden: Vec<_> = hidden
        .filter(|(_, it)| **it == true)
        .map(|(it, _)| it.clone())
        .collect();
    for side in [before, after] {
        for name in &hidden {
            if side
                .value
                .as_object_mut()
                .and_then(|it| it.remove(name))
                .is_some()
            {
                (side.unknown[name], side.sensitive[name]) = (true.into(), true.into());
            }
        }
    }
}

fn by_address(changes: &[Value]) -> BTreeMap<&str, &Value> {
    let pairs = changes
        .iter()
        .filter_map(|it| Some((it["address"].as_str()?, &it["change"])));
    pairs.collect()
}

fn put_values(module: &mut Value, changes: &BTreeMap<&str, &Value>) {
    if let Some(Value::Array(resources)) = module.get_mut("resources") {
        resources.retain_mut(|resource| {
            let Some(change) = resource["address"].as_str().and_then(|it| changes.get(it)) else {
                return false;
            };
            resource["values"] = change["after"].clone();
            resource["sensitive_values"] = change["after_sensitive"].clone();
            resource.as_object_mut().map(|it| it.remove("identity"));
            true
        });
    }
    if let Some(Value::Array(children)) = module.get_mut("child_modules") {
        children.iter_mut().for_each(|it| put_values(it, changes));
    }
}

/// Its references stay. A literal may be a secret, or one of ours.
fn drop_literals(configuration: &mut Value) {
    match configuration {
        Value::Object(fields) => {
            fields.remove("constant_value");
            for variable in fields
                .get_mut("variables")
                .and_then(Value::as_object_mut)
                .into_iter()
                .flat_map(Map::values_mut)
            {
                variable.as_object_mut().map(|it| it.remove("default"));
            }
            fields.values_mut().for_each(drop_literals);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_literals),
        _ => {}
    }
}

/// Makes unknown each value that holds a secret or a stand-in, and takes them out of all other text.
pub(crate) fn without_known_secrets(mut plan: Value, redactor: &Redactor) -> Value {
    fn screened(
        value: &Value,
        unknown: &Value,
        sensitive: &Value,
        is_clean: &dyn Fn(&str) -> bool,
    ) -> Marked {
        match value {
            _ if *unknown == true => Marked {
                sensitive: (*sensitive == true).into(),
                ..Marked::unknown()
            },
            Value::Array(items) => Marked::list(
                (items.iter().enumerate())
                    .map(|(index, it)| screened(it, &unknown[index], &sensitive[index], is_clean)),
            ),
            Value::Object(fields) if fields.keys().all(|it| is_clean(it)) => {
                let keys = fields
                    .keys()
                    .chain(unknown.as_object().into_iter().flat_map(Map::keys));
                Marked::object(keys.map(|it| {
                    (
                        it.clone(),
                        screened(&value[it], &unknown[it], &sensitive[it], is_clean),
                    )
                }))
            }
            Value::String(text) if is_clean(text) => Marked::known(value.clone()),
            Value::Number(number) if is_clean(&number.to_string()) => Marked::known(value.clone()),
            Value::Null | Value::Bool(_) => Marked::known(value.clone()),
            _ => Marked::unknown(),
        }
    }
    fn redact(value: &mut Value, redactor: &Redactor) {
        match value {
            Value::String(text) => *text = redactor.redact(text),
            Value::Array(items) => items.iter_mut().for_each(|it| redact(it, redactor)),
            Value::Object(fields) => fields.values_mut().for_each(|it| redact(it, redactor)),
            _ => {}
        }
    }
    let is_clean = |text: &str| {
        let inner = decoded(text).unwrap_or_default();
        redactor.redact(text) == text && redactor.redact(&inner) == inner
    };
    let mut changes = plan["resource_changes"].take();
    for change in changes
        .as_array_mut()
        .into_iter()
        .flatten()
        .map(|it| &mut it["change"])
    {
        let after = screened(
            &change["after"],
            &change["after_unknown"],
            &change["after_sensitive"],
            &is_clean,
        );
        change["before"] = screened(&change["before"], &Value::Null, &Value::Null, &is_clean).value;
        (
            change["after"],
            change["after_unknown"],
            change["after_sensitive"],
        ) = (after.value, after.unknown, after.sensitive);
    }
    let by_address = by_address(changes.as_array().map_or(&[], Vec::as_slice));
    put_values(&mut plan["planned_values"]["root_module"], &by_address);
    plan["resource_changes"] = changes;
    redact(&mut plan, redactor);
    plan
}
