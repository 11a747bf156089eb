//! One line of Markdown in which text stays text.

use crate::report::document::{Line, Span, Style, Tone};
use crate::text::pattern;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Flow,
    Cell,
    /// Inside an HTML element, where Markdown is not read.
    Html,
}

pub(super) fn render(line: &Line, place: Place) -> String {
    let rendered: String = quarantined(line)
        .0
        .iter()
        .map(|span| match place {
            Place::Html => html(span),
            Place::Flow | Place::Cell => markdown(span, place),
        })
        .collect();
    let rendered = rendered.trim();
    if place != Place::Flow {
        return rendered.to_owned();
    }
    let opens_block = pattern!(r"^(?:([0-9]+)([.)](?:\s|$))|([-+=:]))");
    opens_block.replace(rendered, r"$1\$2$3").into_owned()
}

pub(super) fn symbol(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "🟢 ",
        Tone::Bad => "🔴 ",
        Tone::Warning => "🟡 ",
        Tone::Neutral => "⚪ ",
    }
}

pub(super) fn backticks_longer_than(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

/// GitHub finds mentions, references, addresses, emoji and mathematics after it has undone
/// Markdown's escapes. Only code is exempt, so each word that could be one becomes code.
fn quarantined(line: &Line) -> Line {
    let live = pattern!(r"(?i)\S*(?:[@#$]|://|www\.|gh-[0-9]|:[\w+-]+:)\S*");
    let mut safe = Line::default();
    let mut push =
        |style: &Style, text: &str| safe.push(Line(vec![Span(style.clone(), text.into())]));
    for Span(style, text) in &line.0 {
        let mut done = 0;
        if matches!(style, Style::Plain | Style::Strong) {
            for word in live.find_iter(text) {
                push(style, &text[done..word.start()]);
                push(&Style::Code, word.as_str());
                done = word.end();
            }
        }
        push(style, &text[done..]);
    }
    safe
}

fn markdown(Span(style, text): &Span, place: Place) -> String {
    match style {
        Style::Plain | Style::Issue => escaped(text),
        Style::Strong if text.trim().is_empty() => text.clone(),
        Style::Strong => text.replacen(text.trim(), &format!("**{}**", escaped(text.trim())), 1),
        Style::Code if place == Place::Cell => {
            code_span(&text.replace(r"\|", r"\ |").replace('|', r"\|"))
        }
        Style::Code => code_span(text),
        Style::Link(address) => format!("[{}]({address})", escaped(text)),
        Style::Status(tone) => format!("{}{}", symbol(*tone), escaped(text)),
    }
}

fn html(Span(style, text): &Span) -> String {
    let text = html_escape::encode_text(text);
    match style {
        Style::Plain | Style::Issue => text.into_owned(),
        Style::Strong => format!("<b>{text}</b>"),
        Style::Code => format!("<code>{text}</code>"),
        Style::Link(address) => format!("<a href=\"{address}\">{text}</a>"),
        Style::Status(tone) => format!("{}{text}", symbol(*tone)),
    }
}

fn code_span(text: &str) -> String {
    let ticks = backticks_longer_than(text, 1);
    let padding = if ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{padding}{text}{padding}{ticks}")
}

/// A backtick becomes an entity, because an escaped one would still lengthen a code span's opening.
fn escaped(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut rest = text.chars().peekable();
    while let Some(c) = rest.next() {
        let within_word = escaped.ends_with(char::is_alphanumeric)
            && rest.peek().is_some_and(|next| next.is_alphanumeric());
        match c {
            '`' => escaped.push_str("&#96;"),
            '<' => escaped.push_str("&lt;"),
            '_' if within_word => escaped.push(c),
            '\\' | '*' | '_' | '[' | ']' | '>' | '&' | '|' | '~' | '!' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}
