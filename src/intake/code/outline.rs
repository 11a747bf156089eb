//! Where blocks begin and end, in HCL that need not parse.

use std::rc::Rc;

use itertools::Itertools as _;

use crate::pattern::ascii_pattern;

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

pub(super) fn is_comment(line: &str) -> bool {
    let line = line.trim_start();
    line.starts_with('#') || line.starts_with("//")
}

/// The key of the top-level block that this line opens.
pub(super) fn opening(line: &str) -> Option<String> {
    let header = ascii_pattern!(
        r#"(?x)^\s*(?:
          (?:resource|data|ephemeral|action)(?:\s*["“”'][^"“”'{}=]+["“”']|\s+[\w-]+){2}
        | (?:variable|output|module|provider|check)(?:\s*["“”'][^"“”'{}=/]+["“”']|\s+[\w-]+)
        | terraform | locals | moved | import | removed
        )\s*\{
        | ^\s*(?:resource|data)\ +"\w+"\ +"[\w-]+"\s*$"#
    );
    let header = header.find(line)?;
    if ascii_pattern!(r"^\s*import\s*\{[^=]*(?:,|\}\s*from)").is_match(line) {
        return None;
    }
    Some(
        header
            .as_str()
            .split(|c: char| c.is_whitespace() || "\"“”'{".contains(c))
            .filter(|word| !word.is_empty())
            .join("."),
    )
}

/// How many of the lines, the first included, belong to what the first line opens.
/// With closing braces missing, that ends at the next top-level block or, if `among_prose`, sentence.
pub(super) fn extent<'a>(lines: impl Iterator<Item = &'a str>, among_prose: bool) -> usize {
    let mut nesting = Nesting::default();
    let (mut length, mut margin) = (0, 0);
    for (index, line) in lines.enumerate() {
        let indent = line.len() - line.trim_start().len();
        if index == 0 {
            margin = indent;
        } else if nesting.is_closed() && !line.trim_start().starts_with('{') {
            break;
        } else if nesting.is_in_code() && indent <= margin {
            let labelled = || line.contains('"') && opening(line).is_some();
            if labelled() || (among_prose && is_sentence(line)) {
                break;
            }
        }
        nesting.add(line);
        if !line.trim().is_empty() {
            length = index + 1;
        }
        // Engines up to 0.11 allow the brace on a line of its own.
        if nesting.is_closed() && (index > 0 || line.contains(['{', '=', '*'])) {
            break;
        }
    }
    length
}

fn is_sentence(line: &str) -> bool {
    ascii_pattern!(
        r#"^\s*(?:[A-Za-z][\w'’,]*(?: +[^\s=(){}\[\]"]+){3,}\s*$|[A-Z][\w ]*:\s*$|##+ )"#
    )
    .is_match(line)
        && !line.trim_start().starts_with("for ")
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

#[derive(Clone, Copy, PartialEq)]
enum Open {
    Brace,
    Bracket,
    Quote,
}

/// Follows brackets through strings, comments and heredocs.
#[derive(Default)]
pub(in crate::intake) struct Nesting {
    open: Vec<Open>,
    heredoc: Option<String>,
    in_comment: bool,
}

impl Nesting {
    fn is_in_code(&self) -> bool {
        self.heredoc.is_none() && !self.in_comment
    }

    pub(in crate::intake) fn is_closed(&self) -> bool {
        self.open.is_empty() && self.is_in_code()
    }

    pub(in crate::intake) fn add(&mut self, line: &str) {
        if let Some(end) = &self.heredoc {
            if line.trim() == end {
                self.heredoc = None;
            }
            return;
        }
        let mut rest = line.as_bytes();
        // Where this line's first string began.
        let mut quoted_at = None;
        while !rest.is_empty() {
            let depth = self.open.len();
            rest = &rest[self.step(rest).min(rest.len())..];
            if self.open.len() > depth && self.open.last() == Some(&Open::Quote) {
                quoted_at.get_or_insert(depth);
            }
            quoted_at = quoted_at.filter(|depth| *depth < self.open.len());
        }
        // No string runs past the end of its line: this one is a slip, and must not swallow the rest.
        if self.open.last() == Some(&Open::Quote) {
            self.open.truncate(quoted_at.unwrap_or(self.open.len() - 1));
        } else if let Some(found) = ascii_pattern!(r"<<-?([A-Za-z_][\w-]*)\s*$")
            .captures(line)
            .filter(|_| !is_comment(line))
        {
            self.heredoc = Some(found[1].to_owned());
        }
    }

    /// Returns how many bytes it read.
    fn step(&mut self, rest: &[u8]) -> usize {
        let quoted = self.open.last() == Some(&Open::Quote);
        match rest {
            [b'*', b'/', ..] if self.in_comment => self.in_comment = false,
            _ if self.in_comment => {}
            [b'\\', ..] | [b'$', b'$', ..] | [b'%', b'%', ..] if quoted => return 2,
            [b'$' | b'%', b'{', ..] if quoted => {
                self.open.push(Open::Brace);
                return 2;
            }
            [b'"', ..] if quoted => drop(self.open.pop()),
            _ if quoted => {}
            [b'#', ..] | [b'/', b'/', ..] => return rest.len(),
            [b'/', b'*', ..] => self.in_comment = true,
            [b'"', ..] => self.open.push(Open::Quote),
            [b'{', ..] => self.open.push(Open::Brace),
            [b'[' | b'(', ..] => self.open.push(Open::Bracket),
            [b']' | b')', ..] => drop(self.open.pop_if(|open| *open == Open::Bracket)),
            [b'}', ..] => while self.open.pop().is_some_and(|open| open == Open::Bracket) {},
            _ => {}
        }
        1
    }
}
