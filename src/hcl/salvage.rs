//! Nodes from HCL that does not parse.

use super::node::body_nodes;
use super::scanner::{Piece, extent, opening, scan};
use super::{Node, parse};
use crate::text::ascii_pattern;

/// Dropping a node recurses, and nothing of interest lies deeper.
const DEEPEST: usize = 32;

/// Reads block by block, so that one mistake, or syntax from before 0.12, hides only its own block.
pub(super) fn salvage(text: &str) -> Vec<Node> {
    let (mut nodes, mut start) = (Vec::new(), 0);
    while start < text.len() {
        let lines = || text[start..].split_inclusive('\n');
        let is_block = lines().next().and_then(opening).is_some();
        let length = if is_block { extent(lines(), false) } else { 1 };
        let end = start + lines().take(length.max(1)).map(str::len).sum::<usize>();
        if is_block {
            let block = &text[start..end];
            nodes.extend(
                parse(block).map_or_else(|| loose_nodes(block, start), |it| body_nodes(&it, start)),
            );
        }
        start = end;
    }
    nodes
}

/// The blocks, objects and plain strings of any text, which starts at `offset` in its file.
pub(crate) fn loose_nodes(text: &str, offset: usize) -> Vec<Node> {
    let (mut open, mut start, mut too_deep) = (vec![Node::default()], 0, 0);
    let close = |open: &mut Vec<Node>, end: usize| {
        if let [.., parent, last] = open.as_mut_slice() {
            last.span.end = offset + end;
            parent.children.push(std::mem::take(last));
            open.pop();
        }
    };
    let mut take = |end: usize, next: usize, mark: u8| {
        let (statement, at) = (text.get(start..end).unwrap_or_default(), offset + start);
        start = next;
        if let Some(parent) = open.last_mut().filter(|_| too_deep == 0) {
            parent.children.extend(strings(statement, at));
        }
        match mark {
            b'{' if open.len() > DEEPEST => too_deep += 1,
            b'{' => open.push(heading(statement, at)),
            b'}' if too_deep > 0 => too_deep -= 1,
            b'}' => close(&mut open, next),
            _ => {}
        }
    };
    scan(text, |at, piece, _| {
        match (piece, text.as_bytes()[at.start]) {
            (Piece::Comment, _) => take(at.start, at.end, b'\n'),
            (Piece::Code, mark @ (b'\n' | b'{' | b'}')) => take(at.start, at.end, mark),
            _ => {}
        }
    });
    take(text.len(), text.len(), b'\n');
    while open.len() > 1 {
        close(&mut open, text.len());
    }
    open.remove(0).children
}

fn heading(statement: &str, at: usize) -> Node {
    let written = ascii_pattern!(r#"(?:"?[\w./-]+"?\s*)+=?\s*$"#).find(statement);
    let (start, written) = written.map_or((0, ""), |it| (it.start(), it.as_str()));
    let mut words = ascii_pattern!(r"[\w./-]+")
        .find_iter(written)
        .map(|it| it.as_str().to_owned());
    Node {
        name: words.next().unwrap_or_default(),
        labels: words.collect(),
        span: at + start..at + start,
        ..Node::default()
    }
}

fn strings(statement: &str, at: usize) -> impl Iterator<Item = Node> {
    let found = ascii_pattern!(r#"([\w-]+)\s*=\s*("([^"\\\n$]*)")"#).captures_iter(statement);
    found.filter_map(move |found| {
        let (name, value) = (found.get(1)?, found.get(2)?);
        Some(Node {
            name: name.as_str().to_owned(),
            span: at + name.start()..at + value.end(),
            value: Some(at + value.start()..at + value.end()),
            literal: Some(found[3].to_owned()),
            ..Node::default()
        })
    })
}
