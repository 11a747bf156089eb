//! Blocks and arguments, with their positions.

use hcl_edit::Span;
use hcl_edit::expr::{Expression, ObjectKey};
use hcl_edit::structure::{Body, Structure};
use std::ops::Range;

/// A block, an argument, or an entry of an object.
#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    pub(crate) name: String,
    pub(crate) labels: Vec<String>,
    pub(crate) span: Range<usize>,
    /// Where the expression is. A native block has none.
    pub(crate) value: Option<Range<usize>>,
    /// The value, if it is a plain string.
    pub(crate) literal: Option<String>,
    pub(crate) children: Vec<Node>,
}

impl Node {
    pub(crate) fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Node> {
        self.children.iter().filter(move |child| child.name == name)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Node> {
        self.children.iter().find(|child| child.name == name)
    }

    pub(crate) fn string(&self, name: &str) -> Option<&str> {
        self.get(name)?.literal.as_deref()
    }

    pub(crate) fn is_repeated(&self) -> bool {
        self.get("count").or(self.get("for_each")).is_some()
    }

    /// OpenTofu's `enabled`, which gives a block one instance or none.
    pub(crate) fn switch(&self) -> Option<&Node> {
        self.get("lifecycle")?.get("enabled")
    }

    pub(crate) fn action_triggers(&self) -> impl Iterator<Item = &Node> {
        self.all("lifecycle")
            .flat_map(|it| it.all("action_trigger"))
    }

    /// The argument or nested block that it sets, written out or `dynamic`.
    pub(crate) fn setting(&self) -> &str {
        if self.name == "dynamic" {
            self.label(0)
        } else {
            &self.name
        }
    }

    /// "" if there is no such label.
    pub(crate) fn label(&self, index: usize) -> &str {
        self.labels.get(index).map_or("", String::as_str)
    }
}

fn shifted(item: &impl Span, offset: usize) -> Range<usize> {
    let span = item.span().unwrap_or_default();
    span.start + offset..span.end + offset
}

pub(super) fn body_nodes(body: &Body, offset: usize) -> Vec<Node> {
    body.iter()
        .map(|structure| match structure {
            Structure::Attribute(attribute) => Node {
                span: shifted(attribute, offset),
                ..entry(attribute.key.as_str(), &attribute.value, offset)
            },
            Structure::Block(block) => Node {
                name: block.ident.as_str().to_owned(),
                labels: (block.labels.iter())
                    .map(|label| label.as_str().to_owned())
                    .collect(),
                span: shifted(block, offset),
                children: body_nodes(&block.body, offset),
                ..Node::default()
            },
        })
        .collect()
}

fn entry(name: &str, value: &Expression, offset: usize) -> Node {
    let entries = value.as_object().into_iter().flat_map(|it| it.iter());
    let children = entries.filter_map(|(key, value)| {
        let name = match key {
            ObjectKey::Ident(name) => name.as_str().to_owned(),
            // As in `providers = { aws.east = aws }`.
            ObjectKey::Expression(name) if name.is_traversal() => {
                name.to_string().trim().to_owned()
            }
            ObjectKey::Expression(name) => name.as_str()?.to_owned(),
        };
        Some(Node {
            span: shifted(key, offset).start..shifted(value.expr(), offset).end,
            ..entry(&name, value.expr(), offset)
        })
    });
    Node {
        name: name.to_owned(),
        value: Some(shifted(value, offset)),
        literal: value.as_str().map(str::to_owned),
        children: children.collect(),
        ..Node::default()
    }
}
