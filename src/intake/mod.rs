//! Report text to a [`Reading`].
//!
//! The text becomes a [`Document`] of bare lines. The readers of logs, errors, plans and code each
//! claim the lines that they know, in that order. What is left is the reporter's prose.

mod code;
mod document;
mod errors;
mod examples;
mod http;
mod intent;
mod plan;
mod prefix;
mod prose;
mod section;
mod steps;
#[cfg(test)]
mod tests;
mod text;
mod values;
mod versions;

use itertools::Itertools;

use self::document::Document;
use self::prose::Prose;
use crate::failure::printed::Place;
use crate::model::Reading;

pub(crate) use self::examples::examples;
pub(crate) use self::text::normalise;

const MOST_OTHER_LINES: usize = 200;

/// A first line `# ...` is the title. The result holds whatever secrets the text does.
pub(crate) fn read(text: &str) -> Reading {
    read_normalised(&normalise(text))
}

pub(crate) fn read_normalised(text: &str) -> Reading {
    let mut document = Document::parse(text);
    let mut reading = Reading {
        title: document.title.map(str::to_owned),
        exchanges: http::read(&mut document),
        errors: errors::read(&mut document),
        planned: plan::read(&mut document),
        ..Reading::default()
    };
    let snippets = code::find(&mut document);
    let prose = Prose::of(&document);
    if reading.errors.is_empty() {
        reading.errors = errors::within_sentences(&document, &prose);
    }
    reading.prose = prose.text();
    let actual = (prose.remarks.iter()).filter(|it| it.section.topic == section::Topic::Actual);
    reading.outcome = actual.map(|it| it.text).join("\n");
    let hoped = document
        .unclaimed()
        .filter(|(it, _)| document.is_hoped_for(*it));
    reading.hoped_for = hoped
        .take(MOST_OTHER_LINES)
        .map(|(_, it)| it.text.trim().to_owned())
        .collect();
    let pasted = document
        .unclaimed()
        .filter(|(_, it)| it.place == Place::Verbatim);
    reading.other_pastes = pasted
        .take(MOST_OTHER_LINES)
        .map(|(_, it)| it.text)
        .join("\n");
    steps::read(&document, &mut reading);
    code::assemble(&snippets, &prose, &mut reading);
    reading.has_too_much_code = document.has_too_much_code;
    versions::read(&document, &prose, &snippets, &mut reading);
    reading.stated_values = values::stated(&document, &prose, &reading);
    reading.wrong_outputs = values::wrong_outputs(&document, &prose, &reading);
    reading.failing_step = intent::failing_step(&document, &prose, &reading);
    reading.is_bug_report = intent::is_bug_report(&document, &prose, &reading);

    reading
}
