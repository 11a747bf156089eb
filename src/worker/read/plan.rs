//! A saved plan, as `show -json` prints it.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools as _;
use serde::Deserialize;
use serde_json::Value;

use crate::model::AFTER_APPLY;
use crate::model::SENSITIVE;
use crate::model::{Action, AttributeChange, Change, Invocation, StepResult, Untestable};
use crate::text::pattern;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Plan {
    resource_changes: Vec<ResourceChange>,
    output_changes: BTreeMap<String, Difference>,
    action_invocations: Vec<ActionInvocation>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ActionInvocation {
    address: String,
    lifecycle_action_trigger: Trigger,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Trigger {
    triggering_resource_address: String,
    /// Such as `AfterUpdate`.
    action_trigger_event: String,
}

#[derive(Deserialize)]
struct ResourceChange {
    address: String,
    previous_address: Option<String>,
    mode: String,
    change: Difference,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Difference {
    actions: Vec<String>,
    before: Value,
    after: Value,
    after_unknown: Value,
    before_sensitive: Value,
    after_sensitive: Value,
    replace_paths: Vec<Vec<Value>>,
    importing: Option<Value>,
}

pub(in crate::worker) fn plan(json: &str, result: &mut StepResult) -> Result<(), Untestable> {
    let plan: Plan = crate::worker::read::from_json(json.as_bytes(), "the plan")?;
    let managed = || {
        plan.resource_changes
            .iter()
            .filter(|it| it.mode == "managed")
    };
    result.resources = managed().map(|it| it.address.clone()).unique().collect();
    let mut invocations = (plan.action_invocations.iter())
        .into_group_map_by(|it| &it.lifecycle_action_trigger.triggering_resource_address);
    (result.changes, result.unknown_actions) = Default::default();
    for planned in managed() {
        let address = &planned.address;
        match planned.action() {
            Ok(action) => result.changes.extend(action.map(|action| {
                Change {
                    actions: (invocations.remove(address).into_iter().flatten())
                        .map(ActionInvocation::to_invocation)
                        .collect(),
                    ..planned.to_change(action)
                }
            })),
            Err(actions) => drop(result.unknown_actions.insert(address.clone(), actions)),
        }
    }
    let outputs = plan.output_changes.into_iter();
    result.changed_outputs = outputs
        .filter(|(_, difference)| difference.actions != ["no-op"])
        .map(|(name, difference)| (name, difference.objects()))
        .collect();
    Ok(())
}

impl Difference {
    fn objects(&self) -> [Value; 2] {
        let before = masked(&self.before, &Value::Null, &self.before_sensitive);
        let after = masked(&self.after, &self.after_unknown, &self.after_sensitive);
        [before, after].map(crate::worker::read::state::shallow)
    }
}

impl ActionInvocation {
    fn to_invocation(&self) -> Invocation {
        let event = &self.lifecycle_action_trigger.action_trigger_event;
        Invocation {
            address: self.address.clone(),
            event: pattern!(r"\B[A-Z]")
                .replace_all(event, "_$0")
                .to_lowercase(),
        }
    }
}

impl ResourceChange {
    fn moved_from(&self) -> Option<String> {
        (self.previous_address.clone()).filter(|from| *from != self.address)
    }

    /// `None` if it is left alone. The error is a list of actions that is not known here.
    fn action(&self) -> Result<Option<Action>, String> {
        let actions: Vec<&str> = self.change.actions.iter().map(String::as_str).collect();
        Ok(Some(match actions[..] {
            ["delete" | "forget", "create"] | ["create", "delete" | "forget"] => Action::Replace,
            ["create"] => Action::Create,
            ["delete"] => Action::Delete,
            ["forget"] => Action::Forget,
            ["update" | "no-op"] if self.change.importing.is_some() => Action::Import,
            ["update"] => Action::Update,
            ["no-op" | "read"] => return Ok(self.moved_from().map(|_| Action::Move)),
            _ => return Err(actions.join(", ")),
        }))
    }

    fn to_change(&self, action: Action) -> Change {
        let difference = &self.change;
        let mut attributes = Vec::new();
        if matches!(action, Action::Update | Action::Replace | Action::Import) {
            let sides = [
                &difference.before,
                &difference.after,
                &difference.after_unknown,
                &difference.before_sensitive,
                &difference.after_sensitive,
            ];
            compare(&mut Vec::new(), sides, &mut attributes);
        }
        let forcing = difference.replace_paths.iter();
        Change {
            keeps_the_old: action == Action::Replace
                && !difference.actions.iter().any(|it| it == "delete"),
            actions: Vec::new(),
            objects: difference.objects(),
            address: self.address.clone(),
            action,
            moved_from: self.moved_from(),
            attributes,
            forcing: forcing.map(|path| dotted(path)).sorted().dedup().collect(),
        }
    }
}

/// An element of a set has itself for a key, so a path ends there.
fn dotted(path: &[Value]) -> String {
    path.iter()
        .map_while(|part| match part {
            Value::String(name) => Some(name.clone()),
            Value::Number(index) => Some(index.to_string()),
            _ => None,
        })
        .join(".")
}

fn masked(value: &Value, unknown: &Value, sensitive: &Value) -> Value {
    match value {
        _ if *unknown == Value::Bool(true) => AFTER_APPLY.into(),
        Value::Null => Value::Null,
        _ if *sensitive == Value::Bool(true) => SENSITIVE.into(),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .map(|(index, it)| masked(it, &unknown[index], &sensitive[index]))
            .collect(),
        Value::Object(fields) => {
            let names = fields
                .keys()
                .chain(unknown.as_object().into_iter().flat_map(|it| it.keys()));
            names
                .unique()
                .map(|name| (name, masked(&value[name], &unknown[name], &sensitive[name])))
                .collect()
        }
        plain => plain.clone(),
    }
}

/// `sides` are the value before, the value after, the marks on what is not yet known,
/// and the marks on what is sensitive before and after.
fn compare(path: &mut Vec<Value>, sides: [&Value; 5], found: &mut Vec<AttributeChange>) {
    let [before, after, unknown, sensitive @ ..] = sides;
    // Even the keys of a sensitive map must stay out of a path.
    let is_sensitive = !path.is_empty() && sensitive.contains(&&Value::Bool(true));
    let known_after_apply = *unknown == Value::Bool(true);
    let already = found.len();
    if !known_after_apply && !is_sensitive && have_parts(before, after) {
        for key in keys([before, after, unknown]) {
            let parts = sides.map(|side| match &key {
                Value::String(name) => &side[name],
                index => &side[index.as_u64().unwrap_or_default() as usize],
            });
            path.push(key);
            compare(path, parts, found);
            path.pop();
        }
    }
    // With no leaf to show for it, null and an empty list still differ.
    if found.len() == already && (known_after_apply || before != after) && !path.is_empty() {
        found.push(AttributeChange {
            path: dotted(path),
            before: crate::worker::read::state::shallow(before.clone()),
            after: crate::worker::read::state::shallow(after.clone()),
            known_after_apply,
        });
    }
}

fn have_parts(before: &Value, after: &Value) -> bool {
    let both = |is_kind: fn(&Value) -> bool| {
        [before, after]
            .iter()
            .all(|side| is_kind(side) || side.is_null())
    };
    both(Value::is_object) || both(Value::is_array)
}

fn keys(sides: [&Value; 3]) -> Vec<Value> {
    let objects = sides.iter().filter_map(|side| side.as_object());
    let names: BTreeSet<&String> = objects.flat_map(|object| object.keys()).collect();
    let length = sides
        .iter()
        .filter_map(|side| side.as_array())
        .map(Vec::len)
        .max();
    let indexes = (0..length.unwrap_or_default()).map(Value::from);
    names
        .into_iter()
        .cloned()
        .map(Value::from)
        .chain(indexes)
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(changes: &Value) -> StepResult {
        let mut result = StepResult::default();
        let outputs = json!({"same": {"actions": ["no-op"]}, "new": {"actions": ["create"]}});
        let text = json!({"resource_changes": changes, "output_changes": outputs}).to_string();
        plan(&text, &mut result).unwrap();
        result
    }

    #[test]
    fn forgetting_with_a_new_object_destroys_nothing_and_a_new_action_is_taken_for_no_other() {
        let planned = |address: &str, actions: &[&str]| json!({"address": address, "mode": "managed", "change": {"actions": actions}});
        let result = read(&json!([
            planned("a.terraform", &["create", "forget"]),
            planned("a.opentofu", &["forget", "create"]),
            planned("a.replaced", &["delete", "create"]),
            planned("a.one", &["archive"]),
            planned("a.two", &["update", "restart"]),
        ]));
        let changes = result
            .changes
            .iter()
            .map(|it| (it.action, it.keeps_the_old));
        assert_eq!(
            changes.collect_vec(),
            [true, true, false].map(|it| (Action::Replace, it))
        );
        assert_eq!(
            result.unknown_actions.into_values().collect_vec(),
            ["archive", "update, restart"]
        );
    }

    #[test]
    fn every_kind_of_change_is_named() {
        let managed = |address: &str, change: Value| json!({"address": address, "mode": "managed", "change": change});
        let mut moved = managed("a.moved", json!({"actions": ["no-op"]}));
        moved["previous_address"] = json!("a.old");
        let result = read(&json!([
            managed("a.same", json!({"actions": ["no-op"]})),
            moved,
            managed("a.imported", json!({"actions": ["no-op"], "importing": {"id": "1"}})),
            managed("a.forgotten", json!({"actions": ["forget"]})),
            managed("a.replaced", json!({"actions": ["create", "delete"], "replace_paths": [["rule", 0, "id"], ["set", {"a": 1}]]})),
            {"address": "data.a.b", "mode": "data", "change": {"actions": ["read"]}},
        ]));
        let actions: Vec<_> = result.changes.iter().map(|change| change.action).collect();
        assert_eq!(
            actions,
            [
                Action::Move,
                Action::Import,
                Action::Forget,
                Action::Replace
            ]
        );
        assert_eq!(result.changes[0].moved_from.as_deref(), Some("a.old"));
        assert_eq!(result.changes[3].forcing, ["rule.0.id", "set"]);
        assert_eq!(result.resources.len(), 5);
        assert_eq!(result.changed_outputs.keys().collect_vec(), ["new"]);
    }

    #[test]
    fn an_update_lists_each_leaf_that_differs() {
        let result = read(&json!([{"address": "a.b", "mode": "managed", "change": {
            "actions": ["update"],
            "before": {"id": "1", "same": [1], "tags": null, "rule": [{"n": 1}], "vault": {"key": 1}},
            "after": {"same": [1], "tags": {}, "rule": [{"n": 2}, {"n": 3}], "vault": {"key": 2}},
            "after_sensitive": {"vault": true},
            "after_unknown": {"id": true, "same": [false], "rule": [{}, {"m": true}]},
        }}]));
        let leaves: Vec<_> = result.changes[0]
            .attributes
            .iter()
            .map(|leaf| {
                (
                    leaf.path.as_str(),
                    leaf.after.to_string(),
                    leaf.known_after_apply,
                )
            })
            .collect();
        let expected = [
            ("id", "null", true),
            ("rule.0.n", "2", false),
            ("rule.1.m", "null", true),
            ("rule.1.n", "3", false),
            ("tags", "{}", false),
            ("vault", r#"{"key":2}"#, false),
        ];
        assert_eq!(
            leaves,
            expected.map(|(path, after, unknown)| (path, after.to_owned(), unknown))
        );
    }
}
