use serde_json::json;

use super::*;
use crate::verdict::explanation::schema_changes;

fn with_resource(block: Value) -> Schemas {
    Schemas {
        resources: [("a_b".to_owned(), serde_json::from_value(block).unwrap())].into(),
        ..Schemas::default()
    }
}

#[test]
fn names_each_change_of_a_schema_once() {
    let before = with_resource(json!({
        "attributes": {
            "same": {"type": "string"},
            "gone": {"type": "string"},
            "ports": {"type": ["list", "number"], "optional": true},
            "size": {"type": "number", "optional": true, "computed": true},
        },
        "block_types": {"rule": {"nesting_mode": "list", "block": {"attributes": {"id": {"type": "string"}}}}},
    }));
    let after = with_resource(json!({
        "attributes": {
            "same": {"type": "string"},
            "ports": {"type": ["set", "number"], "optional": true},
            "size": {"type": "number", "optional": true},
        },
        "block_types": {
            "rule": {"nesting_mode": "list", "block": {"attributes": {"id": {"type": "string", "required": true}}}},
            "ttl": {"nesting_mode": "list", "max_items": 1, "block": {"attributes": {"on": {"type": "bool"}}}},
        },
    }));
    assert_eq!(
        schema_changes(&before, &after),
        [
            "a_b.gone: removed",
            "a_b.ports: was list(number), now set(number)",
            "a_b.rule.id: now required",
            "a_b.size: no longer computed",
            "a_b.ttl: added (at most 1, list block)",
        ]
    );
    assert_eq!(
        schema_changes(&Schemas::default(), &after),
        ["a_b: added (resource)"]
    );
}

fn effects(before: Value, after: Value) -> Vec<(Effect, String)> {
    let changes = differences(&with_resource(before), &with_resource(after));
    let effects = changes.iter().flat_map(|change| {
        let named = |(effect, words)| (effect, format!("{} {words}", change.attribute()));
        change.effects().into_iter().map(named)
    });
    effects.collect()
}

fn with_attribute(attribute: Value) -> Value {
    json!({"attributes": {"a": attribute}})
}

#[test]
fn each_change_of_an_attribute_has_its_effect() {
    let optional = json!({"type": "string", "optional": true});
    for (after, effect, words) in [
        (
            json!({"type": "string", "required": true}),
            Effect::Breaks,
            "a is now required",
        ),
        (
            json!({"type": "string", "computed": true}),
            Effect::Breaks,
            "a can no longer be set",
        ),
        (
            json!({"type": ["list", "string"], "optional": true}),
            Effect::Breaks,
            "a was string, and is now list(string)",
        ),
        (
            json!({"type": "number", "optional": true}),
            Effect::Alters,
            "a was string, and is now number",
        ),
        (
            json!({"type": "string", "optional": true, "computed": true}),
            Effect::Alters,
            "a is now computed",
        ),
        (
            json!({"type": "string", "optional": true, "sensitive": true}),
            Effect::Alters,
            "a is now sensitive",
        ),
        (
            json!({"type": "string", "optional": true, "deprecated": true}),
            Effect::Warns,
            "a is deprecated",
        ),
    ] {
        let found = effects(with_attribute(optional.clone()), with_attribute(after));
        assert_eq!(found, [(effect, words.to_owned())]);
    }
    let both = json!({"type": "string", "optional": true, "computed": true, "sensitive": true});
    assert_eq!(
        effects(with_attribute(both), with_attribute(optional)),
        ["a is no longer computed", "a is no longer sensitive"]
            .map(|it| (Effect::Alters, it.to_owned()))
    );
}

#[test]
fn what_a_release_only_adds_or_loosens_has_no_effect() {
    let required = json!({"type": "string", "required": true});
    let objects = |fields| json!({"type": ["list", ["object", fields]], "computed": true});
    let block = |inner| json!({"block_types": {"a": {"nesting_mode": "list", "block": inner}}});
    for (before, after) in [
        (
            with_attribute(required.clone()),
            with_attribute(json!({"type": "string", "optional": true})),
        ),
        (json!({}), block(with_attribute(required))),
        (
            with_attribute(objects(json!({"a": "string"}))),
            with_attribute(objects(json!({"a": "string", "b": "bool"}))),
        ),
        (
            block(with_attribute(json!({"type": "string", "computed": true}))),
            with_attribute(objects(json!({"a": "string"}))),
        ),
        (
            json!({"attributes": {"id": {"type": "string", "optional": true, "computed": true}}}),
            json!({"attributes": {"id": {"type": "string", "computed": true}}}),
        ),
    ] {
        assert_eq!(effects(before, after.clone()), [], "{after}");
    }
}

#[test]
fn a_block_breaks_by_its_form_its_count_and_its_parts() {
    let inner = with_attribute(json!({"type": "string", "optional": true}));
    let block = |inner: &Value, most| json!({"block_types": {"a": {"nesting_mode": "list", "block": inner, "max_items": most}}});
    let nested = json!({"nested_type": {"nesting_mode": "list", "attributes": inner["attributes"]}, "optional": true});
    let mut larger = inner.clone();
    larger["attributes"]["b"] = json!({"type": "string", "required": true});
    for (after, words) in [
        (
            with_attribute(nested),
            "a was a block, and is now an argument",
        ),
        (block(&inner, 1), "a now takes at most 1"),
        (block(&larger, 0), "a.b is new and required"),
        (json!({}), "a is removed"),
    ] {
        assert_eq!(
            effects(block(&inner, 0), after),
            [(Effect::Breaks, words.to_owned())]
        );
    }
}
