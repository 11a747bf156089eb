//! Errors and panics in the text that an engine prints for people.

mod frame;
mod json;
mod legacy;
mod line;
mod parts;
#[cfg(test)]
mod tests;
mod trace;

use std::ops::Range;

pub(crate) use self::line::{Line, LogEntry, Place, is_engine_chatter, without_colour};
pub(crate) use self::parts::with_address;
use crate::model::{Diagnostic, Panic};

/// More than this many of either kind tell nothing new, and would only fill memory.
const MOST_KEPT: usize = 20_000;

#[derive(Debug, Default)]
pub(crate) struct Printed {
    /// The summary is the first line; whatever else the message says is in the detail.
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// Each distinct one, once.
    pub(crate) panics: Vec<Panic>,
}

/// Knows the frames of every era, and bare Go stack traces.
pub(crate) fn read_printed(text: &str) -> Printed {
    let text = without_colour(text);
    let lines: Vec<Line> = text
        .lines()
        .map(|text| Line::new(text, Place::Verbatim))
        .collect();
    scan(&lines, |_| {})
}

/// Reads lines of mixed origin, and tells `claim` which of them were errors or traces.
pub(crate) fn scan(lines: &[Line], mut claim: impl FnMut(Range<usize>)) -> Printed {
    let mut diagnostics = Vec::new();
    let mut at = 0;
    while at < lines.len() {
        let rest = &lines[at..];
        let found = match rest[0].place {
            Place::Log | Place::Boundary => None,
            Place::Prose | Place::Verbatim => json::read(rest[0].text)
                .map(|found| (found, 1))
                .or_else(|| json::read_document(rest))
                .or_else(|| legacy::read(rest))
                .or_else(|| frame::read(rest)),
        };
        let Some((found, length)) = found else {
            at += 1;
            continue;
        };
        claim(at..at + length);
        at += length;
        let room = MOST_KEPT - diagnostics.len();
        diagnostics.extend(found.into_iter().take(room));
    }
    Printed {
        diagnostics,
        panics: trace::read_all(lines, claim),
    }
}
