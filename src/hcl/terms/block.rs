//! From a block's arguments and nested blocks to its term.

use itertools::Itertools;

use super::Term;
use super::expression::Reader;
use super::store::Operation;
use crate::hcl::{Node, Outline};

/// They say how many instances there are, when and where, and are compared apart or not at all.
const META_ARGUMENTS: &str = "alias connection count depends_on error_message for_each \
    ignore_changes provider provisioner";

impl Reader<'_> {
    pub(super) fn value(&mut self, file: &Outline, node: &Node) -> Term {
        match file.expression(node) {
            Some(expression) => self.read(expression),
            None => self.written(file.native(node)),
        }
    }

    /// Nested blocks of one name make a list.
    pub(super) fn body(&mut self, file: &Outline, block: &Node) -> Term {
        let takes_paths = block.labels.len() == 2;
        let is_meta = |name: &str| {
            let is_top = !block.labels.is_empty() && block.name != "dynamic";
            (is_top || ["ignore_changes", "error_message"].contains(&name))
                && META_ARGUMENTS.split_whitespace().any(|it| it == name)
        };
        let mut entries = Vec::new();
        let by_name = block.children.iter().sorted_by_key(|it| it.setting());
        for (name, nodes) in &by_name.chunk_by(|it| it.setting()) {
            let nodes = nodes.collect_vec();
            let value = match nodes[..] {
                _ if is_meta(name) => continue,
                [node] if node.value.is_some() => {
                    let value = self.value(file, node);
                    match takes_paths || block.labels.is_empty() {
                        true => self.files.named_by(self.terms, value),
                        false => value,
                    }
                }
                _ => {
                    let blocks = nodes.iter().map(|it| self.nested(file, it)).collect_vec();
                    self.terms.make(Operation::List, &blocks)
                }
            };
            entries.push([self.terms.text(name), value]);
        }
        self.terms.object(Operation::Block, entries)
    }

    fn nested(&mut self, file: &Outline, node: &Node) -> Term {
        if node.value.is_some() {
            return self.value(file, node);
        }
        let dynamic = node.get("for_each").zip(node.get("content"));
        let Some((for_each, content)) = dynamic.filter(|_| node.name == "dynamic") else {
            return self.body(file, node);
        };
        let collection = self.value(file, for_each);
        let keys = self.terms.keys(collection);
        let entries = [("key", keys), ("value", collection)]
            .map(|(name, it)| [self.terms.text(name), self.terms.element(it)]);
        let iterator = node
            .get("iterator")
            .map_or(node.label(0), |it| file.bare(it));
        let turn = self.terms.object(Operation::Object, entries.into());
        self.bound.push((iterator.to_owned(), turn));
        let (content, absent) = (self.body(file, content), self.terms.absent());
        self.bound.pop();
        self.terms
            .make(Operation::For, &[keys, absent, content, absent])
    }
}
