//! Undoes what browsers, terminals and loggers did to the text as a whole.

use std::borrow::Cow;

use itertools::Itertools;
use regex::{Captures, Regex, Replacer};

use crate::failure::printed::without_colour;
use crate::text::ascii_pattern;
use crate::text::pattern;

pub(crate) fn normalise(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text.trim_start_matches('\u{feff}'));
    replace(&mut text, ascii_pattern!(r"\r+\n?"), "\n");
    if is_html(&text) {
        text = Cow::Owned(from_html(&text));
    } else if text.matches("&quot;").count() > text.matches('"').count() {
        text = Cow::Owned(html_escape::decode_html_entities(&text).into_owned());
    }
    replace(
        &mut text,
        ascii_pattern!(r"(?m)^.*\\n.*Error: .*\\n.*$|^.*Error: .*\\n.*\\n.*$"),
        unescaped,
    );
    if let Cow::Owned(plain) = without_colour(&text) {
        text = Cow::Owned(plain);
    }
    replace(&mut text, ascii_pattern!("\u{200b}"), "");
    replace(&mut text, ascii_pattern!("[\u{a0}\u{2007}\u{202f}]"), " ");
    replace(
        &mut text,
        pattern!(r"(?m)^[ \t]*[\p{Zs}--\x20][\p{Zs}\t]*"),
        |indent: &Captures| " ".repeat(indent[0].chars().count()),
    );
    mend_frames(&mut text);
    replace(
        &mut text,
        ascii_pattern!(r"(?m)^.*Error: .* │ .*│ .*$"),
        unflattened,
    );
    // JSON may escape any letter, which would hide a token's shape from redaction.
    replace(
        &mut text,
        ascii_pattern!(r"\\u00(?:3\d|[46][1-9a-fA-F]|[57][0-9aA])"),
        |escape: &Captures| character(&escape[0]),
    );
    // The Actions log viewer turns digits into links when they are copied.
    replace(
        &mut text,
        ascii_pattern!(r"\[(\d+)\]\(https?://[^\s)]*#step:[\d:]+\)"),
        "$1",
    );
    text
}

fn replace(text: &mut Cow<str>, pattern: &Regex, with: impl Replacer) {
    if let Cow::Owned(changed) = pattern.replace_all(text, with) {
        *text = Cow::Owned(changed);
    }
}

/// A wrong code page turns a frame's characters into others. Whatever stands before `Error:` and
/// starts the next line too is its side, and what else is all of such characters is the rest of it.
fn mend_frames(text: &mut Cow<str>) {
    let framed = pattern!(
        r"(?m)^ *([^\x00-\x7f]{1,6}|\?{1,3}) (?:Error|Warning): .*\n *([^\x00-\x7f]{1,6}|\?{1,3})(?: |$)"
    );
    let Some(side) = framed
        .captures_iter(text)
        .find(|it| it[1] == it[2] && &it[1] != "│")
        .map(|it| it[1].to_owned())
    else {
        return;
    };
    let is_drawing =
        |part: &str| !part.is_empty() && part.chars().all(|c| !c.is_ascii() || c == '?');
    let lines: Vec<&str> = text.lines().collect();
    let has_side = |index: usize| {
        lines
            .get(index)
            .is_some_and(|it| it.trim_start_matches(' ').starts_with(&side))
    };
    let mut mended = lines.iter().enumerate().map(|(index, line)| {
        match line.trim_start_matches(' ').strip_prefix(&side) {
            Some(rest) if is_drawing(rest.trim_matches(' ')) && rest.starts_with(' ') => {
                "│     ├────────────────".to_owned()
            }
            Some(rest) => format!("│{}", rest.replace(&format!(" {side} "), " │ ")),
            None if line.len() <= 2 * side.len() && is_drawing(line) && has_side(index + 1) => {
                "╷".to_owned()
            }
            None if line.len() <= 2 * side.len()
                && is_drawing(line)
                && has_side(index.wrapping_sub(1)) =>
            {
                "╵".to_owned()
            }
            None => (*line).to_owned(),
        }
    });
    *text = Cow::Owned(mended.join("\n"));
}

/// Output that a wrapper logged as one string, with `\n` spelled out.
fn unescaped(found: &Captures) -> String {
    let line = &found[0];
    let structured = ascii_pattern!(
        r#""@level"|"diagnostics?"|diagnostic_summary=|\[(?:TRACE|DEBUG)\]|^\s*[-+~]?\s*\w+\s+= "#
    );
    if structured.is_match(line) {
        return line.to_owned();
    }
    let escapes = ascii_pattern!(r#"\\n"[,}].*$|\\n"$|"Error: |\\(?:u[0-9a-fA-F]{4}|[nrt"\\])"#);
    let plain = escapes.replace_all(line, |escape: &Captures| match &escape[0] {
        r"\n" => "\n".to_owned(),
        r"\t" => "\t".to_owned(),
        r"\r" => String::new(),
        "\"Error: " => "\nError: ".to_owned(),
        end if end.starts_with(r"\n") => format!("\n\n\n\n{}", &end[3..]),
        code if code.starts_with(r"\u") => character(code),
        other => other[1..].to_owned(),
    });
    plain.into_owned()
}

/// A frame that Markdown ran together into one line.
fn unflattened(found: &Captures) -> String {
    ascii_pattern!(r" ?([│╵╷])")
        .replace_all(&found[0], "\n$1")
        .into_owned()
}

/// What an escape such as `\u001b` stands for.
fn character(escape: &str) -> String {
    let character = u32::from_str_radix(&escape[2..], 16)
        .ok()
        .and_then(char::from_u32);
    character
        .filter(|character| *character != '\r')
        .map(String::from)
        .unwrap_or_default()
}

/// Markdown may hold a few tags; a body that is HTML throughout has paragraphs and no fences.
fn is_html(text: &str) -> bool {
    let mut blocks = ascii_pattern!(r"(?m)^\s*<(?:p|h[1-6]|pre|ul|ol|div)[ >]").find_iter(text);
    blocks.nth(1).is_some()
        && !text.contains("```")
        && !text.contains("<<")
        && ascii_pattern!(r"</(?:p|pre)>").is_match(text)
}

fn from_html(html: &str) -> String {
    let tags = ascii_pattern!(
        r"<(/?)(h[1-6]|pre|code|li|br|p|div|ul|ol|strong|b|em|i|a|span|blockquote|details|summary|table|thead|tbody|tr|td|th|hr|tt)(?:\s[^<>]*)?/?>(\n?)"
    );
    let mut in_pre = false;
    let markdown = tags.replace_all(html, |tag: &Captures| {
        let (opening, line_end) = (tag[1].is_empty(), &tag[3]);
        match &tag[2] {
            "pre" => {
                in_pre = opening;
                "\n```\n".to_owned()
            }
            "code" | "tt" if !in_pre => format!("`{line_end}"),
            "li" if opening => "- ".to_owned(),
            "br" | "li" | "tr" => "\n".to_owned(),
            "p" | "div" if !opening => "\n\n".to_owned(),
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => {
                if opening { "\n### " } else { "\n" }.to_owned()
            }
            _ => line_end.to_owned(),
        }
    });
    html_escape::decode_html_entities(&markdown).replace('\r', "")
}
