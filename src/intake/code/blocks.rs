//! The top-level blocks of pasted HCL, which revisions share or differ in.

use std::rc::Rc;

use itertools::Itertools as _;

use crate::hcl::scanner::{extent, is_comment, opening};
use crate::text::ascii_pattern;

/// A top-level block, with the comments and blank lines before it.
#[derive(Clone, Debug)]
pub(in crate::intake) struct Block {
    /// Its type and labels, such as `resource.aws_vpc.main`; what two revisions of it share.
    pub(super) key: Rc<str>,
    pub(super) text: Rc<str>,
}

impl Block {
    pub(super) fn new(key: &str, text: &str) -> Self {
        // These may repeat in one module, so the first thing that they set tells them apart.
        let mark = match key.split('.').next() {
            Some("provider") => ascii_pattern!(r#"\balias\s*=\s*"([^"]*)""#).captures(text),
            Some("locals" | "terraform") => {
                ascii_pattern!(r"\{\s*(?:(?:#|//).*\n\s*)*([\w-]+)").captures(text)
            }
            Some("moved" | "import" | "removed") => {
                ascii_pattern!(r"\b(?:to|from)\s*=\s*(\S+)").captures(text)
            }
            _ => None,
        };
        let key = mark.map_or_else(|| key.to_owned(), |mark| format!("{key}.{}", &mark[1]));
        Self {
            key: key.into(),
            text: text.into(),
        }
    }

    pub(super) fn resource_type(&self) -> Option<&str> {
        let (kind, labels) = self.key.split_once('.')?;
        labels
            .split('.')
            .next()
            .filter(|_| matches!(kind, "resource" | "data"))
    }

    /// How other blocks refer to it, if it is a resource, a data source or a module call.
    pub(super) fn address(&self) -> Option<&str> {
        let key = &*self.key;
        key.strip_prefix("resource.")
            .or_else(|| (key.starts_with("data.") || key.starts_with("module.")).then_some(key))
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        let code = |block: &Self| {
            without_comments(&block.text)
                .split_whitespace()
                .collect::<String>()
        };
        code(self) == code(other)
    }
}

pub(super) fn without_comments(text: &str) -> String {
    text.lines().filter(|line| !is_comment(line)).join("\n")
}

/// The top-level blocks of a text that holds nothing else worth keeping.
pub(super) fn blocks(text: &str) -> Vec<Block> {
    let lines: Vec<&str> = text.lines().collect();
    let (mut blocks, mut start, mut at) = (Vec::new(), 0, 0);
    while at < lines.len() {
        if let Some(key) = opening(lines[at]) {
            at += extent(lines[at..].iter().copied(), false);
            blocks.push(Block::new(&key, &joined(&lines[start..at])));
            start = at;
        } else {
            at += 1;
            if !(is_comment(lines[at - 1]) || lines[at - 1].trim().is_empty()) {
                start = at;
            }
        }
    }
    blocks
}

pub(super) fn joined(lines: &[&str]) -> String {
    lines.iter().flat_map(|line| [line, "\n"]).collect()
}
