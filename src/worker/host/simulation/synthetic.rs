//! What a simulation made up, and so which differences in a plan are only possible.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use regex::Regex;
use rmpv::Value;
use serde::{Deserialize, Serialize};

use super::filling::{Path, empty, is_known};
use super::schema::Type;
use crate::failure::signature::MADE_UP;
use crate::model::{AWS_ACCOUNT, AZURE_ID, GOOGLE_PROJECT};

/// A shorter text could be the user's own.
const SHORTEST: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Origin {
    /// The serial number of a managed resource. A look-up has none, since it may find any object.
    pub(super) resource: Option<u64>,
    /// It has the very form of the real value, so the provider's objections to it stand.
    pub(super) is_exact: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SyntheticValues {
    texts: BTreeMap<String, Origin>,
    /// By the name of their type.
    objects: BTreeMap<String, Created>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Created {
    /// As the release that created them had it.
    kind: Arc<Type>,
    /// By id, what was left to the cloud.
    paths: BTreeMap<String, BTreeSet<Path>>,
}

impl Default for SyntheticValues {
    fn default() -> Self {
        let origin = Origin {
            resource: None,
            is_exact: true,
        };
        let accounts = [AWS_ACCOUNT, GOOGLE_PROJECT, AZURE_ID].map(|it| (it.to_owned(), origin));
        Self {
            texts: accounts.into(),
            objects: BTreeMap::new(),
        }
    }
}

fn id(state: &Value) -> String {
    text(&state["id"]).unwrap_or_default()
}

fn text(value: &Value) -> Option<String> {
    value
        .as_str()
        .map(str::to_owned)
        .or_else(|| value.as_u64().map(|it| it.to_string()))
}

impl SyntheticValues {
    pub(super) fn add_text(&mut self, text: String, origin: Origin) {
        if text.len() >= SHORTEST {
            // A form with no serial number in it, such as a zone's name, belongs to no one object.
            self.texts
                .entry(text)
                .and_modify(|it| {
                    if *it != origin {
                        it.resource = None
                    }
                })
                .or_insert(origin);
        }
    }

    pub(super) fn add_object(
        &mut self,
        type_name: &str,
        state: &Value,
        kind: Arc<Type>,
        paths: BTreeSet<Path>,
    ) {
        let created = self.objects.entry(type_name.to_owned()).or_insert(Created {
            kind,
            paths: BTreeMap::new(),
        });
        created.paths.entry(id(state)).or_default().extend(paths);
    }

    /// Nothing of it is made up, but a later release may have attributes that it lacks.
    pub(super) fn add_real_object(&mut self, type_name: &str, state: &Value, kind: Arc<Type>) {
        self.add_object(type_name, state, kind, BTreeSet::new());
    }

    /// Longest first, and none that is only a part of another.
    fn found_in(&self, text: &str) -> Vec<(&str, Origin)> {
        let found = self.texts.iter().filter(|(it, _)| text.contains(*it));
        let mut rest = text.to_owned();
        let longest_first = found.sorted_by_key(|(it, _)| std::cmp::Reverse(it.len()));
        longest_first
            .filter_map(|(it, origin)| {
                let is_there = rest.contains(it);
                rest = rest.replace(it, "\0");
                is_there.then_some((it.as_str(), *origin))
            })
            .collect()
    }

    /// Whether it holds a value whose real form is not known.
    pub(super) fn is_inexact(&self, text: &str) -> bool {
        self.found_in(text)
            .iter()
            .any(|(_, origin)| !origin.is_exact)
    }

    /// The state as it would be if the cloud had chosen other values than those that are now written.
    /// `None` if none of those equals the made-up one.
    pub(super) fn contrary(&self, type_name: &str, prior: &Value, config: &Value) -> Option<Value> {
        let paths = self.objects.get(type_name)?.paths.get(&id(prior))?;
        let mut state = prior.clone();
        for path in paths.iter().filter(|it| it[..] != ["id"]) {
            contradict(&mut state, config, path);
        }
        (state != *prior).then_some(state)
    }

    /// The state as it would be if each value that only the cloud knows were the planned one.
    /// `derived` are attributes that the provider computes from others, and so no guesses.
    pub(super) fn reconciled(
        &self,
        type_name: &str,
        kind: &Type,
        [prior, planned]: [&Value; 2],
        derived: &[&str],
    ) -> Value {
        let created = self.objects.get(type_name).and_then(|it| {
            // A state upgrade may rewrite the id.
            let paths = it.paths.get(&id(prior)).or(it.paths.values().next())?;
            Some((&it.kind, paths))
        });
        let is_guess = |path: &[String]| {
            let is_derived = path.last().is_some_and(|it| derived.contains(&it.as_str()));
            created.is_some_and(|(kind, paths)| {
                !kind.has(path) || (paths.contains(path) && !is_derived)
            })
        };
        let mut state = self.reconcile(prior, planned, kind, &mut Vec::new(), &is_guess);
        if let Some((old, _)) = created {
            fill_newly_computed(&mut state, planned, [old, kind]);
        }
        state
    }

    fn reconcile(
        &self,
        prior: &Value,
        planned: &Value,
        kind: &Type,
        path: &mut Path,
        is_guess: &dyn Fn(&[String]) -> bool,
    ) -> Value {
        if prior == planned || planned.is_ext() {
            return prior.clone();
        }
        if is_guess(path) && path[..] != ["id"] {
            return known_part(planned);
        }
        match (prior, planned) {
            (Value::Map(old), Value::Map(_)) => Value::Map(
                old.iter()
                    .map(|(key, value)| {
                        let (name, depth) = (key.as_str().unwrap_or_default(), path.len());
                        path.extend(matches!(kind, Type::Object(_)).then(|| name.to_owned()));
                        let value =
                            self.reconcile(value, &planned[name], kind.part(name), path, is_guess);
                        path.truncate(depth);
                        (key.clone(), value)
                    })
                    .collect(),
            ),
            (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
                let is_set = matches!(kind, Type::Set(_));
                let mut others = new
                    .iter()
                    .filter(|it| !is_set || !old.contains(it))
                    .collect_vec();
                Value::Array(
                    old.iter()
                        .map(|item| {
                            if (is_set && new.contains(item)) || others.is_empty() {
                                return item.clone();
                            }
                            let mut with = |other: &Value| {
                                self.reconcile(item, other, kind.part(""), path, is_guess)
                            };
                            let partner = others.iter().position(|it| !is_set || with(it) == **it);
                            with(others.remove(partner.unwrap_or(0)))
                        })
                        .collect(),
                )
            }
            _ if is_known(planned) && self.may_be_equal(prior, planned) => planned.clone(),
            _ => prior.clone(),
        }
    }

    fn may_be_equal(&self, one: &Value, other: &Value) -> bool {
        let is_looked_up = |list: &Value| {
            let is_made_up = |it: &Value| {
                it.as_str()
                    .and_then(|it| self.texts.get(it))
                    .is_some_and(|it| it.resource.is_none())
            };
            list.as_array()
                .is_some_and(|items| !items.is_empty() && items.iter().all(is_made_up))
        };
        let Some((one, other)) = text(one).zip(text(other)) else {
            // How many objects a look-up finds is a guess too.
            return one.is_array()
                && other.is_array()
                && (is_looked_up(one) || is_looked_up(other));
        };
        let (ours, theirs) = (self.found_in(&one), self.found_in(&other));
        let [ours, theirs] = [(&ours, &theirs), (&theirs, &ours)].map(|(own, others)| {
            own.iter()
                .filter(|it| !others.contains(it))
                .copied()
                .collect_vec()
        });
        let resources = |found: &[(&str, Origin)]| -> Option<BTreeSet<u64>> {
            found.iter().map(|(_, it)| it.resource).collect()
        };
        if let (Some(ours), Some(theirs)) = (resources(&ours), resources(&theirs))
            && !ours.is_empty()
            && !theirs.is_empty()
            && ours != theirs
        {
            return false;
        }
        let fits = |form: &str, guesses: &[(&str, Origin)], text: &str| {
            let holes = guesses
                .iter()
                .fold(form.to_owned(), |form, (it, _)| form.replace(it, "\0"));
            let pattern = holes.split('\0').map(regex::escape).join(".+");
            !guesses.is_empty()
                && Regex::new(&format!("(?s)^{pattern}$")).is_ok_and(|it| it.is_match(text))
        };
        fits(&one, &ours, &other) || fits(&other, &theirs, &one)
    }
}

/// A real read would have given a value to an attribute that only the new release computes.
fn fill_newly_computed(state: &mut Value, planned: &Value, [old, new]: [&Type; 2]) {
    match (state, old, new) {
        (Value::Map(fields), Type::Object(old), Type::Object(new)) => {
            for (name, value) in fields {
                let name = name.as_str().unwrap_or_default();
                let (before, Some(now)) = (old.get(name), new.get(name)) else {
                    continue;
                };
                let is_newly_computed = before.is_none_or(|it| now.is_computed && !it.is_computed);
                if value.is_nil() && planned[name].is_ext() && is_newly_computed {
                    *value = empty(&now.kind);
                } else if let Some(before) = before {
                    fill_newly_computed(value, &planned[name], [&before.kind, &now.kind]);
                }
            }
        }
        (Value::Array(items), Type::List(old), Type::List(new)) => {
            for (index, item) in items.iter_mut().enumerate() {
                fill_newly_computed(item, &planned[index], [old, new]);
            }
        }
        _ => {}
    }
}

fn contradict(state: &mut Value, config: &Value, path: &[String]) {
    let is_written = state == config;
    match (&mut *state, path) {
        (Value::Map(fields), [name, rest @ ..]) => {
            let own = fields
                .iter_mut()
                .filter(|(it, _)| it.as_str() == Some(name));
            own.for_each(|(_, it)| contradict(it, &config[name.as_str()], rest));
        }
        (Value::Array(items), [_, ..]) => {
            let items = items.iter_mut().enumerate();
            items.for_each(|(index, it)| contradict(it, &config[index], path));
        }
        (_, []) if !is_written => {}
        (Value::Boolean(flag), []) => *flag = !*flag,
        (Value::Integer(number), []) => {
            *state = number.as_i64().map_or(0, |it| it.wrapping_add(1)).into()
        }
        (Value::String(_), []) => *state = MADE_UP.into(),
        _ => {}
    }
}

/// With null for each unknown, which no state may hold.
fn known_part(value: &Value) -> Value {
    match value {
        Value::Ext(..) => Value::Nil,
        Value::Array(items) => Value::Array(items.iter().map(known_part).collect()),
        Value::Map(fields) => Value::Map(
            fields
                .iter()
                .map(|(key, it)| (key.clone(), known_part(it)))
                .collect(),
        ),
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_read_fills_what_only_the_new_release_computes() {
        let kind = |is_computed| {
            let mut kind = Type::of_json(&json!(["object", {"names": ["list", "string"]}]));
            if let Type::Object(attributes) = &mut kind {
                attributes
                    .values_mut()
                    .for_each(|it| it.is_computed = is_computed);
            }
            kind
        };
        let object = |names| Value::Map(vec![("names".into(), names)]);
        let planned = object(super::super::filling::unknown());
        for (before, now, read) in [
            (false, true, Value::Array(Vec::new())),
            (false, false, Value::Nil),
            (true, true, Value::Nil),
        ] {
            let mut state = object(Value::Nil);
            fill_newly_computed(&mut state, &planned, [&kind(before), &kind(now)]);
            assert_eq!(state, object(read), "{before} to {now}");
        }
    }

    #[test]
    fn a_difference_is_only_possible_if_some_real_value_would_undo_it() {
        let old = json!({"id": "string", "given": "string", "zone": "string"});
        let mut synthetic = SyntheticValues::default();
        for (text, resource) in [
            ("first-id", Some(1)),
            ("first-arn", Some(1)),
            ("second-id", Some(2)),
            ("found-id", None),
        ] {
            synthetic.add_text(
                text.to_owned(),
                Origin {
                    resource,
                    is_exact: false,
                },
            );
        }
        let kind = Type::of_json(&json!(["object", old]));
        let paths = [vec!["zone".to_owned()]].into();
        synthetic.add_object("a_b", &Value::Nil, kind.clone().into(), paths);
        for (attribute, before, after, is_certain) in [
            ("given", "a", "b", true),
            ("zone", "", "b", false),
            ("new_in_this_release", "", "b", false),
            ("given", "first-id", "first-arn", false),
            ("given", "first-id", "its name", false),
            ("given", "its name", "found-id", false),
            ("given", "first-id", "found-id", false),
            ("given", "first-id", "second-id", true),
            ("given", "read first-arn", "write first-arn", true),
            ("given", "read first-arn", "write found-id", true),
            ("given", "role/999988887777/a", "role/123456789012/a", false),
        ] {
            let [prior, planned] =
                [before, after].map(|it| Value::Map(vec![(attribute.into(), it.into())]));
            let reconciled = synthetic.reconciled("a_b", &kind, [&prior, &planned], &[]);
            assert_eq!(
                reconciled,
                if is_certain { prior } else { planned },
                "{before} to {after}"
            );
        }
    }
}
