//! Finds where an error of 0.12 or later begins and ends.

use super::parts::{is_location, is_source};
use super::{Line, Place, is_engine_chatter, parts};
use crate::model::{Diagnostic, Severity};
use crate::text::ascii_pattern;

/// The most lines of an error that has no frame around it.
const LONGEST_BARE: usize = 120;
/// How far a line that the terminal wrapped can run without a gutter.
const LONGEST_WRAP: usize = 4;

/// The errors that start at the first line, and how many lines they take.
pub(super) fn read(lines: &[Line]) -> Option<(Vec<Diagnostic>, usize)> {
    let first = lines[0];
    let framed = first.text.trim_start().starts_with('│');
    // In pasted code, `# Error: …` is a comment.
    let comment = first.place == Place::Verbatim && first.text.trim_start().starts_with('#');
    if comment || (!framed && opening(first.content()).is_none()) {
        return None;
    }
    if first.inside_gutter().is_some()
        || lines
            .get(1)
            .is_some_and(|next| next.text.trim_start().starts_with('│'))
    {
        return Some(read_framed(lines));
    }
    let length = bare_length(lines);
    let body: Vec<&str> = lines[..length].iter().map(|line| line.text).collect();
    Some((diagnostic(&body).into_iter().collect(), length))
}

fn opening(text: &str) -> Option<(Severity, &str)> {
    let start = ascii_pattern!(r#"^\s*(?:╷\s*│?\s*|[-*•] |#+ )?(?:\*\*|__|["`_])?(?:Error|Warning)(?:\*\*)?:(?:\*\*)?(?:\s+|$)"#).find(text)?;
    let mut summary = text[start.end()..].trim();
    for mark in ["**", "__", "`", "\""] {
        if start.as_str().matches(mark).count() == 1 {
            summary = summary.strip_suffix(mark).unwrap_or(summary);
        }
    }
    let severity = if start.as_str().contains("Error") {
        Severity::Error
    } else {
        Severity::Warning
    };
    Some((severity, summary))
}

fn diagnostic(body: &[&str]) -> Option<Diagnostic> {
    let (first, rest) = body.split_first()?;
    let found = match opening(first) {
        Some(_) if is_engine_chatter(first) => return None,
        Some((severity, summary)) => parts::assemble(severity, summary, rest),
        // The paste began below the summary.
        None => Some(parts::assemble(Severity::Error, "", body))
            .filter(|found| found.address.is_some() || found.file.is_some())?,
    };
    (!found.summary.is_empty()).then_some(found)
}

fn read_framed(lines: &[Line]) -> (Vec<Diagnostic>, usize) {
    let (mut length, mut closed) = (1, false);
    for (index, line) in lines.iter().enumerate().skip(1) {
        let text = line.text.trim_start();
        closed = text.starts_with('╵');
        if closed {
            length = index + 1;
        }
        if closed
            || text.starts_with('╷')
            || line.place == Place::Boundary
            || index > length + LONGEST_WRAP
        {
            break;
        }
        if line.inside_gutter().is_some() {
            length = index + 1;
        } else if opening(text).is_some() {
            break;
        }
    }
    let body: Vec<&str> = lines[..length - usize::from(closed)]
        .iter()
        .filter(|line| line.place != Place::Log && !line.is_blank())
        .map(Line::content)
        .collect();
    // In one whole frame, a further `Error:` is part of the detail.
    let single = closed
        && body
            .iter()
            .filter(|text| ascii_pattern!(r"^\s*on \S+ line \d+").is_match(text))
            .count()
            <= 1;
    let whole = single && body.first().is_some_and(|first| opening(first).is_some());
    let found = body.chunk_by(|before, text| {
        whole || opening(text).is_none() || (before.ends_with(':') && !is_location(before))
    });
    (
        found
            .filter_map(diagnostic)
            .take(crate::failure::printed::MOST_KEPT)
            .collect(),
        length,
    )
}

fn bare_length(lines: &[Line]) -> usize {
    let margin = indent(lines[0].text);
    let mut length = 1;
    for (index, line) in lines.iter().enumerate().take(LONGEST_BARE).skip(1) {
        if line.is_blank() {
            continue;
        }
        let before = lines[length - 1].text.trim_end();
        let nested = length == index && (before.ends_with(':') || indent(line.text) > margin + 1);
        let after_gap = index > length + 2 && !is_location(line.text);
        // Issue forms put a fence around whatever is typed, remarks included.
        let remark = index > length
            && ascii_pattern!(r"^(?:I|I'\w+|My) |^[A-Z][a-z ,]* I ").is_match(line.text);
        let outdented = margin >= 4 && indent(line.text) == 0 && index > length;
        if after_gap
            || remark
            || outdented
            || ends_error(line)
            || (opening(line.content()).is_some() && !nested)
        {
            break;
        }
        length = index + 1;
    }
    // An API's message with no source has no detail, so what follows it in a log is the next thing.
    let from_api = opening(lines[0].content()).is_some_and(|(_, summary)| summary.contains(": "))
        && !lines[..length].iter().any(|line| is_location(line.text));
    if lines[0].place == Place::Prose || from_api {
        length_among_prose(&lines[..length])
    } else {
        length
    }
}

fn indent(text: &str) -> usize {
    text.len() - text.trim_start().len()
}

fn ends_error(line: &Line) -> bool {
    matches!(line.place, Place::Log | Place::Boundary)
        || is_engine_chatter(line.text)
        || ascii_pattern!(
            r#"^\s*(?:[╷╵]|Stack trace from the|panic: |!{10}|\{"@level"|# \S+ (?:will|must) be )|^(?:resource|data|provider|module|variable|output) "[^"]*"[^:]*\{"#
        )
        .is_match(line.text)
}

/// Keeps the paragraphs that an engine could have written, up to the first that a person did.
fn length_among_prose(lines: &[Line]) -> usize {
    let last_located = lines
        .iter()
        .rposition(|line| is_location(line.text))
        .unwrap_or(0);
    let summary = opening(lines[0].text).map_or("", |(_, summary)| summary);
    let mut detail_due = !summary.contains(": ") && summary.len() < 70;
    let (mut length, mut at) = (1, 0);
    for paragraph in lines.chunk_by(|one, next| one.is_blank() == next.is_blank()) {
        let start = at;
        at += paragraph.len();
        let first = paragraph[0].text;
        if paragraph[0].is_blank() {
            continue;
        }
        let own = paragraph
            .iter()
            .skip(usize::from(start == 0))
            .position(|line| sounds_personal(line.text));
        let closing = paragraph[paragraph.len() - 1].text.trim_end();
        if start == 0 || start <= last_located || is_source(first) {
            detail_due |= is_source(closing) || closing.contains('│');
        } else if sounds_like_engine(first)
            || (detail_due && own.is_none() && closing.ends_with('.'))
        {
            detail_due = false;
        } else {
            break;
        }
        let own = own.map(|own| start + own + usize::from(start == 0));
        if let Some(own) = own.filter(|own| *own > last_located) {
            return length.max(own);
        }
        length = at;
    }
    length
}

fn sounds_personal(text: &str) -> bool {
    !is_source(text) && ascii_pattern!(r"(?:^|\s)(?:[Ii]|I'\w+|[Ww]e|[Mm]y|[Oo]ur|[Tt]hanks|[Aa]ny (?:idea|help)s?)[\s,]|\w\?\s*$|^(?:(?:It|This) )?(?:[Ww]ork(?:s|ed)|used to|Downgrading|Reverting|Going back) ").is_match(text)
}

fn sounds_like_engine(text: &str) -> bool {
    ascii_pattern!(
        r"^\s*(?:When (?:applying changes|expanding the plan)|This is (?:always )?a (?:bug in|problem with) the provider|\w+ Identity:|After the apply operation|The plugin[ .]|Provider \x22|Original Error|While attempting|Error message:|URL: |\* \d+ errors? occurred|Lock Info|Details:|status code:|Call to function|Invalid value for|Could not retrieve|An argument named|The argument \x22|Blocks of type|\(and \w+ more|[)\[{])"
    )
    .is_match(text)
}
