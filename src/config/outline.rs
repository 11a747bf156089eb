//! One view of native and JSON files, with the position of everything in them.

use std::ops::Range;

use hcl_edit::Span;
use hcl_edit::expr::{Expression, ObjectKey};
use hcl_edit::structure::{Body, Structure};

use super::{json, parse};
use crate::pattern::pattern;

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

    /// "" if there is no such label.
    pub(crate) fn label(&self, index: usize) -> &str {
        self.labels.get(index).map_or("", String::as_str)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Outline {
    pub(crate) path: String,
    pub(crate) text: String,
    pub(crate) nodes: Vec<Node>,
}

/// New text for a range of a file. Lines that it lacks are made up for, so none moves.
pub(crate) type Edit = (Range<usize>, String);

impl Outline {
    /// Of a file that does not parse, the blocks that do, and the headings of the rest.
    pub(crate) fn new(path: &str, text: String) -> Self {
        let nodes = if path.ends_with(".json") {
            json::nodes(&text, !path.ends_with(".tfvars.json"))
        } else {
            parse(&text).map_or_else(|| salvage(&text), |body| body_nodes(&body, 0))
        };
        Self {
            path: path.to_owned(),
            text,
            nodes,
        }
    }

    pub(crate) fn is_json(&self) -> bool {
        self.path.ends_with(".json")
    }

    pub(crate) fn slice(&self, range: &Range<usize>) -> &str {
        self.text.get(range.clone()).unwrap_or_default()
    }

    /// An argument's expression as written; without its quotes if it is a plain string.
    pub(crate) fn bare<'a>(&'a self, node: &'a Node) -> &'a str {
        let written = || node.value.as_ref().map_or("", |value| self.slice(value));
        node.literal.as_deref().unwrap_or_else(written)
    }

    /// Counted from 1.
    pub(crate) fn line_of(&self, offset: usize) -> u32 {
        let before = self.text.bytes().take(offset);
        u32::try_from(before.filter(|byte| *byte == b'\n').count() + 1).unwrap_or(u32::MAX)
    }

    pub(crate) fn removal(&self, node: &Node) -> Edit {
        let rest = self.text.get(node.span.end..).unwrap_or_default();
        let comma = pattern!(r"^[ \t]*,").find(rest).map_or(0, |it| it.end());
        (node.span.start..node.span.end + comma, String::new())
    }

    /// Of edits that overlap, the one that starts first wins.
    pub(crate) fn edited(&self, mut edits: Vec<Edit>) -> String {
        edits.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        let (mut text, mut done) = (String::with_capacity(self.text.len()), 0);
        for (range, new) in edits {
            if range.start < done {
                continue;
            }
            text += self.slice(&(done..range.start));
            text += &new;
            let lines = |text: &str| text.matches('\n').count();
            text += &"\n".repeat(lines(self.slice(&range)).saturating_sub(lines(&new)));
            done = range.end;
        }
        text += self.slice(&(done..self.text.len()));
        if self.is_json() {
            json::without_stray_commas(&text)
        } else {
            text
        }
    }
}

fn shifted(item: &impl Span, offset: usize) -> Range<usize> {
    let span = item.span().unwrap_or_default();
    span.start + offset..span.end + offset
}

fn body_nodes(body: &Body, offset: usize) -> Vec<Node> {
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
            ObjectKey::Ident(name) => name.as_str(),
            ObjectKey::Expression(name) => name.as_str()?,
        };
        Some(Node {
            span: shifted(key, offset).start..shifted(value.expr(), offset).end,
            ..entry(name, value.expr(), offset)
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

/// Reads block by block, so that one mistake, or syntax from before 0.12, hides only its own block.
fn salvage(text: &str) -> Vec<Node> {
    let headings: Vec<_> = pattern!(
        r#"(?m)^[ \t]*"?(resource|data|ephemeral|module|provider|variable|output|locals|terraform)"?((?:[ \t]+"?[\w-]+"?){0,2})[ \t]*\{"#
    )
    .captures_iter(text)
    .collect();
    let starts = headings.iter().map(|heading| heading.get_match().start());
    let ends = starts.skip(1).chain([text.len()]);
    let mut nodes = Vec::new();
    for (heading, end) in headings.iter().zip(ends) {
        let start = heading.get_match().start();
        match parse(&text[start..end]) {
            Some(body) => nodes.extend(body_nodes(&body, start)),
            None => nodes.push(Node {
                name: heading[1].to_owned(),
                labels: (heading[2].split_whitespace())
                    .map(|label| label.trim_matches('"').to_owned())
                    .collect(),
                span: start..end,
                children: salvage_arguments(&text[start..end], start),
                ..Node::default()
            }),
        }
    }
    nodes
}

/// The plain arguments that are indented as the block's first line is.
fn salvage_arguments(block: &str, offset: usize) -> Vec<Node> {
    let first = block.lines().skip(1).find(|line| !line.trim().is_empty());
    let indent = first.map_or(0, |line| line.len() - line.trim_start().len());
    pattern!(r#"(?m)^([ \t]*)([\w-]+)[ \t]*=[ \t]*("([^"\\\n$]*)")"#)
        .captures_iter(block)
        .filter(|found| found[1].len() == indent)
        .filter_map(|found| {
            let (name, value) = (found.get(2)?, found.get(3)?);
            Some(Node {
                name: name.as_str().to_owned(),
                span: offset + name.start()..offset + value.end(),
                value: Some(offset + value.start()..offset + value.end()),
                literal: Some(found[4].to_owned()),
                ..Node::default()
            })
        })
        .collect()
}
