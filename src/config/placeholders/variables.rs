//! Values for the required variables that nothing sets.

use std::collections::BTreeMap;

use hcl_edit::expr::{Expression, ObjectKey};
use serde_json::{Value, json};

use super::guess::{self, Shape};
use crate::config::graph::{Graph, Symbol, references};
use crate::config::modules::{folder_of, join, name_of};
use crate::config::{Configuration, Node, Outline, parse};
use crate::pattern::pattern;

/// The variable files that the engine reads for this root.
pub(crate) fn variable_files(configuration: &Configuration) -> Vec<Outline> {
    let root = &configuration.root;
    let automatic = configuration
        .files
        .within(root)
        .map(|(path, _)| path)
        .filter(|path| {
            let name = name_of(path).trim_end_matches(".json");
            folder_of(path) == root
                && (name == "terraform.tfvars" || name.ends_with(".auto.tfvars"))
        });
    let named = configuration
        .variable_files
        .iter()
        .filter_map(|name| join(root, name));
    (automatic.map(str::to_owned).chain(named))
        .filter_map(|path| Some(Outline::new(&path, configuration.files.text(&path)?)))
        .collect()
}

/// Each as `-var` takes it.
pub(super) fn unset(configuration: &Configuration, graph: &Graph) -> BTreeMap<String, String> {
    let files = variable_files(configuration);
    let mut values = BTreeMap::new();
    for (file, block) in graph.modules[0].blocks("variable") {
        let name = block.label(0);
        let symbol = Symbol::new(0, format!("var.{name}"));
        let is_set = configuration.variables.contains_key(name)
            || files
                .iter()
                .flat_map(|file| &file.nodes)
                .any(|node| node.name == name)
            || graph
                .declarations(&symbol)
                .any(|(_, it)| it.get("default").is_some());
        if !is_set {
            values.insert(name.to_owned(), value(file, block, &usage(graph, &symbol)));
        }
    }
    values
}

fn usage(graph: &Graph, symbol: &Symbol) -> Shape {
    let mut shape = Shape::default();
    for file in &graph.modules[0].files {
        for found in references(&file.text).filter(|found| found.as_str() == symbol.name) {
            shape.follow(&file.text[found.end()..]);
        }
    }
    shape
}

fn value(file: &Outline, block: &Node, shape: &Shape) -> String {
    let name = block.label(0);
    let written = block.get("type").map_or("any", |node| file.bare(node));
    let kind = parse(&format!("type = {written}\n"));
    let kind = kind.as_ref().and_then(|body| body.get_attribute("type"));
    let allowed = pattern!(r#"contains\(\s*\[\s*"([^"$\\]*)""#).captures(file.slice(&block.span));
    let value = match (allowed, kind) {
        (Some(allowed), _) if matches!(written, "string" | "any") => json!(allowed[1]),
        (_, Some(kind)) => typed(&kind.value, name, shape, 0, 0),
        _ => shape.value(name, name, 0),
    };
    // The engine reads `-var` as an expression, unless the type is primitive or not given.
    match value {
        Value::String(text) if written == "string" || block.get("type").is_none() => text,
        other => guess::expression(&other),
    }
}

fn typed(kind: &Expression, name: &str, shape: &Shape, index: usize, depth: usize) -> Value {
    let (word, inner) = match kind {
        Expression::FuncCall(call) => (call.name.name.as_str(), call.args.get(0)),
        Expression::Variable(word) => (word.as_str(), None),
        _ => ("any", None),
    };
    let part = |kind: Option<&Expression>, name: &str, shape: Option<&Shape>, index| {
        let shape = shape.cloned().unwrap_or_default();
        match kind {
            Some(kind) => typed(kind, name, &shape, index, depth + 1),
            None => shape.value(name, name, index),
        }
    };
    let singular = name.trim_end_matches('s');
    match word {
        "string" => json!(guess::text(name, index)),
        "number" => json!(guess::number(name)),
        "bool" => json!(false),
        "optional" => Value::Null,
        "list" | "set" => {
            let length = if depth == 0 { 3 } else { 1 };
            let element = shape.element.as_deref();
            (0..length)
                .map(|offset| part(inner, singular, element, index + offset))
                .collect()
        }
        "map" if shape.fields.is_empty() => {
            json!({"placeholder": part(inner, singular, None, index)})
        }
        "map" => (shape.fields.iter())
            .map(|(key, shape)| (key, part(inner, singular, Some(shape), index)))
            .collect(),
        "tuple" => (inner.and_then(Expression::as_array).into_iter().flatten())
            .map(|kind| part(Some(kind), singular, None, index))
            .collect(),
        "object" => (inner.and_then(Expression::as_object).into_iter().flatten())
            .filter_map(|(key, kind)| {
                let key = match key {
                    ObjectKey::Ident(key) => key.as_str(),
                    ObjectKey::Expression(key) => key.as_str()?,
                };
                Some((
                    key,
                    part(Some(kind.expr()), key, shape.fields.get(key), index),
                ))
            })
            .collect(),
        _ => shape.value(name, name, index),
    }
}
