//! The JSON syntax, read into the same nodes as the native one.

use serde_json::Value;

use super::Node;
use crate::text::pattern;

/// Nothing if the text is not JSON. With `blocks`, the outer keys become block names and labels.
pub(super) fn nodes(text: &str, blocks: bool) -> Vec<Node> {
    // This also bounds the recursion below: serde_json refuses more than 128 levels.
    if serde_json::from_str::<Value>(text).is_err() {
        return Vec::new();
    }
    let top = Reader { text, at: 0 }.value().children;
    if !blocks {
        return top;
    }
    let mut found = Vec::new();
    for node in top {
        let labels = labels_of(&node.name);
        flatten(node, labels, &mut found);
    }
    found
}

fn labels_of(kind: &str) -> usize {
    match kind {
        "resource" | "data" | "ephemeral" | "action" => 2,
        "module" | "provider" | "variable" | "output" | "check" => 1,
        _ => 0,
    }
}

fn flatten(node: Node, labels: usize, found: &mut Vec<Node>) {
    if labels == 0 {
        found.push(node);
        return;
    }
    for mut child in node.children {
        let label = std::mem::replace(&mut child.name, node.name.clone());
        child.labels = node.labels.iter().cloned().chain([label]).collect();
        flatten(child, labels - 1, found);
    }
}

/// Reads text that is known to be JSON.
struct Reader<'a> {
    text: &'a str,
    at: usize,
}

impl Reader<'_> {
    fn peek(&mut self) -> Option<u8> {
        let rest = self.text.as_bytes().get(self.at..)?;
        self.at += rest.iter().position(|byte| !b" \t\r\n,:".contains(byte))?;
        self.text.as_bytes().get(self.at).copied()
    }

    fn value(&mut self) -> Node {
        let first = self.peek();
        let start = self.at;
        let mut node = Node::default();
        if let Some(opening @ (b'{' | b'[')) = first {
            self.at += 1;
            while !matches!(self.peek(), None | Some(b'}' | b']')) {
                match opening {
                    b'{' => node.children.extend(self.member()),
                    _ => node.children.push(self.value()),
                }
            }
            self.at += 1;
        } else {
            let rest = self.text.get(start..).unwrap_or_default();
            let scalar = pattern!(r#"^(?:"(?:[^"\\]|\\.)*"|[^\s,\]}]+)"#).find(rest);
            self.at += scalar.map_or(1, |found| found.end());
            node.literal = scalar.and_then(|found| serde_json::from_str(found.as_str()).ok());
        }
        node.span = start..self.at;
        node.value = Some(node.span.clone());
        node
    }

    /// An array of objects stands for a repeated block.
    fn member(&mut self) -> Vec<Node> {
        let key = self.value();
        let is_array = self.peek() == Some(b'[');
        let mut value = self.value();
        let is_object = |node: &Node| self.text.as_bytes().get(node.span.start) == Some(&b'{');
        let mut nodes = if is_array && value.children.first().is_some_and(is_object) {
            value.children
        } else {
            value.span.start = key.span.start;
            vec![value]
        };
        for node in &mut nodes {
            node.name = key.literal.clone().unwrap_or_default();
        }
        nodes.retain(|node| node.name != "//");
        nodes
    }
}

/// Makes a file valid again once blocks are taken out: the engine refuses a kind or type that has none.
pub(super) fn mended(text: &str) -> String {
    let mut text = without_stray_commas(text);
    loop {
        let top = nodes(&text, false);
        let kinds = top.iter().filter(|it| labels_of(&it.name) > 0);
        let types = kinds
            .clone()
            .filter(|it| labels_of(&it.name) > 1)
            .flat_map(|it| &it.children);
        let empty = kinds.chain(types).filter(|it| it.children.is_empty());
        let empty: Vec<_> = empty.map(|it| it.span.clone()).collect();
        if empty.is_empty() {
            return text;
        }
        for span in empty {
            let comma = pattern!(r"^\s*,")
                .find(&text[span.end..])
                .map_or(0, |it| it.end());
            let span = span.start..span.end + comma;
            let blank = text[span.clone()]
                .bytes()
                .map(|it| if it == b'\n' { '\n' } else { ' ' });
            text.replace_range(span, &blank.collect::<String>());
        }
        text = without_stray_commas(&text);
    }
}

/// Removing the last member of an object leaves the comma before it.
fn without_stray_commas(text: &str) -> String {
    pattern!(r#"("(?:[^"\\]|\\.)*")|,(\s*[\]}])"#)
        .replace_all(text, "$1$2")
        .into_owned()
}
