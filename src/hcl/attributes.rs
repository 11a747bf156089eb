//! The attributes that a configuration may read of any object, and the form that it expects of them.

use hcl_edit::expr::{Expression, FuncCall, Traversal, TraversalOperator};
use hcl_edit::structure::Attribute;
use hcl_edit::visit::{self, Visit};
use itertools::Itertools;

use super::modules::modules;
use super::references::Access;
use crate::model::{Configuration, ReferencedAttributes};

pub(crate) fn referenced_attributes<'a>(
    configurations: impl IntoIterator<Item = &'a Configuration>,
) -> ReferencedAttributes {
    let mut finder = Finder::default();
    for module in configurations.into_iter().flat_map(modules) {
        for file in module.files.iter() {
            if let Some(body) = &file.body {
                finder.visit_body(body);
                continue;
            }
            for reference in file.references() {
                finder.path(reference.accesses.iter().map(|it| match it {
                    Access::Attribute(name) => Some(name.as_str()),
                    _ => None,
                }));
            }
        }
    }
    let Finder {
        mut found,
        documents,
    } = finder;
    for (name, attribute) in documents {
        let keys = found.keys.get(&name).cloned().unwrap_or_default();
        found
            .decoded_keys
            .entry(attribute)
            .or_default()
            .extend(keys);
    }
    found
}

#[derive(Default)]
struct Finder {
    found: ReferencedAttributes,
    /// Each name that is given a decoded attribute, with that attribute.
    documents: Vec<(String, String)>,
}

fn name(step: &TraversalOperator) -> Option<&str> {
    match step {
        TraversalOperator::GetAttr(name) => Some(name.as_str()),
        TraversalOperator::Index(key) => key.as_str(),
        _ => None,
    }
}

/// What parentheses or a function take first.
fn inside(expression: &Expression) -> Option<&Expression> {
    match expression {
        Expression::Parenthesis(it) => Some(it.inner()),
        Expression::FuncCall(call) => call.args.get(0),
        _ => None,
    }
}

fn layers(expression: &Expression) -> impl Iterator<Item = &Expression> {
    std::iter::successors(Some(expression), |it| inside(it))
}

fn last_attribute(expression: &Expression) -> Option<&str> {
    name(
        layers(expression)
            .last()?
            .as_traversal()?
            .operators
            .last()?,
    )
}

fn is_decoder(call: &FuncCall) -> bool {
    ["jsondecode", "yamldecode"].contains(&call.name.name.as_str())
}

fn decoded_attribute(expression: &Expression) -> Option<&str> {
    last_attribute(layers(expression).find(|it| it.as_func_call().is_some_and(is_decoder))?)
}

impl Finder {
    /// `None` stands for a step that is not a name.
    fn path<'a>(&mut self, names: impl Iterator<Item = Option<&'a str>>) {
        let names = names.collect_vec();
        let attributes = names.iter().flatten().map(|it| (*it).to_owned());
        self.found.attributes.extend(attributes);
        for (name, key) in names.iter().tuple_windows() {
            if let Some((name, key)) = name.zip(*key) {
                self.found
                    .keys
                    .entry(name.to_owned())
                    .or_default()
                    .insert(key.to_owned());
            }
        }
    }

    fn key_of(&mut self, collection: &Expression, key: Option<&str>) {
        match decoded_attribute(collection).zip(key) {
            Some((attribute, key)) => {
                let keys = self.found.decoded_keys.entry(attribute.to_owned());
                keys.or_default().insert(key.to_owned());
            }
            None => self.path([last_attribute(collection), key].into_iter()),
        }
    }
}

impl Visit for Finder {
    fn visit_attr(&mut self, attribute: &Attribute) {
        let decoded = decoded_attribute(&attribute.value).map(str::to_owned);
        self.documents
            .extend(decoded.map(|it| (attribute.key.as_str().to_owned(), it)));
        visit::visit_attr(self, attribute);
    }

    fn visit_traversal(&mut self, traversal: &Traversal) {
        let names = || traversal.operators.iter().map(|it| name(it));
        self.key_of(&traversal.expr, names().next().flatten());
        self.path(names());
        visit::visit_traversal(self, traversal);
    }

    fn visit_func_call(&mut self, call: &FuncCall) {
        let attribute = call.args.get(0).and_then(last_attribute).map(str::to_owned);
        match (call.name.name.as_str(), call.args.get(0), call.args.get(1)) {
            // A key that has a default need not be there.
            ("lookup", Some(collection), Some(key)) if call.args.len() == 2 => {
                self.key_of(collection, key.as_str())
            }
            ("lookup", _, Some(key)) => self.path([key.as_str()].into_iter()),
            ("base64decode", ..) => self.found.encoded.extend(attribute),
            _ if is_decoder(call) => {
                if let Some(attribute) = attribute {
                    self.found.decoded_keys.entry(attribute).or_default();
                }
            }
            _ => {}
        }
        visit::visit_func_call(self, call);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Files;

    #[test]
    fn keys_are_followed_through_functions_and_names_but_not_into_comments() {
        let text = "# a.b.commented\nlocals {\n  secret = jsondecode(base64decode(a.b.payload))\n  \
            all = [local.secret.user, yamldecode(a.b.text)[\"host\"], tomap(a.b.tags).Name]\n}\n";
        let found = referenced_attributes([&Configuration {
            files: Files::of(&[("main.tf", text)]),
            ..Configuration::default()
        }]);
        assert!(found.attributes.contains("payload") && !found.attributes.contains("commented"));
        assert_eq!(found.encoded, ["payload".into()].into());
        assert_eq!(found.decoded_keys["payload"], ["user".into()].into());
        assert_eq!(found.decoded_keys["text"], ["host".into()].into());
        assert_eq!(found.keys["tags"], ["Name".into()].into());
    }
}
