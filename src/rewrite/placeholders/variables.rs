//! Values for the required variables that nothing sets.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde_json::{Value, json};

use super::Needs;
use crate::hcl::graph::{Graph, Symbol};
use crate::hcl::{Node, Outline, parse};
use crate::model::{Configuration, folder_of, is_automatic_variable_file, join};
use crate::rewrite::values::{ValueShape, expression, varied};

/// The variable files that the engine reads for this root, in its order.
pub(crate) fn variable_files(configuration: &Configuration) -> Vec<Outline> {
    let root = &configuration.root;
    let automatic = configuration
        .files
        .within(root)
        .map(|(path, _)| path)
        .filter(|path| folder_of(path) == root && is_automatic_variable_file(path))
        .sorted_by_key(|path| path.contains(".auto."));
    let named = configuration
        .variable_files
        .iter()
        .filter_map(|name| join(root, name));
    (automatic.map(str::to_owned).chain(named))
        .filter_map(|path| Some(Outline::new(&path, configuration.files.get(&path)?)))
        .collect()
}

pub(crate) fn unset_variables(configuration: &Configuration, graph: &Graph) -> BTreeSet<String> {
    guesses(configuration, graph, &Needs::default(), false)
        .into_keys()
        .filter(|it| {
            !configuration.guessed.contains_key(it) && !configuration.undecided.contains_key(it)
        })
        .collect()
}

/// Each as `-var` takes it.
pub(super) fn guesses(
    configuration: &Configuration,
    graph: &Graph,
    needs: &Needs,
    is_varied: bool,
) -> BTreeMap<String, String> {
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
            || (!configuration.guessed.contains_key(name)
                && graph
                    .declarations(&symbol)
                    .any(|(_, it)| it.get("default").is_some()));
        let given = configuration.undecided.get(name);
        if let Some(literal) = given.and_then(|it| it.literals.first()).filter(|_| !is_set) {
            values.insert(name.to_owned(), literal.clone());
        } else if !is_set {
            let (need, allowed) = (needs.of(graph, &symbol), needs.allowed.get(name));
            let allowed = allowed.map(String::as_str);
            values.insert(
                name.to_owned(),
                value(file, block, &need, allowed, is_varied),
            );
        }
    }
    values
}

/// The first value in the list of a `contains` validation.
pub(super) fn first_allowed<'a>(file: &'a Outline, variable: &Node) -> Option<&'a str> {
    variable.all("validation").find_map(|it| {
        let call = file.expression(it.get("condition")?)?.as_func_call()?;
        let list = call
            .args
            .get(0)
            .filter(|_| call.name.name.as_str() == "contains")?;
        list.as_array()?.get(0)?.as_str()
    })
}

fn value(
    file: &Outline,
    block: &Node,
    need: &ValueShape,
    allowed: Option<&str>,
    is_varied: bool,
) -> String {
    let name = block.label(0);
    let written = block.get("type").map_or("any", |node| file.bare(node));
    let kind = parse(&format!("type = {written}\n"));
    let kind = kind.as_ref().and_then(|body| body.get_attribute("type"));
    let value = match (allowed, kind) {
        (Some(allowed), _) if matches!(written, "string" | "any") => json!(allowed),
        (_, Some(kind)) => need.of_type(&kind.value, name, 0, 0),
        _ => need.value("", name, 0),
    };
    // The engine reads `-var` as an expression, unless the type is primitive or not given.
    match if is_varied { varied(value) } else { value } {
        Value::String(text) if written == "string" || block.get("type").is_none() => text,
        other => expression(&other),
    }
}
