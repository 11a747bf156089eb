//! One view of native and JSON files, with the position of everything in them.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use hcl_edit::expr::Expression;
use hcl_edit::structure::{Body, Structure};

use super::node::{Node, body_nodes};
use super::references::{Reference, references};
use super::salvage::salvage;
use super::{json, parse};
use crate::text::pattern;

#[derive(Clone, Debug)]
pub(crate) struct Outline {
    pub(crate) path: String,
    /// Offset for offset the same as the file's bytes.
    pub(crate) text: String,
    pub(crate) nodes: Vec<Node>,
    bytes: Vec<u8>,
    /// `None` for JSON, and for text that does not parse.
    pub(super) body: Option<Arc<Body>>,
    references: OnceLock<Vec<Reference>>,
}

/// New text for a range of a file. Lines that it lacks are made up for, so none moves.
pub(crate) type Edit = (Range<usize>, String);

impl Outline {
    /// Of a file that does not parse, the blocks that do, and the headings and strings of the rest.
    pub(crate) fn new(path: &str, bytes: &[u8]) -> Self {
        // The engine allows a byte-order mark, and any bytes in a comment.
        let chunks = bytes
            .utf8_chunks()
            .map(|it| it.valid().to_owned() + &"?".repeat(it.invalid().len()));
        let mut text: String = chunks.collect();
        if text.starts_with('\u{feff}') {
            text.replace_range(..3, "   ");
        }
        let is_json = path.ends_with(".json");
        let body = (!is_json).then(|| parse(&text)).flatten().map(Arc::new);
        let nodes = if is_json {
            json::nodes(&text, !path.ends_with(".tfvars.json"))
        } else {
            body.as_ref()
                .map_or_else(|| salvage(&text), |body| body_nodes(body, 0))
        };
        Self {
            path: path.to_owned(),
            text,
            nodes,
            bytes: bytes.to_vec(),
            body,
            references: OnceLock::new(),
        }
    }

    pub(crate) fn references(&self) -> &[Reference] {
        self.references
            .get_or_init(|| references(&self.text, self.body.as_deref()))
    }

    /// The references whose targets must exist.
    pub(crate) fn uses(&self) -> impl Iterator<Item = &Reference> {
        self.references().iter().filter(|it| it.needs_its_target())
    }

    pub(crate) fn references_in(&self, span: &Range<usize>) -> &[Reference] {
        let all = self.references();
        let at = |offset| all.partition_point(|it| it.span.start < offset);
        &all[at(span.start)..at(span.end)]
    }

    /// The user's own bytes, but for the edits. Of those that overlap, the one that starts first wins.
    pub(crate) fn edited(&self, mut edits: Vec<Edit>) -> Vec<u8> {
        edits.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        let (mut bytes, mut done) = (Vec::with_capacity(self.bytes.len()), 0);
        for (range, new) in edits {
            let Some(kept) = self.bytes.get(done..range.start) else {
                continue;
            };
            let lines = |text: &str| text.matches('\n').count();
            let padding = "\n".repeat(lines(self.slice(&range)).saturating_sub(lines(&new)));
            bytes.extend([kept, new.as_bytes(), padding.as_bytes()].concat());
            done = range.end;
        }
        bytes.extend(self.bytes.get(done..).unwrap_or_default());
        match str::from_utf8(&bytes) {
            Ok(text) if self.is_json() => json::mended(text).into(),
            _ => bytes,
        }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn parses(&self) -> bool {
        self.body.is_some() || (self.is_json() && !self.nodes.is_empty())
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

    /// An argument's syntax tree, if the file has one.
    pub(crate) fn expression(&self, argument: &Node) -> Option<&Expression> {
        let (mut nodes, mut body) = (&self.nodes, self.body.as_deref()?);
        loop {
            let index = nodes.partition_point(|it| it.span.end <= argument.span.start);
            let node = nodes.get(index)?;
            match body.get(index)? {
                Structure::Attribute(it) => {
                    return (node.span == argument.span).then_some(&it.value);
                }
                Structure::Block(it) => (nodes, body) = (&node.children, &it.body),
            }
        }
    }

    /// An argument's expression in the native syntax, which JSON is too but for the escapes inside `${...}`.
    pub(crate) fn native<'a>(&'a self, argument: &'a Node) -> &'a str {
        let literal = argument.literal.as_deref().filter(|_| self.is_json());
        let whole = literal.and_then(|it| it.strip_prefix("${")?.strip_suffix('}'));
        let written = || argument.value.as_ref().map_or("", |it| self.slice(it));
        whole
            .filter(|it| !it.contains("${"))
            .unwrap_or_else(written)
    }

    /// Counted from 1.
    pub(crate) fn line_of(&self, offset: usize) -> u32 {
        let before = self.text.bytes().take(offset);
        u32::try_from(before.filter(|byte| *byte == b'\n').count() + 1).unwrap_or(u32::MAX)
    }

    /// The top-level block on a line, and each part of it down to the argument or block that starts there.
    pub(crate) fn nodes_at(&self, line: u32) -> Vec<&Node> {
        let spans = |node: &&Node| {
            (self.line_of(node.span.start)..=self.line_of(node.span.end)).contains(&line)
        };
        let inward = std::iter::successors(self.nodes.iter().find(spans), |node| {
            let has_inside = node.value.is_none() && self.line_of(node.span.start) != line;
            node.children.iter().find(spans).filter(|_| has_inside)
        });
        inward.collect()
    }

    pub(crate) fn removal(&self, node: &Node) -> Edit {
        let rest = self.text.get(node.span.end..).unwrap_or_default();
        let comma = pattern!(r"^[ \t]*,").find(rest).map_or(0, |it| it.end());
        (node.span.start..node.span.end + comma, String::new())
    }
}
