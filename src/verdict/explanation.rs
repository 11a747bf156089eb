//! Why a boundary is where it is: the changelog and the schema.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools as _;
use serde_json::Value;

use crate::model::{AttributeSchema, BlockSchema, Schemas, Version};

const MOST_LINES: usize = 20;
const LONGEST_LINE: usize = 400;

/// Each argument and block by its dotted path, with the words that describe it.
type Outline = BTreeMap<String, BTreeSet<String>>;

/// Covers the releases in between too, which the source may lack or the search may have skipped.
pub(crate) fn changelog_lines<'a>(
    entries: impl Iterator<Item = (&'a Version, String)>,
    last_good: &Version,
    first_bad: &Version,
) -> Vec<String> {
    entries
        .filter(|(version, _)| last_good < *version && *version <= first_bad)
        .map(|(version, line)| {
            if version == first_bad {
                line
            } else {
                format!("{version}: {line}")
            }
        })
        .collect()
}

pub(crate) fn schema_changes(before: &Schemas, after: &Schemas) -> Vec<String> {
    let (before, after) = (outline(before), outline(after));
    let words = |words: &mut dyn Iterator<Item = &String>| words.into_iter().join(", ");
    let is_in_both = |path: &str| before.contains_key(path) && after.contains_key(path);
    let mut changes = Vec::new();
    for path in before.keys().merge(after.keys()).dedup() {
        // A new or removed block is named once, without all that it holds.
        if path
            .rsplit_once('.')
            .is_some_and(|(parent, _)| parent != "data" && !is_in_both(parent))
        {
            continue;
        }
        changes.push(match (before.get(path), after.get(path)) {
            (Some(old), Some(new)) if old == new => continue,
            (Some(old), Some(new)) if old.is_subset(new) => {
                format!("{path}: now {}", words(&mut new.difference(old)))
            }
            (Some(old), Some(new)) if new.is_subset(old) => {
                format!("{path}: no longer {}", words(&mut old.difference(new)))
            }
            (Some(old), Some(new)) => {
                format!(
                    "{path}: was {}, now {}",
                    words(&mut old.difference(new)),
                    words(&mut new.difference(old))
                )
            }
            (None, Some(new)) => format!("{path}: added ({})", words(&mut new.iter())),
            (_, None) => format!("{path}: removed"),
        });
    }
    changes
}

fn outline(schemas: &Schemas) -> Outline {
    let mut outline = Outline::new();
    for (prefix, kind, types) in [
        ("", "resource", &schemas.resources),
        ("data.", "data source", &schemas.data_sources),
    ] {
        for (name, block) in types {
            add_block(
                &mut outline,
                format!("{prefix}{name}"),
                [kind.to_owned()].into(),
                block,
            );
        }
    }
    outline
}

fn add_block(outline: &mut Outline, path: String, words: BTreeSet<String>, block: &BlockSchema) {
    add_attributes(outline, &path, &block.attributes);
    for (name, nested) in &block.block_types {
        let counts = [
            ("at least", nested.min_items),
            ("at most", nested.max_items),
        ];
        let counts = counts
            .iter()
            .filter(|(_, count)| *count > 0)
            .map(|(bound, count)| format!("{bound} {count}"));
        let words = counts
            .chain([format!("{} block", nested.nesting_mode)])
            .collect();
        add_block(outline, format!("{path}.{name}"), words, &nested.block);
    }
    outline.insert(path, words);
}

fn add_attributes(
    outline: &mut Outline,
    parent: &str,
    attributes: &BTreeMap<String, AttributeSchema>,
) {
    for (name, attribute) in attributes {
        let path = format!("{parent}.{name}");
        let kind = match &attribute.nested_type {
            Some(nested) => {
                add_attributes(outline, &path, &nested.attributes);
                format!("{} object", nested.nesting_mode)
            }
            None => type_name(&attribute.value_type),
        };
        let flags = [
            ("required", attribute.required),
            ("optional", attribute.optional),
            ("computed", attribute.computed),
            ("sensitive", attribute.sensitive),
            ("deprecated", attribute.deprecated),
        ];
        let flags = flags
            .iter()
            .filter(|(_, set)| *set)
            .map(|(word, _)| (*word).to_owned());
        outline.insert(path, flags.chain([kind]).collect());
    }
}

/// `["list", "number"]` as `list(number)`.
fn type_name(value_type: &Value) -> String {
    match value_type {
        Value::String(name) => name.clone(),
        Value::Array(parts) => match parts.as_slice() {
            [Value::String(kind), inner, ..] if kind != "tuple" => {
                format!("{kind}({})", type_name(inner))
            }
            _ => "tuple".to_owned(),
        },
        Value::Object(fields) => fields.keys().sorted().join(", "),
        _ => "dynamic".to_owned(),
    }
}

pub(crate) fn shortened(lines: Vec<String>) -> Vec<String> {
    let more = (lines.len() > MOST_LINES).then(|| format!("and {} more", lines.len() - MOST_LINES));
    let cut = |line: String| match line.char_indices().nth(LONGEST_LINE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    };
    lines
        .into_iter()
        .take(MOST_LINES)
        .map(cut)
        .chain(more)
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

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
}
