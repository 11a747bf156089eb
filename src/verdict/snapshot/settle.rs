//! Puts a plan's own values into a snapshot's state, wherever they differ from it only because of
//! a stand-in or a guess. Left in, such a difference could replace an object and hide all that follows.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::{Value, json};

use super::masking::is_dynamic;
use crate::model::{History, State};
use crate::text::pattern;
use crate::text::words::{WordKind, decoded, spans, words};

/// Whether an attribute of an instance, or the `value` of `output.NAME`, rests on a guess. It is given the planned value.
pub(crate) type IsGuessed<'a> = dyn Fn(&str, &str, &Value) -> bool + 'a;

/// `plan` is as `show -json` prints it. Returns whether the state changed.
pub(crate) fn settle(
    state: &mut State,
    plan: &Value,
    history: &History,
    is_guessed: &IsGuessed,
) -> bool {
    let planned = plan["resource_changes"].as_array().into_iter().flatten();
    let planned =
        planned.filter(|it| it["change"]["actions"] != json!(["no-op"]) && it["deposed"].is_null());
    let by_old_address: HashMap<_, _> = planned
        .filter_map(|it| {
            Some((
                it["previous_address"].as_str().or(it["address"].as_str())?,
                it,
            ))
        })
        .collect();
    let mut has_changed = false;
    let settled = |address: &str, name: &str, [before, after, unknown]: [&Value; 3]| {
        let after = with_unknowns_kept(before, after, unknown);
        let settled = match after != *before && is_guessed(address, name, &after) {
            true => after,
            false => history.settled(before, &after),
        };
        (settled != *before).then_some(settled)
    };
    for resource in &mut state.resources {
        for index in 0..resource.instances.len() {
            let address = resource.address_of(&resource.instances[index]);
            let instance = &mut resource.instances[index];
            let Some(planned) = by_old_address
                .get(&*address)
                .filter(|_| instance.deposed.is_none())
            else {
                continue;
            };
            let (address, change) = (
                planned["address"].as_str().unwrap_or_default(),
                &planned["change"],
            );
            let fields = instance.attributes.as_object_mut().into_iter().flatten();
            for (name, stored) in fields.filter(|_| change["after"].is_object()) {
                let sides = ["before", "after", "after_unknown"].map(|it| &change[it][name]);
                match settled(address, name, sides) {
                    Some(value) if is_dynamic(stored) => {
                        *stored = json!({"type": type_of(&value, &stored["type"]), "value": value})
                    }
                    Some(value) => *stored = value,
                    None => continue,
                }
                has_changed = true;
            }
        }
    }
    for (name, output) in &mut state.outputs {
        let change = &plan["output_changes"][name];
        let sides = ["before", "after", "after_unknown"].map(|it| &change[it]);
        if let Some(value) =
            settled(&format!("output.{name}"), "value", sides).filter(|it| !it.is_null())
        {
            (output.kind, output.value, has_changed) = (type_of(&value, &output.kind), value, true);
        }
    }
    has_changed
}

fn with_unknowns_kept(before: &Value, after: &Value, unknown: &Value) -> Value {
    match after {
        _ if *unknown == true => before.clone(),
        Value::Array(items) => (items.iter().enumerate())
            .map(|(index, it)| with_unknowns_kept(&before[index], it, &unknown[index]))
            .collect(),
        Value::Object(fields) => (fields
            .keys()
            .chain(unknown.as_object().into_iter().flat_map(|it| it.keys())))
        .map(|key| {
            (
                key,
                with_unknowns_kept(&before[key], &after[key], &unknown[key]),
            )
        })
        .collect(),
        plain => plain.clone(),
    }
}

/// The old type, as far as the value fits it.
fn type_of(value: &Value, old: &Value) -> Value {
    let fits = |it: &Value| type_of(it, &old[1]) == old[1];
    match (value, old[0].as_str()) {
        (Value::Null, _) if !old.is_null() => old.clone(),
        (Value::Array(items), Some("list" | "set")) if items.iter().all(fits) => old.clone(),
        (Value::Object(fields), Some("map")) if fields.values().all(fits) => old.clone(),
        (Value::Array(items), _) => {
            let types = items
                .iter()
                .enumerate()
                .map(|(index, it)| type_of(it, &old[1][index]));
            json!(["tuple", Value::from_iter(types)])
        }
        (Value::Object(fields), _) => {
            let types = fields
                .iter()
                .map(|(key, it)| (key, type_of(it, &old[1][key])));
            json!(["object", Value::from_iter(types)])
        }
        (Value::Bool(_), _) => "bool".into(),
        (Value::Number(_), _) => "number".into(),
        (Value::String(_) | Value::Null, _) => "string".into(),
    }
}

impl History {
    /// `before`, with each part as in `after` whose real value may be that.
    fn settled(&self, before: &Value, after: &Value) -> Value {
        match (before, after) {
            _ if before == after => before.clone(),
            (Value::Object(old), Value::Object(new)) => {
                let fields = old.iter().map(|(key, value)| {
                    let is_it =
                        |other: &&String| !old.contains_key(*other) && self.may_be(key, other);
                    let key = match new.contains_key(key) {
                        true => key,
                        false => new.keys().find(is_it).unwrap_or(key),
                    };
                    (key, self.settled(value, &after[key]))
                });
                fields.collect()
            }
            (Value::Array(old), Value::Array(new)) => {
                // The elements of a set come in an order that their values decide.
                let mut others = new.iter().filter(|it| !old.contains(it)).collect_vec();
                let items = old.iter().enumerate().map(|(index, item)| {
                    let partner = others.iter().position(|it| self.settled(item, it) == **it);
                    match partner {
                        _ if new.contains(item) => item.clone(),
                        Some(partner) => others.remove(partner).clone(),
                        None => self.settled(item, &after[index]),
                    }
                });
                items.collect()
            }
            (Value::String(old), Value::String(new)) if self.may_be(old, new) => after.clone(),
            (Value::Number(old), Value::Number(new))
                if self.may_be(&old.to_string(), &new.to_string()) =>
            {
                after.clone()
            }
            _ => before.clone(),
        }
    }

    /// Whether the real text behind `masked` may be `text`.
    pub(super) fn may_be(&self, masked: &str, text: &str) -> bool {
        if let Some((masked, text)) = decoded(masked).zip(decoded(text)) {
            return self.may_be(&masked, &text);
        }
        let stand_ins = &self.snapshot.stand_ins;
        if !words(masked).any(|it| stand_ins.contains_key(&it)) {
            return false;
        }
        // A cloud lays a document out in its own way.
        if let [Ok(masked @ Value::Object(_)), Ok(text)] =
            [masked, text].map(serde_json::from_str::<Value>)
        {
            return self.settled(&masked, &text) == text;
        }
        // Where the words of a digest or of packed bytes end is chance.
        let is_a_blob = |it: &str| {
            pattern!(r"^[A-Za-z0-9+/]{20,}={0,2}$").is_match(it) && it.contains(char::is_uppercase)
        };
        if is_a_blob(masked)
            && is_a_blob(text)
            && masked.len() == text.len()
            && !words(text).any(|it| it.len() > 7 && stand_ins.contains_key(&it))
        {
            return true;
        }
        let (mut ours, mut theirs) = (0, 0);
        let aligned = spans(masked).zip_longest(spans(text)).all(|pair| {
            let Some(((old, old_kind), (new, new_kind))) = pair.both() else {
                return false;
            };
            let is_aligned = masked[ours..old.start] == text[theirs..new.start];
            (ours, theirs) = (old.end, new.end);
            let (old, new) = (&masked[old], &text[new]);
            let has_its_shape = old_kind == new_kind
                && (old_kind == WordKind::Address || old.chars().count() == new.chars().count());
            is_aligned && (old == new || (has_its_shape && self.may_stand_for(old, new)))
        });
        aligned && masked[ours..] == text[theirs..]
    }

    /// Another stand-in is for another word, and a public word had none unless it was in a secret.
    fn may_stand_for(&self, stand_in: &str, word: &str) -> bool {
        let (stand_ins, word) = (&self.snapshot.stand_ins, word.to_lowercase());
        let is_of_a_secret = stand_ins.get(&stand_in.to_lowercase());
        is_of_a_secret.is_some_and(|it| *it || !self.public.contains(&word))
            && !(word.len() > 2 && stand_ins.contains_key(&word))
    }
}
