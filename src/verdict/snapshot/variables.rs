//! The values that the real apply gave a root's variables, as far as its commit does not show them.

use std::collections::BTreeMap;

use anyhow::Result;
use hcl_edit::expr::{Expression, ObjectKey};
use hcl_edit::template::Element;
use serde_json::Value;

use crate::hcl::graph::{Graph, Symbol};
use crate::hcl::scanner::without_layout;
use crate::hcl::{Outline, parse};
use crate::model::{Configuration, SnapshotVariable, bad_input};
use crate::rewrite::placeholders::variable_files;

/// As the engine takes them. Each wins over those before it.
#[derive(Default)]
pub(crate) struct Given {
    /// From `TF_VAR_`, without that prefix.
    pub(crate) exported: BTreeMap<String, String>,
    /// Each with whether it is the commit's own, and one of the environment's.
    pub(crate) files: Vec<(Outline, bool)>,
    pub(crate) flags: BTreeMap<String, String>,
}

/// Whether `-var` takes a root variable's value as it is, and not as an expression.
pub(crate) fn takes_text(graph: &Graph, name: &str) -> bool {
    type_of(graph, name).is_none_or(|it| ["string", "number", "bool"].contains(&it))
}

fn type_of<'a>(graph: &'a Graph, name: &str) -> Option<&'a str> {
    let declarations = graph.declarations(&Symbol::new(0, format!("var.{name}")));
    declarations
        .filter_map(|(file, it)| Some(file.bare(it.get("type")?)))
        .last()
}

impl Given {
    /// Marks the files that the root is checked with anyway.
    pub(crate) fn beside(mut self, configuration: &Configuration) -> Self {
        let committed = variable_files(configuration);
        for (file, is_committed) in &mut self.files {
            let is_it = |it: &Outline| without_layout(&it.text) == without_layout(&file.text);
            *is_committed = committed.iter().any(is_it);
        }
        self
    }

    /// An error names a variable, and never quotes its value.
    pub(crate) fn resolve(
        &self,
        configuration: &Configuration,
    ) -> Result<BTreeMap<String, SnapshotVariable>> {
        let graph = Graph::new(configuration);
        if let Some(name) = self
            .flags
            .keys()
            .find(|it| graph.find(&format!("var.{it}")).is_none())
        {
            return Err(bad_input(format!(
                "--var gives {name}, which the root does not declare"
            )));
        }
        let committed = variable_files(configuration);
        let mut values = BTreeMap::new();
        for (file, block) in graph.modules[0].blocks("variable") {
            let name = block.label(0);
            let sets_it = |it: &Outline| it.nodes.iter().any(|it| it.name == name);
            let from_text = |text: &String| match type_of(&graph, name) {
                None | Some("string") => Some(Value::from(text.as_str())),
                _ => of_expression(text),
            };
            let (value, overrides_files) = match (
                self.flags.get(name),
                self.files.iter().rfind(|it| sets_it(&it.0)),
            ) {
                // It is in no state, and no plan rests on it.
                _ if block
                    .get("ephemeral")
                    .is_some_and(|it| file.bare(it) == "true") =>
                {
                    continue;
                }
                (Some(text), _) => (from_text(text), true),
                (_, Some((file, false))) => (in_file(file, name), true),
                (_, Some(_)) => continue,
                _ => match self
                    .exported
                    .get(name)
                    .filter(|_| !committed.iter().any(sets_it))
                {
                    Some(text) => (from_text(text), false),
                    None => continue,
                },
            };
            let value = value.ok_or_else(|| {
                bad_input(format!(
                    "the value of the variable {name} is not a literal of its type"
                ))
            })?;
            values.insert(
                name.to_owned(),
                SnapshotVariable {
                    value,
                    overrides_files,
                },
            );
        }
        Ok(values)
    }
}

fn in_file(file: &Outline, name: &str) -> Option<Value> {
    let node = file.nodes.iter().rfind(|it| it.name == name)?;
    match file.is_json() {
        true => serde_json::from_str(file.slice(node.value.as_ref()?)).ok(),
        false => literal(file.expression(node)?),
    }
}

fn of_expression(text: &str) -> Option<Value> {
    literal(
        &parse(&format!("value = {}\n", text.trim()))?
            .get_attribute("value")?
            .value,
    )
}

fn literal(expression: &Expression) -> Option<Value> {
    let text = |elements: &mut dyn Iterator<Item = &Element>| -> Option<String> {
        elements
            .map(|it| Some(it.as_literal()?.value().as_str()))
            .collect()
    };
    Some(match expression {
        Expression::Null(_) => Value::Null,
        Expression::Bool(flag) => (*flag.value()).into(),
        Expression::Number(number) => number.value().to_string().parse().ok()?,
        Expression::UnaryOp(it) => {
            format!("{}{}", it.operator.value().as_str(), literal(&it.expr)?)
                .parse()
                .ok()?
        }
        Expression::String(text) => text.value().as_str().into(),
        Expression::StringTemplate(it) => text(&mut it.iter())?.into(),
        Expression::HeredocTemplate(it) => text(&mut it.template.iter())?.into(),
        Expression::Parenthesis(it) => literal(it.inner())?,
        Expression::Array(items) => items.iter().map(literal).collect::<Option<_>>()?,
        Expression::Object(fields) => {
            let fields = fields.iter().map(|(key, value)| {
                let key = match key {
                    ObjectKey::Ident(name) => name.as_str().to_owned(),
                    ObjectKey::Expression(key) => {
                        literal(key).map(|it| it.as_str().map_or(it.to_string(), str::to_owned))?
                    }
                };
                Some((key, literal(value.expr())?))
            });
            fields.collect::<Option<_>>()?
        }
        _ => return None,
    })
}
