//! What a report says, apart from how a format shows it.
//!
//! Our own wording is a `&'static str`. Everything else enters through a function that redacts it,
//! so nothing can be cut or escaped first.

use crate::text::{harmless, pattern};

#[derive(Debug, Default)]
pub(crate) struct Document {
    pub(super) sections: Vec<(Priority, Vec<Block>)>,
}

/// When space is short, the lowest is shortened and dropped first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Priority {
    Essential,
    High,
    Normal,
    Low,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tone {
    Good,
    Bad,
    Warning,
    Neutral,
}

#[derive(Clone, Debug)]
pub(crate) enum Block {
    /// The verdict.
    Title(Tone, Line),
    Heading(Line),
    Paragraph(Line),
    Code(Listing),
    /// In Mermaid. A format that cannot draw leaves it out.
    Diagram(Listing),
    List(Vec<Line>),
    /// Column names, then rows.
    Table(Vec<&'static str>, Vec<Vec<Line>>),
    /// Folded where the format can fold.
    Details(Line, Vec<Block>),
}

#[derive(Clone, Debug)]
pub(crate) struct Listing {
    pub(super) language: &'static str,
    pub(super) text: String,
}

/// Build one with [`say!`].
#[derive(Clone, Debug, Default)]
pub(crate) struct Line(pub(super) Vec<Span>);

#[derive(Clone, Debug)]
pub(crate) struct Span(pub(super) Style, pub(super) String);

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Style {
    Plain,
    Strong,
    Code,
    /// Holds the address.
    Link(String),
    Status(Tone),
    /// `#123`, which GitHub links.
    Issue,
}

/// Joins wording, numbers and other lines: `say!["Found ", 3, " in ", code(path), "."]`.
macro_rules! say {
    ($($part:expr),* $(,)?) => {
        $crate::report::document::Line::default()$(.and($part))*
    };
}

pub(crate) use say;

impl Document {
    /// Sections are shown in the order added. One with no blocks is left out.
    pub(crate) fn add(&mut self, priority: Priority, blocks: impl IntoIterator<Item = Block>) {
        let blocks: Vec<Block> = blocks.into_iter().collect();
        if !blocks.is_empty() {
            self.sections.push((priority, blocks));
        }
    }
}

impl Block {
    pub(crate) fn paragraph(line: impl Into<Line>) -> Self {
        Self::Paragraph(line.into())
    }

    pub(crate) fn heading(line: impl Into<Line>) -> Self {
        Self::Heading(line.into())
    }

    pub(crate) fn code(language: &'static str, text: &str) -> Self {
        let text = harmless::block(text)
            .trim_matches('\n')
            .trim_end()
            .to_owned();
        Self::Code(Listing { language, text })
    }

    /// Boxes of two lines, each with a number, and labelled arrows from one number to another.
    pub(crate) fn diagram(
        boxes: impl Iterator<Item = (usize, [String; 2])>,
        arrows: impl Iterator<Item = (usize, String, usize)>,
    ) -> Self {
        // Mermaid reads a number after `#` as a character, and nothing else in it as syntax.
        let inert = |text: &str| {
            let escape = |it: &regex::Captures| {
                it[0]
                    .chars()
                    .map(|c| format!("#{};", u32::from(c)))
                    .collect::<String>()
            };
            pattern!(r"[^A-Za-z0-9 ,./_-]")
                .replace_all(&harmless::line(text), escape)
                .into_owned()
        };
        let boxes = boxes.map(|(number, [name, note])| {
            format!("\n  r{number}[\"{}<br>{}\"]", inert(&name), inert(&note))
        });
        let arrows = arrows.map(|(from, label, to)| match label.as_str() {
            "" => format!("\n  r{from} --> r{to}"),
            label => format!("\n  r{from} -- \"{}\" --> r{to}", inert(label)),
        });
        let text = format!("flowchart LR{}", boxes.chain(arrows).collect::<String>());
        Self::Diagram(Listing {
            language: "mermaid",
            text,
        })
    }

    /// A heading and its items, or nothing if there are none.
    pub(crate) fn headed_list(
        heading: impl Into<Line>,
        items: impl IntoIterator<Item = Line>,
    ) -> Vec<Self> {
        let items: Vec<Line> = items.into_iter().collect();
        if items.is_empty() {
            return Vec::new();
        }
        vec![Self::heading(heading), Self::List(items)]
    }
}

impl Line {
    pub(crate) fn and(mut self, more: impl Into<Self>) -> Self {
        self.push(more);
        self
    }

    /// Neighbours of one style are joined, so that a format sees the words that its reader will.
    pub(crate) fn push(&mut self, more: impl Into<Self>) {
        for Span(style, text) in more.into().0 {
            match self.0.last_mut() {
                _ if text.is_empty() => {}
                Some(last) if last.0 == style => last.1.push_str(&text),
                _ => self.0.push(Span(style, text)),
            }
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn of(style: Style, text: impl Into<String>) -> Self {
        Self::default().and(Self(vec![Span(style, text.into())]))
    }

    /// At most `bytes` of the text, and an ellipsis if there was more.
    pub(in crate::report) fn cut(&self, mut bytes: usize) -> Self {
        let mut kept = Self::default();
        for Span(style, text) in &self.0 {
            let end = text.floor_char_boundary(bytes);
            kept.push(Self::of(style.clone(), &text[..end]));
            if end < text.len() {
                return kept.and("…");
            }
            bytes -= end;
        }
        kept
    }
}

impl From<&'static str> for Line {
    fn from(wording: &'static str) -> Self {
        Self::of(Style::Plain, wording)
    }
}

impl From<usize> for Line {
    fn from(number: usize) -> Self {
        Self::of(Style::Plain, number.to_string())
    }
}

impl<T: Into<Line>> From<Option<T>> for Line {
    fn from(part: Option<T>) -> Self {
        part.map(Into::into).unwrap_or_default()
    }
}

/// Users' text, on one line. What it has between backticks is shown as code.
pub(crate) fn text(text: impl AsRef<str>) -> Line {
    let text = harmless::line(text.as_ref());
    let mut line = Line::default();
    let mut done = 0;
    for quoted in pattern!("`[^`]+`").find_iter(&text) {
        line.push(Line::of(Style::Plain, &text[done..quoted.start()]));
        line.push(Line::of(Style::Code, quoted.as_str().trim_matches('`')));
        done = quoted.end();
    }
    line.and(Line::of(Style::Plain, &text[done..]))
}

/// The start of users' text, for a table's cell.
pub(crate) fn brief(long: impl AsRef<str>) -> Line {
    text(long).cut(160)
}

pub(crate) fn code(text: impl AsRef<str>) -> Line {
    Line::of(Style::Code, harmless::line(text.as_ref()))
}

pub(crate) fn strong(line: impl Into<Line>) -> Line {
    let embolden = |Span(style, text)| match style {
        Style::Plain => Span(Style::Strong, text),
        other => Span(other, text),
    };
    Line(line.into().0.into_iter().map(embolden).collect())
}

pub(crate) fn issue(number: u64) -> Line {
    Line::of(Style::Issue, format!("#{number}"))
}

/// A word with a colour or a symbol.
pub(crate) fn status(tone: Tone, word: &'static str) -> Line {
    Line::of(Style::Status(tone), word)
}

/// A saved report can hold any address, so only GitHub's page of a commit, a release or two, an issue or a file becomes a link.
pub(crate) fn link(label: &'static str, address: &str) -> Line {
    let comparison = pattern!(
        r"(?-u)^https://github\.com/[\w-]+/[\w-][\w.-]*/(?:compare/v?[0-9][\w.+-]*\.\.\.v?[0-9][\w.+-]*|commit/[0-9a-f]{40,64}|issues/[0-9]+|releases/tag/v[0-9.]+|blob/\w[\w.+-]*(?:/\w[\w.-]*)+(?:(?:\?plain=1)?#L[0-9]+)?)$"
    );
    if address.len() < 300 && comparison.is_match(address) && harmless::line(address) == address {
        Line::of(Style::Link(address.to_owned()), label)
    } else {
        say![label, ": ", code(address)]
    }
}

/// `1 root`, `2 roots`.
pub(crate) fn count(number: usize, one: &'static str, many: &'static str) -> Line {
    say![number, " ", if number == 1 { one } else { many }]
}

pub(crate) fn joined(parts: impl IntoIterator<Item = Line>, separator: &'static str) -> Line {
    parts
        .into_iter()
        .filter(|part| !part.is_empty())
        .reduce(|line, part| line.and(separator).and(part))
        .unwrap_or_default()
}
