//! Strings, comments, brackets and blocks, in HCL that need not parse.

use std::ops::Range;

use itertools::Itertools as _;

use crate::text::ascii_pattern;

pub(crate) fn is_comment(line: &str) -> bool {
    let line = line.trim_start();
    line.starts_with('#') || line.starts_with("//")
}

/// The key of the top-level block that this line opens.
pub(crate) fn opening(line: &str) -> Option<String> {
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
pub(crate) fn extent<'a>(lines: impl Iterator<Item = &'a str>, among_prose: bool) -> usize {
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

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Piece {
    Code,
    /// Of a string or a heredoc.
    Text,
    Comment,
}

/// Calls `each` for every byte or two of the text.
pub(crate) fn scan(text: &str, mut each: impl FnMut(Range<usize>, Piece, &Nesting)) {
    let (mut nesting, mut offset) = (Nesting::default(), 0);
    for line in text.split_inclusive('\n') {
        nesting.scan(line, |at, piece, nesting| {
            each(offset + at.start..offset + at.end, piece, nesting)
        });
        offset += line.len();
    }
}

/// Without comments, and without the spacing outside strings and heredocs.
pub(crate) fn without_layout(text: &str) -> Vec<u8> {
    let mut kept = Vec::new();
    scan(text, |at, piece, _| match piece {
        Piece::Text => kept.extend(&text.as_bytes()[at]),
        Piece::Code => kept.extend(text.as_bytes()[at].trim_ascii()),
        Piece::Comment => {}
    });
    kept
}

#[derive(Clone, Copy, PartialEq)]
enum Open {
    Brace,
    Bracket,
    Quote,
}

/// Follows brackets through strings, comments and heredocs.
#[derive(Clone, Default)]
pub(crate) struct Nesting {
    open: Vec<Open>,
    heredoc: Option<String>,
    in_comment: bool,
}

impl Nesting {
    pub(crate) fn is_in_code(&self) -> bool {
        self.heredoc.is_none() && !self.in_comment
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.open.is_empty() && self.is_in_code()
    }

    pub(crate) fn depth(&self) -> usize {
        self.open.len()
    }

    /// Returns the braces that close all that is open.
    pub(crate) fn close(&mut self) -> String {
        let braces = self.open.drain(..).filter(|open| *open == Open::Brace);
        "}\n".repeat(braces.count())
    }

    pub(crate) fn add(&mut self, line: &str) {
        self.scan(line, |_, _, _| {});
    }

    fn scan(&mut self, line: &str, mut each: impl FnMut(Range<usize>, Piece, &Self)) {
        if self.heredoc.is_some() {
            self.heredoc.take_if(|end| end == line.trim());
            return each(0..line.len(), Piece::Text, self);
        }
        // How deep this line's open string began.
        let (mut at, mut quoted_at) = (0, None);
        while at < line.len() {
            let depth = self.open.len();
            let (length, piece) = self.step(&line.as_bytes()[at..]);
            if self.open.len() > depth && self.open.last() == Some(&Open::Quote) {
                quoted_at.get_or_insert(depth);
            }
            let end = line.len().min(at + length);
            each(at..end, quoted_at.map_or(piece, |_| Piece::Text), self);
            quoted_at = quoted_at.filter(|depth| *depth < self.open.len());
            at = end;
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
    fn step(&mut self, rest: &[u8]) -> (usize, Piece) {
        let quoted = self.open.last() == Some(&Open::Quote);
        match rest {
            [b'*', b'/', ..] | [b'/', b'*', ..]
                if !quoted && self.in_comment == (rest[0] == b'*') =>
            {
                self.in_comment = !self.in_comment;
                return (2, Piece::Comment);
            }
            _ if self.in_comment => return (1, Piece::Comment),
            [b'\\', ..] | [b'$', b'$', ..] | [b'%', b'%', ..] if quoted => return (2, Piece::Text),
            [b'$' | b'%', b'{', ..] if quoted => {
                self.open.push(Open::Brace);
                return (2, Piece::Text);
            }
            [b'"', ..] if quoted => drop(self.open.pop()),
            _ if quoted => {}
            [b'#', ..] | [b'/', b'/', ..] => return (rest.len(), Piece::Comment),
            [b'"', ..] => self.open.push(Open::Quote),
            [b'{', ..] => self.open.push(Open::Brace),
            [b'[' | b'(', ..] => self.open.push(Open::Bracket),
            [b']' | b')', ..] => drop(self.open.pop_if(|open| *open == Open::Bracket)),
            [b'}', ..] => while self.open.pop().is_some_and(|open| open == Open::Bracket) {},
            _ => {}
        }
        (1, if quoted { Piece::Text } else { Piece::Code })
    }
}
