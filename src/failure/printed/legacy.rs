//! Errors of engines up to 0.11: a wrapper, then nested bullets whose leaves are the errors.

use super::parts::set_message;
use super::{Line, Place, is_engine_chatter};
use crate::model::Diagnostic;
use crate::text::ascii_pattern;

pub(super) fn read(lines: &[Line]) -> Option<(Vec<Diagnostic>, usize)> {
    let first = lines[0].text.trim();
    let wrapper = ascii_pattern!(
        r"^(?:(?:Error: )?Error (?:applying plan|running plan|refreshing state|configuring|validating|importing|asking for user input|creating plan):\s*(?:\d+ error(?:s|\(s\))? occurred:)?|\d+ error\(s\) occurred:|Errors:)$"
    );
    if wrapper.is_match(first) {
        return leaves(lines, 1);
    }
    if ascii_pattern!(
        r"^\* (?:module\.|data\.|provider\.|[a-z0-9]+_)[\w.\[\]-]+: (?:\d+ error|\[?(?i:error))"
    )
    .is_match(first)
    {
        return leaves(lines, 0);
    }
    ascii_pattern!(r"^(?:Error (?:parsing|loading|downloading modules|locking state|configuring the backend)|Failed to load (?:root config module|backend))\b.*: \S")
        .is_match(first)
        .then(|| (vec![diagnostic(&[first])], 1))
}

fn leaves(lines: &[Line], start: usize) -> Option<(Vec<Diagnostic>, usize)> {
    let counter = ascii_pattern!(r"\d+ error(?:s|\(s\))? occurred:$");
    let mut messages: Vec<Vec<&str>> = Vec::new();
    let mut length = start;
    for (index, line) in lines.iter().enumerate().skip(start) {
        let text = line.text.trim();
        if matches!(line.place, Place::Log | Place::Boundary)
            || index > length + 3
            || messages.len() >= crate::failure::printed::MOST_KEPT
        {
            break;
        }
        if text.is_empty() {
            continue;
        }
        let bullet = text
            .strip_prefix(['*', '•', '-'])
            .and_then(|rest| rest.strip_prefix(' '));
        match (bullet, messages.last_mut()) {
            (Some(message), _) if counter.is_match(message) => {}
            (Some(message), _) => messages.push(vec![message]),
            (None, None) if counter.is_match(text) && index < 4 => {}
            (None, Some(message))
                if index == length && !is_engine_chatter(text) && !text.starts_with("Error: ") =>
            {
                message.push(text)
            }
            _ => break,
        }
        length = index + 1;
    }
    (length > 1 || !messages.is_empty()).then(|| {
        (
            messages.iter().map(|message| diagnostic(message)).collect(),
            length,
        )
    })
}

fn diagnostic(message: &[&str]) -> Diagnostic {
    let mut found = Diagnostic::default();
    set_message(&mut found, message);
    if let Some(place) = ascii_pattern!(r"([^\s/\\]+\.tf): At (\d+):\d+").captures(&found.summary) {
        found.file = Some(place[1].to_owned());
        found.line = place[2].parse().ok();
    }
    found
}
